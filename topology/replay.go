package topology

import (
	"cmp"
	"errors"

	"weir/app"
	"weir/changelog"
	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/operator/source"
)

// Reject is a late or dead record that is to run again.
type Reject struct {
	Refusal
	Notice    changelog.Notice
	Partition int32
	Offset    int64
	Key       []byte
	Time      *int64 // nil unless the notice has it
	// Row is a JSON object, and Value a record's bytes. With neither, the record is as its topic has it.
	Row   string
	Value []byte
	// Fix is as in changelog.Replayed.
	Fix uint64
}

// Replay is one Reject, with what its partition has to say now.
type Replay struct {
	*Reject
	Route    *Route
	Origin   *Task       // which reads its partition, and must commit with the task that runs it
	Original *row.Record // nil if it is gone
	Stamp    int64
	Next     int64
}

var (
	errRecordGone = errors.New("its record is needed, and is no longer in the topic")
	errRowCut     = errors.New("its row was cut short; give the whole row with --input")
	errNoRow      = errors.New("it holds no row")
)

// door is a route, compiled for one task. It has a reader and an inlet of its own.
type door struct {
	*Route
	feed    *feed
	inlet   operator.Inlet
	refusal error      // by the entry, of the last row
	placing expr.Funcs // see placingFields

	// These are for a route with columns.
	decoder *codec.Decoder
	values  []row.Value
}

func (t *Task) doorOf(route *Route) *door {
	if d := t.doors[route]; d != nil {
		return d
	}
	d := &door{Route: route, feed: t.newFeed(route.Source)}
	rows := d.feed.reader.Layout
	d.placing = rows.CompileAll(expr.Compiler{Effort: &t.shared.Effort}, t.plan.placingFields(route))
	if len(route.columns) > 0 {
		rows = layout.OfColumns(route.columns)
		d.decoder = codec.NewDecoder(route.columns)
		d.values = make([]row.Value, len(route.columns))
	}
	if route.entry == nil {
		d.inlet = t.readersOf(d.feed.node, rows)
	} else {
		h := t.host(route.entry)
		h.OnRefusal = func(cause error) { d.refusal = cause }
		d.inlet = newInlet(h, app.Left, rows)
	}
	d.feed.reader.Bind("", 0)
	if t.doors == nil {
		t.doors = map[*Route]*door{}
	}
	t.doors[route] = d
	return d
}

// Replay lets a record into a Settled task of its route's stage, and tells the journal. The record moves no watermark.
// If it is refused at once, that has no effect at all, and refusal says why. After an error the task cannot be used.
func (t *Task) Replay(r Replay, in Turn, out *row.Output) (refusal, err error) {
	t.input = in
	t.shared.Out = out
	t.shared.Now = in.Now
	t.shared.Effort = 0
	t.replaying = true
	d := t.doorOf(r.Route)
	defer func() {
		t.replaying = false
		d.feed.reader.Rest()
		t.endTurn()
	}()
	entry := d.entryFor(r)
	event, refusal := d.placedRowOf(r, entry)
	if refusal != nil {
		return refusal, nil
	}
	entry.Time = event.Time
	event.Stamp = r.Stamp
	d.refusal = nil
	if err := d.inlet.Push(event); err != nil {
		return nil, t.fail(err)
	}
	if d.refusal != nil {
		return d.refusal, nil
	}
	if entry.Row != "" && !d.Source.CDC {
		entry.Value = nil
	}
	if f := r.Origin.feed(d.Source); f.replayed == nil || entry.Time > *f.replayed {
		f.replayed = new(entry.Time)
	}
	entry.Edits = t.history.Edits
	t.shared.CountsOf(r.Name).Replayed++
	t.shared.Record(changelog.Entry{Replayed: entry})
	return nil, nil
}

func (d *door) entryFor(r Replay) *changelog.Replayed {
	original := cmp.Or(r.Original, &row.Record{Timestamp: -1, Key: r.Key})
	entry := &changelog.Replayed{
		Notice: r.Notice, Name: r.Name, Source: d.Source.Name, Topic: r.Topic, Partition: r.Partition, Offset: r.Offset,
		Timestamp: original.Timestamp, Key: original.Key, Value: original.Value, Headers: original.Headers,
		Row: r.Row, Columns: d.columns, Stamp: r.Stamp, Next: r.Next, Fix: r.Fix,
	}
	if r.Value != nil {
		entry.Value = r.Value
	}
	if d.entry != nil {
		entry.Step = d.entry.Name
	}
	if _, invalid := codec.ValidJSON([]byte(r.Row)); d.joined && invalid == nil {
		entry.Row = withoutMember(r.Row, d.entry.Join.RightName())
	}
	return entry
}

// rowOf gives the row its values, its facts and its time. Its error is the record's own.
func (d *door) rowOf(r Replay, entry *changelog.Replayed) (*row.Row, error) {
	reader := d.feed.reader
	batch := &source.Batch{Schemas: d.feed.task.input.Schemas}
	record := &row.Record{
		Offset: entry.Offset, Timestamp: entry.Timestamp, Key: entry.Key, Value: entry.Value, Headers: entry.Headers,
	}
	if r.Value == nil && r.Original != nil {
		record.Oversize = r.Original.Oversize
	}
	event := reader.Begin(record)
	event.Topic = r.Topic
	event.Partition = r.Partition
	undecoded := d.decode(record, batch)
	var err error
	switch {
	case entry.Row == "" && !d.TakesRecords():
		err = errRowCut
	case entry.Row == "":
		err = undecoded
	case d.decoder == nil:
		err = cmp.Or(reader.SetObject([]byte(entry.Row)), reader.DecodeKey(batch))
	default:
		err = reader.DecodeKey(batch)
	}
	if err == nil {
		err = d.giveTime(r, event, undecoded)
	}
	if err != nil || d.decoder == nil {
		return event, err
	}
	selected := *event
	selected.Values = d.values
	selected.Object = ""
	_, err = d.decoder.Decode([]byte(entry.Row), d.values)
	return &selected, row.Refuse(row.Malformed, err)
}

func (d *door) decode(record *row.Record, batch *source.Batch) error {
	if record.Value == nil && record.Oversize == nil {
		return errRecordGone
	}
	hasRow, err := d.feed.reader.DecodeEvent(batch)
	if err == nil && !hasRow {
		return errNoRow
	}
	return err
}

// giveTime keeps the time that the row had, unless a fix may have changed that.
func (d *door) giveTime(r Replay, event *row.Row, undecoded error) error {
	inRow := d.TakesRecords() && d.Source.TimeFrom != nil
	switch {
	case r.Time != nil && (r.Fix == 0 || !inRow):
		event.Time = *r.Time
		return nil
	case inRow:
	case r.Original == nil:
		return errRecordGone
	case undecoded != nil && (d.Source.CDC || !d.TakesRecords()):
		return undecoded
	}
	return d.feed.giveTime(event)
}

// withoutMember leaves out an object's last member of a name.
func withoutMember(object, name string) string {
	last, i := -1, 0
	for member := range jsonscan.Items(object) {
		if member == name {
			last = i
		}
		i++
	}
	kept := []byte{'{'}
	for member, raw := range jsonscan.Items(object) {
		last--
		if last == -1 {
			continue
		}
		if len(kept) > 1 {
			kept = append(kept, ',')
		}
		kept = append(append(jsonscan.AppendQuoted(kept, member), ':'), raw...)
	}
	return string(append(kept, '}'))
}
