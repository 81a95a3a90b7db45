package rowwise

import (
	"weir/internal/data/lineage"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/layout"
	"weir/internal/operator/project"
	"weir/watermark"
)

// Reader unpacks stored rows, and compiles a T for each layout that it meets.
type Reader[T any] struct {
	rows     *layout.Descriptors
	arrivals operator.Arrivals
	opened   *row.Row
	compiled *T
}

type opener[T any] struct {
	reader   *Reader[T]
	compiled *T
}

func (o opener[T]) Push(r *row.Row) error {
	o.reader.opened, o.reader.compiled = r, o.compiled
	return nil
}

// NewReader must be called a bounded number of times for a task.
func NewReader[T any](h *operator.Host, rows *layout.Descriptors, compile func(*layout.Layout) *T) *Reader[T] {
	reader := &Reader[T]{rows: rows}
	reader.arrivals = h.NewArrivals(func(in *layout.Layout) operator.Inlet {
		return opener[T]{reader: reader, compiled: compile(in)}
	})
	h.AfterLargeRow(func() { reader.opened, reader.compiled = nil, nil })
	return reader
}

// Open returns a row that is valid until its next call, within one piece of work. Its error is a row.Fault.
func (x *Reader[T]) Open(stored []byte) (*row.Row, *T, error) {
	err := x.arrivals.Deliver(x.rows.Load(stored))
	return x.opened, x.compiled, err
}

// Results is a stream's select, having and what follows them, for the rows of one layout.
type Results struct {
	operator.Outcomes
	host      *operator.Host
	selection *project.Selection
	outlet    *operator.Outlet

	row     row.Row
	lineage []byte
}

// NewResults rewrites the expressions by bind, which puts the operator's values in the place of their aggregates.
func NewResults(h *operator.Host, in *layout.Layout, bind func(*expr.Node) *expr.Node) *Results {
	selection := project.NewResults(h, in, bind)
	return &Results{Outcomes: h.NewOutcomes(in), host: h, selection: selection, outlet: h.NewOutlet(selection.Out)}
}

// Select returns a row that the caller may change and Emit, or nil for one that is filtered out or fails.
func (x *Results) Select(r *row.Row) (*row.Row, error) {
	selected, err := x.selection.Apply(r)
	if selected == nil {
		return nil, err
	}
	x.row = *selected
	if !x.host.Node.Stream.RowByRow.Waits() {
		return &x.row, nil
	}
	x.row.Stamp = watermark.None // as a pane, it comes behind the step's own watermark and is never late
	if x.host.Node.Traced {
		x.lineage = lineage.Append(x.lineage[:0], r)
		x.row.Lineage = row.View(x.lineage)
	}
	return &x.row, nil
}

// Emit takes what Select returned. Its error is the row's own, or a row.Fault.
func (x *Results) Emit(selected *row.Row) error { return x.outlet.Emit(selected) }

// EffortOf is that of working out the results of a set, which may have failed at the limit of their size.
func EffortOf(set *aggregate.Set, results []row.Value, failure error) int {
	effort := set.TakeEffort()
	for _, v := range results {
		effort += v.Size()
	}
	if failure != nil {
		effort += operator.TurnEffort / 4
	}
	return effort
}
