package eos

import (
	"context"
	"maps"
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/topology"
)

// beginSources applies each source's `start` to the tasks that have never committed.
func (e *Engine) beginSources(ctx context.Context, tasks []*task, extents map[Partition]Extent) error {
	for _, stage := range e.Plan.Stages {
		if !slices.ContainsFunc(stage.Sources, func(s *app.Source) bool { return s.Start != app.Start{} }) {
			continue
		}
		fresh, err := e.firstRunTasks(ctx, stage, tasks)
		if err == nil && len(fresh) > 0 {
			err = e.beginStage(ctx, stage, fresh, extents)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// firstRunTasks leaves out the partitions that were added after the first run, which are read whole.
func (e *Engine) firstRunTasks(ctx context.Context, stage *topology.Stage, tasks []*task) (map[Partition]*task, error) {
	fresh, first := map[Partition]*task{}, stage.Tasks
	for _, t := range tasks {
		if t.stage != stage {
			continue
		}
		// A task remembers the count even when the group's offsets have expired.
		if first = min(first, t.position.FirstPartitions); t.ledger.Head().Record == nil {
			fresh[t.input] = t
		}
	}
	if len(fresh) == 0 {
		return fresh, nil
	}
	offsets, err := e.Log.Committed(ctx, inputsOf(stage), false)
	if err != nil {
		return nil, err
	}
	for _, offset := range offsets {
		if pointer, ours, _ := changelog.ParsePointer(offset.Metadata); ours {
			first = min(first, pointer.FirstPartitions)
		}
	}
	maps.DeleteFunc(fresh, func(p Partition, _ *task) bool { return int(p.Index) >= first })
	return fresh, nil
}

func (e *Engine) beginStage(ctx context.Context, stage *topology.Stage, fresh map[Partition]*task, extents map[Partition]Extent) error {
	partitions := slices.Collect(maps.Keys(fresh))
	ends, err := e.Log.Ends(ctx, partitions)
	if err != nil {
		return err
	}
	for p, t := range fresh {
		// It commits at once, or a crash would move `latest` on.
		t.position.Next, t.changed = extents[p].End, true
	}
	for _, s := range stage.Sources {
		var found map[Partition]int64
		if s.Start.At != nil {
			// No record is older than the epoch, and Kafka gives negative times other meanings.
			if found, err = e.Log.OffsetsAt(ctx, partitions, max(*s.Start.At, 0)); err != nil {
				return err
			}
		}
		for p, t := range fresh {
			start := extents[p].End
			if at, ok := found[p]; ok && at >= 0 {
				start = at
			} else if s.Start.Latest {
				// The records of an open transaction are yet to come.
				start = max(ends[p].Stable, extents[p].Start)
			} else if s.Start.At == nil {
				start = extents[p].Start
			}
			t.Begin(s, start)
			t.position.Next = min(t.position.Next, start)
			t.position.Published = t.position.Next
		}
	}
	return nil
}
