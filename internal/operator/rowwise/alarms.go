package rowwise

import (
	"math"

	"weir/internal/state"
)

// Alarms has at most one event time for each entry of a table, in one of its words.
type Alarms struct {
	entries *state.Table
	word    int
	// An entry of the timeline that its table no longer has under that time is stale.
	timeline *state.Timeline
}

// unset is a word with no alarm. Any other has a time with its top bit turned over.
const unset = 0

// NewAlarms takes an empty table.
func NewAlarms(entries *state.Table, word int) Alarms {
	return Alarms{entries: entries, word: word, timeline: entries.NewTimeline(nil)}
}

func (a Alarms) timeOf(entry int) int64 { return int64(a.entries.Words(entry)[a.word] ^ 1<<63) }

// RingBy sets an entry's alarm, unless it has one that rings no later. That spares most rows any work here.
func (a Alarms) RingBy(entry int, at int64) {
	word := &a.entries.Words(entry)[a.word]
	if *word != unset && a.timeOf(entry) <= at {
		return
	}
	*word = uint64(at) ^ 1<<63
	a.entries.MarkDirty(entry)
	a.timeline.Push(at, entry)
}

// Due reports whether one may ring by a limit.
func (a Alarms) Due(limit int64) bool {
	first := a.timeline.First()
	return first <= limit && first != math.MaxInt64
}

// Ring clears the first, and returns its entry. That is -1 if it was stale.
func (a Alarms) Ring() (entry int) {
	at := a.timeline.First()
	entry = a.timeline.Pop()
	if !a.entries.Has(entry) || a.timeOf(entry) != at {
		return -1
	}
	a.entries.Words(entry)[a.word] = unset
	a.entries.MarkDirty(entry)
	return entry
}

// Restored must follow a restore.
func (a Alarms) Restored() {
	for entry := range a.entries.Loaded() {
		if a.entries.Words(entry)[a.word] != unset {
			a.timeline.Push(a.timeOf(entry), entry)
		}
	}
}
