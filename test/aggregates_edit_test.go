package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/app"
	"weir/eos"
	"weir/internal/audit"
)

// requireColumns takes each row in the order written: the second at which any window starts, and some of its columns.
func (w *world) requireColumns(topic, columns string, want ...string) {
	w.Helper()
	var got []string
	for _, m := range w.read(w.prefix + topic)[w.prefix+topic] {
		var fields map[string]json.RawMessage
		w.must(json.Unmarshal(m.Value, &fields))
		var texts []string
		if start := new(time.Time); json.Unmarshal(fields["window_start"], start) == nil {
			texts = append(texts, fmt.Sprint(start.Unix()))
		}
		for name := range strings.FieldsSeq(columns) {
			if value, has := fields[name]; has {
				texts = append(texts, name+"="+string(value))
			}
		}
		got = append(got, strings.Join(texts, " "))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("%s has\n%q, want\n%q", topic, got, want)
	}
}

// requireForecast requires what `weir check --brokers` would say of a stream.
func (w *world) requireForecast(a *app.App, stream, want string) {
	w.Helper()
	stored, err := w.Cluster.Stored(w.ctx, a)
	w.must(err)
	changes := eos.EditOf(stored.Plan, stored.Commits).Changes
	for _, c := range changes {
		if c.Stream == stream && string(c.Fate)+": "+c.Detail == want {
			return
		}
	}
	w.Fatalf("got %+v, want %q", changes, want)
}

func TestEditsOfAggregatesKeepTheOthers(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, p int) {
		dir := w.TempDir()
		a := w.setUp(edited(tally, "n: count(*)", "n: count(*), keys: count(distinct k), edge: min(t)"), p)
		w.feed(0, 13, p)
		w.drain(a, how{dir: dir})
		if w.feed(13, 25, p); p > 1 {
			w.strandInShuffle(a)
		} else {
			w.drain(a, how{})
		}

		// Only the input's tasks commit the first edit, if there are others.
		second := edited(tally, "n: count(*)", "n: count(*), keys: count(distinct k), edge: max(t)")
		b := w.load(second)
		w.requireForecast(b, "tally", "kept: it drops `min(\"t\")`, and keeps its other aggregates; "+
			"windows that start up to 1970-01-01T00:00:24Z have null for edge")
		if w.feed(25, 35, p); p > 1 {
			w.strandInShuffle(b)
		} else {
			w.drain(b, how{dir: dir})
		}

		// The first start with the next one dies before its commit.
		c := w.load(edited(second, "n: count(*)", "all: count(distinct t) + 0, n: count(*)"))
		w.feed(35, 61, p)
		tap := newTap()
		held := tap.hold(kmsg.EndTxn)
		doomed := w.start(c, how{dir: w.TempDir(), tap: tap})
		w.eventually("it is about to commit", held.hit)
		doomed.crash()
		w.drain(c, how{dir: dir})

		n := fmt.Sprint(" n=", 10*p, " keys=3")
		want := []string{"0" + n + " edge=0", "10" + n + " edge=10", "20" + n + " edge=null"}
		if p > 1 {
			want[1], want[2] = "10"+n+" edge=null all=null", want[2]+" all=null"
		}
		want = append(want, "30"+n+" edge=39 all=null", "40"+n+" edge=49 all=10", "50"+n+" edge=59 all=10")
		w.requireColumns("out", "n keys edge all", want...)
		w.auditsAfterEdit(c, "out", 2)
	})
}

func TestAChangedAggregateIsNullDownstreamToo(t *testing.T) {
	const rolledUp = `
name: @app
sources:
  events: {topic: @events, time: {from: t, delay: 0s, idle: never}}
streams:
  tally: {from: events, window: {hopping: 20s, every: 10s}, select: {n: count(*), edge: min(t)}}
  slim: {from: tally, select: {n: n, renamed: edge}}
  sums: {from: slim, window: {tumbling: 20s}, select: {n: sum(n), edges: sum(renamed)}, to: @out}
  high: {from: tally, where: edge > 0, window: {tumbling: 20s}, select: {n: count(*)}, to: @high}
`
	w := newWorld(t)
	a := w.setUp(rolledUp, 1)
	w.feed(0, 35, 1)
	w.drain(a, how{})
	b := w.load(edited(rolledUp, "min(t)", "max(t)"))
	w.requireForecast(b, "sums", "kept: windows that start up to 1970-01-01T00:00:49.999Z have null for edges")
	w.feed(35, 101, 1)
	w.drain(b, how{})
	w.requireColumns("out", "n edges", "0 n=30 edges=0", "20 n=40 edges=null", "40 n=40 edges=null",
		"60 n=40 edges=148", "80 n=40 edges=188")
	w.requireColumns("high", "n", "60 n=2", "80 n=2")
	w.auditsAfterEdit(b, "out", 2)
}

func TestAHavingOnANewAggregateWithholdsTheWindowsThatHadBegun(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(tally, 1)
	w.feed(0, 15, 1)
	w.drain(a, how{})
	b := w.load(edited(tally, "to: @out", `having: "coalesce(min(t), 0) != 10", to: @out`))
	w.feed(15, 31, 1)
	if counts := w.drain(b, how{}).counts["tally"]; counts.Withheld != 1 {
		t.Errorf("the counts are %+v", counts)
	}
	w.requirePanes("out", "0:10", "20:10")
	w.auditsAfterEdit(b, "out", 1)
}

func TestARunningAggregateLosesAnAggregateButGainsNone(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, p int) {
		running := edited(tally, "window: {tumbling: 10s}, ", "", "n: count(*)", "n: sum(1), keys: count(distinct k)")
		a := w.setUp(running, p)
		w.feed(0, 5, p)
		w.drain(a, how{})
		if w.feed(5, 10, p); p > 1 {
			w.strandInShuffle(a)
		}
		w.start(w.load(edited(running, "sum(1)", "sum(2)")), how{}).
			refuses("tally is a running aggregate, and `sum(2)` is new")

		b := w.load(edited(running, ", keys: count(distinct k)", ""))
		w.feed(10, 15, p)
		w.drain(b, how{})
		rows := w.read(w.prefix + "out")[w.prefix+"out"]
		if last := string(rows[len(rows)-1].Value); last != fmt.Sprintf(`{"n":%d}`, 15*p) {
			w.Errorf("the last row is %s", last)
		}
		w.auditGives(b, audit.Options{}, audit.Inconclusive, nil, "The app was edited at")
	})
}

func TestAnImageIsOfTheAggregatesOfItsTime(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	a := w.setUp(overBudget, 1)
	w.feedGroups(0, 2000, 1)
	w.drain(a, how{dir: dir})
	b := w.load(edited(overBudget, "n: count(*)", "mean: avg(v)"))
	for _, want := range []string{"image=false", "image=true"} {
		w.feedGroups(1000, 2000, 1)
		if log := w.drain(b, how{dir: dir}).logged(); !strings.Contains(log, want) {
			t.Errorf("the log lacks %q", want)
		}
	}
	w.feed(10, 25, 1)
	w.drain(b, how{dir: dir})
	var want []string
	for i := range 2000 {
		want = append(want, fmt.Sprint("0 mean=null total=", i*(1+2*(i/1000))))
	}
	want = append(want, "10 mean=15 total=60.0", "10 mean=14.5 total=43.5", "10 mean=15.5 total=46.5")
	w.requireColumns("out", "mean total", want...)
	w.auditsAfterEdit(b, "out", 3)
}

func TestAggregatesAreEditedOnStateFromTheRelease(t *testing.T) {
	released, current := releasedAndNew(t)
	w := newWorld(t)
	first := edited(tally, "n: count(*)", "n: count(*), keys: count(distinct k)")
	a := w.setUp(first, 2)
	in := func(text string) deployment {
		return deployment{appFile: w.writeApp(w.text(text)), id: "a", stateDir: t.TempDir()}
	}
	// What the release sends after this stays in the shuffle.
	w.feed(0, 13, 2)
	w.launch(released, in(first), "--drain").finish()
	letGo := w.holdShuffles([]string{a.ShuffleTopic("tally")}, 2)
	w.feed(13, 15, 2)
	old := w.launch(released, in(first))
	w.caughtUp(a, w.prefix+"events")
	old.stop()
	letGo()
	if unread := w.unreadRows(a, []string{a.ShuffleTopic("tally")}); unread[a.ShuffleTopic("tally")] == 0 {
		t.Fatalf("the shuffle has %v", unread)
	}

	w.start(w.load(tally), how{}).refuses("run the earlier file once with this version of Weir")
	added := edited(first, "n: count(*)", "n: count(*), mean: avg(t)")
	w.feed(15, 25, 2)
	w.launch(current, in(added), "--drain").finish()
	removed := edited(added, ", keys: count(distinct k)", "")
	w.feed(25, 41, 2)
	w.launch(current, in(removed), "--drain").finish()
	w.requireColumns("out", "n keys mean",
		"0 n=20 keys=3", "10 n=20 keys=3 mean=null", "20 n=20 mean=24.5", "30 n=20 mean=34.5")
	w.auditsAfterEdit(w.load(removed), "out", 1)
}
