package sql

import (
	"fmt"
	"slices"
	"strings"

	"weir/internal/lang/expr"
)

func (p *planner) bindFrom(from *fromSyntax, with given) *scope {
	if from.First.Unnest != nil {
		fail(from.First.Pos.Offset, "UNNEST needs rows to take its arrays from",
			"write FROM orders CROSS JOIN UNNEST(items) AS t (item)")
	}
	if asOf := from.First.AsOf; asOf != nil {
		fail(asOf.offset, "FOR SYSTEM_TIME AS OF stands on the right of a join", "remove it to read the current rows")
	}
	s := p.bindTable(from.First, with)
	afterComma := false
	for _, join := range from.Joins {
		kind := strings.ToLower(join.Type)
		if afterComma && (kind == right || kind == full) {
			fail(
				join.Pos.Offset,
				"a RIGHT or FULL JOIN cannot follow a comma",
				"write JOIN ... ON in place of the comma",
			)
		}
		afterComma = afterComma || kind == ","
		if join.Table.Unnest != nil {
			p.bindUnnest(s, join)
		} else {
			p.bindJoin(s, join, with)
		}
	}
	return s
}

func (p *planner) bindTable(t *tableSyntax, with given) *scope {
	var r relation
	alias := ""
	switch {
	case t.Joined != nil && t.Alias == nil && t.Match == nil:
		return p.bindFrom(t.Joined, with)
	case t.Joined != nil:
		fail(t.Pos.Offset, "a join in parentheses is no table of its own", "write (SELECT ... FROM ...)")
	case t.Windows != nil:
		r = p.bindWindows(t.Windows, with)
		if t.Windows.Table != nil {
			alias = t.Windows.Table.text
		}
	case t.Query != nil:
		r = p.subquery(t.Query, with)
	default:
		r = p.named(t.Name, with)
		alias = t.Name.text
	}
	if t.Match != nil {
		r = p.bindMatch(scopeOf(r, alias), t.Match)
	}
	if t.Alias != nil {
		alias = t.Alias.text
	}
	r.heading = renamed(r.heading, t.Columns)
	return scopeOf(r, alias)
}

func (p *planner) named(name *name, with given) relation {
	if i := lastNamed(with.names, name.text); i >= 0 {
		return with.relations[i]
	}
	input := p.Input(name.text)
	r := relation{node: p.make(node{kind: scanNode, name: name.text, input: input, offset: name.offset})}
	for column := range input.Times {
		p.timeFields[column] = true
	}
	if input.Columns == nil {
		r.rests = []rest{{input: name.text, known: input.Known, offset: name.offset}}
	}
	for _, c := range input.Columns {
		r.columns = append(r.columns, column{name: c, value: field(c, name.offset), offset: name.offset})
	}
	return r
}

// add takes the tables of a join's right side.
func (s *scope) add(tables []table, offset int) {
	for _, t := range tables {
		if t.alias != "" && slices.ContainsFunc(s.tables, func(other table) bool { return other.alias == t.alias }) {
			fail(offset, fmt.Sprintf("FROM has two tables called %q", t.alias), "give one another name with AS")
		}
		s.tables = append(s.tables, t)
	}
}

func (p *planner) bindUnnest(s *scope, join *joinSyntax) {
	t, kind := join.Table, strings.ToLower(join.Type)
	const example = "write CROSS JOIN UNNEST(items) AS t (item), or LEFT JOIN UNNEST(items) AS t (item) ON TRUE"
	if kind == right || kind == full || join.Using != nil || join.Within != nil || t.AsOf != nil || t.Match != nil {
		fail(join.Pos.Offset, "UNNEST cannot be joined like this", example)
	}
	if t.Alias == nil {
		fail(t.Pos.Offset, "the element needs a name", example)
	}
	n := above(unnestNode, s.node, t.Pos.Offset)
	n.array = p.bindRow(s, &t.Unnest.Array, "UNNEST")
	n.outer = kind == left
	s.node = p.make(n)
	s.add([]table{{alias: t.Alias.text, node: s.node, heading: p.unnested(s.node, t)}}, t.Alias.offset)

	on := p.bindRow(s, join.On, "ON")
	if on == nil || isTrue(on) {
		return
	}
	if n.outer {
		fail(join.On.offset, "LEFT JOIN UNNEST takes only ON TRUE",
			"filter the array instead: UNNEST(array_filter(items, x -> x.qty > 0))")
	}
	s.node = p.whereAll(s.node, on)
}

func isTrue(e *expr.Node) bool { return e.Kind == expr.Literal && e.Value.IsTrue() }

// unnested names the element. Several names are those of its members.
func (p *planner) unnested(n *node, t *tableSyntax) (h heading) {
	item := p.refer(definition{role: element, level: n.level}, n.offset)
	names := t.Columns
	var ordinal []column
	if t.Unnest.Ordinality {
		if len(names) < 2 {
			fail(t.Alias.offset, "the position needs a name", "write WITH ORDINALITY AS t (item, position)")
		}
		index := p.refer(definition{role: position, level: n.level}, n.offset)
		last := names[len(names)-1]
		ordinal = []column{{name: last.text, value: call("+", index, number(1)), offset: last.offset}}
		names = names[:len(names)-1]
	}
	switch len(names) {
	case 0:
		h.columns = []column{{name: t.Alias.text, value: item, offset: t.Alias.offset}}
		h.element = item
	case 1:
		h.columns = []column{{name: names[0].text, value: item, offset: names[0].offset}}
		h.element = item
	default:
		for _, name := range names {
			h.columns = append(h.columns, column{name: name.text, value: member(item, name.text), offset: name.offset})
		}
	}
	h.columns = append(h.columns, ordinal...)
	return h
}
