package oracle

import (
	"slices"

	"weir/app"
	"weir/internal/row"
)

// This is what each step does differently for a Question. Every row carries its Trail, and a row
// that is stopped goes on as an absent one, to find the panes that it missed.

func (s *source) trace(it *item, p *partition) {
	q := s.expected.inquiry
	if it.Record.Value == nil || !q.concerns[s.spec.Name] {
		return
	}
	why := s.admit(it)
	hasTime := why == accepted || why == reasonFuture
	switch {
	case it.Record.Offset < p.Start:
		why = beforeStart
	case it.pending:
		why = unread
	case why == accepted:
		s.advance(p, it.Time)
	case !hasTime:
		q.Timeless++
	}
	if !hasTime {
		return
	}
	it.trail = &Trail{In: Traces{Count: 1, Records: []Trace{{Topic: it.Topic, Partition: it.Partition, Offset: it.Record.Offset, Time: it.Time}}}}
	s.passOne(q.after(it, s.spec.Name, outcome{reason: why}))
}

// after returns a row as an outcome leaves it. Only the first that stops it counts.
func (q *inquiry) after(it *item, at string, o outcome) *item {
	if it.absent || o.reason == accepted {
		return it
	}
	stopped := *it
	stopped.absent, stopped.trail = true, it.trail.stopped(at, o, it.Stamp, q.MaxRecords)
	return &stopped
}

func (s *stream) traced(it *item, o outcome) *item {
	return s.expected.inquiry.after(it, s.spec.Name, o)
}

// traceRace follows one order of arrival, and marks the rows that another would treat differently.
func (d *dedupStep) traceRace(key []byte, entrants []entrant, result raceResult, rows *merger) {
	var passed []int64
	passes := make([]bool, len(entrants))
	for _, i := range inArrivalOrder(entrants) {
		if passes[i] = !isBlocked(passed, entrants[i].time, d.within); passes[i] {
			passed = withTime(passed, entrants[i].time)
		}
	}
	rivals := map[int64]int{}
	win := func(e entrant) int64 {
		if result.most == 1 {
			return 0
		}
		return e.time
	}
	for i, e := range entrants {
		if result.mayPass[i] {
			rivals[win(e)]++
		}
	}
	for i, e := range entrants {
		if !rows.next() {
			return
		}
		it := d.readRows(key, rows.entry, false)[0]
		if !result.mayPass[i] {
			it = d.traced(it, outcome{reason: duplicate})
		} else if rivals[win(e)] > 1 || !result.surelyPasses(e.time) {
			it.trail, it.absent = it.trail.inDoubt(d.expected.inquiry.MaxRecords), !passes[i]
		}
		d.passed.passOne(it)
	}
}

// trace files the row in the windows that it counts in, and as absent in those that it missed.
func (w *windowStep) trace(it *item) {
	var counted contribution
	var o outcome
	first, last := w.grid.holding(it.Time)
	if !it.absent {
		if o = w.apply(it, &counted); counted.first <= counted.last {
			w.fileTraced(&counted)
			last = min(last, counted.first-1)
		}
	}
	if first <= last {
		group, _ := w.appendKey(nil, w.input.bind(it))
		w.fileTraced(&contribution{
			group: group, first: first, last: last, firstOnTime: first, places: placesOf(it),
			inputs: make([]row.Value, len(w.aggregates)), trail: w.traced(it, o).trail, absent: true,
		})
	}
}

// fileTraced files the contribution of the last row, as far as the question is about it.
func (w *windowStep) fileTraced(c *contribution) {
	q := w.expected.inquiry
	if w.spec.Name != q.Stream {
		w.file(c)
		return
	}
	if w.is(app.Tumbling, app.Hopping, app.Cumulate) {
		first, last := w.grid.holding(q.Time)
		c.first = max(c.first, first)
		c.last = min(c.last, last, c.first+int64(q.MaxPanes)) // one too many shows that there are more
	}
	switch {
	case c.first > c.last || !q.matches(w.keyValues):
	case w.keyIsUnknown():
		q.ungrouped.add(w.encode(c))
	default:
		if w.file(c); !slices.Contains(q.groups, string(c.group)) {
			q.groups = append(q.groups, string(c.group))
		}
	}
}

func (w *windowStep) fileUngrouped() error {
	q := w.expected.inquiry
	if q == nil || w.spec.Name != q.Stream {
		return nil
	}
	q.ungrouped.seal()
	var c contribution
	entries := q.ungrouped.read()
	for entries.next() {
		if w.read(entries.entry, &c); len(q.groups) == 0 {
			q.groups = []string{string(c.group)}
		}
		for _, group := range q.groups {
			c.group = []byte(group)
			w.file(&c)
		}
	}
	return entries.err
}

// tracePane passes the pane on, or adds it to the answer.
func (m *paneMaker) tracePane(f frame, p *contents, result outcome) {
	q, closed := m.expected.inquiry, !m.spec.Running() && f.closedBy(m.group.watermark.least)
	if m.spec.Name != q.Stream {
		if m.pane.absent = p.rows == 0; !closed {
			result = outcome{reason: upstreamOpen}
		}
		m.passOne(m.traced(&m.pane, result))
		return
	}
	pane := TracedPane{Start: f.start, End: f.end, Closed: closed, Trail: *p.trail}
	for _, list := range pane.lists() {
		list.trim(q.MaxRecords)
	}
	switch {
	case p.rows == 0:
		pane.Withheld = "no record is in it"
	case result.reason == filtered:
		pane.Withheld = "it fails having"
	case result.reason == reasonTooLarge:
		pane.Withheld = "it is too large"
	case result.cause != nil:
		pane.Withheld = "an expression fails on it: " + shorten(result.cause.Error())
	default:
		if m.spec.Revised() {
			m.pane.names = m.columns[:len(m.columns)-2]
		}
		pane.Result = shorten(string(m.pane.appendJSON(nil)))
	}
	q.Panes = append(q.Panes, pane)
}
