package oracle

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/app"
	"weir/internal/expr"
	"weir/internal/row"
)

// maxStateBytes bounds a group's key, and each value that an aggregate would keep.
const maxStateBytes = 32 << 10

// grid numbers tumbling and hopping windows: window k starts at offset + k*every.
type grid struct {
	size, every, offset int64
}

func (g grid) start(k int64) int64 { return g.offset + k*g.every }
func (g grid) end(k int64) int64   { return g.start(k) + g.size }

// firstEndingAfter is the first window that holds the time t, or that the watermark t leaves open.
func (g grid) firstEndingAfter(t int64) int64 {
	if t == noWatermark {
		return math.MinInt64
	}
	return floorDivide(t-g.offset-g.size, g.every) + 1
}

// lastStartingBy is the last window that holds the time t.
func (g grid) lastStartingBy(t int64) int64 { return floorDivide(t-g.offset, g.every) }

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// windowStep is a windowed stream. It judges each row as it comes, and sorts what the row
// contributes by group and time. Panes are made from that once the input is complete.
type windowStep struct {
	*stream
	grid grid
	// local is set when partitioned_by gives each partition windows of its own.
	local          bool
	groupBy        []expr.Func
	aggregates     []aggregate
	contributions  *sorter
	panes          paneMaker
	upstream       lineage
	lostWatermarks map[*partition]*lostWatermark

	// Reused from row to row.
	group, entry []byte
}

func newWindowStep(s *stream, input lineage, contributions *sorter) (*windowStep, error) {
	window := s.spec.Window
	w := &windowStep{
		stream: s, contributions: contributions, local: isLocal(s.spec, input), panes: newPaneMaker(s),
		upstream: input, lostWatermarks: map[*partition]*lostWatermark{},
		grid: grid{size: window.Size.Milliseconds(), every: window.Every.Milliseconds(), offset: window.Offset.Milliseconds()},
	}
	if w.grid.size <= 0 || w.grid.every <= 0 {
		return nil, fmt.Errorf("oracle: the window of %s is of no known kind", s.spec.Name)
	}
	for _, c := range s.spec.GroupBy {
		w.groupBy = append(w.groupBy, s.input.compile(c.Expr))
	}
	for _, n := range s.spec.Aggregates {
		a, err := newAggregate(n, &s.input)
		if err != nil {
			return nil, err
		}
		w.aggregates = append(w.aggregates, a)
	}
	return w, nil
}

func isLocal(spec *app.Stream, input lineage) bool {
	if input.reshaped || len(input.sources) != 1 {
		return false
	}
	promised := input.sources[0].spec.PartitionedBy
	for _, n := range promised {
		if groupIndex(spec, n) < 0 {
			return false
		}
	}
	return len(promised) > 0
}

// groupIndex returns which group_by expression n repeats, or -1.
func groupIndex(spec *app.Stream, n *expr.Node) int {
	spelling := n.String()
	return slices.IndexFunc(spec.GroupBy, func(c app.Column) bool { return c.Expr.String() == spelling })
}

func (w *windowStep) take(it *item) {
	why, inDoubt := w.apply(it)
	if inDoubt && why != accepted {
		unjudged := *it
		unjudged.judged = false
		it = &unjudged
	}
	w.account(it, why)
}

// apply also reports whether lost input may have made the row late instead.
func (w *windowStep) apply(it *item) (why reason, inDoubt bool) {
	r := w.input.bind(it)
	why = verdict(holds(w.where, r))
	if why == filtered {
		return filtered, false
	}
	first, last := w.grid.firstEndingAfter(it.Time), w.grid.lastStartingBy(it.Time)
	if first > last { // in the gap between two windows
		if why == accepted {
			return filtered, false
		}
		return why, false
	}
	firstOpen := max(first, w.grid.firstEndingAfter(it.Stamp))
	if why == accepted && firstOpen <= last {
		why = w.contribute(r, firstOpen)
	}
	if firstOpen > first {
		return reasonLate, false
	}
	return why, w.doubts(it, w.grid.end(first))
}

// contribute files the row's group, time, first open window and aggregate arguments, in that order.
func (w *windowStep) contribute(r *row.Row, firstOpen int64) reason {
	var partition int64
	if w.local {
		partition = int64(r.Partition)
	}
	w.group = binary.AppendVarint(w.group[:0], partition)
	size := 0
	for _, column := range w.groupBy {
		v, err := column(r)
		if err != nil {
			return reasonExpression
		}
		v = v.Canonical()
		w.group, size = appendValue(w.group, v), size+v.Size()
	}
	if size > maxStateBytes {
		return reasonTooLarge
	}
	w.entry = binary.AppendVarint(appendOrdered(appendBytes(w.entry[:0], w.group), r.Time), firstOpen)
	for _, a := range w.aggregates {
		v, why := a.argument(r)
		if why != accepted {
			return why
		}
		w.entry = appendValue(w.entry, v)
	}
	w.contributions.add(xxh3.Hash(w.group), w.entry)
	return accepted
}
