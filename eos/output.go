package eos

import (
	"context"
	"sync"

	"weir/internal/data/row"
)

// smallOutputBytes is the most that is copied to share a job. Hundreds of tasks would
// otherwise each take a large buffer, and a place in the committer's queue.
const smallOutputBytes = 32 << 10

// outputBytes has room for a send's worth and a step's worth, so that an output seldom grows.
const outputBytes = 512 << 10

// outputMessages is about how many small results that many bytes hold.
const outputMessages = 4096

var outputs = sync.Pool{New: func() any {
	return &row.Output{Data: make([]byte, 0, outputBytes), Messages: make([]row.Message, 0, outputMessages)}
}}

func newOutput() *row.Output { return outputs.Get().(*row.Output) }

func recycle(out *row.Output) {
	out.Reset()
	if cap(out.Data) <= 4*outputBytes {
		outputs.Put(out)
	}
}

func (s *session) send(ctx context.Context, t *task) error {
	out := t.out
	t.out, s.sentBytes = newOutput(), s.sentBytes+len(out.Data)
	return s.committer.enqueue(ctx, job{out: out})
}

// gather sends the rest of a task's output, with that of other tasks if it is small.
// Only a task with much output keeps a large buffer.
func (s *session) gather(ctx context.Context, t *task) error {
	if len(t.out.Data) > smallOutputBytes {
		return s.send(ctx, t)
	}
	s.gathered.Append(t.out)
	t.out.Reset()
	if cap(t.out.Data) >= outputBytes {
		recycle(t.out)
		t.out = &row.Output{}
	}
	if len(s.gathered.Data) < s.limits.SendBytes {
		return nil
	}
	return s.sendGathered(ctx)
}

func (s *session) sendGathered(ctx context.Context) error {
	out := s.gathered
	s.gathered = newOutput()
	return s.committer.enqueue(ctx, job{out: out})
}
