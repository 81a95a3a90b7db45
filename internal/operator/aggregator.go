package operator

import (
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator/aggregate"
)

// Aggregator is an operator whose aggregates, which are its node's State.Values, an edit may change.
// Its state is Translating.
type Aggregator interface {
	// Layout says how they are stored. It begins with those of the node, in their order.
	Layout(n *graph.Node) aggregate.Layout
	// WithAggregates returns a copy of the node that has others. It is only for working out traits and layouts.
	WithAggregates(n *graph.Node, aggregates []*expr.Node) *graph.Node
}

// Translating is a Merger that can read what was stored or sent under other aggregates.
type Translating interface {
	// ReadEarlier comes before Restore.
	ReadEarlier(earlier []aggregate.Earlier)
	// Translate makes what an earlier Combiner sent fit for Merge.
	Translate(data []byte, by *aggregate.Translation) ([]byte, error)
}

// Lacks is what a step's windows cannot give, because an aggregate of its own or upstream began after them.
// Each time is the latest start of such a window.
type Lacks struct {
	// Columns has those that are null, by name.
	Columns map[string]int64
	// Panes is for the windows that are withheld, or watermark.None.
	Panes int64
}
