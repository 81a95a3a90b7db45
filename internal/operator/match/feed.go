package match

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"weir/internal/base/pool"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/operator"
	"weir/internal/operator/rowwise"
)

// Limits of one key. Each row costs as much as its key's threads do.
const (
	maxThreads   = 10_000
	maxOpenBytes = 1 << 20
	maxKeptRows  = 10_000_000
	// threadEffort stands for the work on one, beside its bytes.
	threadEffort = 16
)

var (
	errTooManyThreads = row.Refusef(row.TooLarge, "the key passed its limit of %d open matches, or of %d MiB in them; "+
		"shorten within, or let define tell the rows apart sooner", maxThreads, maxOpenBytes>>20)
	errTooManyRows = row.Refusef(row.TooLarge, "the key passed its limit of %d rows in open matches; shorten within",
		maxKeptRows)
)

// feeding is what becomes of a key's classes with one row. It is worked out in full first, as the row may be dead.
type feeding struct {
	moves   []move
	threads []byte // the stored ones of all moves
	count   int

	before, after []thread
	prevs, value  []byte
	byThreads     map[uint64]int // the first move that has them, by their hash
}

// move is of one class, or with noClass of the attempt that the row begins.
type move struct {
	class      int
	start, end int // in threads
	ends       bool
}

func (s *step) Take(e rowwise.Entry, _ bool) error {
	defer s.rest()
	kept := keptRow{time: e.Time, stored: e.Row}
	key := s.keys.Find(e.Key)
	var classes []byte
	if key >= 0 {
		value := wire.NewReader(s.keys.Value(key))
		kept.prevs = value.Bytes()
		classes = value.Rest()
		if e.Time-int64(s.keys.Words(key)[timeWord]) >= s.within {
			kept.prevs = nil
		}
	}
	r, reader, err := s.open(kept)
	if err != nil {
		return err
	}
	if kept.holds, err = s.machine.test(r, reader); err == nil {
		err = s.evaluatePrevs(r, reader)
	}
	if err == nil {
		s.machine.begin(kept.holds, r, reader)
		err = s.plan(key, classes)
	}
	if err != nil {
		return reader.Dead(err, r)
	}
	reader.Counts.Used++
	if key >= 0 || len(s.feeding.prevs) > 0 || s.feeding.begins() {
		s.apply(e.Key, kept)
	}
	return nil
}

func (s *step) evaluatePrevs(r *row.Row, reader *rowReader) error {
	f := &s.feeding
	f.prevs = f.prevs[:0]
	for _, prev := range reader.prevs {
		v, err := prev(r)
		if err != nil {
			return err
		}
		f.prevs = v.AppendStored(f.prevs)
		if v.Size() > row.MaxKeptBytes || len(f.prevs) > maxOpenBytes {
			return row.ErrKeptTooLarge
		}
	}
	return nil
}

// begins reports whether the row's own attempt has got anywhere.
func (f *feeding) begins() bool {
	own := f.moves[len(f.moves)-1]
	return own.ends || own.end > own.start
}

// plan changes no state. Its error is the row's own, or a row.Fault.
func (s *step) plan(key int, classes []byte) error {
	f := &s.feeding
	f.moves, f.threads, f.count = f.moves[:0], f.threads[:0], 0
	if key >= 0 && s.keys.Words(key)[nextWord]-s.keys.Words(key)[headWord] >= maxKeptRows {
		return errTooManyRows
	}
	s.host.Meet(len(classes))
	for list := wire.NewReader(classes); list.More(); {
		class := list.Uint()
		var sound bool
		f.before, sound = s.machine.readThreads(f.before[:0], list.Bytes())
		if !sound || class > math.MaxInt32 || !s.classes.Has(int(class)) {
			return operator.ErrCorrupt
		}
		if !s.classes.isUsed(int(class)) { // its attempts have all run out of time, or been passed over
			f.before = f.before[:0]
		}
		if err := s.planMove(int(class)); err != nil {
			return err
		}
	}
	f.before = s.machine.firstThreads(f.before[:0])
	return s.planMove(noClass)
}

func (s *step) planMove(class int) error {
	f := &s.feeding
	var end *ending
	f.after, end = s.machine.advance(f.after[:0], f.before)
	s.host.Effort += threadEffort * len(f.before)
	f.count += len(f.after)
	size := len(f.threads)
	for _, t := range f.after {
		size += len(t.registers)
	}
	if f.count > maxThreads || size > maxOpenBytes || len(s.machine.arena) > maxOpenBytes {
		return errTooManyThreads
	}
	start := len(f.threads)
	f.threads = appendThreads(f.threads, f.after)
	f.moves = append(f.moves, move{class: class, start: start, end: len(f.threads), ends: end != nil})
	return nil
}

// apply carries the plan out.
func (s *step) apply(name []byte, kept keptRow) {
	key, added := s.keys.Upsert(name)
	words := s.keys.Words(key)
	if added {
		words[headWord], words[nextWord] = 1, 1
	}
	number := words[nextWord]
	words[nextWord]++
	words[timeWord] = uint64(kept.time)
	words[scanWord] = words[nextWord]
	entry := s.rows.add(key, number, kept)

	f := &s.feeding
	if f.byThreads == nil || len(f.byThreads) > 64 { // clearing costs as much as the map has ever held
		f.byThreads = map[uint64]int{}
	}
	clear(f.byThreads)
	for i := range f.moves[:len(f.moves)-1] {
		if decided := s.applyMove(i, number); decided != 0 && s.spec.NextRow {
			words[scanWord] = min(words[scanWord], decided)
		}
	}
	s.beginAttempt(entry, number)
	if s.spec.NextRow && s.rows.Words(entry)[ownEndWord] != 0 {
		words[scanWord] = min(words[scanWord], number)
	}

	value := wire.AppendBytes(f.value[:0], f.prevs)
	for _, m := range f.moves {
		if m.class != noClass {
			value = wire.AppendBytes(binary.AppendUvarint(value, uint64(m.class)), f.threads[m.start:m.end])
		}
	}
	s.keys.SetValue(key, value)
	f.value = pool.Keep(value)
	s.settling = key
}

// applyMove leaves a move with noClass if its class is gone from the list.
// If that has no threads left, it returns the row that began its earliest attempt.
func (s *step) applyMove(i int, number uint64) (decided uint64) {
	f := &s.feeding
	m := &f.moves[i]
	if m.ends {
		s.classes.set(m.class, endWord, number)
	}
	if m.start == m.end {
		if s.classes.isUsed(m.class) {
			decided = s.classes.Words(m.class)[firstWord]
		}
		s.classes.close(m.class)
		m.class = noClass
	} else if twin := f.twinOf(i); twin != nil {
		twin.class = s.classes.merge(twin.class, m.class, number)
		m.class = noClass
	}
	return decided
}

func (s *step) beginAttempt(entry int, number uint64) {
	f := &s.feeding
	own := len(f.moves) - 1
	m := &f.moves[own]
	words := s.rows.Words(entry)
	if m.ends {
		words[ownEndWord] = number
	}
	if m.start == m.end {
		return
	}
	joined := f.twinOf(own)
	if joined == nil {
		m.class = s.classes.add(number)
		joined = m
	}
	s.classes.use(joined.class)
	words[classWord] = uint64(joined.class + 1)
}

// twinOf returns an earlier move that has the same threads, or nil.
func (f *feeding) twinOf(i int) *move {
	threadsOf := func(i int) []byte { return f.threads[f.moves[i].start:f.moves[i].end] }
	hash := xxh3.Hash(threadsOf(i))
	twin, found := f.byThreads[hash]
	if !found {
		f.byThreads[hash] = i
	}
	if !found || !bytes.Equal(threadsOf(twin), threadsOf(i)) {
		return nil
	}
	return &f.moves[twin]
}
