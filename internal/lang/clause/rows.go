package clause

import (
	"maps"
	"slices"
	"time"

	"weir/internal/lang/expr"
	"weir/internal/lang/pattern"
)

// RowByRow is a stream's over, match or process, of which just one is set.
type RowByRow struct {
	Per []*expr.Node

	Over    *Over
	Match   *Match
	Process *Process
}

// Key returns the name of the one that is set.
func (r *RowByRow) Key() string {
	switch {
	case r.Over != nil:
		return "over"
	case r.Match != nil:
		return "match"
	}
	return "process"
}

// Waits reports whether rows are put in row order behind the watermark.
func (r *RowByRow) Waits() bool { return r.Over == nil || !r.Over.AtOnce }

// Over gives each row with aggregates of its frame. With neither Last nor Rows, that is all rows up to it.
type Over struct {
	Last time.Duration
	Rows int
	// Forever is `last: forever`: all rows so far, with the later ones of the same time.
	Forever bool
	Expire  time.Duration // 0 for never
	AtOnce  bool          // wait: false

	// These are what select and having use, each once, in the order of their spellings.
	Aggregates []*expr.Node
	Lagged     []*expr.Node // the first arguments of lag
	// Reach is how many rows the longest lag goes back, and Numbers says that row_number is in use.
	Reach   int
	Numbers bool
}

// Match finds a pattern in the rows of a key.
//
// In Define and in the stream's select and having, the loader has taken the pattern's names out of the fields:
// ok.ip is a last(ip) whose Variable is ok. A field outside any aggregate or navigation is the row's at hand.
type Match struct {
	Pattern *pattern.Node
	Define  map[string]*expr.Node
	Within  time.Duration
	NextRow bool // the search goes on after a match's first row, and not after its last
}

// Conditions lists those of Define, in the order of their names.
func (m *Match) Conditions() (conditions []*expr.Node) {
	for _, name := range slices.Sorted(maps.Keys(m.Define)) {
		conditions = append(conditions, m.Define[name])
	}
	return conditions
}

// Process gives each row to a function of the app's code.
type Process struct {
	Columns []string // the names of Per
	OnRow   string
	OnTimer string // empty if there is none
}
