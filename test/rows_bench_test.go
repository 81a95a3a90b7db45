package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/data/row"
)

const hotKeyHead = `
name: @app
functions:
  code: |
    def on_row(row, state, out):
        if state:
            out.cancel(state["due"])
        out.timer(row["_time"] + 60000)
        out.emit({"n": state["n"] if state else 0})
        return {"due": row["_time"] + 60000, "n": state["n"] + 1 if state else 1}
    def on_timer(time, state, out):
        pass
sources: {events: {topic: @events, time: {from: ts, delay: 1s}, partitioned_by: [user_id]}}
streams:
  s: `

// A frame or a match holds half of the input or more, so a cost that grows with its rows would show.
func BenchmarkRowByRowOnOneKey(b *testing.B) {
	const rows = 1_000_000
	random := rand.New(rand.NewPCG(1, 0))
	records := make([]row.Record, rows)
	for i := range records {
		const event = `{"user_id":"hot","ts":%d,"value":%d,"ends":%t}`
		value := fmt.Appendf(
			nil,
			event,
			1767225600000+i-random.IntN(500),
			random.IntN(1000),
			i%(rows/10) == rows/10-2000,
		)
		records[i] = row.Record{Offset: int64(i), Timestamp: wallClock, Value: value}
	}
	const results = "select: {n: count(*), most: max(value), before: lag(value)}"
	for _, c := range []struct{ name, keys string }{
		{"over", "over: {per: [user_id], last: %dms}, " + results},
		{"over-at-once", "over: {per: [user_id], last: %dms, wait: false}, " + results},
		{"match", "match: {per: [user_id], pattern: 'a{3,} b', define: {b: ends}, within: %dms}, select: {n: count(a.*)}"},
		{"process", "process: {per: [user_id], on_row: on_row, on_timer: on_timer}, where: %d > 0"},
	} {
		timeOf := func(rows int) float64 {
			return appTime(b, hotKeyHead+"{from: events, to: @out, "+fmt.Sprintf(c.keys, rows/2)+"}", records[:rows])
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				few, many := timeOf(rows/10), timeOf(rows)
				b.ReportMetric(many, "ns/record")
				b.ReportMetric(10*many/few, "x-time-at-10x")
			}
		})
	}
}

// The time runs from the send of a record to when a read_committed consumer has its answer.
func BenchmarkAnsweringAtOnce(b *testing.B) {
	const stream = "{from: events, to: @out, over: {per: [user_id], last: 10m, wait: false}, select: {n: count(*), id: id}}"
	for _, c := range []struct{ perSecond, records int }{{1, 100}, {1000, 20_000}} {
		b.Run(fmt.Sprint(c.perSecond, "-a-second"), func(b *testing.B) {
			for b.Loop() {
				w := newWorldFor(b)
				a := w.setUp(hotKeyHead+stream, 2)
				running := w.start(a, how{})
				running.awaitLog("running")
				waits := w.answerTimes(c.perSecond, c.records)
				running.stop()
				slices.Sort(waits)
				b.ReportMetric(float64(waits[len(waits)/2])/float64(a.CommitInterval), "p50-intervals")
				b.ReportMetric(float64(waits[len(waits)*99/100-1])/float64(a.CommitInterval), "p99-intervals")
			}
		})
	}
}

// answerTimes leaves out the first record, which waits for the clients to find their topics.
func (w *world) answerTimes(perSecond, records int) (waits []time.Duration) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(w.Cluster.Brokers...), kgo.ConsumeTopics(w.prefix+"out"), kgo.ProducerLinger(0),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.DefaultProduceTopic(w.prefix+"events"),
	)
	w.must(err)
	defer client.Close()
	send := func(id int) {
		value := fmt.Appendf(nil, `{"id":%d,"user_id":%d,"ts":%d}`, id, id%100, time.Now().UnixMilli())
		client.Produce(w.ctx, &kgo.Record{Key: fmt.Append(nil, id%100), Value: value}, nil)
	}
	send(0)
	w.must(client.PollFetches(w.ctx).Err())

	began := time.Now()
	// The extra 3 ms a second keep slow input from falling in step with the commits.
	dueAt := func(id int) time.Time {
		return began.Add(time.Duration(id) * 1003 * time.Millisecond / time.Duration(perSecond))
	}
	go func() {
		for id := 1; id <= records; id++ {
			time.Sleep(time.Until(dueAt(id)))
			send(id)
		}
	}()
	for len(waits) < records {
		fetches := client.PollFetches(w.ctx)
		w.must(fetches.Err())
		for answer := range fetches.RecordsAll() {
			id, _ := row.FromJSON(string(answer.Value)).Member("id").Int64()
			waits = append(waits, time.Since(dueAt(int(id))))
		}
	}
	return waits
}
