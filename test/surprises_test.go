package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/audit"
)

func TestARowWhoseKeyIsSharedIsWithdrawnByARecord(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
sources: {events: {topic: @events}}
streams:
  credit: {from: events, group_by: [bank, account], select: {n: sum(v)}, having: n > 0, to: {topic: @out, key: [bank]}}
`, 1)
	for _, value := range []string{`{"bank":"b","account":1,"v":1}`, `{"bank":"b","account":1,"v":-1}`, `{"bank":"b","account":1,"v":-1}`} {
		w.produce(&kgo.Record{Topic: w.prefix + "events", Value: []byte(value)})
		w.drain(a, how{})
	}
	var got []string
	for _, m := range w.read(w.prefix + "out")[w.prefix+"out"] {
		got = append(got, string(m.Key)+" "+string(m.Value))
	}
	want := []string{`b {"bank":"b","account":1,"n":1}`, `b {"bank":"b","account":1,"n":null,"_kind":"withdrawn"}`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	w.auditGives(a, audit.Options{}, audit.Exact, nil)
}

func TestASettingThatIsIgnoredIsWarnedOfOnce(t *testing.T) {
	t.Parallel()
	first := edited(tally, "topic: @events,", "topic: @events, start: latest,") + "parallelism: 2\n"
	first = edited(first, "select:", "group_by: [k], select:")
	for warning, later := range map[string]string{
		"the start of events is ignored":  edited(first, "start: latest", "start: earliest"),
		"parallelism is 3, but the topic": edited(first, "parallelism: 2", "parallelism: 3"),
		"to.partitions of tally is 5":     edited(first, "to: @out", "to: {topic: @out, partitions: 5}"),
		"the start of twin is ignored":    edited(first, "streams:", "  twin: {topic: @events}\nstreams:\n  copy: {from: twin, to: @copy}"),
	} {
		t.Run(warning, func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(first, 2)
			w.feed(0, 5, 2)
			w.drain(a, how{})
			if log := w.drain(a, how{}).logged(); strings.Contains(log, "WARN") {
				t.Errorf("the same file gave a warning:\n%s", log)
			}
			if log := w.drain(w.load(later), how{}).logged(); strings.Count(log, warning) != 1 {
				t.Errorf("want one warning in\n%s", log)
			}
		})
	}
}

func TestAFlushThatEmptiesTheStateWarnsOfNothing(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(edited(sums, "name: @app", "name: @app\nmemory: 48KiB"), 1)
	w.feed(0, 25, 1)
	if log := w.drain(a, how{flush: true}).logged(); strings.Contains(log, "WARN") {
		t.Error(log)
	}
}
