package change

import (
	"weir/internal/state"
)

// Queue is stored changes that wait to be applied. In a consistent app they come out by cut, withdrawals first,
// so that no two rows meet which were never current together. Otherwise they keep their order.
type Queue struct {
	entries *state.Table
	order   *state.Timeline
	gate    *Gate
	own     int // words of the owner's. The entry's place in the order follows them
	turn    int64
}

// NewQueue adds an empty one to a step's store. Its entries have that many words for the owner.
func NewQueue(store *state.Store, gate *Gate, words int) *Queue {
	q := &Queue{entries: state.NewList(store.Space, words+1), gate: gate, own: words}
	q.order = q.entries.NewTimeline(func(i int) int64 { return int64(q.entries.Words(i)[q.own]) })
	store.Shelve("queue", q.entries)
	return q
}

// Require makes a restore check each entry.
func (q *Queue) Require(sound func(entry []byte) bool) {
	q.entries.Require(func(i int) bool { return sound(q.entries.Key(i)) })
}

// Push copies an entry in.
func (q *Queue) Push(entry []byte, cut int64, withdrawal bool) {
	q.turn++
	place := q.turn
	if q.gate.Cuts > 0 {
		place = 2 * q.gate.Admit(cut)
		if !withdrawal {
			place++
		}
	}
	i := q.entries.Append(entry)
	q.entries.Words(i)[q.own] = uint64(place)
	q.entries.MarkDirty(i)
	q.order.Push(place, i)
}

// Waiting implements a part of Step.
func (q *Queue) Waiting() (cut int64, ok bool) {
	if q.gate.Cuts == 0 {
		return 0, q.entries.Len() > 0
	}
	return q.order.First() >> 1, q.entries.Len() > 0
}

// Head returns the first entry, and its words for the owner to change.
func (q *Queue) Head() (entry []byte, words []uint64) {
	i := q.order.Peek()
	q.entries.MarkDirty(i)
	return q.entries.Key(i), q.entries.Words(i)[:q.own]
}

// Pop removes the first entry. Its bytes stay valid for this piece of work.
func (q *Queue) Pop() (entry []byte) {
	i := q.order.Pop()
	entry = q.entries.Key(i)
	q.entries.Remove(i)
	return entry
}

// Restored must follow a restore. It relies on the turns having no gaps.
func (q *Queue) Restored() {
	if q.entries.Len() > 0 {
		q.turn = q.order.First() + int64(q.entries.Len()) - 1
	}
}
