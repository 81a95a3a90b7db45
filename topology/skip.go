package topology

import (
	"slices"

	"weir/app"
	"weir/changelog"
)

// PassOver tells the task which input was skipped. A step that catches up does not get that either.
func (t *Task) PassOver(skips changelog.Skips) { t.skips = skips }

// Rewind says that the input's offsets from this one on will be given to other records.
func (t *Task) Rewind(offset int64) {
	for _, f := range t.feeds {
		f.start = min(f.start, offset)
	}
	t.parked = slices.Clone(t.parked)
	for i := range t.parked {
		t.parked[i].Next = min(t.parked[i].Next, offset)
	}
}

// ReadsTable reports whether a table is among the stage's sources.
func (s *Stage) ReadsTable() bool {
	return slices.ContainsFunc(s.Sources, func(source *app.Source) bool { return source.Table != nil })
}
