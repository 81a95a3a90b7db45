package topology

import (
	"strings"
	"testing"

	"weir/changelog"
)

func TestWhichEditsABackfillAllows(t *testing.T) {
	const (
		first = "name: t\nsources: {e: {}}\nstreams:\n  old: {from: e, to: old}\n" +
			"  pairs: {from: e, backfill: earliest, join: {with: e, using: [k], before: 1s, after: 0s}, to: pairs}\n"
		added = first + "  s: {from: e, backfill: earliest, select: {n: count(*)}, to: s}\n"
	)
	commitOf := func(file string, h changelog.History, b *changelog.Backfill) []Stored {
		c := changelog.Commit{Position: changelog.Position{Shape: plan(t, file, nil).Shape, History: h, Next: 9}}
		c.Sources, c.Counts, c.Backfill = map[string]changelog.Reading{
			"e": {},
		}, map[string]changelog.Counts{
			"old": {},
		}, b
		return []Stored{{Input: "e", Commit: c}}
	}
	before := commitOf(first, changelog.History{}, nil)
	history := plan(t, added, nil).Edit(before).History
	if _, has := history.Backfills["s"]; !has || len(history.Backfills) != 1 {
		t.Fatalf("it backfills %v", history.Backfills)
	}
	open := commitOf(added, history, &changelog.Backfill{Streams: []string{"s"}})
	joined := commitOf(added, history, &changelog.Backfill{Streams: []string{"s"}, Joined: true})
	cancelled := plan(t, first, nil).Edit(open)
	if cancelled.Conflict() != "" || cancelled.Reverts == "" {
		t.Errorf("going back gave %+v", cancelled)
	}
	for _, c := range []struct {
		stored     []Stored
		file, want string
	}{
		{open, added, ""},
		{open, added + "  more: {from: e, to: more}", "s is still being backfilled"},
		{joined, added + "  more: {from: e, to: more}", ""},
		{commitOf(first, cancelled.History, nil), added, "what it had of its backfill is gone"},
		{before, added + "  u: {from: e, backfill: 2026-03-02, to: u}", "more than one time"},
		{
			before, strings.Replace(first, "from: e, to", "from: [e, u], to", 1) + "  u: {from: e, backfill: earliest}",
			"old is not new",
		},
	} {
		if got := plan(t, c.file, nil).Edit(c.stored).Conflict(); (got == "") != (c.want == "") ||
			!strings.Contains(got, c.want) {
			t.Errorf("%s\ngave %q, want %q", c.file, got, c.want)
		}
	}
}
