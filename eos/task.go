package eos

import (
	"fmt"
	"sync"

	"weir/changelog"
	"weir/internal/row"
	"weir/topology"
)

// task is a topology task with its place in the log.
type task struct {
	*topology.Task
	input, changelog Partition
	shuffled         bool
	ledger           *changelog.Ledger
	position         changelog.Position

	unread    []row.Record
	fetchedTo int64
	flushAt   int64 // the offset at which the input is declared finished, or -1
	changed   bool  // since the last cut
	out       *row.Output
}

// outputBytes has room for a send's worth and a step's worth, so that an output seldom grows.
const outputBytes = 512 << 10

var outputs = sync.Pool{New: func() any { return &row.Output{Data: make([]byte, 0, outputBytes)} }}

func newOutput() *row.Output { return outputs.Get().(*row.Output) }

func recycle(out *row.Output) {
	if out.Reset(); cap(out.Data) <= 4*outputBytes {
		outputs.Put(out)
	}
}

func (t *task) accept(b Batch) error {
	if t.Flushed() {
		return nil
	}
	if b.Next < t.fetchedTo || len(b.Records) > 0 && b.Records[0].Offset < t.fetchedTo {
		return fmt.Errorf("the offsets of %s went back from %d", t.input, t.fetchedTo)
	}
	t.unread, t.fetchedTo = b.Records, b.Next
	return nil
}

func (t *task) flushDue() bool { return t.flushAt >= 0 && t.position.Next >= t.flushAt && !t.Flushed() }

func (t *task) hasWork() bool { return t.position.Next < t.fetchedTo || !t.Settled() || t.flushDue() }

// moved reports whether the task differs from its last commit, if only by transaction markers
// that it has passed. One that has read nothing commits where it began, or a later loss of its
// input would go unnoticed.
func (t *task) moved() bool {
	head := t.ledger.Head()
	return t.changed || head.Record == nil || t.position.Next != head.Commit.Next
}

func (t *task) step(now int64) error {
	if t.flushDue() {
		t.Flush()
		t.changed, t.unread, t.fetchedTo = true, nil, t.position.Next
	}
	t.changed = t.changed || len(t.unread) > 0 || !t.Settled()
	taken, err := t.Step(t.unread, now, t.out)
	if err != nil {
		return &StopError{Cause: err.Error(), Fix: "only this app may write to that topic; " + resetFix}
	}
	if t.unread = t.unread[taken:]; len(t.unread) > 0 {
		t.position.Next = t.unread[0].Offset
	} else {
		t.position.Next = t.fetchedTo
	}
	// Rule 12: the group's offset passes a record only with the panes that the record closed.
	if t.Settled() {
		t.position.Published = t.position.Next
	}
	return nil
}
