package match

import (
	"slices"

	"weir/internal/lang/pattern"
)

// program is a pattern with its quantifiers written out. A place is one variable of it.
// The numbers of the places are part of the stored format.
type program struct {
	variables []string
	variable  []int32   // of each place
	first     []int32   // the places that a match can begin at, the preferred first
	follow    [][]int32 // the same after each place. It ends with accept if the match can end there
}

// accept is the end of the pattern. No less preferred place can lead to a result, so none is listed after it.
const accept = -1

// fork is a choice between ways on, each a place, accept, or another fork.
type fork struct{ ways []way }

type way struct {
	fork  *fork
	place int32
}

type builder struct {
	*program
	after []way // each place
}

func compile(root *pattern.Node) *program {
	b := builder{program: &program{variables: root.Variables()}}
	b.first = flatten(b.build(root, way{place: accept}))
	for _, next := range b.after {
		b.follow = append(b.follow, flatten(next))
	}
	return b.program
}

// build returns the way into a node, which goes on to next.
func (b *builder) build(n *pattern.Node, next way) way {
	switch n.Kind {
	case pattern.Sequence:
		for _, part := range slices.Backward(n.Parts) {
			next = b.build(part, next)
		}
		return next
	case pattern.Choice:
		choice := &fork{}
		for _, part := range n.Parts {
			choice.ways = append(choice.ways, b.build(part, next))
		}
		return way{fork: choice}
	case pattern.Repeat:
		return b.repeat(n, next)
	default:
		b.variable = append(b.variable, int32(slices.Index(b.variables, n.Name)))
		b.after = append(b.after, next)
		return way{place: int32(len(b.after) - 1)}
	}
}

func (b *builder) repeat(n *pattern.Node, exit way) (entry way) {
	either := func(again way) []way {
		if n.Reluctant {
			return []way{exit, again}
		}
		return []way{again, exit}
	}
	body := n.Parts[0]
	entry = exit
	if n.Max == pattern.Unbounded {
		entry = way{fork: &fork{}}
		entry.fork.ways = either(b.build(body, entry))
	}
	for range n.Max - n.Min {
		entry = way{fork: &fork{ways: either(b.build(body, entry))}}
	}
	for range n.Min {
		entry = b.build(body, entry)
	}
	return entry
}

// flatten lists the places that a way leads to with no row between.
func flatten(from way) (places []int32) {
	seen := map[way]bool{}
	var visit func(w way)
	visit = func(w way) {
		if seen[w] || seen[way{place: accept}] {
			return
		}
		seen[w] = true
		if w.fork == nil {
			places = append(places, w.place)
			return
		}
		for _, next := range w.fork.ways {
			visit(next)
		}
	}
	visit(from)
	return places
}
