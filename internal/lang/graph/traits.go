package graph

import (
	"fmt"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/lang/expr"
)

// Trait is one thing that stored state depends on, so that an edit may not change it.
// Its Name and Value are part of the stored format. One with an empty Value is not stored, so traits can be added.
type Trait struct {
	Name  string // completes "the ... of the stream"
	Key   string // of the stream, at which a change is shown
	Value string // the same for every order and spelling of the file
}

// Traits lists those of a keyed node, each before any that it can change.
func (n *Node) Traits() []Trait {
	key := expr.Spellings(n.State.Keys)
	if len(n.State.KeyParts) > 0 {
		key = slices.Sorted(slices.Values(n.State.KeyParts))
	}
	typed := n.DeclaredTypes(slices.Concat(n.State.Keys, n.State.Values)...)
	return append(
		n.Operator.Traits(n),
		Trait{Name: "key", Key: n.Key, Value: strings.Join(key, ", ")},
		Trait{Name: "input", Key: "from", Value: strings.Join(Names(n.TimeOrigins()), ", ")},
		Trait{Name: "declared type of a field", Key: n.Key, Value: strings.Join(typed, ", ")},
		Trait{Name: "code of a function in a key", Key: n.Key, Value: expr.SpellCode(n.keyExpressions()...)},
		Trait{Name: "`consistent`", Key: n.Key, Value: n.spellStep()},
		Trait{
			Name:  "where, select, having, unnest, code or use of fields on the way to the state",
			Key:   n.Key,
			Value: n.spellWay(),
		},
	)
}

// DeclaredTypes spells those of some expressions that read a field with a type, as that decides what is kept of it.
func (n *Node) DeclaredTypes(expressions ...*expr.Node) (typed []string) {
	for _, source := range n.Sources() {
		for _, kept := range expressions {
			if text := source.Source.Fields.Apply(kept).String(); text != kept.String() {
				typed = append(typed, source.Name+": "+text)
			}
		}
	}
	slices.Sort(typed)
	return slices.Compact(typed)
}

// keyExpressions lists all by which the node finds its state.
func (n *Node) keyExpressions() []*expr.Node {
	keys := slices.Clone(n.State.Keys)
	if n.Join != nil {
		for _, key := range n.Join.Using {
			keys = append(keys, key.Left, key.Right)
		}
	}
	for _, in := range n.AllInputs() {
		keys = append(keys, in.Identity...)
	}
	return keys
}

func (n *Node) spellStep() string {
	if step := n.Step(); step > 0 {
		return step.String()
	}
	return ""
}

// spellWay spells all that decides what becomes of a withdrawal, from the state that gives it to the node's own.
func (n *Node) spellWay() string {
	if !n.State.Retracts {
		return ""
	}
	way := []*Node{n}
	var parts []string
	for _, origin := range n.Origins(func(between *Node) bool {
		if !between.Keyed() {
			way = append(way, between)
		}
		return !between.Keyed()
	}) {
		parts = append(parts, fmt.Sprint(origin.Name, " ", origin.State.Grace))
		if origin.Join != nil && origin.Join.As != "" {
			parts = append(parts, origin.Name+" as "+origin.Join.As)
		}
		if origin.Join != nil && origin.Traced { // its pairs then have a lineage
			parts = append(parts, origin.Name+" traced")
		}
	}
	named := map[string]bool{}
	for _, step := range way {
		reads := slices.Concat(step.Reads[app.Left], step.Reads[app.Right], []*expr.Node{step.Condition})
		reads = slices.DeleteFunc(reads, func(read *expr.Node) bool { return read == nil })
		for _, read := range reads {
			read.Walk(func(part *expr.Node) bool {
				named[part.Name] = true
				return true
			})
		}
		inputs := slices.Sorted(slices.Values(Names(step.AllInputs())))
		parts = append(parts, fmt.Sprintf("%s %q %q", step.Name, inputs, expr.Spellings(reads)))
		if step != n {
			reads = append(reads, step.Stream.Having)
			parts = append(parts, fmt.Sprintf("%s %q %q %q %q",
				step.Name, step.Columns, step.Adds, step.Drops, step.Operator.Traits(step)))
		}
		if called := expr.SpellCode(reads...); called != "" {
			parts = append(parts, step.Name+" "+called)
		}
		if step.State.Buffers && n.Join != nil { // what all its readers use decides how a long array's rows are packed
			parts = append(parts, fmt.Sprintf("%s %t %q", step.Name, step.Used.All, step.Carries(app.Left).Spared()))
		}
	}
	for _, side := range [...]app.Side{app.Left, app.Right} {
		kept := n.Carries(side)
		parts = append(parts, fmt.Sprintf("%d %t %t %q", side, kept.All, kept.Identity, kept.Fields()))
	}
	for _, source := range n.Sources() {
		for field, kind := range source.Source.Fields.Of {
			if named[field] {
				parts = append(parts, fmt.Sprintf("%s %q %s", source.Name, field, kind))
			}
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}
