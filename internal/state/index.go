package state

import (
	"cmp"
	"slices"
)

// Index gives the entries of a list that have a key, in the order of a time and then of their numbers.
// It is not stored, and a restore that builds it again gets the same order. The zero Index is empty.
type Index struct {
	keys *Table
	runs [][]Timed // by the key's number
}

// Of returns a key's entries, which are valid until the next change.
func (x *Index) Of(key []byte) []Timed {
	if x.keys == nil {
		return nil
	}
	if k := x.keys.Find(key); k >= 0 {
		return x.runs[k]
	}
	return nil
}

// From returns those of the entries whose time is at least this.
func From(run []Timed, time int64) []Timed { return run[place(run, Timed{Time: time}):] }

func place(run []Timed, t Timed) int {
	at, _ := slices.BinarySearchFunc(run, t, func(a, b Timed) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Entry, b.Entry)) })
	return at
}

// Insert adds an entry. It is cheap near the end of a key's order.
func (x *Index) Insert(key []byte, t Timed) {
	if x.keys == nil {
		x.keys = NewTable(0)
	}
	k, _ := x.keys.Upsert(key)
	if k == len(x.runs) {
		x.runs = append(x.runs, nil)
	}
	x.runs[k] = slices.Insert(x.runs[k], place(x.runs[k], t), t)
}

// Remove takes an entry out. It is cheap near either end.
func (x *Index) Remove(key []byte, t Timed) {
	k := x.keys.Find(key)
	switch run, at := x.runs[k], place(x.runs[k], t); {
	case len(run) == 1:
		x.runs[k] = nil
		x.keys.Remove(k)
	case at < len(run)/2:
		copy(run[1:], run[:at])
		x.runs[k] = run[1:]
	default:
		x.runs[k] = slices.Delete(run, at, at+1)
	}
}

// Rebuild fills an empty index from a restored list. It leaves out the entries for which describe gives an empty key.
func (x *Index) Rebuild(list *Table, describe func(entry int) (key []byte, time int64)) {
	type keyed struct {
		key []byte
		Timed
	}
	var all []keyed
	for i := range list.All() {
		if key, time := describe(i); len(key) > 0 {
			all = append(all, keyed{key, Timed{time, i}})
		}
	}
	slices.SortStableFunc(all, func(a, b keyed) int { return cmp.Compare(a.Time, b.Time) })
	for _, e := range all {
		x.Insert(e.key, e.Timed)
	}
}
