package test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"weir/internal/audit"
	"weir/internal/audit/oracle"
)

// rowByRow has each frame, a match and a process, with steps before and after them.
const rowByRow = `
name: @app
commit_interval: 10ms
functions:
  code: |
    def on_row(row, state, out):
        out.timer(row["_time"] // 4000 * 4000 + 4000)
        return (state or 0) + row["v"]
    def on_timer(time, state, out):
        out.emit({"total": state})
sources:
  events: {topic: @events, time: {from: t, delay: 2s}}
streams:
  recent: {from: events, over: {per: [k], last: 4s}, select: {k: k, t: t, total: sum(v), before: lag(t)}, to: @recent}
  once: {from: events, dedup: {by: [k, t], within: 3s}}
  three: {from: once, over: {per: [k], rows: 3}, select: {t: t, n: first(t)}, to: @three}
  runs:
    from: events
    match: {per: [k], pattern: a+ b, define: {a: t % 5 < 3, b: t % 5 > last(a.t) % 5}, within: 6s}
    select: {k: k, t: t, n: count(a.*), total: sum(v)}
    to: @runs
  busy: {from: runs, window: {tumbling: 10s}, select: {n: sum(n)}, to: @busy}
  ticks: {from: events, process: {per: [k], on_row: on_row, on_timer: on_timer}, to: @ticks}
`

// bounded are the outputs of rowByRow that do not depend on all earlier rows.
var bounded = []string{"recent", "three", "runs", "busy"}

func (w *world) feedUnruly(random *rand.Rand, from, to, partitions int) {
	w.Helper()
	for second := from; second < to; second += 10 {
		w.produce(w.unrulyEvents(random, second, second+10, partitions)...)
	}
}

func (w *world) requireJudged(r *audit.Report, topics ...string) {
	w.Helper()
	for _, topic := range topics {
		if tally := r.Topics[w.prefix+topic]; tally.Exact == 0 {
			w.Errorf("nothing of %s was judged: %+v", topic, tally)
		}
	}
}

func TestAuditOfRowByRowStepsWhileTheyRunAndAfterAFlush(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, partitions int) {
		random := rand.New(rand.NewPCG(1, uint64(partitions)))
		a := w.setUp(rowByRow, partitions)
		running := w.start(a, how{})
		for round := range 3 {
			w.feedUnruly(random, 30*round, 30*(round+1), partitions)
			if r, text := w.auditReport(a, audit.Options{}); r.Verdict == audit.NotExact {
				w.Fatal(text)
			}
		}
		running.stop()
		w.drain(a, how{})
		w.requireJudged(w.auditGives(a, audit.Options{}, audit.Exact, nil, "waiting"), append(bounded, "ticks")...)

		w.drain(a, how{flush: true})
		if r := w.auditGives(a, audit.Options{}, audit.Exact, nil); r.Unchecked+r.Undetermined > 0 {
			w.Errorf("not all was judged: %+v", r.Tally)
		}
		for _, topic := range []string{"recent", "runs", "ticks"} {
			w.produce(w.recordOf(topic, `{"k":"k0","total":-1}`))
		}
		if r := w.auditGives(a, audit.Options{}, audit.NotExact, nil); r.Extra != 3 {
			w.Errorf("three stray records gave %+v", r.Tally)
		}
	})
}

func TestAuditOfRowByRowStepsAfterRetention(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, partitions int) {
		a := w.setUp(rowByRow, partitions)
		w.feedUnruly(rand.New(rand.NewPCG(2, uint64(partitions))), 0, 150, partitions)
		w.drain(a, how{})
		w.removeBefore("events", 0, 20)
		r := w.auditGives(a, audit.Options{}, audit.Inconclusive, nil,
			"Any key of ticks may remember removed input", "Results of recent that removed rows could have changed")
		w.requireJudged(r, bounded...)
	})
}

func TestAuditOfRowByRowStepsAfterEdits(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, partitions int) {
		random := rand.New(rand.NewPCG(3, uint64(partitions)))
		template := rowByRow
		w.setUp(template, partitions)
		const added = "\n  added: {from: events, over: {per: [k], last: 9s}, select: {n: count(*), t: t}, to: @added}"
		for round, edit := range [][]string{{}, {"to: @ticks}", "to: @ticks}" + added}, {`+ row["v"]`, `- row["v"]`}} {
			template = edited(template, edit...)
			a := w.load(template)
			w.feedUnruly(random, 60*round, 60*(round+1), partitions)
			w.drain(a, how{})
			if round > 0 {
				r := w.auditGives(a, audit.Options{}, audit.Inconclusive, nil, "Any key of ticks may remember pre-edit")
				w.requireJudged(r, append(bounded, "added")...)
			}
		}
	})
}

func TestAuditOfRowsThatAreAnsweredAtOnce(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
sources:
  events: {topic: @events, time: {from: t, delay: 5s}, partitioned_by: [k]}
streams:
  spent: {from: events, over: {per: [k], last: 10s, wait: false}, select: {spent: sum(v)}, to: @out}
`, 1)
	for _, event := range []string{`"t":3,"v":2`, `"t":1,"v":1`, `"t":14,"v":4`, `"t":2,"v":8`} {
		w.produce(w.recordOf("events", `{"k":1,`+event+`}`))
	}
	w.drain(a, how{})
	w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 3}, "app.late": {Exact: 1}})
}

func TestAuditSaysWhichRowsAMatchRefused(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
sources:
  events: {topic: @events, time: {from: t, delay: 0s}}
streams:
  repeats:
    from: events
    match: {per: [k], pattern: "a any*? b", define: {b: v = a.v}, within: 1m}
    select: {k: k, rows: count(*)}
    to: @out
`, 1)
	// Each open match keeps one value, so 1 MiB has no room for all of them.
	for i := range 40 {
		w.produce(w.recordOf("events", fmt.Sprintf(`{"k":1,"t":%d,"v":"%d%s"}`, i, i, strings.Repeat("x", 30_000))))
	}
	for _, event := range []string{`"k":2,"t":41`, `"k":2,"t":42`, `"k":1,"t":200`, `"k":1,"t":201`} {
		w.produce(w.recordOf("events", `{"v":1,`+event+`}`))
	}
	w.drain(a, how{flush: true})
	w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 2}}, "their keys had too many open matches")
}

func TestExplainOfARowThatWaitsForTheWatermark(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(rowByRow, 1)
	w.feed(0, 20, 1)
	w.drain(a, how{})
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	for at, want := range map[time.Duration]string{10: `result: {"k":"k1","t":10`, 19: "it waits for the watermark"} {
		q := oracle.Question{
			Stream:     "recent",
			Group:      []string{"k1"},
			Time:       (at * time.Second).Milliseconds(),
			MaxPanes:   9,
			MaxRecords: 9,
		}
		e, err := w.Explain(ctx, a, q)
		w.must(err)
		var text strings.Builder
		e.WriteText(&text)
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q; got\n%s", want, text.String())
		}
	}
}
