package test

import (
	"strings"
	"syscall"
	"testing"
)

const takenOver = `
name: @app
commit_interval: 20ms
takeover: 500ms
standby: true
sources:
  events: {topic: @events, time: {from: t, delay: 0s}}
streams:
  sums: {from: events, window: {tumbling: 10s}, group_by: [k], select: {n: count(*)}, to: @out}
`

// The session timeout of a launched instance is beyond any test's patience, so only a takeover lets this pass.
func TestOthersTakeOverFromAKilledAndAFrozenInstance(t *testing.T) {
	onlyOnKafka(t)
	w := newWorld(t)
	a := w.setUp(takenOver, 4)
	weir, err := buildWeir()
	w.must(err)
	file := w.appFile(takenOver)
	instances := map[string]child{}
	for _, id := range []string{"a", "b", "c"} {
		instances[id] = w.launch(program(weir), deployment{appFile: file, id: id, stateDir: w.TempDir()})
	}
	for _, in := range instances {
		in.awaitLog("instances=3")
	}
	fed := 0
	feed := func() {
		w.feed(fed, fed+200, 4)
		fed += 200
		w.caughtUp(a, w.prefix+"events")
	}
	feed()

	instances["b"].Kill()
	feed()
	instances["c"].Signal(syscall.SIGSTOP)
	feed()
	instances["a"].awaitLog(`gone silent" instance=c`)

	before := instances["c"].Written()
	instances["c"].Signal(syscall.SIGCONT)
	w.eventually(
		"c is back",
		func() bool { return strings.Contains(instances["c"].OutputSince(before), "instances=2") },
	)
	feed()
	if log := instances["c"].OutputSince(before); strings.Contains(log, "gone silent") {
		t.Errorf("the instance that was frozen has evicted another:\n%s", log)
	}
	instances["a"].stop()
	instances["c"].stop()
	w.drain(a, how{flush: true})
	w.requireExact(a, true)
}

func TestAFourthInstanceTakesOnlyItsShare(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(strings.NewReplacer("takeover: 500ms", "", "standby: true", "").Replace(takenOver), 12)
	w.feed(0, 240, 12)
	var three []*instance
	for _, id := range []string{"a", "b", "c"} {
		three = append(three, w.start(a, how{id: id}))
	}
	restores := func() (count int) {
		for _, in := range three {
			count += strings.Count(in.logged(), "msg=restored")
		}
		return count
	}
	for _, in := range three {
		in.awaitLog("instances=3 tasks=8")
	}
	w.caughtUp(a, w.prefix+"events")
	before := restores()
	w.start(a, how{id: "d"}).awaitLog("instances=4 tasks=6")
	for _, in := range three {
		in.awaitLog("instances=4 tasks=6")
	}
	if count := restores() - before; count > 0 {
		t.Errorf("%d tasks moved between the instances that were there", count)
	}
}
