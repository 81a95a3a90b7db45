package app

import (
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/expr"
)

// NestedGuess is a name of several parts, such as user.address.city, that only the records can show to be right.
type NestedGuess struct {
	Path    []string
	Sources []string // it is right if a record of any of them has it
	At      string   // file, line and column
}

// AnyElement stands in a path for an index in brackets.
const AnyElement = "\x00"

// splitIndexed parts items[0].sku into the name before the first index and the path after it.
// The name is nil if there is none.
func splitIndexed(n *expr.Node) (name *expr.Node, rest []string, indexes []*expr.Node) {
	for ; n.Root() == nil; n = n.Args[0] {
		switch {
		case n.Kind == expr.Member:
			rest = slices.Insert(rest, 0, n.Name)
		case n.Kind == expr.Call && n.Name == "[]":
			rest = slices.Insert(rest, 0, AnyElement)
			indexes = append(indexes, n.Args[1])
		default:
			return nil, nil, nil
		}
	}
	return n, rest, indexes
}

func (l *loader) guessNested(at *yaml.Node, name *expr.Node, rest []string, in shape) {
	path := slices.Clone(rest)
	for ; name.Kind == expr.Member; name = name.Args[0] {
		path = slices.Insert(path, 0, name.Name)
	}
	path = slices.Insert(path, 0, name.Name)
	_, added := slices.BinarySearch(in.added, path[0])
	if len(path) > 1 && len(in.records) > 0 && !added && l.isNewGuess(path, in.records) {
		guess := NestedGuess{Path: path, Sources: in.records, At: l.Place(at)}
		l.app.NestedGuesses = append(l.app.NestedGuesses, guess)
	}
}
