package sql

import (
	"fmt"
	"slices"
	"strings"

	"weir/internal/base/suggest"
	"weir/internal/lang/expr"
)

// relation is what a query or a table gives.
type relation struct {
	node *node
	heading
}

// heading names the columns of some rows.
type heading struct {
	columns []column
	rests   []rest
	// element is set for an UNNEST, after whose alias may also stand a member of that.
	element *expr.Node
}

type column struct {
	name   string
	value  *expr.Node
	offset int
	// anyCase is for the bounds of windows. A hidden one is not in *, and a merged one also only has a qualified name.
	anyCase, hidden, merged bool
}

// rest stands for the fields of an input that declares none.
type rest struct {
	input  string
	known  []string
	except []string
	at     int // how many columns stand before it
	offset int
	lift   lift // nil while they are the row's own fields
}

func (r rest) has(name string) bool { return !slices.Contains(r.except, name) }

// lift turns an expression over a side of a join into one over the joined rows.
type lift func(*expr.Node) *expr.Node

func (l lift) of(e *expr.Node) *expr.Node {
	if l == nil {
		return e
	}
	return l(e)
}

func (l lift) then(next lift) lift {
	return func(e *expr.Node) *expr.Node { return next(l.of(e)) }
}

// table is one entry of a FROM.
type table struct {
	heading
	alias string
	node  *node // as it was before any join
	lift  lift  // for its facts
}

func (t table) lifted(by lift) table {
	t.columns = slices.Clone(t.columns)
	for i := range t.columns {
		t.columns[i].value = by(t.columns[i].value)
	}
	t.rests = slices.Clone(t.rests)
	for i := range t.rests {
		t.rests[i].lift = t.rests[i].lift.then(by)
	}
	if t.element != nil {
		t.element = by(t.element)
	}
	t.lift = t.lift.then(by)
	return t
}

// scope is the names that an expression may use.
type scope struct {
	node   *node
	tables []table
	// outer has the tables of the query around a subquery.
	outer []table
	// shared has the columns of USING, which come before those of the tables.
	shared []column
	named  []*namedSyntax

	// aliases are the select list's, which count where the input is not known to have their names.
	aliases   []column
	preferred []column        // those of them that count in any case
	used      map[string]bool // the bare names that have been taken from the input
}

func scopeOf(r relation, alias string) *scope {
	return &scope{
		node:   r.node,
		tables: []table{{heading: r.heading, alias: alias, node: r.node}},
		used:   map[string]bool{},
	}
}

func (c column) isCalled(name string) bool {
	return c.name == name || c.anyCase && strings.EqualFold(c.name, name)
}

func (s *scope) table(alias string) *table {
	for _, tables := range [][]table{s.tables, s.outer} {
		var aliases []string
		for _, t := range tables {
			aliases = append(aliases, t.alias)
		}
		if i := lastNamed(aliases, alias); i >= 0 && alias != "" {
			return &tables[i]
		}
	}
	return nil
}

// surely returns the values of a name that some tables are known to have.
func surely(tables []table, name *expr.Node, qualified bool) (values []*expr.Node) {
	for _, t := range tables {
		before := len(values)
		for _, c := range t.columns {
			if c.isCalled(name.Name) && (qualified || !c.merged) {
				values = append(values, c.value)
			}
		}
		for _, r := range t.rests {
			if len(values) == before && name.Kind == expr.Field && r.has(name.Name) &&
				slices.Contains(r.known, name.Name) {
				values = append(values, r.lift.of(name))
			}
		}
	}
	return values
}

// find returns nil if none of the tables can have the name.
func (p *planner) find(tables []table, name *expr.Node, qualified bool) *expr.Node {
	values := surely(tables, name, qualified)
	if len(values) > 1 &&
		slices.ContainsFunc(values, func(v *expr.Node) bool { return v.String() != values[0].String() }) {
		fail(name.Offset, fmt.Sprintf("more than one column is called %q", name.Name),
			"put its table's name before it, or give one of them another name with AS")
	}
	if len(values) > 0 {
		return at(values[0], name.Offset)
	}
	if name.Kind == expr.Fact {
		return nil
	}
	unsure := Unsure{Name: name.Name, Offset: name.Offset}
	for _, t := range tables {
		for _, r := range t.rests {
			if r.has(name.Name) {
				values = append(values, r.lift.of(name))
				unsure.Inputs = append(unsure.Inputs, r.input)
			}
		}
	}
	switch len(values) {
	case 0:
		return nil
	case 1:
		return values[0]
	}
	// In a valid query just one of them has it.
	p.plan.Unsure = append(p.plan.Unsure, unsure)
	return call("coalesce", values...)
}

// at returns a value as it stands at a use, to which mistakes then point.
func at(value *expr.Node, offset int) *expr.Node {
	moved := *value
	moved.Offset = offset
	return &moved
}

func (p *planner) bareName(s *scope, name *expr.Node) *expr.Node {
	if i := slices.IndexFunc(s.shared, func(c column) bool { return c.isCalled(name.Name) }); i >= 0 {
		return at(s.shared[i].value, name.Offset)
	}
	if value := s.alias(name); value != nil {
		return value
	}
	s.used[name.Name] = true
	if len(surely(s.tables, name, false)) == 0 {
		p.query.refuseForeignName(name)
	}
	for _, tables := range [][]table{s.tables, s.outer} {
		if value := p.find(tables, name, false); value != nil {
			return value
		}
		if name.Kind == expr.Fact {
			return s.tables[0].factOf(name, s.outer != nil)
		}
	}
	fail(name.Offset, fmt.Sprintf("there is no column %q here", name.Name), suggestColumn(name.Name, s.tables...))
	return nil
}

func (s *scope) alias(name *expr.Node) *expr.Node {
	isCalled := func(c column) bool { return c.name == name.Name }
	i := slices.IndexFunc(s.aliases, isCalled)
	isInput := i < 0 || s.used[name.Name] || len(surely(s.tables, name, false)) > 0
	if i < 0 || isInput && !slices.ContainsFunc(s.preferred, isCalled) {
		return nil
	}
	return at(s.aliases[i].value, name.Offset)
}

func (p *planner) qualifiedName(t *table, name string, offset int) *expr.Node {
	leaf := field(name, offset)
	if expr.IsFact(name) {
		leaf.Kind = expr.Fact
	}
	if value := p.find([]table{*t}, leaf, true); value != nil {
		return value
	}
	if t.element != nil {
		return member(t.element, name)
	}
	if leaf.Kind != expr.Fact {
		fail(offset, fmt.Sprintf("%s has no column %q", t.alias, name), suggestColumn(name, *t))
	}
	return t.factOf(leaf, true)
}

// factOf returns a fact of the table's own row, or else of the joined row.
func (t table) factOf(fact *expr.Node, own bool) *expr.Node {
	if !t.node.hasFact(fact.Name) {
		fail(fact.Offset, "these rows stand for many records, so they have no "+fact.Name,
			"select it in the subquery with an aggregate such as max, or group by it")
	}
	if own {
		return t.lift.of(fact)
	}
	return fact
}

func (n *node) hasFact(name string) bool {
	if name == timeFact {
		return !n.timeless
	}
	for ; len(n.inputs) > 0; n = n.inputs[0] {
		if n.kind == groupNode {
			return false
		}
	}
	return true
}

func suggestColumn(name string, tables ...table) string {
	var names []string
	for _, t := range tables {
		for _, c := range t.columns {
			names = append(names, c.name)
		}
	}
	if len(names) == 0 {
		return "take it out of EXCEPT"
	}
	return suggest.Fix(name, names)
}

// check returns an expression with its names as they are written.
func (p *planner) check(e *expression, in expr.Scope) *expr.Node {
	in.Functions = p.Scope.Functions
	n, mistakes := in.Check(e.syntax)
	if len(mistakes) > 0 {
		panic(p.query.reword(mistakes[0]))
	}
	return n
}

// bind returns nil for no expression.
func (p *planner) bind(s *scope, e *expression) *expr.Node {
	if e == nil {
		return nil
	}
	return p.resolve(s, e, p.check(e, expr.Scope{}))
}

// bindRow is bind for a clause that sees single rows.
func (p *planner) bindRow(s *scope, e *expression, clause string) *expr.Node {
	return onSingleRows(p.bind(s, e), clause)
}

func onSingleRows(root *expr.Node, clause string) *expr.Node {
	root.Walk(func(n *expr.Node) bool {
		switch n.Kind {
		case expr.Aggregate:
			fail(n.Offset, "an aggregate cannot stand in "+clause, "move it to the select list or to HAVING")
		case expr.Windowed:
			fail(n.Offset, "OVER cannot stand in "+clause, "select it in a subquery, or filter by it with QUALIFY")
		}
		return true
	})
	return root
}

// resolve puts values in place of the names in a part of e.
func (p *planner) resolve(s *scope, e *expression, part *expr.Node) *expr.Node {
	return p.withTimeLiterals(p.spend(part.Rewrite(func(n *expr.Node) *expr.Node {
		switch {
		case n.Kind == expr.Member && n.Args[0].Kind == expr.Field && s.table(n.Args[0].Name) != nil:
			return p.qualifiedName(s.table(n.Args[0].Name), n.Name, n.Offset)
		case n.Kind == expr.Field || n.Kind == expr.Fact:
			return p.bareName(s, n)
		case isCall(n, "header"):
			header := *n
			header.Args = []*expr.Node{p.resolve(s, e, n.Args[0])}
			return s.tables[0].factOf(&header, s.outer != nil)
		case n.Kind == expr.Aggregate && len(s.aliases) > 0:
			input := *s
			input.aliases = nil
			return p.resolve(&input, e, n)
		case n.Kind == expr.Windowed:
			return p.bindOver(s, e, n)
		case n.Kind == expr.Subquery && n.Name == "":
			fail(
				n.Offset,
				"a subquery cannot be a value",
				"join it: JOIN (SELECT k, max(x) AS m FROM t GROUP BY k) AS s ON s.k = ..., or LEFT JOIN it ON TRUE if it has one row",
			)
		case n.Kind == expr.Subquery:
			fail(n.Offset, "EXISTS and IN (SELECT ...) stand only in WHERE, joined to the rest by AND",
				"LEFT JOIN a SELECT DISTINCT of its keys, and test those for null")
		}
		return nil
	})))
}
