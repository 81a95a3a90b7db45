package test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"weir/bench/process"
	"weir/internal/service/testfile"
	"weir/topology"
)

const queries = `
name: @app
commit_interval: 10ms
sources:
  visits: {topic: @visits, time: {from: t, delay: 1s}}
tables:
  orders: {topic: @orders, key: [id], time: {from: t}}
streams:
  leaders:
    sql: |
      WITH sums AS (SELECT shop, sum(v) AS total FROM orders WHERE v > 0 GROUP BY shop)
      SELECT s.shop, s.total, seen.n AS visits FROM sums s
      LEFT JOIN (SELECT shop, count(*) AS n FROM visits GROUP BY shop) seen ON seen.shop = s.shop
      ORDER BY s.total DESC LIMIT 2
    to: @leaders
  counts:
    sql: SELECT shop, count(*) AS n FROM visits GROUP BY shop
    to: @counts
  panes:
    sql: SELECT count(*) AS n, shop FROM visits WINDOW TUMBLING (SIZE 2 SECONDS) WHERE t > 0 GROUP BY shop
    to: @panes
  so_far:
    sql: SELECT v.*, count(*) OVER (PARTITION BY shop ORDER BY t) AS n FROM visits v
    to: @so_far
`

func (w *world) shopVisits(from, to int) (records []*kgo.Record) {
	for i := from; i < to; i++ {
		records = append(records, w.record("visits", i%2, `{"shop":"s%d","t":%d}`, i%3, 1+i/4))
	}
	return records
}

func TestQueriesKeepTheirStateUnderOtherSpellingsAndAuditExact(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(queries, 2)
	w.produce(append(w.shopVisits(0, 20), w.order(1, 1, 5), w.order(2, 2, 7))...)
	w.drain(a, how{id: "before"})

	for _, c := range []struct {
		old, new string
		refused  bool
	}{
		{"WHERE t > 0", "WHERE t > 1", false},
		{"SELECT count(*) AS n, shop FROM visits W", "SELECT shop, count(*) * 2 AS m, WINDOWEND FROM visits W", false},
		{"SELECT shop, count(*) AS n FROM visits GROUP BY shop\n", "SELECT shop AS s, count(*) AS m FROM visits GROUP BY 1\n", false},
		{"SIZE 2 SECONDS", "SIZE 3 SECONDS", true},
		{"v > 0", "v > 1", true},
		// The aggregate would move to another stream, and begin again at 0.
		{"SELECT shop, count(*) AS n FROM visits GROUP BY shop\n", "SELECT count(*) AS n, shop FROM visits GROUP BY shop\n", true},
	} {
		fates := w.fates(w.load(edited(queries, c.old, c.new)))
		if slices.Contains(slices.Collect(maps.Values(fates)), topology.Refused) != c.refused {
			t.Errorf("with %q for %q, the fates are %v", c.new, c.old, fates)
		}
	}

	respelled := w.load(edited(
		queries,
		"WITH sums AS (SELECT shop, sum(v) AS total FROM orders WHERE v > 0 GROUP BY shop)",
		"-- no WITH",
		"SELECT s.shop, s.total, seen.n AS visits FROM sums s",
		"select X.k as shop, x.amount total, Other.`c` visits from (select SUM(o.v) amount, o.shop k from orders o where (v>0) group by k) x",
		"(SELECT shop, count(*) AS n FROM visits GROUP BY shop) seen ON seen.shop = s.shop",
		"(select count(*) c, shop from visits group by 2) as other on x.k = other.shop",
		"s.total DESC",
		"2 desc",
	))
	if topology.NewPlan(respelled, nil).Shape.Meaning != topology.NewPlan(a, nil).Shape.Meaning {
		t.Error("the spelling counts as an edit")
	}
	w.produce(append(w.shopVisits(20, 40), w.order(1, 3, 9))...)
	w.drain(respelled, how{flush: true})
	w.requireCurrent("leaders", `{"shop":"s0","total":7,"visits":14}`, `{"shop":"s1","total":9,"visits":13}`)
	w.requireExact(respelled, true)
}

var updatePlans = flag.Bool("update-plans", false, "add the plans of new queries to testdata/sql-plans.txt")

// Stored state goes by the streams that a query becomes, so a line of the file may never change once it is released.
func TestQueriesKeepTheirPlans(t *testing.T) {
	t.Parallel()
	const path = "testdata/sql-plans.txt"
	var plans strings.Builder
	for _, name := range []string{"sql-changes", "sql-forms", "sql-windows"} {
		suite, err := testfile.Load("cases/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		shape := topology.NewPlan(suite.App, nil).Shape
		for _, step := range slices.Sorted(maps.Keys(shape.Steps)) {
			fmt.Fprintf(&plans, "%s %s %v\n", name, step, shape.Steps[step].Fingerprint)
		}
	}
	if *updatePlans {
		if err := os.WriteFile(path, []byte(plans.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != plans.String() {
		t.Errorf("the plans are now as below (%v)\n%s", err, &plans)
	}
}

// weirCommand runs the built program on the world's brokers.
func (w *world) weirCommand(args ...string) []string {
	weir, err := buildWeir()
	w.must(err)
	return append(append([]string{weir}, args...), "--brokers", strings.Join(w.Cluster.Brokers, ","))
}

func (w *world) printed(args ...string) string {
	w.Helper()
	command := w.weirCommand(args...)
	var log strings.Builder
	cmd := exec.CommandContext(w.ctx, command[0], command[1:]...)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		w.Fatalf("%q: %v\n%s", args, err, &log)
	}
	return string(output)
}

func (w *world) appFile(template string) string {
	path := filepath.Join(w.TempDir(), "app.yaml")
	w.must(os.WriteFile(path, w.text(template), 0o600))
	return path
}

func (w *world) ownTopics(ctx context.Context) []string {
	topics, err := w.Cluster.Admin.ListTopics(ctx)
	w.must(err)
	return slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, w.prefix) })
}

func TestSQLAndTryReadOnlyCommittedRecordsAndWriteNothing(t *testing.T) {
	w := newWorld(t)
	for _, topic := range []string{"visits", "orders"} {
		w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+topic, 3))
	}
	w.produce(append(w.shopVisits(0, 9), w.order(1, 1, 5), w.order(2, 2, 7), w.order(2, 3, 0))...)
	w.openTransaction(w.shopVisits(100, 110)...)(kgo.TryAbort)
	w.openTransaction(w.shopVisits(9, 12)...)(kgo.TryCommit)
	count := fmt.Sprintf(`SELECT count(*) AS n, min(t) AS t FROM "%svisits"`, w.prefix)
	w.eventually("the commit", func() bool { return w.printed("sql", count) == `{"n":12,"t":1}`+"\n" })
	defer w.openTransaction(w.shopVisits(200, 202)...)(kgo.TryAbort)
	file := w.appFile(queries)

	for want, args := range map[string][]string{
		`{"n":12,"t":1}`:                     {"sql", count},
		`{"n":3,"t":3}`:                      {"sql", count, "--last", "3"},
		`{"shop":"s1","total":5,"visits":4}`: {"sql", "SELECT * FROM leaders", "--app", file},
		`{"offset":2}`:                       {"sql", "SELECT _offset AS offset FROM visits WHERE _partition = 1 AND shop = 's2' AND t = 2", "--app", file},
	} {
		if got := w.printed(args...); got != want+"\n" {
			t.Errorf("%q gives %s, want %s", args, got, want)
		}
	}
	if got := w.printed(
		"try",
		file,
	); strings.Count(got, w.prefix+"panes") != 6 ||
		strings.Count(got, w.prefix+"so_far") != 12 {
		t.Errorf("try gives\n%s", got)
	}
	if topics := w.ownTopics(w.ctx); len(topics) != 2 {
		t.Errorf("there are now the topics %s", topics)
	}
}

func TestTryFollowsATopicPastAnIdlePartition(t *testing.T) {
	w := newWorld(t)
	w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+"visits", 3))
	w.produce(w.shopVisits(0, 4)...)
	file := w.appFile(`
name: @app
sources: {visits: {topic: @visits, time: {from: t, delay: 0s, idle: 300ms}}}
streams: {s: {sql: SELECT count(*) AS n FROM visits WINDOW TUMBLING (SIZE 2 SECONDS), to: @out}}`)
	child, err := process.StartIn("", w.weirCommand("try", file, "--follow"), nil)
	w.must(err)
	defer child.Kill()
	w.produce(w.shopVisits(4, 8)...)
	w.eventually("the first window", func() bool { return strings.Contains(child.Output(), `{"n":4}`) })
	w.produce(w.shopVisits(8, 14)...)
	w.eventually("the second window", func() bool { return strings.Contains(child.Output(), `{"n":8}`) })
}

func TestSQLReadsAvroByTheRegistry(t *testing.T) {
	w := newWorld(t)
	registry := w.newRegistry()
	id := registry.add("purchases", sr.Schema{Schema: purchaseSchema})
	w.fillWith("avro", 10, func(i int) []byte {
		value, err := avro.MustParse(purchaseSchema).Encode(purchaseOf(i))
		w.must(err)
		return framed(id, value)
	})
	file := w.appFile("name: @app\n" + registry.section() + `
sources: {purchases: {topic: @avro, format: avro}}
streams: {s: {from: purchases, to: @out}}`)
	if got := w.printed("sql", "SELECT sum(id) AS ids FROM purchases", "--app", file); got != `{"ids":45}`+"\n" {
		t.Error(got)
	}
}
