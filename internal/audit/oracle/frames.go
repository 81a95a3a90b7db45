package oracle

import (
	"slices"
	"sort"

	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// framed is a row as the other rows of its key see it.
type framed struct {
	time int64
	// serial is its place in the order in which the rows were taken.
	serial         int64
	inputs, lagged []row.Value
	trail          *trail
}

// frameAt is the rows [from, to) of a key, as the frame of a row at a time.
type frameAt struct {
	from, to int
	// since is the earliest time at which an unseen row would change it.
	since, time int64
}

// frames aggregates runs of one key's rows. It never takes a row out of an aggregate. So that a frame need not be
// added up from nothing, it keeps the totals of a few ever longer runs that end with the last settled row.
type frames struct {
	aggregates []aggregate
	inputs     int // how many values a row gives them

	// rows lacks the first `dropped` of the key's. No row will be put before the first `settled`.
	rows             []*framed
	dropped, settled int
	serial           int64
	// runs has the shortest first.
	runs []run

	// These are for a Question: the last frame, and the records of the rows that only the totals still have.
	last         frameAt
	droppedTrail *trail
	tracing      *inquiry
}

// run has the totals of the settled rows from one on.
type run struct {
	from   int
	totals []accumulator
}

func (f *frames) addAggregate(n *expr.Node, input *scope) error {
	a, err := newAggregate(n, input, f.inputs)
	f.aggregates = append(f.aggregates, a)
	f.inputs += len(a.operands)
	return err
}

// inputsOf returns what a row gives the aggregates.
func (f *frames) inputsOf(r *row.Row) (inputs []row.Value, result outcome) {
	for i := 0; i < len(f.aggregates) && result.goesOn(); i++ {
		inputs, result = f.aggregates[i].appendInputs(inputs, r)
	}
	return inputs, result
}

func (f *frames) clear() {
	*f = frames{aggregates: f.aggregates, inputs: f.inputs, tracing: f.tracing}
}

func (f *frames) at(index int) *framed { return f.rows[index-f.dropped] }

// append returns how many rows the key then has.
func (f *frames) append(r *framed) int {
	f.serial++
	r.serial = f.serial
	f.rows = append(f.rows, r)
	return f.dropped + len(f.rows)
}

// insert keeps the rows in the order of their times.
func (f *frames) insert(r *framed) {
	f.serial++
	r.serial = f.serial
	f.rows = slices.Insert(f.rows, f.indexOf(r.time+1)-f.dropped, r)
}

// indexOf returns that of the first inserted row whose time is not before this one.
func (f *frames) indexOf(time int64) int {
	return f.dropped + sort.Search(len(f.rows), func(i int) bool { return f.rows[i].time >= time })
}

func (f *frames) settle(to int) {
	if len(f.runs) == 0 {
		f.runs = append(f.runs, run{from: f.settled, totals: f.newTotals()})
	}
	for _, r := range f.runs {
		f.addRows(r.totals, f.settled, to)
	}
	f.settled = max(f.settled, to)
}

// drop forgets the settled rows before one. Each new run makes up half of what the longest lacks, so a row is added
// to a logarithm of them.
func (f *frames) drop(before int) {
	before = min(before, f.settled)
	f.runs = slices.DeleteFunc(f.runs, func(r run) bool { return r.from < before })
	if len(f.runs) == 0 {
		f.runs = append(f.runs, run{from: f.settled, totals: f.newTotals()})
	}
	for longest := f.runs[len(f.runs)-1]; longest.from > before; longest = f.runs[len(f.runs)-1] {
		longer := run{from: (before + longest.from) / 2, totals: cloneTotals(longest.totals)}
		f.addRows(longer.totals, longer.from, longest.from)
		f.runs = append(f.runs, longer)
	}
	f.forgetRows(before)
}

// keepOnlyTotals is for frames that no row ever leaves.
func (f *frames) keepOnlyTotals() {
	for _, r := range f.rows {
		if r.trail != nil {
			f.droppedTrail = f.tracing.join(f.droppedTrail, r.trail)
		}
	}
	f.forgetRows(f.settled)
}

func (f *frames) forgetRows(before int) {
	clear(f.rows[:before-f.dropped])
	f.rows, f.dropped = f.rows[before-f.dropped:], before
}

// totalsOf returns accumulators that are only to be read.
func (f *frames) totalsOf(at frameAt) []accumulator {
	inside := func(r run) bool { return r.from >= at.from && f.settled <= at.to }
	for _, r := range slices.Backward(f.runs) {
		if !inside(r) {
			continue
		}
		if r.from == at.from && f.settled == at.to {
			return r.totals
		}
		totals := cloneTotals(r.totals)
		f.addRows(totals, at.from, r.from)
		f.addRows(totals, f.settled, at.to)
		return totals
	}
	totals := f.newTotals()
	f.addRows(totals, at.from, at.to)
	return totals
}

func (f *frames) newTotals() []accumulator {
	totals := make([]accumulator, len(f.aggregates))
	for i, a := range f.aggregates {
		totals[i] = a.start()
	}
	return totals
}

func cloneTotals(totals []accumulator) []accumulator {
	cloned := make([]accumulator, len(totals))
	for i, a := range totals {
		cloned[i] = a.clone()
	}
	return cloned
}

func (f *frames) addRows(totals []accumulator, from, to int) {
	for index := from; index < to; index++ {
		r := f.at(index)
		for i := range f.aggregates {
			f.aggregates[i].addTo(totals[i], r.inputs, place{time: r.time, offset: r.serial})
		}
	}
}

// addTo adds a row that surely has this place.
func (a *aggregate) addTo(total accumulator, inputs []row.Value, at place) {
	if first, second := a.inputsIn(&contribution{inputs: inputs}); !first.IsNull() {
		total.add(first, second, &places{low: at, high: at})
	}
}

// trailOfLast returns the records of the last frame.
func (f *frames) trailOfLast() *trail {
	all := &trail{}
	if f.droppedTrail != nil {
		f.tracing.join(all, f.droppedTrail)
	}
	for i := max(f.last.from, f.dropped); i < f.last.to; i++ {
		f.tracing.join(all, f.at(i).trail)
	}
	return all
}
