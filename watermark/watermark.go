// Package watermark tracks how far event time has come. Times are milliseconds since the epoch.
package watermark

import (
	"math"
	"slices"

	"weir/internal/row"
)

const (
	// None is the watermark of a partition that nothing has been read from.
	None int64 = math.MinInt64
	// End is the watermark of input that has been declared finished.
	End int64 = math.MaxInt64
)

// Format spells a watermark for people.
func Format(watermark int64) string {
	switch watermark {
	case None:
		return "none"
	case End:
		return "end"
	}
	return row.Time(watermark).String()
}

// Source is the watermark of one source partition: its highest event time, less the delay,
// unless idleness has raised it further.
type Source struct {
	Current  int64
	Highest  int64
	Disorder Disorder
	delay    int64
}

// NewSource returns the watermark of a partition that nothing has been read from.
func NewSource(delay int64) Source { return Source{Current: None, Highest: None, delay: delay} }

// Stamp returns the watermark as it stood before a record with this time, then moves it.
func (s *Source) Stamp(time int64) int64 {
	stamp := s.Current
	s.Current, s.Highest = max(stamp, time-s.delay), max(s.Highest, time)
	s.Disorder.add(s.Highest - time)
	return stamp
}

// Senders holds what a shuffle's receiver has heard from each task of each sending stage.
type Senders map[string][]int64

// Expect adds a stage's tasks. Until it is heard from, a task holds the minimum at None.
func (s Senders) Expect(stage string, tasks int) { s[stage] = slices.Repeat([]int64{None}, tasks) }

// Restore takes what had been heard. A task that has been added since stays at None.
func (s Senders) Restore(stored map[string][]int64) {
	for stage, tasks := range s {
		copy(tasks, stored[stage])
	}
}

// Hear records a sender's watermark. It reports false for a sender that is not expected.
func (s Senders) Hear(stage string, task uint64, watermark int64) bool {
	if task >= uint64(len(s[stage])) {
		return false
	}
	s[stage][task] = max(s[stage][task], watermark)
	return true
}

// Lowest returns the minimum over all senders. Its cost grows with their number.
func (s Senders) Lowest() int64 {
	lowest := End
	for _, tasks := range s {
		lowest = min(lowest, slices.Min(tasks))
	}
	return lowest
}
