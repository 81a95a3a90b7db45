package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/app"
	"weir/changelog"
	"weir/eos"
)

// With one partition each and two instances, the first has the stream and the join, and the second the table.

// soon is an event time for which a row needs a clock from after its arrival.
func soon() int64 { return time.Now().Add(time.Minute).Unix() }

func (w *world) awaitWaitingRow(a *app.App) {
	w.Helper()
	p := eos.Partition{Topic: a.ShuffleTopic("pairs.join")}
	w.eventually("a row waits for the table", func() bool {
		pointer, _, err := changelog.ParsePointer(w.offsets(a, p)[p].Metadata)
		w.must(err)
		return pointer.Awaits != 0
	})
}

// awaitCalm waits for a stretch of surveys with no commit, which a busy loop never has.
func (f fleet) awaitCalm() {
	table := f[len(f)-1]
	table.Helper()
	table.eventually("the commits stop", func() bool {
		before := f.transactions()
		began := time.Now()
		for time.Since(began) < 1200*time.Millisecond && f.transactions() == before {
			table.awaitSurveys(1)
		}
		return f.transactions() == before
	})
}

// An open transaction keeps the table from being read to its end.
func TestTableThatIsLoadingGivesNoFalseMiss(t *testing.T) {
	withOneAndTwo(t, func(w *world, instances int) {
		a := w.setUp(asOfJoin, 1)
		w.produce(w.right(0, 1, 7, 50), w.left(0, 1, 1, 100), w.left(0, 2, 2, 100), w.left(0, 3, 3, 100))
		end := w.openTransaction(w.right(0, 2, 8, 50))
		running := w.startFleet(a, instances)
		w.awaitWaitingRow(a)
		running[instances-1].awaitSurveys(2)
		w.requireResults(a)

		end(kgo.TryCommit)
		w.awaitPanes(3)
		w.requireResults(a, pair(1, 7), pair(2, 8), pair(3, "null"))
	})
}

func TestTableIsReadAgainToItsEndAfterADowntime(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(asOfJoin, 1)
	w.produce(w.left(0, 1, 1, 100))
	w.drain(a, how{})
	end := w.openTransaction(w.right(0, 1, 7, 150))
	w.produce(w.left(0, 2, 1, 200))
	w.start(a, how{})
	w.awaitWaitingRow(a)
	end(kgo.TryCommit)
	w.awaitPanes(2)
	w.requireResults(a, pair(1, "null"), pair(2, 7))
}

func TestTableThatIsQuietStallsNothingAndCommitsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ instances, restarts int }{
		"one instance":                  {instances: 1},
		"the join's instance restarts":  {instances: 2, restarts: 0},
		"the table's instance restarts": {instances: 2, restarts: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(asOfJoin, 1)
			w.produce(w.right(0, 1, 7, 50))
			running := w.startFleet(a, c.instances)
			w.produce(w.left(0, 1, 1, soon()))
			w.awaitPanes(1)

			running[c.restarts].crash()
			w.produce(w.left(0, 2, 1, soon()+1))
			running[c.restarts] = w.start(a, how{id: []string{"a", "b"}[c.restarts]})
			w.awaitPanes(2)
			w.produce(w.left(0, 3, 1, soon()+2))
			w.awaitPanes(3)
			running.awaitCalm()
			w.requireResults(a, pair(1, 7), pair(2, 7), pair(3, 7))
		})
	}
}

// The third instance has only task 0 of the join, which is where a null key from partition 0 goes.
func TestTableServesAJoinTaskWhileAnotherIsDown(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(edited(asOfJoin, "name: @app", "name: @app\nparallelism: 3"), 1)
	end := w.openTransaction(w.right(0, -1, 7, 50))
	running := fleet{w.start(a, how{id: "a"}), w.start(a, how{id: "b"}), w.start(a, how{id: "c"})}
	for _, in := range running {
		in.awaitLog(" instances=3")
	}
	w.produce(w.left(0, -1, "null", 100))
	w.awaitWaitingRow(a)
	hasOnlyAJoinTask := func(in *instance) bool { return strings.Contains(in.logged(), " instances=3 tasks=1 ") }
	running[slices.IndexFunc(running, hasOnlyAJoinTask)].crash()
	end(kgo.TryCommit)

	// Of so many keys, some are for the tasks that are up. Each round needs a later clock.
	const keys = 20
	for round := range 2 {
		var records []*kgo.Record
		for k := range keys {
			records = append(records, w.left(0, round, k, soon()))
		}
		w.produce(records...)
		w.awaitResult(a, pair(round, "null"))
	}
}

func TestTableDelayHoldsRowsButNotADrain(t *testing.T) {
	t.Parallel()
	for _, flush := range []bool{false, true} {
		t.Run(fmt.Sprint("flush=", flush), func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(edited(asOfJoin, "delay: 0s}}", "delay: 1h}}"), 1)
			now := time.Now().Unix()
			w.produce(w.left(0, 1, 1, now))
			running := w.startFleet(a, 2)
			w.awaitWaitingRow(a)
			w.produce(w.right(0, 1, 7, now-1))
			running.awaitCalm()
			w.requireResults(a)
			running.crash()

			for _, in := range (fleet{w.start(a, how{id: "a", drain: true, flush: flush}), w.start(a, how{id: "b", drain: true, flush: flush})}) {
				w.must(in.wait())
			}
			w.requireResults(a, pair(1, 7))
		})
	}
}

// The table is on the stream's own topic, and is joined twice.
const chainOnOneTopic = `
name: @app
sources:
  lefts: {topic: @lefts, time: {from: t, delay: 0s}}
tables:
  staff: {topic: @lefts, key: [id], time: {from: t}}
streams:
  bosses: {from: lefts, join: {with: staff, using: {k: id}, type: left}, select: {id: id, above: staff.k}}
  pairs: {from: bosses, join: {with: staff, using: {above: id}, type: left}, select: {id: id, v: staff.id}, to: @out}
`

func TestTableOnTheStreamsTopicJoinsInAChain(t *testing.T) {
	t.Parallel()
	for name, h := range map[string]how{"live": {}, "drain": {drain: true}, "flush": {flush: true}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+"lefts", 2))
			a := w.load(chainOnOneTopic)
			at := soon()
			w.produce(w.left(0, 1, 2, at), w.left(1, 2, 3, at), w.left(0, 3, "null", at))
			if h == (how{}) {
				w.startFleet(a, 2)
				w.awaitPanes(3)
			} else {
				w.drain(a, h)
			}
			w.requireResults(a, pair(1, 3), pair(2, "null"), pair(3, "null"))
		})
	}
}

func TestTableThatGrowsDuringAFlushDoesNotPauseTheStream(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(asOfJoin, 1)
	tap := newTap()
	w.produce(w.right(0, 1, 7, 50))
	w.drain(a, how{})
	w.produce(w.left(0, 1, 1, 100))
	// The flush has taken its ends by the time that it makes a producer.
	recovery := tap.hold(kmsg.InitProducerID)
	in := w.start(a, how{flush: true, tap: tap})
	w.eventually("it recovers", recovery.hit)
	w.produce(w.right(0, 2, 8, 50))
	recovery.release()
	w.must(in.wait())
	w.requireResults(a, pair(1, 7))
}

func TestTableTakesADebeziumDelete(t *testing.T) {
	t.Parallel()
	for name, envelope := range map[string]string{"bare": "%s", "in an envelope": `{"schema":{"type":"struct"},"payload":%s}`} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(edited(viewJoin, "time: {from: t}", "format: debezium-json"), 2)
			event := func(topic, op, before, after string) *kgo.Record {
				r := w.record(topic, 0, envelope, fmt.Sprintf(`{"before":%s,"after":%s,"op":%q}`, before, after, op))
				r.Key = []byte(`{"not":"the row's key"}`)
				return r
			}
			w.produce(
				event("lefts", "r", "null", `{"id":1,"k":1}`),
				event("lefts", "c", "null", `{"id":2,"k":2}`),
				event("lefts", "c", "null", `{"id":3,"k":1}`),
				event("rights", "c", "null", `{"k":1,"v":7}`),
				event("rights", "c", "null", `{"k":2,"v":8}`),
			)
			w.drain(a, how{})
			w.requireResults(a, pair(1, 7), pair(2, 8), pair(3, 7))

			tombstone := &kgo.Record{Topic: w.prefix + "lefts", Key: []byte("3")}
			w.produce(event("lefts", "d", `{"id":1,"k":1}`, "null"), tombstone, event("rights", "d", `{"k":2}`, "null"))
			w.drain(a, how{})
			w.requireResults(a, pair(2, "null"))
		})
	}
}

// Each row's changes reach the view through different tasks, in any order.
func TestViewEndsWithTheNewestForeignKey(t *testing.T) {
	withOneAndTwo(t, func(w *world, instances int) {
		const rows, moves = 40, 12
		a := w.setUp(viewJoin, 4)
		var records []*kgo.Record
		var want []string
		for k := range rows + moves {
			records = append(records, w.right(k%4, k, k, 50))
		}
		for id := range rows {
			for move := range moves {
				records = append(records, w.left(id%4, id, id+move, 100))
			}
			want = append(want, pair(id, id+moves-1))
		}
		running := w.startFleet(a, instances)
		w.produce(records...)
		w.caughtUp(
			a,
			w.prefix+"lefts",
			w.prefix+"rights",
			a.ShuffleTopic("pairs.rows"),
			a.ShuffleTopic("pairs.join"),
			a.ShuffleTopic("pairs"),
		)
		w.requireResults(a, want...)
		running.crash()

		// The numbers of the changes go on after a restore, and a key that a row has left no longer moves it.
		w.produce(w.left(0, 0, 1, 100), w.right(0, 0, -1, 60))
		want[0] = pair(0, 1)
		w.startFleet(a, instances)
		w.caughtUp(
			a,
			w.prefix+"lefts",
			w.prefix+"rights",
			a.ShuffleTopic("pairs.rows"),
			a.ShuffleTopic("pairs.join"),
			a.ShuffleTopic("pairs"),
		)
		w.requireResults(a, want...)
	})
}

// A task's first step has had no earlier one to give it the wall clock, from which `keep` counts.
func TestTableRemembersADeleteOfItsFirstStep(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(edited(viewJoin, "time: {from: t}", "format: debezium-json, time: {from: t}"), 1)
	w.produce(w.record("lefts", 0, `{"op":"c","after":{"id":1,"t":100}}`),
		w.record("lefts", 0, `{"op":"d","before":{"id":1}}`))
	w.drain(a, how{})
	w.produce(w.record("lefts", 0, `{"op":"c","after":{"id":1,"t":200}}`))
	w.drain(a, how{})
	w.requireResults(a, pair(1, "null"))
}
