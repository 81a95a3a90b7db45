// Package join holds the state of joins and views. A row here is bytes that only the caller can read.
package join

import (
	"cmp"
	"slices"

	"weir/internal/state"
)

// inbox is a stored queue. What arrives waits in it for its turn, so that one arrival's work can span transactions.
type inbox struct {
	entries *state.Table // the word is the entry's turn
	order   []int
	turn    uint64
}

func newInbox(store *state.Store) inbox {
	q := inbox{entries: state.NewList(1)}
	store.Shelve("inbox", q.entries)
	return q
}

func (q *inbox) empty() bool  { return len(q.order) == 0 }
func (q *inbox) head() []byte { return q.entries.Key(q.order[0]) }

func (q *inbox) push(entry []byte) {
	i := q.entries.Append(entry)
	q.turn++
	q.entries.Words(i)[0], q.order = q.turn, append(q.order, i)
	q.entries.MarkDirty(i)
}

func (q *inbox) pop() {
	q.entries.Remove(q.order[0])
	q.order = q.order[1:]
}

func (q *inbox) restored() {
	turnOf := func(i int) uint64 { return q.entries.Words(i)[0] }
	if q.order = slices.SortedFunc(q.entries.All(), func(a, b int) int { return cmp.Compare(turnOf(a), turnOf(b)) }); !q.empty() {
		q.turn = turnOf(q.order[len(q.order)-1])
	}
}
