package test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/app"
	"weir/bench/process"
	"weir/bench/workload"
)

var severalFor = flag.Duration("several-for", 8*time.Minute, "how long BenchmarkTwentyApps feeds its apps")

// smallStreams are the kinds of app in BenchmarkTwentyApps.
var smallStreams = []string{
	"window: {tumbling: 5s}, group_by: [user_id], select: {n: count(*), avg: avg(value)}",
	"group_by: [user_id], select: {n: count(*), total: sum(value)}",
	"window: {session: 2s}, group_by: [user_id], select: {n: count(*)}",
	"dedup: {by: [user_id], within: 10s}",
	"where: value > 50",
}

// BenchmarkTwentyApps runs them in one process, each on 100 records a second in 4 partitions. It takes minutes,
// as a store's memory grows with what has been written to it. `make bench-scale` runs it.
func BenchmarkTwentyApps(b *testing.B) {
	for b.Loop() {
		measureTwentyApps(b)
	}
	b.ReportMetric(0, "ns/op")
}

func measureTwentyApps(b *testing.B) {
	const count, partitions, mostMiB = 20, 4, 300
	w := newWorldFor(b)
	w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+"events", partitions))
	folder := w.TempDir()
	var apps []*app.App
	for i := range count {
		text := fmt.Sprintf(`
name: @app%d
sources: {events: {topic: @events, time: {from: ts, delay: 1s}}}
streams: {s: {from: events, %s, to: @out%[1]d}}`, i, smallStreams[i%len(smallStreams)])
		w.must(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".yaml")), w.text(text), 0o600))
		apps = append(apps, w.load(text))
	}
	running := processes{world: w, children: []*process.Process{w.launchSeveral(folder).Process}}
	p := running.children[0]
	w.eventually("all run", func() bool { return strings.Count(p.Output(), "msg=running") >= count })
	cpu, resident := running.use()
	b.ReportMetric(cpu, "idle-%CPU")
	b.ReportMetric(resident, "idle-MiB")

	feeding, stopFeeding := context.WithTimeout(w.ctx, *severalFor)
	defer stopFeeding()
	before, _, err := p.Sample()
	w.must(err)
	steady := workload.Steady{PerSecond: 100, Keys: 1000, Partitions: partitions, Records: math.MaxInt64}
	_, err = steady.Write(feeding, w.Cluster.Config, w.prefix+"events")
	w.must(err)
	after, _, err := p.Sample()
	w.must(err)
	b.ReportMetric(100*float64(after-before)/float64(*severalFor), "busy-%CPU")

	running.stop()
	peak := float64(p.Usage().PeakBytes) / (1 << 20)
	b.ReportMetric(peak, "peak-MiB")
	if peak > mostMiB {
		b.Errorf("the peak is %.0f MiB, and the target is %d", peak, mostMiB)
	}
	w.launchSeveral(folder, "--drain").finish()
	for _, a := range apps {
		w.requireExact(a, false)
	}
}
