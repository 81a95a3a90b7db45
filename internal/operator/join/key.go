// Package join has what the joins and views share: keys, stored rows, and the versions of a table.
package join

import (
	"fmt"
	"math/bits"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

// NewNode returns what the nodes of all joins have in common.
func NewNode(s *app.Stream, op graph.Operator, placement graph.Placement) *graph.Node {
	n := &graph.Node{Name: s.Name + ".join", Key: "join", Operator: op, Join: s.Join, Condition: s.Join.On}
	n.State.Placement = placement
	for i, key := range s.Join.Using {
		n.Reads[app.Left] = append(n.Reads[app.Left], key.Left)
		n.Reads[app.Right] = append(n.Reads[app.Right], key.Right)
		n.State.Keys = append(n.State.Keys, key.Left, key.Right)
		if i >= tableParts(s.Join) {
			n.State.KeyParts = append(n.State.KeyParts, spell(key))
		}
	}
	n.State.OneKey = graph.Constant(n.State.Keys)
	return n
}

func spell(key app.JoinKey) string { return key.Left.String() + " = " + key.Right.String() }

// tableParts is how many equalities, at the start of `using`, are a table's key.
func tableParts(spec *app.Join) int {
	if spec.Table == nil {
		return 0
	}
	return len(spec.Table.Table.Key)
}

// storedOrder lists the places in `using` as a key has them.
func storedOrder(h *operator.Host) (order []int) {
	spec := h.Node.Stream.Join
	fixed := tableParts(spec)
	for i := range fixed {
		order = append(order, i)
	}
	for _, i := range h.KeyOrder() {
		order = append(order, fixed+i)
	}
	return order
}

// Key evaluates one side of `using`.
type Key struct {
	// Match is the values' key form, and Identity the table's row that they name. Both are empty if a value is null.
	Match, Identity []byte

	funcs      expr.Funcs
	values     []row.Value
	kinds      []*operator.Kinds
	tableParts int
}

// NewKey compiles it for one input.
func NewKey(h *operator.Host, side app.Side, in *layout.Layout) *Key {
	spec := h.Node.Stream.Join
	k := &Key{values: make([]row.Value, len(spec.Using)), kinds: NewKinds(h)[side], tableParts: tableParts(spec)}
	for _, i := range storedOrder(h) {
		sides := [...]*expr.Node{app.Left: spec.Using[i].Left, app.Right: spec.Using[i].Right}
		k.funcs = append(k.funcs, in.Compile(h.Compiler(), sides[side]))
	}
	return k
}

// Read sets Match and Identity.
func (k *Key) Read(r *row.Row) error {
	k.Match = k.Match[:0]
	k.Identity = k.Identity[:0]
	if err := k.funcs.Evaluate(r, k.values); err != nil {
		return err
	}
	hasNull := false
	for i, v := range k.values {
		*k.kinds[i] |= 1 << v.Kind()
		k.Match = v.AppendKey(k.Match)
		hasNull = hasNull || v.IsNull()
	}
	switch {
	case len(k.Match) > row.MaxKeptBytes:
		k.Match = k.Match[:0]
		return row.ErrKeptTooLarge
	case hasNull:
		k.Match = k.Match[:0]
	case k.tableParts > 0:
		k.Identity = operator.AppendIdentity(k.Identity, k.values[:k.tableParts])
	}
	return nil
}

// Kinds is what one task has seen of a join's keys, by side and by place in a key.
type Kinds [2][]*operator.Kinds

// NewKinds returns the task's record for the host's stream.
func NewKinds(h *operator.Host) (kinds Kinds) {
	for _, side := range [...]app.Side{app.Left, app.Right} {
		for _, i := range storedOrder(h) {
			kinds[side] = append(kinds[side], h.Notices.KindsOf(about(h.Node.Stream, side, i)))
		}
	}
	return kinds
}

func about(s *app.Stream, side app.Side, place int) string {
	return fmt.Sprintf("%s %d %d", s.Name, side, place)
}

// Note is for a key that has come to the join, since no instance need read both sides' sources.
func (k *Kinds) Note(side app.Side, match []byte) {
	r := wire.NewReader(match)
	for i := 0; i < len(k[side]) && r.More(); i++ {
		*k[side][i] |= 1 << row.ReadStored(&r).Kind()
	}
}

// Doubter makes the operator of a join an operator.Doubter.
type Doubter struct{}

var castTypes = [...]string{
	row.KindBool:   "bool",
	row.KindNumber: "number",
	row.KindTime:   "timestamp",
	row.KindText:   "string",
	row.KindJSON:   "string",
}

// Doubts warns of an equality whose sides have never had the same kind of value.
func (Doubter) Doubts(n *graph.Node, tasks []*operator.Notices) (warnings []string, sure bool) {
	sure = true
	for place, key := range n.Join.Using {
		left := seen(tasks, about(n.Stream, app.Left, place))
		right := seen(tasks, about(n.Stream, app.Right, place))
		switch {
		case left == 0 || right == 0:
			sure = false
		case left&right == 0:
			warnings = append(warnings, fmt.Sprintf(
				"the join of %s never matches: %s is %s on the left, and %s is %s in %s; "+
					"write `using: {'cast(%[2]s as %[7]s)': %[4]s}`",
				n.Stream.Name, key.Left.Text(), first(left), key.Right.Text(), first(right), n.Join.With,
				castTypes[first(right)]))
		}
	}
	return warnings, sure
}

func seen(tasks []*operator.Notices, about string) (kinds operator.Kinds) {
	for _, notices := range tasks {
		kinds |= *notices.KindsOf(about)
	}
	return kinds &^ (1 << row.KindNull)
}

func first(kinds operator.Kinds) row.Kind { return row.Kind(bits.TrailingZeros8(uint8(kinds))) }
