package app

import (
	"slices"

	"weir/internal/lang/expr"
)

// identity is what tells changing rows apart. It travels with each row, whether or not a column shows it.
// A nil identity is none, and an empty one is that of the one group of no group_by.
type identity []identityPart

type identityPart struct {
	name    string       // empty if it is no name
	shownBy []*expr.Node // the expressions over the rows that have its value
	// constant says that all rows have one value, as the rank has under `limit: 1`.
	constant bool
}

func fieldNamed(name string) *expr.Node { return &expr.Node{Kind: expr.Field, Name: name} }

func identityOf(parts []*expr.Node) identity {
	id := identity{}
	for _, part := range parts {
		if part != nil { // or it has been reported
			id = append(id, identityPart{name: nameOf(part), shownBy: []*expr.Node{part}})
		}
	}
	return id
}

func identityOfColumns(names ...string) identity {
	var parts []*expr.Node
	for _, name := range names {
		parts = append(parts, fieldNamed(name))
	}
	return identityOf(parts)
}

func nameOf(n *expr.Node) string {
	if n.Kind == expr.Field || n.Kind == expr.Member {
		return n.Name
	}
	return ""
}

func (id identity) names() (names []string) {
	for _, part := range id {
		names = append(names, part.name)
	}
	return names
}

// isCoveredBy reports whether rows that agree in some expressions are one row.
func (id identity) isCoveredBy(expressions []*expr.Node) bool {
	spellings := setOf(expr.Spellings(expressions))
	return id != nil && !slices.ContainsFunc(id, func(part identityPart) bool {
		isNamed := func(n *expr.Node) bool { return spellings[n.String()] }
		return !part.constant && !slices.ContainsFunc(part.shownBy, isNamed)
	})
}

// withEach returns a copy in which change has had each part.
func (id identity) withEach(change func(part *identityPart)) identity {
	changed := slices.Clone(id)
	for i := range changed {
		changed[i].shownBy = slices.Clone(changed[i].shownBy)
		change(&changed[i])
	}
	return changed
}

// hiding is for rows in which some fields are gone, or have other values.
func (id identity) hiding(fields []string) identity {
	return id.withEach(func(part *identityPart) {
		part.shownBy = slices.DeleteFunc(part.shownBy, func(root *expr.Node) (uses bool) {
			root.Walk(func(n *expr.Node) bool {
				uses = uses || n.Kind == expr.Field && slices.Contains(fields, n.Name)
				return true
			})
			return uses
		})
	})
}

func (id identity) selectedBy(s *Stream) identity {
	if id == nil || len(s.Select) == 0 && s.Star == nil {
		return id
	}
	var hidden []string
	columns := map[string][]string{} // by the spelling of their values
	for _, c := range s.Select {
		hidden = append(hidden, c.Name)
		columns[c.Expr.String()] = append(columns[c.Expr.String()], c.Name)
	}
	selected := id.withEach(func(part *identityPart) { part.shownBy = nil })
	if s.Star != nil {
		selected = id.hiding(slices.Concat(hidden, s.Star.Except))
	}
	for i, part := range id {
		for _, shown := range part.shownBy {
			for _, name := range slices.Backward(columns[shown.String()]) {
				selected[i].name = name
				selected[i].shownBy = append(selected[i].shownBy, fieldNamed(name))
			}
		}
	}
	return selected
}

func (id identity) unnested(s *Stream) identity {
	if id == nil {
		return nil
	}
	position := identityPart{name: "position"}
	if s.Unnest.Index != "" {
		position = identityOfColumns(s.Unnest.Index)[0]
	}
	return append(id.hiding(s.Unnest.Names()), position)
}

func identityOfUnion(inputs []identity) identity {
	if slices.ContainsFunc(inputs, func(id identity) bool { return id == nil }) {
		return nil
	}
	alike := !slices.ContainsFunc(
		inputs,
		func(id identity) bool { return !slices.Equal(id.names(), inputs[0].names()) },
	)
	input := identityPart{name: "input"}
	if !alike {
		input.name = ""
	}
	return append(inputs[0].withEach(func(part *identityPart) { part.shownBy = nil }), input)
}

// onLeftOf adds the spellings that a joined row has for its left row's identity.
func (id identity) onLeftOf(j *Join) identity {
	return id.withEach(func(part *identityPart) {
		for _, shown := range part.shownBy {
			part.shownBy = append(part.shownBy, qualified(shown, j.from[0]))
			for _, key := range j.Using {
				if j.Type() == "inner" && key.Left.String() == shown.String() {
					part.shownBy = append(part.shownBy, qualified(key.Right, j.RightName()))
				}
			}
		}
	})
}

func identityOfUsing(j *Join) (id identity) {
	for _, key := range j.Using {
		left, right := qualified(key.Left, j.from[0]), qualified(key.Right, j.RightName())
		part := identityPart{name: nameOf(key.Left)}
		for _, first := range [...]*expr.Node{key.Left, left} {
			part.shownBy = append(
				part.shownBy,
				&expr.Node{Kind: expr.Call, Name: "coalesce", Args: []*expr.Node{first, right}},
			)
		}
		if key.Left.Kind == expr.Field && key.Left.String() == key.Right.String() {
			part.shownBy = append(part.shownBy, key.Left)
		}
		if !j.KeepsLeft {
			part.shownBy = append(part.shownBy, right)
		}
		id = append(id, part)
	}
	return id
}

// qualified puts a side's name before the names in an expression over that side.
func qualified(root *expr.Node, side string) *expr.Node {
	return root.Rewrite(func(n *expr.Node) *expr.Node {
		if n.Kind != expr.Field {
			return nil
		}
		return &expr.Node{Kind: expr.Member, Name: n.Name, Args: []*expr.Node{fieldNamed(side)}}
	})
}
