package codec

import (
	"errors"
	"fmt"

	"weir/internal/jsonscan"
	"weir/internal/row"
)

// Event is what a change event does to a table.
type Event uint8

// The events. Nothing is a message, or the null value that follows a delete.
const (
	Upsert Event = iota
	Delete
	Truncate
	Nothing
)

// Debezium reads Debezium's JSON change events, with or without their schema.
type Debezium struct{ validator Decoder }

// Unwrap returns an event's row: the one after an Upsert, or before a Delete, where it may be nil. It points into value.
func (d *Debezium) Unwrap(value []byte) (Event, []byte, error) {
	if d.validator.fields == nil {
		d.validator = *NewDecoder(nil)
	}
	object, err := d.validator.Decode(value, nil)
	if err != nil {
		return Nothing, nil, err
	}
	e := readEvent(object)
	if e.op == "" && e.payload == "null" {
		return Nothing, nil, nil
	}
	if e.op == "" && isObject(e.payload) {
		e = readEvent(e.payload)
	}
	if e.op == "" {
		return Nothing, nil, errors.New("the value has no op, so it is not a Debezium change event; if it is the row itself, use `format: json`")
	}
	switch op := row.FromJSON(e.op); op.String() {
	case "c", "u", "r":
		if !isObject(e.after) {
			return Nothing, nil, errors.New("the change event has no row in after")
		}
		return Upsert, row.Bytes(e.after), nil
	case "d":
		if !isObject(e.before) {
			return Delete, nil, nil
		}
		return Delete, row.Bytes(e.before), nil
	case "t":
		return Truncate, nil, nil
	case "m":
		return Nothing, nil, nil
	default:
		return Nothing, nil, fmt.Errorf("the change event has the unknown op %s", op.Quote())
	}
}

type event struct{ payload, op, before, after string }

func readEvent(object string) (e event) {
	for name, raw := range jsonscan.Items(object) {
		switch name {
		case "payload":
			e.payload = raw
		case "op":
			e.op = raw
		case "before":
			e.before = raw
		case "after":
			e.after = raw
		}
	}
	return e
}

func isObject(raw string) bool { return raw != "" && raw[0] == '{' }
