package test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/app"
	"weir/eos"
)

// fleet is the instances of one app. Of two, the first has the even partitions of the first source.
type fleet []*instance

// withOneAndTwo runs a test with each number of instances.
func withOneAndTwo(t *testing.T, test func(w *world, instances int)) {
	t.Parallel()
	for _, instances := range []int{1, 2} {
		t.Run(fmt.Sprint("instances=", instances), func(t *testing.T) { test(newWorld(t), instances) })
	}
}

// startFleet returns once the tasks have been dealt to all.
func (w *world) startFleet(a *app.App, instances int) fleet {
	w.Helper()
	var f fleet
	for _, id := range []string{"a", "b"}[:instances] {
		f = append(f, w.start(a, how{id: id}))
	}
	for _, in := range f {
		in.awaitLog(fmt.Sprint(" instances=", instances, " ")) // the state directory is named after the test
	}
	return f
}

func (f fleet) stop() {
	for _, in := range f {
		in.cancel()
	}
	for _, in := range f {
		in.stop()
	}
}

func (f fleet) crash() {
	for _, in := range f {
		in.crash()
	}
}

func (f fleet) transactions() (n int) {
	for _, in := range f {
		n += len(in.sent(kmsg.EndTxn))
	}
	return n
}

// awaitSurveys waits until the instance has asked for the partitions' ends about that many more times.
func (in *instance) awaitSurveys(surveys int) {
	in.Helper()
	const requestsEach = 2
	want := len(in.sent(kmsg.ListOffsets)) + requestsEach*surveys
	in.eventually("it has asked for the ends", func() bool { return len(in.sent(kmsg.ListOffsets)) >= want })
}

func (w *world) eventsPartition(index int32) eos.Partition {
	return eos.Partition{Topic: w.prefix + "events", Index: index}
}
