package output

import (
	"bytes"

	"weir/internal/data/row"
	"weir/internal/lang/clause"
)

const cutHeader = "weir-as-of"

// addCutHeader returns the header's size.
func addCutHeader(out *row.Output, cut int64) int {
	var room [32]byte
	text := row.Time(cut).AppendText(room[:0])
	out.AddHeader(cutHeader, text)
	return len(cutHeader) + len(text) + headerOverhead
}

// appendObject appends the row as JSON, with its cut if the entry tells that.
func (e *entry) appendObject(dst []byte, r *row.Row) ([]byte, error) {
	dst, err := e.layout.AppendJSON(dst, r)
	if err != nil || !e.dated {
		return dst, err
	}
	dst = bytes.TrimRight(dst[:len(dst)-1], " \t")
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = row.Time(r.Cut).AppendJSON(append(dst, `"`+clause.AsOfColumn+`":`...))
	return append(dst, '}'), nil
}

func (e *entry) appendChangeEvent(dst []byte, m *message) (_ []byte, err error) {
	before, op := m.before, 'u'
	if len(before) == 0 {
		before, op = []byte("null"), 'c'
	}
	dst = append(append(dst, `{"before":`...), before...)
	dst = append(dst, `,"after":`...)
	if m.isGone {
		op = 'd'
		dst = append(dst, "null"...)
	} else {
		dst, err = e.appendObject(dst, m.Row)
	}
	dst = append(append(dst, `,"op":"`...), byte(op))
	return append(dst, `"}`...), err
}
