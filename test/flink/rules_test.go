package flink

import (
	"slices"
	"strings"
)

// search finds one key's matches by the standard's rules, trying each way in the order of preference.
type search struct {
	trial
	rows []event
}

func (s search) matches() (found []string) {
	for start := 0; start < len(s.rows); {
		ways := s.ways(s.rows[start:], nil, 0, 0)
		if len(ways) == 0 {
			start++
			continue
		}
		found = append(found, s.measure(ways[0]))
		if s.nextRow {
			start++
		} else {
			start += len(ways[0])
		}
	}
	return found
}

// ways lists the matches that go on from one so far, which has given that many rows to the pattern's element i.
func (s search) ways(rows []event, match []step, i, taken int) [][]step {
	if i == len(s.pattern) {
		return [][]step{match}
	}
	e := s.pattern[i]
	var staying, leaving [][]step
	if longer, ok := s.take(rows, match, e); ok && taken < e.most {
		staying = s.ways(rows, longer, i, taken+1)
	}
	if taken >= e.least {
		leaving = s.ways(rows, match, i+1, 0)
	}
	if e.reluctant {
		return append(leaving, staying...)
	}
	return append(staying, leaving...)
}

// take adds the next row to a match as that element, if it may be one.
func (s search) take(rows []event, match []step, e element) ([]step, bool) {
	if len(match) == len(rows) {
		return nil, false
	}
	next := rows[len(match)]
	longer := append(slices.Clone(match), step{next, e.name})
	return longer, next.time-rows[0].time < s.within && e.condition.holds(longer)
}

func (tr trial) measure(match []step) string {
	var values []string
	for _, m := range tr.measures {
		values = append(values, spell(m.of(match)))
	}
	return strings.Join(values, " ")
}
