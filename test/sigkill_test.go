package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/bench/process"
	"weir/bench/workload"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "weir-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	debug.SetGCPercent(400) // the tests are bound by the processor, and their heap is small
	m.Run()
}

var buildWeir = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binDir, "weir")
	if output, err := exec.Command("go", "build", "-pgo=off", "-o", path, "weir/cmd/weir").
		CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

const activity = `
name: @app
sources:
  events: {topic: @events, time: {from: ts, delay: 500ms}}
streams:
  activity:
    from: events
    window: {tumbling: 1s}
    group_by: [user_id]
    select: {count: count(*), avg: avg(value), countries: count(distinct country)}
    to: @out
`

func TestTenSIGKILLs(t *testing.T) {
	onlyOnKafka(t)
	t.Parallel()
	for _, c := range []struct{ instances, partitions int }{{1, 1}, {1, 4}, {2, 4}} {
		t.Run(fmt.Sprintf("%d instances on %d partitions", c.instances, c.partitions), func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(activity, c.partitions)
			dir := t.TempDir()
			weir, err := buildWeir()
			w.must(err)
			w.must(os.WriteFile(filepath.Join(dir, "app.yaml"), w.text(activity), 0o600))
			start := func(i int) *process.Process {
				p, err := process.Start([]string{
					weir, "run", filepath.Join(dir, "app.yaml"), "--brokers", strings.Join(w.Cluster.Brokers, ","),
					"--state-dir", filepath.Join(dir, fmt.Sprint(i)), "--http", "off",
				})
				w.must(err)
				t.Cleanup(func() {
					if t.Failed() {
						p.Signal(syscall.SIGQUIT) // one that hangs says where
						<-p.Exited
						t.Logf("the output of instance %d:\n%s", i, p.Output())
					}
					p.Kill()
				})
				return p
			}
			var running []*process.Process
			for i := range c.instances {
				running = append(running, start(i))
			}

			kills, leftOpen := 0, false
			feedInPortions(w, c.partitions, func() (more bool) {
				if victim := kills % c.instances; killWhilePublishing(w, running[victim], c.partitions) {
					leftOpen = leftOpen || staysOpen(w, c.partitions)
					running[victim] = start(victim)
					kills++
					w.eventually("the victim is back", func() bool {
						return strings.Contains(running[victim].Output(), "msg=running")
					})
				}
				return kills < 10 || !leftOpen
			})
			if kills < 10 {
				t.Fatalf("only %d kills found an open transaction", kills)
			}

			w.caughtUp(a, w.prefix+"events")
			if c.partitions > 1 {
				w.caughtUp(a, a.ShuffleTopic("activity"))
			}
			ctx, cancel := context.WithTimeout(w.ctx, patience)
			defer cancel()
			for _, p := range running {
				p.Signal(syscall.SIGTERM)
				w.must(p.Wait(ctx))
			}
			findings := w.requireExact(a, false)
			t.Logf("%d panes exact, %d records aborted", findings.Exact, findings.Aborted)
			if findings.Aborted == 0 {
				t.Error("no kill hit an open transaction")
			}
		})
	}
}

// feedInPortions writes a portion, calls between, and goes on while that asks for more.
func feedInPortions(w *world, partitions int, between func() (more bool)) {
	const portion, mostPortions = 15_000, 200
	var records []*kgo.Record
	backlog := workload.Backlog{Records: portion * mostPortions, Keys: 20_000, Partitions: partitions, Seed: 1}
	backlog.Each(func(partition int32, value []byte) bool {
		records = append(records, &kgo.Record{Topic: w.prefix + "events", Partition: partition, Value: value})
		if len(records) < portion {
			return true
		}
		w.produce(records...)
		records = nil
		return between()
	})
}

// moreThanMarkers is a count of open records that the markers of an ended transaction cannot explain.
const moreThanMarkers = 100

// killWhilePublishing gives up if it sees no open transaction soon: the portion may be done.
func killWhilePublishing(w *world, victim *process.Process, partitions int) bool {
	publishing := publishesWithin(w, time.Second, w.prefix+"out", partitions, moreThanMarkers)
	if publishing {
		victim.Kill()
	}
	return publishing
}

// staysOpen reports whether a transaction outlasts a kill. Otherwise it had ended, or was another instance's.
func staysOpen(w *world, partitions int) bool {
	time.Sleep(700 * time.Millisecond)
	output, err := w.Cluster.Frontier(w.ctx, w.prefix+"out", partitions)
	w.must(err)
	return output.Open() > moreThanMarkers
}

// publishesWithin waits until the records of topic in open transactions exceed threshold, and reports whether they did.
func publishesWithin(w *world, wait time.Duration, topic string, partitions int, threshold int64) bool {
	exists := false // the app may not have created the topic yet
	for deadline := time.Now().Add(wait); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		exists = exists || len(w.ranges(topic)) > 0
		if !exists {
			continue
		}
		output, err := w.Cluster.Frontier(w.ctx, topic, partitions)
		w.must(err)
		if output.Open() > threshold {
			return true
		}
	}
	return false
}
