package oracle

import (
	"slices"

	"weir/internal/data/row"
)

// This is what becomes of the rows and results of an over, a match or a process. For a Question they are traced
// instead of counted.

// heldBack is for a record that waits for the watermark.
const heldBack reason = "held"

// extent is the times that a result stands for, up to its own.
type extent struct {
	// first is that of its first row, and missedFrom the earliest at which a stopped row would have changed it.
	first, missedFrom int64
}

// use counts a row of a match or a process.
func (o *orderedStep) use(q *queued) {
	o.count(q.counted(), StreamCounts{Used: 1}, StreamCounts{Used: 1})
}

// leaveOpen counts a row that may be dead.
func (o *orderedStep) leaveOpen(q *queued) {
	o.giveUp(q.choice)
	o.count(false, StreamCounts{}, StreamCounts{Used: 1, Dead: 1})
}

// stop is for a row that is dead when its turn comes.
func (o *orderedStep) stop(q *queued, result outcome) {
	if o.expected.inquiry != nil {
		o.traceStopped(q.rows[0], result, o.current.columns)
		return
	}
	if q.time() < o.doubtedUpstream { // it may have been late
		o.giveUp(q.choice)
	}
	o.account(q.choice, slices.Repeat([]outcome{result}, len(q.rows)))
}

// keepWaiting is for rows that the watermark has not passed.
func (o *orderedStep) keepWaiting(batch []*queued) {
	for _, q := range batch {
		q.choice = o.markWaiting(q.choice, o.isTaken)
		if !o.rule.stopsEarly(q) && o.expected.inquiry != nil {
			o.traceStopped(q.rows[0], outcome{reason: heldBack}, o.current.columns)
		}
	}
}

// publish puts a result through select and having.
func (o *orderedStep) publish(c choice, e extent) {
	q, it := o.expected.inquiry, c.rows[0]
	switch {
	case q == nil || !q.asksForPanesOf(o.spec):
		o.results.take(c)
	case o.isAskedFor(e.first, it.Time) && q.hasRoom():
		result, _, outcome := o.results.apply(it, &item{})
		pane := TracedPane{Start: e.first, End: it.Time, Closed: true, trail: *it.trail, missedFrom: e.missedFrom}
		pane.conclude(result, outcome)
		q.Panes = append(q.Panes, pane)
	}
}

// isAskedFor reports whether a Question is about the current key, at a time in [from, to].
func (o *orderedStep) isAskedFor(from, to int64) bool {
	q := o.expected.inquiry
	return q != nil && q.asksForPanesOf(o.spec) && from <= q.Time && q.Time <= to && q.matches(o.current.columns)
}

// answerWithout says why some records have no result at the time that is asked for.
func (o *orderedStep) answerWithout(records *trail, why string, e extent) {
	if q := o.expected.inquiry; q.hasRoom() {
		q.Panes = append(q.Panes, TracedPane{
			Start: e.first, End: q.Time, Closed: true, Withheld: why, trail: *q.join(nil, records),
			missedFrom: e.missedFrom,
		})
	}
}

// trace is take for a Question.
func (o *orderedStep) trace(it *item) {
	key, result := o.apply(it)
	if it.absent || result.reason != deferred {
		o.traceStopped(it, result, o.keyValues)
	} else {
		o.file(key, choice{rows: []*item{it}})
	}
}

// traceStopped keeps a stopped row for the answer, or passes it on to show what it missed.
func (o *orderedStep) traceStopped(it *item, why outcome, key []row.Value) {
	q := o.expected.inquiry
	it = o.traced(it, why)
	if q.asksForPanesOf(o.spec) {
		if q.matches(key) {
			o.missed.add(appendTrail(appendVarints(nil, it.Time), it.trail))
		}
		return
	}
	c := o.leaving(choice{rows: []*item{it}})
	if process := o.clause.Process; process != nil {
		*c.rows[0] = it.withColumns(process.Columns, slices.Clone(key))
		c.rows[0].base = &item{opaque: true}
	}
	o.results.others.forget()
	o.results.take(c)
}

// completeAnswer lists each stopped row under the results that it missed.
func (o *orderedStep) completeAnswer() error {
	q := o.expected.inquiry
	if q == nil || !q.asksForPanesOf(o.spec) {
		return nil
	}
	var alone *trail
	o.missed.seal()
	entries := o.missed.read()
	for entries.next() {
		d := decoder(entries.entry)
		time, records := d.varint(), d.trail()
		for i := range q.Panes {
			if p := &q.Panes[i]; p.missedFrom <= time && time <= p.End {
				q.join(&p.trail, records)
			}
		}
		if len(q.Panes) == 0 && time == q.Time {
			alone = q.join(alone, records)
		}
	}
	if alone != nil {
		o.answerWithout(alone, "no record is in it", extent{first: q.Time})
	}
	for i := range q.Panes {
		for _, list := range q.Panes[i].lists() {
			list.trim(q.MaxRecords)
		}
	}
	return entries.err
}
