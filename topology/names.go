package topology

import (
	"fmt"
	"slices"
	"strings"

	"weir/internal/suggest"
)

// UnknownNames describes each name in the app that no record has had, among those that these
// tasks have read since they were made. It waits for that many records of each source that could have the name.
// sure is false while a name is still waiting.
func (p *Plan) UnknownNames(tasks []*Task, records int) (warnings []string, sure bool) {
	seen, decoded, overflowed := map[string][]string{}, map[string]int{}, map[string]bool{}
	for _, t := range tasks {
		for _, s := range t.sources {
			names, all := s.decoder.Names()
			seen[s.Name], overflowed[s.Name] = append(seen[s.Name], names...), overflowed[s.Name] || !all
			decoded[s.Name] += s.decoder.Decoded()
		}
	}
	sure = true
	for _, guess := range p.App.Guesses {
		var names []string
		for _, source := range guess.Sources {
			names = append(names, seen[source]...)
		}
		switch {
		case slices.Contains(names, guess.Name) || slices.ContainsFunc(guess.Sources, func(s string) bool { return overflowed[s] }):
		case slices.ContainsFunc(guess.Sources, func(s string) bool { return decoded[s] < records }):
			sure = false
		default:
			fix := "check its spelling, or if it is just rare, declare it in the source's fields"
			if similar, ok := suggest.Closest(guess.Name, names); ok {
				fix = fmt.Sprintf("did you mean %q?", similar)
			}
			warnings = append(warnings, fmt.Sprintf("%s: no record read from %s has the field %q, so it is null; %s",
				guess.At, strings.Join(guess.Sources, " or "), guess.Name, fix))
		}
	}
	return warnings, sure
}
