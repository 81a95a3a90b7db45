// Package aggregate keeps a group's accumulators in the words of a state.Table entry.
//
// Every accumulator is a count and a value, and adding a row is merging a count of one.
// So rows, slices, shuffled partials and restored state all go through one fold, and no
// result depends on the order of merging.
package aggregate

import (
	"encoding/binary"

	"weir/internal/expr"
	"weir/internal/row"
	"weir/internal/state"
	"weir/internal/wire"
)

type kind uint8

const (
	count kind = iota
	distinct
	sum
	avg
	least
	greatest
)

var kinds = map[string]kind{"count": count, "sum": sum, "avg": avg, "min": least, "max": greatest}

// A count takes one word. The others take two: the value's payload, then the count above
// the value's tag. A value that does not fit is in the table's Spill, at the payload.
const (
	tagBits = 16
	spilled = 1<<tagBits - 1
)

type accumulator struct {
	kind kind
	word int
}

// Set is the aggregates of one stream.
type Set struct {
	accumulators []accumulator
	// Words is how many words an entry needs.
	Words int
	// Distinct lists the count(distinct) aggregates. They take no words: their values are
	// entries of their own, so that one large set is never written as one piece.
	Distinct []int
}

// NewSet lays out checked aggregate nodes.
func NewSet(nodes []*expr.Node) *Set {
	s := &Set{}
	for i, n := range nodes {
		a := accumulator{kind: kinds[n.Name], word: s.Words}
		switch {
		case n.Distinct:
			a.kind, s.Distinct = distinct, append(s.Distinct, i)
		case a.kind == count:
			s.Words++
		default:
			s.Words += 2
		}
		s.accumulators = append(s.accumulators, a)
	}
	return s
}

// Prepare converts aggregate i's argument to what it keeps. All that can fail happens
// here, so that a bad row changes no aggregate.
func (s *Set) Prepare(i int, v row.Value) (row.Value, error) {
	switch k := s.accumulators[i].kind; {
	case v.IsNull():
	case k == count:
		return row.Bool(true), nil
	case k == sum || k == avg:
		return v.AsNumber()
	}
	return v, nil
}

// Add folds one row's prepared arguments into entry i of t.
func (s *Set) Add(t *state.Table, i int, args []row.Value) {
	words := t.Words(i)
	for j, a := range s.accumulators {
		if !args[j].IsNull() {
			a.fold(t, words, 1, args[j])
		}
	}
}

// Merge folds entry j of from into entry i of t.
func (s *Set) Merge(t *state.Table, i int, from *state.Table, j int) {
	words, source := t.Words(i), from.Words(j)
	for _, a := range s.accumulators {
		if n, v := a.load(from, source); n > 0 {
			a.fold(t, words, n, v)
		}
	}
}

// AppendStored appends entry i's accumulators: for each a count, and unless that is all
// it keeps or the count is 0, a value.
func (s *Set) AppendStored(dst []byte, t *state.Table, i int) []byte {
	words := t.Words(i)
	for _, a := range s.accumulators {
		n, v := a.load(t, words)
		if dst = binary.AppendUvarint(dst, n); n > 0 && a.kind != count {
			dst = v.AppendStored(dst)
		}
	}
	return dst
}

// MergeStored folds what AppendStored wrote into entry i of t.
func (s *Set) MergeStored(t *state.Table, i int, r *wire.Reader) {
	words := t.Words(i)
	for _, a := range s.accumulators {
		n, v := r.Uint(), row.Null
		if n == 0 {
			continue
		}
		if a.kind != count {
			v = row.ReadStored(r)
		}
		a.fold(t, words, n, v)
	}
}

// Results sets results to the values of entry i's aggregates, leaving those in Distinct alone.
func (s *Set) Results(results []row.Value, t *state.Table, i int) (err error) {
	words := t.Words(i)
	for j, a := range s.accumulators {
		switch n, v := a.load(t, words); {
		case a.kind == distinct:
		case a.kind == count:
			results[j] = row.Int(int64(n))
		case a.kind == sum || n == 0:
			results[j] = v
		case a.kind == avg:
			if results[j], err = row.Divide(v, row.Int(int64(n))); err != nil {
				return err
			}
		default:
			// Which of 1 and 1.0 was kept depends on the order of arrival.
			results[j] = v.Canonical()
		}
	}
	return nil
}

func (a accumulator) load(t *state.Table, words []uint64) (uint64, row.Value) {
	switch a.kind {
	case distinct:
		return 0, row.Null
	case count:
		return words[a.word], row.Null
	default:
	}
	payload, meta := words[a.word], words[a.word+1]
	if uint16(meta) == spilled {
		return meta >> tagBits, t.Spill[payload]
	}
	return meta >> tagBits, row.FromWords(payload, uint16(meta))
}

func (a accumulator) fold(t *state.Table, words []uint64, n uint64, v row.Value) {
	if a.kind <= distinct {
		if a.kind == count {
			words[a.word] += n
		}
		return
	}
	cell := words[a.word : a.word+2]
	seen, old := a.load(t, words)
	cell[1] += n << tagBits
	switch {
	case seen == 0:
	case a.kind == sum || a.kind == avg:
		v = row.Add(old, v)
	case a.kind == least && row.Order(v, old) >= 0, a.kind == greatest && row.Order(v, old) <= 0:
		return
	}
	switch {
	case uint16(cell[1]) == spilled:
		t.Spill[cell[0]] = v.Clone()
	case v.Size() > 0:
		cell[0], cell[1] = uint64(len(t.Spill)), cell[1]|spilled
		t.Spill = append(t.Spill, v.Clone())
	default:
		payload, tag := v.Words()
		cell[0], cell[1] = payload, cell[1]&^spilled|uint64(tag)
	}
}
