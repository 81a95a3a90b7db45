package crash

import (
	"testing"

	"weir/internal/kafka"
)

func TestAKillWaitsForOutputThatIsBeingWritten(t *testing.T) {
	before := kafka.Frontier{Stable: 100, High: 150}
	for _, c := range []struct {
		name          string
		transactional bool
		after         kafka.Frontier
		want          bool
	}{
		{"a transaction grows", true, kafka.Frontier{Stable: 100, High: 200}, true},
		{"a transaction gets only its markers", true, kafka.Frontier{Stable: 100, High: 152}, false},
		{"a transaction has grown and ended", true, kafka.Frontier{Stable: 200, High: 200}, false},
		{"output grows with no transactions", false, kafka.Frontier{Stable: 200, High: 200}, true},
		{"output stands still with no transactions", false, kafka.Frontier{Stable: 150, High: 150}, false},
	} {
		watch := outputWatch{partitions: 2, transactional: c.transactional}
		if watch.showsPublishing(before) {
			t.Errorf("%s: the first look shows growth", c.name)
		}
		if got := watch.showsPublishing(c.after); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}
