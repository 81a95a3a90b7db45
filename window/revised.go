package window

import (
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/internal/row"
	"weir/internal/state"
	"weir/watermark"
)

// revised is windows on a grid with early panes or corrections. Each pane counts its own
// revisions, so each window has a bucket, and a row is added to all of its windows.
type revised struct {
	base
	buckets  buckets
	grid     *grid
	grace    int64 // how long a closed window is kept
	regraced int64
	early    earlyTimer

	closed  int64     // the windows that end at or before this are closed
	waiting []*bucket // open, and owing early panes
	owing   []*bucket // whose owed panes are due
}

func newRevised(b base, s *app.Stream, regraced int64) *revised {
	return &revised{
		base: b, buckets: buckets{set: b.aggregates, shelves: b.store, ownWords: 1}, grid: newGrid(s.Window),
		regraced: regraced, grace: s.Late.Within.Milliseconds(), early: earlyTimer{every: s.Window.Early.Milliseconds()}, closed: watermark.None,
	}
}

func (r *revised) Add(span Span, key []byte, args []row.Value) {
	for end := span.First; end <= span.Last; end = r.grid.endAfter(end) {
		b := r.buckets.find(Span{First: end, Last: end})
		i, _ := b.Upsert(key)
		b.Add(i, args)
		r.noteChange(b, i)
	}
}

func (r *revised) Merge(data []byte) error {
	return readPartials(data, r.expired(), func(span Span, p *partial) {
		for end := span.First; end <= span.Last; end = r.grid.endAfter(end) {
			b := r.buckets.find(Span{First: end, Last: end})
			r.noteChange(b, p.mergeInto(b.Table))
		}
	})
}

// expired returns the end of the last window that no row can count in any more.
func (r *revised) expired() int64 {
	if r.watermark <= r.regraced {
		return watermark.None
	}
	return r.watermark - r.grace
}

func (r *revised) noteChange(b *bucket, i int) {
	if word := &b.Own(i)[0]; revision(*word)&changed == 0 && (r.early.every > 0 || b.span.Last <= r.closed) {
		*word |= uint64(changed)
		r.owe(b, i)
	}
}

func (r *revised) owe(b *bucket, i int) {
	switch b.owed = append(b.owed, int32(i)); {
	case len(b.owed) > 1:
	case b.span.Last <= r.closed:
		r.owing = append(r.owing, b)
	default:
		r.waiting = append(r.waiting, b)
	}
}

func (r *revised) Advance(to, now int64) {
	r.watermark = max(r.watermark, to)
	if r.early.rings(now, len(r.waiting) > 0) {
		r.owing, r.waiting = append(r.owing, r.waiting...), nil
	}
}

func (r *revised) Alarm() int64 { return r.early.alarm }

// closable returns the first open window, if the watermark has reached its end.
func (r *revised) closable() *bucket {
	sorted := r.buckets.sorted
	i, _ := slices.BinarySearchFunc(sorted, Span{First: r.closed, Last: watermark.End}, compareSpans)
	if i == len(sorted) || sorted[i].span.Last > r.watermark {
		return nil
	}
	return sorted[i]
}

func (r *revised) Due() bool {
	sorted := r.buckets.sorted
	return len(r.owing) > 0 || r.closable() != nil || len(sorted) > 0 && sorted[0].span.Last <= r.expired()
}

func (r *revised) Work() {
	if len(r.owing) > 0 {
		r.publishOwed(r.owing[0])
	} else if b := r.closable(); b != nil {
		r.close(b)
	} else {
		r.buckets.dropFirst()
	}
}

func (r *revised) close(b *bucket) {
	if at := slices.Index(r.waiting, b); at >= 0 {
		r.waiting = slices.Delete(r.waiting, at, at+1)
	}
	r.closed, b.owed = b.span.Last, b.owed[:0]
	for i := range b.All() {
		b.Own(i)[0] |= uint64(changed | owesFinal)
		b.MarkDirty(i)
		r.owe(b, i)
	}
}

func (r *revised) publishOwed(b *bucket) {
	i, end := int(b.owed[0]), b.span.Last
	if b.owed = b.owed[1:]; len(b.owed) == 0 {
		b.owed, r.owing = nil, r.owing[1:]
	}
	word, kind := &b.Own(i)[0], Correction
	if end > r.closed {
		kind = Early
	} else if revision(*word)&owesFinal != 0 {
		kind = Final
	}
	r.setBounds(r.grid.startOf(end), end, end-1)
	r.revise(word, kind, func() bool { return r.publish(b.Table, i) })
	b.MarkDirty(i)
}

func (r *revised) Closing() changelog.Closing {
	at := changelog.Closing{Closed: r.closed, Settled: r.watermark}
	if b := r.closable(); b != nil {
		at.Settled = b.span.Last - 1
	}
	for _, b := range r.owing {
		at.Settled = min(at.Settled, b.span.Last-1)
	}
	return at
}

func (r *revised) Restore(blocks []changelog.Live, at changelog.Closing) error {
	r.closed = at.Closed
	if err := r.buckets.restore(blocks); err != nil {
		return err
	}
	for _, b := range r.buckets.sorted {
		for i := range b.All() {
			if word := &b.Own(i)[0]; r.early.every == 0 && b.span.Last > r.closed {
				*word &^= uint64(changed) // an edit has taken early away
			} else if revision(*word)&changed != 0 {
				r.owe(b, i)
			}
		}
	}
	return nil
}

// RestoreUnrevised gives revised windows that do not overlap the state that they stored before they had revisions.
// It loads that through scratch, an empty store of the same step.
func RestoreUnrevised(into Windows, scratch *state.Store, blocks []changelog.Live, at changelog.Closing) error {
	r := into.(*revised)
	old := buckets{set: r.aggregates, shelves: scratch}
	if err := old.restore(blocks); err != nil {
		return err
	}
	r.closed = at.Closed
	for n, from := range old.sorted {
		for j := range from.All() {
			if n == 0 && j < at.Cursor { // its pane is out, and its window is past correcting
				continue
			}
			b := r.buckets.find(from.span)
			i, _ := b.Upsert(from.Key(j))
			b.Merge(i, from.Table, j)
			r.noteChange(b, i)
		}
	}
	return nil
}
