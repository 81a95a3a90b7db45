// Package over gives each row with aggregates of its frame, and with values of the rows before it.
package over

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/argument"
	"weir/internal/operator/layout"
	"weir/internal/operator/project"
	"weir/internal/operator/rowwise"
)

// Operator is a stream's where, over, select and having.
type Operator struct {
	rowwise.Latecomer
	rowwise.Finder
}

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if s.RowByRow == nil || s.RowByRow.Over == nil {
		return nil
	}
	n := rowwise.NewNode(s, Operator{})
	n.State.Values = slices.Concat(s.RowByRow.Over.Aggregates, s.RowByRow.Over.Lagged)
	return []*graph.Node{n}
}

func specOf(n *graph.Node) *clause.Over { return n.Stream.RowByRow.Over }

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string {
	return operator.DescribeStream(n, operator.DescribeRowByRow(n.Stream)...)
}

// Traits implements graph.Operator.
func (Operator) Traits(n *graph.Node) []graph.Trait {
	spec := specOf(n)
	var lags, numbers, expire string
	if spec.Reach > 0 {
		lags = fmt.Sprint(strings.Join(expr.Spellings(spec.Lagged), ", "), " up to ", spec.Reach)
	}
	if spec.Numbers && forgetsAfter(spec) != forgetsAfter(withoutNumbers(spec)) {
		numbers = "in use"
	}
	if spec.Expire > 0 {
		expire = app.FormatDuration(spec.Expire)
	}
	return []graph.Trait{
		{Name: "frame", Key: "over", Value: operator.DescribeFrame(spec)},
		{Name: "`wait`", Key: "over", Value: fmt.Sprint(!spec.AtOnce)},
		{Name: "`expire`", Key: "over", Value: expire},
		{Name: "list of aggregates", Key: "select", Value: strings.Join(expr.Spellings(spec.Aggregates), ", ")},
		{Name: "list of lags", Key: "select", Value: lags},
		{Name: "row_number", Key: "select", Value: numbers},
	}
}

func withoutNumbers(spec *clause.Over) *clause.Over {
	spec = new(*spec)
	spec.Numbers = false
	return spec
}

// forgetsAfter is the gap after which a key's past can change no result, or 0 if there is none.
func forgetsAfter(spec *clause.Over) time.Duration {
	if spec.Last == 0 || spec.Reach > 0 || spec.Numbers {
		return spec.Expire
	}
	if spec.Expire > 0 {
		return min(spec.Expire, spec.Last+time.Millisecond)
	}
	return spec.Last + time.Millisecond
}

// A row's rank is its time and its number.
func setOf(spec *clause.Over) *aggregate.Set { return aggregate.NewSet(spec.Aggregates, false, false) }

// NewInlet implements operator.RowReader. It prepares a row's arguments, and then its lagged values.
func (Operator) NewInlet(h *operator.Host, _ app.Side, rows *layout.Layout) operator.Inlet {
	spec := specOf(h.Node)
	set := setOf(spec)
	arguments := argument.NewReader(h, set, spec.Aggregates, rows)
	lagged := rows.CompileAll(h.Compiler(), spec.Lagged)
	values := make([]row.Value, set.RankAt()+len(lagged))
	prepare := func(dst []byte, r *row.Row) ([]byte, error) {
		if err := arguments.Read(r, values); err != nil {
			return dst, err
		}
		if err := lagged.Evaluate(r, values[set.RankAt():]); err != nil {
			return dst, err
		}
		for _, v := range values {
			if v.Size() > row.MaxKeptBytes {
				return dst, row.ErrKeptTooLarge
			}
			dst = v.AppendStored(dst)
		}
		return dst, nil
	}
	var later []*expr.Node
	unbound := newValues(spec)
	for _, read := range project.ResultReads(h.Node.Stream) {
		later = append(later, read.Rewrite(unbound.bind))
	}
	return rowwise.NewInlet(h, rows, later, prepare)
}
