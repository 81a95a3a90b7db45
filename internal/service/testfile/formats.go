package testfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"weir/app"
	"weir/internal/base/suggest"
	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/clause"
)

// A test file is YAML whatever its sources read. This file turns what it has into their bytes.

// keyOf takes a _key that is not null. Unless strict, text that is no number stays as it is,
// so that a test can give a bad key.
func keyOf(kind clause.KeyKind, v row.Value, strict bool) ([]byte, error) {
	text := v.AppendText([]byte{})
	switch kind {
	case clause.Int32Key, clause.Int64Key:
		size := 8
		if kind == clause.Int32Key {
			size = 4
		}
		n, err := strconv.ParseInt(string(text), 10, 8*size)
		if err == nil {
			return binary.BigEndian.AppendUint64(nil, uint64(n))[8-size:], nil
		}
		if strict || v.Kind() != row.KindText {
			return nil, fmt.Errorf("_key is %s, which is no %s", v.Quote(), kind)
		}
	case clause.AvroKey, clause.ProtobufKey:
		if isJSON := bytes.IndexAny(text, `{["`) == 0; !isJSON {
			return v.AppendJSON(nil), nil
		}
	}
	return text, nil
}

// KafkaKey returns the key as a broker would hold it. With no broker, JSON stands in for a key that has a schema.
func (in *Input) KafkaKey() []byte {
	e := in.keyFormat.Encoding
	raw, err := codec.ValidJSON(in.Key)
	if e == nil || e.Local == nil || err != nil || in.RawKey {
		return in.Key
	}
	encoded, err := e.Encoder(e.Local, e.ID).Append([]byte{}, raw)
	if err != nil {
		return in.Key
	}
	return encoded
}

func headersOf(raw string) (headers []row.Header, err error) {
	if raw == "null" {
		return nil, nil
	}
	if raw[0] != '{' {
		return nil, fmt.Errorf("_headers is %s, not a mapping of names to texts", row.FromJSON(raw).Quote())
	}
	for name, value := range jsonscan.Items(raw) {
		h := row.Header{Name: name}
		if v := row.FromJSON(value); !v.IsNull() {
			h.Value = v.AppendText([]byte{})
		}
		headers = append(headers, h)
	}
	return headers, nil
}

// valueOf returns the value that gives a source the row of a JSON object.
func valueOf(source *app.Source, object []byte) ([]byte, error) {
	if source.CSV != nil {
		return csvLine(source.CSV, row.View(object))
	}
	if line := row.FromJSON(row.View(object)).Member(clause.TextField); source.Text && !line.IsNull() {
		return line.AppendText([]byte{}), nil
	}
	return object, nil
}

func csvLine(csv *clause.CSV, object string) ([]byte, error) {
	cells := make([]codec.Cell, len(csv.Columns))
	for name, raw := range jsonscan.Items(object) {
		i := slices.Index(csv.Columns, name)
		if i < 0 {
			return nil, fmt.Errorf("the source has no column %q (%s)", name, suggest.Fix(name, csv.Columns))
		}
		if v := row.FromJSON(raw); !v.IsNull() {
			cells[i] = codec.Cell{Text: v.String(), Quoted: v.String() == ""}
		}
	}
	return codec.AppendCSV([]byte{}, cells, csv.Delimiter), nil
}
