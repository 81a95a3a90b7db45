package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/bench/workload"
	"weir/changelog"
	"weir/eos"
	"weir/internal/data/row"
	"weir/topology"
)

// These benchmarks measure how costs grow. Each reports ratios from one run; `make bench-shapes` runs them.

func shapeApp(window string) string {
	return `
name: @app
sources: {events: {topic: @events, time: {from: ts, delay: 1s}}}
streams: {s: {from: events, window: ` + window + `, group_by: [user_id], select: {n: count(*), avg: avg(value), most: max(value)}, to: @out}}`
}

func recordsOf(backlog workload.Backlog) (records []row.Record) {
	backlog.Each(func(_ int32, value []byte) bool {
		records = append(records, row.Record{Offset: int64(len(records)), Timestamp: wallClock, Value: value})
		return true
	})
	return records
}

func taskTime(b *testing.B, window string, records []row.Record) float64 {
	return appTime(b, shapeApp(window), records)
}

// appTime is the median time that one task takes for each record, with its changelog blocks but with no broker, which
// would hide the differences.
func appTime(b *testing.B, text string, records []row.Record) float64 {
	const recordsPerCycle, rounds = 100_000, 5
	a, err := app.Parse("app.yaml", []byte(strings.ReplaceAll(text, "@", "")))
	if err != nil {
		b.Fatal(err)
	}
	plan := topology.NewPlan(a, nil)
	var times []float64
	for range rounds {
		task := plan.NewTask(plan.Stages[0], 0)
		ledger := &changelog.Ledger{}
		out := &row.Output{}
		began := time.Now()
		for cycle := range slices.Chunk(records, recordsPerCycle) {
			for len(cycle) > 0 || !task.Settled() {
				taken, err := task.Step(cycle, wallClock, out)
				if err != nil {
					b.Fatal(err)
				}
				cycle = cycle[taken:]
				out.Reset()
			}
			task.Cut(out, ledger, changelog.Position{})
		}
		times = append(times, float64(time.Since(began))/float64(len(records)))
	}
	slices.Sort(times)
	return times[rounds/2]
}

func BenchmarkHoppingAgainstTumbling(b *testing.B) {
	records := recordsOf(workload.Backlog{Records: 3_000_000, Keys: 1000, Partitions: 1})
	for b.Loop() {
		hopping := taskTime(b, "{hopping: 60s, every: 1s}", records)
		b.ReportMetric(hopping, "ns/record")
		b.ReportMetric(hopping/taskTime(b, "{tumbling: 1s}", records), "x-tumbling-1s")
		b.ReportMetric(hopping/taskTime(b, "{tumbling: 60s}", records), "x-tumbling-60s")
	}
}

// A window holds half of the input or all of it, so a cost that grows with a window's rows would show.
func BenchmarkOneHotKey(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	records := make([]row.Record, 2_000_000)
	for i := range records {
		value := fmt.Appendf(
			nil,
			`{"user_id":"hot","ts":%d,"value":%d}`,
			1767225600000+i-random.IntN(500),
			random.IntN(1000),
		)
		records[i] = row.Record{Offset: int64(i), Timestamp: wallClock, Value: value}
	}
	for name, windows := range map[string][2]string{
		"sliding": {"{sliding: 100s}", "{sliding: 1000s}"},
		"session": {"{session: 1h}", "{session: 1h}"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				few := taskTime(b, windows[0], records[:len(records)/10])
				many := taskTime(b, windows[1], records)
				b.ReportMetric(many, "ns/record")
				b.ReportMetric(10*many/few, "x-time-at-10x")
			}
		})
	}
}

// peakState drains a backlog through the broker, and adds up each task's peak.
func peakState(b *testing.B, partitions int, place func(i, total int) int32) float64 {
	w := newWorldFor(b)
	a := w.setUp(shapeApp("{tumbling: 30s}"), partitions)
	backlog := workload.Backlog{Records: 4_000_000, Keys: workload.DefaultKeys, Partitions: 1}
	var records []*kgo.Record
	backlog.Each(func(_ int32, value []byte) bool {
		records = append(
			records,
			&kgo.Record{Topic: a.Sources[0].Topic, Partition: place(len(records), int(backlog.Total())), Value: value},
		)
		return true
	})
	for some := range slices.Chunk(records, 5000) {
		w.produce(some...)
	}
	began := time.Now()
	w.drain(a, how{flush: true})
	b.Logf("%d partitions took %s", partitions, time.Since(began).Round(time.Millisecond))
	stored, err := w.Cluster.Stored(w.ctx, a)
	w.must(err)
	if used := eos.TotalCounts(stored.Commits)["s"].Used; used != backlog.Total() {
		b.Fatalf("%d records were used", used)
	}
	peak := 0
	for _, commit := range stored.Commits {
		peak += commit.PeakBytes
	}
	return float64(peak)
}

func BenchmarkPartitionsThatHoldAQuarterOfTheTimeEach(b *testing.B) {
	for b.Loop() {
		one := peakState(b, 1, func(int, int) int32 { return 0 })
		b.ReportMetric(one/(1<<20), "MiB-on-one")
		b.ReportMetric(peakState(b, 4, func(i, total int) int32 { return int32(4 * i / total) })/one, "x-quarters")
		b.ReportMetric(peakState(b, 4, func(i, _ int) int32 { return int32(i % 4) })/one, "x-dealt")
	}
}
