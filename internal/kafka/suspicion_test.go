package kafka

import (
	"testing"
	"time"
)

// beatsUntilSuspected counts an instance's own heartbeats, from one of another process until that is called silent.
func beatsUntilSuspected(s *suspicion, process string) (beats int) {
	s.hear(heartbeat{Instance: "b", Process: process, Takeover: 1000})
	for ; len(s.silent()) == 0; beats++ {
		s.hear(heartbeat{Instance: "a", Process: s.process, Takeover: 1000})
	}
	return beats
}

func TestAnInstanceThatKeepsComingBackIsGivenLonger(t *testing.T) {
	s := newSuspicion("own", time.Second/8)
	for i, want := range []int{9, 9, 17, 33} {
		if got := beatsUntilSuspected(s, "slow"); got != want {
			t.Errorf("suspicion %d came after %d heartbeats, want %d", i+1, got, want)
		}
	}
	for range 8*pardonAfter/time.Second + 2 {
		s.hear(heartbeat{Instance: "b", Process: "slow", Takeover: 1000})
		s.hear(heartbeat{Instance: "a", Process: "own"})
	}
	for _, restarted := range []string{"slow", "second", "third", "fourth"} {
		if got := beatsUntilSuspected(s, restarted); got != 9 {
			t.Errorf("the %s process was suspected after %d heartbeats", restarted, got)
		}
	}
}

func TestAnInstanceThatCannotHearItselfSuspectsNobody(t *testing.T) {
	s := newSuspicion("own", time.Second/8)
	s.hear(heartbeat{Instance: "b", Process: "dead", Takeover: 1000})
	for range 1000 {
		s.hear(heartbeat{Instance: "c", Process: "live", Takeover: 1000})
	}
	if silent := s.silent(); len(silent) > 0 {
		t.Error(silent)
	}
}
