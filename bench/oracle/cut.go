package oracle

import "slices"

// Cut places the input and the output of an app that may be running. The caller promises that all
// the output follows from the input that it gives. So a result that is not yet due may be absent,
// but is judged if it is there, and output of no result is Extra.
type Cut struct {
	// Inputs describes every partition of each input topic.
	Inputs map[string][]InputCut
	// Settled says of a windowed stream that its panes with an end up to this are due. It has one
	// value, or one for each input partition where those have windows of their own.
	// All closed windows are due in a stream that is not named.
	Settled map[string][]int64
	// RefusedAt, if set, returns the wall clock at which the engine called a record `future`.
	// The oracle believes it only if the record's time is too far ahead of that clock.
	RefusedAt func(source string, partition int32, offset int64) (clock int64, refused bool)
}

// InputCut is one input partition's part of a Cut.
type InputCut struct {
	// Due is the offset before which each record's rows, late records and dead records are due.
	Due int64
	// Flushed says that this partition was declared finished.
	Flushed bool
	// Loss is nil if the partition still has all that the engine read.
	Loss *Loss
}

// input returns a partition's part of the cut. With no cut, everything is due.
func (c *Cut) input(topic string, partition int) InputCut {
	if c == nil || partition >= len(c.Inputs[topic]) {
		return InputCut{Due: endOfTime}
	}
	return c.Inputs[topic][partition]
}

// settled returns the end of the last window that is due. The partition is negative for a shared window.
func (c *Cut) settled(stream string, partition int64) int64 {
	if c == nil || len(c.Settled[stream]) == 0 {
		return endOfTime
	}
	ends := c.Settled[stream]
	if partition >= 0 && partition < int64(len(ends)) {
		return ends[partition]
	}
	return slices.Min(ends)
}

// standing is what the output owes an expected message. Equal messages pair in this order.
type standing byte

const (
	due     standing = iota
	pending          // judged only if it was written
	ignored          // kept only so that its copy is not taken for Extra
)

func (d *decoder) standing() standing { return standing(d.take(1)[0]) }

func (it *item) standing() standing {
	switch {
	case !it.judged:
		return ignored
	case it.pending:
		return pending
	}
	return due
}
