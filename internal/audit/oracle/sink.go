package oracle

import (
	"slices"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// sink is one entry of a stream's `to`.
type sink struct {
	*stream
	to    *app.Sink
	topic int // an index of Expected.topics
	scope *scope

	when, timestamp     expr.Func
	key, headers, cells []expr.Func
	// cellNames names the columns of text or CSV.
	cellNames []string
	// usesRevision is set if a header or the timestamp depends on which revision is the last.
	usesRevision bool

	text []byte // reused from row to row
}

// record is what one entry writes for a row, less what is unknown of it.
type record struct {
	message
	// taken says that the entry takes the row, or may take it if the row is undecided.
	taken bool
	// vague says that something of it is unknown, and nameless that it cannot be told from other records.
	vague, nameless bool
}

func newSink(s *stream, to *app.Sink) *sink {
	k := &sink{stream: s, to: to, scope: &scope{}, cellNames: cellNames(s.spec, to)}
	k.when = k.scope.compile(to.When)
	k.timestamp = k.scope.compile(to.Timestamp)
	k.key = k.scope.compileFields(to.Key)
	k.cells = k.scope.compileFields(k.cellNames)
	envelope := []*expr.Node{to.Timestamp}
	for _, h := range to.Headers {
		k.headers = append(k.headers, k.scope.compile(h.Expr))
		envelope = append(envelope, h.Expr)
	}
	k.usesRevision = s.spec.Revised() && slices.ContainsFunc(fieldsIn(envelope), isRevisionColumn)
	return k
}

// render returns a record for each sink. They are valid until the next call.
func (s *stream) render(it *item) ([]record, outcome) {
	records, result := s.route(it)
	for i, k := range s.sinks {
		if result.goesOn() && records[i].taken {
			result = result.then(k.fill(&records[i], it))
		}
	}
	return records, result
}

// route says which entries take a row.
func (s *stream) route(it *item) (records []record, result outcome) {
	records = s.records[:0]
	matched := false
	for _, k := range s.sinks {
		o := test(k.when, k.scope.bind(it))
		matched = matched || k.when != nil && o.reason == accepted
		records = append(records, record{message: message{topic: k.topic}, taken: o.goesOn()})
		if result.goesOn() && o.reason != filtered {
			result = result.then(o)
		}
	}
	for i, k := range s.sinks {
		if k.to.Otherwise && matched {
			records[i].taken = false
		}
	}
	s.records = records
	return records, result
}

// fill makes the record of the row that the sink's scope is bound to.
func (k *sink) fill(r *record, it *item) outcome {
	var keySize, valueSize, headersSize int
	var parts [4]outcome
	r.key, keySize, parts[0] = k.keyOf(it)
	r.value, valueSize, parts[1] = k.valueOf(it, it.hasUnknownValue())
	headersSize, parts[2] = k.addHeaders(r, it)
	parts[3] = k.addTimestamp(r, it)
	r.vague = r.vague || it.isVague() || k.usesRevision
	r.nameless = it.unknownKey || r.value == nil

	var result outcome
	for _, o := range parts {
		if result.goesOn() {
			result = result.then(o)
		}
	}
	if !result.goesOn() {
		return result
	}
	if r.key == nil && it.isVague() && k.needsKey(it) { // the key may only be unknown
		return outcome{reason: undecided}
	}
	return result.then(k.fit(it, r.message, keySize+valueSize+headersSize))
}

// valueOf returns the value as the oracle compares it, and its size in the topic. A partial row lacks some columns.
func (k *sink) valueOf(it *item, partial bool) (value []byte, size int, o outcome) {
	if k.cellNames != nil {
		return k.lineOf(it)
	}
	if k.to.CDC {
		k.text = append(it.appendJSON(append(k.text[:0], `{"before":null,"after":`...)), `,"op":"c"}`...)
	} else {
		k.text = it.appendJSON(k.text[:0])
	}
	return k.asWritten(k.text, partial)
}

// recordOf is for a row that stands for no result, and so has only a value. Its other columns are unknown.
func (k *sink) recordOf(names []string, values []row.Value) (message, outcome) {
	it := &item{names: slices.Clone(names), Row: row.Row{Values: slices.Clone(values)}}
	for _, name := range k.columns {
		if !slices.Contains(names, name) {
			it.names, it.Values = append(it.names, name), append(it.Values, unknown)
		}
	}
	k.scope.bind(it)
	value, _, o := k.valueOf(it, it.hasUnknownValue())
	return message{topic: k.topic, value: slices.Clone(value)}, o
}

// canFail reports whether a row may be dead at this entry for another reason than its topic's limits.
func (k *sink) canFail() bool {
	return k.isEncoded() || k.to.KeyFormat.Kind != "" || len(k.headers) > 0 || k.timestamp != nil ||
		k.expected.topics[k.topic].compact
}

// writes reports whether the records show all these columns.
func (k *sink) writes(columns []string) bool {
	if k.cellNames == nil {
		return !k.to.CDC
	}
	isMissing := func(name string) bool { return !slices.Contains(k.cellNames, name) }
	return !k.expected.topics[k.topic].isMixed() && !slices.ContainsFunc(columns, isMissing)
}

// namesItsPanes reports whether a record says which pane it is, and which revision.
func (k *sink) namesItsPanes() bool {
	columns := k.spec.PaneColumns()
	if numbersRevisions(k.spec) {
		columns = append(columns, app.RevisionColumn, app.KindColumn)
	}
	return k.writes(columns)
}

// isNamedByKey is for a running aggregate whose group is only in the Kafka key.
func (k *sink) isNamedByKey() bool {
	return k.spec.Running() && !k.namesItsPanes() && k.writes(nil) && k.spec.WithdrawsByNull() &&
		!keyUsesAggregate(k.spec)
}
