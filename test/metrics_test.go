package test

import (
	"encoding/json"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"gopkg.in/yaml.v3"
)

// exposition is the text of /metrics.
type exposition string

func (in *instance) scrape() exposition {
	in.Helper()
	status, body := in.fetch("prometheus.example", "/metrics")
	if status != 200 {
		in.Fatalf("/metrics gave %d %s", status, body)
	}
	return exposition(body)
}

// values returns the samples of a name whose labels include these names and values.
func (e exposition) values(name string, labels ...string) (values []float64) {
	for line := range strings.Lines(string(e)) {
		matches := strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
		for pair := range slices.Chunk(labels, 2) {
			matches = matches && strings.Contains(line, pair[0]+`="`+pair[1]+`"`)
		}
		if value := math.NaN(); matches {
			_ = json.Unmarshal([]byte(line[strings.LastIndex(line, " "):]), &value)
			values = append(values, value)
		}
	}
	return values
}

func (e exposition) has(name string, labels ...string) bool { return e.values(name, labels...) != nil }

func (e exposition) sum(name string, labels ...string) (total float64) {
	for _, v := range e.values(name, labels...) {
		total += v
	}
	return total
}

// awaitSum waits until the series exist and add up to want.
func (in *instance) awaitSum(want float64, name string, labels ...string) {
	in.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if e := in.scrape(); e.has(name, labels...) && e.sum(name, labels...) == want {
			return
		} else if time.Now().After(deadline) {
			in.Fatalf("%s%v is %v; want a sum of %v", name, labels, e.values(name, labels...), want)
		}
	}
}

func TestMetricsTellWhatHasCommitted(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(
		strings.Replace(sums, "    window:", "    where: v > 0\n    dedup: {by: [id], within: 1h}\n    window:", 1),
		1,
	)
	for _, value := range []string{
		`{"t":1,"v":1,"id":1}`, `{"t":1,"v":1,"id":1}`, `{"t":2,"v":0}`, `{"t":3,"v":"x"}`, `{"t":25,"v":1}`, `{"t":24,"v":1}`, `{"t":5,"v":1}`, `not JSON`,
	} {
		w.produce(&kgo.Record{Topic: w.prefix + "events", Value: []byte(value)})
	}
	w.produce(&kgo.Record{Topic: w.prefix + "events"})
	in := w.start(a, how{http: anyPort})
	in.awaitSum(
		9,
		"weir_source_records_total",
		"app",
		a.Name,
		"source",
		"events",
		"topic",
		w.prefix+"events",
		"partition",
		"0",
	)
	in.awaitSum(0, "weir_lag_offsets")
	in.awaitSum(1, "weir_stream_results_total", "fate", "emitted")

	before := time.Now()
	e := in.scrape()
	for _, c := range []struct {
		want   float64
		series string
	}{
		{7, "weir_source_records_total fate accepted"}, {1, "weir_source_records_total fate skipped"}, {1, "weir_source_records_total fate dead"},
		{3, "weir_stream_records_total fate used"}, {1, "weir_stream_records_total fate filtered"}, {1, "weir_stream_records_total fate duplicate"},
		{1, "weir_stream_records_total fate late"}, {1, "weir_stream_records_total fate dead"},
		{25, "weir_source_watermark_timestamp_seconds"}, {25, "weir_step_watermark_timestamp_seconds step sums"}, {0, "weir_source_idle"},
		{5, "weir_source_disorder_seconds_bucket le 0"}, {6, "weir_source_disorder_seconds_bucket le 10"}, {7, "weir_source_disorder_seconds_bucket le 30"},
		{1, "weir_ready"}, {1, "weir_tasks"}, {0, "weir_restore_remaining_offsets"},
	} {
		words := strings.Fields(c.series)
		if got := e.values(words[0], words[1:]...); !slices.Equal(got, []float64{c.want}) {
			t.Errorf("%s is %v; want %v", c.series, got, c.want)
		}
	}
	if clock := e.sum("weir_source_watermark_age_seconds") + 25; clock < float64(before.Unix()) ||
		clock > float64(time.Now().Unix()+1) {
		t.Errorf("the watermark and its age add up to %f, at %d", clock, before.Unix())
	}
	for _, name := range []string{"weir_state_bytes", "weir_commit_duration_seconds_sum", "weir_last_recovery_duration_seconds"} {
		if e.sum(name) <= 0 {
			t.Errorf("%s is %v", name, e.values(name))
		}
	}
	checkMetricNames(t, e)

	aborts := e.sum("weir_transaction_aborts_total")
	failures := e.sum("weir_failures_total")
	in.loseReply(kmsg.EndTxn)
	w.feed(26, 27, 1)
	in.awaitSum(10, "weir_source_records_total")
	e = in.scrape()
	if e.sum("weir_transaction_aborts_total") <= aborts || e.sum("weir_failures_total") <= failures {
		t.Errorf(
			"a commit with no answer left %v aborts and %v failures",
			e.sum("weir_transaction_aborts_total"),
			e.sum("weir_failures_total"),
		)
	}
}

// checkMetricNames holds what an instance serves against Prometheus's naming rules, the dashboard, the alerts and the
// manual.
func checkMetricNames(t *testing.T, e exposition) {
	problems, err := promlint.New(strings.NewReader(string(e))).Lint()
	problems = slices.DeleteFunc(problems, func(p promlint.Problem) bool {
		return !strings.HasPrefix(p.Metric, "weir_")
	})
	if err != nil || len(problems) > 0 {
		t.Errorf("the names break Prometheus's rules: %v %v", err, problems)
	}
	read := func(path string) []byte {
		text, err := os.ReadFile("../" + path)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	var alerts struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	if err := json.Unmarshal(read("docker/monitoring/grafana-dashboard.json"), &dashboard); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(read("docker/monitoring/alerts.yaml"), &alerts); err != nil {
		t.Fatal(err)
	}
	manual := string(read("docs/monitoring.md"))
	var queries []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, variable.Query)
		}
	}
	for _, rule := range alerts.Groups[0].Rules {
		queries = append(queries, rule.Expr)
		if !strings.Contains(manual, "`"+rule.Alert+"`") {
			t.Errorf("the manual lacks the alert %s", rule.Alert)
		}
	}

	// Any word with an underscore is a metric, unless it is a function or one of Grafana's variables.
	selector := regexp.MustCompile(`(\$?\w+_\w+)(\(|\{fate="(\w+)"\})?`)
	for _, query := range queries {
		names := 0
		for _, found := range selector.FindAllStringSubmatch(query, -1) {
			name, fate := found[1], found[3]
			if found[2] == "(" || name[0] == '$' {
				continue
			}
			ownSystem := strings.HasPrefix(name, "process_") && !e.has("process_start_time_seconds")
			names++
			if !ownSystem && !e.has(name) || fate != "" && !e.has(name, "fate", fate) {
				t.Errorf("an instance has no %s, which is in: %s", found[0], query)
			}
		}
		if names == 0 {
			t.Errorf("no metric is in: %s", query)
		}
	}
	for _, found := range regexp.MustCompile(`# TYPE (weir_\w+)`).FindAllStringSubmatch(string(e), -1) {
		if !strings.Contains(manual, "`"+found[1]+"`") {
			t.Errorf("the manual lacks %s", found[1])
		}
	}
	elsewhere := []string{ // these need two instances, or changing rows
		"weir_standby_lag_offsets",
		"weir_stream_changes_total", "weir_stream_conflicts_total", "weir_output_cut_timestamp_seconds",
	}
	for _, name := range regexp.MustCompile(`weir_\w+`).FindAllString(manual, -1) {
		if !strings.Contains(string(e), "# TYPE "+name+" ") && !slices.Contains(elsewhere, name) {
			t.Errorf("an instance has no %s, which is in the manual", name)
		}
	}
}

func TestMetricsMoveWithTheirTasks(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 2)
	w.feed(0, 15, 2)
	one := w.start(a, how{id: "a", http: anyPort})
	one.awaitSum(30, "weir_source_records_total")

	// With its fetches held, the newcomer stays in its restore.
	slow := newTap()
	fetching := slow.hold(kmsg.Fetch)
	two := w.start(a, how{id: "b", http: anyPort, tap: slow})
	w.eventually("the restore shows", func() bool { return two.scrape().sum("weir_restore_remaining_offsets") > 0 })
	if status, _ := two.fetch("", "/readyz"); status != 503 || two.scrape().sum("weir_ready") != 0 {
		t.Errorf("during a restore, /readyz gives %d", status)
	}
	fetching.release()
	for _, in := range []*instance{one, two} {
		in.awaitSum(1, "weir_ready")
		in.awaitSum(15, "weir_source_records_total")
		in.awaitSum(0, "weir_restore_remaining_offsets")
		w.eventually("the series are those of two tasks", func() bool {
			return len(in.scrape().values("weir_state_bytes")) == 2
		})
	}
	if n := two.scrape().sum("weir_restore_records_total"); n == 0 {
		t.Error("the restore replayed no record")
	}
	two.stop()
	one.awaitSum(30, "weir_source_records_total")
}

func TestMetricsOfChangingRows(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
consistent: 10s
tables: {orders: {topic: @orders, key: [id], time: {from: t}}}
streams:
  open: {from: orders, where: n > 0, select: [buyer, n], to: {topic: @open, key: [buyer]}}
`, 1)
	in := w.start(a, how{http: anyPort})
	w.sendJSON("orders",
		`{"id":1,"t":1,"buyer":"a","n":1}`, `{"id":2,"t":2,"buyer":"b","n":1}`, `{"id":3,"t":3,"buyer":"c","n":2}`,
		`{"id":1,"t":11,"buyer":"a","n":0}`, `{"id":4,"t":12,"buyer":"c","n":1}`,
		`{"id":5,"t":27,"buyer":"d","n":1}`,
	)
	in.awaitSum(20, "weir_output_cut_timestamp_seconds", "stream", "open")
	for fate, want := range map[string]float64{"added": 3, "replaced": 1, "withdrawn": 1} {
		in.awaitSum(want, "weir_stream_changes_total", "stream", "open", "fate", fate)
	}
	in.awaitSum(5, "weir_stream_results_total", "stream", "open", "fate", "emitted")
	in.awaitSum(1, "weir_stream_conflicts_total", "stream", "open")
	in.awaitSum(6, "weir_stream_records_total", "stream", "open.rows", "fate", "used")
	in.awaitSum(27, "weir_source_watermark_timestamp_seconds", "source", "orders")
}
