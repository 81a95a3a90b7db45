package state

import (
	"cmp"
	"math"
	"slices"
)

// Timeline gives a table's entries in the order of a time. It is not stored: a restore builds it again.
// It is a heap with four children to a node, and unlike container/heap does not allocate for each push.
type Timeline struct{ heap []Timed }

// Timed is an entry with a time.
type Timed struct {
	Time  int64
	Entry int
}

// First returns the earliest time, or the largest int64 if there is no entry.
func (l *Timeline) First() int64 {
	if len(l.heap) == 0 {
		return math.MaxInt64
	}
	return l.heap[0].Time
}

// Push adds an entry.
func (l *Timeline) Push(time int64, entry int) {
	l.heap = append(l.heap, Timed{})
	at := len(l.heap) - 1
	for ; at > 0 && l.heap[(at-1)/4].Time > time; at = (at - 1) / 4 {
		l.heap[at] = l.heap[(at-1)/4]
	}
	l.heap[at] = Timed{time, entry}
}

// Pop takes out the entry with the earliest time.
func (l *Timeline) Pop() (entry int) {
	n := len(l.heap) - 1
	entry, last, at := l.heap[0].Entry, l.heap[n], 0
	for first := 1; first < n; first = 4*at + 1 {
		least := first
		for child := first + 1; child < min(first+4, n); child++ {
			if l.heap[child].Time < l.heap[least].Time {
				least = child
			}
		}
		if l.heap[least].Time >= last.Time {
			break
		}
		l.heap[at], at = l.heap[least], least
	}
	l.heap[at] = last
	l.heap = l.heap[:n]
	return entry
}

// Recency gives a table's entries in the order in which they were last touched. It is not stored.
type Recency struct {
	links []link // a ring, by entry number plus one; 0 joins its two ends
}

type link struct{ older, newer int32 }

// Oldest returns the entry that was touched longest ago, or -1.
func (r *Recency) Oldest() int {
	if r.links == nil {
		return -1
	}
	return int(r.links[0].newer) - 1
}

// Add makes an entry that is not in the order the newest.
func (r *Recency) Add(entry int) {
	for len(r.links) <= entry+1 {
		r.links = append(r.links, link{})
	}
	at, newest := int32(entry+1), r.links[0].older
	r.links[at] = link{older: newest}
	r.links[newest].newer, r.links[0].older = at, at
}

// Remove takes an entry out of the order.
func (r *Recency) Remove(entry int) {
	l := r.links[entry+1]
	r.links[l.older].newer, r.links[l.newer].older = l.newer, l.older
}

// Rebuild orders a restored table by the time of each entry's last touch.
func (r *Recency) Rebuild(t *Table, touched func(entry int) int64) {
	for _, entry := range slices.SortedFunc(t.All(), func(a, b int) int { return cmp.Compare(touched(a), touched(b)) }) {
		r.Add(entry)
	}
}
