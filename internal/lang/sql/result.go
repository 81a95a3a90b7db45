package sql

import (
	"fmt"
	"slices"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// lower returns the streams of a result.
func (p *planner) lower(r relation) []*Stream {
	l := &lowering{planner: p, readers: countReaders(r.node), shared: map[*node]*block{}}
	checkColumns(r.heading)
	p.givesRest = len(r.rests) > 0
	b := l.open(r.node, atTop)
	switch {
	case b.stage == atGroup && l.takesGroupsPlace(b, r.columns):
	case b.stage == atGroup, b.stage == atRowByRow && p.Shown:
		b = l.reader(b)
		fallthrough
	default:
		for _, c := range r.columns {
			l.addColumn(b, c.name, c.value)
		}
		filterOnColumn(b)
	}
	b.isNeeded = true
	if p.givesRest {
		b.keepRest()
		b.Star = &clause.Star{At: r.rests[0].at, Except: slices.Clone(r.rests[0].except)}
	}
	return p.finish(b)
}

func checkColumns(h heading) {
	seen := map[string]bool{}
	for _, c := range h.columns {
		if seen[c.name] {
			fail(
				c.offset,
				fmt.Sprintf("the result already has a column %q", c.name),
				"give one of them another name with AS",
			)
		}
		seen[c.name] = true
	}
	for i, r := range h.rests {
		if r.lift != nil || i > 0 {
			fail(
				r.offset,
				fmt.Sprintf("only the records can say which columns %s has, so this * cannot place them", r.input),
				"name them, or declare its `fields`; a.* works for the first table of an inner or left join",
			)
		}
	}
}

// takesGroupsPlace lets a running aggregate write the result itself, if that begins with its keys.
func (l *lowering) takesGroupsPlace(b *block, columns []column) bool {
	keys := len(b.GroupBy)
	if !b.Runs || l.Keyed || l.Shown || len(columns) < keys {
		return false
	}
	for i, key := range b.GroupBy {
		if b.exported[columns[i].value.String()] != key.Name {
			return false
		}
	}
	var selected []Column
	for _, c := range columns[keys:] {
		selected = append(selected, Column{Name: c.name, Expr: l.translate(b.resolve, c.value)})
	}
	isAggregate := func(e *expr.Node) bool { return e.Kind == expr.Aggregate }
	if keys == 0 && !slices.ContainsFunc(selected, func(c Column) bool { return has(c.Expr, isAggregate) }) {
		return false
	}
	groupBy := slices.Clone(b.GroupBy)
	for i := range groupBy {
		groupBy[i].Name = columns[i].name
	}
	hidesKey := func(c Column) bool { return hidesField(groupBy, c.Expr) }
	if slices.ContainsFunc(selected, hidesKey) || hidesField(slices.Concat(groupBy, selected), b.Having) {
		return false
	}
	b.GroupBy, b.Select = groupBy, selected
	return true
}

// hidesField reports whether a group's expression would take one of the columns for a field that has its name.
func hidesField(columns []Column, root *expr.Node) (hides bool) {
	root.Walk(func(e *expr.Node) bool {
		hides = hides || e.Kind == expr.Field && slices.ContainsFunc(columns, func(c Column) bool {
			return c.Name == e.Name && c.Expr.String() != e.String()
		})
		return e.Kind != expr.Aggregate
	})
	return hides
}

// filterOnColumn moves the last term of a where to having, if it only tests the one computed column.
// That is then evaluated once.
func filterOnColumn(b *block) {
	computed := slices.DeleteFunc(slices.Clone(b.Select), func(c Column) bool { return c.Expr.Root() != nil })
	if b.stage != atWhere || len(computed) != 1 || computed[0].Expr.Kind != expr.Call {
		return
	}
	var earlier *expr.Node
	test := b.Where
	if isCall(test, "and") {
		earlier, test = test.Args[0], test.Args[1]
	}
	spelling := computed[0].Expr.String()
	having := test.Rewrite(func(e *expr.Node) *expr.Node {
		if e.Kind == expr.Call && e.Name == computed[0].Expr.Name && e.String() == spelling {
			return &expr.Node{Kind: expr.Parameter}
		}
		return nil
	})
	isOther := func(e *expr.Node) bool {
		return e.Kind != expr.Literal && e.Kind != expr.Parameter &&
			!isCall(e, "not", "is", "=", "!=", "<", "<=", ">", ">=")
	}
	if has(having, isOther) || !has(test, isLeaf) {
		return
	}
	b.Where = earlier
	b.Having = having.Rewrite(func(e *expr.Node) *expr.Node {
		if e.Kind == expr.Parameter {
			return field(computed[0].Name, test.Offset)
		}
		return nil
	})
}
