package oracle

import (
	"bytes"
	"math"

	"weir/internal/row"
)

// groupWindows holds the windows of one group that its next rows could still fall in.
type groupWindows struct {
	encoded []byte
	columns []row.Value
	// watermark is the final one of the step: windows that end after it give no pane.
	watermark int64
	// settled is the end of the last window whose pane is due.
	settled int64
	// open[i] is the state of window first+i, nil while it has no rows.
	first int64
	open  [][]accumulator
}

// finish folds the contributions into panes, one group after another, each in time order.
func (w *windowStep) finish() error {
	w.contributions.seal()
	w.wholeFrom = w.firstWholeStart()
	var g groupWindows
	lowest := w.lowestWatermark()
	arguments := make([]row.Value, len(w.aggregates))
	entries := w.contributions.sorted()
	for entries.next() {
		entry := decoder(entries.entry)
		if group := entry.bytes(); !bytes.Equal(group, g.encoded) {
			w.closeBefore(&g, math.MaxInt64)
			w.beginGroup(&g, group, lowest)
		}
		time, firstOpen := entry.ordered(), entry.varint()
		for i := range arguments {
			arguments[i] = entry.value()
		}
		w.closeBefore(&g, w.grid.firstEndingAfter(time))
		for k, last := firstOpen, w.grid.lastStartingBy(time); k <= last && w.grid.end(k) <= g.watermark; k++ {
			for i, state := range w.stateOf(&g, k) {
				if !arguments[i].IsNull() {
					state.add(arguments[i])
				}
			}
		}
	}
	w.closeBefore(&g, math.MaxInt64)
	return entries.err
}

func (w *windowStep) lowestWatermark() int64 {
	lowest := int64(math.MaxInt64)
	for _, s := range w.sources {
		for _, p := range s.partitions {
			lowest = min(lowest, p.finalWatermark())
		}
	}
	return lowest
}

func (w *windowStep) beginGroup(g *groupWindows, encoded []byte, lowestWatermark int64) {
	g.encoded, g.columns = bytes.Clone(encoded), g.columns[:0]
	group := decoder(g.encoded)
	partition := group.varint()
	for range w.groupBy {
		g.columns = append(g.columns, group.value())
	}
	if w.local {
		g.watermark = w.sources[0].partitions[partition].finalWatermark()
	} else {
		g.watermark, partition = lowestWatermark, -1
	}
	g.settled = w.options.Cut.settled(w.spec.Name, partition)
}

// closeBefore publishes the group's windows that come before window k.
func (w *windowStep) closeBefore(g *groupWindows, k int64) {
	for ; len(g.open) > 0 && g.first < k; g.first, g.open = g.first+1, g.open[1:] {
		if state := g.open[0]; state != nil {
			w.panes.publish(g, w.grid.start(g.first), w.grid.end(g.first), state)
		}
	}
	g.first = k
}

func (w *windowStep) stateOf(g *groupWindows, k int64) []accumulator {
	i := int(k - g.first)
	for len(g.open) <= i {
		g.open = append(g.open, nil)
	}
	if g.open[i] == nil {
		g.open[i] = make([]accumulator, len(w.aggregates))
		for j, a := range w.aggregates {
			g.open[i][j] = a.start()
		}
	}
	return g.open[i]
}
