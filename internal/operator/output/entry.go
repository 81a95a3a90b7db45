package output

import (
	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/lang/expr"
	"weir/internal/operator/layout"
)

// entry writes rows to one topic of a stream's `to`.
type entry struct {
	to     *app.Sink
	stream *app.Stream
	topic  Topic
	layout *layout.Layout

	when expr.Func
	// dated says that each record tells its cut.
	dated bool

	keyColumns expr.Funcs // nil if a row goes under its own key
	keyParts   []row.Value
	keys       *KeyWriter

	inSchema    schemaWriter
	direct      *schema.RowEncoder // in place of that, if no JSON is needed on the way
	lineColumns expr.Funcs         // of CSV and text
	cells       []row.Value

	// These are nil unless the entry asks for them.
	headers    *headers
	provenance *provenance
	timestamps *timestamps
}

// message is a row on its way to the entries.
type message struct {
	*row.Row
	Moment
	hasOwnKey bool        // whatever the entry's key columns are
	keyParts  []row.Value // of that key, if some entry has a key_format

	// These are about the entry that is writing.
	withdraws bool
	isGone    bool   // the withdrawal has no row
	before    []byte // the JSON of the row that it replaces, for a change event
}

func newEntry(s Setting, to *app.Sink, in *layout.Layout) *entry {
	e := &entry{
		to: to, stream: s.Stream, topic: s.Topic(to.Topic), layout: in, when: in.Compile(s.Compiler, to.When),
		headers: newHeaders(s, to, in), timestamps: newTimestamps(s, to, in), dated: s.Stream.Flow().Step > 0,
	}
	names := s.Stream.KeyColumns(to)
	if len(to.Key) > 0 || to.KeyFormat.Kind != "" {
		e.keyColumns = compileColumns(in, names)
		e.keyParts = make([]row.Value, len(names))
	}
	e.keys = NewKeyWriter(to.KeyFormat, names, s.Keys[to.Topic])

	encoder := s.Values[to.Topic]
	e.inSchema = newSchemaWriter(to.Encoding, encoder)
	if encoder != nil && in.HasColumns() && !to.Provenance && !to.CDC && !e.dated {
		e.direct = encoder.ForColumns(in.Names())
	}
	e.lineColumns = compileColumns(in, LineColumns(s.Stream, to))
	e.cells = make([]row.Value, len(e.lineColumns))
	if to.Provenance {
		e.provenance = &provenance{stream: s.App.Name + "\x00" + s.Stream.Name}
	}
	return e
}

func compileColumns(in *layout.Layout, names []string) (columns expr.Funcs) {
	for _, name := range names {
		columns = append(columns, in.Compile(expr.Compiler{}, &expr.Node{Kind: expr.Field, Name: name}))
	}
	return columns
}

// write may leave a part of its message in out if it fails.
func (e *entry) write(out *row.Output, m *message) error {
	start := len(out.Data)
	data, keyed, err := e.appendKeyOf(out.Data, m)
	if err != nil {
		return err
	}
	keyEnd := len(data)
	isNull := m.isGone && !e.to.CDC
	if !isNull {
		data, isNull, err = e.appendValue(data, start, m)
	}
	if err != nil {
		return err
	}

	// A row with a null key follows its input's partition, which keeps the order. A pane's is 0.
	out.Data = data
	out.Add(e.topic.Index, m.Partition, start, keyEnd, keyed)
	if len(data) == keyEnd && !isNull {
		out.KeepEmpty()
	}
	size := len(data) - start
	millis := row.WallClock
	evaluates := !m.withdraws
	if e.headers != nil && evaluates {
		added, err := e.headers.add(out, m.Row, e.topic.room)
		if err != nil {
			return err
		}
		size += added
	}
	if e.provenance != nil && !m.isGone {
		size += e.provenance.addHeaders(out)
	}
	if e.dated {
		size += addCutHeader(out, m.Cut)
	}
	if e.timestamps != nil && evaluates {
		if millis, err = e.timestamps.of(m.Row); err != nil {
			return err
		}
	}
	if err := e.topic.check(e.stream, m, keyed, size, millis); err != nil {
		return err
	}
	if millis != row.WallClock {
		out.SetTimestamp(millis)
		e.timestamps.warnIfExpired(&e.topic, millis, m.Now)
	}
	return nil
}

func (e *entry) appendKeyOf(dst []byte, m *message) (key []byte, keyed bool, err error) {
	switch {
	case !m.hasOwnKey:
		return e.appendKey(dst, m.Row)
	case e.to.KeyFormat.Kind == "":
		return append(dst, m.Key...), m.Key != nil, nil
	}
	copy(e.keyParts, m.keyParts)
	return e.keys.Append(dst, e.keyParts)
}

// appendKey appends the Kafka key of a row. It reports false for a null key.
func (e *entry) appendKey(dst []byte, r *row.Row) (key []byte, keyed bool, err error) {
	if e.keyColumns == nil {
		return append(dst, r.Key...), r.Key != nil, nil
	}
	if err := e.keyColumns.Evaluate(r, e.keyParts); err != nil {
		return dst, false, err
	}
	return e.keys.Append(dst, e.keyParts)
}

// appendValue takes data that ends with the message's key, which begins at keyStart.
func (e *entry) appendValue(data []byte, keyStart int, m *message) (_ []byte, isNull bool, err error) {
	if e.direct != nil {
		data, err = e.direct.Append(data, m.Values)
		return data, false, err
	}
	keyEnd := len(data)
	if e.to.CDC {
		data, err = e.appendChangeEvent(data, m)
	} else if e.lineColumns == nil || e.provenance != nil {
		data, err = e.appendObject(data, m.Row)
	}
	if err != nil {
		return data, false, err
	}
	if e.provenance != nil && !m.isGone {
		// It goes by text and JSON, as the bytes of a schema's id or of a map's order may differ on a replay.
		key := data[keyStart:keyEnd]
		if e.to.KeyFormat.Kind != "" {
			key, _ = codec.AppendKey(nil, e.keyParts)
		}
		e.provenance.describe(m.Row, key, data[keyEnd:], m.Watermark)
	}
	if e.lineColumns != nil {
		return e.appendLine(data[:keyEnd], m.Row)
	}
	data, err = e.inSchema.encode(data, keyEnd)
	return data, false, err
}

func (e *entry) appendLine(dst []byte, r *row.Row) (_ []byte, isNull bool, err error) {
	if err := e.lineColumns.Evaluate(r, e.cells); err != nil {
		return dst, false, err
	}
	switch {
	case e.to.CSV != nil && e.dated && len(e.to.CSV.Columns) == 0:
		return AppendCSV(dst, append(e.cells, row.Time(r.Cut)), e.to.CSV.Delimiter), false, nil
	case e.to.CSV != nil:
		return AppendCSV(dst, e.cells, e.to.CSV.Delimiter), false, nil
	case e.cells[0].IsNull():
		return dst, true, nil
	}
	return e.cells[0].AppendText(dst), false, nil
}
