package test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/app"
	"weir/eos"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
	"weir/topology"
)

// everyKind has rows, shuffled panes, panes of panes, and rows made from panes.
const everyKind = `
name: @app
commit_interval: 10ms
sources:
  events: {topic: @events, time: {from: t, delay: 2s}}
streams:
  rows: {from: events, select: {k: k, twice: v * 2}, to: @rows}
  sums: {from: events, window: {tumbling: 10s}, group_by: [k], select: {n: count(*), total: sum(v)}, to: @out}
  ratios: {from: sums, select: {k: k, ratio: total / (n - 3)}, to: @ratios}
  wide: {from: sums, window: {hopping: 40s, every: 20s}, select: {n: sum(n), inverse: 1 / (sum(n) % 3)}, to: @wide}
`

func (w *world) auditReport(a *app.App, o audit.Options) (r *audit.Report, text string) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	r, err := w.Audit(ctx, a, o)
	w.must(err)
	var b strings.Builder
	r.WriteText(&b)
	w.must(r.WriteHTML(io.Discard, "")) // so that the page meets every kind of report
	return r, b.String()
}

// auditGives requires a verdict, the tallies of some topics, and phrases in the text report.
func (w *world) auditGives(
	a *app.App,
	o audit.Options,
	verdict audit.Verdict,
	topics tallies,
	phrases ...string,
) *audit.Report {
	w.Helper()
	r, text := w.auditReport(a, o)
	ok := r.Verdict == verdict
	for topic, want := range topics {
		want.Expected = want.Exact + want.Duplicated + want.Wrong + want.Missing
		ok = ok && r.Topics[w.prefix+topic] == want
	}
	for _, phrase := range phrases {
		ok = ok && strings.Contains(text, phrase)
	}
	if !ok {
		w.Fatalf("want %s, %+v and %q; got\n%s", verdict, topics, phrases, text)
	}
	return r
}

type tallies map[string]oracle.Tally

func (w *world) recordOf(topic, value string) *kgo.Record {
	return &kgo.Record{Topic: w.prefix + topic, Value: w.text(value)}
}

// feedWithFaults gives sums 6 closed panes, 1 late record and 2 dead ones.
func (w *world) feedWithFaults() {
	w.Helper()
	w.feed(0, 25, 2)
	w.produce(
		w.recordOf("events", `{"k":"k0","t":3,"v":1}`),
		w.recordOf("events", `{"k":"k0","t":24,"v":"lots"}`),
		w.recordOf("events", `not JSON`),
	)
}

// unrulyEvents is like events, with some that are late, dead or null.
func (w *world) unrulyEvents(random *rand.Rand, from, to, partitions int) []*kgo.Record {
	records := w.events(from, to, partitions)
	for _, r := range records {
		switch random.IntN(25) {
		case 0:
			r.Value = fmt.Appendf(nil, `{"k":"k0","t":%d,"v":1}`, from-random.IntN(30))
		case 1:
			r.Value = fmt.Appendf(nil, `{"k":"k1","t":%d,"v":"lots"}`, from)
		case 2:
			r.Value = []byte("{")
		case 3:
			r.Value = nil
		}
	}
	return records
}

func (w *world) removeBefore(topic string, partition int32, offset int64) {
	w.Helper()
	w.must(w.Cluster.Trim(w.ctx, map[eos.Partition]int64{{Topic: w.prefix + topic, Index: partition}: offset}))
}

func TestAuditSeesDoctoredOutput(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 2)
	w.auditGives(a, audit.Options{}, audit.Inconclusive, nil, "never run")
	w.feedWithFaults()
	w.drain(a, how{})
	w.openTransaction(w.recordOf("out", "{}"), w.recordOf("out", "{}"))(kgo.TryAbort)
	r := w.auditGives(
		a,
		audit.Options{},
		audit.Exact,
		tallies{"out": {Exact: 6}, "app.late": {Exact: 1}, "app.dead": {Exact: 2}},
		"53 read = 52 passed on + 0 skipped + 1 dead",
		"52 in = 50 used + 0 filtered + 1 late + 1 dead; 6 emitted",
	)
	if r.Aborted != 2 {
		t.Errorf("%d aborted records, want 2", r.Aborted)
	}

	out, late, dead := w.prefix+"out", w.prefix+"app.late", w.prefix+"app.dead"
	written := w.read(out, late, dead)
	forge := func(topic string, i int, old, forged string) *kgo.Record {
		m := written[topic][i]
		return &kgo.Record{Topic: topic, Key: m.Key, Value: []byte(strings.Replace(string(m.Value), old, forged, 1))}
	}
	w.produce(
		forge(out, 0, "", ""),
		forge(out, 1, `"n":`, `"n":1`),
		w.recordOf(
			"out",
			`{"k":"k0","window_start":"1970-01-01T00:00:20Z","window_end":"1970-01-01T00:00:30Z","n":1,"total":1}`,
		),
		w.recordOf("out", "\x1b[2J\u009b\u202e\r"),
		forge(late, 0, "", ""),
		forge(late, 0, `"offset":`, `"offset":1`),
		forge(dead, 0, `"reason":"`, `"reason":"x`),
	)
	w.auditGives(
		a,
		audit.Options{},
		audit.NotExact,
		tallies{
			"out":      {Exact: 4, Duplicated: 1, Wrong: 1, Extra: 2},
			"app.late": {Duplicated: 1, Extra: 1},
			"app.dead": {Exact: 1, Wrong: 1},
		},
		`\x1b[2J\u009b\u202e\r`,
	)
	if _, text := w.auditReport(a, audit.Options{}); strings.ContainsAny(text, "\x1b\u009b\u202e\r") {
		t.Errorf("control characters in %q", text)
	}
}

// takenFor makes the audit of a accept the commits of another app as its own.
func takenFor(a, ran *app.App) *app.App {
	a.Meaning = topology.NewPlan(ran, nil).Shape.Meaning
	return a
}

// Each of these engines is broken by running another app than the audited one.
func TestAuditSeesBrokenEngines(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit   string
		want   tallies
		phrase string
	}{
		"loses panes":        {"having: k != 'k1'", tallies{"out": {Exact: 4, Missing: 2}}, "emitted: 4 committed, 6 recomputed"},
		"loses late records": {"late: drop", tallies{"out": {Exact: 6}, "app.late": {Missing: 1}}, "missing in"},
		"loses dead records": {"where: _offset != 26", tallies{"out": {Exact: 6}, "app.dead": {Exact: 1, Missing: 1}}, "dead: 0 committed, 1 recomputed"},
		"only miscounts":     {"where: t != 22", tallies{"out": {Exact: 6}}, "filtered: 2 committed, 0 recomputed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			broken := w.setUp(sums+"    "+c.edit, 2)
			w.feedWithFaults()
			w.drain(broken, how{})
			w.auditGives(takenFor(w.load(sums), broken), audit.Options{}, audit.NotExact, c.want, c.phrase)
		})
	}
}

func TestAuditIsInconclusiveWithNothingToJudge(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 2)
	w.feed(0, 5, 2)
	w.drain(a, how{})
	w.auditGives(a, audit.Options{}, audit.Inconclusive, nil, "nothing was judged")
	w.auditGives(
		w.load(strings.Replace(sums, "10s", "1s", 1)),
		audit.Options{},
		audit.Inconclusive,
		nil,
		"no longer matches the stored state",
	)
}

func TestAuditOfARunningApp(t *testing.T) {
	t.Parallel()
	for name, template := range map[string]string{
		"shuffled":       everyKind,
		"partitioned_by": strings.Replace(everyKind, "topic: @events,", "topic: @events, partitioned_by: [k],", 1),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(template, 3)
			first := w.start(a, how{id: "a"})
			second := w.start(a, how{id: "b"})
			first.awaitLog("running")
			second.awaitLog("running")
			flowing, stop := context.WithCancel(w.ctx)
			defer stop()
			fed := make(chan error, 1)
			go func() {
				var err error
				random := rand.New(rand.NewPCG(1, 2))
				for second := 0; err == nil && flowing.Err() == nil; second += 5 {
					err = w.producer.ProduceSync(w.ctx, w.unrulyEvents(random, second, second+5, 3)...).FirstErr()
					time.Sleep(5 * time.Millisecond)
				}
				fed <- err
			}()
			passes := 0
			w.eventually("enough audits have passed", func() bool {
				r, text := w.auditReport(a, audit.Options{})
				if r.Verdict == audit.NotExact {
					t.Fatalf("a false alarm:\n%s", text)
				}
				if r.Topics[w.prefix+"wide"].Exact > 0 {
					passes++
				}
				return passes == 8
			})
			stop()
			w.must(<-fed)
			first.stop()
			second.stop()
			w.drain(a, how{flush: true})
			if r, text := w.auditReport(a, audit.Options{}); r.Verdict != audit.Exact || r.Unchecked > 0 {
				t.Fatalf("after the flush:\n%s", text)
			}
		})
	}
}

// The transaction has its output in the log when the audit begins, and its offsets only later.
func TestAuditWaitsForAnOpenTransaction(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 1)
	w.feed(0, 15, 1)
	w.drain(a, how{})
	w.feed(15, 25, 1)
	wire := newTap()
	offsets := wire.hold(kmsg.TxnOffsetCommit)
	w.start(a, how{tap: wire})
	w.eventually("the output is written", offsets.hit)
	time.AfterFunc(500*time.Millisecond, offsets.release)
	w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 6}})
}

func TestAuditOfAHalfFlushedApp(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 2)
	w.feed(0, 25, 2)
	w.drain(a, how{})
	wire := newTap()
	second := wire.holdAfter(1, kmsg.EndTxn)
	in := w.start(a, how{flush: true, tap: wire})
	w.eventually("the sources are flushed, and the windows not", second.hit)
	in.crash()
	w.start(a, how{}).refuses("--drain --flush") // aborts what the crash left open
	w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 6, Unchecked: 3}}, "yet to publish")

	// A pane that is not due yet can still be wrong.
	w.produce(
		w.recordOf(
			"out",
			`{"k":"k0","window_start":"1970-01-01T00:00:20Z","window_end":"1970-01-01T00:00:30Z","n":0,"total":0}`,
		),
	)
	w.auditGives(a, audit.Options{}, audit.NotExact, tallies{"out": {Exact: 6, Wrong: 1, Unchecked: 2}})
	w.drain(a, how{flush: true})
	w.auditGives(a, audit.Options{}, audit.NotExact, tallies{"out": {Exact: 8, Wrong: 1}})
}

func TestAuditBelievesOnlyAPlausibleFuture(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(strings.Replace(sums, "delay: 0s", "delay: 0s, max_ahead: 1s", 1), 1)
	w.feed(0, 15, 1)
	// Too far ahead of the engine's clock only: not of its own timestamp, nor surely of the audit's clock.
	soon := time.Now().Add(10 * time.Second)
	ahead := w.recordOf("events", fmt.Sprintf(`{"k":"k0","t":%d,"v":1}`, soon.UnixMilli()))
	ahead.Timestamp = soon
	w.produce(ahead)
	counts := w.drain(a, how{}).counts
	want := tallies{"out": {Exact: 3}, "app.dead": {Exact: 1}}
	if counts["events"].Dead == 0 { // the machine was so slow that the time had come
		want = tallies{"out": {Exact: 6}}
	}
	w.auditGives(a, audit.Options{}, audit.Exact, want)

	w.produce(
		w.recordOf(
			"app.dead",
			`{"reason":"future","stream":null,"source":"events","topic":"@events","partition":0,"offset":2}`,
		),
	)
	want["app.dead"] = oracle.Tally{Exact: counts["events"].Dead, Extra: 1}
	w.auditGives(a, audit.Options{}, audit.NotExact, want)
}

func TestAuditOfATimeRange(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 2)
	w.feed(0, 45, 2)
	w.drain(a, how{})
	w.produce(
		w.recordOf(
			"out",
			`{"k":"k0","window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:00:10Z","n":0,"total":0}`,
		),
	)
	w.auditGives(
		a,
		audit.Options{From: new(int64(20_000)), To: new(int64(40_000))},
		audit.Exact,
		tallies{"out": {Exact: 6, Unchecked: 6}},
	)
	w.auditGives(
		a,
		audit.Options{To: new(int64(20_000))},
		audit.NotExact,
		tallies{"out": {Exact: 2, Wrong: 1, Unchecked: 9}},
	)
	w.auditGives(a, audit.Options{To: new(int64(0))}, audit.Inconclusive, nil, "nothing was judged")
}

func TestAuditAfterRetention(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 1)
	w.feed(0, 5, 1)
	w.removeBefore("events", 0, 2)
	w.produce(w.recordOf("events", `{"k":"k0","t":35,"v":1}`)) // makes the next 25 late
	w.feed(5, 75, 1)
	w.drain(a, how{})
	w.auditGives(
		a,
		audit.Options{},
		audit.Exact,
		tallies{"out": {Exact: 15}, "app.late": {Exact: 25}},
		"(as recomputed)",
	)

	w.removeBefore("events", 0, 8)
	w.auditGives(
		a,
		audit.Options{},
		audit.Exact,
		tallies{"out": {Exact: 9, Unchecked: 12}, "app.late": {Unchecked: 25}},
		"Retention has removed input",
		"start before 1970-01-01T00:00:40Z are unchecked",
		"not recomputed",
	)

	w.removeBefore("out", 0, 9)
	w.auditGives(a, audit.Options{}, audit.Exact, nil, "3 results that it lacks are unchecked")

	w.produce(
		w.recordOf(
			"out",
			`{"k":"k0","window_start":"1970-01-01T00:01:00Z","window_end":"1970-01-01T00:01:10Z","n":0,"total":0}`,
		),
	)
	w.auditGives(a, audit.Options{}, audit.NotExact, nil, "0 duplicated, 1 wrong, 0 missing and 0 extra")
}

func TestAuditNeverBlamesRetentionOnTheApp(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(everyKind, 2)
	random := rand.New(rand.NewPCG(3, 4))
	for second := 0; second < 400; second += 5 {
		w.produce(w.unrulyEvents(random, second, second+5, 2)...)
	}
	w.drain(a, how{flush: true})
	for offset := int64(7); offset < 250; offset += 31 {
		w.removeBefore("events", int32(offset%2), offset)
		r, text := w.auditReport(a, audit.Options{})
		if r.Verdict != audit.Exact || r.Unchecked == 0 || r.Topics[w.prefix+"wide"].Exact == 0 {
			t.Fatalf("with the input removed before offset %d:\n%s", offset, text)
		}
	}
	ends, err := w.Cluster.Admin.ListEndOffsets(w.ctx, w.prefix+"events")
	w.must(err)
	ends.Each(func(end kadm.ListedOffset) { w.removeBefore("events", end.Partition, end.Offset) })
	w.auditGives(a, audit.Options{}, audit.Inconclusive, nil, "nothing was judged")
}
