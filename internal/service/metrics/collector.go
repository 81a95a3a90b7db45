package metrics

import (
	"math"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"weir/changelog"
	"weir/eos"
	"weir/internal/service/stall"
	"weir/internal/service/status"
	"weir/watermark"
)

// collector makes the series of the tasks that are held at the time of a scrape.
type collector struct {
	*Metrics
	all []*prometheus.Desc

	isReady, stalled, taskCount              *prometheus.Desc
	lag, stateBytes, restoreLeft, standbyLag *prometheus.Desc
	sourceRecords, streamRecords, results    *prometheus.Desc
	sourceWatermark, sourceAge, idle, behind *prometheus.Desc
	stepWatermark, stepAge                   *prometheus.Desc
	changes, conflicts, cut                  *prometheus.Desc
}

// newCollector holds the names, which are a promise to users: docs/monitoring.md lists them.
func newCollector(m *Metrics) *collector {
	c := &collector{Metrics: m}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		c.all = append(c.all, prometheus.NewDesc(name, help, labels, nil))
		return c.all[len(c.all)-1]
	}
	ofTask := func(name, help string, labels ...string) *prometheus.Desc {
		return describe(name, help, append(labels, "topic", "partition")...)
	}
	c.isReady = describe("weir_ready", "1 while the instance has its tasks and is processing.")
	c.stalled = describe("weir_stalled", "1 while the instance makes no progress for this reason.", "reason")
	c.taskCount = describe("weir_tasks", "Tasks that the instance holds.")
	c.lag = ofTask(
		"weir_lag_offsets",
		"Offsets of the task's input or shuffle partition that its last commit had not reached.",
	)
	c.stateBytes = ofTask("weir_state_bytes", "Estimated stored size of the task's state.")
	c.restoreLeft = ofTask("weir_restore_remaining_offsets", "Changelog offsets that the task has yet to replay.")
	c.standbyLag = ofTask(
		"weir_standby_lag_offsets",
		"Changelog offsets that the standby copy of another instance's task lacks.",
	)
	c.sourceRecords = ofTask(
		"weir_source_records_total",
		"Records that a source or table has read since the app's first run.",
		"source",
		"fate",
	)
	c.streamRecords = ofTask(
		"weir_stream_records_total",
		"Records whose outcome a stream has settled since the app's first run.",
		"stream",
		"fate",
	)
	c.results = ofTask(
		"weir_stream_results_total",
		"Rows and panes that a stream has made since the app's first run.",
		"stream",
		"fate",
	)
	c.changes = ofTask(
		"weir_stream_changes_total",
		"Changing rows that a stream has added, replaced or withdrawn since the app's first run.",
		"stream",
		"fate",
	)
	c.conflicts = ofTask(
		"weir_stream_conflicts_total",
		"Times that a stream published a key which several of its current rows had.",
		"stream",
	)
	c.cut = ofTask(
		"weir_output_cut_timestamp_seconds",
		"The latest cut of which the task has written all its rows. The lowest over all tasks is complete.",
		"stream",
	)
	c.sourceWatermark = ofTask(
		"weir_source_watermark_timestamp_seconds",
		"The watermark of a source partition.",
		"source",
	)
	c.sourceAge = ofTask(
		"weir_source_watermark_age_seconds",
		"How far the watermark of a source partition is behind the clock.",
		"source",
	)
	c.idle = ofTask(
		"weir_source_idle",
		"1 if idleness has raised the partition's watermark since its last record.",
		"source",
	)
	c.behind = ofTask(
		"weir_source_disorder_seconds",
		"How far each record was behind the highest event time before it in its partition.",
		"source",
	)
	c.stepWatermark = ofTask(
		"weir_step_watermark_timestamp_seconds",
		"The event time up to which a step has given all its results.",
		"step",
	)
	c.stepAge = ofTask("weir_step_watermark_age_seconds", "How far a step's watermark is behind the clock.", "step")
	return c
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range c.all {
		out <- d
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	tasks, standby, ends := c.snapshot()
	health := c.health()
	out <- prometheus.MustNewConstMetric(c.isReady, prometheus.GaugeValue, oneIf(health.Ready))
	for _, reason := range stall.Reasons {
		out <- prometheus.MustNewConstMetric(c.stalled, prometheus.GaugeValue, oneIf(health.Stall == reason), string(reason))
	}
	out <- prometheus.MustNewConstMetric(c.taskCount, prometheus.GaugeValue, float64(len(tasks)))
	for p, followed := range standby {
		if end, known := ends[followed.changelog]; known {
			series{out: out, task: p}.gauge(c.standbyLag, float64(max(end.High-followed.next, 0)))
		}
	}
	for p, t := range tasks {
		s := series{out: out, task: p}
		s.gauge(c.restoreLeft, float64(t.restoreLeft))
		if t.commit == nil {
			continue
		}
		if end, known := ends[p]; known {
			s.gauge(c.lag, float64(max(end.High-t.commit.ReadFrom(), 0)))
		}
		s.gauge(c.stateBytes, float64(t.commit.StateBytes))
		c.collectSources(s, t.commit)
		c.collectStreams(s, t.commit)
	}
}

func (c *collector) collectSources(s series, commit *changelog.Commit) {
	for _, source := range c.app.Sources {
		reading, read := commit.Sources[source.Name]
		if !read {
			continue
		}
		n := commit.Counts[source.Name]
		s.fates(
			c.sourceRecords,
			source.Name,
			map[string]int64{"accepted": n.Read - n.Skipped - n.Dead, "skipped": n.Skipped, "dead": n.Dead},
		)
		if source.Table == nil || c.app.Consistent > 0 {
			s.watermark(c.sourceWatermark, c.sourceAge, reading.Watermark, source.Name)
			s.gauge(c.idle, oneIf(reading.Risen), source.Name)
			s.disorder(c.behind, reading.Disorder, source.Name)
		}
	}
}

func (c *collector) collectStreams(s series, commit *changelog.Commit) {
	for _, stream := range c.app.Streams {
		for _, name := range append(status.InputSteps(stream), stream.Name) {
			if n, counted := commit.Counts[name]; counted {
				c.collectCounts(s, name, n)
			}
		}
		if n, counted := commit.Counts[stream.Name]; counted && stream.Flow().Changes {
			changes := map[string]int64{"added": n.Added, "replaced": n.Replaced, "withdrawn": n.Withdrawn}
			s.fates(c.changes, stream.Name, changes)
			s.counter(c.conflicts, n.Conflicts, stream.Name)
		}
		if closing, writes := commit.Steps[status.CutStep(stream)]; writes {
			s.gauge(c.cut, cutSeconds(status.CutAt(stream, closing.Settled)), stream.Name)
		}
	}
	for step, closing := range commit.Steps {
		s.watermark(c.stepWatermark, c.stepAge, closing.Settled, step)
	}
}

func (c *collector) collectCounts(s series, name string, n changelog.Counts) {
	s.fates(c.streamRecords, name, map[string]int64{
		"used":      n.Used,
		"filtered":  n.Filtered,
		"duplicate": n.Duplicate,
		"late":      n.Late,
		"dead":      n.Dead,
	})
	s.fates(c.results, name, map[string]int64{"emitted": n.Emitted, "dead": n.DeadPanes, "withheld": n.Withheld})
}

// cutSeconds gives a value to a task that has no cut yet, or else the lowest of the others would pass for complete.
func cutSeconds(cut int64) float64 {
	switch cut {
	case watermark.None:
		return math.Inf(-1)
	case watermark.End:
		return math.Inf(1)
	}
	return seconds(cut)
}

// series sends the samples of one task.
type series struct {
	out  chan<- prometheus.Metric
	task eos.Partition
}

func (s series) labels(own ...string) []string {
	return append(own, s.task.Topic, strconv.Itoa(int(s.task.Index)))
}

func (s series) gauge(d *prometheus.Desc, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, s.labels(labels...)...)
}

func (s series) counter(d *prometheus.Desc, n int64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(n), s.labels(labels...)...)
}

func (s series) fates(d *prometheus.Desc, name string, counts map[string]int64) {
	for fate, n := range counts {
		s.counter(d, n, name, fate)
	}
}

// watermark sends nothing before the first record or after a flush, when there is no such time.
func (s series) watermark(at, age *prometheus.Desc, mark int64, name string) {
	if mark != watermark.None && mark != watermark.End {
		s.gauge(at, seconds(mark), name)
		s.gauge(age, seconds(time.Now().UnixMilli()-mark), name)
	}
}

// disorderBounds are in milliseconds. The first counts the records that were in order.
var disorderBounds = [...]int64{
	0,
	10,
	100,
	500,
	1000,
	2500,
	5000,
	10_000,
	30_000,
	60_000,
	300_000,
	900_000,
	3_600_000,
	21_600_000,
	86_400_000,
}

// disorder takes each record at the top of its bin, which is at most an eighth too high.
func (s series) disorder(d *prometheus.Desc, stored []byte, source string) {
	var counted watermark.Disorder
	if counted.Merge(stored) != nil {
		return
	}
	buckets, sum := map[float64]uint64{}, 0.0
	for _, bound := range disorderBounds {
		buckets[seconds(bound)] = 0
	}
	for top, records := range counted.Bins() {
		sum += seconds(top) * float64(records)
		for _, bound := range disorderBounds {
			if top <= bound {
				buckets[seconds(bound)] += records
			}
		}
	}
	s.out <- prometheus.MustNewConstHistogram(d, counted.Records(), sum, buckets, s.labels(source)...)
}

func seconds(millis int64) float64 { return float64(millis) / 1000 }

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
