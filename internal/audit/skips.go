package audit

import (
	"fmt"
	"slices"

	"weir/changelog"
	"weir/internal/audit/oracle"
)

func skippedRanges(c changelog.Commit) (ranges []oracle.Offsets) {
	for _, s := range c.Skips.Current() {
		ranges = append(ranges, oracle.Offsets{From: s.From, To: s.To})
	}
	return ranges
}

// describeSkips says which input the app was told to go without.
func (c *cut) describeSkips() (notes []string) {
	for p, commit := range c.after {
		for _, s := range commit.Skips {
			const note = "A skip at %s left a gap in %s: %s. The results and the counts are judged without it."
			notes = append(notes, fmt.Sprintf(note, spell(s.Clock), p, s))
		}
	}
	slices.Sort(notes)
	return notes
}
