// Package match finds a pattern in the rows of each key, by the rules of SQL's MATCH_RECOGNIZE.
//
// Any row may begin a match, so each begins an attempt. An attempt is its threads: the places in the pattern that its
// rows so far can have reached, the preferred first. Attempts with the same threads have the same future, so they are
// merged into one class, and a row costs the number of classes and not that of attempts. A class knows only where a
// match ends. Once an attempt is decided, its rows are read again to find which of them had which name.
package match

import (
	"slices"
	"strings"

	"weir/app"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/operator/project"
	"weir/internal/operator/rowwise"
)

// Operator is a stream's where, match, select and having.
type Operator struct {
	rowwise.Latecomer
	rowwise.Finder
}

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if s.RowByRow == nil || s.RowByRow.Match == nil {
		return nil
	}
	spec := s.RowByRow.Match
	n := rowwise.NewNode(s, Operator{})
	n.Reads[app.Left] = append(n.Reads[app.Left], spec.Conditions()...)
	n.State.Values = spec.Conditions()
	n.Time.Hold = spec.Within
	return []*graph.Node{n}
}

func specOf(s *app.Stream) *clause.Match { return s.RowByRow.Match }

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string {
	return operator.DescribeStream(n, operator.DescribeRowByRow(n.Stream)...)
}

// Traits implements graph.Operator. The results are worked out from stored rows, so select may change.
func (Operator) Traits(n *graph.Node) []graph.Trait {
	spec := specOf(n.Stream)
	var conditions []string
	for _, name := range spec.Pattern.Variables() {
		if condition := spec.Define[name]; condition != nil {
			conditions = append(conditions, name+": "+condition.String())
		}
	}
	after := "past_last_row"
	if spec.NextRow {
		after = "next_row"
	}
	return []graph.Trait{
		{Name: "pattern", Key: "match", Value: spec.Pattern.String()},
		{Name: "`define`", Key: "match", Value: strings.Join(conditions, ", ")},
		{Name: "`within`", Key: "match", Value: app.FormatDuration(spec.Within)},
		{Name: "`after`", Key: "match", Value: after},
		{Name: "list of prev", Key: "select", Value: strings.Join(expr.Spellings(prevsOf(n.Stream)), ", ")},
	}
}

// readsOf lists what is evaluated on stored rows.
func readsOf(s *app.Stream) []*expr.Node {
	return slices.Concat(project.ResultReads(s), specOf(s).Conditions())
}

func isPrev(n *expr.Node) bool { return n.Kind == expr.Navigation && n.Name == "prev" }

func prevsOf(s *app.Stream) []*expr.Node { return expr.Parts(readsOf(s), isPrev) }

// isReference reports whether a node's value depends on which rows a match has taken.
func isReference(n *expr.Node) bool { return n.LooksAround() && !isPrev(n) }

// NewInlet implements operator.RowReader.
func (Operator) NewInlet(h *operator.Host, _ app.Side, rows *layout.Layout) operator.Inlet {
	return rowwise.NewInlet(h, rows, readsOf(h.Node.Stream), nil)
}
