package audit

import (
	"fmt"
	"slices"

	"weir/changelog"
	"weir/internal/audit/oracle"
)

// CompareCounts describes each committed count that is not the recomputed one, or not in its range.
func CompareCounts(expected oracle.Counts, committed map[string]changelog.Counts) []string {
	differences := []string{}
	for name, want := range expected.Sources {
		for _, fault := range sourceFaults(committed[name], want) {
			differences = append(differences, "the source "+name+", "+fault)
		}
	}
	for name := range expected.Streams {
		for _, fault := range streamFaults(committed[name], expected, name) {
			differences = append(differences, "the stream "+name+", "+fault)
		}
	}
	slices.Sort(differences)
	return differences
}

func sourceFaults(got changelog.Counts, want oracle.SourceCounts) []string {
	return slices.Concat(
		outside("read", got.Read, want.Read, want.Read),
		outside("skipped", got.Skipped, want.Skipped, want.Skipped),
		outside("dead", got.Dead, want.Dead, want.Dead))
}

func streamFaults(got changelog.Counts, expected oracle.Counts, name string) []string {
	least, most := expected.Least[name], expected.Streams[name]
	return slices.Concat(
		changeFaults(got, expected, name),
		outside("used", got.Used, least.Used, most.Used),
		outside("filtered", got.Filtered, least.Filtered, most.Filtered),
		outside("duplicate", got.Duplicate, least.Duplicate, most.Duplicate),
		outside("late", got.Late, least.Late, most.Late),
		outside("dead", got.Dead, least.Dead, most.Dead),
		outside("emitted", got.Emitted, least.Emitted, most.Emitted),
		outside("dead panes", got.DeadPanes, least.DeadPanes, most.DeadPanes))
}

// changeFaults is for the counts that only changing rows have.
func changeFaults(got changelog.Counts, expected oracle.Counts, name string) (faults []string) {
	changes := got.Added + got.Replaced + got.Withdrawn
	want, changing := expected.Changing[name]
	switch {
	case !changing:
	case changes > got.Emitted, changes < got.Emitted && !want.MayPredate:
		faults = []string{
			fmt.Sprintf("emitted: %d committed, and %d added, replaced or withdrawn", got.Emitted, changes),
		}
	case changes == got.Emitted && want.Rows != nil:
		faults = outside("added less withdrawn", got.Added-got.Withdrawn, want.Rows.Least, want.Rows.Most)
	}
	if want.Conflicts != nil {
		faults = append(faults, outside("conflicts", got.Conflicts, want.Conflicts.Least, want.Conflicts.Most)...)
	}
	return faults
}

// outside describes a count that is out of its range, and returns nothing for one that is in it.
func outside(count string, got, least, most int64) []string {
	if got >= least && got <= most {
		return nil
	}
	want := fmt.Sprint(least)
	if most >= oracle.Countless {
		want = fmt.Sprintf("at least %d", least)
	} else if least < most {
		want = fmt.Sprintf("%d to %d", least, most)
	}
	return []string{fmt.Sprintf("%s: %d committed, %s recomputed", count, got, want)}
}
