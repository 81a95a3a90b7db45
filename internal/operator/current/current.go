// Package current turns a table's versions into changes: it keeps each row's current version, and withdraws that
// when a later one comes.
package current

import (
	"encoding/binary"
	"fmt"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/join"
	"weir/internal/operator/layout"
)

// Operator stands between a table and a stream that reads it as changing rows.
type Operator struct{ join.TableLatecomer }

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) (nodes []*graph.Node) {
	add := func(name, key string, input graph.Input) {
		nodes = append(nodes, &graph.Node{
			Name: s.Name + name, Key: key, Operator: Operator{}, Adapts: &input, Rows: graph.Rows{Identifies: true},
			State: graph.State{Placement: graph.ByKey}, Time: change.TimeOf(s),
		})
	}
	flow := s.Flow()
	for i, table := range flow.Tables {
		name := ".rows"
		if len(flow.Tables) > 1 {
			name = fmt.Sprint(".rows-", i+1)
		}
		add(name, "from", graph.Input{Name: table, Side: app.Left})
	}
	if flow.RightTable {
		add(".with", "join", graph.Input{Name: s.Join.With, Side: app.Right})
	}
	return nodes
}

func tableOf(n *graph.Node) *app.Source { return n.Inputs[app.Left][0].Source }

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string {
	return operator.Describe(n, "the current rows, and their changes")
}

// Traits implements graph.Operator.
func (Operator) Traits(n *graph.Node) []graph.Trait {
	use := graph.Trait{Name: "use of the table", Key: n.Key, Value: "its changes"}
	return append([]graph.Trait{use}, join.SourceTraits(tableOf(n), n.Key)...)
}

type inlet struct {
	operator.Outcomes
	cuts    change.Cuts
	key     expr.Funcs // nil unless identities are in use
	packer  *layout.Packer
	rereads func() bool
	router  operator.Router

	head, identity []byte
}

// NewVersionInlet implements operator.TableReader.
func (Operator) NewVersionInlet(h *operator.Host, _ app.Side, table *layout.Layout) operator.VersionInlet {
	in := &inlet{
		Outcomes: h.NewOutcomes(table), cuts: change.CutsOf(h), packer: table.NewPacker(h.Node.Used),
		rereads: h.Catalog.Rereads, router: h.NewRouter(),
	}
	if h.Node.Adapts.Side == app.Left {
		in.Counts = h.CountsOf(h.Node.Stream.Name + ".rows") // a union's tables together
	} else {
		in.Counts = h.CountsOf(h.Node.Name)
	}
	if h.Node.Used.Identity {
		in.key = table.CompileAll(h.Compiler(), tableOf(h.Node).Table.Key)
	}
	return in
}

func (in *inlet) PushVersion(v operator.Version, r *row.Row) (failure, err error) {
	var packed layout.Packed
	if !r.Withdrawal {
		packed, failure = in.pack(r)
	}
	in.head = v.Append(binary.AppendVarint(in.head[:0], in.cuts.After(v.Seen)))
	return failure, in.router.Send(v.Key, in.head, packed)
}

// pack keeps only the fields in use, also of a compacted topic: that keeps a row's record while the row is current.
func (in *inlet) pack(r *row.Row) (layout.Packed, error) {
	in.identity, _, _ = in.key.AppendKey(in.identity[:0], r) // the table has evaluated it already
	r.Identity = row.View(in.identity)
	defer func() { r.Identity = "" }()
	if in.rereads() {
		return in.packer.PackLean(r)
	}
	return in.packer.Pack(r)
}

func (in *inlet) Account(failure error, r *row.Row) error {
	if failure == nil {
		in.Counts.Used++
	}
	return in.Dead(failure, r)
}
