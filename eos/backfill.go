package eos

import (
	"context"
	"slices"
	"sync"

	"weir/topology"
)

// A backfill reads a task's partition a second time, with a reader of its own, while the task goes on with the live
// input. Its cursor is state like any other. The group's offset stays with the live input, and its metadata says that a
// backfill is open.

// beginBackfills finds where new backfills start, and checks that the others can go on.
func (rec *recovery) beginBackfills(ctx context.Context, tasks []*task, extents map[Partition]Extent) error {
	for _, t := range tasks {
		input := extents[t.input]
		if millis, waits := t.BackfillTime(); waits {
			start, err := rec.backfillStart(ctx, t.input, input, millis)
			if err != nil {
				return err
			}
			t.StartBackfill(start)
			rec.logger.Info("a backfill begins", "task", t.input, "from", start, "live", t.position.Next)
		}
		from, open := t.Backfilling()
		if open && from < min(input.Start, t.position.Next) {
			return stopf("raise the topic's retention, remove the backfilled streams, and add them under new names",
				"offsets %d to %d of %s were deleted before a backfill had read them", from, input.Start-1, t.input)
		}
		if open {
			t.reachInBackfill(from)
		}
	}
	return nil
}

func (rec *recovery) backfillStart(ctx context.Context, p Partition, input Extent, millis int64) (int64, error) {
	if millis == 0 {
		return input.Start, nil
	}
	found, err := rec.log.OffsetsAt(ctx, []Partition{p}, millis)
	if at, ok := found[p]; ok && at >= 0 {
		return at, err
	}
	return input.End, err
}

func (t *task) backfilling() bool {
	_, open := t.Backfilling()
	return open
}

func (t *task) reachInBackfill(offset int64) {
	t.changed = true
	t.ReachInBackfill(offset, t.position.Next)
}

// stepBackfill gives the task a turn of its history, of which it takes nothing that the live input has yet to give.
func (t *task) stepBackfill(turn topology.Turn) error {
	b := &t.history[0]
	end := 0
	for end < len(b.Records) && b.Records[end].Offset < t.position.Next {
		end++
	}
	turn.Records, turn.Schemas, turn.Backfill = b.Records[:end], b.schemas, true
	taken, err := t.Run(turn, t.out)
	if err != nil {
		return t.explain(err)
	}
	b.Records = b.Records[taken:]
	used := 0
	if len(b.Records) > 0 {
		t.reachInBackfill(b.Records[0].Offset)
	} else {
		t.reachInBackfill(b.Next)
		used = 1
	}
	if !t.backfilling() {
		used = len(t.history)
	}
	for _, done := range t.history[:used] {
		done.Release()
	}
	t.history = slices.Delete(t.history, 0, used)
	return nil
}

// readHistory starts the reader of the backfills, if there are any. It ends with ctx, or once all have joined.
func (s *session) readHistory(ctx context.Context, helpers *sync.WaitGroup, fail context.CancelCauseFunc) error {
	from := map[Partition]int64{}
	for _, t := range s.tasks {
		if offset, open := t.Backfilling(); open {
			from[t.input] = offset
		}
	}
	if len(from) == 0 {
		return nil
	}
	reader, err := s.log.NewReader(from)
	if err != nil {
		return err
	}
	reading, stop := context.WithCancel(ctx)
	s.history = historyReader{Reader: reader, fetches: make(chan []Batch), stop: stop}
	fetches, schemas := s.history.fetches, s.schemas
	schemas.watcher = unwatched{} // the live input does not wait for these
	helpers.Go(func() {
		defer reader.Close()
		if err := pollInto(reading, reader, schemas.resolve, fetches); reading.Err() == nil {
			fail(err)
		}
	})
	return nil
}

// historyReader is the zero value in a session that has no backfill.
type historyReader struct {
	Reader
	fetches chan []Batch
	stop    context.CancelFunc
}

func (s *session) acceptHistory(batches []Batch) {
	for _, b := range batches {
		if t := s.byInput[b.Partition]; t.backfilling() {
			t.history = append(t.history, b)
		} else {
			b.Release()
			s.history.Hold(b.Partition, true)
		}
	}
}

// endHistory stops the reader once every backfill has joined.
func (s *session) endHistory() {
	if s.history.stop != nil && !slices.ContainsFunc(s.tasks, (*task).backfilling) {
		s.history.stop()
		s.history = historyReader{}
		s.logger.Info("this instance's backfills have joined the live input")
	}
}
