package state

import (
	"encoding/binary"
	"math"
	"math/bits"

	"weir/internal/wire"
)

// A block is the table's place on its shelf, then entries in rising order. An entry is the
// distance from the last one's number, its key's length plus one, the key and the words.
// A removed entry has the length 0, and nothing after it.

// BlockBytes is the size at which a block is ended. Its last entry may pass it.
const BlockBytes = 256 << 10

// Codec is the stored form of entries whose words are more than numbers.
type Codec interface {
	AppendEntry(dst []byte, i int) []byte
	// ReadEntry sets entry i, whose words are zero.
	ReadEntry(i int, r *wire.Reader)
	// ForgetEntry frees what entry i holds outside its words, before a later form replaces it.
	ForgetEntry(i int)
}

// MarkDirty notes that entry i must be written to the changelog.
func (t *Table) MarkDirty(i int) {
	if t.dirtyCount == 0 && t.shelf != nil {
		t.shelf.store.dirty[t.shelf] = true
	}
	word, bit := &t.dirty[i>>6], uint(i)&63
	t.dirtyCount += int(^*word >> bit & 1)
	*word |= 1 << bit
}

// entryBytes estimates the stored size of one entry.
func (t *Table) entryBytes() int {
	return (len(t.keys)-t.garbage+t.Outside)/max(t.Len(), 1) + 4*t.stride
}

// Bytes estimates the stored size of all entries.
func (t *Table) Bytes() int { return t.Len() * t.entryBytes() }

// dirtyBytes estimates the stored size of the changes, of which the gaps are tiny.
func (t *Table) dirtyBytes() int { return min(t.dirtyCount, t.Len())*t.entryBytes() + 2*t.dirtyCount }

// cut gives the dirty entries to emit as blocks, and makes them clean.
func (t *Table) cut(place byte, emit func(block []byte)) {
	var block []byte
	previous := 0
	for w := 0; t.dirtyCount > 0; w++ {
		for ; t.dirty[w] != 0; t.dirty[w] &= t.dirty[w] - 1 {
			if block == nil {
				block, previous = append(make([]byte, 0, min(t.dirtyBytes(), BlockBytes)+256), place), 0
			}
			i := w<<6 + bits.TrailingZeros64(t.dirty[w])
			block, previous = t.appendEntry(binary.AppendUvarint(block, uint64(i-previous)), i), i
			if t.dirtyCount--; len(block) >= BlockBytes || t.dirtyCount == 0 {
				emit(block)
				block = nil
			}
		}
	}
}

func (t *Table) appendEntry(dst []byte, i int) []byte {
	if !t.Has(i) {
		return append(dst, 0)
	}
	key := t.Key(i)
	dst = append(binary.AppendUvarint(dst, uint64(len(key)+1)), key...)
	if t.Codec != nil {
		return t.Codec.AppendEntry(dst, i)
	}
	for _, word := range t.Words(i) {
		dst = binary.AppendUvarint(dst, word)
	}
	return dst
}

// restore applies a block's entries. Keys can be found only after reindex: until then one may be in two entries.
func (t *Table) restore(r *wire.Reader) {
	for i := 0; r.More(); {
		distance, size := r.Uint(), r.Uint()
		if distance >= uint64(math.MaxInt32-i) || size >= 1<<keyLenBits {
			r.Fail()
			return
		}
		for i += int(distance); t.end <= i; {
			t.extend()
		}
		if t.Has(i) {
			if t.Codec != nil {
				t.Codec.ForgetEntry(i)
			}
			t.vacate(i)
		}
		if size == 0 {
			continue
		}
		if t.setKey(i, r.Take(size-1)); t.Codec != nil {
			t.Codec.ReadEntry(i, r)
			continue
		}
		for w := range t.Words(i) {
			t.Words(i)[w] = r.Uint()
		}
	}
}

func (t *Table) reindex() error {
	for i := t.end - 1; i >= 0; i-- {
		if !t.Has(i) {
			t.gaps = append(t.gaps, int32(i))
		}
	}
	if t.slots == nil {
		return nil
	}
	for i := range t.All() {
		hash := HashOf(t.Key(i))
		twin, slot := t.probe(t.Key(i), hash)
		if twin >= 0 {
			return wire.ErrCorrupt
		}
		t.index(i, slot, hash)
	}
	return nil
}
