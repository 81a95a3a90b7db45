package oracle

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

// revised returns revisions of the pane [0s, 10s), from triples of number, kind and total.
func revised(spelled ...string) (list []Record) {
	for _, text := range spelled {
		var number, kind, total string
		must(fmt.Sscan(text, &number, &kind, &total))
		list = append(list, output("out", "", fmt.Sprintf(
			`{"window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:00:10Z","total":%s,"_revision":%s,"_kind":%q}`,
			total,
			number,
			kind,
		)))
	}
	return list
}

const earlyAndCorrected = "window: {tumbling: 10s, early: 1s}, select: {total: sum(v)}, late: {do: correct, within: 10s}"

var (
	onlyOut = CheckOptions{only: []string{"out"}}
	// The filtered records move the watermark.
	correctedInput = records(
		0,
		`{"t":1,"v":1}`,
		`{"t":2,"v":2}`,
		`{"t":19.999}`,
		`{"t":3,"v":4}`,
		`{"t":20}`,
		`{"t":4,"v":8}`,
	)
)

func TestChainsOfRevisions(t *testing.T) {
	e := compute(t, oneStream("where: v > 0, "+earlyAndCorrected), Options{}, correctedInput)
	wantOutput(t, e, "out - {00:00,00:10,total:7,_revision:1,_kind:final}", notice("late", "s", 5, reasonLate))
	wantCountsBetween(
		t,
		e,
		"s",
		StreamCounts{Used: 3, Filtered: 2, Late: 1, Emitted: 1},
		StreamCounts{Used: 3, Filtered: 2, Late: 1, Emitted: 5},
	)
	wantTallies(t, e, []doctored{
		{"at once", onlyOut, revised("1 final 7"), Tally{Exact: 1}},
		{
			"in steps, read in any order",
			onlyOut,
			revised("4 correction 7.0", "1 early 1", "3 final 3", "2 early 3"),
			Tally{Exact: 1},
		},
		{"none", onlyOut, nil, Tally{Missing: 1}},
		{"never closed", onlyOut, revised("1 early 7"), Tally{Missing: 1}},
		{"a gap", onlyOut, revised("1 early 1", "3 final 7"), Tally{Missing: 1}},
		{"not from 1", onlyOut, revised("2 final 7"), Tally{Missing: 1}},
		{"from 0", onlyOut, revised("0 early 1", "1 final 7"), Tally{Wrong: 1}},
		{"a repeat", onlyOut, revised("1 final 3", "1 final 3", "2 correction 7"), Tally{Duplicated: 1}},
		{"a number used again", onlyOut, revised("1 early 1", "1 early 3", "2 final 7"), Tally{Wrong: 1}},
		{"a wrong last", onlyOut, revised("1 final 7", "2 correction 15"), Tally{Wrong: 1}},
		{"no correction", onlyOut, revised("1 final 3"), Tally{Wrong: 1}},
		{"final twice", onlyOut, revised("1 final 3", "2 final 7"), Tally{Wrong: 1}},
		{"early after final", onlyOut, revised("1 final 3", "2 early 3", "3 correction 7"), Tally{Wrong: 1}},
		{"no known kind", onlyOut, revised("1 soon 7"), Tally{Wrong: 1}},
		{
			"a correction too many",
			onlyOut,
			revised("1 final 3", "2 correction 7", "3 correction 7"),
			Tally{Duplicated: 1},
		},
		{
			"more revisions than rows",
			onlyOut,
			revised("1 early 1", "2 early 1", "3 early 1", "4 early 1", "5 early 1", "6 final 7"),
			Tally{Duplicated: 1},
		},
		{
			"another window",
			onlyOut,
			append(revised("1 final 7"), edited(revised("1 early 1")[0], ":10Z", ":20Z")),
			Tally{Exact: 1, Extra: 1},
		},
	})
	wantTallies(
		t,
		compute(
			t,
			oneStream(
				"where: v > 0, window: {tumbling: 10s}, select: {total: sum(v)}, late: {do: correct, within: 10s}",
			),
			Options{},
			correctedInput,
		),
		[]doctored{{"early without early", onlyOut, revised("1 early 1", "2 final 7"), Tally{Wrong: 1}}},
	)
}

func TestEarlyPanesOfOpenWindows(t *testing.T) {
	wantTallies(t, compute(t, oneStream(earlyAndCorrected), Options{}, correctedInput[:2]), []doctored{
		{name: "none yet"},
		{name: "some", output: revised("1 early 1", "2 early 3"), want: Tally{Unchecked: 1}},
		{name: "a repeat", output: revised("1 early 1", "1 early 1"), want: Tally{Duplicated: 1}},
		{name: "closed too soon", output: revised("1 final 3"), want: Tally{Extra: 1}},
	})
	// An early pane of a session ends sooner than the final one.
	growing := edited(revised("1 early 1")[0], ":10Z", ":08Z")
	wantTallies(
		t,
		compute(
			t,
			oneStream("window: {session: 8s, early: 1s}, select: {total: sum(v)}"),
			flushed,
			records(0, `{"t":0,"v":1}`, `{"t":2,"v":2}`),
		),
		[]doctored{
			{name: "grown", output: append(revised("2 final 3"), growing), want: Tally{Exact: 1}},
			{
				name:   "not grown",
				output: []Record{edited(revised("1 final 3")[0], ":10Z", ":08Z")},
				want:   Tally{Wrong: 1},
			},
		},
	)
}

func TestCorrectionsOfALiveApp(t *testing.T) {
	body := oneStream("where: v > 0, " + earlyAndCorrected)
	cut := func(settled int64, drained bool) Options {
		return Options{Cut: &Cut{Settled: map[string][]int64{"s": {settled}}, Drained: drained}}
	}
	wantTallies(t, compute(t, body, cut(19_999, false), correctedInput), []doctored{
		{"on its way", onlyOut, revised("1 final 3"), Tally{Unchecked: 1}},
		{"there", onlyOut, revised("1 final 3", "2 correction 7"), Tally{Exact: 1}},
	})
	for _, o := range []Options{cut(20_000, false), cut(19_999, true)} {
		wantTallies(
			t,
			compute(t, body, o, correctedInput),
			[]doctored{{"overdue", onlyOut, revised("1 final 3"), Tally{Wrong: 1}}},
		)
	}
	wantTallies(t, compute(t, body, cut(math.MinInt64, false), correctedInput[:3]), []doctored{
		{"not yet closed", onlyOut, revised("1 early 1"), Tally{Unchecked: 1}},
		{"closed wrongly", onlyOut, revised("1 final 1"), Tally{Wrong: 1}},
	})
}

var deadPane = output("t.dead", "", `{"reason":"expression","stream":"s","topic":null,"partition":null,"offset":null}`)

func TestDeadRevisions(t *testing.T) {
	failingAt := func(total string) *Expected {
		return compute(
			t,
			oneStream(
				"where: v > 0, window: {tumbling: 10s}, select: {total: 12 / (sum(v) - "+total+")}, late: {do: correct, within: 10s}",
			),
			Options{},
			correctedInput[:5],
		)
	}
	wantTallies(t, failingAt("3"), []doctored{
		{
			name:   "the first is dead",
			output: append(revised("1 correction 3"), deadPane),
			want:   Tally{Exact: 1, Unchecked: 1},
		},
		{name: "the first is never made", output: revised("1 final 3"), want: Tally{Exact: 1}},
		{
			name:   "more dead than revisions",
			output: append(revised("1 final 3"), deadPane, deadPane, deadPane),
			want:   Tally{Exact: 1, Unchecked: 2, Extra: 1},
		},
	})
	wantTallies(t, failingAt("7"), []doctored{
		{
			name:   "the last is dead",
			output: append(revised("1 final -3", "2 withdrawn null"), deadPane),
			want:   Tally{Exact: 2},
		},
		{
			name:   "and not reported",
			output: revised("1 final -3", "2 withdrawn null"),
			want:   Tally{Exact: 1, Missing: 1},
		},
		{name: "and not withdrawn", output: append(revised("1 final -3"), deadPane), want: Tally{Exact: 1, Wrong: 1}},
		{"withdrawn with its result", onlyOut, revised("1 final -3", "2 withdrawn -3"), Tally{Wrong: 1}},
		{"withdrawn though never out", onlyOut, revised("1 withdrawn null"), Tally{Duplicated: 1}},
	})
}

func TestRunningAggregates(t *testing.T) {
	rows := func(key string, totals ...int) (list []Record) {
		for i, total := range totals {
			list = append(list, output("out", key, fmt.Sprintf(`{"k":%q,"total":%d}`, key, total)))
			list[i].Offset = int64(i)
		}
		return list
	}
	input := records(
		0,
		`{"k":"a","t":9,"v":1}`,
		`{"k":"a","t":1,"v":2}`,
		`{"k":"b","t":1,"v":4}`,
		`{"k":"b","t":1,"v":-9}`,
		`{"k":"c","t":1,"v":0}`,
	)
	body := oneStream("group_by: [k], select: {total: sum(v)}, having: total > 0")
	e := compute(t, body, Options{}, input)
	backwards := rows("a", 1, 3)
	slices.Reverse(backwards)
	wantTallies(t, e, []doctored{
		{name: "the last only", output: rows("a", 3), want: Tally{Exact: 1}},
		{name: "read backwards", output: backwards, want: Tally{Exact: 1}},
		{
			name:   "an earlier row passed having",
			output: append(rows("a", 3), rows("b", 4)...),
			want:   Tally{Exact: 1, Wrong: 1},
		},
		{name: "stale", output: rows("a", 3, 1), want: Tally{Wrong: 1}},
		{name: "replayed", output: rows("a", 1, 3, 3), want: Tally{Duplicated: 1}},
		{name: "none", want: Tally{Missing: 1}},
		{name: "never passed having", output: append(rows("a", 3), rows("c", 0)...), want: Tally{Exact: 1, Wrong: 1}},
		{name: "no such group", output: append(rows("a", 3), rows("d", 1)...), want: Tally{Exact: 1, Extra: 1}},
	})
	// The second row of a has the stamp 9s.
	live := func(settled int64) *Expected {
		return compute(t, body, Options{Cut: &Cut{Settled: map[string][]int64{"s": {settled}}}}, input)
	}
	wantTallies(t, live(9000), []doctored{{name: "on its way", output: rows("a", 1), want: Tally{Exact: 1}}})
	wantTallies(t, live(9001), []doctored{{name: "overdue", output: rows("a", 1), want: Tally{Wrong: 1}}})
}

func TestAPaneThatFailsHasOnlyEarlyRevisions(t *testing.T) {
	e := compute(
		t,
		oneStream("window: {tumbling: 10s, early: 1s}, select: {total: 2 / (sum(v) - 3)}"),
		flushed,
		correctedInput[:2],
	)
	wantTallies(t, e, []doctored{
		{"early", onlyOut, revised("1 early -1", "2 withdrawn null"), Tally{Exact: 1}},
		{"left standing", onlyOut, revised("1 early -1"), Tally{Wrong: 1}},
		{"final", onlyOut, revised("1 final -1", "2 withdrawn null"), Tally{Extra: 1}},
	})
}

func TestRunsThatShareAStart(t *testing.T) {
	e := compute(
		t,
		oneStream("window: {count: 1, early: 1s}, select: {total: sum(v)}"),
		flushed,
		records(0, `{"t":0,"v":1}`, `{"t":0,"v":2}`),
	)
	runs := func(spelled ...string) (list []Record) {
		for _, r := range revised(spelled...) {
			list = append(list, edited(r, ":10Z", ":00Z"))
		}
		return list
	}
	wantTallies(t, e, []doctored{
		{name: "both", output: runs("1 final 2", "1 final 1"), want: Tally{Exact: 2}},
		{name: "one twice", output: runs("1 final 2", "1 final 2"), want: Tally{Exact: 1, Wrong: 1}},
	})
}

func TestARunningAggregateWhoseKeyChanges(t *testing.T) {
	e := compute(
		t,
		timedSource+"streams: {s: {from: in, select: {n: count(*)}, to: {topic: out, key: [n]}}}",
		Options{},
		at("1", "2"),
	)
	first := output("out", "1", `{"n":1}`)
	last := output("out", "2", `{"n":2}`)
	first.Partition = 1
	wantTallies(t, e, []doctored{{name: "on two partitions", output: []Record{first, last}, want: Tally{Exact: 1}}})
}
