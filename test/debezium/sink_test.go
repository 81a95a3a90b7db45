//go:build unix

package debezium

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const recipePage = "../../docs/postgresql.md"

var namedBlock = regexp.MustCompile("(?ms)^```\\w+ (\\S+)\n(.*?)^```$")

// recipe is the files of the page, with the test's addresses in them.
type recipe struct {
	*world
	dir string
}

func newRecipe(t *testing.T) recipe {
	r := recipe{world: connectTo(t, startDatabase(t, sinkPostgresPort)), dir: t.TempDir()}
	page, err := os.ReadFile(recipePage)
	must(t, err)
	local := strings.NewReplacer(
		"localhost:9092", brokers(),
		"localhost:5432", "127.0.0.1:"+r.db.port,
		"localhost:8083", "127.0.0.1:"+freePort(t, sinkConnectPort),
		"/opt/connect/plugins", t.TempDir(),
	)
	for _, block := range namedBlock.FindAllStringSubmatch(string(page), -1) {
		must(t, os.WriteFile(filepath.Join(r.dir, block[1]), []byte(local.Replace(block[2])), 0o600))
	}
	r.db.run(`\i ` + filepath.Join(r.dir, "tables.sql"))
	return r
}

func (r recipe) startSink() *process {
	script, err := filepath.Abs("connect.sh")
	must(r.T, err)
	cmd := exec.Command(script, "worker.properties", "owed.properties", "takings.properties")
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "PGUSER=postgres", "PGPASSWORD=unused")
	return start(r.T, cmd, os.Kill)
}

// abort leaves what a kill leaves only if it falls within a transaction.
func (r recipe) abort(records ...*kgo.Record) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers()), kgo.TransactionalID("aborted"))
	must(r.T, err)
	defer client.Close()
	must(r.T, client.BeginTransaction())
	must(r.T, client.ProduceSync(r.Context(), records...).FirstErr())
	must(r.T, client.EndTransaction(r.Context(), kgo.TryAbort))
}

// awaitProgress feeds the app until both sinks have committed further records.
func (r recipe) awaitProgress(books *books, running ...*process) {
	owed, takings := r.committed("connect-owed-to-postgres"), r.committed("connect-takings-to-postgres")
	eventually(r.T, "the sinks commit", func() bool {
		for _, p := range running {
			p.requireRunning()
		}
		books.trade()
		return r.committed("connect-owed-to-postgres") > owed && r.committed("connect-takings-to-postgres") > takings
	})
	r.Logf("the sinks have committed, after %d trades", books.trades)
}

func TestThePostgreSQLRecipeIsExactThroughKills(t *testing.T) {
	needServers(t)
	r := newRecipe(t)
	books := openBooks(r.world)
	app := weirApp{world: r.world, name: "billing", file: filepath.Join(r.dir, "app.yaml"), stateDir: t.TempDir()}
	books.trade()
	app.finish("run", "--drain") // which creates the output topics
	r.abort(
		&kgo.Record{Topic: "owed", Key: []byte(`{"customer":"aborted"}`), Value: []byte(`{"invoices":1}`)},
		&kgo.Record{
			Topic: "takings",
			Key:   []byte(`{"shop":"aborted","window_start":"2026-01-01T00:00:00Z"}`),
			Value: []byte(`{"window_end":"2026-01-01T01:00:00Z"}`),
		},
	)

	weir, sink := app.start(), r.startSink()
	for round := range 4 {
		r.awaitProgress(books, weir, sink)
		books.trade()
		weir.stop(os.Kill)
		weir = app.start()
		if round%2 == 1 {
			sink.stop(os.Kill)
			sink = r.startSink()
		}
	}
	r.awaitProgress(books, weir, sink)
	weir.stop(syscall.SIGTERM)
	app.finish("run", "--drain", "--flush")
	app.finish("audit")

	// Only a sink that is at the end can be judged, as one that repeats records may pass through any state.
	for _, topic := range []string{"owed", "takings"} {
		end := r.afterLast(topic)
		eventually(t, "the sink has written all of "+topic, func() bool {
			sink.requireRunning()
			return r.hasCommitted("connect-"+topic+"-to-postgres", topic, end)
		})
	}
	books.requireEqualTables()
}

// afterLast gives the offset after each partition's last committed record.
func (r recipe) afterLast(topic string) map[int32]int64 {
	end := map[int32]int64{}
	for _, record := range r.read(topic) {
		end[record.Partition] = record.Offset + 1
	}
	return end
}

func (r recipe) hasCommitted(group, topic string, end map[int32]int64) bool {
	offsets, err := r.admin.FetchOffsets(r.Context(), group)
	must(r.T, err)
	for partition, offset := range end {
		if offsets[topic][partition].At < offset {
			return false
		}
	}
	return true
}
