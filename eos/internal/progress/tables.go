package progress

import (
	"slices"
	"time"

	"weir/app"
	"weir/watermark"
)

// joinPoll is the longest that a row on another instance waits before its table hears of it.
const joinPoll = 250 * time.Millisecond

// Join is a stage in which rows wait for a table's clock.
type Join struct {
	Table   *app.Source
	Sources []*app.Source // all that lead to it
	Input   string        // the topic that its tasks read
}

// table is one that streams join. The clock of one of its partitions is a wall time at which that
// was read to its end. It is raised once at the start, and then only while a row waits for it.
type table struct {
	source     *app.Source
	topic      *topic
	clocks     []*clock
	ownJoins   []int // places in watched
	otherJoins []Partition
	awaited    []int64 // the times that otherJoins wait for

	overdueTime    int64 // the earliest time that a join waits for
	overdueRecords int   // read for the joins since that time passed
}

// clock is that of one of this instance's partitions of a table.
type clock struct {
	*partition
	raised bool
	// The clock goes to at when the partition has been read up to end.
	pending bool
	at, end int64
}

func (t *Tracker) addJoins() {
	for _, join := range t.layout.Joins {
		for _, input := range t.topicsOf(join.Table) {
			t.addJoin(join, t.table(join.Table, input))
		}
	}
	for _, input := range t.topics {
		isTable := func(s *app.Source) bool { return s.Reads(input.name) && s.Table != nil }
		isJoined := slices.ContainsFunc(t.tables, func(joined *table) bool { return joined.topic == input })
		if isJoined || !t.layout.Consistent && slices.ContainsFunc(t.layout.Sources, isTable) {
			input.mergesWith, input.tables = nil, nil // rows may wait for it, so it never pauses
		}
	}
}

func (t *Tracker) addJoin(join Join, joined *table) {
	for index := range int32(t.layout.Partitions[join.Input]) {
		task := Partition{join.Input, index}
		if _, own := t.layout.Own[task]; own {
			joined.ownJoins = append(joined.ownJoins, t.watch(task))
		} else {
			joined.otherJoins = append(joined.otherJoins, task)
		}
	}
	if len(joined.clocks) > 0 && len(joined.otherJoins) > 0 {
		t.slowInterval = min(t.slowInterval, joinPoll)
	}
	for _, s := range join.Sources {
		for _, input := range t.topicsOf(s) {
			input.tables = append(input.tables, joined.topic)
		}
	}
}

// table adds one topic of a table if it is new.
func (t *Tracker) table(s *app.Source, input *topic) *table {
	if i := slices.IndexFunc(
		t.tables,
		func(known *table) bool { return known.source == s && known.topic == input },
	); i >= 0 {
		return t.tables[i]
	}
	added := &table{source: s, topic: input}
	for _, p := range added.topic.partitions {
		if p.own {
			added.clocks = append(added.clocks, &clock{partition: p})
		}
	}
	t.tables = append(t.tables, added)
	return added
}

// wanted returns the times that the joins' tasks wait for a table's clock to pass.
func (t *Tracker) wanted(table *table) []int64 {
	times := slices.Clone(table.awaited)
	for _, join := range table.ownJoins {
		if t.tasks[join].Waiting {
			times = append(times, t.tasks[join].WaitsUntil)
		}
	}
	return times
}

// wouldHelp reports whether a clock should go from the time that it shows to another. Any task's wait counts, not
// just the earliest: a task that is down goes on asking for a time that the clock has passed.
func (t *Tracker) wouldHelp(c *clock, shown, to int64, wanted []int64) bool {
	passes := func(until int64) bool { return shown <= until && until < to }
	return !c.pending && !t.tasks[c.task].Flushed && (!c.raised || slices.ContainsFunc(wanted, passes))
}

// noteTableEnds uses the time at which the survey was asked: all that was written by then is before these ends.
func (t *Tracker) noteTableEnds(found Survey) {
	asked := t.surveyed.UnixMilli()
	for _, table := range t.tables {
		table.awaited = table.awaited[:0]
		for _, join := range table.otherJoins {
			if until := found.Commits[join].Awaits; until != 0 {
				table.awaited = append(table.awaited, until)
			}
		}
		wanted := t.wanted(table)
		for _, c := range table.clocks {
			shown := t.tasks[c.task].Clocks[table.source.Name]
			if end, known := found.Ends[c.Partition]; known && t.wouldHelp(c, shown, asked, wanted) {
				c.pending, c.at, c.end = true, asked, end.High
			}
		}
	}
}

// raiseClocks also finds whether a survey is being waited for.
func (t *Tracker) raiseClocks(now time.Time) (raises []Raise) {
	for _, table := range t.tables {
		wanted := t.wanted(table)
		for _, c := range table.clocks {
			shown := t.tasks[c.task].Clocks[table.source.Name]
			if c.pending && t.tasks[c.task].Needs >= c.end {
				c.pending, c.raised = false, true
				if c.at > shown {
					shown = c.at
					raises = append(raises, Raise{Task: c.task, Source: table.source, To: c.at, Clock: true})
				}
			}
			if t.wouldHelp(c, shown, now.Add(t.slowInterval).UnixMilli(), wanted) {
				t.clockWanted = now
			}
		}
	}
	return raises
}

// noteOverdueClocks counts the records that are read for a table's joins while one of them waits for a time that has
// passed. The join cannot stop reading, as the clock comes behind its rows. So the sources must.
// It must come before align, which takes those records as counted.
func (t *Tracker) noteOverdueClocks(now time.Time) {
	for _, table := range t.tables {
		table.topic.overdue = false
	}
	for _, table := range t.tables {
		// A wait for the table's delay is no fault.
		until := slices.Min(append(t.wanted(table), watermark.End))
		if until != table.overdueTime || until >= now.UnixMilli() {
			table.overdueTime, table.overdueRecords = until, 0
			continue
		}
		for _, p := range t.own {
			if slices.Contains(p.topic.tables, table.topic) {
				table.overdueRecords += t.tasks[p.task].Records - p.records
			}
		}
		table.topic.overdue = table.topic.overdue || table.overdueRecords > watermark.RemoteLead
	}
}
