package audit

import (
	"fmt"
	"slices"

	"weir/bench/oracle"
	"weir/changelog"
)

// CompareCounts describes each source and stream whose committed counts are not the recomputed ones.
func CompareCounts(expected oracle.Counts, committed map[string]changelog.Counts) []string {
	differences := []string{}
	for name, want := range expected.Sources {
		c := committed[name]
		if got := (oracle.SourceCounts{Read: c.Read, Skipped: c.Skipped, Dead: c.Dead}); got != want {
			differences = append(differences, fmt.Sprintf("the source %s committed %+v, and its input gives %+v", name, got, want))
		}
	}
	for name, want := range expected.Streams {
		c := committed[name]
		if got := (oracle.StreamCounts{Used: c.Used, Filtered: c.Filtered, Late: c.Late, Dead: c.Dead, Emitted: c.Emitted, DeadPanes: c.DeadPanes}); got != want {
			differences = append(differences, fmt.Sprintf("the stream %s committed %+v, and its input gives %+v", name, got, want))
		}
	}
	slices.Sort(differences)
	return differences
}
