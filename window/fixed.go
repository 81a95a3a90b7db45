package window

import (
	"weir/app"
	"weir/changelog"
	"weir/internal/aggregate"
	"weir/watermark"
)

// fixed is windows on a grid, each of whose panes is published once.
//
// Where windows overlap, a bucket goes into the slider when its first window closes, and
// leaves it after its last. Otherwise a window is one bucket.
type fixed struct {
	base
	buckets
	grid   *grid
	slider *aggregate.Slider

	closed  int64            // no window that ends at or before this has a pane to come
	closing *aggregate.Table // the groups of the next, once its first pane is asked for
	cursor  int              // among them
}

func newFixed(b base, w *app.Window) *fixed {
	f := &fixed{base: b, buckets: buckets{set: b.aggregates, shelves: b.store}, grid: newGrid(w), closed: watermark.None}
	if f.grid.overlaps() {
		f.slider = b.aggregates.NewSlider()
		b.store.Shelve("", f.slider.Tables()...)
	}
	return f
}

func (f *fixed) Merge(data []byte) error {
	return readPartials(data, f.watermark, func(span Span, p *partial) { p.mergeInto(f.find(span).Table) })
}

func (f *fixed) Advance(to, _ int64) {
	f.apply()
	f.watermark = max(f.watermark, to)
}

// nextEnd returns the end of the earliest window that has rows.
func (f *fixed) nextEnd() (end int64, ok bool) {
	switch {
	case f.slider != nil && f.slider.Groups.Len() > 0:
		return f.grid.endAfter(f.closed), true
	case len(f.sorted) > 0:
		return f.sorted[0].span.First, true
	}
	return 0, false
}

func (f *fixed) Due() bool {
	if f.closing != nil {
		return true
	}
	end, ok := f.nextEnd()
	return ok && end <= f.watermark
}

func (f *fixed) Work() {
	if f.closing == nil {
		f.beginClose()
	}
	i, pane := f.closing.Next(f.cursor), &f.out.Pane
	if f.slider == nil {
		f.publish(f.closing, i)
	} else {
		pane.Key, pane.Err = f.closing.Key(i), f.slider.Results(pane.Results, i)
		f.out.Publish()
		f.slider.Expire(i, pane.End)
	}
	if f.cursor = f.closing.Next(i + 1); f.cursor < 0 {
		if f.closed, f.closing, f.cursor = pane.End, nil, 0; f.slider == nil {
			f.dropFirst()
		}
	}
}

func (f *fixed) beginClose() {
	end, _ := f.nextEnd()
	f.closed = end - 1
	f.setBounds(f.grid.startOf(end), end, end-1)
	if f.slider == nil {
		f.closing = f.sorted[0].Table
		return
	}
	for ; len(f.sorted) > 0 && f.sorted[0].span.First <= end; f.dropFirst() {
		b := f.sorted[0]
		for j := range b.All() {
			f.slider.Push(b.Table, j, b.span.Last)
		}
	}
	f.closing = f.slider.Groups
}

func (f *fixed) Closing() changelog.Closing {
	at := changelog.Closing{Closed: f.closed, Cursor: f.cursor, Settled: f.watermark}
	if end, ok := f.nextEnd(); ok && end <= f.watermark {
		at.Settled = end - 1
	}
	return at
}

func (f *fixed) Restore(blocks []changelog.Live, at changelog.Closing) error {
	f.closed, f.cursor = at.Closed, at.Cursor
	if err := f.restore(blocks); err != nil || f.slider == nil {
		return err
	}
	return f.slider.Restored()
}
