package test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/bench/process"
	"weir/bench/workload"
	"weir/eos"
	"weir/internal/kafka"
)

var benchedWeir = flag.String("weir", "", "the binary that the benchmarks of scale run, in place of this tree's")

// phase is the length of each measurement, and of the app's window, so that each has one close.
const phase = 5 * time.Second

// BenchmarkPartitions runs one shuffled app at one rate on more and more partitions. `make bench-scale` runs it.
func BenchmarkPartitions(b *testing.B) {
	for _, c := range []struct{ partitions, instances int }{{4, 1}, {16, 1}, {64, 1}, {256, 1}, {256, 2}} {
		b.Run(fmt.Sprintf("%d-on-%d", c.partitions, c.instances), func(b *testing.B) {
			for b.Loop() {
				measurePartitions(b, c.partitions, c.instances)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func measurePartitions(b *testing.B, partitions, instances int) {
	w := newWorldFor(b)
	text := shapeApp(fmt.Sprintf("{tumbling: %s}", phase))
	a := w.setUp(text, partitions)
	running := w.startProcesses(text, instances)

	feeding, stopFeeding := context.WithCancel(w.ctx)
	defer stopFeeding()
	fed := make(chan error, 1)
	go func() {
		steady := workload.Steady{PerSecond: 5000, Keys: 10_000, Partitions: partitions, Records: math.MaxInt64}
		_, err := steady.Write(feeding, w.Cluster.Config, a.Sources[0].Topic)
		fed <- err
	}()
	w.eventually("a window has closed", func() bool { return w.ranges(w.prefix+"out").Size() > 0 })

	commits, seconds := running.commits()
	began := time.Now()
	cpu, resident := running.use()
	laterCommits, laterSeconds := running.commits()
	b.ReportMetric(1000*(laterSeconds-seconds)/(laterCommits-commits), "commit-ms")
	b.ReportMetric(1000*time.Since(began).Seconds()*float64(instances)/(laterCommits-commits), "cycle-ms")
	b.ReportMetric(cpu, "busy-%CPU")
	b.ReportMetric(resident, "MiB")

	// Reading along loads the broker, so it has a phase of its own.
	traffic := w.watchTraffic(a)
	b.ReportMetric(traffic.marks/traffic.cycles, "marks/cycle")
	b.ReportMetric(traffic.markBytes/traffic.cycles, "mark-B/cycle")
	b.ReportMetric(traffic.changelogBytes/traffic.cycles, "changelog-B/cycle")

	stopFeeding()
	w.must(<-fed)
	w.eventually("the app is at rest", func() bool {
		before, _ := running.commits()
		time.Sleep(1500 * time.Millisecond) // longer than a lazy commit waits
		after, _ := running.commits()
		return after == before
	})
	cpu, _ = running.use()
	b.ReportMetric(cpu, "idle-%CPU")

	running.stop()
	w.requireExact(a, false)
}

// processes is the instances of one app, each as a child.
type processes struct {
	*world
	children []*process.Process
}

func (w *world) weirToRun() string {
	if *benchedWeir != "" {
		return *benchedWeir
	}
	weir, err := buildWeir()
	w.must(err)
	return weir
}

func (w *world) startProcesses(template string, instances int) processes {
	weir := w.weirToRun()
	file, running := filepath.Join(w.TempDir(), "app.yaml"), processes{world: w}
	w.must(os.WriteFile(file, w.text(template), 0o600))
	for i := range instances {
		p, err := process.Start([]string{
			weir, "run", file, "--brokers", strings.Join(w.Cluster.Brokers, ","),
			"--instance", fmt.Sprint("i", i), "--state-dir", w.TempDir(), "--http", "127.0.0.1:0",
		})
		w.must(err)
		w.Cleanup(p.Kill)
		running.children = append(running.children, p)
	}
	for _, p := range running.children {
		w.eventually("the tasks are dealt", func() bool {
			if !p.Running() {
				w.Fatal(p.LastLines())
			}
			return strings.Contains(p.Output(), fmt.Sprint(" instances=", instances, " "))
		})
	}
	return running
}

var servedAt = regexp.MustCompile(`msg=serving url=(\S+)`)

// commits returns how many there have been, and the seconds that they took.
func (ps processes) commits() (count, seconds float64) {
	for _, p := range ps.children {
		request, err := http.NewRequestWithContext(
			ps.ctx,
			http.MethodGet,
			servedAt.FindStringSubmatch(p.Output())[1]+"/metrics",
			nil,
		)
		ps.must(err)
		response, err := http.DefaultClient.Do(request)
		ps.must(err)
		body, err := io.ReadAll(response.Body)
		ps.must(cmp.Or(err, response.Body.Close()))
		e := exposition(body)
		count += e.sum("weir_commit_duration_seconds_count")
		seconds += e.sum("weir_commit_duration_seconds_sum")
	}
	return count, seconds
}

// use waits for a phase. It returns the percentage of one core that all took, and their resident MiB at its end.
func (ps processes) use() (percent, mebibytes float64) {
	sample := func() (total time.Duration, resident int64) {
		for _, p := range ps.children {
			cpu, size, err := p.Sample()
			ps.must(err)
			total, resident = total+cpu, resident+size
		}
		return total, resident
	}
	before, _ := sample()
	time.Sleep(phase)
	after, resident := sample()
	return 100 * float64(after-before) / float64(phase), float64(resident) / (1 << 20)
}

func (ps processes) stop() {
	ctx, cancel := context.WithTimeout(ps.ctx, patience)
	defer cancel()
	for _, p := range ps.children {
		p.Signal(syscall.SIGTERM)
	}
	for _, p := range ps.children {
		ps.must(p.Wait(ctx))
	}
}

// traffic is what all instances wrote while the busiest task made that many cycles.
// Bytes are of values, before compression.
type traffic struct{ cycles, marks, markBytes, changelogBytes float64 }

// watchTraffic reads along for a phase, as the topics are trimmed behind the app.
func (w *world) watchTraffic(a *app.App) (seen traffic) {
	shuffle, from := a.ShuffleTopic("s"), map[eos.Partition]int64{}
	for p, extent := range w.ranges(shuffle, a.ChangelogTopic("s"), a.ChangelogTopic("topic."+a.Sources[0].Topic)) {
		from[p] = extent.End
	}
	client, err := w.Cluster.NewClient(
		append(kafka.ReadOptions(from), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))...)
	w.must(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(w.ctx, phase)
	defer cancel()
	commits := map[eos.Partition]float64{}
	for ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
			// A record's second byte is its kind.
			switch size := float64(len(r.Value)); {
			case r.Attrs.IsControl():
			case r.Topic != shuffle:
				seen.changelogBytes += size
				if r.Value[1] == 'C' {
					commits[eos.Partition{Topic: r.Topic, Index: r.Partition}]++
				}
			case r.Value[1] == 'W':
				seen.marks, seen.markBytes = seen.marks+1, seen.markBytes+size
			}
		})
	}
	if len(commits) == 0 {
		w.Fatal("nothing was committed for a whole phase")
	}
	seen.cycles = slices.Max(slices.Collect(maps.Values(commits)))
	return seen
}
