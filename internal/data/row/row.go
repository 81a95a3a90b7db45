package row

import (
	"bytes"
	"slices"
	"strings"
)

// Record is one Kafka record as a task reads it.
type Record struct {
	Offset    int64
	Timestamp int64 // milliseconds; negative if the record has none
	Key       []byte
	Value     []byte // nil for a null value
	Headers   []Header
	Oversize  *Oversize // nil for a record that is whole
}

// Clone returns a record that outlives the batch that r lies in.
func (r Record) Clone() Record {
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i] = Header{Name: strings.Clone(h.Name), Value: bytes.Clone(h.Value)}
	}
	return r
}

// Header is a Kafka record header.
type Header struct {
	Name  string
	Value []byte
}

// Row is what expressions see: values in slots that were resolved at compile time, and facts.
type Row struct {
	Values []Value
	Time   int64 // event time
	Stamp  int64 // the watermark just before the row's record
	// Ahead is how far after Time the last of a pair's records lies, with its stamp. It is 0 unless the app has cuts.
	Ahead int64
	Key   []byte
	Change
	// Partial says that large fields which no step uses have been taken out.
	Partial bool
	// Rekeyed says that the key and lineage are a match's, and so cannot be worked out from the sides of a joined row.
	Rekeyed bool

	// Where the row came from. Record is nil for a pane, and for rows made from one.
	Record    *Record
	Topic     string
	Partition int32

	// Decoded is nil unless the source has a key_format or change events.
	Decoded *Decoded
	// Position orders the rows that unnests made of one row: four bytes, big-endian, for the index in each.
	Position string

	// Identity has the key forms of the values that tell a changing row from others, if some output needs them.
	Identity string

	// Lineage names the records behind a row that stands for several, if some output has provenance.
	Lineage string

	// Object is the record's JSON object. It is empty once a select has replaced it, and in a row with only some
	// fields.
	Object string
}

// Latest is the last of the times and stamps of an event's records.
func (r *Row) Latest() int64 { return max(r.Time+r.Ahead, r.Stamp) }

// Change is what a row does to those before it. The zero Change is that of an event. It is not packed with the row.
type Change struct {
	// Changing says that the row may be withdrawn, or is being.
	Changing bool
	// Withdrawal takes back a row that was equal to this one. A sink goes by its Key alone.
	Withdrawal bool
	// Replaces says, for the counts, that a row has gone out under its key.
	Replaces bool
	// Cut is the time of a changing row's cut, in a consistent app.
	Cut int64
}

// Decoded is the facts that a source works out from a record.
type Decoded struct {
	HasKey bool
	Key    Value // _key, if the source has a key_format
	Change Value // _change; null unless the app uses it
}
