package oracle

import (
	"slices"
	"strings"

	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// scope compiles expressions over rows of any shape, by looking their names up row by row.
type scope struct {
	slots      []*slot
	bySpelling map[string]*slot
	others     otherRows
	// readsHeaders is set if an expression reads more of a row than the slots show.
	readsHeaders bool
}

// otherRows has a slot for each aggregate and navigation, by its spelling. An over or a match sets their values.
type otherRows map[string]*slot

func (others otherRows) add(n *expr.Node) *slot {
	added := &slot{node: n}
	others[n.String()] = added
	return added
}

func (others otherRows) hasUnknown() bool {
	for _, slot := range others {
		if isUnknown(slot.value) {
			return true
		}
	}
	return false
}

// slot is a name or a fact, and what it gives on the bound row.
type slot struct {
	node  *expr.Node
	name  *name     // nil for a fact
	fact  expr.Func // nil for a name
	value row.Value
	err   error
}

// compile returns nil for no expression. It treats unknown values as the function compile does.
func (s *scope) compile(n *expr.Node) expr.Func {
	if n == nil {
		return nil
	}
	var reads []*slot
	f := expr.CompileWith(n, func(part *expr.Node) expr.Func {
		s.readsHeaders = s.readsHeaders || part.Kind == expr.Call && strings.HasPrefix(part.Name, "header")
		if !isBare(part) {
			return nil
		}
		read := s.slotOf(part)
		reads = append(reads, read)
		return func(*row.Row) (row.Value, error) { return read.value, read.err }
	})
	if isBare(n) {
		return f
	}
	return func(r *row.Row) (row.Value, error) {
		if slices.ContainsFunc(reads, func(read *slot) bool { return isUnknown(read.value) }) {
			return unknown, errUnknown
		}
		return f(r)
	}
}

func (s *scope) compileAll(list []*expr.Node) []expr.Func {
	var compiled []expr.Func
	for _, n := range list {
		compiled = append(compiled, s.compile(n))
	}
	return compiled
}

func (s *scope) compileFields(names []string) (compiled []expr.Func) {
	for _, name := range names {
		compiled = append(compiled, s.compile(&expr.Node{Kind: expr.Field, Name: name}))
	}
	return compiled
}

func isBare(n *expr.Node) bool { return n.Kind == expr.Fact || n.Root() != nil || n.LooksAround() }

func noSlots(*expr.Node) (int, bool) { return 0, false }

func (s *scope) slotOf(n *expr.Node) *slot {
	spelling := n.String()
	if n.LooksAround() {
		return s.others[spelling]
	}
	if known := s.bySpelling[spelling]; known != nil {
		return known
	}
	if s.bySpelling == nil {
		s.bySpelling = map[string]*slot{}
	}
	added := &slot{node: n}
	if n.Kind == expr.Fact {
		added.fact = expr.Compile(n, noSlots)
	} else {
		added.name = newName(n)
	}
	s.slots = append(s.slots, added)
	s.bySpelling[spelling] = added
	return added
}

// bind makes the scope's expressions read this item, until the next call. It returns the row that they take.
func (s *scope) bind(it *item) *row.Row {
	for _, slot := range s.slots {
		if slot.name != nil {
			slot.value, slot.err = slot.name.in(it)
		} else {
			slot.value, slot.err = slot.factOf(it)
		}
	}
	return &it.Row
}

func (s *slot) factOf(it *item) (row.Value, error) {
	switch {
	case it.sides != nil:
		return s.factOf(it.sides.leader())
	case it.inherits(s.node.Name):
		return s.factOf(it.base)
	case slices.Contains(it.names, s.node.Name): // a column hides the fact of its name; a source's field does not
		return it.get(s.node.Name), nil
	case it.opaque, it.unknownFacts, it.unknownKey && s.node.Name == "_key":
		return unknown, nil
	case it.Time == allTime.time && s.node.Name == "_time": // a running aggregate's depends on where commits fall
		return unknown, nil
	}
	return s.fact(&it.Row)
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
			v = unknown
			if result.goesOn() {
				result = failure(err)
			}
		}
		dst = append(dst, v)
	}
	return dst, result
}
