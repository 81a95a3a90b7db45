package changelog

import (
	"fmt"
	"slices"
)

// SkipCause says why a task did not read some of its input.
type SkipCause string

// The causes of a Skip.
const (
	// Deleted records were removed before the task had read them.
	Deleted SkipCause = "deleted"
	// Chosen records were passed over on the operator's word.
	Chosen SkipCause = "chosen"
	// Replaced says that the topic was created again, or cut short. From is an offset of the log as it was, and To
	// one of the log as it is.
	Replaced SkipCause = "replaced"
)

// Skip is input that `weir skip` has taken a task past: the offsets from From up to To.
type Skip struct {
	From  int64     `json:"from"`
	To    int64     `json:"to"`
	Cause SkipCause `json:"cause"`
	Clock int64     `json:"clock"` // the wall time
}

// String says what is lost.
func (s Skip) String() string {
	offsets := fmt.Sprintf("the %d offsets from %d to %d", s.To-s.From, s.From, s.To-1)
	if s.To-s.From == 1 {
		offsets = fmt.Sprint("offset ", s.From)
	}
	switch s.Cause {
	case Replaced:
		return fmt.Sprintf("whatever the topic had from offset %d on, before it was created again or cut short", s.From)
	case Deleted:
		return offsets + ", deleted before being read"
	}
	return offsets + ", passed over by choice"
}

// MaxSkips keeps a commit record small.
const MaxSkips = 64

// Skips is a task's skips, the oldest first.
type Skips []Skip

// Current returns those whose offsets are of the log as it is now.
func (skips Skips) Current() Skips {
	for i, s := range slices.Backward(skips) {
		if s.Cause == Replaced {
			return skips[i+1:]
		}
	}
	return skips
}

// After returns the first offset from this one on that was not skipped.
func (skips Skips) After(offset int64) int64 {
	for _, s := range skips.Current() {
		if s.From <= offset && offset < s.To {
			offset = s.To
		}
	}
	return offset
}

// Has reports whether an offset was skipped.
func (skips Skips) Has(offset int64) bool { return skips.After(offset) != offset }

// With adds skips. To stay within MaxSkips it forgets the oldest, and reports false if the partition, which begins
// at start, still has records of those.
func (skips Skips) With(more Skips, start int64) (_ Skips, ok bool) {
	all := slices.Concat(skips, more)
	kept := all[max(len(all)-MaxSkips, 0):]
	current := all.Current()
	forgotten := current[:max(len(current)-len(kept), 0)]
	return kept, !slices.ContainsFunc(forgotten, func(s Skip) bool { return s.To > start })
}
