package oracle

import (
	"slices"

	"weir/internal/expr"
	"weir/internal/row"
)

// scope compiles expressions over rows of any shape, by looking their names up row by row.
type scope struct {
	// typed holds the sources that declare their fields, and current is the bound row's among them, or -1.
	typed   []*source
	current int
	slots   []slot
	row     row.Row
}

type slot struct {
	name string
	fact expr.Func // nil for a field
}

func newScope(input lineage) *scope {
	return &scope{typed: slices.DeleteFunc(slices.Clone(input.sources), func(s *source) bool { return len(s.spec.Fields.Of) == 0 })}
}

// compile returns nil for no expression.
func (s *scope) compile(n *expr.Node) expr.Func {
	if n == nil {
		return nil
	}
	plain := compile(n, s.resolve)
	if len(s.typed) == 0 {
		return plain
	}
	forms := []expr.Func{plain}
	for _, source := range s.typed {
		forms = append(forms, compile(source.spec.Fields.Apply(n), s.resolve))
	}
	return func(r *row.Row) (row.Value, error) { return forms[s.current+1](r) }
}

func noSlots(*expr.Node) (int, bool) { return 0, false }

func (s *scope) resolve(n *expr.Node) (int, bool) {
	isFact := n.Kind == expr.Fact
	if !isFact && n.Kind != expr.Field {
		return 0, false
	}
	if i := slices.IndexFunc(s.slots, func(s slot) bool { return s.name == n.Name && (s.fact != nil) == isFact }); i >= 0 {
		return i, true
	}
	added := slot{name: n.Name}
	if isFact {
		added.fact = expr.Compile(n, noSlots)
	}
	s.slots = append(s.slots, added)
	return len(s.slots) - 1, true
}

// bind returns the row that the scope's expressions take. It is valid until the next call.
func (s *scope) bind(it *item) *row.Row {
	values := s.row.Values[:0]
	for _, slot := range s.slots {
		values = append(values, slot.value(it))
	}
	s.row, s.current = it.Row, -1
	s.row.Values = values
	if it.fields != nil {
		s.current = slices.Index(s.typed, it.source)
	}
	return &s.row
}

func (s slot) value(it *item) row.Value {
	// A column hides the fact of its name. A source's field does not.
	if s.fact == nil || slices.Contains(it.names, s.name) {
		return it.get(s.name)
	}
	if it.unknownKey && s.name == "_key" {
		return unknown
	}
	v, err := s.fact(&it.Row)
	if err != nil {
		return row.Null
	}
	return v
}

// compile keeps unknown values from the evaluator. A bare name gives one as it is, and any other
// expression that reads one gives errUnknown.
func compile(n *expr.Node, resolve expr.Resolver) expr.Func {
	if _, bare := resolve(n); bare {
		return expr.Compile(n, resolve)
	}
	var reads []int
	f := expr.Compile(n, func(n *expr.Node) (int, bool) {
		slot, ok := resolve(n)
		if ok {
			reads = append(reads, slot)
		}
		return slot, ok
	})
	return func(r *row.Row) (row.Value, error) {
		for _, slot := range reads {
			if isUnknown(r.Values[slot]) {
				return unknown, errUnknown
			}
		}
		return f(r)
	}
}

// test is the outcome that a condition, which may be absent, gives a row.
func test(condition expr.Func, r *row.Row) outcome {
	if condition == nil {
		return outcome{}
	}
	v, err := condition(r)
	if isUnknown(v) {
		return outcome{reason: undecided}
	}
	held := v.IsTrue()
	if err == nil && v.Kind() > row.KindBool {
		held, err = condition.Holds(r)
	}
	if err == nil && !held {
		return outcome{reason: filtered}
	}
	return failure(err)
}

// evaluate appends the value of each expression to dst, and unknown for one that fails.
func evaluate(dst []row.Value, expressions []expr.Func, r *row.Row) ([]row.Value, outcome) {
	var result outcome
	for _, f := range expressions {
		v, err := f(r)
		if err != nil {
			if v = unknown; result.goesOn() {
				result = failure(err)
			}
		}
		dst = append(dst, v)
	}
	return dst, result
}
