package output

import (
	"strconv"

	"weir/internal/data/row"
)

// The headers of a late or dead row that has a record. With them, a replay can let it in where it was refused.
const (
	AfterHeader = "weir-after"
	TimeHeader  = "weir-time" // the row's event time, in milliseconds
	// passageBytes is more than the two take.
	passageBytes = 64
)

// Passage is the value of AfterHeader: the last key of its stream that a row had passed.
type Passage string

// The passages, in a stream's order.
const (
	AfterFrom   Passage = "from"
	AfterDedup  Passage = "dedup"
	AfterUnnest Passage = "unnest"
	AfterJoin   Passage = "join"
	// AfterUse says that the row has had an effect all the same, which a replay would repeat.
	AfterUse Passage = "use"
)

func (p Passage) addHeaders(out *row.Output, r *row.Row) {
	out.AddHeader(AfterHeader, []byte(p))
	out.AddHeader(TimeHeader, strconv.AppendInt(nil, r.Time, 10))
}
