package topology

import (
	"slices"

	"weir/changelog"
)

// A step that catches up reads old records under a later file, which may accept what an earlier one refused.
// Nothing says which those were, so a replay must not lead any record of that stretch to the step.

// noteCatchUp keeps one stretch for each set of steps, which covers all that they have had.
func (t *Task) noteCatchUp(steps []string, from, until int64) {
	if from >= until {
		return
	}
	var others []changelog.CatchUp
	for _, c := range t.caughtUp {
		if slices.Equal(c.Steps, steps) {
			from = min(from, c.From)
			until = max(until, c.Until)
		} else {
			others = append(others, c)
		}
	}
	others = append(others, changelog.CatchUp{Steps: steps, From: from, Until: until})
	t.caughtUp = others
}

// CaughtUp returns a stream after the route that has read a record again, or "". It takes that partition's commit.
func (r *Route) CaughtUp(c changelog.Commit, offset int64) (stream string) {
	for _, stretch := range c.CaughtUp {
		// A stream that caught up too has refused the record then, so those after it have not had it.
		alongside := r.entry != nil && slices.ContainsFunc(stretch.Steps, func(step string) bool {
			return streamOf(step) == r.entry.Stream.Name
		})
		if alongside || offset < stretch.From || offset >= stretch.Until {
			continue
		}
		for _, step := range stretch.Steps {
			g := gap{Gap: changelog.Gap{Steps: []string{step}}}
			if g.leadsToSteps(r.start) {
				return streamOf(step)
			}
		}
	}
	return ""
}
