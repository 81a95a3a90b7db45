package oracle

import (
	"math"
	"slices"

	"weir/internal/lang/pattern"
)

// A search from one row may take this many steps, and for each row and stop as many more as a plain one can need.
const spareSteps = 1 << 21

// stop is a place in a pattern: it takes a row by a name and goes to next, or it is a fork that prefers next to other.
type stop struct {
	isFork      bool
	variable    int
	next, other int
}

// finalStop is where a match is complete.
const finalStop = 0

// matcher finds the preferred match from one row, by trying the ways through a pattern in the order of preference.
type matcher struct {
	names  *patternNames
	within int64
	stops  []stop
	start  int
	// taken is the way that is being tried, and after a search the match.
	taken takenRows
}

// takenRows gives names to the first of some rows.
type takenRows struct {
	rows  []*matchRow
	names []int
	// indexes has the rows of anyName, and then those of each variable.
	indexes [][]int
}

func (t *takenRows) of(variable int) []int { return t.indexes[variable-anyName] }

// attempt is what came of a search.
type attempt struct {
	// rows is the length of the match, and 0 if there is none.
	rows int
	// failure is that of a condition, which has ended the match.
	failure outcome
	// needs is the lowest watermark at which all this is known.
	needs  int64
	gaveUp bool
}

// way is a stop that is reached with some rows taken.
type way struct{ stop, rows int }

// visit is a way, with all that the conditions can tell of its rows.
type visit struct {
	way
	state string
}

func newMatcher(root *pattern.Node, names *patternNames, within int64) *matcher {
	m := &matcher{names: names, within: within, stops: []stop{finalStop: {}}}
	m.start = m.build(root, finalStop)
	m.taken.indexes = make([][]int, len(names.variables)+1)
	return m
}

// build returns the first stop of a part that is followed by next.
func (m *matcher) build(n *pattern.Node, next int) int {
	switch n.Kind {
	case pattern.Variable:
		return m.add(stop{variable: slices.Index(m.names.variables, n.Name), next: next})
	case pattern.Sequence:
		for _, part := range slices.Backward(n.Parts) {
			next = m.build(part, next)
		}
		return next
	case pattern.Choice:
		first := m.build(n.Parts[len(n.Parts)-1], next)
		for _, part := range slices.Backward(n.Parts[:len(n.Parts)-1]) {
			first = m.add(stop{isFork: true, next: m.build(part, next), other: first})
		}
		return first
	}
	return m.buildRepeat(n, next)
}

func (m *matcher) buildRepeat(n *pattern.Node, next int) int {
	fork := func(again int) stop {
		if n.Reluctant {
			return stop{isFork: true, next: next, other: again}
		}
		return stop{isFork: true, next: again, other: next}
	}
	first := next
	if n.Max == pattern.Unbounded {
		first = m.add(stop{})
		loop := fork(m.build(n.Parts[0], first))
		m.stops[first] = loop
	}
	for i := n.Min; i < n.Max; i++ {
		first = m.add(fork(m.build(n.Parts[0], first)))
	}
	for range n.Min {
		first = m.build(n.Parts[0], first)
	}
	return first
}

func (m *matcher) add(s stop) int {
	m.stops = append(m.stops, s)
	return len(m.stops) - 1
}

// try takes all the rows that are less than `within` after the first.
func (m *matcher) try(rows []*matchRow) attempt {
	m.giveBack(0)
	m.taken.rows = rows
	found := attempt{needs: noWatermark}
	// A fork that is reached again has failed, as the search would otherwise have ended.
	failed := map[visit]bool{}
	untried := []way{{stop: m.start}}
	for steps := spareSteps + 3*len(m.stops)*(len(rows)+1); len(untried) > 0; steps-- {
		w := untried[len(untried)-1]
		untried = untried[:len(untried)-1]
		m.giveBack(w.rows)
		switch s := m.stops[w.stop]; {
		case steps == 0:
			found.gaveUp = true
			return found
		case w.stop == finalStop:
			found.rows = w.rows
			return found
		case s.isFork:
			if v := (visit{way: w, state: m.state()}); !failed[v] {
				failed[v] = true
				untried = append(untried, way{stop: s.other, rows: w.rows}, way{stop: s.next, rows: w.rows})
			}
		case w.rows == len(rows):
			found.needs = rows[0].time + m.within
		default:
			found.needs = max(found.needs, rows[w.rows].time+1)
			m.takeAs(s.variable)
			switch result := m.names.test(s.variable, &m.taken); result.reason {
			case accepted:
				untried = append(untried, way{stop: s.next, rows: w.rows + 1})
			case filtered:
			default:
				found.rows, found.failure = w.rows+1, result
				return found
			}
		}
	}
	return found
}

func (m *matcher) state() string {
	var state []byte
	for _, l := range m.names.inDefine {
		state = l.appendState(state, &m.taken)
	}
	return string(state)
}

func (m *matcher) takeAs(variable int) {
	t := &m.taken
	for _, name := range []int{anyName, variable} {
		t.indexes[name-anyName] = append(t.of(name), len(t.names))
	}
	t.names = append(t.names, variable)
}

// giveBack leaves only some rows taken.
func (m *matcher) giveBack(rows int) {
	t := &m.taken
	for _, variable := range t.names[rows:] {
		for _, name := range []int{anyName, variable} {
			t.indexes[name-anyName] = t.of(name)[:len(t.of(name))-1]
		}
	}
	t.names = t.names[:rows]
	for _, l := range m.names.inDefine {
		l.totals = l.totals[:min(len(l.totals), len(t.of(l.variable)))]
	}
}

// findSoonestEnds spares the searches that would go through many rows and fail. It works back from the last row, and
// takes it that a condition which is not plain may end a match wherever it is tried.
func (m *matcher) findSoonestEnds(rows []*matchRow) {
	// For each stop, these have the earliest end of a match that goes on there: with the row at hand, or the next.
	here, later := make([]int64, len(m.stops)), make([]int64, len(m.stops))
	done := make([]bool, len(m.stops))
	var r *matchRow // nil after the last
	var soonest func(at int) int64
	soonest = func(at int) int64 {
		if done[at] {
			return here[at]
		}
		switch s := m.stops[at]; {
		case at == finalStop:
			here[at] = math.MinInt64
		case s.isFork:
			here[at] = min(soonest(s.next), soonest(s.other))
		case r != nil && len(m.names.conditions[s.variable].lookups) > 0:
			here[at] = r.time
		case r != nil && r.passes&(1<<s.variable) != 0:
			here[at] = max(r.time, later[s.next])
		default:
			here[at] = endOfTime
		}
		done[at] = true
		return here[at]
	}
	for i := len(rows); i >= 0; i-- {
		if i < len(rows) {
			r = rows[i]
		}
		clear(done)
		for at := range m.stops {
			soonest(at)
		}
		if r != nil {
			r.soonestEnd = here[m.start]
		}
		here, later = later, here
	}
}
