package topology

import (
	"maps"
	"slices"

	"weir/changelog"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/watermark"
	"weir/window"
)

func timeOf(times map[string]int64, n *graph.Node) int64 {
	if at, known := times[n.Name]; known {
		return at
	}
	return watermark.None
}

// wholeAfter returns a time after which a step's input rows are all there. It is None unless an edit added the step.
func wholeAfter(h changelog.History, n *graph.Node) int64 {
	after := timeOf(h.Since, n)
	if after == watermark.None {
		return after
	}
	for _, upstream := range n.TimeOrigins() {
		whole := wholeAfter(h, upstream)
		if spreader, is := upstream.Operator.(operator.Spreader); is && whole != watermark.None {
			whole = spreader.WholeAfter(upstream, whole)
		}
		after = max(after, whole)
	}
	return after
}

// WithheldBefore has the earliest start of a window that a stream publishes whole, for each that an edit added or that
// depends on an added aggregate.
func (p *Plan) WithheldBefore(h changelog.History) map[string]int64 {
	starts := map[string]int64{}
	finder := newLackFinder(h.Gained)
	for _, n := range p.graph.Steps {
		if lacks := finder.ofWindows(n); lacks != nil {
			raise(
				starts,
				n.Stream.Name,
				slices.Max(slices.AppendSeq([]int64{lacks.Panes}, maps.Values(lacks.Columns)))+1,
			)
		}
		if withholder, is := n.Operator.(operator.Withholder); is {
			raise(starts, n.Stream.Name, withholder.FirstStart(n, wholeAfter(h, n)))
		}
	}
	return starts
}

func pastOf(h changelog.History, n *graph.Node) operator.Past {
	return operator.Past{
		WholeAfter: wholeAfter(h, n),
		Lacks:      newLackFinder(h.Gained).ofWindows(n),
		KeyParts:   h.KeyParts[n.Name],
		Windows: window.Past{
			Revised:   slices.Contains(h.Revised, n.Name),
			Regraced:  timeOf(h.Regraced, n),
			Forgotten: timeOf(h.Forgotten, n),
		},
	}
}
