package flink

import (
	"fmt"
	"slices"
)

// departure is a way in which Flink departs from the standard. docs/rows.md has them under "Against other engines".
type departure string

const (
	noBacktracking departure = "a greedy name gives no row back"
	endsFirst      departure = "the match that ends first wins"
	sameRows       departure = "of matches with the same rows, any wins"
	heldBack       departure = "of matches that wait for an earlier beginning, any wins"
)

// explain goes through a key's rows as Flink does, and returns the departures that lead to its matches.
// It fails if Flink has a match that they do not allow, or lacks one that they do.
func (s search) explain(flink []string) (map[departure]bool, error) {
	needed := map[departure]bool{}
	unexplained := slices.Clone(flink)
	for start := 0; start < len(s.rows); start++ {
		ways := s.ways(s.rows[start:], nil, 0, 0)
		if len(ways) > 0 && s.needsBacktracking(ways[0]) {
			needed[noBacktracking] = true
		}
		ways = slices.DeleteFunc(ways, s.needsBacktracking)
		if len(ways) == 0 {
			continue
		}

		i := slices.IndexFunc(ways, func(way []step) bool { return slices.Contains(unexplained, s.measure(way)) })
		if i < 0 {
			return nil, fmt.Errorf("no match begins at row %d", start)
		}
		chosen := ways[i]
		shortest := slices.MinFunc(ways, func(a, b []step) int { return len(a) - len(b) })
		switch {
		case len(chosen) > len(shortest):
			if !s.earlierOneIsOpen(start, start+len(chosen)-1) {
				return nil, fmt.Errorf("the match at row %d is not the first to end", start)
			}
			needed[heldBack] = true
		case len(chosen) < len(ways[0]):
			needed[endsFirst] = true
		case i > 0:
			needed[sameRows] = true
		}

		at := slices.Index(unexplained, s.measure(chosen))
		unexplained = slices.Delete(unexplained, at, at+1)
		if !s.nextRow {
			start += len(chosen) - 1
		}
	}
	if len(unexplained) > 0 {
		return nil, fmt.Errorf("%q are too many", unexplained)
	}
	return needed, nil
}

// needsBacktracking says whether the row after those of a greedy name meets that name's condition too.
// Flink then misses the match, even if the name has all the rows that its bound allows.
func (tr trial) needsBacktracking(match []step) bool {
	taken := 0
	for _, e := range tr.pattern {
		for taken < len(match) && match[taken].name == e.name {
			taken++
		}
		if !e.isGreedyInFlink() {
			continue
		}
		// If no row follows, Flink tries the match's last.
		tried := slices.Clone(match[:min(taken+1, len(match))])
		tried[len(tried)-1].name = e.name
		if e.condition.holds(tried) {
			return true
		}
	}
	return false
}

// earlierOneIsOpen says whether a match that began before start can have taken every row before end.
func (s search) earlierOneIsOpen(start, end int) bool {
	for earlier := range start {
		if s.takesAll(s.rows[earlier:end], nil, 0, 0) {
			return true
		}
	}
	return false
}

// takesAll is like ways, for a match that need not be whole when the rows end.
func (s search) takesAll(rows []event, match []step, i, taken int) bool {
	if i == len(s.pattern) {
		return false
	}
	if len(match) == len(rows) {
		return true
	}
	e := s.pattern[i]
	if longer, ok := s.take(rows, match, e); ok && taken < e.most && s.takesAll(rows, longer, i, taken+1) {
		return true
	}
	return taken >= e.least && s.takesAll(rows, match, i+1, 0)
}
