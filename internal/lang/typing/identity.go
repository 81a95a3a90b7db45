package typing

import (
	"slices"

	"weir/app"
	"weir/internal/lang/expr"
)

// identityOf returns the types of the parts of the identity that a table's or a stream's rows must have.
// A part need not be a column, so this follows the rows as the loader does when it names the parts.
func (t *Types) identityOf(input string) (parts []Type) {
	if table := t.sources[input]; table != nil {
		return t.overRowsOf(input, table.Table.Key)
	}
	parts, isKnown := t.identities[input]
	if !isKnown {
		parts = t.identityOfStream(t.streams[input])
		t.identities[input] = parts
	}
	return parts
}

func (t *Types) identityOfStream(s *app.Stream) (parts []Type) {
	switch flow := s.Flow(); {
	case flow.RanksChanges:
		parts = t.overRowsOf(s.Name, s.Top.Per)
		if s.Window != nil {
			parts = append(parts, aTime, aTime)
		}
		return append(parts, aWhole)
	case s.Grouped():
		for _, column := range s.PaneColumns() {
			parts = append(parts, t.OfColumn(s, column))
		}
		return parts
	case flow.UsingIdentifies:
		for _, key := range s.Join.Using {
			left := typeOf(key.Left, func(name *expr.Node) Type { return t.onLeft(s, name) })
			parts = append(parts, Common(left, t.overRowsOf(s.Join.With, []*expr.Node{key.Right})[0]))
		}
		return parts
	}
	parts = t.identityOfUnion(s.From)
	if s.Unnest != nil {
		parts = append(parts, aWhole)
	}
	return parts
}

func (t *Types) identityOfUnion(inputs []string) []Type {
	parts := slices.Clone(t.identityOf(inputs[0]))
	if len(inputs) == 1 {
		return parts
	}
	for _, input := range inputs[1:] {
		others := t.identityOf(input)
		for i := range min(len(parts), len(others)) { // identities of different lengths have no names
			parts[i] = Common(parts[i], others[i])
		}
	}
	return append(parts, aText)
}

func (t *Types) overRowsOf(input string, roots []*expr.Node) (found []Type) {
	for _, root := range roots {
		found = append(found, typeOf(root, func(name *expr.Node) Type { return t.inRowsOf(input, name) }))
	}
	return found
}
