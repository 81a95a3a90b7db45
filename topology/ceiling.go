package topology

import (
	"encoding/binary"
	"slices"

	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/watermark"
)

// A flush takes the watermark to its end, and yet must expire no group, and let no timer repeat for ever. So on the way
// to such a step, a flushed partition first says where its watermark stood. The lowest of those is the step's ceiling.

// capAfter passes a ceiling on to the steps that go by a node's watermark.
func (t *Task) capAfter(n *graph.Node, at int64) {
	for _, edge := range n.Readers {
		to := edge.To
		if at == watermark.End || !to.LeadsToExpiry || !slices.Contains(to.TimedInputs(), n) {
			continue
		}
		if s := t.senderTo(to); s != nil {
			s.ceiling = min(s.ceiling, at)
		} else {
			t.capAt(to, at)
		}
	}
}

// capAt gives a ceiling to a step of this task.
func (t *Task) capAt(n *graph.Node, at int64) {
	if n.Time.Expires {
		t.byName[n.Name].State.(operator.Expiring).Cap(at)
	}
	if at != watermark.None {
		at -= n.Time.Hold.Milliseconds()
	}
	t.capAfter(n, at)
}

// sendCeiling must come before the watermarks. It is in the commit in which the task heard of it, so it is not stored.
func (s *sender) sendCeiling() {
	if s.ceiling == watermark.End {
		return
	}
	record := binary.AppendVarint([]byte{shuffleVersion, kindCeiling}, s.ceiling)
	for receiver := range s.lanes {
		s.task.shared.Out.AddValue(s.topic, int32(receiver), record)
	}
	s.ceiling = watermark.End
}
