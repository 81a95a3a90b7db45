package topology

import (
	"maps"
	"slices"

	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
)

// backfill is a gap that does not hold the task up. The task goes on with its live input, which the gap's streams do
// not get, and is given the history in turns of their own. The gap ends wherever it meets the task's position.
type backfill struct {
	*gap
	streams []string
	start   int64
	// from is the Kafka timestamp at which it is to start. It is nil once the offset of that is known.
	from *int64
}

// openBackfill goes on with the commit's backfill, or opens one that the commit has not heard of.
func (t *Task) openBackfill(c changelog.Commit) error {
	b, stored := &backfill{}, changelog.Gap{}
	switch old := c.Backfill; {
	case c.Flushed:
		t.joined = old
		return nil
	case old.Open():
		b.streams, b.start = old.Streams, old.Start
		stored = changelog.Gap{Next: old.Next, Sources: old.Sources}
	case c.History.Edits == t.history.Edits:
		t.joined = old
	}
	if !slices.ContainsFunc(b.streams, t.plan.hasStream) {
		b.streams, stored = t.plan.unopened(t.history, c), changelog.Gap{}
		if len(b.streams) == 0 {
			return nil
		}
		b.from = new(t.history.Backfills[b.streams[0]])
	}
	for _, step := range t.plan.steps {
		if slices.Contains(b.streams, step.Stream.Name) {
			stored.Steps = append(stored.Steps, step.Name)
		}
	}
	b.gap = t.newGap(stored)
	if len(b.feeds) > 0 {
		t.backfill = b
	}
	return b.resume(stored)
}

// unopened lists the plan's streams whose backfill a task has yet to begin.
func (p *Plan) unopened(h changelog.History, c changelog.Commit) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.Backfills)), func(stream string) bool {
		_, known := c.History.Backfills[stream]
		return known || !p.hasStream(stream)
	})
}

// BackfillTime returns the Kafka timestamp at which a backfill is to start, if it waits for StartBackfill.
// That is 0 for the earliest record.
func (t *Task) BackfillTime() (millis int64, waits bool) {
	if t.backfill == nil || t.backfill.from == nil {
		return 0, false
	}
	return *t.backfill.from, true
}

// StartBackfill gives the first offset of a backfill. It must come before the task's first turn or cut.
func (t *Task) StartBackfill(offset int64) {
	t.backfill.from, t.backfill.start, t.backfill.Next = nil, offset, offset
}

// Backfilling returns the offset from which the task wants its input's history, in turns that are marked so.
func (t *Task) Backfilling() (from int64, ok bool) {
	if t.backfill == nil {
		return 0, false
	}
	return t.skips.After(t.backfill.Next), true
}

// ReachInBackfill says that the backfill has been given every record before an offset.
// position is the first offset that the live input has not had.
func (t *Task) ReachInBackfill(offset, position int64) {
	b := t.backfill
	b.Next = max(b.Next, offset)
	if b.Next < position {
		return
	}
	t.closeGap(b.gap)
	t.noteCatchUp(b.Steps, b.start, position)
	t.joined = b.stored()
	t.joined.Next, t.joined.Start, t.joined.Joined = position, min(b.start, position), true
	for _, f := range b.feeds {
		t.joined.Sources[f.Name] = changelog.Reading{Watermark: t.feed(f.Source).watermark.Current}
	}
	t.backfill = nil
	t.advance()
}

func (b *backfill) stored() *changelog.Backfill {
	return &changelog.Backfill{Streams: b.streams, Start: b.start, Next: b.Next, Sources: b.gap.stored().Sources}
}

func (t *Task) storedBackfill() *changelog.Backfill {
	if t.backfill != nil {
		return t.backfill.stored()
	}
	return t.joined
}

// liveInlet keeps the live input from a step while its stream is being backfilled.
type liveInlet struct {
	operator.Inlet
	task     *Task
	from, to *graph.Node
}

// guard returns the inlet itself unless it is one by which rows enter a stream that has had a backfill.
func (t *Task) guard(in operator.Inlet, from, to *graph.Node) operator.Inlet {
	if !isBackfilled(t.history, to.Stream) || from.Stream == to.Stream {
		return in
	}
	return &liveInlet{Inlet: in, task: t, from: from, to: to}
}

func (in *liveInlet) Push(r *row.Row) error {
	if b := in.task.backfill; b != nil && b.isFor(in.to) && !b.isFor(in.from) {
		return nil
	}
	return in.Inlet.Push(r)
}
