package sql

import (
	"slices"

	"weir/internal/lang/expr"
)

// A time column has the value that its record spells, and as text 08:05:00Z comes after 08:05:00.250Z.
// So where a query only orders such values, it goes by the event time that they stand for.

// isSpelledTime reports whether a leaf is the time column of n's rows.
func (p *planner) isSpelledTime(n *node, e *expr.Node) bool {
	t := p.timingOf(n, e)
	return e.Kind == expr.Field && t.isEventTime() && !t.ofPane
}

// byEventTime keeps the column as a further term, since it may be finer than a millisecond.
func (p *planner) byEventTime(n *node, orders []Order) (timed []Order) {
	for _, order := range orders {
		if p.isSpelledTime(n, order.Expr) {
			timed = append(timed, Order{Expr: eventTime(order.Expr.Offset), Descending: order.Descending})
		}
		timed = append(timed, order)
	}
	return timed
}

// extremeByEventTime takes an aggregate over n's rows.
func (p *planner) extremeByEventTime(n *node, aggregate *expr.Node) *expr.Node {
	if aggregate.Name != "min" && aggregate.Name != "max" || !p.isSpelledTime(n, aggregate.Args[0]) {
		return aggregate
	}
	timed := *aggregate
	timed.Name += "_by"
	timed.Args = []*expr.Node{aggregate.Args[0], eventTime(aggregate.Offset)}
	return &timed
}

// withTimeLiterals reads a constant text as a time where it is compared with a time column.
func (p *planner) withTimeLiterals(root *expr.Node) *expr.Node {
	return root.Rewrite(func(e *expr.Node) *expr.Node {
		if !isCall(e, "=", "!=", "<", "<=", ">", ">=", "between", "in") ||
			!slices.ContainsFunc(e.Args, p.isNamedAsTime) {
			return nil
		}
		compared := *e
		compared.Args = nil
		for _, arg := range e.Args {
			if expr.IsTimeText(arg) {
				arg = call("cast timestamp", arg)
			}
			compared.Args = append(compared.Args, arg)
		}
		return &compared
	})
}

// isNamedAsTime needs no node, so it also knows the right side of a join and the key of a group.
func (p *planner) isNamedAsTime(e *expr.Node) bool {
	if d := p.definitionOf(e); d != nil {
		return d.value != nil && p.isNamedAsTime(d.value)
	}
	return e.Kind == expr.Field && p.timeFields[e.Name]
}
