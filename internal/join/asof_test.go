package join

import (
	"fmt"
	"testing"
	"time"

	"weir/app"
	"weir/internal/paged"
	"weir/internal/state"
)

// One key gets version after version, and the others come and are deleted.
func TestOldVersionsAndDeletesLeave(t *testing.T) {
	const keep, rounds = 1000, 20 * 1000
	store, met := state.NewStore("s", paged.Unlimited()), ""
	j := NewAsOf(&app.Source{Table: &app.Table{Keep: keep * time.Millisecond}}, store, func(_, right []byte) { met = string(right) })
	j.SetClock(2 * rounds)
	var peaks [2]int
	for now := int64(1); now < rounds; now++ {
		hot, passing := []byte("hot"), fmt.Appendf(nil, "%06d", now)
		j.Put(&Version{Key: hot, Time: now, Match: hot, Row: passing}, now)
		j.Put(&Version{Key: passing, Time: now, Match: passing, Row: passing}, now)
		j.Put(&Version{Key: passing, Time: now + 1}, now)
		// The oldest row that is not late.
		oldest := max(now-keep, 1)
		j.Add(&Probe{Time: oldest, Key: hot, Match: hot, Row: hot}, now)
		for j.Advance(now, now); j.Due(); {
			j.Work()
		}
		if want := fmt.Sprintf("%06d", oldest); met != want {
			t.Fatalf("at %d a row met %q, want %q", now, met, want)
		}
		peaks[2*now/rounds] = max(peaks[2*now/rounds], store.Bytes())
	}
	if peaks[1] > peaks[0]*11/10 {
		t.Errorf("the state grew from %d to %d bytes", peaks[0], peaks[1])
	}
}

// The older version is on another partition, whose task is down for longer than keep.
func TestADeleteOutranksAVersionThatAnOutageHeldUp(t *testing.T) {
	const keep, back = 1000, 5000
	key, met := []byte("k"), []byte("nothing yet")
	j := NewAsOf(&app.Source{Table: &app.Table{Keep: keep * time.Millisecond}}, state.NewStore("s", paged.Unlimited()), func(_, right []byte) { met = right })
	work := func() {
		for j.Advance(0, back); j.Due(); {
			j.Work()
		}
	}
	j.Put(&Version{Key: key, Time: 20}, 100)
	j.Add(&Probe{Time: 30, Key: key, Match: key, Row: key}, 100)
	work()
	j.Put(&Version{Key: key, Time: 10, Match: key, Row: key}, back)
	j.SetClock(back)
	if work(); met != nil {
		t.Fatalf("the row met %q", met)
	}
}
