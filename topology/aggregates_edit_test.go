package topology

import (
	"strings"
	"testing"

	"weir/changelog"
)

// fateAfter edits an app that has read up to 15 s, and returns what becomes of the stream s or else its first refusal.
func fateAfter(t *testing.T, streams, old, edited string, counts changelog.Counts) string {
	t.Helper()
	file := "name: t\nsources: {e: {time: {from: t}}, f: {}}\ntables: {u: {key: [k]}}\nstreams:\n" + streams
	before := plan(t, file, nil)
	c := changelog.Commit{Position: changelog.Position{Shape: before.Shape, Next: 1}}
	c.Sources = map[string]changelog.Reading{"e": {Highest: 15_000}}
	c.Counts = map[string]changelog.Counts{"s": counts}
	e := plan(t, strings.Replace(file, old, edited, 1), nil).Edit([]Stored{{Input: "e", Commit: c}})
	change := e.Refusal()
	if change == nil {
		change = &e.Changes[0]
	}
	return string(change.Fate) + ": " + change.Detail
}

func TestWhichEditsOfAggregatesKeepTheState(t *testing.T) {
	const (
		windows  = "  s: {from: e, window: {tumbling: 10s}, group_by: [k], select: {n: count(*), x: min(v)}, to: out}\n"
		changing = "  s: {from: u, group_by: [g], select: {n: count(*), x: min(v)}, to: out}\n"
		query    = "  s: {sql: 'SELECT window_start, count(*) AS n, min(v) AS x " +
			"FROM TABLE(TUMBLE(TABLE e, DESCRIPTOR(t), INTERVAL ''10'' SECOND)) " +
			"GROUP BY window_start, window_end', to: out}\n"
		null    = "windows that start up to 1970-01-01T00:00:15Z have null for "
		depends = "depends on a new aggregate, which is null in the windows that had begun"
	)
	with := func(old, edited string) string { return strings.Replace(windows, old, edited, 1) }
	reader := func(keys string) string { return "  r: {from: s, " + keys + ", to: r}\n" }
	sums := reader("window: {tumbling: 1m}, select: {x: sum(x)}")
	for _, c := range []struct {
		streams, old, edited, want string
		dead                       int64
	}{
		{streams: windows, old: "min(v)", edited: "max(v)", want: null + "x"},
		{
			streams: with("group_by: [k], ", ""), want: null + "x",
			old: "e: {time", edited: "e: {fields: {v: number, t: timestamp}, time",
		},
		{streams: query, old: "min(v)", edited: "max(v)", want: null},
		{streams: with("to:", "top: {limit: 1, order_by: n}, to:"), old: "min(v)", edited: "max(v)", want: null + "x"},
		{streams: with("to:", "top: {limit: 1, order_by: x}, to:"), old: "min(v)", edited: "max(v)", want: depends},
		{streams: windows + reader("select: {n: sum(n)}"), old: "min(v)", edited: "max(v)", want: null + "x"},
		{streams: windows + reader("select: {x: sum(x)}"), old: "min(v)", edited: "max(v)", want: "r " + depends},
		{streams: windows + reader("dedup: {by: [x], within: 1h}"), old: "min(v)", edited: "max(v)", want: depends},
		{streams: windows + sums, old: "min(v)", edited: "max(v)", want: null + "x"},
		{streams: with("tumbling: 10s", "session: 1s") + sums, old: "min(v)", edited: "max(v)", want: depends},
		{streams: with("tumbling: 10s", "count: 5") + sums, old: "min(v)", edited: "max(v)", want: depends},
		{
			streams: strings.Replace(with("min(v)", "first(v)"), "from: e", "from: [e, f]", 1),
			old:     "count(*)", edited: `"min_by(v, w)"`, want: "the row order of s has changed",
		},
		{streams: changing, old: ", x: min(v)", want: "kept: it drops `min(\"v\")`"},
		{streams: changing, old: ", x: min(v)", dead: 1, want: "which withdrawals are of its dead rows"},
		{streams: changing, old: "min(v)", edited: "max(v)", want: "s aggregates changing rows, and `max("},
		{streams: changing, old: "group_by", edited: "where: v > 0, group_by", want: "on the way to the state of s"},
	} {
		got := fateAfter(t, c.streams, c.old, c.edited, changelog.Counts{Dead: c.dead})
		if !strings.Contains(got, c.want) {
			t.Errorf("%q for %q in\n%sgave %q", c.edited, c.old, c.streams, got)
		}
	}
}

func TestVersion1CanGainAggregatesButNotLoseThem(t *testing.T) {
	// As the release worked it out.
	released := changelog.Shape{Steps: map[string]changelog.Form{"tally": {Fingerprint: "effc234a850c56a3"}}}
	e := editFrom(planEdited(t, "most: max(v)", `a: avg(v), most: max(v), s: "min_by(k, v)"`), released)
	want := planEdited(t, "", "").Shape.Steps["tally"].Aggregates
	if got := e.History.Layouts["tally"][firstLayout]; e.Conflict() != "" || got != want {
		t.Errorf("the layout is %q, and the conflict %q", got, e.Conflict())
	}
	refusal := editFrom(planEdited(t, "max(v)", "min(v)"), released).Refusal()
	if refusal == nil || !strings.Contains(refusal.Fix, "run the earlier file once") {
		t.Errorf("got %+v", refusal)
	}
}
