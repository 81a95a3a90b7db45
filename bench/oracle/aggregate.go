package oracle

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"weir/internal/expr"
	"weir/internal/row"
)

// accumulator is one aggregate's state in one pane.
type accumulator interface {
	// add takes a prepared value that is not null, and is valid only during the call.
	add(row.Value)
	result() (row.Value, error)
}

// aggregateFunction is the meaning of an aggregate's name.
type aggregateFunction struct {
	// prepare refuses an argument that is not null, or returns what the accumulator needs of it.
	prepare func(row.Value) (row.Value, reason)
	start   func() accumulator
}

var aggregateFunctions = map[string]aggregateFunction{
	"count":          {presence, func() accumulator { return new(counter) }},
	"count distinct": {keepable, func() accumulator { return distinctCounter{} }},
	"sum":            {numeric, func() accumulator { return new(summer) }},
	"avg":            {numeric, func() accumulator { return new(averager) }},
	"min":            {keepable, func() accumulator { return &extreme{direction: -1} }},
	"max":            {keepable, func() accumulator { return &extreme{direction: 1} }},
}

func presence(row.Value) (row.Value, reason) { return row.Bool(true), accepted }

func numeric(v row.Value) (row.Value, reason) {
	number, err := v.AsNumber()
	return number, verdict(true, err)
}

func keepable(v row.Value) (row.Value, reason) {
	if v = v.Canonical(); v.Size() > maxStateBytes {
		return row.Null, reasonTooLarge
	}
	return v, accepted
}

// aggregate is one aggregate of a stream.
type aggregate struct {
	aggregateFunction
	operand expr.Func // nil for count(*)
	filter  expr.Func
}

func newAggregate(n *expr.Node, input *scope) (aggregate, error) {
	name := n.Name
	if n.Distinct {
		name += " distinct"
	}
	function, ok := aggregateFunctions[name]
	if !ok {
		return aggregate{}, fmt.Errorf("oracle: cannot recompute %s", n)
	}
	a := aggregate{aggregateFunction: function, filter: input.compile(n.Filter)}
	if len(n.Args) > 0 {
		a.operand = input.compile(n.Args[0])
	}
	return a, nil
}

// argument returns what the row adds to the aggregate, null if nothing.
func (a aggregate) argument(r *row.Row) (row.Value, reason) {
	if held, err := holds(a.filter, r); err != nil || !held {
		return row.Null, verdict(true, err)
	}
	if a.operand == nil {
		return row.Bool(true), accepted
	}
	v, err := a.operand(r)
	if err != nil || v.IsNull() {
		return row.Null, verdict(true, err)
	}
	return a.prepare(v)
}

type counter struct{ count int64 }

func (c *counter) add(row.Value)              { c.count++ }
func (c *counter) result() (row.Value, error) { return row.Int(c.count), nil }

// distinctCounter keeps digests, so that its size does not depend on that of the values.
type distinctCounter map[xxh3.Uint128]struct{}

func (c distinctCounter) add(v row.Value)            { c[xxh3.Hash128(appendValue(nil, v))] = struct{}{} }
func (c distinctCounter) result() (row.Value, error) { return row.Int(int64(len(c))), nil }

type summer struct {
	sum   decimal
	terms int64
}

func (s *summer) add(v row.Value) {
	var term decimal
	term.set(v.String())
	s.sum.add(&term)
	s.terms++
}

func (s *summer) result() (row.Value, error) {
	if s.terms == 0 {
		return row.Null, nil
	}
	return s.sum.value(), nil
}

type averager struct{ summer }

func (a *averager) result() (row.Value, error) {
	if a.terms == 0 {
		return row.Null, nil
	}
	return row.Divide(a.sum.value(), row.Int(a.terms))
}

type extreme struct {
	best      row.Value
	direction int // 1 for max, -1 for min
}

func (e *extreme) add(v row.Value) {
	if e.best.IsNull() || row.Order(v, e.best)*e.direction > 0 {
		e.best = v.Clone()
	}
}

func (e *extreme) result() (row.Value, error) { return e.best, nil }
