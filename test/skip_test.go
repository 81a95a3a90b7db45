package test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/app"
	"weir/eos"
	"weir/internal/audit"
	"weir/internal/kafka"
	"weir/internal/service"
)

// amend runs what a command does to a stopped app, behind a tap.
func (w *world) amend(ctx context.Context, a *app.App, wire *tap, work func(*eos.Engine) error) error {
	return service.Amend(ctx, service.Options{
		App: a, Kafka: kafka.Config{Brokers: w.Cluster.Brokers, Dial: wire.dial},
		SessionTimeout: 3 * patience, Logger: slog.New(slog.DiscardHandler),
	}, true, work)
}

// killAt ends an amendment as SIGKILL would, when it has sent a kind of request that many times and is about to again.
func (w *world) killAt(key kmsg.Key, sent int, a *app.App, work func(context.Context, *eos.Engine) error) {
	w.Helper()
	wire := newTap()
	held := wire.holdAfter(sent, key)
	ctx, cancel := context.WithCancel(w.ctx)
	done := make(chan error, 1)
	go func() { done <- w.amend(ctx, a, wire, func(e *eos.Engine) error { return work(ctx, e) }) }()
	w.eventually("it sends "+key.Name(), held.hit)
	wire.cut()
	cancel()
	w.Cleanup(func() { <-done })
}

// stepsOfAnAmendment end with the one request that follows its commit.
var stepsOfAnAmendment = []kmsg.Key{
	kmsg.SyncGroup, kmsg.InitProducerID, kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.EndTxn, kmsg.LeaveGroup,
}

func (w *world) planSkip(a *app.App, target kafka.SkipTarget) []eos.Skip {
	w.Helper()
	skips, err := w.Cluster.PlanSkip(w.ctx, a, target)
	w.must(err)
	return skips
}

func (w *world) skip(a *app.App, target kafka.SkipTarget) {
	w.Helper()
	skips := w.planSkip(a, target)
	w.must(w.amend(w.ctx, a, newTap(), func(e *eos.Engine) error { return e.Skip(w.ctx, skips) }))
	if left := w.planSkip(a, target); len(skips) == 0 || len(left) > 0 {
		w.Fatalf("it skipped %+v, and has %+v left", skips, left)
	}
}

func (w *world) moveOffset(a *app.App, topic string, partition int32, to int64) {
	w.Helper()
	offsets := kadm.Offsets{}
	offsets.AddOffset(topic, partition, to, -1)
	w.must(w.Cluster.Admin.CommitAllOffsets(w.ctx, a.Name, offsets))
}

func (w *world) requirePaneAt10(part string) {
	w.Helper()
	bound := `"window_start":"` + time.Unix(10, 0).UTC().Format(time.RFC3339)
	var panes []string
	for _, m := range w.read(w.prefix + "out")[w.prefix+"out"] {
		if strings.Contains(string(m.Value), bound) {
			panes = append(panes, string(m.Value))
		}
	}
	if len(panes) != 1 || !strings.Contains(panes[0], part) {
		w.Fatalf("the panes from 10 are %q; want one with %s", panes, part)
	}
}

var countAll = edited(sums, "    group_by: [k]\n", "")

func TestSkipAcceptsDeletedInputAndKeepsTheState(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(countAll, 2)
	w.feed(0, 13, 2)
	w.drain(a, how{})
	w.feed(13, 45, 2)
	w.removeBefore("events", 0, 18)
	w.start(a, how{}).
		refuses("were deleted before the app had read them; raise the topic's retention, and run `weir skip`")

	w.skip(a, kafka.SkipTarget{})
	w.drain(a, how{}).requireRead("events", 85)
	w.requirePaneAt10(`"n":15`)
	w.auditGives(a, audit.Options{}, audit.Exact, nil, "the 5 offsets from 13 to 17, deleted before being read")
}

func TestSkipSurvivesAKillAtEachStep(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums+"  totals: {from: events, group_by: [k], select: {n: count(*)}, to: @totals}\n", 2)
	w.feed(0, 13, 2)
	dir := w.TempDir()
	w.drain(a, how{dir: dir})
	w.feed(13, 45, 2)
	target := kafka.SkipTarget{Offset: new(int64(18))}
	for _, key := range stepsOfAnAmendment {
		skips := w.planSkip(a, target)
		if len(skips) != 2 {
			t.Fatalf("before %s, the skips are %+v", key.Name(), skips)
		}
		w.killAt(key, 0, a, func(ctx context.Context, e *eos.Engine) error { return e.Skip(ctx, skips) })
	}
	if left := w.planSkip(a, target); len(left) > 0 {
		t.Fatalf("after the commit, %+v is left", left)
	}
	_, err := w.Cluster.RemoveInstance(w.ctx, a, "weir-amend")
	w.must(err)
	w.drain(a, how{dir: dir}).requireRead("events", 80)
	r := w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 12}, "totals": {Exact: 3}}, "by choice")
	if !r.Counts[0].Recomputed {
		t.Error("the counts were not recomputed")
	}
}

func TestSkipToATimeLeavesTablesWhole(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(asOfJoin, 1)
	w.drain(a, how{})
	old, version := w.left(0, 1, 1, 101), w.right(0, 1, 7, 100)
	old.Timestamp = time.Now().Add(-time.Hour)
	version.Timestamp = old.Timestamp
	w.produce(version, old, w.left(0, 2, 1, 102))
	w.skip(a, kafka.SkipTarget{Time: new(old.Timestamp.UnixMilli() + 1)})
	w.drain(a, how{})
	w.requireResults(a, `{"id":2,"v":7}`)
	w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 1}})
}

func TestSkipSettlesMovedOffsets(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(countAll, 2)
	w.feed(0, 13, 2)
	w.drain(a, how{})
	w.feed(13, 25, 2)
	w.moveOffset(a, w.prefix+"events", 0, 15)
	w.start(a, how{}).refuses("set it back to 13, or run `weir skip`")
	w.moveOffset(a, w.prefix+"events", 1, 2)
	w.moveOffset(a, a.ShuffleTopic("sums"), 0, 0)

	w.skip(a, kafka.SkipTarget{})
	w.drain(a, how{}).requireRead("events", 48)
	w.requirePaneAt10(`"n":18`)
	w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 2}})
}

func TestSkipGoesOnInATopicThatWasCreatedAgain(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(countAll, 1)
	w.feed(0, 13, 1)
	w.drain(a, how{})
	w.must(w.Cluster.DeleteTopics(w.ctx, w.prefix+"events"))
	w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+"events", 1))
	w.producer.PurgeTopicsFromClient(w.prefix + "events")
	w.feed(15, 25, 1)
	w.start(a, how{}).refuses("created again; run `weir skip`")

	w.skip(a, kafka.SkipTarget{})
	w.drain(a, how{}).requireRead("events", 23)
	w.requirePaneAt10(`"n":8`)
	w.auditGives(a, audit.Options{}, audit.Inconclusive, nil, "has since been deleted")
}

func TestAStreamThatCatchesUpLacksWhatWasSkipped(t *testing.T) {
	w := newWorld(t)
	const other = "  other: {from: events, window: {tumbling: 10s}, select: {n: count(*)}, to: @other}\n"
	both := w.setUp(countAll+other, 1)
	w.feed(0, 13, 1)
	w.drain(both, how{})
	without := w.load(edited(countAll+other, "sums:", "renamed:", "to: @out", "to: @elsewhere"))
	w.drain(without, how{})
	w.feed(13, 25, 1)
	w.skip(without, kafka.SkipTarget{Offset: new(int64(18))})
	w.drain(without, how{})
	w.drain(both, how{revert: true})
	w.requirePaneAt10(`"n":5`)
}

func TestSkipIsRefusedWhileAnInstanceIsLive(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 1)
	w.drain(a, how{})
	w.feed(0, 25, 1)
	skips := w.planSkip(a, kafka.SkipTarget{Latest: true})
	skip := func() error {
		return w.amend(w.ctx, a, newTap(), func(e *eos.Engine) error { return e.Skip(w.ctx, skips) })
	}

	in := w.start(a, how{id: "busy"})
	w.caughtUp(a, w.prefix+"events")
	if _, err := w.Cluster.PlanSkip(w.ctx, a, kafka.SkipTarget{}); err == nil ||
		!strings.Contains(err.Error(), "live instances (busy), so nothing was skipped") {
		t.Errorf("the plan gave %v", err)
	}
	if err := skip(); err == nil || !strings.Contains(err.Error(), "live instances") {
		t.Errorf("a skip that was planned before the start gave %v", err)
	}
	in.stop()
	if err := skip(); err == nil || !strings.Contains(err.Error(), "no longer the one that was shown") {
		t.Errorf("a skip that was planned before the run gave %v", err)
	}
	w.drain(a, how{})
	w.auditGives(a, audit.Options{}, audit.Exact, tallies{"out": {Exact: 6}})
}
