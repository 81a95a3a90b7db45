package test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"weir/bench/process"
)

// desk is where a user types commands. An @ in one stands for the world's prefix.
type desk struct {
	*world
	dir string
}

func newDesk(t *testing.T) desk {
	w := newWorld(t)
	return desk{w, w.TempDir()}
}

func (d desk) words(line string) []string {
	weir, err := buildWeir()
	d.must(err)
	words := append([]string{weir}, strings.Fields(string(d.text(line)))...)
	if words[1] == "test" {
		return words
	}
	return append(words, "--brokers", strings.Join(d.Cluster.Brokers, ","))
}

func (d desk) command(line string) *exec.Cmd {
	words := d.words(line)
	cmd := exec.CommandContext(d.ctx, words[0], words[1:]...)
	cmd.Dir = d.dir
	return cmd
}

// enter returns the standard output of a command that must succeed, or the message of one that must fail.
func (d desk) enter(line, input string, code int) string {
	d.Helper()
	var stdout, stderr bytes.Buffer
	cmd := d.command(line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		d.Fatalf("weir %s: %v, want the exit code %d\n%s%s", line, err, code, &stdout, &stderr)
	}
	if code != 0 {
		return stderr.String()
	}
	return stdout.String()
}

func (d desk) requireIn(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func TestPeekShowsOnlyWhatIsCommittedAndSendFollowsAPipe(t *testing.T) {
	d := newDesk(t)
	d.enter("send @events --create --partitions 2", `{"n":1}`, 0)
	record := func(n int) *kgo.Record {
		return &kgo.Record{Topic: d.prefix + "events", Value: fmt.Appendf(nil, `{"n":%d}`, n)}
	}
	d.openTransaction(record(-1))(kgo.TryAbort)
	d.eventually("the abort has its marker", func() bool {
		ends, err := d.Cluster.Frontier(d.ctx, d.prefix+"events", 2)
		return err == nil && ends.Stable == 3
	})
	end := d.openTransaction(record(2))
	for _, line := range []string{"peek @events", "peek @events --last 1"} {
		if got := d.enter(line, "", 0); got != "{\"n\":1}\n" {
			t.Fatalf("%s printed %s", line, got)
		}
	}

	follower, err := process.Start(d.words("peek @events --follow"))
	d.must(err)
	t.Cleanup(follower.Kill)
	shows := func(text string) {
		d.eventually("peek shows "+text, func() bool { return strings.Contains(follower.Output(), text) })
	}
	shows(`{"n":1}`)
	end(kgo.TryCommit)
	shows(`{"n":2}`)

	sender := d.command("send @events")
	var message bytes.Buffer
	sender.Stderr = &message
	pipe, err := sender.StdinPipe()
	d.must(cmp.Or(err, sender.Start()))
	_, err = io.WriteString(pipe, "{\"n\":3}\n")
	d.must(err)
	shows(`{"n":3}`)
	_, err = io.WriteString(pipe, "oops\n{\"n\":4}\n")
	d.must(err)
	if err := sender.Wait(); sender.ProcessState.ExitCode() != 2 {
		t.Fatalf("send ended with %v", err)
	}
	d.requireIn(message.String(), "record 2: ", "Wrote 1 record ")

	follower.Signal(syscall.SIGINT)
	d.must(follower.Wait(d.ctx))
	if got := follower.Output(); strings.Join(strings.Fields(got), "") != `{"n":1}{"n":2}{"n":3}` {
		t.Errorf("the follower printed:\n%s", got)
	}
}

func TestPeekMergesLongPartitionsByTime(t *testing.T) {
	d := newDesk(t)
	var lines, values strings.Builder
	for i := range 6000 {
		value := fmt.Sprintf(`"n":%d,"pad":%q}`, i, strings.Repeat("x", 700))
		// The first partition has only early records, and the last only late ones.
		fmt.Fprintf(&lines, `{"_partition":%d,"_timestamp":%d,%s`+"\n", i/3000+i%2, 1_600_000_000_000+i, value)
		values.WriteString("{" + value + "\n")
	}
	keepsAll := map[string]*string{"retention.ms": new("-1")}
	_, err := d.Cluster.Admin.CreateTopic(d.ctx, 3, -1, keepsAll, d.prefix+"events")
	d.must(err)
	d.must(os.WriteFile(filepath.Join(d.dir, "lines.jsonl"), []byte(lines.String()), 0o600))
	d.enter("send @events lines.jsonl --create", "", 0)
	if d.enter("peek @events", "", 0) != values.String() {
		t.Error("peek did not print the values in the order of their timestamps")
	}
}

func TestSendChecksWhatTheTopicTakesBeforeItWrites(t *testing.T) {
	d := newDesk(t)
	settings := map[string]*string{"cleanup.policy": new("compact"), "max.message.bytes": new("2000")}
	_, err := d.Cluster.Admin.CreateTopic(d.ctx, 1, -1, settings, d.prefix+"small")
	d.must(err)
	d.eventually("the settings show", func() bool { return d.Cluster.IntakeOf(d.ctx, d.prefix+"small").Compacted })
	sound := `{"_key":1,"_raw":"` + strings.Repeat("x", 1500) + "\"}\n"
	d.requireIn(d.enter("send @small", sound+`{}`, 2), "record 2", "compacted")
	d.requireIn(d.enter("send @small", sound+strings.ReplaceAll(sound, "x", "xx"), 2), "max.message.bytes")
	d.enter("send @small", sound+sound+sound, 0)
	if got := len(d.values("small")); got != 3 {
		t.Errorf("the topic has %d records, want 3", got)
	}
}

func TestTheTopicCommandsGoByARegistry(t *testing.T) {
	const (
		saleProto = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
			message Sale { string k = 1; google.protobuf.Timestamp t = 2; }`
		sales = `{"_key":"[a","k":"a","t":"2020-01-01T00:00:09Z"}` + "\n" +
			`{"_key":"b","k":"b","t":"2020-01-01T00:00:01Z"}`
	)
	schemas := map[string]sr.Schema{
		"avro":     {Schema: oldSale},
		"protobuf": {Schema: saleProto, Type: sr.TypeProtobuf},
		"json": {
			Schema: `{"type":"object","required":["k"],"additionalProperties":{"type":"string"}}`,
			Type:   sr.TypeJSON,
		},
	}
	for format, schema := range schemas {
		t.Run(format, func(t *testing.T) {
			d := newDesk(t)
			registry := d.newRegistry()
			id := registry.add(d.prefix+"sales-value", schema)
			registry.add(d.prefix+"sales-key", sr.Schema{Schema: `"string"`})
			model := "name: model\nsources: {a: {}}\nstreams: {b: {from: a, to: b}}\n" + registry.section()
			model = strings.Replace(model, "password: open sesame", "password_file: secret", 1)
			d.must(os.CopyFS(d.dir, fstest.MapFS{
				"other/model.yaml": {Data: []byte(model)},
				"other/secret":     {Data: []byte("open sesame")},
			}))

			d.requireIn(
				d.enter("send @sales --create --app other/model.yaml", sales, 2),
				"record 1",
				"key_format: avro",
			)
			d.enter("send @sales --create --app other/model.yaml", strings.Replace(sales, `"[a"`, `"\"[a\""`, 1), 0)
			d.requireIn(d.enter("send @sales --app other/model.yaml", `{"other":1}`, 2), "record 1", "sales-value")
			first := d.values("sales")[0]
			wanted := d.avro(id, oldSale, map[string]any{"k": "a", "t": int64(1577836809000)})
			if !bytes.HasPrefix(first, framed(id, nil)) || format == "avro" && !bytes.Equal(first, wanted) {
				t.Fatalf("the first value is %q", first)
			}
			full := d.enter("peek @sales --full --app other/model.yaml", "", 0)
			d.requireIn(full, `"_key":"b","_headers":{},"k":"b","t":"2020-01-01T00:00:01Z"}`)
			d.enter("send @sales --app other/model.yaml", full, 0)
			copied := d.read(d.prefix + "sales")[d.prefix+"sales"]
			if !bytes.Equal(copied[2].Key, copied[0].Key) || !bytes.Equal(copied[2].Value, first) {
				t.Fatalf("%v was sent again as %v", copied[0], copied[2])
			}

			d.requireIn(
				d.enter("init --topic @sales --app other/model.yaml", "", 0),
				"format  "+format,
				"time    t\n",
				"delay   8s",
			)
			d.enter("test app.test.yaml", "", 0)
			d.enter("generate app.yaml --records 6", "", 0)
			d.enter("run app.yaml --http off --drain --flush", "", 0)
			d.requireIn(d.enter("status app.yaml", "", 0), "10 used, 0 filtered, 0 late, 0 dead")
		})
	}
}

func TestInitFindsChangeEventsInAvro(t *testing.T) {
	const envelope = `{"type":"record","name":"Envelope","fields":[{"name":"op","type":"string"},
		{"name":"after","type":["null",{"type":"record","name":"Value","fields":[
			{"name":"born","type":{"type":"int","connect.name":"io.debezium.time.Date"}}]}]},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"ts_ms","type":"long"}]}}]}`
	d := newDesk(t)
	registry := srfake.New()
	t.Cleanup(registry.Close)
	_, _, err := registry.RegisterSchema(d.prefix+"people-value", sr.Schema{Schema: envelope})
	d.must(err)
	with := " --schema-registry " + registry.URL()
	d.enter("send @people --create"+with, "", 0)
	d.requireIn(d.enter("init --topic @people empty.yaml"+with, "", 0), "records of avro")
	d.enter("test empty.test.yaml", "", 0)

	d.enter("send @people"+with, `{"op":"c","after":{"born":10957},"source":{"ts_ms":1600000000000}}`, 0)
	d.requireIn(d.enter("init --topic @people"+with, "", 0), "avro, with Debezium's change events")
	d.enter("test app.test.yaml", "", 0)
	d.requireIn(d.enter("try app.yaml", "", 0), `"window_start":"2020-09-13T12:26:00Z"`, `"records":1`)
}
