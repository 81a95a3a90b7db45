package testfile

import (
	"slices"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/operator/output"
	"weir/internal/service/local"
)

// What an expected row may name beside its columns and _key.
const (
	headersName   = "_headers"
	timestampName = "_timestamp"
	rawName       = "_raw"
	nullName      = "_null"
)

// Message is a record that the app wrote.
type Message struct {
	Key, Value []byte
	Headers    []row.Header
	Timestamp  int64

	// A line of CSV or text, once it is Readable, is here, and Value has its columns.
	isLine bool
	line   []byte
}

// NewMessage copies a record.
func NewMessage(r row.Record) Message {
	r = r.Clone()
	return Message{Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
}

// Readable returns a message of one of the app's topics as Judge takes it: with its key as text, and its value as JSON.
func (m Message) Readable(a *app.App, topic string) Message {
	readable := m
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			if to.Topic != topic {
				continue
			}
			readable.Key = output.ReadableKey(to.KeyFormat.Kind, m.Key)
			columns := output.CellNames(s, to)
			readable.isLine = len(columns) > 0
			if !readable.isLine || m.Value == nil {
				return readable
			}
			readable.line, readable.Value = m.Value, []byte("{}")
			// Streams that share a topic may differ in their columns.
			if cells := cellsOf(to, m.Value); len(cells) == len(columns) {
				readable.Value = codec.NewEncoder(columns).Append(nil, cells)
				return readable
			}
		}
	}
	return readable
}

func cellsOf(to *app.Sink, line []byte) []row.Value {
	if to.Text {
		return []row.Value{loosely(row.Text(string(line)))}
	}
	cells, _ := codec.SplitCSV(nil, string(line), to.CSV.Delimiter, len(line)+1) // _raw still shows a line that fails
	values := make([]row.Value, len(cells))
	for i, cell := range cells {
		if !cell.IsNull() {
			values[i] = loosely(row.Text(cell.Text))
		}
	}
	return values
}

// kafkaKey keeps a null key apart from an empty one.
func (m Message) kafkaKey() string {
	if m.Key == nil {
		return ""
	}
	return "=" + string(m.Key)
}

// headerObject has the last header of each name, as header() does.
func (m Message) headerObject() row.Value {
	headers := fields{}
	for _, h := range m.Headers {
		headers[h.Name] = row.Null
		if h.Value != nil {
			headers[h.Name] = row.Text(string(h.Value))
		}
	}
	return headers.object()
}

func (m Message) String() string {
	value := string(m.Value)
	switch {
	case m.Value == nil:
		value = "a null value"
		if cut := local.CutOf(m.Headers); cut != "" {
			value += " as of " + cut
		}
	case m.isLine:
		value += " from _raw " + string(jsonscan.AppendQuoted(nil, string(m.line)))
	}
	if m.Key == nil {
		return value
	}
	return value + " with _key " + string(jsonscan.AppendQuoted(nil, string(m.Key)))
}

// describe is String with the headers and the timestamp, if an expected row names them.
func (m Message) describe(named []string) string {
	text := m.String()
	if slices.Contains(named, headersName) {
		text += ", _headers " + m.headerObject().String()
	}
	if slices.Contains(named, timestampName) {
		text += ", _timestamp " + row.Time(m.Timestamp).String()
	}
	return text
}

// factsNamedIn lists which of _headers and _timestamp some of the rows name.
func factsNamedIn(rows []row.Value) (named []string) {
	for _, name := range []string{headersName, timestampName} {
		if slices.ContainsFunc(rows, func(r row.Value) bool { return !r.Member(name).IsNull() }) {
			named = append(named, name)
		}
	}
	return named
}
