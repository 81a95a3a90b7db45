package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/bench/rig"
	"weir/internal/base/progress"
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

func TestBrowserOnChangingRows(t *testing.T) {
	needBrowser(t)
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
	in := start(t, []string{"WEIR_HTTP_TOKEN="},
		"run", file, "--brokers", r.Brokers(), "--state-dir", filepath.Join(dir, "state"), "--http", "127.0.0.1:0")
	b := open(t, in.url)

	b.see(".row.cuts", `^by_status cuts complete as of 00:00:20 busiest cuts complete as of 00:00:20$`)
	b.see(".row.slowest", `^orders 1 slowest 00:00:25`)
	b.see("#holds", `^orders partition 1 holds back the cuts of by_status, .* goes into a later cut\.$`)
	b.see("#topology", `running aggregate · changing rows`)
	b.see("#counts", `emitted added replaced withdrawn .* by_status\.rows 4 0 0 0 0 by_status 2 0 0 0 3 2 0 1 busiest`)

	b.tabTo("#lookup-node", "by")
	b.tabTo("#lookup input", "new"+kb.Enter)
	b.see("#found", `^Nothing is held for "new" in by_status\. The group has no row now`)
	b.tabTo("#lookup-node", kb.End)
	b.tabTo("#lookup button", kb.Enter)
	b.see("#found", `^status n rank paid 1 1 For busiest`)
	b.screenshot("changes")
}
