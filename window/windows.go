package window

import (
	"slices"

	"weir/app"
	"weir/internal/aggregate"
	"weir/internal/row"
	"weir/internal/wire"
	"weir/watermark"
)

// Windows is the open windows of one stream in one task.
type Windows struct {
	buckets
	stream string
	grid   Grid
	groups int // columns in a key

	watermark int64
	closed    int64 // the end of the last window that gave all its panes
	cursor    int   // panes that the window after it has given

	closing  *bucket // all of that window's rows; nil until its first pane is asked for
	distinct []int64 // its distinct counts, by group and then by position

	dropped []Span
	copying []copyRun
}

// New returns the empty state of a windowed stream.
func New(s *app.Stream, aggregates *aggregate.Set) *Windows {
	return &Windows{
		buckets: buckets{aggregates: aggregates},
		stream:  s.Name, grid: NewGrid(s.Window), groups: len(s.GroupBy),
		watermark: watermark.None, closed: watermark.None,
	}
}

// Advance raises the watermark. Rows added afterwards must not count in a window that it closes.
func (w *Windows) Advance(to int64) { w.watermark = max(w.watermark, to) }

// nextEnd returns the end of the earliest window that has rows, if there is a bucket.
func (w *Windows) nextEnd() int64 {
	if first := w.sorted[0].span.First; first > w.closed {
		return first
	}
	return w.closed + w.grid.every
}

// Due reports whether a closed window has panes left to give.
func (w *Windows) Due() bool {
	return w.closing != nil || len(w.sorted) > 0 && w.nextEnd() <= w.watermark
}

// OutputWatermark is at or behind the event time of every pane that is still to come.
func (w *Windows) OutputWatermark() int64 {
	if w.Due() {
		return w.nextEnd() - 1
	}
	return w.watermark
}

// Pane puts the next pane that is Due into r: its time, and as values the group's columns,
// the window's start and end, and the aggregates. They are valid until Pop.
// An error means that an aggregate has no result; the group and the bounds are set all the same.
func (w *Windows) Pane(r *row.Row) error {
	if w.closing == nil {
		w.gather(w.nextEnd())
	}
	end := w.closing.span.Last
	key := wire.NewReader(w.closing.groups.Key(w.cursor))
	for i := range w.groups {
		r.Values[i] = row.ReadStored(&key)
	}
	r.Time, r.Values[w.groups], r.Values[w.groups+1] = end-1, row.Time(end-w.grid.size), row.Time(end)
	results := r.Values[w.groups+2:]
	for position, i := range w.aggregates.Distinct {
		results[i] = row.Int(w.distinct[w.cursor*len(w.aggregates.Distinct)+position])
	}
	return w.aggregates.Results(results, w.closing.groups, w.cursor)
}

// Pop moves past the pane that Pane gave.
func (w *Windows) Pop() {
	if w.cursor++; w.cursor < w.closing.groups.Len() {
		return
	}
	if w.closing != w.sorted[0] {
		w.release(w.closing)
	}
	w.closed, w.cursor, w.closing = w.closing.span.Last, 0, nil

	// Only buckets that have begun can have ended. Those that go on move to the back of that prefix.
	begun := w.begun(w.closed)
	kept := len(begun)
	for _, b := range slices.Backward(begun) {
		if b.span.Last > w.closed {
			kept--
			begun[kept] = b
		} else {
			w.dropped = append(w.dropped, b.span)
			w.release(b)
		}
	}
	clear(w.sorted[:kept])
	w.sorted = w.sorted[kept:]
}

// begun returns the buckets that count in the window with this end, if no earlier one is open.
func (w *Windows) begun(end int64) []*bucket {
	n, _ := slices.BinarySearchFunc(w.sorted, Span{First: end + 1, Last: watermark.None}, compareSpans)
	return w.sorted[:n]
}

// gather merges a window's buckets. They can no longer change, and are merged in a fixed
// order, so after a restore the groups have the same numbers and the cursor still holds.
func (w *Windows) gather(end int64) {
	alone := Span{First: end, Last: end}
	if parts := w.begun(end); len(parts) == 1 && parts[0].span == alone {
		w.closing = parts[0]
	} else {
		w.closing = w.newBucket(alone)
		for _, b := range parts {
			for j := range b.groups.Len() {
				i, _ := w.closing.groups.Upsert(b.groups.Key(j))
				w.aggregates.Merge(w.closing.groups, i, b.groups, j)
			}
			for j := range b.members.Len() {
				w.closing.members.Upsert(b.members.Key(j))
			}
		}
	}

	perGroup := len(w.aggregates.Distinct)
	w.distinct = make([]int64, perGroup*w.closing.groups.Len())
	for j := range w.closing.members.Len() {
		group, position := splitMember(w.closing.members.Key(j))
		w.distinct[w.closing.groups.Find(group)*perGroup+int(position)]++
	}
}
