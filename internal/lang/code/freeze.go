package code

import (
	"slices"

	"go.starlark.net/starlark"
)

// The library freezes a list, a dict or a set once, but a tuple or a function each time that it meets one. So it would
// never finish with a nested function that calls itself, or with a tuple that holds another twice at each level.

const (
	maxFrozenDepth  = 10_000
	maxFrozenVisits = 10_000_000
)

// freezing follows what the library would visit.
type freezing struct {
	seen   map[starlark.Value]bool
	visits int
}

func canFreeze(v starlark.Value) bool {
	f := freezing{seen: map[starlark.Value]bool{}}
	return f.visit(v, 0)
}

func (f *freezing) visit(v starlark.Value, depth int) (ends bool) {
	f.visits++
	if depth > maxFrozenDepth || f.visits > maxFrozenVisits {
		return false
	}
	for _, part := range f.partsOf(v) {
		if part != nil && !f.visit(part, depth+1) {
			return false
		}
	}
	return true
}

func (f *freezing) partsOf(v starlark.Value) (parts []starlark.Value) {
	switch v := v.(type) {
	case starlark.Tuple:
		return v
	case *starlark.Builtin:
		return []starlark.Value{v.Receiver()}
	case *starlark.Function:
		for i := range v.NumParams() {
			parts = append(parts, v.ParamDefault(i))
		}
		for i := range v.NumFreeVars() {
			_, captured := v.FreeVar(i)
			parts = append(parts, captured)
		}
	case *starlark.List, *starlark.Dict, *starlark.Set:
		if f.seen[v] {
			return nil
		}
		f.seen[v] = true
		parts = slices.Collect(starlark.Elements(v.(starlark.Iterable)))
		if members, isDict := v.(*starlark.Dict); isDict {
			parts = append(parts, valuesOf(members)...)
		}
	}
	return parts
}
