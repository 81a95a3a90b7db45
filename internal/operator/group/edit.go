package group

import (
	"slices"
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/group/netting"
	"weir/watermark"
	"weir/window"
)

// WithAggregates implements operator.Aggregator.
func (Operator) WithAggregates(n *graph.Node, aggregates []*expr.Node) *graph.Node {
	stream, other := *n.Stream, *n
	stream.Aggregates = aggregates
	other.Stream = &stream
	other.State.Values = aggregates
	other.Reads[app.Left] = readsOf(&stream, n.State.Keys)
	return &other
}

func readsOf(s *app.Stream, keys []*expr.Node) []*expr.Node {
	return slices.Concat([]*expr.Node{s.Where}, keys, s.Aggregates)
}

// Layout implements operator.Aggregator.
func (Operator) Layout(n *graph.Node) aggregate.Layout {
	var identities []aggregate.Identity
	for _, a := range netting.Aggregates(n.Stream) {
		inputs := n.DeclaredTypes(a)
		if code := expr.SpellCode(a); code != "" && n.State.Retracts { // a withdrawal must give what its row gave
			inputs = append(inputs, code)
		}
		identities = append(identities, aggregate.Identity{Spelling: a.String(), Inputs: strings.Join(inputs, ", ")})
	}
	l := aggregatesOf(n).Layout(identities)
	l.Texts = l.Fine && (l.Changing || n.Positioned || ranksByTopic(n))
	return l
}

// ranksByTopic is false where one topic's name would only lengthen what is stored.
func ranksByTopic(n *graph.Node) bool { return len(n.Sources()) > 1 || readsSeveralTopics(n) }

// ReadEarlier implements operator.Translating.
func (p *publisher) ReadEarlier(earlier []aggregate.Earlier) { p.aggregates.ReadEarlier(earlier) }

// Translate implements operator.Translating.
func (s *step) Translate(data []byte, by *aggregate.Translation) ([]byte, error) {
	return window.Translate(s.Windows, data, by)
}

// Translate implements operator.Translating.
func (*nettingStep) Translate(data []byte, by *aggregate.Translation) ([]byte, error) {
	return netting.Translate(data, by)
}

// heedLacks keeps back what would be made of only some of a window's rows.
// A whole column is null, and not just its aggregate, or a coalesce would pass that off as a value.
func (p *publisher) heedLacks() {
	lacks := p.host.Past.Lacks
	if lacks == nil {
		return
	}
	if lacks.Panes != watermark.None {
		p.from.FirstStart = max(p.from.FirstStart, lacks.Panes+1)
	}
	for i, column := range p.columns {
		through, lacking := lacks.Columns[p.host.Node.Stream.Select[i].Name]
		if !lacking {
			continue
		}
		p.columns[i] = func(r *row.Row) (row.Value, error) {
			if p.from.Pane.Start <= through {
				return row.Null, nil
			}
			return column(r)
		}
	}
}
