package schema

import (
	"encoding/binary"
	"errors"
	"strconv"

	"weir/internal/data/codec"
	"weir/internal/data/row"
)

// The headers in which Confluent's serializers can put what else begins a value or a key.
const (
	ValueIDHeader = "__value_schema_id"
	KeyIDHeader   = "__key_schema_id"
)

// A frame is a zero, and the schema's id in four bytes. A header may instead have a one, and a GUID.
const (
	frameBytes = 5
	guidMark   = 1
)

// ID names a schema in a registry, by its number or else by its GUID.
type ID struct {
	Number int32
	GUID   [uuidBytes]byte
}

// IsGUID reports which of the two it is.
func (id ID) IsGUID() bool { return id.GUID != [uuidBytes]byte{} }

func (id ID) String() string {
	if id.IsGUID() {
		return string(codec.AppendUUID(nil, id.GUID[:]))
	}
	return strconv.Itoa(int(id.Number))
}

// Message is a record's value or key.
type Message struct {
	Data   []byte
	Header []byte // with its schema's id; nil if there is none
}

// ValueOf returns a record's value.
func ValueOf(r *row.Record) Message { return Message{Data: r.Value, Header: r.Header(ValueIDHeader)} }

// KeyOf returns a record's key.
func KeyOf(r *row.Record) Message { return Message{Data: r.Key, Header: r.Header(KeyIDHeader)} }

var (
	errNoFrame = errors.New(
		"the value is not in the Confluent wire format, which begins with a zero byte and a schema's id")
	errBadHeader = errors.New("the header with the schema's id holds neither an id nor a GUID")
)

func isFramed(value []byte) bool { return len(value) >= frameBytes && value[0] == 0 }

// SharesID is a quick test of whether two messages name one schema. It may miss some that do.
func (m Message) SharesID(other Message) bool {
	inData := m.Header == nil && other.Header == nil && len(m.Data) >= frameBytes && len(other.Data) >= frameBytes
	return inData && [frameBytes]byte(m.Data) == [frameBytes]byte(other.Data)
}

// cutID also returns what follows the id, in the header or in the data.
func (m Message) cutID() (id ID, rest []byte, err error) {
	frame := m.Data
	err = errNoFrame
	if m.Header != nil {
		frame = m.Header
		err = errBadHeader
	}
	if isFramed(frame) {
		return ID{Number: int32(binary.BigEndian.Uint32(frame[1:]))}, frame[frameBytes:], nil
	}
	if len(m.Header) > uuidBytes && m.Header[0] == guidMark {
		return ID{GUID: [uuidBytes]byte(frame[1:])}, frame[1+uuidBytes:], nil
	}
	return id, nil, err
}

// payload takes what is left once the id and any message indexes are cut off.
func (m Message) payload(rest []byte) []byte {
	if m.Header != nil {
		return m.Data
	}
	return rest
}
