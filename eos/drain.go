package eos

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"weir/changelog"
	"weir/internal/base/wait"
	"weir/topology"
)

// drainPoll is how often a drain asks for the group's offsets.
const drainPoll = 25 * time.Millisecond

var errDrained = errors.New("drained")

// drainGoal is where each stage must get to: the sources' ends at the start, then each
// shuffle's end once its senders have got to theirs.
// The goroutine that awaits it adds the shuffles' ends, and the session reads them.
type drainGoal struct {
	plan  *topology.Plan
	log   Log
	flush bool

	mu   sync.Mutex
	ends map[Partition]Extent
}

func (g *drainGoal) end(p Partition) (Extent, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	end, known := g.ends[p]
	return end, known
}

// reached is true for a shuffle whose end is not known yet: it is waiting for a commit of its senders.
func (g *drainGoal) reached(t *task) bool {
	end, known := g.end(t.input)
	return t.Flushed() || !known || t.hasRead(end.End) && !t.backfilling()
}

// flushAt returns the offset at which a task's input is declared finished, or -1. The goal may be nil.
func (g *drainGoal) flushAt(input Partition) int64 {
	if g == nil || !g.flush || g.plan.StageOf(input.Topic).Shuffled != nil {
		return -1
	}
	end, _ := g.end(input)
	return end.End
}

// newDrainGoal reads the sources' ends.
func newDrainGoal(ctx context.Context, plan *topology.Plan, log Log, flush bool) (*drainGoal, error) {
	var sources []Partition
	for _, stage := range plan.Stages {
		if stage.Shuffled == nil {
			sources = append(sources, inputsOf(stage)...)
		}
	}
	ends, err := log.Extents(ctx, sources)
	if err != nil {
		return nil, err
	}
	g := &drainGoal{plan: plan, log: log, flush: flush, ends: ends}
	if err := g.refuseFlushedApp(ctx); err != nil {
		return nil, err
	}
	return g, nil
}

// await returns errDrained when the group has committed up to the goal. It outlasts errors.
func (g *drainGoal) await(ctx context.Context) error {
	for _, stage := range g.plan.Stages {
		for done, _ := g.drained(ctx, stage); !done; done, _ = g.drained(ctx, stage) {
			if err := wait.For(ctx, drainPoll); err != nil {
				return err
			}
		}
	}
	return errDrained
}

// drained reports whether a stage has committed up to its goal. Its senders must have.
func (g *drainGoal) drained(ctx context.Context, stage *topology.Stage) (bool, error) {
	inputs := inputsOf(stage)
	if _, known := g.end(inputs[0]); !known {
		ends, err := g.log.Extents(ctx, inputs)
		if err != nil {
			return false, err
		}
		g.mu.Lock()
		maps.Copy(g.ends, ends)
		g.mu.Unlock()
	}
	offsets, err := g.log.Committed(ctx, inputs, false)
	if err != nil {
		return false, err
	}
	for _, input := range inputs {
		end, _ := g.end(input)
		offset := offsets[input]
		pointer, ours, _ := changelog.ParsePointer(offset.Metadata)
		done := ours && offset.At >= end.End // an empty partition must commit too, to send its watermark
		if g.flush && stage.Shuffled == nil {
			done = pointer.Finished
		}
		// After an edit or an upgrade, a task may have to read input again. Its first commit says so.
		if !done || pointer.Backfilling || pointer.Meaning != g.plan.Shape.Meaning {
			return false, nil
		}
	}
	return true, nil
}

// refuseFlushedApp lets an interrupted flush finish, and a completed one be repeated,
// but does not pass over input that came after a completed one.
func (g *drainGoal) refuseFlushedApp(ctx context.Context) error {
	if !g.flush {
		return nil
	}
	offsets, err := g.log.Committed(ctx, inputsOf(g.plan.Stages...), false)
	if err != nil {
		return err
	}
	var refusal error
	for _, input := range inputsOf(g.plan.Stages...) {
		if pointer, _, _ := changelog.ParsePointer(offsets[input].Metadata); !pointer.Finished {
			return nil
		}
		if end, source := g.end(input); source && offsets[input].At < end.End {
			refusal = stopf(resetFix, "the app was flushed, and %s has had records since", input)
		}
	}
	return refusal
}
