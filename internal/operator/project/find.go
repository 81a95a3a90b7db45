package project

import (
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

// Showing returns arrivals that add rows to a look-up, after the where, select and having of a node's stream.
func Showing(search operator.Search, n *graph.Node) operator.Arrivals {
	h := search.Host(n)
	return h.NewArrivals(func(in *layout.Layout) operator.Inlet {
		selection := NewSelection(h, in)
		return selecting{selection: selection, next: operator.Showing{Search: search, In: selection.Out}}
	})
}

type selecting struct {
	selection *Selection
	next      operator.Inlet
}

func (s selecting) Push(r *row.Row) error {
	selected, err := s.selection.Apply(r)
	if row.IsFault(err) {
		return err
	}
	if selected == nil { // a row on which it fails is not among the stream's
		return nil
	}
	return s.next.Push(selected)
}
