package expr

import "weir/internal/data/row"

// sameKind converts two values to one kind where the contract allows: text to the
// number that it holds, and text or a number to a time.
func sameKind(a, b row.Value) (row.Value, row.Value, bool) {
	if a.Kind() == b.Kind() {
		return a, b, true
	}
	convert := row.Value.AsNumber
	if a.Kind() == row.KindTime || b.Kind() == row.KindTime {
		convert = toTime
	}
	x, errX := convert(a)
	y, errY := convert(b)
	return x, y, errX == nil && errY == nil
}

// equal is false, not a failure, for values that cannot be compared.
func equal(a, b row.Value) bool {
	if a.Kind() == row.KindText && b.Kind() == row.KindText {
		return a.String() == b.String()
	}
	a, b, ok := sameKind(a, b)
	return ok && row.Order(a, b) == 0
}

// connective builds and (decided by false) and or (decided by true). It stops at a
// deciding left side, so `n != 0 and 1 / n > 2` is safe.
func connective(deciding bool) builder {
	decided := row.Bool(deciding)
	return func(args []Func) Func {
		left, right := args[0], args[1]
		return func(r *row.Row) (row.Value, error) {
			a, err := left.truth(r)
			if err != nil || a == decided {
				return a, err
			}
			b, err := right.truth(r)
			if err != nil || b == decided || !a.IsNull() {
				return b, err
			}
			return row.Null, nil
		}
	}
}

func not(args []Func) Func {
	return unary(func(v row.Value) (row.Value, error) { return row.Bool(!v.IsTrue()), nil })([]Func{args[0].truth})
}

// onBoth builds a function of two arguments that sees nulls.
func onBoth(apply func(a, b row.Value) row.Value) builder {
	return func(args []Func) Func {
		return func(r *row.Row) (row.Value, error) {
			a, err := args[0](r)
			if err != nil {
				return row.Null, err
			}
			b, err := args[1](r)
			return apply(a, b), err
		}
	}
}

var is = onBoth(func(a, b row.Value) row.Value {
	if a.IsNull() || b.IsNull() {
		return row.Bool(a.IsNull() && b.IsNull())
	}
	return row.Bool(equal(a, b))
})

var nullIf = onBoth(func(a, b row.Value) row.Value {
	if !a.IsNull() && !b.IsNull() && equal(a, b) {
		return row.Null
	}
	return a
})

func in(args []Func) Func {
	return func(r *row.Row) (row.Value, error) {
		subject, err := args[0](r)
		if err != nil || subject.IsNull() {
			return row.Null, err
		}
		miss := row.Bool(false)
		for _, arg := range args[1:] {
			switch v, err := arg(r); {
			case err != nil:
				return row.Null, err
			case v.IsNull():
				miss = row.Null
			case equal(subject, v):
				return row.Bool(true), nil
			}
		}
		return miss, nil
	}
}

func caseWhen(args []Func) Func {
	return func(r *row.Row) (row.Value, error) {
		for i := 0; i+1 < len(args); i += 2 {
			if holds, err := args[i].Holds(r); err != nil {
				return row.Null, err
			} else if holds {
				return args[i+1](r)
			}
		}
		return args[len(args)-1](r)
	}
}

func caseOf(args []Func) Func {
	return func(r *row.Row) (row.Value, error) {
		subject, err := args[0](r)
		if err != nil {
			return row.Null, err
		}
		for i := 1; i+1 < len(args) && !subject.IsNull(); i += 2 {
			if v, err := args[i](r); err != nil {
				return row.Null, err
			} else if !v.IsNull() && equal(subject, v) {
				return args[i+1](r)
			}
		}
		return args[len(args)-1](r)
	}
}

func coalesce(args []Func) Func {
	return func(r *row.Row) (row.Value, error) {
		for _, arg := range args {
			if v, err := arg(r); err != nil || !v.IsNull() {
				return v, err
			}
		}
		return row.Null, nil
	}
}
