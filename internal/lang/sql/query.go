package sql

import (
	"fmt"
	"slices"
	"strconv"

	"weir/internal/lang/expr"
)

// given is the queries that WITH has named so far.
type given struct {
	names     []string
	relations []relation
}

// selection is a relation with the terms of its ORDER BY.
type selection struct {
	relation
	orders []Order
}

// statement binds the whole query.
func (p *planner) statement(q *querySyntax) relation {
	if !p.Shown {
		return p.bindQuery(q, given{})
	}
	s := p.unlimited(q, given{})
	switch {
	case q.Limit != nil && len(s.orders) == 0:
		p.plan.Limit = limitOf(q.Limit)
	case q.Limit != nil:
		s.node = p.first(s, q.Limit)
		s.orders = []Order{{Expr: p.rankOf(s.node)}}
	default:
		s.orders = p.byEventTime(s.node, s.orders)
	}
	for i, order := range s.orders {
		name := fmt.Sprint("_weir_order_", i+1)
		s.columns = append(s.columns, column{name: name, value: order.Expr})
		order.Expr = field(name, 0)
		p.plan.SortBy = append(p.plan.SortBy, order)
	}
	return s.relation
}

func (p *planner) bindQuery(q *querySyntax, with given) relation {
	s := p.unlimited(q, with)
	switch {
	case q.Limit != nil && len(s.orders) > 0:
		s.node = p.first(s, q.Limit)
	case q.Limit != nil:
		fail(q.Limit.Pos.Offset, "LIMIT needs ORDER BY, or which rows come first would depend on timing",
			"add one, such as ORDER BY _time")
	case len(s.orders) > 0:
		fail(q.Order[0].Value.offset, "a stream has no end, so it cannot be sorted",
			"add LIMIT n to keep the first rows current, or remove ORDER BY")
	}
	return s.relation
}

// subquery marks where it ends.
func (p *planner) subquery(q *querySyntax, with given) relation {
	r := p.bindQuery(q, with)
	r.node = p.filter(r.node, nil)
	return r
}

func limitOf(s *limitSyntax) int {
	limit, err := strconv.Atoi(s.Count)
	if err != nil || limit < 1 || limit > maxRank {
		fail(s.Pos.Offset, "LIMIT cannot be "+s.Count, fmt.Sprint("use a whole number from 1 to ", maxRank))
	}
	return limit
}

func (p *planner) first(s selection, limit *limitSyntax) *node {
	n := above(rankNode, s.node, limit.Pos.Offset)
	n.orders = s.orders
	n.limit = limitOf(limit)
	return p.make(n)
}

// unlimited binds all of a query but its LIMIT.
func (p *planner) unlimited(q *querySyntax, with given) selection {
	if q.Emit != nil && (q != p.query.syntax || q.First.Select == nil || len(q.Unions) > 0) {
		fail(q.Emit.Pos.Offset, "EMIT stands only at the end of a plain SELECT", "remove it")
	}
	for _, named := range q.With {
		r := p.subquery(named.Query, with)
		r.heading = renamed(r.heading, named.Columns)
		with.names = append(slices.Clip(with.names), named.Name.text)
		with.relations = append(slices.Clip(with.relations), r)
	}
	if q.First.Select != nil && len(q.Unions) == 0 {
		return p.bindSelect(q.First.Select, q, with)
	}
	s := selection{relation: p.union(q, with)}
	s.orders = p.bindOrders(scopeOf(s.relation, ""), q.Order, s.heading)
	for _, order := range s.orders {
		onSingleRows(order.Expr, "this ORDER BY")
	}
	return s
}

// renamed applies a list of column names, if there is one.
func renamed(h heading, names []*name) heading {
	switch {
	case len(names) == 0:
		return h
	case len(h.rests) > 0:
		fail(names[0].offset, "only the records can say which columns there are to rename", "select them with AS")
	case len(names) != len(h.columns):
		fail(names[0].offset, fmt.Sprintf("there are %d names for %d columns", len(names), len(h.columns)), "name each")
	}
	var columns []column
	for i, c := range h.columns {
		columns = append(columns, column{name: names[i].text, value: c.value, offset: names[i].offset})
	}
	return heading{columns: columns}
}

// selecting is a SELECT on its way from the rows of its FROM to its result.
type selecting struct {
	selection
	having, qualify *expr.Node
}

// expressions lists those that each further node must carry.
func (s *selecting) expressions() []**expr.Node {
	var all []**expr.Node
	for i := range s.columns {
		all = append(all, &s.columns[i].value)
	}
	for i := range s.orders {
		all = append(all, &s.orders[i].Expr)
	}
	return append(all, &s.having, &s.qualify)
}

func (s *selecting) rewrite(replace func(*expr.Node) *expr.Node) {
	for _, e := range s.expressions() {
		*e = (*e).Rewrite(replace)
	}
}

// parts returns the outermost of a kind.
func (s *selecting) parts(kind expr.Kind) []*expr.Node {
	var roots []*expr.Node
	for _, e := range s.expressions() {
		roots = append(roots, *e)
	}
	var found []*expr.Node
	for _, root := range roots {
		root.Walk(func(n *expr.Node) bool {
			if n.Kind == kind {
				found = append(found, n)
			}
			return n.Kind != kind
		})
	}
	return found
}

// bindSelect takes the query whose ORDER BY and EMIT are the select's own.
func (p *planner) bindSelect(syntax *selectSyntax, q *querySyntax, with given) selection {
	in := p.bindFrom(syntax.From, with)
	in.named = syntax.Named
	p.bindWhere(in, syntax.Where, with)
	bounds := p.bindKsqlWindow(in, syntax, q.Emit)

	s := &selecting{}
	s.node = in.node
	s.heading = p.bindItems(in, syntax.Items)
	keys := append(p.bindKeys(in, syntax.GroupBy, s.heading), bounds...)
	in.aliases = s.columns
	s.having = p.bind(p.overGroups(in, keys), syntax.Having)
	s.qualify = p.bind(in, syntax.Qualify)
	s.orders = p.bindOrders(in, q.Order, s.heading)

	p.checkNamedWindows(syntax.Named)

	isGrouped := len(keys) > 0 || s.having != nil || len(s.parts(expr.Aggregate)) > 0
	if isGrouped {
		p.group(s, keys, syntax.Pos.Offset, "GROUP BY")
	}
	checkEmit(q.Emit, s.node)
	s.node = p.whereAll(s.node, onSingleRows(s.having, "HAVING"))
	s.having = nil
	p.applyOvers(s)
	s.node = p.whereAll(s.node, s.qualify)
	s.qualify = nil
	if syntax.Distinct {
		p.distinct(s, syntax.Pos.Offset)
	}
	return s.selection
}

// overGroups returns the scope of HAVING, in which an alias comes before any column of the input but a key.
func (p *planner) overGroups(in *scope, keys []*expr.Node) *scope {
	groups := *in
	groups.preferred = slices.DeleteFunc(slices.Clone(in.aliases), func(c column) bool {
		return slices.ContainsFunc(keys, func(key *expr.Node) bool {
			return has(
				key,
				func(e *expr.Node) bool { return e.Kind == expr.Field && (e.Name == c.name || p.hintFor(e) == c.name) },
			)
		})
	})
	return &groups
}

func checkEmit(emit *emitSyntax, n *node) {
	switch {
	case emit == nil:
	case !emit.Changes && n.changing:
		fail(
			emit.Pos.Offset,
			"these rows can always change, so none is final",
			"remove EMIT FINAL, or use a WINDOW with no `late: correct`",
		)
	case emit.Changes && n.kind == groupNode && !n.changing:
		fail(emit.Pos.Offset, "this window is published once, when it closes",
			"remove EMIT CHANGES, or write the window as WINDOW TUMBLING (SIZE 1 HOUR)")
	}
}

func (p *planner) distinct(s *selecting, offset int) {
	var keys []*expr.Node
	for _, c := range s.columns {
		keys = append(keys, c.value)
	}
	p.group(s, keys, offset, "the select list of DISTINCT")
}

func (p *planner) bindItems(in *scope, items []*itemSyntax) (h heading) {
	for i, item := range items {
		if item.Star != nil {
			h.addStar(in, item.Star)
			p.spendWork(len(h.columns) + len(h.rests))
			if len(h.columns)+len(h.rests) > maxParts {
				fail(
					item.Star.Pos.Offset,
					fmt.Sprintf("the select list has more than %d columns", maxParts),
					"name those that are needed",
				)
			}
			continue
		}
		written := p.check(item.Value, expr.Scope{})
		c := column{value: p.resolve(in, item.Value, written), offset: item.Value.offset}
		switch isNamed := slices.ContainsFunc(h.columns, func(c column) bool { return c.name == written.Name }); {
		case item.Alias != nil:
			c.name = item.Alias.text
		case written.Kind == expr.Field || written.Kind == expr.Member || written.Kind == expr.Fact:
			c.name = written.Name
		case isWord(written.Name) && !isNamed && p.query.word(p.query.tokenAt(c.offset)) == written.Name:
			c.name = written.Name
		default:
			c.name = fmt.Sprint("EXPR$", i)
		}
		h.columns = append(h.columns, c)
	}
	return h
}

func (h *heading) addStar(in *scope, star *starSyntax) {
	tables := in.tables
	var all heading
	if star.Table == nil {
		all.columns = slices.Clone(in.shared)
	} else if t := in.table(star.Table.text); t != nil {
		tables = []table{*t}
	} else {
		fail(
			star.Table.offset,
			fmt.Sprintf("FROM has no table %q", star.Table.text),
			"name an object's members one by one",
		)
	}
	var except []string
	for _, name := range star.Except {
		except = append(except, name.text)
		isOpen := slices.ContainsFunc(tables, func(t table) bool { return len(t.rests) > 0 })
		if !isOpen && len(surely(tables, field(name.text, 0), true)) == 0 {
			fail(name.offset, fmt.Sprintf("there is no column %q here", name.text), suggestColumn(name.text, tables...))
		}
	}
	add := func(columns []column) {
		for _, c := range columns {
			if !c.hidden && (!c.merged || star.Table != nil) && !slices.Contains(except, c.name) {
				h.columns = append(
					h.columns,
					column{name: c.name, value: c.value, offset: star.Pos.Offset, anyCase: c.anyCase},
				)
			}
		}
	}
	add(all.columns)
	for _, t := range tables {
		next := 0
		for _, r := range t.rests {
			add(t.columns[next:r.at])
			next = r.at
			r.at = len(h.columns)
			r.offset = star.Pos.Offset
			r.except = slices.Concat(r.except, except)
			h.rests = append(h.rests, r)
		}
		add(t.columns[next:])
	}
}

// selected returns nil unless e is a column's position.
func selected(e *expr.Node, h heading) *expr.Node {
	if e.Kind != expr.Literal {
		return nil
	}
	place, isWhole := wholeNumber(e)
	if !isWhole || place < 1 || place > int64(len(h.columns)) || len(h.rests) > 0 && int64(h.rests[0].at) < place {
		fail(e.Offset, e.String()+" is a constant, and not the position of a selected column", "name the column")
	}
	return at(h.columns[place-1].value, e.Offset)
}

// bindOrders takes a bare name for a selected column before any other.
func (p *planner) bindOrders(in *scope, terms []*orderSyntax, h heading) (orders []Order) {
	for _, term := range terms {
		written := p.check(&term.Value, expr.Scope{})
		value := selected(written, h)
		if value == nil && written.Kind == expr.Field {
			value = p.find([]table{{heading: heading{columns: h.columns}}}, written, true)
		}
		if value == nil {
			value = p.resolve(in, &term.Value, written)
		}
		orders = append(orders, Order{Expr: value, Descending: term.Descending, NullsFirst: term.NullsFirst})
	}
	return orders
}
