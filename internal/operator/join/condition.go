package join

import (
	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

// ShowsAlone reports whether a row of one side goes on without a partner, given whether it has a match.
func ShowsAlone(spec *app.Join, side app.Side, matched bool) bool {
	if spec.LeftOnly() {
		return side == app.Left && matched == spec.Semi
	}
	return spec.Keeps(side) && !matched
}

// Condition is what a pair of rows with equal keys must also meet: `on`, and the one bound of a join that has only one.
type Condition struct {
	rows  *Rows
	pairs operator.Arrivals
	holds bool
}

// NewCondition returns nil if the host's join has none.
func NewCondition(h *operator.Host, rows *Rows) *Condition {
	spec := h.Node.Join
	if spec.On == nil && spec.BeforeForever == spec.AfterForever {
		return nil
	}
	c := &Condition{rows: rows}
	c.pairs = h.NewArrivals(func(in *layout.Layout) operator.Inlet {
		return &tester{Outcomes: h.NewOutcomes(in), of: c, spec: spec, in: in, on: in.Compile(h.Compiler(), spec.On)}
	})
	return c
}

// Holds takes stored rows, and a nil Condition. A pair on which `on` fails is dead, unless it has been tried before.
// The error is a row.Fault.
func (c *Condition) Holds(left, right []byte, again bool) (bool, error) {
	if c == nil {
		return true, nil
	}
	c.holds = false
	err := c.pairs.DeliverChange(c.rows.Pair(left, right), row.Change{Withdrawal: again})
	return c.holds, err
}

type tester struct {
	operator.Outcomes
	of   *Condition
	spec *app.Join
	in   *layout.Layout
	on   expr.Func
}

func (t *tester) Push(r *row.Row) (err error) {
	lead := t.in.RightTime() - r.Time
	switch spec := t.spec; {
	case spec.BeforeForever && !spec.AfterForever && lead > spec.After.Milliseconds():
	case spec.AfterForever && !spec.BeforeForever && -lead > spec.Before.Milliseconds():
	default:
		t.of.holds, err = t.on.Passes(r)
	}
	return t.DeadResult(err, r)
}
