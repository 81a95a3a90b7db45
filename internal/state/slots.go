package state

import (
	"github.com/zeebo/xxh3"

	"weir/internal/state/paged"
)

// slots finds a table's entries by open addressing. A slot is 32 bits of hash, then the entry's number plus one.
type slots struct {
	array         paged.Array
	count, filled int
}

// Hash is a key's hash, which is the same in every table of a space.
type Hash uint32

// HashOf hashes a key.
func (t *Table) HashOf(key []byte) Hash { return Hash(xxh3.HashSeed(key, t.space.Seed())) }

// Warm reads the slot that a hash leads to, and returns something for the caller to keep, so
// that the read is not optimised away. In a large table that read misses the cache. A loop of
// them overlaps the misses, which a loop of Upserts cannot.
func (t *Table) Warm(hash Hash) uint64 { return *t.slots.array.Word(uint(hash) & t.slots.mask()) }

// WarmEntry follows Warm, and does the same for the entry that the slot names and for its key.
func (t *Table) WarmEntry(hash Hash) uint64 {
	entry := t.likelyEntry(hash)
	if entry == nil {
		return 0
	}
	return t.Heap.Warm(paged.Ref(entry[0]))
}

// likelyEntry returns the first entry with a hash, or nil.
func (t *Table) likelyEntry(hash Hash) []uint64 {
	for at := uint(hash); ; at++ {
		switch slot := *t.slots.array.Word(at & t.slots.mask()); {
		case slot == 0:
			return nil
		case Hash(slot>>32) == hash:
			return t.entries.At(int(uint32(slot)) - 1)
		}
	}
}

func (s *slots) mask() uint { return uint(s.count - 1) }

func (t *Table) probe(key []byte, hash Hash) (entry int, slot *uint64) {
	for at := uint(hash); ; at++ {
		slot = t.slots.array.Word(at & t.slots.mask())
		if *slot == 0 {
			return -1, slot
		}
		entry = int(uint32(*slot)) - 1
		if Hash(*slot>>32) == hash && string(t.Key(entry)) == string(key) {
			return entry, slot
		}
	}
}

// index reports false if another entry has the key of entry i.
func (t *Table) index(i int) bool {
	key := t.Key(i)
	hash := t.HashOf(key)
	twin, slot := t.probe(key, hash)
	if twin < 0 {
		t.slots.fill(slot, i, hash)
	}
	return twin < 0
}

func (s *slots) fill(slot *uint64, entry int, hash Hash) {
	*slot = uint64(hash)<<32 | uint64(entry+1)
	s.filled++
	if s.filled*8 > s.count*5 {
		s.double()
	}
}

// unindex frees entry i's slot, and moves back the slots that had to pass it.
func (t *Table) unindex(i int) {
	s := &t.slots
	if s.count == 0 {
		return
	}
	mask := s.mask()
	hole := uint(t.HashOf(t.Key(i))) & mask
	for uint32(*s.array.Word(hole)) != uint32(i+1) {
		hole = (hole + 1) & mask
	}
	for next := (hole + 1) & mask; *s.array.Word(next) != 0; next = (next + 1) & mask {
		if moved := *s.array.Word(next); (next-uint(moved>>32))&mask >= (next-hole)&mask {
			*s.array.Word(hole), hole = moved, next
		}
	}
	*s.array.Word(hole) = 0
	s.filled--
}

// double reads one page after another, and each goes to about two places. So it needs few of them in memory.
func (s *slots) double() {
	var old paged.Array
	old.Take(&s.array)
	pages := s.count / paged.PageWords
	s.count *= 2
	for n := range pages {
		for _, slot := range old.Page(n) {
			if slot == 0 {
				continue
			}
			to := s.array.Word(uint(slot>>32) & s.mask())
			for at := uint(slot>>32) + 1; *to != 0; at++ {
				to = s.array.Word(at & s.mask())
			}
			*to = slot
		}
		old.Zero(n)
		s.array.Shed(n - 2)
		s.array.Shed(pages + n - 2)
	}
	old.Reset()
}

// reset keeps the size for the next window, unless far less of it was in use.
func (s *slots) reset() {
	s.array.Reset()
	if s.filled*16 < s.count {
		s.count = min(s.count, paged.PageWords)
	}
	s.filled = 0
}
