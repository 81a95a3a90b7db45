// Package argument evaluates what aggregates take of a row.
package argument

import (
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/layout"
)

// Reader is for the rows of one layout.
type Reader struct {
	set       *aggregate.Set
	arguments []argument
}

// NewReader takes the aggregates that a set was made of.
func NewReader(h *operator.Host, set *aggregate.Set, aggregates []*expr.Node, rows *layout.Layout) Reader {
	r := Reader{set: set}
	for _, a := range aggregates {
		r.arguments = append(r.arguments, compileArgument(h, a, rows))
	}
	return r
}

// Read sets a row's prepared arguments at the start of args. Its lineage and its rank are left to the caller.
func (x *Reader) Read(r *row.Row, args []row.Value) error {
	next, tooLarge := 0, false
	for i := range x.arguments {
		a := &x.arguments[i]
		if a.countsAll {
			args[next] = row.Bool(true)
			next++
			continue
		}
		taken, err := a.take(r, args[next:])
		for end := next + taken; next < end && err == nil; next++ {
			arg := &args[next]
			if !a.sums || arg.Kind() != row.KindNumber {
				*arg, err = x.set.Prepare(next, *arg)
			}
			tooLarge = tooLarge || arg.Size() > row.MaxKeptBytes
		}
		if err != nil {
			return err
		}
	}
	if tooLarge {
		return row.ErrKeptTooLarge
	}
	return nil
}

// argument is what one aggregate takes of a row.
type argument struct {
	filter, value expr.Func
	second        expr.Func // nil unless it takes two values
	// The usual aggregates are spared some work: count(*) has nothing to evaluate, and a sum takes a number as it is.
	countsAll, sums bool
}

func compileArgument(h *operator.Host, a *expr.Node, rows *layout.Layout) argument {
	compiler := h.Compiler()
	arg := argument{filter: rows.Compile(compiler, a.Filter)}
	arg.countsAll = len(a.Args) == 0 && a.Filter == nil
	arg.sums = (a.Name == "sum" || a.Name == "avg") && !a.Distinct
	if a.Name == "min" || a.Name == "max" {
		arg.value = h.CompileOrdered(a.Name, a.Args[0], rows)
	} else if len(a.Args) > 0 {
		arg.value = rows.Compile(compiler, a.Args[0])
	}
	if a.Name == "min_by" || a.Name == "max_by" {
		arg.second = h.CompileOrdered(a.Name, a.Args[1], rows)
	} else if aggregate.Width(a) > 1 {
		arg.second = rows.Compile(compiler, a.Args[1])
	}
	return arg
}

// take sets the aggregate's values at the start of args, and returns how many it has.
// They are null for a row that it skips.
func (a *argument) take(r *row.Row, args []row.Value) (taken int, err error) {
	wanted, err := a.filter.Passes(r)
	switch {
	case !wanted:
		args[0] = row.Null
	case a.value == nil:
		args[0] = row.Bool(true)
	default:
		args[0], err = a.value(r)
	}
	if a.second == nil {
		return 1, err
	}
	if wanted && err == nil {
		args[1], err = a.second(r)
	}
	if args[0].IsNull() || args[1].IsNull() {
		args[0], args[1] = row.Null, row.Null
	}
	return 2, err
}
