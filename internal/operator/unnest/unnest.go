// Package unnest gives one row for each element of an array.
package unnest

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

const (
	// leanBytes is the size of an array above which its rows are lean; see layout.Extended.
	leanBytes = 16 << 10
	// elementEffort stands for an element's way through the steps that follow.
	elementEffort = 64
	// One array may take this much effort and output at once. The rest of it waits in the buffer.
	arrayEffort = operator.TurnEffort / 4
	// noIndex is that of the one row of an outer unnest with no elements. As four bytes it is 0.
	noIndex = 1 << 32
)

// Operator is a stream's unnest.
type Operator struct{}

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if s.Unnest == nil {
		return nil
	}
	return []*graph.Node{{
		Name: s.Name + ".unnest", Key: "unnest", Operator: Operator{},
		Rows:  graph.Rows{Adds: s.Unnest.Names(), Positioned: true},
		Reads: [2][]*expr.Node{app.Left: {s.Unnest.From}},
		State: graph.State{Buffers: true},
	}}
}

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string {
	return operator.Describe(n, "one row for each "+n.Stream.Unnest.As)
}

// Traits implements graph.Operator. They count only where withdrawals pass the step.
func (Operator) Traits(n *graph.Node) []graph.Trait {
	return []graph.Trait{{Name: "`outer`", Key: "unnest", Value: strconv.FormatBool(n.Stream.Unnest.Outer)}}
}

// elements is what is left of an array.
type elements struct {
	rest  string // from the next element to the closing bracket
	index uint64
	lean  bool
}

func (e *elements) more() bool { return e.rest[0] != ']' }

// pass goes on after the next element, which has that size.
func (e *elements) pass(size int) {
	end := jsonscan.Space(e.rest, size)
	if e.rest[end] == ',' {
		end = jsonscan.Space(e.rest, end+1)
	}
	e.rest = e.rest[end:]
	e.index++
}

// expander makes the rows of one layout's arrays.
type expander struct {
	elements
	host     *operator.Host
	out      *layout.Extended
	readers  operator.Inlets
	row      row.Row
	position []byte
	// identity begins with that of the array's row, which has inherited bytes.
	identity  []byte
	inherited int
}

func newExpander(h *operator.Host, in *layout.Layout) *expander {
	out := in.Extend(layout.Extension{Added: h.Node.Adds})
	return &expander{host: h, out: out, readers: h.Readers(out.Layout)}
}

func (x *expander) begin(r *row.Row, of elements) {
	x.elements = of
	x.out.Begin(of.lean)
	x.row = *r
	x.position = append(x.position[:0], r.Position...)
	x.position = binary.BigEndian.AppendUint32(x.position, 0)
	x.row.Position = row.View(x.position)
	x.identity = append(x.identity[:0], r.Identity...)
	x.inherited = len(r.Identity)
}

func (x *expander) giveNext() error {
	index := x.index
	size := x.out.SetFirst(x.rest)
	x.pass(size)
	x.host.Effort += size + elementEffort
	binary.BigEndian.PutUint32(x.position[len(x.position)-4:], uint32(index))
	position := row.Int(int64(index))
	if index == noIndex {
		position = row.Null
	}
	if len(x.out.Values) > 1 {
		x.out.Values[1] = position
	}
	if x.host.Node.Used.Identity {
		x.identity = position.AppendKey(x.identity[:x.inherited])
		x.row.Identity = row.View(x.identity)
	}
	return x.readers.Push(&x.row)
}

type inlet struct {
	operator.Outcomes
	*expander
	array  expr.Func
	buffer *buffer // nil where the step has had the rows before
	packer *layout.Packer
	rows   *layout.Layout
	spared []string // where rows go on whole but for these fields
}

// NewInlet implements operator.RowReader.
func (Operator) NewInlet(h *operator.Host, side app.Side, rows *layout.Layout) operator.Inlet {
	in := &inlet{
		Outcomes: h.NewOutcomes(rows), expander: newExpander(h, rows),
		array: rows.Compile(h.Compiler(), h.Node.Stream.Unnest.From), packer: rows.NewPacker(h.Node.Carries(side)),
	}
	in.rows = rows
	in.spared = h.Node.Carries(side).Spared()
	if !h.Muted {
		in.buffer = h.State().(*buffer)
	}
	return in
}

func (in *inlet) Push(r *row.Row) error {
	v, err := in.array(r)
	array := "[]"
	switch {
	case err != nil:
		return in.Dead(err, r)
	case v.IsNull():
	case v.Kind() == row.KindJSON && v.String()[0] == '[':
		array = v.String()
	default:
		return in.Dead(notAnArray(v), r)
	}
	node := in.host.Node
	of := elements{rest: array[jsonscan.Space(array, 1):], lean: len(array) > leanBytes && !node.Used.All}
	switch {
	case of.more():
	case node.Stream.Unnest.Outer:
		of = elements{rest: "null]", index: noIndex}
	default:
		in.For(r).Filtered++
		return nil
	}
	if len(array) > leanBytes && len(in.spared) > 0 {
		r = new(*r)
		in.rows.Slim(r, in.spared)
	}
	in.begin(r, of)
	if err := in.giveSome(); err != nil || !in.more() {
		return err
	}
	return in.AfterUse().Dead(in.putOff(r), r)
}

// giveSome stops where a turn would otherwise run too long.
func (in *inlet) giveSome() error {
	h := in.host
	if in.buffer != nil && in.buffer.Due() { // rows keep their order
		return nil
	}
	limit := min(h.Effort+arrayEffort, 2*operator.TurnEffort) + len(h.Out.Data)
	for in.more() && (in.buffer == nil || h.Effort+len(h.Out.Data) < limit) {
		if err := in.giveNext(); err != nil {
			return err
		}
	}
	return nil
}

func (in *inlet) putOff(r *row.Row) error {
	pack := in.packer.Pack
	if in.lean {
		pack = in.packer.PackLean
	}
	packed, err := pack(r)
	if err == nil {
		in.buffer.add(packed, r.Change, in.elements)
	}
	return err
}

func notAnArray(v row.Value) error {
	fix := ""
	switch {
	case v.Kind() == row.KindText:
		fix = "; use parse_json or string_to_array"
	case v.Kind() == row.KindJSON && v.String()[0] == '{':
		fix = "; for an object's members, use object_entries"
	}
	return fmt.Errorf("unnest needs an array, and %s is none%s", v.Quote(), fix)
}
