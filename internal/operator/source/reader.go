// Package source turns the records of a source or a table into rows.
package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/base/pool"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/data/timestamp"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

// checkedTimes is how many of a source's first times are looked at for a mistake.
const checkedTimes = 16

// Batch is what comes with a run of records. Its parts may be nil.
type Batch struct {
	Schemas schema.Known
	Decoded *Decoded
}

// Reader decodes the records of one source in one task.
type Reader struct {
	Spec   *app.Source
	Layout *layout.Layout
	// Row is that of the last record.
	Row row.Row

	task    *operator.Task
	encoded bool
	plain   bool // each value is its row's JSON object
	// At most one of these three is set.
	debezium *codec.Debezium
	capture  *capture
	fixed    *fixedFields

	keys   keyReader
	facts  row.Decoded
	json   *codec.Decoder
	direct *schema.Decoder // nil if every record must become JSON
	values []row.Value     // of a record that was not decoded ahead
	time   expr.Func

	converted     []byte
	convertedHint int // the room that the last turn needed

	decodedOtherwise int // than by json
	timesChecked     int
	nested           nestedSearches
}

// NewReader returns a reader that needs Bind. Unless encoded, it takes JSON for Avro and Protobuf.
func NewReader(t *operator.Task, spec *app.Source, encoded bool) *Reader {
	s := &Reader{Spec: spec, Layout: t.Catalog.OfSource(spec), task: t}
	s.time = s.Layout.Compile(expr.Compiler{Effort: &t.Effort}, spec.TimeFrom)
	s.nested = newNestedSearches(t.Catalog.Graph.App, spec)
	s.chooseFormats(encoded)
	return s
}

func (s *Reader) chooseFormats(encoded bool) {
	spec := s.Spec
	s.encoded = encoded && spec.Encoding != nil
	s.keys = newKeyReader(spec, encoded)
	s.fixed = newFixedFields(spec)
	s.plain = !s.encoded && !spec.Debezium && s.fixed == nil
	if spec.CDC {
		s.capture = &capture{}
	} else if spec.Debezium {
		s.debezium = &codec.Debezium{}
	}
}

// Bind makes the reader decode the fields that have been compiled against its layout.
func (s *Reader) Bind(topic string, partition int32) {
	fields := s.Layout.Names()
	s.json = codec.NewDecoder(fields)
	used := s.task.Catalog.Graph.Node(s.Spec.Name).Used
	if s.encoded && !s.Spec.Debezium && s.fixed == nil && !used.All && !used.Rejected {
		s.direct = s.Spec.Encoding.NewDecoder(fields)
	}
	s.values = make([]row.Value, len(fields))
	blank := row.Row{Values: s.values, Topic: topic, Partition: partition}
	if s.keys.kind != "" || s.Spec.NeedsChange {
		blank.Decoded = &s.facts
	}
	s.Row = blank
	s.task.AfterLargeRow(func() {
		s.facts = row.Decoded{}
		clear(s.values)
		s.Row = blank
	})
}

// Begin makes Row that of a record, with no values yet.
func (s *Reader) Begin(record *row.Record) *row.Row {
	r := &s.Row
	r.Record = record
	r.Key = record.Key
	r.Object = ""
	r.Values = s.values
	if r.Decoded != nil {
		s.facts = row.Decoded{}
	}
	return r
}

// Decode gives Row its values, if the change is one that has a row. Its error is the record's own.
func (s *Reader) Decode(batch *Batch, mostBytes int) (codec.Change, error) {
	if !s.decodeUsual(batch, mostBytes) {
		return s.decodeAsJSON(batch, mostBytes)
	}
	if s.Row.Decoded != nil {
		return codec.Change{Event: codec.Upsert}, s.DecodeKey(batch)
	}
	return codec.Change{Event: codec.Upsert}, nil
}

// DecodeEvent is Decode for a source, whose usual record is spared the copying of a Change.
func (s *Reader) DecodeEvent(batch *Batch) (hasRow bool, err error) {
	if !s.decodeUsual(batch, row.MaxInputBytes) {
		change, err := s.decodeAsJSON(batch, row.MaxInputBytes)
		return change.Event == codec.Upsert, err
	}
	if s.Row.Decoded != nil {
		return true, s.DecodeKey(batch)
	}
	return true, nil
}

// decodeUsual reports false for a record that must go the long way, through JSON.
func (s *Reader) decodeUsual(batch *Batch, mostBytes int) bool {
	r := &s.Row
	value := r.Record.Value
	switch {
	case batch.Decoded.take(r):
		r.Object = row.View(value)
		s.decodedOtherwise++
	case s.direct != nil && value != nil && r.Record.Oversize == nil && !s.nested.searching() &&
		s.direct.Decode(schema.ValueOf(r.Record), batch.Schemas, r.Values):
		s.decodedOtherwise++
	case s.plain && len(value) > 0 && len(value) <= mostBytes && r.Record.Oversize == nil && s.decodePlain(value):
	default:
		return false
	}
	s.nested.search(r.Object)
	return true
}

// decodePlain is the short way for the usual record. One with a fault goes the long way too, which words it.
func (s *Reader) decodePlain(value []byte) (ok bool) {
	var err error
	s.Row.Object, err = s.json.Decode(value, s.Row.Values)
	return err == nil
}

func (s *Reader) decodeAsJSON(batch *Batch, mostBytes int) (codec.Change, error) {
	change, err := s.unwrap(s.Row.Record, batch.Schemas, mostBytes)
	if err == nil && change.Row != nil {
		err = s.SetObject(change.Row)
		s.nested.search(s.Row.Object)
	}
	if errors.Is(err, codec.ErrTooDeep) {
		err = row.Refuse(row.TooLarge, err)
	}
	if err == nil && s.Spec.NeedsChange && change.Event != codec.Nothing {
		s.facts.Change = s.capture.change()
		s.task.Meet(s.facts.Change.Size())
	}
	if err == nil && change.Row != nil {
		err = s.DecodeKey(batch)
	}
	return change, err
}

// SetObject gives Row the values of a JSON object.
func (s *Reader) SetObject(object []byte) (err error) {
	s.Row.Object, err = s.json.Decode(object, s.Row.Values)
	return row.Refuse(row.Malformed, err)
}

// unwrap returns a record's change, whose rows are JSON that is valid until the next call.
func (s *Reader) unwrap(record *row.Record, schemas schema.Known, mostBytes int) (change codec.Change, err error) {
	value := record.Value
	switch {
	case record.Oversize != nil:
		return change, row.Refuse(row.TooLarge, record.Oversize.Cause(mostBytes))
	case value == nil:
		return codec.Change{Event: codec.Nothing}, nil
	case len(value) > mostBytes:
		return change, row.Refusef(row.TooLarge, "the value has %d bytes, and the limit is %d", len(value), mostBytes)
	case s.encoded:
		value, err = s.toJSON(record, schemas, mostBytes)
		if err != nil {
			return change, err
		}
	}
	switch {
	case s.capture != nil:
		return s.unwrapCaptured(value, mostBytes)
	case s.debezium != nil:
		change, err = s.debezium.Unwrap(value)
		return change, row.Refuse(row.Malformed, err)
	case s.fixed != nil:
		value, err = s.fixed.objectOf(value)
		s.task.Meet(len(value))
		if len(value) > mostBytes {
			return change, tooLargeAsJSON(mostBytes)
		}
	}
	return codec.Change{Event: codec.Upsert, Row: value}, row.Refuse(row.Malformed, err)
}

func (s *Reader) unwrapCaptured(value []byte, mostBytes int) (codec.Change, error) {
	change, err := s.capture.read(value, mostBytes)
	s.task.Meet(max(len(change.Row), len(change.Before)))
	if err != nil || change.Event != codec.Delete || !s.Spec.KeepDeletes {
		return change, err
	}
	if change.Before == nil {
		change.Before = []byte("{}")
	}
	return codec.Change{Event: codec.Upsert, Row: change.Before}, nil
}

func tooLargeAsJSON(mostBytes int) error {
	return row.Refusef(row.TooLarge, "the value has more bytes as JSON than the limit of %d", mostBytes)
}

// A reader has room for a whole record only while it reads, or that memory would grow with the number of partitions.
var spareJSON pool.Slices[byte]

func (s *Reader) toJSON(record *row.Record, schemas schema.Known, mostBytes int) (_ []byte, err error) {
	if s.converted == nil {
		s.converted = spareJSON.Get(s.convertedHint)
	}
	as := schema.AsRow
	if s.capture != nil {
		as = schema.AsChange
	} else if s.fixed != nil {
		as = schema.AsValue
	}
	s.converted, err = s.Spec.Encoding.Read(s.converted[:0], schema.ValueOf(record), schemas, as)
	s.task.Meet(len(s.converted))
	if err != nil {
		return nil, row.Refuse(row.Malformed, err)
	}
	if len(s.converted) > mostBytes {
		return nil, tooLargeAsJSON(mostBytes)
	}
	return s.converted, nil
}

// Object returns the whole row of a record that has been read before.
func (s *Reader) Object(record *row.Record, schemas schema.Known) (string, error) {
	defer s.Rest()
	change, err := s.unwrap(record, schemas, row.MaxInputBytes)
	if err != nil {
		return "", err
	}
	object, err := s.json.Decode(change.Row, s.values)
	return strings.Clone(object), err
}

// Rest ends the use of the last record's values.
func (s *Reader) Rest() {
	s.json.Rest()
	s.keys.rest()
	if s.capture != nil {
		s.capture.rest()
	}
	if s.fixed != nil {
		s.fixed.rest()
	}
	if s.direct != nil {
		s.direct.Rest()
	}
	if s.converted != nil {
		s.convertedHint = min(cap(s.converted), row.MaxInputBytes)
		spareJSON.Put(s.converted)
		s.converted = nil
	}
}

// EventTime returns that of Row. Its error is the record's own.
func (s *Reader) EventTime() (int64, error) {
	time, err := s.readTime()
	if err != nil {
		return 0, row.Refuse(row.BadTime, err)
	}
	return time, nil
}

// ChangeTime returns when the database made the change that Decode has read under cdc. Its error is the record's own.
func (s *Reader) ChangeTime() (int64, error) {
	time, err := s.capture.time(s.Row.Record)
	return time, row.Refuse(row.BadTime, err)
}

func (s *Reader) readTime() (int64, error) {
	if s.time == nil {
		if s.capture != nil {
			return s.ChangeTime()
		}
		if s.Row.Record.Timestamp < 0 {
			return 0, errors.New("the record has no Kafka timestamp; name a field in time.from")
		}
		return timestamp.Check(s.Row.Record.Timestamp)
	}
	v, err := s.time(&s.Row)
	if err != nil {
		return 0, err
	}
	if v.IsNull() {
		return 0, fmt.Errorf("time.from (%s) is null or missing", s.Spec.TimeFrom)
	}
	if s.timesChecked < checkedTimes {
		s.checkTime(v)
	}
	return s.Spec.TimeFormat.Read(v)
}

// checkTime notices a value of time.from that was probably not meant as it is read.
func (s *Reader) checkTime(v row.Value) {
	s.timesChecked++
	from := "(...)"
	if s.Spec.TimeFrom.Root() != nil {
		from = s.Spec.TimeFrom.Text()
	}
	if doubt := s.Spec.TimeFormat.Doubt(v, from); doubt != "" {
		s.task.Notices.Add(s.Spec.Name+" time", func() string { return "in " + s.Spec.Name + ", " + doubt })
	}
}

// names returns the top-level names that records have had, and whether those are all of them.
func (s *Reader) names() (names []string, all bool) {
	names, all = s.json.Names()
	if s.direct != nil {
		names = slices.Concat(names, s.direct.Names())
	}
	return names, all
}
