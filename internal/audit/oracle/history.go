package oracle

import (
	"cmp"
	"slices"
)

// History is what the wall clock decided for one source in one partition.
type History struct {
	// Start is the offset before which the source neither reads nor counts records.
	Start int64
	// Skipped is the input that the app was told to go without.
	Skipped []Offsets
	// Rises may be in any order.
	Rises []Rise
	// Reached is the committed watermark, or nil. It is used only where an automatic delay cannot be recomputed.
	Reached *int64
}

// Offsets are those from From up to To.
type Offsets struct{ From, To int64 }

func (h *History) skips(offset int64) bool {
	return slices.ContainsFunc(h.Skipped, func(o Offsets) bool { return o.From <= offset && offset < o.To })
}

// Rise raises a watermark to at least Watermark, just before the record at Offset. One that is
// past the last record applies at the end.
type Rise struct {
	Offset, Watermark int64
}

// Backdated says that a record of a stream's table, in any of its topics, came after rows with times up to
// JoinedUpTo had been joined.
type Backdated struct {
	Stream     string
	Partition  int32
	Offset     int64
	JoinedUpTo int64
}

// history returns a copy with the rises in order.
func (o *Options) history(source string, partition int) History {
	if partition >= len(o.Histories[source]) {
		return History{}
	}
	h := o.Histories[source][partition]
	h.Rises = slices.SortedFunc(slices.Values(h.Rises), func(a, b Rise) int { return cmp.Compare(a.Offset, b.Offset) })
	return h
}

func (p *partition) riseUpTo(offset int64) {
	for ; len(p.Rises) > 0 && p.Rises[0].Offset <= offset; p.Rises = p.Rises[1:] {
		p.watermark = max(p.watermark, p.Rises[0].Watermark)
	}
}
