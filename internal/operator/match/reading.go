package match

import (
	"bytes"
	"cmp"
	"slices"

	"weir/internal/data/lineage"
	"weir/internal/data/row"
	"weir/internal/operator"
	"weir/internal/operator/rowwise"
)

// A piece of reading ends after this many rows, or this much effort.
const (
	pieceRows   = 64
	pieceEffort = operator.TurnEffort / 16
)

// reading works out the result of a decided attempt. It goes through the rows twice: with the attempt's own threads,
// to find the variable of each, and then to add them up. It changes no stored state until it is done.
type reading struct {
	first, last uint64
	at          uint64 // the next row of the pass

	threads, next []thread
	paths, later  []*run // of each of those

	ending  *run // the path of the match
	failure error
	runs    []run // that path in order, once the first pass is over
	lineage []byte
}

// run is neighbouring rows of one variable. With those before it, it is the path that a thread has taken.
type run struct {
	variable    int32
	first, last uint64 // last is set only in a reading's runs
	before      *run
}

func (s *step) newReading(first, last uint64) *reading {
	r := &reading{first: first, last: last, at: first, threads: s.machine.firstThreads(nil)}
	r.paths = make([]*run, len(r.threads))
	return r
}

func (s *step) readOn() error {
	r := s.reading
	enough := s.host.Effort + pieceEffort
	for range pieceRows {
		var err error
		switch {
		case s.host.Effort > enough:
			return nil
		case r.runs == nil && r.at <= r.last:
			err = s.label(r)
		case r.ending == nil: // an edit of the code has changed what the conditions say
			s.finishMatch(r.first, r.first)
			return nil
		case r.runs == nil:
			r.listRuns()
		case r.at <= r.last && r.failure == nil && s.measures.set.Results() > 0:
			err = s.addUp(r)
		default:
			return s.give(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *step) keptAt(number uint64) (keptRow, error) {
	entry := s.rows.find(s.settling, number)
	if entry < 0 {
		return keptRow{}, operator.ErrCorrupt
	}
	return s.rows.read(entry), nil
}

func (s *step) openAt(number uint64) (*row.Row, *rowReader, error) {
	kept, err := s.keptAt(number)
	if err != nil {
		return nil, nil, err
	}
	return s.open(kept)
}

// label moves the threads on by one row.
func (s *step) label(r *reading) error {
	kept, err := s.keptAt(r.at)
	var opened *row.Row
	var reader *rowReader
	if err == nil && len(s.machine.references) > 0 {
		opened, reader, err = s.open(kept)
	}
	if err != nil {
		return err
	}
	s.machine.begin(kept.holds, opened, reader)
	var end *ending
	r.next, end = s.machine.advance(r.next[:0], r.threads)
	s.host.Effort += threadEffort * len(r.threads)

	extend := func(from int) *run {
		variable := s.machine.variable[r.threads[from].place]
		if path := r.paths[from]; path == nil || path.variable != variable {
			r.paths[from] = &run{variable: variable, first: r.at, before: path}
		}
		return r.paths[from]
	}
	r.later = r.later[:0]
	for i, t := range r.next {
		r.later = append(r.later, extend(t.from))
		r.next[i].registers = bytes.Clone(t.registers)
	}
	if end != nil && r.at == r.last {
		r.ending, r.failure = extend(end.from), end.failure
	}
	r.threads, r.next = r.next, r.threads
	r.paths, r.later = r.later, r.paths
	r.at++
	return nil
}

func (r *reading) listRuns() {
	last := r.last
	for path := r.ending; path != nil; path = path.before {
		r.runs = append(r.runs, run{variable: path.variable, first: path.first, last: last})
		last = path.first - 1
	}
	slices.Reverse(r.runs)
	r.at = r.first
}

// addUp takes one row into the aggregates. If that fails, the match is dead.
func (s *step) addUp(r *reading) error {
	opened, reader, err := s.openAt(r.at)
	if err != nil {
		return err
	}
	m := s.measures
	i, _ := slices.BinarySearchFunc(
		r.runs,
		r.at,
		func(of run, number uint64) int { return cmp.Compare(of.last, number) },
	)
	m.variable = r.runs[i].variable
	if r.failure = reader.arguments.Read(opened, m.args); r.failure != nil {
		return nil
	}
	if m.set.Traced {
		r.lineage = lineage.Append(r.lineage[:0], opened)
		m.args[m.set.RankAt()-1] = row.Text(row.View(r.lineage))
	}
	if m.set.Ranked {
		copy(m.args[m.set.RankAt():], []row.Value{row.Int(int64(r.at)), row.Int(0), row.Int(0)})
	}
	group, _ := m.group.Upsert(nil)
	m.group.Add(group, m.args)
	clear(m.args)
	r.at++
	return nil
}

// find returns the row that a first or a last goes to, or 0 if the match has none there.
func (r *reading) find(variable int32, fromEnd bool, places uint64) (number uint64) {
	for i := range r.runs {
		if fromEnd {
			i = len(r.runs) - 1 - i
		}
		switch of := r.runs[i]; {
		case variable != anyVariable && of.variable != variable:
		case places > of.last-of.first:
			places -= of.last - of.first + 1
		case fromEnd:
			return of.last - places
		default:
			return of.first + places
		}
	}
	return 0
}

func (s *step) navigate(r *reading) error {
	m := s.measures
	for i, n := range m.navigations {
		number := r.find(variableOf(n, s.machine.program), n.Name == "last", uint64(n.Places()))
		if number == 0 {
			continue
		}
		opened, reader, err := s.openAt(number)
		if err != nil {
			return err
		}
		v, failure := reader.navigated[i](opened)
		m.navigated[i] = term{value: v.Clone(), failure: failure}
	}
	return nil
}

// give emits the result, which has the facts of the last row and the key of `per`.
func (s *step) give(r *reading) error {
	m := s.measures
	defer m.forget(r.last - r.first + 1)
	if err := s.navigate(r); err != nil {
		return err
	}
	last, reader, err := s.openAt(r.last)
	if err != nil {
		return err
	}
	s.finishMatch(r.first, r.last)
	err = r.failure
	if err == nil && m.set.Results() > 0 {
		err = m.group.Results(m.results, m.group.Any())
		s.host.Effort += rowwise.EffortOf(m.set, m.results, err)
	}
	var selected *row.Row
	if err == nil {
		selected, err = reader.Select(last)
	}
	if selected != nil {
		selected.Key = s.per.KafkaKey(s.keys.Key(s.settling))
		selected.Rekeyed = true
		if decoded := selected.Decoded; decoded != nil { // or later steps would get the record's key as _key
			selected.Decoded = &row.Decoded{Change: decoded.Change}
		}
		if m.set.Traced {
			selected.Lineage = m.results[len(m.results)-1].String()
		}
		err = reader.Emit(selected)
	}
	return reader.DeadResult(err, last)
}
