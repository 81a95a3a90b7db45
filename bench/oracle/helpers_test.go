package oracle

import (
	"slices"
	"strings"
	"testing"

	"weir/app"
)

// kafkaTime is the records' Kafka timestamp, in the year 2033.
const kafkaTime = 2_000_000_000_000

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parseApp(tb testing.TB, body string) *app.App {
	tb.Helper()
	a, err := app.Parse("app.yaml", []byte("name: t\n"+body))
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

// records puts values in one partition of the topic "in".
func records(partition int32, values ...string) []Record {
	list := make([]Record, len(values))
	for i, value := range values {
		list[i] = Record{Topic: "in", Partition: partition, Offset: int64(i), Timestamp: kafkaTime, Value: []byte(value)}
	}
	return list
}

func compute(t *testing.T, body string, o Options, input []Record) *Expected {
	t.Helper()
	if o.Partitions == nil {
		o.Partitions = map[string]int{"in": 1}
	}
	o.TempDir = t.TempDir()
	oracle := must(New(parseApp(t, body), o))
	for i := range input {
		if err := oracle.Input(&input[i]); err != nil {
			t.Fatal(err)
		}
	}
	e := must(oracle.Finish())
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// perfectOutput returns what a faultless engine writes.
func perfectOutput(t *testing.T, e *Expected) []Record {
	t.Helper()
	var output []Record
	if err := e.results.each(func(_ int64, m message, _ standing) {
		m = m.clone()
		output = append(output, Record{Topic: e.topics[m.topic].name, Key: m.key, Value: m.value})
	}); err != nil {
		t.Fatal(err)
	}
	return output
}

// brief drops what is the same in most lines, so that known answers stay readable.
var brief = strings.NewReplacer(`"window_start":`, "", `"window_end":`, "", "1970-01-01T00:", "", `Z"`, "", `"`, "")

// wantOutput compares the results with lines of topic, key and value. A null key is a dash.
func wantOutput(t *testing.T, e *Expected, want ...string) {
	t.Helper()
	var got []string
	for _, r := range perfectOutput(t, e) {
		if r.Key == nil {
			r.Key = []byte("-")
		}
		got = append(got, brief.Replace(r.Topic+" "+string(r.Key)+" "+string(r.Value)))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantCounts(t *testing.T, e *Expected, stream string, want StreamCounts) {
	t.Helper()
	if got := e.Counts().Streams[stream]; got != want {
		t.Errorf("counts of %s: got %+v, want %+v", stream, got, want)
	}
}

func check(t *testing.T, e *Expected, o CheckOptions, output []Record) *Report {
	t.Helper()
	c := e.Check(o)
	for i := range output {
		if err := c.Output(&output[i]); err != nil {
			t.Fatal(err)
		}
	}
	return must(c.Report())
}
