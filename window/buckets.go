package window

import (
	"cmp"
	"encoding/binary"
	"slices"

	"weir/internal/aggregate"
	"weir/internal/row"
	"weir/internal/state"
	"weir/internal/wire"
)

// bucket holds the accumulators of all rows with one span.
type bucket struct {
	span   Span
	groups *state.Table
	// members has an entry for each value of a count(distinct): the group's key with its
	// length, the position in Set.Distinct, then the value's key.
	members *state.Table

	dirty, dropped bool
}

func (b *bucket) tables() [2]*state.Table { return [2]*state.Table{b.groups, b.members} }

func splitMember(key []byte) (group []byte, position uint64) {
	r := wire.NewReader(key)
	return r.Bytes(), r.Uint()
}

// buckets is a set of buckets in the order of their spans.
type buckets struct {
	aggregates *aggregate.Set
	sorted     []*bucket
	recent     *bucket
	dirty      []*bucket
	spare      []*state.Table // emptied group tables, whose memory the next windows reuse
	memberKey  []byte
	queue      queue
}

// queue holds rows until there are enough to overlap their cache misses.
type queue struct {
	rows   []queuedRow
	keys   []byte
	args   []row.Value
	warmed uint64
}

type queuedRow struct {
	bucket *bucket
	hash   state.Hash
	keyEnd int
}

const queuedRows = 64

const maxSpareTables = 4

func compareSpans(b *bucket, span Span) int {
	return cmp.Or(cmp.Compare(b.span.First, span.First), cmp.Compare(b.span.Last, span.Last))
}

func (bs *buckets) newBucket(span Span) *bucket {
	b := &bucket{span: span, members: state.NewTable(0)}
	if n := len(bs.spare); n > 0 {
		b.groups, bs.spare = bs.spare[n-1], bs.spare[:n-1]
	} else {
		b.groups = state.NewTable(bs.aggregates.Words)
	}
	return b
}

func (bs *buckets) find(span Span) *bucket {
	if bs.recent == nil || bs.recent.span != span {
		i, found := slices.BinarySearchFunc(bs.sorted, span, compareSpans)
		if !found {
			bs.sorted = slices.Insert(bs.sorted, i, bs.newBucket(span))
		}
		bs.recent = bs.sorted[i]
	}
	return bs.recent
}

func (bs *buckets) markDirty(b *bucket, t *state.Table, i int) {
	t.MarkDirty(i)
	if !b.dirty {
		b.dirty, bs.dirty = true, append(bs.dirty, b)
	}
}

// release recycles a bucket that has been taken out of sorted.
func (bs *buckets) release(b *bucket) {
	if len(bs.spare) < maxSpareTables {
		b.groups.Reset()
		bs.spare = append(bs.spare, b.groups)
	}
	b.groups, b.members, b.dropped, bs.recent = nil, nil, true, nil
}

// Add counts a row in the windows of span. key is its group's values in their key form,
// and args are its prepared aggregate arguments. For a known group it allocates nothing.
func (bs *buckets) Add(span Span, key []byte, args []row.Value) {
	b := bs.find(span)
	for position, arg := range bs.aggregates.Distinct {
		if !args[arg].IsNull() {
			prefix := binary.AppendUvarint(wire.AppendBytes(bs.memberKey[:0], key), uint64(position))
			bs.memberKey = args[arg].AppendKey(prefix)
			bs.addMember(b, bs.memberKey)
		}
	}
	q := &bs.queue
	q.keys, q.args = append(q.keys, key...), append(q.args, args...)
	q.rows = append(q.rows, queuedRow{bucket: b, hash: state.HashOf(key), keyEnd: len(q.keys)})
	// An argument with bytes of its own may not outlive this call.
	if len(q.rows) == queuedRows || slices.ContainsFunc(args, func(v row.Value) bool { return v.Size() > 0 }) {
		bs.Apply()
	}
}

// Apply completes the Adds so far. It must come between them and any other use.
func (bs *buckets) Apply() {
	q := &bs.queue
	for _, r := range q.rows {
		q.warmed += r.bucket.groups.Warm(r.hash)
	}
	keyStart, width := 0, len(q.args)/max(len(q.rows), 1)
	for n, r := range q.rows {
		groups := r.bucket.groups
		i, _ := groups.UpsertHashed(q.keys[keyStart:r.keyEnd], r.hash)
		bs.aggregates.Add(groups, i, q.args[n*width:])
		bs.markDirty(r.bucket, groups, i)
		keyStart = r.keyEnd
	}
	q.rows, q.keys, q.args = q.rows[:0], q.keys[:0], q.args[:0]
}

func (bs *buckets) addMember(b *bucket, key []byte) {
	if i, added := b.members.Upsert(key); added {
		bs.markDirty(b, b.members, i)
	}
}

// DirtyBytes estimates the stored size of what has changed.
func (bs *buckets) DirtyBytes() (size int) {
	for _, b := range bs.dirty {
		if !b.dropped {
			size += b.groups.DirtyBytes() + b.members.DirtyBytes()
		}
	}
	return size
}

// The tables of a bucket, as changelog blocks and shuffled partials number them.
const (
	groupsTable  = 0
	membersTable = 1
)

// blockBytes is the size at which a block is ended. Its last entry may pass it.
const blockBytes = 256 << 10

// appendEntry appends the stored form of entry i of one of b's tables.
func (bs *buckets) appendEntry(dst []byte, b *bucket, table, i int) []byte {
	if table == membersTable {
		return wire.AppendBytes(dst, b.members.Key(i))
	}
	return bs.aggregates.AppendStored(wire.AppendBytes(dst, b.groups.Key(i)), b.groups, i)
}

func appendSpan(dst []byte, span Span) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, span.First), span.Last-span.First)
}

func readSpan(r *wire.Reader) Span {
	first := r.Int()
	return Span{First: first, Last: first + r.Int()}
}
