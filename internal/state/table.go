// Package state holds keyed state in flat tables that the garbage collector does not scan,
// and writes what has changed in them as changelog blocks.
package state

import (
	"hash/maphash"
	"iter"
)

// The seed decides only where an entry's slot lies, never an order that anyone sees.
var seed = maphash.MakeSeed()

const (
	firstSlots = 8
	keyLenBits = 24
)

// Table maps keys to a fixed number of words. An entry keeps its number until it is removed,
// also through a restore, so a number can serve as a cursor or a link.
type Table struct {
	// Codec, if set, gives the words' stored form. Otherwise each is a varint.
	Codec Codec
	// Outside is how many bytes the Codec keeps for the entries elsewhere.
	Outside int

	stride  int
	slots   []uint64 // open addressing: 32 bits of hash, then the entry's number plus one. Nil in a list
	entries []uint64 // the key's offset and its length plus one, or 0 in a gap; then the words
	keys    []byte
	end     int
	gaps    []int32
	garbage int // bytes of keys that no entry has

	shelf      *Shelf
	dirty      []uint64 // a bit per entry
	dirtyCount int
}

// NewTable returns an empty table with that many words per entry.
func NewTable(words int) *Table {
	return &Table{stride: 1 + words, slots: make([]uint64, firstSlots)}
}

// NewList returns a table whose entries are found only by their numbers. It is filled with Append.
func NewList(words int) *Table { return &Table{stride: 1 + words} }

// Len is the number of entries.
func (t *Table) Len() int { return t.end - len(t.gaps) }

// Has reports whether there is an entry with this number.
func (t *Table) Has(i int) bool { return i < t.end && t.entries[i*t.stride] != 0 }

// Next returns the first entry from i on, or -1.
func (t *Table) Next(i int) int {
	for ; i < t.end; i++ {
		if t.entries[i*t.stride] != 0 {
			return i
		}
	}
	return -1
}

// All yields the entries in rising order.
func (t *Table) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := t.Next(0); i >= 0 && yield(i); {
			i = t.Next(i + 1)
		}
	}
}

// Key returns entry i's key. The bytes outlast the entry, until Reset.
func (t *Table) Key(i int) []byte {
	ref := t.entries[i*t.stride]
	start := ref >> keyLenBits
	end := start + ref&(1<<keyLenBits-1) - 1
	return t.keys[start:end:end]
}

// Words returns entry i's words, which are valid until the next entry is added.
func (t *Table) Words(i int) []uint64 { return t.entries[i*t.stride+1 : (i+1)*t.stride] }

// Hash is a key's hash, which is the same in every table.
type Hash uint32

// HashOf hashes a key.
func HashOf(key []byte) Hash { return Hash(maphash.Bytes(seed, key)) }

// Warm reads the slot that a hash leads to, and returns something for the caller to keep, so
// that the read is not optimised away. In a large table that read misses the cache. A loop of
// them overlaps the misses, which a loop of Upserts cannot.
func (t *Table) Warm(hash Hash) uint64 { return t.slots[int(hash)&(len(t.slots)-1)] }

// Find returns the number of key's entry, or -1.
func (t *Table) Find(key []byte) int {
	i, _ := t.probe(key, HashOf(key))
	return i
}

// Upsert returns the number of key's entry. It adds one with zero words if there is none.
func (t *Table) Upsert(key []byte) (i int, added bool) { return t.UpsertHashed(key, HashOf(key)) }

// UpsertHashed is Upsert for a key whose hash is known.
func (t *Table) UpsertHashed(key []byte, hash Hash) (i int, added bool) {
	i, slot := t.probe(key, hash)
	if i >= 0 {
		return i, false
	}
	i = t.Append(key)
	t.index(i, slot, hash)
	return i, true
}

// Append adds an entry with zero words to a list.
func (t *Table) Append(key []byte) (i int) {
	if n := len(t.gaps); n > 0 {
		i, t.gaps = int(t.gaps[n-1]), t.gaps[:n-1]
	} else {
		i = t.end
		t.extend()
	}
	t.setKey(i, key)
	return i
}

// Remove removes entry i, whose number a later entry may get.
func (t *Table) Remove(i int) {
	t.MarkDirty(i)
	t.unindex(i)
	t.vacate(i)
	t.gaps = append(t.gaps, int32(i))
}

// Rekey gives entry i a key that no entry has.
func (t *Table) Rekey(i int, key []byte) {
	t.MarkDirty(i)
	t.unindex(i)
	t.garbage += len(t.Key(i))
	t.entries[i*t.stride] = 0
	t.setKey(i, key)
	hash := HashOf(key)
	_, slot := t.probe(key, hash)
	t.index(i, slot, hash)
}

func (t *Table) probe(key []byte, hash Hash) (entry, slot int) {
	mask := len(t.slots) - 1
	for slot = int(hash) & mask; t.slots[slot] != 0; slot = (slot + 1) & mask {
		if s := t.slots[slot]; Hash(s>>32) == hash && string(t.Key(int(uint32(s))-1)) == string(key) {
			return int(uint32(s)) - 1, slot
		}
	}
	return -1, slot
}

func (t *Table) extend() {
	t.entries = grown(t.entries, t.stride)[:len(t.entries)+t.stride]
	clear(t.entries[len(t.entries)-t.stride:])
	if t.end%64 == 0 {
		t.dirty = append(t.dirty, 0)
	}
	t.end++
}

// grown has room for n more. It doubles, where append would copy a large slice five times as often.
func grown[T byte | uint64](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*len(s)+n), s...)
}

func (t *Table) vacate(i int) {
	t.garbage += len(t.Key(i))
	clear(t.entries[i*t.stride : (i+1)*t.stride])
}

func (t *Table) setKey(i int, key []byte) {
	// Less garbage than that would not pay for the walk over the entries.
	if len(t.keys)+len(key) > cap(t.keys) && t.garbage > len(t.keys)/4 && t.garbage > t.end {
		t.compactKeys(len(key))
	}
	t.entries[i*t.stride] = uint64(len(t.keys))<<keyLenBits | uint64(len(key)+1)
	t.keys = append(grown(t.keys, len(key)), key...)
}

// compactKeys copies to new memory, as callers may hold the old.
func (t *Table) compactKeys(room int) {
	keys := make([]byte, 0, 2*(len(t.keys)-t.garbage)+room+4096)
	for i := range t.All() {
		key := t.Key(i)
		t.entries[i*t.stride] = uint64(len(keys))<<keyLenBits | uint64(len(key)+1)
		keys = append(keys, key...)
	}
	t.keys, t.garbage = keys, 0
}

func (t *Table) index(i, slot int, hash Hash) {
	t.slots[slot] = uint64(hash)<<32 | uint64(i+1)
	for t.Len()*8 > len(t.slots)*5 {
		t.grow()
	}
}

// unindex frees entry i's slot, and moves back the slots that had to pass it.
func (t *Table) unindex(i int) {
	if t.slots == nil {
		return
	}
	mask := len(t.slots) - 1
	hole := int(HashOf(t.Key(i))) & mask
	for uint32(t.slots[hole]) != uint32(i+1) {
		hole = (hole + 1) & mask
	}
	for next := (hole + 1) & mask; t.slots[next] != 0; next = (next + 1) & mask {
		if home := int(t.slots[next]>>32) & mask; (next-home)&mask >= (next-hole)&mask {
			t.slots[hole], hole = t.slots[next], next
		}
	}
	t.slots[hole] = 0
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]uint64, 2*len(old))
	mask := len(t.slots) - 1
	for _, s := range old {
		if s != 0 {
			slot := int(s>>32) & mask
			for t.slots[slot] != 0 {
				slot = (slot + 1) & mask
			}
			t.slots[slot] = s
		}
	}
}

// Reset empties the table. It keeps the memory unless far less of it was in use than it holds.
func (t *Table) Reset() {
	empty := Table{Codec: t.Codec, shelf: t.shelf, stride: t.stride}
	if cap(t.entries) <= 64*t.stride*max(t.Len(), firstSlots) {
		clear(t.slots)
		empty.slots, empty.entries, empty.keys, empty.dirty = t.slots, t.entries[:0], t.keys[:0], t.dirty[:0]
	} else if t.slots != nil {
		empty.slots = make([]uint64, firstSlots)
	}
	*t = empty
}
