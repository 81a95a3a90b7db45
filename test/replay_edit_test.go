package test

import (
	"fmt"
	"testing"

	"weir/app"
	"weir/eos"
	"weir/internal/audit"
)

func (w *world) refusesReplay(a *app.App, name, phrase string) {
	w.Helper()
	plan := w.planReplay(a, name)
	err := w.amend(w.ctx, a, newTap(), func(e *eos.Engine) error {
		_, err := plan.Run(w.ctx, e)
		return err
	})
	w.requirePhrase(fmt.Sprint(err), phrase)
}

func TestAReplayLeavesOutWhatABackfillHasRead(t *testing.T) {
	const before = replayed + "  halves: {from: events, select: {v: 1 / v}, to: @out}\n" +
		"  apart: {from: events, select: {v: 2 / v}, to: @apart}\n"
	w := newWorld(t)
	a := w.setUp(before, 1)
	w.sendEvents(0, `{"t":1,"v":0}`, `{"at":2,"v":1}`)
	w.drain(a, how{})
	after := edited(edited(before, "from: t,", "from: 'coalesce(t, at)',"), "1 / v", "v") +
		"  all: {from: halves, backfill: earliest, select: {n: count(*)}, to: @all}\n"
	b := w.load(after)
	w.refusesReplay(b, "events", "has yet to catch up")
	w.drain(b, how{})

	c := w.load(edited(after, "2 / v", "v")) // the commits then forget the backfill itself
	w.sendEvents(0, `{"t":"never","v":1}`)
	w.drain(c, how{})
	w.requirePhrase(w.replays(0, c, "events"), "all has read their input again")
	w.requirePhrase(w.replays(0, c, "halves"), "all has read their input again")
	w.replays(1, c, "apart")
	w.replays(1, c, "events", `\"never\"`, "3")
}

func TestAReplayLeavesOutWhatAParkedStreamHasCaughtUpOn(t *testing.T) {
	const (
		without = replayed + "  copy: {from: events, to: @out}\n"
		with    = without + "  all: {from: events, select: {n: count(*)}, to: @all}\n"
	)
	w := newWorld(t)
	a := w.setUp(with, 1)
	w.sendEvents(0, `{"at":1}`)
	w.drain(a, how{})
	w.sendEvents(0, `{"at":2}`)
	w.drain(w.load(without), how{})
	b := w.load(edited(with, "from: t,", "from: at,"))
	w.refusesReplay(b, "events", "has yet to catch up")
	w.drain(b, how{})
	w.requirePhrase(w.replays(1, b, "events"), "all has read their input again")
}

func TestAReplayLeavesOutALateRecordFromBeforeAResetWhateverTheCounts(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(tally, 1)
	w.sendEvents(0, `{"t":15}`, `{"t":1}`)
	w.drain(a, how{})
	w.reset(a, nil)
	b := w.load(withLate("next_window"))
	w.drain(b, how{})
	w.requirePhrase(w.replays(0, b, "tally"), "nothing to replay")
	if barred := w.planReplay(b, "tally").Barred.Total; barred != 0 {
		t.Fatalf("%d records are listed", barred)
	}
}

func TestAnEditKnowsHowFarAReplayHasReached(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, p int) {
		a := w.setUp(tally, p)
		w.sendEvents(0, `{"t":1,"v":1}`, `{"t":"never","v":2}`)
		w.drain(a, how{})
		w.replays(1, a, "events", `\"never\"`, "25")
		w.pageShows(a, audit.Options{}, sections{
			"counts": {"Records read 2 Replayed: refused before, and run again 1"},
		})
		w.sendEvents(0, `{"t":26,"v":4}`, `{"t":31,"v":8}`)
		b := w.load(edited(tally, "n: count(*)", "n: count(*), total: sum(v)") +
			"  added: {from: events, window: {tumbling: 10s}, select: {n: count(*)}, to: @added}\n")
		w.drain(b, how{flush: true})
		w.requireColumns("out", "n total", "0 n=1 total=null", "20 n=2 total=null", "30 n=1 total=8")
		w.requirePanes("added", "30:1")
	})
}

func TestAReplayRefusesAFixThatMayBelongInAnotherPartition(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(edited(replayed, "delay: 0s}", "delay: 0s}, partitioned_by: [k]")+`
  sums: {from: events, group_by: [k], select: {total: sum(v)}, to: @out}
  shuffled: {from: events, select: {total: sum(v)}, to: @shuffled}
`, 2)
	w.sendEvents(0, `{"k":"a","t":1,"v":"lots"}`, `{"k":oops,"t":1,"v":1}`)
	w.drain(a, how{})
	moved := []string{`"k":"a"`, `"k":"b"`, `"lots"`, "100"}
	w.requirePhrase(w.replays(0, a, "sums", moved...), "changes a field of partitioned_by")
	w.requirePhrase(w.replays(0, a, "events", "oops", "7"), "cannot be read in the original")
	w.replays(1, a, "shuffled", moved...)
	w.replays(1, a, "sums", `"lots"`, "100")
	w.drain(a, how{})
	w.requireRecords("out", `"k":"a","total":100`)
	w.auditsInFull(a)
}
