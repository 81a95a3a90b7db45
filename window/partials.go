package window

import (
	"errors"
	"math/bits"

	"github.com/zeebo/xxh3"

	"weir/internal/aggregate"
	"weir/internal/wire"
)

// Partials are a run of items, each after a tag: an entry of the groups or members table,
// or the span of the entries that follow.
const spanTag = 2

// Combiner aggregates rows ahead of a shuffle, so that a hot key sends one entry per cycle.
type Combiner struct {
	buckets
	pending []partials // by receiver
}

type partials struct {
	data   []byte
	bucket *bucket // that the last span in data belongs to
}

// NewCombiner returns a combiner for a shuffle with that many receivers.
func NewCombiner(aggregates *aggregate.Set, receivers int) *Combiner {
	return &Combiner{buckets: buckets{aggregates: aggregates}, pending: make([]partials, receivers)}
}

// receiverOf places a group. State lives where this says, so it is part of the stored format.
func receiverOf(key []byte, receivers int) int {
	receiver, _ := bits.Mul64(xxh3.Hash(key), uint64(receivers))
	return int(receiver)
}

// Drain empties the combiner into send, whose data is valid only during the call.
func (c *Combiner) Drain(send func(receiver int, data []byte)) {
	flush := func(receiver int) {
		if p := &c.pending[receiver]; len(p.data) > 0 {
			send(receiver, p.data)
			*p = partials{data: p.data[:0]}
		}
	}
	for _, b := range c.sorted {
		for table, t := range b.tables() {
			for i := range t.Len() {
				group := t.Key(i)
				if table == membersTable {
					group, _ = splitMember(group)
				}
				receiver := receiverOf(group, len(c.pending))
				p := &c.pending[receiver]
				if p.bucket != b {
					p.bucket, p.data = b, appendSpan(append(p.data, spanTag), b.span)
				}
				if p.data = c.appendEntry(append(p.data, byte(table)), b, table, i); len(p.data) >= blockBytes {
					flush(receiver)
				}
			}
		}
		c.release(b)
	}
	c.sorted, c.dirty = c.sorted[:0], c.dirty[:0]
	for receiver := range c.pending {
		flush(receiver)
	}
}

// Merge adds partials that a Combiner sent.
func (w *Windows) Merge(data []byte) error {
	var b *bucket
	r := wire.NewReader(data)
	for r.More() {
		switch tag := r.Byte(); {
		case tag == spanTag:
			span := readSpan(&r)
			if span.First <= w.watermark {
				return errors.New("rows came for a window that their sender's watermark had closed")
			}
			b = w.find(span)
		case tag == groupsTable && b != nil:
			i, _ := b.groups.Upsert(r.Bytes())
			w.aggregates.MergeStored(b.groups, i, &r)
			w.markDirty(b, b.groups, i)
		case tag == membersTable && b != nil:
			w.addMember(b, r.Bytes())
		default:
			r.Fail()
		}
	}
	return r.Err()
}
