package sql

import (
	"slices"
	"strings"

	"weir/internal/lang/expr"
)

// The types of join, as an app file calls them.
const (
	inner = "inner"
	left  = "left"
	right = "right"
	full  = "full"
	semi  = "semi"
	anti  = "anti"
)

type joinClause struct {
	kind       string
	asOf       bool
	conditions []*expr.Node // over the joined rows
}

func (j joinClause) keepsLeft() bool  { return j.kind == left || j.kind == full || j.kind == anti }
func (j joinClause) keepsRight() bool { return j.kind == right || j.kind == full }

func (n *node) joinChanges() bool {
	if n.join.asOf {
		return false
	}
	return n.inputs[0].changing || n.inputs[1].changing || n.join.kind != inner && !n.pairing.isBounded()
}

// joining returns a join that has no conditions yet.
func (p *planner) joining(first, second *node, clause joinClause, offset int) *node {
	n := above(joinNode, first, offset)
	n.inputs = append(n.inputs, second)
	n.join = clause
	return p.make(n)
}

// side returns the lift for one side of a join.
func (p *planner) side(join *node, side role) lift {
	return func(e *expr.Node) *expr.Node {
		return p.refer(definition{role: side, level: join.level, value: e}, e.Offset)
	}
}

func (s *scope) liftAll(by lift) {
	s.tables = slices.Clone(s.tables)
	for i, t := range s.tables {
		s.tables[i] = t.lifted(by)
	}
	s.shared = table{heading: heading{columns: s.shared}}.lifted(by).columns
}

func (p *planner) bindJoin(s *scope, syntax *joinSyntax, with given) {
	clause := joinClause{kind: strings.ToLower(syntax.Type), asOf: syntax.Table.AsOf != nil}
	isCross := clause.kind == "," || clause.kind == "cross"
	switch hasCondition := syntax.On != nil || syntax.Using != nil; {
	case isCross && hasCondition:
		fail(syntax.Pos.Offset, "this join takes no ON or USING", "write JOIN")
	case !isCross && !hasCondition:
		fail(syntax.Pos.Offset, "the join has no condition", "add ON a.id = b.id")
	case isCross || clause.kind == "":
		clause.kind = inner
	}
	other := p.bindTable(syntax.Table, with)
	if clause.asOf {
		s.node = p.forEvents(s.node)
		p.checkAsOf(s, other, syntax.Table.AsOf, clause)
	}
	join := p.joining(s.node, other.node, clause, syntax.Pos.Offset)
	other.liftAll(p.side(join, fromRight))
	if clause.keepsRight() { // a computed column must be null where its row is missing
		s.liftAll(p.side(join, fromLeft))
	}
	conditions := p.bindUsing(s, other, syntax.Using, clause)
	s.add(other.tables, syntax.Table.Pos.Offset)
	s.shared = append(s.shared, other.shared...)
	conditions = append(conditions, conjuncts(p.bindRow(s, syntax.On, "ON"))...)
	if syntax.Within != nil {
		conditions = append(conditions, p.bindWithin(join, syntax.Within))
	}
	for _, condition := range conditions {
		join = p.atOnce().on(join, condition)
	}
	s.node = join
}

func (p *planner) checkAsOf(s, other *scope, asOf *expression, clause joinClause) {
	const current = "remove FOR SYSTEM_TIME AS OF to join the current rows"
	switch {
	case other.node.input.Key == nil:
		fail(asOf.offset, "only a table has versions", "declare it under tables, with its key; or "+current)
	case s.node.changing:
		fail(asOf.offset, "only events can join a table as of their time, and these rows can change", current)
	case clause.keepsRight():
		fail(asOf.offset, "a join as of a time cannot be RIGHT or FULL", "write JOIN or LEFT JOIN, or "+current)
	case !p.timingOf(s.node, p.bindRow(s, asOf, "AS OF")).isEventTime():
		fail(asOf.offset, "a row meets the version of its own event time, and this is not that",
			"write AS OF _time, or name the field that the source's time.from names")
	}
}

// bindUsing returns the equalities. Each name then stands once for both sides.
func (p *planner) bindUsing(s, other *scope, names []*name, clause joinClause) (conditions []*expr.Node) {
	var shared []column
	for _, name := range names {
		a := p.bareName(s, field(name.text, name.offset))
		b := p.bareName(other, field(name.text, name.offset))
		conditions = append(conditions, call("=", a, b))
		value := a
		switch clause.kind {
		case right:
			value = b
		case full:
			value = call("coalesce", a, b)
		}
		shared = append(shared, column{name: name.text, value: value, offset: name.offset})
		s.merge(name.text)
		other.merge(name.text)
	}
	s.shared = append(shared, s.shared...)
	return conditions
}

func (s *scope) merge(name string) {
	s.shared = slices.DeleteFunc(slices.Clone(s.shared), func(c column) bool { return c.isCalled(name) })
	for i := range s.tables {
		t := &s.tables[i]
		t.columns = slices.Clone(t.columns)
		for j, c := range t.columns {
			t.columns[j].merged = c.merged || c.isCalled(name)
		}
	}
}

// bindWithin returns ksqlDB's interval as a condition.
func (p *planner) bindWithin(join *node, within *withinSyntax) *expr.Node {
	if join.inputs[0].changing || join.inputs[1].changing {
		fail(within.Pos.Offset, "WITHIN joins two streams of events, and these rows can change", "remove it")
	}
	before, after := within.Before, within.After
	if within.Both != nil {
		before, after = within.Both, within.Both
	}
	own := eventTime(within.Pos.Offset)
	earliest := shifted(own, -before.length().Milliseconds())
	latest := shifted(own, after.length().Milliseconds())
	return call("between", p.side(join, fromRight)(own), earliest, latest)
}

// sides says which sides of a join an expression uses.
func (p *planner) sides(join *node, root *expr.Node) (usesLeft, usesRight bool) {
	root.Walk(func(e *expr.Node) bool {
		if d := p.own(join, e); d != nil && d.role == fromRight {
			usesRight = true
		} else if isLeaf(e) {
			usesLeft = true
		}
		return true
	})
	return usesLeft, usesRight
}

// onItsSide turns an expression that uses one side of a join into one over that side's rows.
func (p *planner) onItsSide(join *node, root *expr.Node) *expr.Node {
	return p.spend(root.Rewrite(func(e *expr.Node) *expr.Node {
		if d := p.own(join, e); d != nil {
			return d.value
		}
		return nil
	}))
}
