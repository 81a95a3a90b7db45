package netting

import (
	"weir/app"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/state"
)

// expiry keeps a group's rows as runs with no gap in them, of which the last is the group's value. Rows come out of
// order, so one may close the gap between two runs. An entry is a run, and ends when nothing can extend it any more.
type expiry struct {
	after       int64
	first, last int // the aggregates that have a run's times
	runs        *state.Index

	ceiling *operator.Ceiling // beyond which a flush must expire nothing
}

// describeRun makes a key that is not empty, also for the one group of no group_by.
func describeRun(key []byte) (group []byte, period int64) {
	group, period = cutNumber(key)
	if len(group) == 0 {
		return []byte{0}, period
	}
	return group, period
}

func newExpiry(s *app.Stream, entries *aggregate.Table, store *state.Store) *expiry {
	aggregates := Aggregates(s)
	return &expiry{
		after: s.Expire.Milliseconds(), first: placeOf(aggregates, firstTime), last: placeOf(aggregates, lastTime),
		runs:    entries.NewIndex(func(i int) ([]byte, int64) { return describeRun(entries.Key(i)) }),
		ceiling: operator.NewCeiling(store),
	}
}

func (x *expiry) unlist(key []byte, entry int) {
	group, period := describeRun(key)
	x.runs.Remove(group, state.Timed{Time: period, Entry: entry})
}

// Cap implements operator.Expiring.
func (g *Groups) Cap(at int64) {
	if g.expiry != nil {
		g.expiry.ceiling.Lower(at)
	}
}

func timeIn(t *aggregate.Table, i, aggregate int) (at int64, ok bool) {
	count, v := t.Scalar(i, aggregate)
	return v.Millis(), count > 0
}

// deadline is the first watermark that is past a run's last time + expire.
func (g *Groups) deadline(run int) int64 {
	last, _ := timeIn(g.entries, run, g.expiry.last)
	return last + g.expiry.after + 1
}

// runFor returns the run that a partial group extends or begins. All of that lies within one period, so it has no gap.
// If it reaches the next run, runFor only moves a piece of that into this one, and returns -1.
func (g *Groups) runFor(key []byte, partial int) (run int) {
	x := g.expiry
	group, period := describeRun(key)
	first, _ := timeIn(g.partials, partial, x.first)
	last, _ := timeIn(g.partials, partial, x.last)

	runs := x.runs.Of(group)
	earlier := runs.Len() - runs.From(period).Len()
	if earlier > 0 && g.reaches(runs.At(earlier-1).Entry, first) {
		run, period = runs.At(earlier-1).Entry, runs.At(earlier-1).Time
	} else {
		run = g.upsertRun(key)
	}
	g.owe(run, isStale)

	later := x.runs.Of(group).From(period + 1)
	if later.Len() == 0 {
		return run
	}
	next := later.At(0).Entry
	if begins, _ := timeIn(g.entries, next, x.first); begins-last >= x.after {
		return run
	}
	if g.entries.Move(run, g.entries, next) {
		g.handOver(next, run)
		x.unlist(g.entries.Key(next), next)
		g.entries.Remove(next)
	}
	return -1
}

func (g *Groups) reaches(run int, time int64) bool {
	last, hasRows := timeIn(g.entries, run, g.expiry.last)
	return hasRows && time-last < g.expiry.after && !g.has(run, isEnded)
}

func (g *Groups) upsertRun(key []byte) int {
	run, added := g.entries.Upsert(key)
	if !added {
		return run
	}
	group, period := describeRun(key)
	if runs := g.expiry.runs.Of(group); runs.Len() > 0 && runs.From(period).Len() == 0 {
		g.handOver(runs.At(runs.Len()-1).Entry, run)
	}
	g.expiry.runs.Insert(group, state.Timed{Time: period, Entry: run})
	return run
}

// handOver keeps what is known of a group's published row with its last run.
func (g *Groups) handOver(from, to int) {
	if g.has(from, isOut) {
		g.lower(from, isOut)
		g.raise(to, isOut)
	}
	g.entries.Own(to)[digestWord] = g.entries.Own(from)[digestWord]
	g.entries.MarkDirty(to)
}

func (g *Groups) publishRun(run int) {
	group, period := describeRun(g.entries.Key(run))
	if g.expiry.runs.Of(group).From(period+1).Len() == 0 {
		g.publish(run, !g.has(run, isEnded))
	}
}
