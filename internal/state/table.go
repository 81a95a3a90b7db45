// Package state holds keyed state in flat tables that the garbage collector does not scan.
package state

import (
	"hash/maphash"
	"iter"
	"math/bits"

	"weir/internal/row"
)

// The seed decides only where an entry's slot lies, never an order that anyone sees.
var seed = maphash.MakeSeed()

const (
	firstSlots = 8
	keyLenBits = 24
)

// Table maps keys to a fixed number of words. Entries are numbered in the order in which
// they came, and keep their number through a restore, so a number can serve as a cursor.
// Nothing is ever removed: a table is dropped whole.
type Table struct {
	// Spill holds the values that do not fit an entry's words.
	Spill []row.Value

	stride  int
	slots   []uint64 // open addressing: 32 bits of hash, then the entry's number plus one
	entries []uint64 // the key's offset and its length plus one, then the words
	keys    []byte
	count   int

	dirty      []uint64 // a bit per entry
	dirtyCount int
}

// NewTable returns an empty table with that many words per entry.
func NewTable(words int) *Table {
	return &Table{stride: 1 + words, slots: make([]uint64, firstSlots)}
}

// Len is the number of entries.
func (t *Table) Len() int { return t.count }

// Key returns entry i's key.
func (t *Table) Key(i int) []byte {
	ref := t.entries[i*t.stride]
	start := ref >> keyLenBits
	return t.keys[start : start+ref&(1<<keyLenBits-1)-1]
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
	t.extend()
	t.fill(t.count-1, key, slot, hash)
	return t.count - 1, true
}

// Restore makes entry i hold key, with zero words. Entries may come in any order,
// but the table is usable only when it is Complete.
func (t *Table) Restore(i int, key []byte) (ok bool) {
	hash := HashOf(key)
	known, slot := t.probe(key, hash)
	if known >= 0 {
		clear(t.Words(known))
		return known == i
	}
	for t.count <= i {
		t.extend()
	}
	if t.entries[i*t.stride] != 0 {
		return false
	}
	t.fill(i, key, slot, hash)
	return true
}

// Complete reports whether every entry has been restored.
func (t *Table) Complete() bool {
	for i := range t.count {
		if t.entries[i*t.stride] == 0 {
			return false
		}
	}
	return true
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
	for range t.stride {
		t.entries = append(t.entries, 0)
	}
	if t.count%64 == 0 {
		t.dirty = append(t.dirty, 0)
	}
	t.count++
}

func (t *Table) fill(i int, key []byte, slot int, hash Hash) {
	t.entries[i*t.stride] = uint64(len(t.keys))<<keyLenBits | uint64(len(key)+1)
	t.keys = append(t.keys, key...)
	t.slots[slot] = uint64(hash)<<32 | uint64(i+1)
	for t.count*8 > len(t.slots)*5 {
		t.grow()
	}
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

// Reset empties the table. It keeps the memory unless far less of it was used than it holds.
func (t *Table) Reset() {
	if len(t.slots) > 64*max(t.count, firstSlots) {
		*t = *NewTable(t.stride - 1)
		return
	}
	clear(t.slots)
	*t = Table{stride: t.stride, slots: t.slots, entries: t.entries[:0], keys: t.keys[:0], dirty: t.dirty[:0]}
}

// MarkDirty notes that entry i must be written to the changelog.
func (t *Table) MarkDirty(i int) {
	word, bit := &t.dirty[i>>6], uint(i)&63
	t.dirtyCount += int(^*word >> bit & 1)
	*word |= 1 << bit
}

// TakeDirty yields the dirty entries in rising order, and makes them clean.
func (t *Table) TakeDirty() iter.Seq[int] {
	return func(yield func(int) bool) {
		for w := 0; t.dirtyCount > 0; w++ {
			for t.dirty[w] != 0 {
				i := w<<6 + bits.TrailingZeros64(t.dirty[w])
				t.dirty[w] &= t.dirty[w] - 1
				t.dirtyCount--
				if !yield(i) {
					return
				}
			}
		}
	}
}

// EntryBytes estimates the stored size of one entry.
func (t *Table) EntryBytes() int {
	size := len(t.keys)
	if n := len(t.Spill); n > 0 {
		size += n * t.Spill[n-1].Size()
	}
	return size/max(t.count, 1) + 3*t.stride
}

// DirtyBytes estimates the stored size of the dirty entries.
func (t *Table) DirtyBytes() int { return t.dirtyCount * t.EntryBytes() }
