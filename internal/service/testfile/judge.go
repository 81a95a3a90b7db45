package testfile

import (
	"maps"
	"slices"
	"strings"
	"time"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
)

// Difference is how one topic differs from what was expected.
type Difference struct {
	Topic      string   `json:"topic"`
	Missing    []string `json:"missing"`
	Unexpected []string `json:"unexpected"`
	// ManyCommits says that it differs only with a commit after every record.
	ManyCommits bool `json:"many_commits,omitempty"`
}

// Judge compares the messages of each topic with the expected rows.
func (c *Case) Judge(written map[string][]Message) []Difference {
	var differences []Difference
	for _, topic := range slices.Sorted(maps.Keys(c.expect)) {
		expected, actual := c.expect[topic], written[topic]
		if c.latestBy[topic] != nil {
			actual = c.latest(topic, actual)
		}
		d := Difference{Topic: topic, Missing: []string{}, Unexpected: []string{}}
		partners := pairUp(expected, actual)
		paired := map[int]bool{}
		facts := factsNamedIn(expected)
		for i, partner := range partners {
			paired[partner] = true
			if partner < 0 {
				d.Unexpected = append(d.Unexpected, actual[i].describe(facts))
			}
		}
		for i, want := range expected {
			if !paired[i] {
				d.Missing = append(d.Missing, string(want.AppendJSON(nil)))
			}
		}
		if len(d.Missing)+len(d.Unexpected) > 0 {
			differences = append(differences, d)
		}
	}
	return differences
}

// instant gives RFC 3339 text its one spelling in UTC.
func instant(v row.Value) row.Value {
	if v.Kind() == row.KindText {
		if t, err := time.Parse(time.RFC3339Nano, v.String()); err == nil {
			return row.Text(t.UTC().Format(time.RFC3339Nano))
		}
	}
	return v
}

// pairUp returns the expected row of each message, or -1. Rows name different fields and
// some are loose, so the first fit could take another row's only message: this is a maximum matching.
func pairUp(rows []row.Value, messages []Message) []int {
	var expected, actual []fields
	for _, want := range rows {
		expected = append(expected, expectedFields(want, len(messages) > 0 && messages[0].isLine))
	}
	for _, m := range messages {
		actual = append(actual, m.fields())
	}
	candidates := findCandidates(expected, actual)
	partners := slices.Repeat([]int{-1}, len(actual))
	visited := make([]int, len(actual))
	var place func(want, round int) bool
	place = func(want, round int) bool {
		fits := func(i int) bool { return visited[i] != round && matchesRow(expected[want], actual[i]) }
		for _, mustBeFree := range []bool{true, false} {
			for _, i := range candidates[want] {
				if partners[i] < 0 == mustBeFree && fits(i) {
					visited[i] = round
					if mustBeFree || place(partners[i], round) {
						partners[i] = want
						return true
					}
				}
			}
		}
		return false
	}
	for want := range expected {
		place(want, want+1)
	}
	return partners
}

// findCandidates lists the messages that equal each expected row in its plain fields.
func findCandidates(expected, actual []fields) [][]int {
	indexes := map[string]map[string][]int{} // by the fields' names, then by their values
	candidates := make([][]int, len(expected))
	for e, want := range expected {
		var plain []string
		for name, v := range want {
			if v.Kind() != row.KindJSON {
				plain = append(plain, name)
			}
		}
		slices.Sort(plain)
		names := strings.Join(plain, "\x00")
		if indexes[names] == nil {
			indexes[names] = map[string][]int{}
			for i, got := range actual {
				key := got.identity(plain)
				indexes[names][key] = append(indexes[names][key], i)
			}
		}
		candidates[e] = indexes[names][want.identity(plain)]
	}
	return candidates
}

func matchesRow(want, got fields) bool {
	for name, v := range want {
		if name == "_key" && v.Kind() == row.KindJSON {
			if !isKey(v, got[name]) {
				return false
			}
		} else if !matches(v, got[name]) {
			return false
		}
	}
	return true
}

// isKey reports whether a key's text spells an object, in any order of its members.
func isKey(want, got row.Value) bool { return row.Order(want, loosely(got)) == 0 }

func matches(want, got row.Value) bool {
	about := want.Member("about")
	within := want.Member("within")
	if about.Kind() == row.KindNumber && within.Kind() == row.KindNumber && got.Kind() == row.KindNumber {
		return row.Order(got, row.Add(about, within)) <= 0 && row.Order(row.Add(got, within), about) >= 0
	}
	opener := want.String()[:min(want.Size(), 1)]
	if want.Kind() != row.KindJSON || got.Kind() != row.KindJSON || opener != "{" && opener != "[" {
		return row.Order(instant(want), instant(got)) == 0
	}
	if !strings.HasPrefix(got.String(), opener) {
		return false
	}
	if opener == "[" {
		return slices.EqualFunc(elementsOf(want), elementsOf(got), matches)
	}
	members := fieldsOf(got)
	for name, raw := range jsonscan.Items(want.String()) {
		if !matches(row.FromJSON(raw), members[name]) {
			return false
		}
	}
	return true
}

func elementsOf(array row.Value) (elements []row.Value) {
	for _, raw := range jsonscan.Items(array.String()) {
		elements = append(elements, row.FromJSON(raw))
	}
	return elements
}
