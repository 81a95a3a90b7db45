package table

import (
	"errors"
	"fmt"

	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/timestamp"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/source"
	"weir/watermark"
)

// maxVersionBytes lets two versions fit one joined row.
const maxVersionBytes = 4 << 20

// The headers by which Debezium marks the delete and the insert that a change of the primary key becomes.
const (
	newKeyHeader = "__debezium.newkey"
	oldKeyHeader = "__debezium.oldkey"
)

// Resend says what the steps lack of records that are read a second time. The zero Resend is all.
type Resend struct {
	// From is the first offset that they have not had.
	From int64
	// Repairs says that they have had the records from a Weir that kept no Rows.
	// They lack only the deletes that it missed, and the versions that the Rows change.
	Repairs bool
}

// Reader makes versions of a table's records, and gives them to the steps that read the table.
type Reader struct {
	Rows *Rows
	// Stamp, if set, is given the time of each record that changes a row, and returns its stamp.
	// It is given watermark.None for a record that must not move the watermark.
	Stamp func(time int64) int64

	task   *operator.Task
	source *source.Reader
	inlets []operator.VersionInlet
	resend Resend
	key    expr.Funcs
	values []row.Value
	namer  *rowNamer

	// Of the record being read.
	kafkaKey, identity []byte
	keyTooLarge        bool
	effect             Effect
	filled             []byte
	mended             bool // its row or its time is not as the record has it
}

// NewReader must come before the source is bound.
func NewReader(
	task *operator.Task,
	s *source.Reader,
	rows *Rows,
	inlets []operator.VersionInlet,
	resend Resend,
) *Reader {
	parts := s.Spec.Table.Key
	return &Reader{
		Rows: rows, task: task, source: s, inlets: inlets, resend: resend,
		key: s.Layout.CompileAll(expr.Compiler{Effort: &task.Effort}, parts), values: make([]row.Value, len(parts)),
		namer: newRowNamer(task.Catalog, s.Spec), effect: Effect{InOrder: s.Spec.CDC && s.Spec.TimeFrom == nil},
	}
}

// Read takes the record that the source has begun, and reports whether it changes any row.
// written is the highest Kafka timestamp so far. The error is the record's own, or a row.Fault.
func (t *Reader) Read(batch *source.Batch, written int64) (used bool, err error) {
	r := &t.source.Row
	isNull := t.isNull(r.Record)
	change := codec.Change{Event: codec.Nothing}
	if !isNull {
		change, err = t.source.Decode(batch, maxVersionBytes)
		if err != nil {
			return false, err
		}
	}
	if isNull || change.Event == codec.Delete {
		if err := t.source.DecodeKey(batch); err != nil {
			return false, err
		}
	}
	t.setKafkaKey(r)
	t.identity = t.identity[:0]
	t.mended = false
	t.Rows.Advance(0, t.task.Now)
	t.effect.Reset(0)
	switch {
	case isNull && r.Key != nil:
		err = t.readTombstone(r)
	case change.Event == codec.Truncate:
		err = row.Refusef(row.Malformed, "a truncate cannot be applied to a table; delete its rows instead")
	case change.Event == codec.Delete:
		err = t.readDelete(r, change.Before)
	case change.Event == codec.Upsert:
		err = t.readUpsert(r, change)
	}
	if err != nil || len(t.identity) == 0 && len(t.effect.Deletes) == 0 {
		return false, err
	}
	return true, t.send(r, change.Event, written)
}

func (t *Reader) isNull(record *row.Record) bool {
	spec := t.source.Spec
	if record.Value == nil || spec.Text || spec.CSV != nil {
		return record.Value == nil
	}
	// Kafka Connect's JSON converter writes some null values as the text null.
	return string(record.Value) == "null" && record.Key != nil
}

func (t *Reader) setKafkaKey(r *row.Row) {
	if r.Decoded != nil && r.Decoded.HasKey {
		t.kafkaKey, t.keyTooLarge = appendDecodedKey(t.kafkaKey[:0], r.Decoded.Key)
	} else {
		t.kafkaKey, t.keyTooLarge = appendKafkaKey(t.kafkaKey[:0], r.Key)
	}
}

// keyInHeader returns a Kafka key that Debezium has put in a header, which is JSON whatever the keys' format.
func (t *Reader) keyInHeader(value []byte) (key []byte) {
	raw, err := codec.ValidJSON(value)
	if err == nil && t.source.Spec.KeyFormat.Kind != "" {
		key, _ = appendDecodedKey(nil, row.FromJSON(raw))
	} else {
		key, _ = appendKafkaKey(nil, value)
	}
	return key
}

// ReadAgain only decodes the record that the source has begun. live returns the row as it is now, if that is needed.
func (t *Reader) ReadAgain(batch *source.Batch, live func() ([]byte, error)) error {
	change, err := t.source.Decode(batch, maxVersionBytes)
	if r := &t.source.Row; err == nil && change.Snapshot && t.effect.InOrder && r.Time == timestamp.Min {
		r.Time, err = t.source.EventTime()
	}
	if err != nil || !t.hasUnchanged() {
		return err
	}
	object, err := live()
	if err != nil {
		return err
	}
	return t.fill(object)
}

func (t *Reader) hasUnchanged() bool {
	return t.source.Spec.Debezium && codec.HasUnchanged(t.source.Row.Object)
}

// beginDelete gives the effect the time of a delete.
func (t *Reader) beginDelete(r *row.Row, isEvent bool) error {
	if isEvent && t.source.Spec.CDC {
		at, err := t.source.ChangeTime()
		t.effect.Reset(at)
		return err
	}
	if r.Record.Timestamp < 0 {
		return row.Refusef(row.BadTime, "the delete has no Kafka timestamp")
	}
	at, err := timestamp.Check(r.Record.Timestamp)
	t.effect.Reset(at)
	return row.Refuse(row.BadTime, err)
}

func (t *Reader) readTombstone(r *row.Row) error {
	if err := t.beginDelete(r, false); err != nil {
		return err
	}
	switch {
	case len(t.kafkaKey) > 0:
	case t.keyTooLarge:
		return row.ErrKeptTooLarge
	default: // the key stands for null
		return nil
	}
	named := t.namer.inKafkaKey(t.source.KeyObject(), r)
	if len(named) == 0 {
		named = t.kafkaKey
	}
	t.Rows.Tombstone(&t.effect, t.kafkaKey, named)
	return nil
}

func (t *Reader) readDelete(r *row.Row, before []byte) error {
	if err := t.beginDelete(r, true); err != nil {
		return err
	}
	named, keyErr := t.namer.inObject(before, r)
	if len(named) == 0 && keyErr == nil {
		named = t.namer.inKafkaKey(t.source.KeyObject(), r)
	}
	_, moves := header(r, newKeyHeader)
	switch name := t.source.Spec.Name; {
	case t.Rows.Delete(&t.effect, t.kafkaKey, named, moves):
	case keyErr != nil:
		return keyFailure(keyErr)
	case before == nil:
		return row.Refusef(row.Malformed, "the delete has no row in before; give the database table a replica identity")
	default:
		t.task.Notices.Add(name+" delete", func() string {
			return fmt.Sprintf("the delete at offset %d of %s names no row of the table %s, so it is skipped; "+
				"unless that row's key was null, give the database table REPLICA IDENTITY FULL", r.Record.Offset, r.Topic, name)
		})
	}
	return nil
}

func keyFailure(err error) error {
	if errors.Is(err, row.ErrKeptTooLarge) {
		return err
	}
	return fmt.Errorf("its key: %w", err)
}

func (t *Reader) readUpsert(r *row.Row, change codec.Change) (err error) {
	var before []byte
	if change.Update {
		before = t.namer.inWholeObject(change.Before, r)
	}
	if t.hasUnchanged() {
		if err := t.fill(t.formerRow(r, change, before)); err != nil {
			return err
		}
	}
	r.Time, err = t.source.EventTime()
	if err != nil {
		return err
	}
	t.identity, err = identify(t.identity, t.key, t.values, r)
	if err != nil {
		return keyFailure(err)
	}
	if spec := t.source.Spec; len(t.identity) == 0 && spec.KeyFormat.Kind != "" {
		t.task.Notices.Add(spec.Name+" key", func() string {
			return fmt.Sprintf(
				"the key of the table %s is null at offset %d of %s, so that row is skipped; its _key is %s",
				spec.Name,
				r.Record.Offset,
				r.Topic,
				r.Decoded.Key.Quote(),
			)
		})
	}

	t.effect.Reset(r.Time)
	t.effect.Snapshot = change.Snapshot
	if change.Update {
		t.Rows.Update(&t.effect, t.kafkaKey, before, t.identity, row.Bytes(r.Object))
	} else {
		t.Rows.Insert(&t.effect, t.kafkaKey, t.identity, row.Bytes(r.Object))
	}
	t.mended = t.mended || t.effect.Time != r.Time
	r.Time = max(r.Time, t.effect.Time) // a snapshot's row keeps its own, though it is valid before
	return nil
}

// formerRow returns the object from which an event's unchanged columns come, or nil.
func (t *Reader) formerRow(r *row.Row, change codec.Change, before []byte) (object []byte) {
	oldKey, moved := header(r, oldKeyHeader)
	switch {
	case change.Update:
		object = t.Rows.Replaced(t.kafkaKey, before)
	case moved:
		object = t.Rows.Moved(t.keyInHeader(oldKey))
	}
	if object != nil {
		return object
	}
	own, _ := identify(nil, t.key, t.values, r) // if the key fails, it does so again
	return t.Rows.Live(own)
}

// fill gives the row's unchanged columns their values.
func (t *Reader) fill(former []byte) error {
	r := &t.source.Row
	var unknown string
	t.filled, unknown = codec.FillUnchanged(t.filled[:0], r.Object, row.View(former))
	t.task.Meet(len(t.filled))
	if len(t.filled) > maxVersionBytes {
		return row.Refusef(row.TooLarge, "with its unchanged columns the row has %d bytes, and the limit is %d",
			len(t.filled), maxVersionBytes)
	}
	if unknown != "" {
		t.task.Notices.Add(t.source.Spec.Name+" unchanged", func() string {
			return fmt.Sprintf("the change at offset %d of %s leaves out the large column %q, "+
				"and no earlier one of its row in that partition has the value, so it is null; "+
				"give the database table REPLICA IDENTITY FULL", r.Record.Offset, r.Topic, unknown)
		})
	}
	t.mended = true
	return t.source.SetObject(t.filled)
}

func header(r *row.Row, name string) (value []byte, found bool) {
	for _, h := range r.Record.Headers {
		if h.Name == name {
			value, found = h.Value, true
		}
	}
	return value, found
}

var withdrawal = &row.Row{Change: row.Change{Withdrawal: true}}

// send gives the record's deletes and its version to each step.
func (t *Reader) send(r *row.Row, event codec.Event, written int64) error {
	v := operator.Version{Written: written, Partition: r.Partition, Offset: r.Record.Offset}
	if t.Stamp != nil {
		v.Seen = t.latestTime(r)
		moves := watermark.None
		if t.tellsEventTime(event) {
			moves = v.Seen
		}
		v.Seen = max(v.Seen, t.Stamp(moves))
	}
	if r.Record.Offset < t.resend.From {
		return nil
	}
	r.Stamp = watermark.None
	if t.source.Spec.Several() {
		v.Topic = r.Topic
	}
	for _, inlet := range t.inlets {
		if err := t.sendTo(inlet, v, r); err != nil {
			return err
		}
	}
	return nil
}

// tellsEventTime is false for a delete that has only its Kafka timestamp, in a table that goes by another time.
// In a replay that may be years ahead, and would take all later versions into one cut.
func (t *Reader) tellsEventTime(event codec.Event) bool {
	spec := t.source.Spec
	if spec.CDC {
		return len(t.identity) > 0 || event == codec.Delete
	}
	return len(t.identity) > 0 || spec.TimeFrom == nil
}

func (t *Reader) latestTime(r *row.Row) int64 {
	if t.effect.Snapshot && t.source.Spec.CDC { // whatever time.from says, a snapshot shows the table at one moment
		if time, err := t.source.ChangeTime(); err == nil {
			return time
		}
	}
	latest := watermark.None
	if len(t.identity) > 0 {
		latest = r.Time
	}
	for _, d := range t.effect.Deletes {
		latest = max(latest, d.Time)
	}
	return latest
}

func (t *Reader) sendTo(inlet operator.VersionInlet, v operator.Version, r *row.Row) (err error) {
	repairs := t.resend.Repairs
	for _, d := range t.effect.Deletes {
		// That Weir applied such a delete, and may have forgotten it since, so that its row could come back.
		if repairs && !t.source.Spec.Debezium && string(d.Identity[1:]) == string(r.Key) {
			continue
		}
		v.Key = d.Identity
		v.Time = d.Time
		if _, err := inlet.PushVersion(v, withdrawal); err != nil {
			return err
		}
	}
	var failure error
	if len(t.identity) > 0 && (t.mended || !repairs) {
		v.Key = t.identity
		v.Time = t.effect.Time
		failure, err = inlet.PushVersion(v, r)
	}
	if err != nil || repairs {
		return err
	}
	return inlet.Account(failure, r)
}
