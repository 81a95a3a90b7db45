package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/app"
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/source"
	"weir/internal/operator/table"
	"weir/internal/state"
	"weir/watermark"
)

// feed stamps the records of one source or table, and gives their rows to the steps that read it.
type feed struct {
	*app.Source
	task   *Task
	node   *graph.Node
	reader *source.Reader
	counts *changelog.Counts
	again  bool // it reads a gap, whose records have had their outcomes

	readers operator.Inlets
	table   *table.Reader // in place of those

	began     string // see changelog.Reading
	start     int64
	maxAhead  int64
	watermark watermark.Source
	risen     bool   // by idleness, since the last record
	replayed  *int64 // see changelog.Reading
	// lastRise is one that a flush has followed, until the end of that cycle. Groups expire by it.
	lastRise *changelog.Rise
	// ownClock is nil unless it is a table that has a watermark. See clock.
	ownClock *watermark.Source
}

// clock returns a table's clock as Current, and its highest Kafka timestamp as Highest.
// A table that has no watermark keeps them in its place.
func (f *feed) clock() *watermark.Source { return cmp.Or(f.ownClock, &f.watermark) }

// newFeed returns one that needs connect.
func (t *Task) newFeed(spec *app.Source) *feed {
	f := &feed{
		Source: spec, task: t, node: t.plan.graph.Node(spec.Name), counts: t.shared.CountsOf(spec.Name),
		reader:   source.NewReader(t.shared, spec, t.plan.readsEncoded(spec)),
		maxAhead: spec.MaxAhead.Milliseconds(), watermark: newWatermark(spec),
	}
	if spec.Table != nil && t.plan.App.Consistent > 0 {
		f.ownClock = new(watermark.NewSource(0))
	}
	return f
}

func newWatermark(spec *app.Source) watermark.Source {
	w := watermark.NewSource(spec.Delay.Milliseconds())
	if auto := spec.AutoDelay; auto != nil {
		w.Auto = watermark.NewAuto(auto.PerMillion, auto.Min.Milliseconds(), auto.Max.Milliseconds())
	}
	return w
}

func (t *Task) newLiveFeed(spec *app.Source) *feed {
	f := t.newFeed(spec)
	f.began = spellStart(spec.Start)
	if spec.Table != nil {
		f.connectTable(t.addTableRows(rowsName(spec), spec), f.node.Readers, table.Resend{})
	} else {
		f.connect(func() { f.readers = t.readersOf(f.node, f.reader.Layout) })
	}
	return f
}

// connect compiles what reads the feed.
func (f *feed) connect(compile func()) {
	compile()
	f.reader.Bind(f.task.stage.Input, f.task.partition)
	f.task.shared.AfterLargeRow(compile)
}

func (f *feed) connectTable(rows *table.Rows, edges []graph.Edge, resend table.Resend) {
	f.connect(func() {
		var inlets []operator.VersionInlet
		for _, edge := range edges {
			reader := edge.To.Operator.(operator.TableReader)
			inlets = append(inlets, reader.NewVersionInlet(f.task.host(edge.To), edge.Side, f.reader.Layout))
		}
		f.table = table.NewReader(f.task.shared, f.reader, rows, inlets, resend)
		if f.ownClock != nil {
			f.table.Stamp = f.stampVersion
		}
	})
}

// stampVersion lets no version that is valid only from a far future move the watermark.
func (f *feed) stampVersion(time int64) (stamp int64) {
	written := f.reader.Row.Record.Timestamp
	if time == watermark.None || written >= 0 && time-f.maxAhead > written {
		return f.watermark.Current
	}
	return f.watermark.Stamp(time)
}

// rowsName names a table's rows in the changelog. It changes with the table's definition, so that they are then read
// anew. The text that is hashed is part of the stored format.
func rowsName(spec *app.Source) string {
	definition := fmt.Sprint(tableInVersion1(spec, nil), " debezium ", spec.Debezium)
	return fmt.Sprintf("table:%s:%016x", spec.Name, xxh3.HashString(definition))
}

func (t *Task) addTableRows(name string, spec *app.Source) *table.Rows {
	store := state.NewStore(name, t.space)
	rows := table.NewRows(store, spec.Debezium, spec.Table.Keep.Milliseconds())
	t.addState(&stepState{State: rows, name: name, store: store, ofTable: true, input: func() int64 {
		return watermark.None
	}})
	return rows
}

func (f *feed) riseBefore(offset int64) *changelog.Rise {
	return &changelog.Rise{
		Source:    f.NameIn(f.task.stage.Input),
		Partition: f.task.partition,
		Offset:    offset,
		Watermark: f.watermark.Current,
	}
}

// read returns only a row.Fault.
func (f *feed) read(record *row.Record, batch *source.Batch) error {
	shared := f.task.shared
	shared.Meet(len(record.Value))
	if f.risen {
		if shared.Journal >= 0 { // a gap can raise it in an app that has no timed step, and so no journal
			shared.Record(changelog.Entry{Rise: f.riseBefore(record.Offset)})
		}
		f.risen = false
	}
	if record.Offset < f.start {
		return nil
	}
	f.counts.Read++
	r := f.reader.Begin(record)
	var used bool
	var err error
	if f.table != nil {
		written := &f.clock().Highest
		*written = max(*written, record.Timestamp)
		used, err = f.table.Read(batch, *written)
	} else {
		used, err = f.readEvent(r, batch)
	}
	switch {
	case err == nil && !used:
		f.counts.Skipped++
	case err == nil || row.IsFault(err):
		return err
	case !f.again:
		f.counts.Dead++
		shared.Rejects.Record(shared.Out, f.Name, err, r)
	}
	return nil
}

// readEvent reports false for a record that has no row.
func (f *feed) readEvent(r *row.Row, batch *source.Batch) (used bool, err error) {
	hasRow, err := f.reader.DecodeEvent(batch)
	if err != nil || !hasRow {
		return false, err
	}
	if err := f.giveTime(r); err != nil {
		return false, err
	}
	r.Stamp = f.watermark.Stamp(r.Time)
	return true, f.readers.Push(r)
}

// giveTime's error is the record's own.
func (f *feed) giveTime(r *row.Row) (err error) {
	r.Time, err = f.reader.EventTime()
	written, now := r.Record.Timestamp, f.task.shared.Now
	switch {
	case err != nil:
		return err
	case written >= 0 && r.Time-f.maxAhead > written:
		return f.tooFarAhead(r.Time, "its Kafka timestamp", written)
	case r.Time-f.maxAhead > now:
		return f.tooFarAhead(r.Time, "the wall clock", now)
	}
	return nil
}

func (f *feed) tooFarAhead(time int64, what string, reference int64) error {
	return row.Refusef(row.Future, "its time %s is more than time.max_ahead (%s) after %s, %s",
		row.Time(time), f.MaxAhead, what, row.Time(reference))
}

func (f *feed) reading() changelog.Reading {
	w := &f.watermark
	r := changelog.Reading{
		Began:     f.began,
		Start:     f.start,
		Watermark: w.Current,
		Risen:     f.risen,
		Highest:   w.Highest,
		Replayed:  f.replayed,
		Disorder:  w.Disorder.Append(nil),
		Recent:    w.Auto.Recent(),
	}
	if f.ownClock != nil {
		r.Table = &changelog.TableReading{Clock: f.ownClock.Current, Written: f.ownClock.Highest}
	}
	return r
}

// resume is the part of restore that a gap's feed needs too.
func (f *feed) resume(r changelog.Reading) error {
	f.start = r.Start
	switch clock := f.clock(); {
	case r.Table != nil:
		clock.Current, clock.Highest = r.Table.Clock, r.Table.Written
		if f.ownClock == nil { // an edit has taken its watermark away
			return nil
		}
	case f.ownClock != nil: // or given it one
		clock.Current, clock.Highest = r.Watermark, r.Highest
		return nil
	}
	f.watermark.Current = r.Watermark
	f.watermark.Highest = r.Highest
	return f.watermark.Auto.Restore(r.Recent)
}

func (f *feed) restore(r changelog.Reading) error {
	f.risen = r.Risen
	f.replayed = r.Replayed
	return cmp.Or(f.resume(r), f.watermark.Disorder.Merge(r.Disorder))
}

func (t *Task) feed(spec *app.Source) *feed { return t.feeds[slices.Index(t.stage.Sources, spec)] }

// Begin makes one of the task's sources pass over the records before an offset.
func (t *Task) Begin(s *app.Source, offset int64) { t.feed(s).start = offset }

// Watermark returns that of one of the task's sources.
func (t *Task) Watermark(s *app.Source) int64 { return t.feed(s).watermark.Current }

// Raise raises the watermark of a source whose partition is idle, or the clock of a table that has no watermark.
// It reports whether that changed it.
func (t *Task) Raise(spec *app.Source, to int64) bool {
	f := t.feed(spec)
	if to <= f.watermark.Current {
		return false
	}
	f.watermark.Current = to
	f.risen = f.table == nil || f.ownClock != nil
	t.advance()
	return true
}

// Clock returns that of one of the task's tables: a wall time at which the partition had been read to its end.
func (t *Task) Clock(table *app.Source) int64 { return t.feed(table).clock().Current }

// RaiseClock reports whether it has changed the clock.
func (t *Task) RaiseClock(table *app.Source, to int64) bool {
	clock := t.feed(table).clock()
	if to <= clock.Current {
		return false
	}
	clock.Current = to
	t.advance()
	return true
}

// Disorder returns how far out of order the records of one of the task's sources have been.
func (t *Task) Disorder(s *app.Source) *watermark.Disorder { return &t.feed(s).watermark.Disorder }

// NewAhead returns nil unless the task reads one source of plain JSON.
func (t *Task) NewAhead() *Ahead {
	if len(t.gaps) > 0 || len(t.feeds) != 1 {
		return nil
	}
	return t.feeds[0].reader.NewAhead(t.feeds[0].start)
}
