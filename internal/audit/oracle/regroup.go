package oracle

import (
	"slices"

	"weir/app"
	"weir/internal/data/row"
)

// writesAsReleased reports whether a stream is a running aggregate of events or a revised window that writes its own
// rows, at any commit. Such rows are judged by promises, which also follow them under traffic.
func writesAsReleased(s *app.Stream) bool {
	flow := s.Flow()
	return changes(s) && s.To != nil && !flow.Upserts && !flow.InputChanges && flow.Step == 0 && s.Expire == 0
}

// numbersRevisions reports whether a stream's records have _revision and _kind.
func numbersRevisions(s *app.Stream) bool { return s.Revised() && s.Top == nil && !s.Flow().Upserts }

// lifeIn returns the life of what a row contributes, as far as that does not depend on the window.
func (w *windowStep) lifeIn(it *item, c *contribution) (l life, unsettled bool) {
	if !w.running || w.spec.Expire > 0 {
		it = new(*it)
		it.Ahead = 0
	}
	l, unsettled = w.lifeOf(it)
	if !w.running && it.life == (life{}) && c.firstOnTime == c.first { // it belongs to its pane's cut
		l.from = noWatermark
	}
	return l, unsettled
}

// fileByLife files a contribution in each of its windows, from when it is part of that pane.
func (w *windowStep) fileByLife(c contribution) {
	whole := c
	for k := whole.first; k <= whole.last; k++ {
		c.first, c.last, c.life = k, k, whole.life
		if !w.running && w.expected.hasCuts() {
			_, end := w.grid.bounds(k)
			c.from = w.expected.cutAfter(end - 1)
			if k < whole.firstOnTime || w.spec.Flow().InputChanges {
				c.from = max(c.from, whole.from)
			}
		}
		if c.from < c.until {
			w.store(&c)
		}
		if c.unsettled {
			early := c
			early.life, early.possible = onlyInTransit, true
			w.store(&early)
		}
	}
}

// lifeFolder gives a group's row at each moment at which its rows change.
type lifeFolder struct {
	*windowStep
	begun      bool
	window, at int64
	// lasting has the rows that are there for good, and passing lists the other current ones.
	lasting *contents
	passing []contribution
	results results
}

func (f *lifeFolder) add(c *contribution) {
	switch {
	case !f.begun || c.first != f.window:
		f.end()
		f.begun, f.window, f.at, f.lasting = true, c.first, c.from, f.newContents()
	case c.from > f.at:
		f.advance(c.from)
	}
	if c.until == endOfTime {
		f.include(f.lasting, c)
	} else {
		f.passing = append(f.passing, c.clone())
	}
}

func (f *lifeFolder) end() {
	if f.begun {
		f.advance(endOfTime)
		f.results.end(f.panes, endOfTime)
	}
	f.begun = false
}

// advance gives the row of the present moment, and of those before `to` at which rows end.
func (f *lifeFolder) advance(to int64) {
	for f.at < to {
		p, next := f.lasting, to
		if len(f.passing) > 0 {
			p = p.clone()
		}
		for i := range f.passing {
			f.include(p, &f.passing[i])
			next = min(next, f.passing[i].until)
		}
		f.publish(p)
		f.at = next
		f.passing = slices.DeleteFunc(f.passing, func(c contribution) bool { return c.until == next })
	}
}

func (f *lifeFolder) publish(p *contents) {
	window := allTime
	if !f.running {
		if f.isShadowed(f.window) {
			return
		}
		start, end := f.grid.bounds(f.window)
		window = frame{start: start, end: end, time: end - 1}
	}
	if f.running || f.expected.hasCuts() || f.publishesEarly() {
		f.results.replace(f.panes, window, p, f.at)
		return
	}
	g := &f.panes.group
	switch {
	case !window.closedBy(g.watermark.most):
	case window.closedBy(min(g.settled, g.watermark.least)):
		f.results.replace(f.panes, window, p, f.at)
	default: // it may or may not have closed
		p = p.clone()
		p.certain = false
		f.results.replace(f.panes, window, p, f.at)
	}
}

// results holds the row that a group has now, until it is known how long that lasts.
type results struct {
	row   *item // nil for none
	since int64
	maybe bool
	// failed is set while the group's row is dead.
	failed bool
}

// replace makes the row of some contents the group's, from a moment on.
func (r *results) replace(m *paneMaker, f frame, p *contents, at int64) {
	if p.rows == 0 {
		r.end(m, at)
		return
	}
	made := m.make(f, p)
	it := m.currentRow()
	same := r.row != nil && made.goesOn() && !made.maybe && !r.maybe && !made.vague &&
		slices.EqualFunc(it.Values, r.row.Values, isSpelledAlike)
	if same && m.expected.hasCuts() {
		return
	}
	failedBefore := r.failed
	r.end(m, at)
	m.metUnknown = m.metUnknown || made.reason == undecided
	switch {
	case made.goesOn():
		*r = results{row: it, since: at, maybe: made.maybe}
	case made.reason != filtered:
		c := m.alive(it, life{from: at, until: endOfTime}, made.maybe)
		if !m.expected.hasCuts() {
			// It may be an early revision, which is not dead, or not last long enough to be made.
			isOpen := !m.running && !f.closedBy(min(m.group.settled, m.group.watermark.least))
			it.pending = it.pending || isOpen || !m.options.Cut.drained()
		}
		it.pending = it.pending || failedBefore // it may be the same row still
		it.uncounted = it.pending
		m.expectDeadResult(c, made.reason)
		r.failed = true
	}
}

func (r *results) end(m *paneMaker, at int64) {
	if r.row != nil {
		m.next.take(m.alive(r.row, life{from: r.since, until: at}, r.maybe))
	}
	*r = results{}
}

func isSpelledAlike(a, b row.Value) bool {
	return a.Kind() == b.Kind() && !isUnknown(a) && a.String() == b.String()
}

// currentRow returns a copy of the pane that was made last, as the streams that read it see it.
func (m *paneMaker) currentRow() *item {
	it := m.pane
	it.names = m.columns[:m.firstSelected+len(m.selects)]
	it.Values = cloneValues(slices.Clone(m.values[:len(it.names)]))
	it.identity = slices.Clip(it.Values[:m.firstSelected])
	if m.running {
		it.Time = 0
	}
	return &it
}

// giveLast passes on the last row of a group of events, when there are no cuts.
func (m *paneMaker) giveLast(f frame, p *contents) {
	if f.loose || slices.ContainsFunc(m.group.columns, isUnknown) || !m.isClosed(f) && !m.spec.Window.OnGrid() {
		m.doubt = totalDoubt
		return
	}
	if !m.isClosed(f) { // the wall clock decides what an early pane has
		m.giveBlurred(f, p, always)
		return
	}
	l := always
	made := m.make(f, p)
	unsettled := p.unsettled || !m.running && (m.pane.pending || !m.options.Cut.drained())
	if unsettled {
		l = onlyAtEnd
	}
	m.metUnknown = m.metUnknown || made.reason == undecided
	maybe := !p.certain || made.computed.reason == undecided
	switch c := m.alive(m.currentRow(), l, maybe); {
	case made.computed.goesOn():
		m.next.take(c)
	case made.computed.reason != filtered && !writesAsReleased(m.spec):
		m.expectDeadResult(c, made.computed.reason)
	}
	if unsettled {
		m.doubt.inTransit = m.doubt.inTransit || !m.running && !m.spec.Window.OnGrid()
		m.giveBlurred(f, p, onlyInTransit)
	}
}

// giveBlurred passes on a row that stands for all that some of a group's rows may give.
func (m *paneMaker) giveBlurred(f frame, p *contents, l life) {
	blurred := *p
	blurred.accumulators = make([]accumulator, len(p.accumulators))
	if made := m.make(f, &blurred); made.computed.goesOn() {
		m.next.take(m.alive(m.currentRow(), l, true))
	}
}

// trimSums takes the trailing zeros off an aggregate's sums.
func trimSums(a accumulator) {
	switch a := a.(type) {
	case *summer:
		a.sum.trim()
	case *averager:
		a.sum.trim()
	case *moments:
		for _, sum := range []*decimal{&a.x, &a.y, &a.xx, &a.xy, &a.yy} {
			sum.trim()
		}
	}
}
