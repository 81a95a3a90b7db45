package window

import (
	"encoding/binary"

	"weir/app"
	"weir/internal/aggregate"
	"weir/internal/row"
	"weir/internal/state"
	"weir/watermark"
)

// runs cuts sessions and count windows: each is a run of a group's rows, and has one entry while it is open.
type runs struct {
	*base
	gap, longest int64 // of a session
	count        uint64

	open    *aggregate.Table
	recency state.Recency // which is the order of their last times, and so of their ends

	early          earlyTimer
	waiting, owing backlog // runs that changed, before and after the timer rang. Some may have closed since
	key            []byte
}

// The words of a run.
const (
	startWord = iota
	lastWord
	lengthWord
	revisionWord
	runWords
)

func newRuns(b *base, w *app.Window) *runs {
	r := &runs{
		base: b, gap: w.Size.Milliseconds(), longest: w.Max.Milliseconds(), count: uint64(w.Count),
		open: b.aggregates.NewTable(runWords), early: earlyTimer{every: w.Early.Milliseconds()},
	}
	b.store.Shelve("", r.open.Tables()...)
	return r
}

func (r *runs) start(i int) int64 { return int64(r.open.Own(i)[startWord]) }
func (r *runs) last(i int) int64  { return int64(r.open.Own(i)[lastWord]) }

func (r *runs) take(time int64, key []byte, args []row.Value, _ bool) {
	i, added := r.open.Upsert(key)
	if !added && r.longest > 0 && time-r.start(i) >= r.longest {
		// The old session takes no more rows, but stays open until its end.
		r.key = binary.AppendVarint(append(r.key[:0], key...), r.start(i))
		r.open.Rekey(i, r.key)
		i, added = r.open.Upsert(key)
	}
	own := r.open.Own(i)
	if added {
		own[startWord] = uint64(time)
	} else {
		r.recency.Remove(i)
	}
	r.recency.Add(i)
	own[lastWord] = uint64(time)
	own[lengthWord]++
	r.open.Add(i, args)
	if own[lengthWord] == r.count {
		r.close(i)
	} else if r.early.every > 0 && revision(own[revisionWord])&changed == 0 {
		own[revisionWord] |= uint64(changed)
		r.waiting.push(i)
	}
}

func (r *runs) due(limit int64) bool {
	i := r.recency.Oldest()
	return r.owing.len() > 0 || i >= 0 && (limit == watermark.End || r.count == 0 && r.last(i)+r.gap <= limit)
}

func (r *runs) work() {
	if r.owing.len() == 0 {
		r.close(r.recency.Oldest())
		return
	}
	if i := r.owing.pop(); r.open.Has(i) && revision(r.open.Own(i)[revisionWord])&changed != 0 {
		r.publishRun(i, Early)
		r.open.MarkDirty(i)
	}
}

func (r *runs) close(i int) {
	r.publishRun(i, Final)
	r.recency.Remove(i)
	r.open.Remove(i)
}

func (r *runs) publishRun(i int, kind Kind) {
	r.setBounds(r.start(i), r.last(i)+r.gap, r.paneTime(i))
	r.revise(&r.open.Own(i)[revisionWord], kind, func() bool { return r.publish(r.open, i) })
}

func (r *runs) paneTime(i int) int64 { return r.last(i) + max(r.gap-1, 0) }

func (r *runs) earliestPane() int64 {
	if i := r.recency.Oldest(); i >= 0 {
		return r.paneTime(i)
	}
	return watermark.End
}

func (r *runs) tick(now int64) int64 {
	// The wait for the next round begins when the last is out.
	if r.early.rings(now, r.waiting.len() > 0 && r.owing.len() == 0) {
		r.owing, r.waiting = r.waiting, r.owing
	}
	return r.early.alarm
}

func (r *runs) restored() error {
	r.recency.Rebuild(r.open.Table, r.last)
	for i := range r.open.All() {
		if r.early.every > 0 && revision(r.open.Own(i)[revisionWord])&changed != 0 {
			r.waiting.push(i)
		}
	}
	return r.open.Restored()
}
