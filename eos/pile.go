package eos

import (
	"slices"
	"time"

	"weir/watermark"
)

// pile counts the records that are read for a table's joins while one of them waits for a clock that is overdue.
// The join cannot stop reading, as the clock comes behind its rows. So the sources must.
type pile struct {
	until   int64 // what the join waits for
	records int
}

// notePiles must come before align, which starts the tasks' counts again.
func (p *pacer) notePiles(now time.Time) {
	for _, table := range p.tables {
		table.topic.piledUp = false
	}
	for _, table := range p.tables {
		// A wait for the table's delay is no fault.
		until := slices.Min(append(p.wanted(table), watermark.End))
		if until != table.pile.until || until >= now.UnixMilli() {
			table.pile = pile{until: until}
			continue
		}
		for _, q := range p.own {
			if slices.Contains(q.topic.loads, table.topic) {
				table.pile.records += q.task.taken
			}
		}
		table.topic.piledUp = table.topic.piledUp || table.pile.records > watermark.RemoteLead
	}
}
