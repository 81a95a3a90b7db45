// Package window assigns rows to windows, accumulates them, and closes windows into panes.
package window

import "weir/app"

// Span is the run of windows that a row counts in, named by the first one's end and the last one's.
//
// Rows with equal spans share their accumulators, so a row is added once however many
// windows overlap. A row that is late for some windows simply has a shorter span.
type Span struct{ First, Last int64 }

// Empty reports whether the span holds no window.
func (s Span) Empty() bool { return s.First > s.Last }

// Grid is the bounds of a stream's windows, in milliseconds.
type Grid struct {
	size, every int64
	anEnd       int64
}

// NewGrid returns the grid of a tumbling or hopping window.
func NewGrid(w *app.Window) Grid {
	return Grid{size: w.Size.Milliseconds(), every: w.Every.Milliseconds(), anEnd: (w.Offset + w.Size).Milliseconds()}
}

// Assign returns the windows that a row counts in, and whether its stamp made it miss any.
func (g Grid) Assign(time, stamp int64) (span Span, late bool) {
	span.First = g.endAfter(time)
	span.Last = span.First
	if g.size != g.every {
		span.Last = g.endAfter(time+g.size) - g.every
	}
	if span.First > stamp || span.Empty() {
		return span, false
	}
	span.First = g.endAfter(stamp)
	return span, true
}

func (g Grid) endAfter(time int64) int64 {
	past := (time - g.anEnd) % g.every
	if past < 0 {
		past += g.every
	}
	return time - past + g.every
}
