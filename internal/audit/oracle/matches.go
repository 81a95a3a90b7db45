package oracle

import (
	"slices"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// condition is a join's `on`.
type condition struct {
	scope *scope
	on    expr.Func
}

func newCondition(j *app.Join) condition {
	c := condition{scope: &scope{}}
	c.on = c.scope.compile(j.On)
	return c
}

// test is accepted for a match, filtered or dead for none, and undecided if that is unknown.
func (c condition) test(joined *item) outcome { return test(c.on, c.scope.bind(joined)) }

// changingJoin joins the current rows of two sides.
type changingJoin struct {
	*keyed
	// results is the stream itself, which counts the pairs that fail.
	results *stream
	using   [2]*usingKey
	on      condition
	joined  outlet
}

// matchState is whether a row has a match at some moment.
type matchState byte

const (
	notCurrent matchState = iota
	unmatchedNow
	maybeMatched
	matchedNow
)

// matching is what a join knows of a row.
type matching struct {
	// It surely has a match before the moment sureUntil, and may have one before mayUntil.
	sureUntil, mayUntil int64
	state               matchState
	since               int64
}

func newChangingJoin(s *stream, left []*outlet, right *outlet, shop workshop) *changingJoin {
	name, input := s.spec.Name+".join", merged(append([]*outlet{right}, left...))
	j := &changingJoin{
		keyed:   newKeyed(s.countedApart(name, input), name, nil, input, shop),
		results: s,
		using:   [2]*usingKey{newUsingKey(s.spec.Join, app.Left), newUsingKey(s.spec.Join, app.Right)},
		on:      newCondition(s.spec.Join),
	}
	j.joined.lineage = j.scatteredOutput()
	j.lineage = j.joined.lineage
	attach(changingSide{j, app.Left}, left...)
	attach(changingSide{j, app.Right}, right)
	return j
}

// changingSide takes the rows of one side.
type changingSide struct {
	*changingJoin
	side app.Side
}

func (in changingSide) take(c choice) {
	c = in.markWaiting(c, func(it *item) bool { return it.life != life{} || in.hasArrived(it) })
	var outcomes []outcome
	for _, it := range c.rows {
		values, o := in.using[in.side].of(it)
		class := classOf(values)
		switch {
		case it.trail != nil && in.side == app.Left && (it.absent || !o.goesOn()):
			in.keep(in.makeUnique([]byte{byte(matchesNothing)}), in.side, in.traced(it, o), false)
		case it.absent || !o.goesOn():
		case class == mayMatchAny:
			in.doubtRow(it)
		case class == matchesNothing:
			in.keep(in.makeUnique([]byte{byte(class)}), in.side, it, c.isInDoubt() || o.reason == undecided)
		default:
			in.keep(append([]byte{byte(class)}, encodeKey(values)...), in.side, it, c.isInDoubt())
		}
		if o.reason == accepted && !in.givesAlone(in.side, unmatchedNow) {
			o.reason = class.outcome()
		}
		outcomes = append(outcomes, o)
	}
	in.account(c, outcomes)
}

// outcome is that of a row in a join that keeps both sides, and does not give it alone.
func (class keyClass) outcome() reason {
	switch class {
	case matchesNothing:
		return filtered
	case mayMatchAny:
		return undecided
	default:
		return accepted
	}
}

// hasArrived reports whether an event has surely reached a step with changing rows.
func (s *stream) hasArrived(it *item) bool { return s.options.Cut.drained() && !it.pending }

func (j *changingJoin) finish() error {
	j.beginGiving(j.options.Cut.completeEverywhere())
	return j.sweep(j)
}

func (j *changingJoin) visit(m *moment) {
	for _, h := range m.ended {
		j.become(h, notCurrent, m.at)
	}
	var bySide [2][]*held
	for i, h := range m.current {
		if i >= len(m.current)-m.fresh {
			j.pair(h, bySide[1-h.side])
		}
		bySide[h.side] = append(bySide[h.side], h)
	}
	for _, h := range m.current {
		switch {
		case h.sureUntil > m.at:
			j.become(h, matchedNow, m.at)
		case h.mayUntil > m.at:
			j.become(h, maybeMatched, m.at)
		default:
			j.become(h, unmatchedNow, m.at)
		}
	}
}

// pair tries a row that begins now with the other side's.
func (j *changingJoin) pair(h *held, others []*held) {
	h.sureUntil, h.mayUntil = noWatermark, noWatermark
	for _, other := range others {
		if h.side == app.Left {
			j.match(h, other)
		} else {
			j.match(other, h)
		}
	}
}

func (j *changingJoin) match(left, right *held) {
	if !j.isInInterval(left.Time, right.Time) {
		return
	}
	it, l := j.joinedRow(left.item, right.item), left.shared(right.life)
	o := j.on.test(it)
	maybe := left.maybe || right.maybe || o.reason == undecided
	if o.reason == undecided {
		j.results.metUnknown = true
	}
	if o.reason.isDead() {
		j.results.expectDeadResult(j.alive(it, l, maybe), o.reason)
	}
	if !o.goesOn() {
		return
	}
	left.note(l, o.reason == accepted && !right.maybe)
	right.note(l, o.reason == accepted && !left.maybe)
	if !j.spec.Join.LeftOnly() {
		j.joined.pass(j.alive(it, l, maybe))
	}
}

// isInInterval applies the bound that a join of events has beside its `forever`.
func (j *changingJoin) isInInterval(left, right int64) bool {
	spec, flow := j.spec.Join, j.spec.Flow()
	return flow.LeftChanges || flow.RightChanges ||
		(spec.BeforeForever || right >= left-spec.Before.Milliseconds()) &&
			(spec.AfterForever || right <= left+spec.After.Milliseconds())
}

func (m *matching) note(match life, sure bool) {
	m.mayUntil = max(m.mayUntil, match.until)
	if sure {
		m.sureUntil = max(m.sureUntil, match.until)
	}
}

// become ends a row's state, and gives the row alone for that time if the join's type says so.
func (j *changingJoin) become(h *held, state matchState, at int64) {
	if state == h.state {
		return
	}
	switch {
	case j.givesAlone(h.side, h.state):
		sides := [2]*item{}
		sides[h.side] = h.item
		it := j.joinedRow(sides[app.Left], sides[app.Right])
		j.joined.pass(j.alive(it, life{from: h.since, until: at}, h.maybe || h.state == maybeMatched))
	case h.trail == nil || h.side != app.Left:
	case h.state == unmatchedNow:
		j.traceAlone(h.item, unmatched)
	case h.state == matchedNow && j.spec.Join.Anti:
		j.traceAlone(h.item, filtered)
	}
	h.state, h.since = state, at
}

func (j *changingJoin) givesAlone(side app.Side, state matchState) bool {
	spec := j.spec.Join
	if spec.Semi {
		return side == app.Left && state >= maybeMatched
	}
	return (state == unmatchedNow || state == maybeMatched) && (spec.Keeps(side) || spec.Anti && side == app.Left)
}

func (j *changingJoin) joinedRow(left, right *item) *item {
	it := j.join(left, right)
	if !j.spec.Flow().UsingIdentifies {
		return it
	}
	var values []row.Value
	if left != nil {
		values, _ = j.using[app.Left].of(left)
	} else {
		values, _ = j.using[app.Right].of(right)
	}
	it.identity = cloneValues(slices.Clip(values))
	return it
}
