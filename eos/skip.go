package eos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"weir/changelog"
	"weir/topology"
)

// Skip is what `weir skip` does to one task. With no Gaps, it only sets the group's offset back to the task's.
type Skip struct {
	Input Partition
	// From is where the task stands, and To where it goes on.
	From, To int64
	Gaps     changelog.Skips
	// MovedTo is the group's offset, if something else has moved that.
	MovedTo *int64
}

// PlanSkips changes nothing. It finds the tasks that cannot go on from their last commits, and those that are
// behind their chosen offsets.
func PlanSkips(
	ctx context.Context,
	log Log,
	plan *topology.Plan,
	commits map[Partition]changelog.Commit,
	chosen map[Partition]int64,
) (skips []Skip, err error) {
	inputs := slices.Collect(maps.Keys(commits))
	offsets, err := log.Committed(ctx, inputs, false)
	if err != nil {
		return nil, err
	}
	extents, err := log.Extents(ctx, inputs)
	if err != nil {
		return nil, err
	}
	for _, input := range inputsOf(plan.Stages...) {
		c, committed := commits[input]
		if !committed {
			continue
		}
		s := Skip{Input: input, From: c.Next, To: c.Next}
		if offset, ok := offsets[input]; ok && offset.At != c.Published {
			s.MovedTo = &offset.At
		}
		if err := s.plan(plan.StageOf(input.Topic), c, extents[input], chosen); err != nil {
			return nil, err
		}
		if len(s.Gaps) > 0 || s.MovedTo != nil {
			skips = append(skips, s)
		}
	}
	return skips, nil
}

func (s *Skip) plan(stage *topology.Stage, c changelog.Commit, input Extent, chosen map[Partition]int64) error {
	recreated := !sameTopic(c.InputID, input.TopicID)
	replaced := recreated || c.Next > input.End
	switch {
	case c.Flushed:
		return stopf(resetFix, "the app was flushed, so it reads no more input")
	case stage.Shuffled != nil && (replaced || c.Next < input.Start):
		return stopf(resetFix, "%s has lost records, which are part of the app's state", s.Input)
	case stage.Shuffled != nil:
		return nil
	case replaced && !outlivesItsLog(stage, c):
		return stopf(resetFix, "%s was created again or cut short, and the app's state needs what it held", s.Input)
	case recreated:
		s.MovedTo = nil
		s.goOnAt(input.Start, changelog.Replaced)
	case replaced:
		s.goOnAt(input.End, changelog.Replaced)
	case c.Next < input.Start:
		s.goOnAt(input.Start, changelog.Deleted)
	}
	to, isChosen := chosen[s.Input]
	if !isChosen && s.MovedTo != nil {
		to = min(*s.MovedTo, input.End)
	}
	if to > s.To {
		s.goOnAt(to, changelog.Chosen)
	}
	if _, ok := c.Skips.With(s.Gaps, input.Start); !ok {
		return stopf("wait until retention has removed the oldest of them",
			"%s still has the records of %d earlier skips, which is the limit", s.Input, changelog.MaxSkips)
	}
	return nil
}

func (s *Skip) goOnAt(offset int64, cause changelog.SkipCause) {
	s.Gaps = append(s.Gaps, changelog.Skip{From: s.To, To: offset, Cause: cause})
	s.To = offset
}

// outlivesItsLog reports whether a task can go on when its input's offsets are given out anew.
// A table's rows point into the log, and so does input that some step has yet to catch up on.
func outlivesItsLog(stage *topology.Stage, c changelog.Commit) bool {
	return stage.Shuffled == nil && !stage.ReadsTable() && len(c.Gaps) == 0
}

// Skip commits all the skips in one transaction. The engine's Log must keep instances out of the group.
func (e *Engine) Skip(ctx context.Context, skips []Skip) error {
	byInput := map[Partition]Skip{}
	var tasks []Partition
	for _, s := range skips {
		byInput[s.Input] = s
		tasks = append(tasks, s.Input)
	}
	now := time.Now().UnixMilli()
	return e.amend(ctx, amendment{tasks: tasks, adjust: func(t *task, input Extent) error {
		return t.skip(byInput[t.input], input, now)
	}})
}

func (t *task) skip(s Skip, input Extent, now int64) error {
	head := t.ledger.Head()
	if head.Record == nil || head.Commit.Next != s.From {
		return fmt.Errorf("the app's position in %s is no longer the one that was shown", t.input)
	}
	t.changed = true
	gaps := slices.Clone(s.Gaps)
	for i := range gaps {
		gaps[i].Clock = now
	}
	at := &t.position
	at.Skips, _ = at.Skips.With(gaps, input.Start) // the plan has checked that
	// Rule 12: an offset that waits for the panes of earlier records goes on waiting.
	if at.Published == at.Next {
		at.Published = s.To
	}
	at.Next = s.To
	if len(gaps) > 0 && gaps[0].Cause == changelog.Replaced {
		at.Published = s.To
		at.InputID = input.TopicID
		at.Recreated = true
		t.Rewind(gaps[0].To)
	}
	t.PassOver(at.Skips)
	return nil
}

// skipFix is the way on from input that is lost.
const skipFix = "run `weir skip` on the app to go on without those records and keep its state, or " + resetFix

// replacedFix is for a task whose input was created again, or cut short.
func (t *task) replacedFix() string {
	if !outlivesItsLog(t.stage, t.ledger.Head().Commit) {
		return resetFix
	}
	return "run `weir skip` on the app to go on in the topic as it is now and keep its state, or " + resetFix
}

// deletedFix is for a task whose unread input was deleted.
func (t *task) deletedFix() string {
	if t.stage.Shuffled != nil {
		return "raise the topic's retention, and " + resetFix
	}
	return "raise the topic's retention, and " + skipFix
}

// movedFix is for a task whose group offset something else has moved.
func (t *task) movedFix(to int64) string {
	at := t.position
	if to > at.Next && t.stage.Shuffled == nil {
		return fmt.Sprintf("set it back to %d, or %s", at.Published, skipFix)
	}
	return fmt.Sprintf("set it back to %d, which `weir skip` does, or %s", at.Published, resetFix)
}
