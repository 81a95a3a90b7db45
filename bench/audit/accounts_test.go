package audit

import (
	"slices"
	"testing"

	"weir/app"
	"weir/bench/oracle"
	"weir/changelog"
)

// Of three rows, the first has surely reached the dedup. The others, one a duplicate, may be waiting.
func TestOnlyRowsOnTheirWayMayLackAnOutcome(t *testing.T) {
	a, err := app.Parse("app.yaml", []byte("name: t\nsources: {in: {time: {from: t, delay: 0s}}}\nstreams: {s: {from: in, dedup: {by: [id], within: 1m}, to: out}}"))
	if err != nil {
		t.Fatal(err)
	}
	o, err := oracle.New(a, oracle.Options{Partitions: map[string]int{"in": 1}, Cut: &oracle.Cut{Settled: map[string][]int64{"s.dedup": {1000}}}})
	if err != nil {
		t.Fatal(err)
	}
	for offset, value := range []string{`{"id":1,"t":1}`, `{"id":2,"t":2}`, `{"id":2,"t":3}`} {
		if err := o.Input(&oracle.Record{Topic: "in", Offset: int64(offset), Value: []byte(value)}); err != nil {
			t.Fatal(err)
		}
	}
	expected, err := o.Finish()
	if err != nil {
		t.Fatal(err)
	}
	defer expected.Close()
	for committed, want := range map[changelog.Counts][]string{
		{Used: 1, Emitted: 1}:               {},
		{Used: 2, Duplicate: 1, Emitted: 2}: {},
		{Used: 3, Emitted: 2}:               {"used: 3 committed, 1 to 2 recomputed"},
		{Used: 2, Duplicate: 2, Emitted: 2}: {"duplicate: 2 committed, 0 to 1 recomputed", "3 rows came in, and 4 have an outcome"},
		{Emitted: 1}:                        {"used: 0 committed, 1 to 2 recomputed", "3 rows came in, and 0 have an outcome"},
	} {
		if got := reconcile(a, expected, map[string]changelog.Counts{"in": {Read: 3}, "s": committed})[1].Faults; !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", committed, got, want)
		}
	}
}
