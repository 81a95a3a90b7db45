package output

import (
	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
)

// schemaWriter turns JSON objects into what a topic holds. The zero schemaWriter leaves them as they are.
type schemaWriter struct {
	encoder *schema.Encoder
	checks  bool // the encoder only checks them
	object  []byte
}

func newSchemaWriter(e *schema.Encoding, encoder *schema.Encoder) schemaWriter {
	if encoder == nil && e != nil && e.Local != nil {
		return schemaWriter{encoder: e.Encoder(e.Local, 0), checks: true}
	}
	return schemaWriter{encoder: encoder}
}

// encode replaces the JSON object that data holds from start on.
func (w *schemaWriter) encode(data []byte, start int) ([]byte, error) {
	if w.encoder == nil {
		return data, nil
	}
	w.object = append(w.object[:0], data[start:]...)
	data, err := w.encoder.Append(data[:start], row.View(w.object))
	if err == nil && w.checks {
		data = append(data[:start], w.object...)
	}
	return data, err
}

// LineColumns names the columns that an entry writes as CSV or text. It is empty for any other format.
func LineColumns(s *app.Stream, to *app.Sink) []string {
	switch columns := s.Columns(); {
	case to.CSV != nil && len(to.CSV.Columns) > 0:
		return to.CSV.Columns
	case to.CSV != nil, to.Text && len(columns) == 1:
		return columns
	case to.Text:
		return []string{clause.TextField}
	}
	return nil
}

// CellNames is LineColumns with the cut that a consistent app adds to a line of a stream's own columns.
func CellNames(s *app.Stream, to *app.Sink) []string {
	columns := LineColumns(s, to)
	if to.CSV != nil && len(to.CSV.Columns) == 0 && s.Flow().Step > 0 {
		return append(columns, clause.AsOfColumn)
	}
	return columns
}

// AppendCSV appends one RFC 4180 line, with no line end. It quotes empty text, which tells that from a null.
func AppendCSV(dst []byte, values []row.Value, delimiter rune) []byte {
	cells := make([]codec.Cell, 0, 16) // so that most lines need no allocation for them
	for _, v := range values {
		var cell codec.Cell
		if !v.IsNull() {
			cell.Text = v.String()
			cell.Quoted = cell.Text == ""
		}
		cells = append(cells, cell)
	}
	return codec.AppendCSV(dst, cells, delimiter)
}
