package test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/app"
	"weir/eos"
	"weir/internal/audit"
	"weir/internal/service/replay"
)

// planReplay takes the name of a source or a stream. With edits, which are pairs of texts, it fixes a copy of the
// dead and late topics as an operator would.
func (w *world) planReplay(a *app.App, name string, edits ...string) *replay.Plan {
	w.Helper()
	selection, err := replay.OfSource(a, name)
	if err != nil {
		selection, err = replay.OfStream(a, name)
	}
	w.must(err)
	var fixes *replay.Fixes
	if len(edits) > 0 {
		var file strings.Builder
		for _, messages := range w.read(a.DeadTopic(), a.LateTopic()) {
			for _, m := range messages {
				if line := strings.NewReplacer(edits...).Replace(string(m.Value)); line != string(m.Value) {
					fmt.Fprintln(&file, line)
				}
			}
		}
		fixes, err = replay.ReadFixes(strings.NewReader(file.String()))
		w.must(err)
	}
	plan, err := replay.NewPlan(w.ctx, w.Cluster, selection, fixes)
	w.must(err)
	return plan
}

// replays requires that many records to be replayed, and returns what the command would print.
func (w *world) replays(want int, a *app.App, name string, edits ...string) string {
	w.Helper()
	plan := w.planReplay(a, name, edits...)
	result := &replay.Result{Selection: plan.Selection}
	if plan.Waiting.Total > 0 {
		w.must(w.amend(w.ctx, a, newTap(), func(e *eos.Engine) (err error) {
			result, err = plan.Run(w.ctx, e)
			return err
		}))
	}
	var text strings.Builder
	plan.WriteText(&text)
	result.WriteText(&text)
	if result.Replayed != want {
		w.Fatalf("want %d replayed; got\n%s", want, &text)
	}
	return text.String()
}

func (w *world) requirePhrase(text, phrase string) {
	w.Helper()
	if !strings.Contains(text, phrase) {
		w.Fatalf("want %q in\n%s", phrase, text)
	}
}

// requireRecords holds the values of a topic's records, in any order, against some parts of them.
func (w *world) requireRecords(topic string, parts ...string) {
	w.Helper()
	var all strings.Builder
	messages := w.read(w.prefix + topic)[w.prefix+topic]
	for _, m := range messages {
		fmt.Fprintln(&all, string(m.Value))
	}
	if len(messages) != len(parts) {
		w.Fatalf("want %d records in %s; got\n%s", len(parts), topic, &all)
	}
	for _, part := range parts {
		w.requirePhrase(all.String(), part)
	}
}

func (w *world) sendEvents(partition int, values ...string) {
	w.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, w.record("events", partition, "%s", value))
	}
	w.produce(records...)
}

// auditsInFull requires an exact audit, in which every count was recomputed.
func (w *world) auditsInFull(a *app.App) {
	w.Helper()
	r := w.auditGives(a, audit.Options{}, audit.Exact, nil)
	for _, account := range r.Counts {
		if !account.Recomputed {
			w.Errorf("the counts of %s were not recomputed", account.Name)
		}
	}
}

const replayed = `
name: @app
sources:
  events: {topic: @events, time: {from: t, delay: 0s}}
streams:
`

func TestReplayCountsOnceThroughAKillAtEachStep(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(replayed+`
  sums: {from: events, window: {tumbling: 10s}, select: {total: sum(v)}, to: @out}
  all: {from: events, window: {tumbling: 10s}, select: {n: count(*)}, to: @all}
  totals: {from: sums, select: {total: sum(total)}, to: @totals}
`, 2)
	w.sendEvents(0, `{"t":1,"v":1}`, `{"t":2,"v":"lots"}`)
	w.sendEvents(1, `{"t":3,"v":2}`, `{"t":4,"v":"lots"}`)
	dir := w.TempDir()
	w.drain(a, how{dir: dir})
	w.requirePhrase(w.replays(0, a, "sums"), "still dead in sums: 2")

	for _, key := range stepsOfAnAmendment {
		plan := w.planReplay(a, "sums", `"lots"`, "100")
		if plan.Waiting.Total != 2 {
			t.Fatalf("before %s, %d records wait", key.Name(), plan.Waiting.Total)
		}
		w.killAt(key, 0, a, func(ctx context.Context, e *eos.Engine) error {
			_, err := plan.Run(ctx, e)
			return err
		})
	}
	w.requirePhrase(w.replays(0, a, "sums", `"lots"`, "100"), "Already replayed, and left out: 2 records")
	w.replays(0, a, "sums", `"lots"`, "200")
	w.requirePhrase(w.replays(0, a, "sums"), "nothing to replay")
	_, err := w.Cluster.RemoveInstance(w.ctx, a, "weir-amend")
	w.must(err)
	w.drain(a, how{dir: dir, flush: true})
	w.requireRecords("out", `"total":203`)
	w.requireRecords("all", `"n":4`)
	w.auditsInFull(a)
}

func TestAReplayThatIsKilledBetweenTransactionsGoesOn(t *testing.T) {
	const dead = 5000 // more than one transaction takes
	w := newWorld(t)
	a := w.setUp(replayed+"  sums: {from: events, select: {n: count(*), total: sum(v)}, to: @out}\n", 1)
	w.sendEvents(0, strings.Fields(strings.Repeat(`{"t":1,"v":"lots"} `, dead))...)
	w.drain(a, how{})
	plan := w.planReplay(a, "sums", `"lots"`, "1")
	w.killAt(kmsg.EndTxn, 1, a, func(ctx context.Context, e *eos.Engine) error {
		_, err := plan.Run(ctx, e)
		return err
	})
	done := w.planReplay(a, "sums").Done
	if done == 0 || done == dead {
		t.Fatalf("%d records were replayed before the kill", done)
	}
	w.replays(dead-done, a, "sums", `"lots"`, "1")
	w.requireRecords("out", fmt.Sprintf(`"total":%d}`, done), fmt.Sprintf(`"total":%d}`, dead))
	w.auditsInFull(a)
}

func TestAReplayedRecordTakesTheCurrentStamp(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(replayed+`
  closed: {from: events, window: {tumbling: 10s}, select: {total: sum(v)}, to: @closed}
  corrected:
    {from: events, window: {tumbling: 10s}, late: {do: correct, within: 1m}, select: {total: sum(v)}, to: @corrected}
  hops: {from: events, window: {hopping: 20s, every: 10s}, select: {n: count(*)}, to: @hops}
`, 1)
	w.sendEvents(0, `{"t":1,"v":1}`, `{"t":2,"v":"lots"}`, `{"t":12,"v":2}`)
	w.drain(a, how{})
	w.sendEvents(0, `{"t":3,"v":4}`)
	w.drain(a, how{})
	w.requirePhrase(w.replays(0, a, "closed", `"lots"`, "100"), "still late in closed: 1")
	w.requirePhrase(w.replays(0, a, "hops"), "counted in part")
	w.replays(1, a, "corrected", `"lots"`, "100")
	w.replays(1, a, "closed", `"t":3,`, `"t":13,`)
	w.drain(a, how{flush: true})
	w.requireRecords("closed", `"total":1}`, `"total":6}`)
	w.requireRecords("corrected", `"total":1,`, `"total":5,`, `"total":105,`, `"total":2,`)
	w.auditsInFull(a)
}

func TestAReplayGoesOnFromWhereItsRecordWasRefused(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(replayed+`
  once: {from: events, dedup: {by: [id], within: 1h}, window: {tumbling: 10s}, select: {total: sum(v)}, to: @once}
  items: {from: events, unnest: items as item, select: {twice: 2 * item}, to: @items}
  renamed: {from: events, dedup: {by: [id], within: 1h}, select: {w: v}, to: @renamed}
  after: {from: renamed, select: {total: sum(w)}, to: @after}
  query:
    sql: SELECT max(total) AS most FROM (SELECT id, sum(v) AS total FROM events GROUP BY id)
    to: @query
`, 2)
	w.sendEvents(0, `{"id":1,"t":1,"v":1,"items":[1,"two","three"]}`)
	w.sendEvents(1, `{"id":2,"t":2,"v":"lots"}`)
	w.drain(a, how{})
	w.replays(1, a, "once", `"lots"`, "100")
	w.replays(1, a, "items", `"item":"three"`, `"item":3`)
	w.replays(0, a, "items", `"item":"three"`, `"item":3`)
	w.replays(1, a, "items", `"item":"two"`, `"item":2`)
	w.replays(1, a, "after", `"lots"`, "100")
	w.replays(1, a, "query", `"lots"`, "100")
	if r, text := w.auditReport(a, audit.Options{}); r.Verdict == audit.NotExact {
		t.Fatalf("with replayed rows in the shuffles:\n%s", text)
	}
	w.drain(a, how{flush: true})
	w.requireRecords("once", `"total":101`)
	w.requireRecords("items", `"twice":2`, `"twice":4`, `"twice":6`)
	w.requireRecords("renamed", `"w":1`, `"w":"lots"`)
	w.requireRecords("after", `"total":1}`, `"total":101}`)
	w.requireRecords("query", `"most":1}`, `"most":100}`)
	w.auditsInFull(a)
}

func TestAReplayOfASourceReachesAllItsStreams(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(edited(replayed, "delay: 0s}", "delay: 1m}, partitioned_by: [k]")+`
  sums: {from: events, window: {tumbling: 10s}, select: {total: sum(v)}, to: @out}
  first: {from: events, dedup: {by: [k], within: 1h}, to: @first}
  seen: {from: events, over: {per: [k], wait: false}, select: {v: v, before: lag(v)}, to: @seen}
`, 2)
	w.sendEvents(0, `{"k":"a","t":"oops","v":1}`, `{"k":"a","t":2,"v":2}`, `{"k":"a","t":"never","v":8}`)
	w.drain(a, how{})
	w.requirePhrase(w.replays(0, a, "events"), "still dead in events: 2")
	w.replays(1, a, "events", `\"oops\"`, "1")
	w.sendEvents(0, `{"k":"a","t":3,"v":4}`)
	w.drain(a, how{flush: true})
	w.requireRecords("out", `"total":7`)
	w.requireRecords("first", `"v":2`)
	w.requireRecords("seen", `{"v":2,"before":null}`, `{"v":1,"before":2}`, `{"v":4,"before":1}`)
	w.auditsInFull(a)
}

func TestAReplayLooksARowUpAgain(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
sources:
  lefts: {topic: @lefts, time: {from: t}}
tables:
  rights: {topic: @rights, key: [k], time: {from: t}}
streams:
  joined: {from: lefts, join: {with: rights, using: [k]}, select: {id: id + 0, v: rights.v}, to: @out}
`, 2)
	w.produce(w.right(0, 1, 7, 100), w.left(0, 1, 2, 101), w.record("lefts", 1, `{"id":"x","k":1,"t":102}`))
	w.drain(a, how{})
	w.produce(w.right(0, 2, 8, 100))
	w.drain(a, how{})
	w.replays(1, a, "joined", `"id":"x"`, `"id":2`)
	w.replays(1, a, "joined")
	w.drain(a, how{})
	w.requireResults(a, pair(1, 8), pair(2, 7))
	w.replays(0, a, "joined")
	w.auditsInFull(a)
}

func TestAReplayAfterAnEditNeedsNoInputRecord(t *testing.T) {
	const failing = replayed + "  halves: {from: events, select: {v: 1 / v}, to: @out}\n"
	w := newWorld(t)
	a := w.setUp(failing, 1)
	w.sendEvents(0, `{"t":1,"v":0}`, `{"t":2,"v":1}`)
	w.drain(a, how{})
	w.removeBefore("events", 0, 2)
	fixed := w.load(edited(failing, "1 / v", "v - 5"))
	w.replays(1, fixed, "halves")
	w.requireRecords("out", `{"v":1}`, `{"v":-5}`)
	w.auditGives(fixed, audit.Options{}, audit.Exact, nil)
}

func TestAReplayLeavesOutWhatWasRefusedBeforeAReset(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(replayed+"  halves: {from: events, select: {v: 1 / v}, to: @out}\n", 1)
	w.sendEvents(0, `{"t":1,"v":0}`)
	w.drain(a, how{})
	w.reset(a, nil)
	w.drain(a, how{})
	if waiting := w.planReplay(a, "halves").Waiting.Total; waiting != 1 {
		t.Fatalf("%d records wait", waiting)
	}
}

func TestAReplayIsRefusedIfTheJournalHasForgotten(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(replayed+"  halves: {from: events, select: {v: 1 / v}, to: @out}\n", 1)
	w.sendEvents(0, `{"t":1,"v":0}`)
	w.drain(a, how{})
	stale := w.planReplay(a, "halves", `"v":0`, `"v":2`)
	w.replays(1, a, "halves", `"v":0`, `"v":2`)
	err := w.amend(w.ctx, a, newTap(), func(e *eos.Engine) error {
		_, err := stale.Run(w.ctx, e)
		return err
	})
	w.requirePhrase(fmt.Sprint(err), "has committed since")
	w.removeBefore("app.journal", 0, 1)
	_, err = replay.NewPlan(w.ctx, w.Cluster, stale.Selection, nil)
	w.requirePhrase(fmt.Sprint(err), "a replay could repeat some")
}

func TestAReplayKeepsTheFactsAndTypesOfARecord(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
consistent: 1s
sources:
  events:
    {topic: @events, format: csv, columns: [t, v], fields: {t: number}, key_format: json, time: {from: t, delay: 0s}}
streams:
  starred: {from: events, select: ['*', header('via') as via, _key.id as id], to: @starred}
  sums: {from: starred, group_by: [id, via], select: {total: sum(v), last: max(t)}, to: @out}
`, 2)
	for partition, value := range []string{"1,lots", "5,1"} {
		r := w.record("events", partition, "%s", value)
		r.Key = []byte(`{"id":7}`)
		r.Headers = []kgo.RecordHeader{{Key: "via", Value: []byte("web")}}
		w.produce(r)
		r = w.record("events", partition, "%s", "6,2,surplus")
		r.Key = []byte(`{"id":8}`)
		w.produce(r)
	}
	w.drain(a, how{})
	w.replays(1, a, "sums", `"lots"`, "100")
	w.replays(2, a, "events", ",surplus", "")
	w.drain(a, how{flush: true})
	w.requireRecords(
		"out",
		`"id":7,"via":"web","total":100,"last":1`,
		`"id":7,"via":"web","total":101,"last":5`,
		`"id":8,"via":null,"total":4`,
	)
	w.auditsInFull(a)
}
