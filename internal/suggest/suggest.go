// Package suggest finds what a misspelt name probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Fix proposes the known name closest to name, or else lists the known names.
func Fix(name string, known []string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	best, bestDistance := "", min(len(name)/3+2, len(name))
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "there is none to choose from"
	}
	return "use one of: " + strings.Join(known, ", ")
}
