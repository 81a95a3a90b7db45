package expr

import (
	"maps"
	"slices"

	"weir/internal/data/row"
)

// Funcs are expressions that are evaluated together, such as columns or the parts of a key.
type Funcs []Func

// Evaluate puts each value in its place of into.
func (funcs Funcs) Evaluate(r *row.Row, into []row.Value) (err error) {
	for i, f := range funcs {
		into[i], err = f(r)
		if err != nil {
			return err
		}
	}
	return nil
}

// AppendKey appends the key form of each value, and reports whether one was null.
func (funcs Funcs) AppendKey(dst []byte, r *row.Row) (key []byte, hasNull bool, err error) {
	for _, f := range funcs {
		v, err := f(r)
		if err != nil {
			return dst, false, err
		}
		dst = v.AppendKey(dst)
		hasNull = hasNull || v.IsNull()
	}
	return dst, hasNull, nil
}

// Passes is Holds for a condition that may be nil, which every row passes.
func (f Func) Passes(r *row.Row) (bool, error) {
	if f == nil {
		return true, nil
	}
	return f.Holds(r)
}

// Spellings returns the String of each expression.
func Spellings(nodes []*Node) (spellings []string) {
	for _, n := range nodes {
		spellings = append(spellings, n.String())
	}
	return spellings
}

// Parts returns the outermost parts of some expressions that are wanted, each once, in the order of their spellings.
func Parts(roots []*Node, wanted func(*Node) bool) (parts []*Node) {
	found := map[string]*Node{}
	for _, root := range roots {
		root.Walk(func(n *Node) bool {
			if !wanted(n) {
				return true
			}
			if spelling := n.String(); found[spelling] == nil {
				found[spelling] = n
			}
			return false
		})
	}
	for _, spelling := range slices.Sorted(maps.Keys(found)) {
		parts = append(parts, found[spelling])
	}
	return parts
}
