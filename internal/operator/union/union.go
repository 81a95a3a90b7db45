// Package union tells the changing rows of a union's inputs apart. The rows themselves just go to the same step.
package union

import (
	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

// Operator adds the name of one input to the identities of its rows.
type Operator struct{}

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) (nodes []*graph.Node) {
	if len(s.From) < 2 || !s.Flow().LeftChanges {
		return nil
	}
	for _, name := range s.From {
		input := &graph.Input{Name: name, Side: app.Left}
		nodes = append(
			nodes,
			&graph.Node{Name: s.Name + ".from-" + name, Key: "from", Operator: Operator{}, Adapts: input},
		)
	}
	return nodes
}

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string { return operator.Describe(n, "one input of a union") }

// Traits implements graph.Operator.
func (Operator) Traits(*graph.Node) []graph.Trait { return nil }

type inlet struct {
	name     row.Value
	readers  operator.Inlets
	row      row.Row
	identity []byte
}

// NewInlet implements operator.RowReader.
func (Operator) NewInlet(h *operator.Host, _ app.Side, in *layout.Layout) operator.Inlet {
	if !h.Node.Used.Identity {
		return h.Readers(in)
	}
	return &inlet{name: row.Text(h.Node.Adapts.Name), readers: h.Readers(in)}
}

func (in *inlet) Push(r *row.Row) error {
	in.identity = in.name.AppendKey(append(in.identity[:0], r.Identity...))
	in.row = *r
	in.row.Identity = row.View(in.identity)
	return in.readers.Push(&in.row)
}
