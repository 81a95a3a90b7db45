// Package metrics gives Prometheus what an instance has committed. It keeps each task's last
// commit record and works the series out when it is scraped, so a record costs it nothing.
package metrics

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"weir/app"
	"weir/changelog"
	"weir/eos"
	"weir/internal/service/stall"
	"weir/internal/state/paged"
)

// maxScrapes bounds the requests that are answered at once.
const maxScrapes = 8

// Metrics implements eos.Observer.
type Metrics struct {
	app    *app.App
	health func() stall.Health
	ends   endCache
	memory func() paged.Usage

	commitSeconds              prometheus.Histogram
	recoverySeconds            prometheus.Gauge
	aborts, failures, replayed prometheus.Counter

	mu      sync.Mutex
	tasks   map[eos.Partition]task
	standby map[eos.Partition]standbyCopy
}

// standbyCopy is how far this instance has followed another's task.
type standbyCopy struct {
	changelog eos.Partition
	next      int64
}

// task is one that this instance holds.
type task struct {
	commit      *changelog.Commit // nil until it is restored and has committed
	restoreLeft int64
}

// Ends asks the broker where partitions end.
type Ends func(context.Context, []eos.Partition) (map[eos.Partition]eos.End, error)

// New returns the metrics of an instance that holds no task yet.
func New(a *app.App, ends Ends, health func() stall.Health, memory func() paged.Usage) *Metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Metrics{
		app:    a,
		health: health,
		memory: memory,
		ends:   endCache{ask: ends},
		commitSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "weir_commit_duration_seconds",
			Help:    "Time from a transaction's last write until the broker confirmed its commit.",
			Buckets: []float64{.0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}),
		recoverySeconds: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "weir_last_recovery_duration_seconds",
			Help: "Time from the last assignment of tasks until they were restored.",
		}),
		aborts: counter(
			"weir_transaction_aborts_total",
			"Transactions that were given up with no word that they had committed.",
		),
		failures: counter("weir_failures_total", "Errors after which the instance went back to its last commit."),
		replayed: counter("weir_restore_records_total", "Changelog records replayed to restore tasks."),
	}
}

// Handler serves /metrics for apps, by name.
// It builds its registry at the first request, which keeps that out of a restart.
func Handler(apps map[string]Current) http.Handler {
	build := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(
			collectors.NewGoCollector(),
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		)
		for name, current := range apps {
			prometheus.WrapRegistererWith(prometheus.Labels{"app": name}, registry).MustRegister(current)
		}
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { build().ServeHTTP(w, r) })
}

func (m *Metrics) memorySeries() []prometheus.Collector {
	gauge := func(name, help string, of func(paged.Usage) int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			return float64(of(m.memory()))
		})
	}
	counter := func(name, help string, of func(paged.Usage) int64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 {
			return float64(of(m.memory()))
		})
	}
	return []prometheus.Collector{
		gauge("weir_memory_budget_bytes", "The memory that the pages of state may take.", func(u paged.Usage) int64 {
			return u.Budget
		}),
		gauge("weir_pages_bytes", "All pages of state, in memory or on disk.", func(u paged.Usage) int64 {
			return u.Total
		}),
		gauge("weir_pages_resident_bytes", "The pages of state that are in memory.", func(u paged.Usage) int64 {
			return u.Resident
		}),
		counter("weir_pages_read_bytes_total", "Pages read back from disk.", func(u paged.Usage) int64 {
			return u.Read
		}),
		counter(
			"weir_pages_written_bytes_total",
			"Pages written to disk, for the budget or for an image.",
			func(u paged.Usage) int64 {
				return u.Written
			},
		),
	}
}

// Assigned implements eos.Observer.
func (m *Metrics) Assigned(tasks []eos.Partition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := make(map[eos.Partition]task, len(tasks))
	for _, p := range tasks {
		held[p] = task{commit: m.tasks[p].commit}
	}
	m.tasks, m.standby = held, map[eos.Partition]standbyCopy{}
}

// Following implements eos.Observer.
func (m *Metrics) Following(p, log eos.Partition, next int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.standby[p] = standbyCopy{changelog: log, next: next}
}

// Restoring implements eos.Observer.
func (m *Metrics) Restoring(p eos.Partition, replayed int, left int64) {
	m.replayed.Add(float64(replayed))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tasks[p] = task{restoreLeft: left}
}

// Recovered implements eos.Observer.
func (m *Metrics) Recovered(commits map[eos.Partition]changelog.Commit, took time.Duration) {
	m.recoverySeconds.Set(took.Seconds())
	m.keep(commits)
}

// Committed implements eos.Observer.
func (m *Metrics) Committed(commits map[eos.Partition]changelog.Commit, took time.Duration) {
	m.commitSeconds.Observe(took.Seconds())
	m.keep(commits)
}

func (m *Metrics) keep(commits map[eos.Partition]changelog.Commit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for p, c := range commits {
		m.tasks[p] = task{commit: &c}
	}
}

// Aborted implements eos.Observer.
func (m *Metrics) Aborted() { m.aborts.Inc() }

// Failed implements eos.Observer. An instance that is cut off is not told that its tasks have moved, so they go now.
func (m *Metrics) Failed() {
	m.failures.Inc()
	m.Assigned(nil)
}

// snapshot takes the tasks after the ends, so that a task which keeps up shows no lag for the time between.
func (m *Metrics) snapshot() (map[eos.Partition]task, map[eos.Partition]standbyCopy, map[eos.Partition]eos.End) {
	m.mu.Lock()
	held := slices.Collect(maps.Keys(m.tasks))
	for _, c := range m.standby {
		held = append(held, c.changelog)
	}
	m.mu.Unlock()
	ends := m.ends.of(held)
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.tasks), maps.Clone(m.standby), ends
}
