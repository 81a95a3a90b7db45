package codec

import (
	"encoding/binary"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
)

// Encoder writes rows as JSON objects.
type Encoder struct{ columns []column }

type column struct {
	lead string // `{"name":` or `,"name":`
	// A short lead is also kept as two words, which are copied without a call.
	words [2]uint64
	// A window's bounds repeat in each of its panes, so the last time's text is kept.
	lastTime int64
	lastText []byte // with the lead
}

// NewEncoder returns an encoder of rows with these columns, of which there is at least one.
func NewEncoder(names []string) *Encoder {
	e := &Encoder{columns: make([]column, len(names))}
	opener := "{"
	for i, name := range names {
		e.columns[i].lead = string(jsonscan.AppendQuoted([]byte(opener), name)) + ":"
		e.columns[i].words = wordsOf(e.columns[i].lead)
		opener = ","
	}
	return e
}

// Append appends the object for one row's values.
func (e *Encoder) Append(dst []byte, values []row.Value) []byte {
	if len(e.columns) == 0 {
		return append(dst, "{}"...)
	}
	for i := range e.columns {
		c, v := &e.columns[i], values[i]
		if v.Kind() != row.KindTime {
			dst = v.AppendJSON(c.appendLead(dst))
			continue
		}
		if v.Millis() != c.lastTime || c.lastText == nil {
			c.lastTime, c.lastText = v.Millis(), v.AppendJSON(append(c.lastText[:0], c.lead...))
		}
		dst = append(dst, c.lastText...)
	}
	return append(dst, '}')
}

func (c *column) appendLead(dst []byte) []byte {
	if len(c.lead) > 16 {
		return append(dst, c.lead...)
	}
	end := len(dst) + len(c.lead)
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, c.words[0]), c.words[1])[:end]
}

// AppendKey appends the Kafka key for these columns: one as its text, several as a JSON
// array. It reports false for a null key.
func AppendKey(dst []byte, values []row.Value) ([]byte, bool) {
	switch {
	case len(values) == 0 || len(values) == 1 && values[0].IsNull():
		return dst, false
	case len(values) == 1:
		return values[0].Canonical().AppendText(dst), true
	}
	separator := byte('[')
	for _, v := range values {
		dst = v.Canonical().AppendJSON(append(dst, separator))
		separator = ','
	}
	return append(dst, ']'), true
}
