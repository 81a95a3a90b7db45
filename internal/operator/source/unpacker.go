package source

import (
	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/operator"
)

// Unpacker decodes whole records as a source's tasks do, for commands that run no app.
type Unpacker struct{ reader *Reader }

// NewUnpacker returns an unpacker, which is not safe for concurrent use.
func NewUnpacker(spec *app.Source) Unpacker {
	s := &Reader{Spec: spec, task: &operator.Task{}}
	s.chooseFormats(true)
	return Unpacker{s}
}

// Row returns the JSON of a record's row, or "" if it has none. It is valid until the next call.
func (u Unpacker) Row(record *row.Record, schemas schema.Known) (string, error) {
	change, err := u.reader.unwrap(record, schemas, row.MaxInputBytes)
	if err != nil || change.Event != codec.Upsert {
		return "", err
	}
	return codec.ValidJSON(change.Row)
}

// ChangeTime returns when the database made the change that Row has just read under cdc.
func (u Unpacker) ChangeTime(record *row.Record) (int64, error) { return u.reader.capture.time(record) }

// Key returns _key under a key_format. It is valid until the next call.
func (u Unpacker) Key(record *row.Record, schemas schema.Known) (row.Value, error) {
	return u.reader.keys.read(record, schemas)
}
