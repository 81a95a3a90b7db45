package eos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"weir/internal/row"
	"weir/internal/schema"
	"weir/topology"
)

// scratchTries allows for the owner, which commits and trims between the requests of a restore.
const scratchTries = 3

// Scratch restores copies of tasks for reading, on any instance. It writes nothing, and takes no lock of a running task.
// It implements topology.Committed.
type Scratch struct {
	Plan  *topology.Plan
	Log   Log
	Store Store
	// Schemas must not be one that an engine uses.
	Schemas Schemas
}

// Task returns a task as of its last commit. That costs the time and memory of the task's whole state.
func (s Scratch) Task(ctx context.Context, stage *topology.Stage, partition int32) (t *topology.Task, err error) {
	input := Partition{Topic: stage.Input, Index: partition}
	var r *restore
	for range scratchTries {
		if r, err = s.replay(ctx, input); err == nil || ctx.Err() != nil {
			break
		}
	}
	if stop, fatal := errors.AsType[*StopError](err); fatal {
		return nil, errors.New(stop.Cause) // its fix is for the owner to give
	} else if err != nil {
		return nil, err
	}
	head := r.ledger.Head()
	switch t = s.Plan.NewTaskAfter(head.Commit.History, stage, partition); {
	case head.Record == nil:
		return t, nil
	case !s.Plan.Stores(head.Commit):
		return nil, fmt.Errorf("the task of %s last committed under another version of the app; ask again once all instances run the same", input)
	}
	return t, t.Restore(head.Commit, r.blocks, time.Now().UnixMilli())
}

func (s Scratch) replay(ctx context.Context, input Partition) (*restore, error) {
	// The store is read before the offset, or a busy task's copy would be ahead of it and go unused.
	log, local := changelogOf(s.Plan, input), loaded{}
	local.offset, local.commit, local.blocks, local.err = s.Store.Load(log)
	e := &Engine{Plan: s.Plan, Log: s.Log, Store: local, Logger: slog.New(slog.DiscardHandler)}

	// An unstable fetch gives the last offset that has committed, without waiting for the one that is pending.
	offsets, err := s.Log.Committed(ctx, []Partition{input}, false)
	if err != nil {
		return nil, err
	}
	extents, err := s.Log.Extents(ctx, []Partition{log})
	if err != nil {
		return nil, err
	}
	r, err := e.planRestore(input, offsets, extents)
	if err != nil {
		return nil, err
	}
	if r.pointer == nil {
		ends, err := s.Log.Ends(ctx, []Partition{log})
		if err != nil {
			return nil, err
		}
		r.extent.End = ends[log].Stable
	}
	for e.seed(r); ; r.fromScratch() {
		if err := e.replayAll(ctx, []*restore{r}); err != nil {
			return nil, err
		}
		if r.conclude(); r.err == nil || !r.seeded {
			return r, r.err
		}
	}
}

// loaded is a store of one task that has been read already. It cannot be written.
type loaded struct {
	Store
	offset int64
	commit []byte
	blocks [][]byte
	err    error
}

func (l loaded) Load(Partition) (int64, []byte, [][]byte, error) {
	return l.offset, l.commit, l.blocks, l.err
}

// Record reads one input record, and the schema that it names.
func (s Scratch) Record(ctx context.Context, topic string, partition int32, offset int64) (found *row.Record, _ schema.Known, err error) {
	p := Partition{Topic: topic, Index: partition}
	extents, err := s.Log.Extents(ctx, []Partition{p})
	if err == nil && offset >= extents[p].Start {
		err = readUntil(ctx, s.Log, map[Partition]int64{p: offset}, func(b Batch) (done bool) {
			if len(b.Records) > 0 && b.Records[0].Offset == offset {
				r := b.Records[0]
				r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
				for i := range r.Headers {
					r.Headers[i].Value = bytes.Clone(r.Headers[i].Value)
				}
				found = &r
			}
			return b.Next > offset
		})
	}
	if err == nil && found == nil {
		err = fmt.Errorf("the row is at offset %d of %s, which retention or compaction has removed; the app's state does not hold its columns", offset, p)
	}
	if err != nil {
		return nil, nil, err
	}
	batch := []Batch{{Partition: p, Records: []row.Record{*found}}}
	err = (&Engine{Plan: s.Plan, Schemas: s.Schemas}).resolveSchemas(ctx, batch)
	return found, batch[0].schemas, err
}
