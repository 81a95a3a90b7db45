package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/bench/rig"
	"weir/internal/base/progress"
	"weir/internal/service/console"
)

// consistentApp has no source, so all its time comes from a table.
const consistentApp = `name: shop
consistent: 10s
tables:
  orders: {key: [id], time: {from: t, idle: never}}
streams:
  by_status: {from: orders, group_by: [status], select: {n: count(*)}, to: by-status}
  busiest: {from: by_status, top: {limit: 2, order_by: n desc}, to: busiest}
`

func startConsistent(t *testing.T) *server {
	r, err := rig.Open(t.Context(), nil, progress.Reporter{})
	must(t, err)
	t.Cleanup(r.Close)
	must(t, r.Cluster.CreateTopic(t.Context(), "orders", 2))
	producer, err := r.Cluster.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer producer.Close()
	must(t, producer.ProduceSync(t.Context(),
		&kgo.Record{Topic: "orders", Partition: 0, Value: []byte(`{"t":1,"id":1,"status":"new"}`)},
		&kgo.Record{Topic: "orders", Partition: 0, Value: []byte(`{"t":12,"id":1,"status":"paid"}`)},
		&kgo.Record{Topic: "orders", Partition: 0, Value: []byte(`{"t":47,"id":2,"status":"new"}`)},
		&kgo.Record{Topic: "orders", Partition: 1, Value: []byte(`{"t":25,"id":3,"status":"new"}`)},
	).FirstErr())
	dir := t.TempDir()
	file := filepath.Join(dir, "app.yaml")
	must(t, os.WriteFile(file, []byte(consistentApp), 0o600))
	return start(t, []string{"WEIR_HTTP_TOKEN="},
		"run", file, "--brokers", r.Brokers(), "--state-dir", filepath.Join(dir, "state"), "--http", "127.0.0.1:0")
}

func TestTheStatusHasCutsAndNoWindowsForARunningAggregate(t *testing.T) {
	t.Parallel()
	got := await(startConsistent(t), "/api/v1/status", func(s console.Status) bool {
		return len(s.Cuts) == 2 && s.Cuts[1].Complete == "1970-01-01T00:00:20Z"
	})
	if len(got.Windows) != 0 || got.Cuts[1].HeldBy.Source != "orders" {
		t.Errorf("the windows are %+v, and the cut is held by %+v", got.Windows, got.Cuts[1].HeldBy)
	}
}

func TestBrowserOnChangingRows(t *testing.T) {
	needBrowser(t)
	b := open(t, startConsistent(t).url)

	b.see(".row.cuts", `^by_status cuts complete as of 00:00:20 busiest cuts complete as of 00:00:20$`)
	b.see(".row.slowest", `^orders 1 slowest 00:00:25`)
	b.see(
		"#holds",
		`^orders partition 1 holds back the cuts of by_status, the cuts of busiest: .* goes into a later cut\.$`,
	)
	b.see("#topology", `running aggregate · changing rows`)
	b.see("#counts", `added replaced withdrawn emitted .* by_status\.rows 4 0 0 0 0 by_status 2 0 0 0 2 0 1 3 busiest`)

	b.tabTo("#lookup-node", "by")
	b.tabTo("#lookup input", "new"+kb.Enter)
	b.see("#found", `^Nothing is held for "new" in by_status\. The group has no row now`)
	b.tabTo("#lookup-node", kb.End)
	b.tabTo("#lookup button", kb.Enter)
	b.see("#found", `^status n rank paid 1 1 For busiest`)
	b.screenshot("changes")
}
