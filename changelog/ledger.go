package changelog

import (
	"cmp"
	"slices"
)

// A copy begins when the changelog holds copyAtPercent of the live state. It adds that state once
// more, and the changes meanwhile, which are a CopyPace'th of it. In all that is under three times the state.
const (
	copyAtPercent = 160
	// CopyPace is how many bytes of old state a copy must write for each that has changed.
	CopyPace = 4
	// copySlack is how much dead changelog is tolerated whatever the state's size.
	copySlack = 4 << 20
)

// A definition is written again once it alone keeps this many times its size from being trimmed.
// So the repeats add at most that share to a changelog.
const definitionRepeat = 8

// Ledger knows which of a task's blocks are live. The zero Ledger is a new task's.
type Ledger struct {
	head     Head
	live     map[Bucket][]liveBlock // oldest first
	checksum uint64
	copiedAt int64 // what the changelog had taken when the last copy ended, if that was since the restore
	slack    int64 // if not 0, in place of copySlack

	definition *storedDefinition // of the last Append
}

type liveBlock struct {
	id   BlockID
	at   origin
	hash uint64
}

// Stored is a block in its stored form.
type Stored struct {
	ID     BlockID
	Label  []byte // a few bytes that stand for the record in Replay.Seed
	Record []byte
}

// Update is one step of a task's stored state: what goes to the changelog, and then to the local store.
type Update struct {
	Put    []Stored
	Delete []BlockID
	Head   Head
}

// Head returns the last commit.
func (l *Ledger) Head() Head { return l.head }

// NewestHashes returns the hash of the last block of each bucket of state, in rising order.
func (l *Ledger) NewestHashes() (hashes []uint64) {
	for bucket, blocks := range l.live {
		if bucket.Step != definitionStep {
			hashes = append(hashes, blocks[len(blocks)-1].hash)
		}
	}
	slices.Sort(hashes)
	return hashes
}

// Append encodes a cycle. Its Head lacks the offset, which Committed must supply before the next Append.
// The maps and slices of the shapes and the history must not be changed afterwards.
func (l *Ledger) Append(d Delta, at Position) Update {
	last := l.head.Commit
	c := Commit{Sequence: last.Sequence + 1, Position: at, Progress: d.Progress, Base: max(last.Base, d.CopiedFrom)}
	start := origin{written: last.Written + int64(len(l.head.Record))}
	if l.head.Record != nil {
		start.offset = l.head.Offset + 1
	}
	c.Written = start.written
	for _, b := range d.Dropped {
		if l.live[b] != nil {
			c.Dropped = append(c.Dropped, droppedBucket{Step: b.Step, ID: []byte(b.ID)})
		}
	}

	u := Update{Delete: l.retire(c)}
	if now := c.definition(); !l.definition.holds(now) {
		l.definition = encodeDefinition(now)
	}
	blocks := d.Blocks
	c.reference = last.reference
	if l.needsDefinition(start) {
		if old := last.reference; old != nil {
			c.Dropped = append(
				c.Dropped,
				droppedBucket{Step: definitionStep, ID: []byte(definitionBucket(old.Hash).ID)},
			)
			u.Delete = append(u.Delete, l.retire(c)...)
		}
		c.reference = &reference{Hash: l.definition.hash, From: start.offset, Edition: l.definition.edition}
		blocks = append(l.definition.blocks(), blocks...)
	}
	for i, b := range blocks {
		id := BlockID{Sequence: c.Sequence, Index: uint32(i)}
		record := encodeBlock(id, start, b)
		added := labelOf(id, start, b, record)
		l.add(added)
		u.Put = append(u.Put, Stored{ID: id, Label: added.encode(), Record: record})
		c.Written += int64(len(record))
	}
	if d.CopiedFrom != 0 {
		l.copiedAt = c.Written
	}
	c.Oldest = min(l.oldestState(start).offset, c.reference.From)
	c.Checksum = l.checksum
	l.head = Head{Offset: -1, Record: encodeCommit(c), Commit: c}
	u.Head = l.head
	return u
}

// needsDefinition reports whether the transaction that begins at start must write the definition:
// it is new, a copy has left it behind, or it holds up trimming.
func (l *Ledger) needsDefinition(start origin) bool {
	blocks := l.live[definitionBucket(l.definition.hash)]
	if len(blocks) == 0 {
		return true
	}
	heldUp := l.oldestState(start).written - blocks[0].at.written
	return heldUp > definitionRepeat*int64(len(l.definition.data))
}

// Committed gives the offset of the commit record that Append made.
func (l *Ledger) Committed(offset int64) { l.head.Offset = offset }

// LimitSlack makes a copy begin after fewer dead bytes. A simulator uses it to reach one with a small state.
func (l *Ledger) LimitSlack(bytes int) { l.slack = int64(bytes) }

// NeedsCopy reports whether the changelog has grown so far past the live state that the task should write that state
// again.
func (l *Ledger) NeedsCopy(liveBytes int) bool {
	live := int64(liveBytes)
	slack := cmp.Or(l.slack, copySlack)
	written := l.head.Commit.Written
	needed := written - l.oldestState(origin{offset: l.head.Offset, written: written}).written
	// liveBytes is an estimate. If it is too low, one copy must still not follow on the heels of another.
	return needed > live*copyAtPercent/100+slack && written-l.copiedAt > live/CopyPace+slack
}

// oldestState returns the origin of the oldest live block that is no definition's.
func (l *Ledger) oldestState(otherwise origin) origin {
	for bucket, blocks := range l.live {
		if bucket.Step != definitionStep && blocks[0].at.written < otherwise.written {
			otherwise = blocks[0].at
		}
	}
	return otherwise
}

func (l *Ledger) add(b label) {
	if l.live == nil {
		l.live = map[Bucket][]liveBlock{}
	}
	l.live[b.bucket] = append(l.live[b.bucket], b.liveBlock)
	l.checksum += b.hash
}

// retire forgets the blocks that c makes dead, and returns them.
func (l *Ledger) retire(c Commit) (dead []BlockID) {
	forgetBefore := func(b Bucket, sequence uint64) {
		blocks := l.live[b]
		for ; len(blocks) > 0 && blocks[0].id.Sequence < sequence; blocks = blocks[1:] {
			dead = append(dead, blocks[0].id)
			l.checksum -= blocks[0].hash
		}
		if len(blocks) == 0 {
			delete(l.live, b)
		} else {
			l.live[b] = blocks
		}
	}
	for _, b := range c.Dropped {
		forgetBefore(Bucket{Step: b.Step, ID: string(b.ID)}, c.Sequence)
	}
	if c.Base > l.head.Commit.Base {
		for b := range l.live {
			forgetBefore(b, c.Base)
		}
	}
	return dead
}
