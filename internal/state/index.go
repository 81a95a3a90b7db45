package state

import (
	"sort"

	"weir/internal/paged"
)

// Index gives the entries of a list that have a key, in the order of a time and then of their numbers.
// So a restore gets the same order.
type Index struct {
	list     *Table
	describe func(entry int) (key []byte, time int64)
	keys     *Table
	cells    paged.Heap
}

// The words of a key say where its run lies in a cell, which leaves room at both ends.
const (
	cellWord = iota // the cell's offset, and below it the logarithm of its capacity
	spanWord        // where the run starts in the cell, and below it its length
	runWords
)

const timedBytes = 16

// NewIndex returns an empty index, in which the owner must keep every entry for which describe gives a key that is not empty.
func (t *Table) NewIndex(describe func(entry int) (key []byte, time int64)) *Index {
	x := &Index{list: t, describe: describe, keys: NewTable(t.space, runWords), cells: t.space.NewHeap()}
	t.followers = append(t.followers, x)
	return x
}

// Run is entries of one key. It is valid until the next change of that key.
type Run struct {
	cells          *paged.Heap
	offset, length int
}

// Len is the number of entries.
func (r Run) Len() int { return r.length }

// At returns one of them.
func (r Run) At(i int) Timed {
	at := r.offset + i*timedBytes
	return Timed{int64(*r.cells.Word(at)), int(*r.cells.Word(at + 8))}
}

func (r Run) set(i int, t Timed) {
	at := r.offset + i*timedBytes
	*r.cells.Word(at), *r.cells.Word(at + 8) = uint64(t.Time), uint64(t.Entry)
}

func (r Run) place(t Timed) int {
	return sort.Search(r.length, func(i int) bool { return !r.At(i).before(t) })
}

// From returns those of the entries whose time is at least this.
func (r Run) From(time int64) Run {
	skipped := r.place(Timed{Time: time})
	return Run{cells: r.cells, offset: r.offset + skipped*timedBytes, length: r.length - skipped}
}

// cell is a key's words.
type cell struct{ offset, order, start, length int }

func readCell(words []uint64) cell {
	return cell{int(words[cellWord] >> 8), int(words[cellWord] & 0xff), int(words[spanWord] >> 32), int(uint32(words[spanWord]))}
}

func (c cell) write(words []uint64) {
	words[cellWord], words[spanWord] = uint64(c.offset<<8|c.order), uint64(c.start<<32|c.length)
}

func (x *Index) run(c cell) Run {
	return Run{cells: &x.cells, offset: c.offset + c.start*timedBytes, length: c.length}
}

// Of returns a key's entries.
func (x *Index) Of(key []byte) Run {
	if k := x.keys.Find(key); k >= 0 {
		return x.run(readCell(x.keys.Words(k)))
	}
	return Run{}
}

// Insert adds an entry. It is cheap near the end of a key's order.
func (x *Index) Insert(key []byte, t Timed) {
	k, added := x.keys.Upsert(key)
	c := readCell(x.keys.Words(k))
	switch {
	case added:
		c.offset = x.cells.Claim(timedBytes)
	case c.start+c.length < 1<<c.order:
	case c.start > c.length/2:
		c = x.move(c, c.order)
	default:
		c = x.move(c, c.order+1)
	}
	run, at := x.run(c), c.length
	for ; at > 0 && t.before(run.At(at-1)); at-- {
		run.set(at, run.At(at-1))
	}
	run.set(at, t)
	c.length++
	c.write(x.keys.Words(k))
}

func (x *Index) move(old cell, order int) cell {
	c := cell{offset: x.cells.Claim(timedBytes << order), order: order, length: old.length}
	for from, to, i := x.run(old), x.run(c), 0; i < c.length; i++ {
		to.set(i, from.At(i))
	}
	x.cells.Release(old.offset, timedBytes<<old.order)
	return c
}

// Remove takes an entry out. It is cheap near either end.
func (x *Index) Remove(key []byte, t Timed) {
	k := x.keys.Find(key)
	c := readCell(x.keys.Words(k))
	if c.length == 1 {
		x.cells.Release(c.offset, timedBytes<<c.order)
		x.keys.Remove(k)
		return
	}
	run := x.run(c)
	if at := run.place(t); at < c.length/2 {
		for c.start++; at > 0; at-- {
			run.set(at, run.At(at-1))
		}
	} else {
		for ; at < c.length-1; at++ {
			run.set(at, run.At(at+1))
		}
	}
	if c.length--; c.length*8 <= 1<<c.order {
		c = x.move(c, c.order-2)
	}
	c.write(x.keys.Words(k))
}

func (x *Index) forget(entry int) {
	if key, time := x.describe(entry); len(key) > 0 {
		x.Remove(key, Timed{time, entry})
	}
}

// learn reads the list in its own order, which is cheapest, except for long runs, which it fills in theirs.
func (x *Index) learn() {
	const shortRun = 32
	later := newHeap(x.list.space)
	for i := range x.list.Loaded() {
		switch key, time := x.describe(i); {
		case len(key) == 0:
		case x.Of(key).Len() < shortRun:
			x.Insert(key, Timed{time, i})
		default:
			later.push(Timed{time, i})
		}
	}
	later.drain(x.list.space, func(t Timed) {
		key, _ := x.describe(t.Entry)
		x.Insert(key, t)
	})
}

// Reset is for the table to call.
func (x *Index) Reset() {
	x.keys.Reset()
	x.cells.Reset()
}

// Image implements paged.Imager.
func (x *Index) Image(m *paged.Image) {
	x.keys.Image(m)
	x.cells.Image(m)
}
