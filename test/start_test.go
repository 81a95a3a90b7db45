package test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
)

func startingAt(start, template string) string {
	return strings.Replace(template, "topic: @events,", "topic: @events, start: "+start+",", 1)
}

const copies = `
name: @app
sources:
  events: {topic: @events, time: {from: t}}
streams:
  copy: {from: events, to: @out}
`

func (w *world) awaitFirstCommits(a *app.App, partitions int32) {
	w.Helper()
	for p := range partitions {
		w.eventually("the start is committed", func() bool { return len(w.offsets(a, w.eventsPartition(p))) > 0 })
	}
}

func (in *instance) requireRead(source string, want int64) {
	in.Helper()
	if got := in.counts[source].Read; got != want {
		in.Errorf("%s read %d records, want %d", source, got, want)
	}
}

func TestStartLatestIsFixedByTheFirstRun(t *testing.T) {
	withOneAndTwo(t, func(w *world, instances int) {
		a := w.setUp(startingAt("latest", sums)+"commit_interval: 5m\n", 2)
		w.feed(0, 15, 2)
		running := w.startFleet(a, instances)
		w.awaitFirstCommits(a, 2)
		running.crash()

		w.feed(15, 40, 2)
		if instances == 2 {
			w.start(a, how{id: "b", flush: true})
		}
		w.drain(a, how{flush: true}).requireRead("events", 2*25)
		w.requireExact(a, true)
	})
}

func TestStartLatestReadsATransactionThatWasOpen(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(startingAt("latest", sums), 1)
	w.feed(0, 15, 1)
	end := w.openTransaction(w.events(15, 20, 1)...)
	in := w.start(a, how{})
	w.awaitFirstCommits(a, 1)
	in.stop()
	end(kgo.TryCommit)
	w.drain(a, how{flush: true}).requireRead("events", 5)
	w.requireExact(a, true)
}

func TestStartAtATimeGoesByKafkaTimestamps(t *testing.T) {
	w := newWorld(t)
	zero := time.Now().Add(-time.Hour).Truncate(time.Second)
	a := w.setUp(startingAt(zero.Add(10*time.Second).UTC().Format(time.RFC3339), sums), 3)
	for partition, seconds := range []int{25, 10} { // the second has nothing so new, and the third nothing at all
		records := w.eventsOn(int32(partition), 0, seconds)
		for i, r := range records {
			r.Timestamp = zero.Add(time.Duration(i) * time.Second)
		}
		w.produce(records...)
	}
	w.drain(a, how{}).requireRead("events", 15)
	w.feed(25, 30, 3)
	w.drain(a, how{flush: true}).requireRead("events", 15+3*5)
	w.requireExact(a, true)
}

func TestStartIsEachSourcesOwnOnOneTopic(t *testing.T) {
	w := newWorld(t)
	w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+"events", 2))
	a := w.load(`
name: @app
sources:
  recent: {topic: @events, start: latest, time: {from: t}}
  whole: {topic: @events, time: {from: t}}
streams:
  sums: {from: [recent, whole], window: {tumbling: 10s}, select: {n: count(*)}, to: @out}
`)
	w.feed(0, 15, 2)
	w.drain(a, how{})
	w.feed(15, 20, 2)
	in := w.drain(a, how{flush: true})
	in.requireRead("recent", 2*5)
	in.requireRead("whole", 2*20)
	w.requireExact(a, true)
}

func TestStartDoesNotApplyToAddedPartitions(t *testing.T) {
	t.Parallel()
	for name, offsetsExpire := range map[string]bool{"with offsets": false, "with expired offsets": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(startingAt("latest", copies), 1)
			w.feed(0, 5, 1)
			w.drain(a, how{})
			if offsetsExpire {
				_, err := w.Cluster.Admin.DeleteGroup(w.ctx, a.Name)
				w.must(err)
			}
			w.growEvents(2)
			w.feedOn(1, 5, 12)
			w.drain(a, how{}).requireRead("events", 7)
		})
	}
}
