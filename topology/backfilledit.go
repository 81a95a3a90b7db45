package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/watermark"
)

// editBackfills adds to the history the streams that this edit is to backfill, and returns what it must refuse.
func (p *Plan) editBackfills(e *Edit, stored []Stored) (refusals []Change) {
	h := &e.History
	for _, s := range stored {
		maps.Copy(h.Backfills, s.Commit.History.Backfills)
	}
	for _, stream := range slices.Sorted(maps.Keys(h.Backfills)) {
		if cause, fix := p.interruption(e, stream, stored); cause != "" {
			refusals = append(refusals, Change{Stream: stream, Fate: Refused, Detail: cause, Fix: fix})
		}
	}
	ranAlready := func(s Stored) bool { return p.isMeaning(s.Commit.Shape.Meaning) && s.Commit.History.Edits == h.Edits }
	if len(stored) == 0 || slices.ContainsFunc(stored, ranAlready) {
		return refusals
	}
	added := p.toBackfill(e, stored)
	for _, step := range p.steps {
		if _, is := added[step.Stream.Name]; !is {
			continue
		}
		if cause, fix := p.backfillObstacle(step, added, stored); cause != "" {
			cause = p.App.Position(step.Stream.Name, "backfill") + ": " + cause
			refusals = append(refusals, Change{Stream: step.Stream.Name, Fate: Refused, Detail: cause, Fix: fix})
		}
	}
	maps.Copy(h.Backfills, added)
	return refusals
}

// isBackfilling reports whether some task has yet to finish a stream's backfill.
func isBackfilling(stream string, stored []Stored) bool {
	return slices.ContainsFunc(stored, func(s Stored) bool {
		c := s.Commit
		_, known := c.History.Backfills[stream]
		return !known && len(c.Sources) > 0 || c.Backfill.Open() && slices.Contains(c.Backfill.Streams, stream)
	})
}

// interruption allows no edit during a backfill but one that removes its streams, whose names are then retired.
func (p *Plan) interruption(e *Edit, stream string, stored []Stored) (cause, fix string) {
	h := &e.History
	beganOtherwise := slices.ContainsFunc(stored, func(s Stored) bool {
		_, known := s.Commit.History.Backfills[stream]
		return known && !p.isMeaning(s.Commit.Shape.Meaning)
	})
	switch planned := p.hasStream(stream); {
	case planned && slices.Contains(h.Retired, stream):
		return stream + " was removed by an earlier edit, and what it had of its backfill is gone",
			"give the stream another name"
	case !isBackfilling(stream, stored):
	case planned && beganOtherwise:
		return stream + " is still being backfilled", "run the file that added it until that is done, as with --drain"
	case !planned:
		retired := []string{stream}
		for _, s := range stored {
			retired = slices.AppendSeq(retired, maps.Keys(s.Commit.Shape.Steps))
		}
		retired = slices.DeleteFunc(retired, func(step string) bool { return streamOf(step) != stream })
		h.Retired = sortedSet(append(retired, h.Retired...))
	}
	return "", ""
}

// hasRun reports whether an earlier file had a stream.
func hasRun(stream string, stored []Stored) bool {
	return slices.ContainsFunc(stored, func(s Stored) bool {
		steps := slices.Collect(maps.Keys(s.Commit.Shape.Steps))
		for _, parked := range s.Commit.Parked {
			steps = slices.AppendSeq(steps, maps.Keys(parked.Shape.Steps))
		}
		_, counted := s.Commit.Counts[stream]
		return counted || slices.ContainsFunc(steps, func(step string) bool { return streamOf(step) == stream })
	})
}

// toBackfill returns the new streams that have a `backfill`, and all that read those, with its time.
func (p *Plan) toBackfill(e *Edit, stored []Stored) map[string]int64 {
	added := map[string]int64{}
	for _, step := range p.steps {
		s := step.Stream
		if _, earlier := e.History.Backfills[s.Name]; s.Backfill != nil && !earlier && !hasRun(s.Name, stored) {
			added[s.Name] = max(*cmp.Or(s.Backfill.At, new(int64)), 0)
			continue
		}
		for _, in := range step.Node.AllInputs() {
			if from, is := added[streamOf(in.Name)]; is && in.Stream != nil {
				added[s.Name] = from
			}
		}
	}
	return added
}

// backfillObstacle requires that a step can get all its rows from Kafka, and gives them to no older stream.
func (p *Plan) backfillObstacle(step *Step, added map[string]int64, stored []Stored) (cause, fix string) {
	name := step.Stream.Name
	switch times := slices.Collect(maps.Values(added)); {
	case hasRun(name, stored):
		return name + " is not new, but would read a stream that is backfilled", "give it a new name"
	case slices.ContainsFunc(stored, func(s Stored) bool { return s.Commit.Flushed }):
		return "the app was flushed, so " + name + " cannot be backfilled", "give the app a new name"
	case slices.Min(times) != slices.Max(times):
		return "this edit has more than one time for `backfill`", "give them one time, or add them one after the other"
	}
	for _, origin := range slices.Concat(step.Node.RowOrigins(), step.Node.BuffersBefore()) {
		if _, alongside := added[streamOf(origin.Name)]; origin.Stream != nil && !alongside {
			const cause = "%s is to be backfilled, but reads %s, which cannot give its earlier rows again"
			return fmt.Sprintf(cause, name, origin.Stream.Name),
				fmt.Sprintf("add a copy of %s with a new name and `backfill`, and read that", origin.Stream.Name)
		}
	}
	return "", ""
}

// noteBackfills describes those that have yet to be finished.
func (p *Plan) noteBackfills(e *Edit, stored []Stored) {
	for _, s := range p.App.Streams {
		if from, is := e.History.Backfills[s.Name]; is && isBackfilling(s.Name, stored) {
			start := "the earliest record"
			if from > 0 {
				start = watermark.Format(from)
			}
			detail := "it is backfilled from " + start + ", while the other streams go on"
			e.note(Change{Stream: s.Name, Fate: Added, Detail: detail})
		}
	}
}

func isBackfilled(h changelog.History, s *app.Stream) bool {
	_, is := h.Backfills[s.Name]
	return is
}
