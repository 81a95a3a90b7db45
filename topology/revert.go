package topology

import (
	"maps"
	"slices"
	"strings"

	"weir/changelog"
)

// Files have no order of their own, so the history gives them one. An instance that still has an earlier file may
// then run only where the later one can make up for it.

// orderFiles notes the files that this one follows, or else finds what going back to it would cost.
func (p *Plan) orderFiles(e *Edit, stored []Stored) {
	h := &e.History
	goesBack := slices.ContainsFunc(h.Earlier, p.isMeaning)
	for _, s := range stored {
		old := s.Commit.Shape
		added := onlyIn(p.Shape, old)
		removed := onlyIn(old, p.Shape)
		switch changed := slices.Concat(removed, added); {
		case len(changed) == 0 || p.isMeaning(old.Meaning):
		case !goesBack:
			h.Earlier = append(h.Earlier, old.Meaning)
			if len(removed) > 0 || !p.canCatchUp(added, s.Commit) {
				h.Barred = append(h.Barred, old.Meaning)
			}
		case slices.ContainsFunc(h.Barred, p.isMeaning):
			e.Reverts = "this file is an earlier version of the app, and running it now would lose or repeat results of " + strings.Join(
				changed,
				", ",
			)
		}
	}
	h.Earlier, h.Barred = sortedSet(h.Earlier), sortedSet(h.Barred)
}

// RevertFix is what to do about Edit.Reverts.
const RevertFix = "start this instance with the later file, or to go back on purpose, run this one with --revert"

// onlyIn lists the steps of one shape that another lacks.
func onlyIn(shape, other changelog.Shape) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(shape.Steps)), func(name string) bool {
		_, both := other.Steps[name]
		return both
	})
}

// canCatchUp reports whether steps that are added after a commit could make up for a time in which its file runs again.
// They can if they get all their rows from Kafka, and take over nothing from a stream of that file.
func (p *Plan) canCatchUp(added []string, c changelog.Commit) bool {
	for _, name := range added {
		step := p.step(name)
		_, _, parked := c.ShapeWith(name)
		if _, existed := c.Counts[step.Stream.Name]; existed && !parked {
			return false
		}
		if keyedInputOutside(step, added) != "" || step.Stream.Backfill != nil && !parked {
			return false
		}
	}
	for name := range c.Counts {
		if _, err := p.App.Source(name); err != nil && !p.hasStream(streamOf(name)) {
			return false // one of the added streams may be this under another name
		}
	}
	return true
}

// keyedInputOutside returns a keyed step whose rows a step reads, and which is not among some.
// It is "" if there is none.
func keyedInputOutside(step *Step, among []string) string {
	for _, origin := range step.Node.TimeOrigins() {
		if origin.Keyed() && !slices.Contains(among, origin.Name) {
			return origin.Name
		}
	}
	return ""
}

func streamOf(step string) string {
	stream, _, _ := strings.Cut(step, ".")
	return stream
}

func (p *Plan) hasStream(name string) bool {
	return slices.ContainsFunc(p.steps, func(s *Step) bool { return s.Stream.Name == name })
}
