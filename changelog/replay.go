package changelog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// ErrChecksum reports that the live blocks are not the ones that the commit record counted.
var ErrChecksum = errors.New("the state does not match its checksum")

// Replay rebuilds a task from a local copy, from its changelog, or from both in that order.
// The zero Replay starts from nothing.
type Replay struct {
	ledger  Ledger
	records map[BlockID][]byte
	waiting [][]byte // blocks whose commit record has not come yet
	seeded  uint64   // the last commit that the local copy had
	deleted []BlockID
}

// Seed starts from a local copy: a head, and the blocks that were live at it, oldest first.
func (r *Replay) Seed(offset int64, commit []byte, blocks [][]byte) error {
	c, err := DecodeCommit(commit)
	if err != nil {
		return err
	}
	r.waiting, r.seeded = blocks, c.Sequence
	if err := r.admit(Head{Offset: offset, Record: commit, Commit: c}); err != nil {
		return err
	}
	return r.verify()
}

// Apply takes the changelog's next committed record. It keeps no reference to it.
func (r *Replay) Apply(offset int64, record []byte) error {
	record = bytes.Clone(record)
	if kind, _ := kindOf(record); kind == kindBlock {
		r.waiting = append(r.waiting, record)
		return nil
	}
	c, err := DecodeCommit(record)
	if err != nil {
		return fmt.Errorf("the record at offset %d: %w", offset, err)
	}
	if last := r.ledger.head.Commit.Sequence; last != 0 && c.Sequence != last+1 {
		return fmt.Errorf("commit %d follows commit %d at offset %d", c.Sequence, last, offset)
	}
	for _, id := range r.ledger.retire(c) {
		delete(r.records, id)
		if id.Sequence <= r.seeded {
			r.deleted = append(r.deleted, id)
		}
	}
	return r.admit(Head{Offset: offset, Record: record, Commit: c})
}

func (r *Replay) admit(head Head) error {
	if r.records == nil {
		r.records = map[BlockID][]byte{}
	}
	for _, record := range r.waiting {
		id, at, b, err := decodeBlock(record)
		if err != nil {
			return err
		}
		r.ledger.add(b.Bucket, id, at, record)
		r.records[id] = record
	}
	r.waiting, r.ledger.head = nil, head
	return nil
}

func (r *Replay) verify() error {
	if r.ledger.checksum != r.ledger.head.Commit.Checksum {
		return ErrChecksum
	}
	return nil
}

// Head returns the last commit so far.
func (r *Replay) Head() Head { return r.ledger.head }

// Finish checks the state. It returns the ledger to go on with, the live blocks oldest
// first, and the update that brings the local copy level.
func (r *Replay) Finish() (*Ledger, []Live, Update, error) {
	if err := r.verify(); err != nil {
		return nil, nil, Update{}, err
	}
	u := Update{Delete: r.deleted, Head: r.ledger.head}
	var blocks []Live
	for _, id := range slices.SortedFunc(maps.Keys(r.records), func(a, b BlockID) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Index, b.Index))
	}) {
		_, _, b, _ := decodeBlock(r.records[id]) // admit has read it once
		blocks = append(blocks, Live{Bucket: b.Bucket, Sequence: id.Sequence, Read: func() ([]byte, error) { return b.Data, nil }})
		if id.Sequence > r.seeded {
			u.Put = append(u.Put, Stored{ID: id, Record: r.records[id]})
		}
	}
	ledger := r.ledger
	return &ledger, blocks, u, nil
}
