package window

import (
	"encoding/binary"
	"fmt"
	"math"

	"weir/changelog"
	"weir/internal/wire"
)

// A block's data is the table's number, then entries in rising order, each after the
// distance from the previous entry's number.

func (w *Windows) bucketID(span Span) changelog.Bucket {
	return changelog.Bucket{Stream: w.stream, ID: string(appendSpan(nil, span))}
}

// Cut adds to delta what has changed since the last cut and is still live, and returns the close's position.
func (w *Windows) Cut(delta *changelog.Delta) (closed int64, cursor int) {
	for _, span := range w.dropped {
		delta.Dropped = append(delta.Dropped, w.bucketID(span))
	}
	for _, b := range w.dirty {
		if b.dirty = false; !b.dropped {
			w.cutTable(delta, b, groupsTable)
			w.cutTable(delta, b, membersTable)
		}
	}
	w.dropped, w.dirty = w.dropped[:0], w.dirty[:0]
	return w.closed, w.cursor
}

func (w *Windows) cutTable(delta *changelog.Delta, b *bucket, table int) {
	t := b.tables()[table]
	var data []byte
	end := func() {
		if data != nil {
			delta.Blocks, data = append(delta.Blocks, changelog.Block{Bucket: w.bucketID(b.span), Data: data}), nil
		}
	}
	previous := 0
	for i := range t.TakeDirty() {
		if data == nil {
			data, previous = append(make([]byte, 0, min(t.DirtyBytes(), blockBytes)+256), byte(table)), 0
		}
		data, previous = w.appendEntry(binary.AppendUvarint(data, uint64(i-previous)), b, table, i), i
		if len(data) >= blockBytes {
			end()
		}
	}
	end()
}

// Restore loads the stream's live blocks, oldest first, and the position that Cut returned.
func (w *Windows) Restore(blocks []changelog.Block, closed int64, cursor int) error {
	w.closed, w.cursor = closed, cursor
	for _, block := range blocks {
		if block.Bucket.Stream != w.stream {
			continue
		}
		if err := w.restoreBlock(block); err != nil {
			return fmt.Errorf("the state of %s: %w", w.stream, err)
		}
	}
	for _, b := range w.sorted {
		if b.groups.Len() == 0 || !b.groups.Complete() || !b.members.Complete() {
			return fmt.Errorf("the state of %s has gaps: %w", w.stream, wire.ErrCorrupt)
		}
	}
	return nil
}

func (w *Windows) restoreBlock(block changelog.Block) error {
	id, r := wire.NewReader([]byte(block.Bucket.ID)), wire.NewReader(block.Data)
	span, table := readSpan(&id), r.Byte()
	if id.Err() != nil || table > membersTable {
		return wire.ErrCorrupt
	}
	t := w.find(span).tables()[table]
	for i := uint64(0); r.More(); {
		if i += r.Uint(); i >= math.MaxInt32 || !t.Restore(int(i), r.Bytes()) {
			return wire.ErrCorrupt
		}
		if table == groupsTable {
			w.aggregates.MergeStored(t, int(i), &r)
		}
	}
	return r.Err()
}

// copyRun is the entries of one table that a copy has yet to write again.
type copyRun struct {
	bucket    *bucket
	table     int
	next, end int
}

// BeginCopy starts writing all live state again, so that older blocks can be trimmed.
func (w *Windows) BeginCopy() {
	w.copying = nil
	for _, b := range w.sorted {
		for table, t := range b.tables() {
			w.copying = append(w.copying, copyRun{bucket: b, table: table, end: t.Len()})
		}
	}
}

// Copy marks about that many bytes for the next Cut, and reports whether that completes the copy.
func (w *Windows) Copy(budget int) (done bool) {
	for ; len(w.copying) > 0; w.copying = w.copying[1:] {
		run := &w.copying[0]
		if run.bucket.dropped {
			continue
		}
		t := run.bucket.tables()[run.table]
		for size := t.EntryBytes(); run.next < run.end; run.next++ {
			if budget <= 0 {
				return false
			}
			budget -= size
			w.markDirty(run.bucket, t, run.next)
		}
	}
	return true
}

// LiveBytes estimates the stored size of all open windows.
func (w *Windows) LiveBytes() (size int) {
	for _, b := range w.sorted {
		size += b.groups.Len()*b.groups.EntryBytes() + b.members.Len()*b.members.EntryBytes()
	}
	return size
}
