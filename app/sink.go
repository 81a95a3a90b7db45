package app

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

// maxSinks bounds what one row can write.
const maxSinks = 64

// sinkDraft is an entry of `to`, with the positions that later checks point at.
type sinkDraft struct {
	*Sink
	stream string
	topic  *yaml.Node
	keys   []*yaml.Node // the columns of its Kafka key
	found  map[string]*yaml.Node
}

func (l *loader) sinks(d *draft, n *yaml.Node) {
	entries := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		entries = l.items(n, "to")
	}
	if len(entries) > maxSinks {
		l.Report(n, fmt.Sprintf("to has more than %d entries", maxSinks), "split it over several streams")
		return
	}
	for _, entry := range entries {
		to := l.sink(entry)
		to.stream = d.Name
		l.app.outputs[to.Topic] = true
		d.sinks = append(d.sinks, to)
		if d.To == nil {
			d.To = to.Sink
		} else {
			d.MoreSinks = append(d.MoreSinks, to.Sink)
		}
	}
}

func (l *loader) sink(body *yaml.Node) *sinkDraft {
	to := &sinkDraft{Sink: &Sink{}, topic: body}
	topic := func(n *yaml.Node) {
		to.Topic = l.kafkaName(n, "to", maxTopicLength)
		to.topic = n
	}
	if body.Kind != yaml.MappingNode {
		topic(body)
		return to
	}
	keys := yamlfile.Keys{
		"topic": topic,
		"key": func(n *yaml.Node) {
			for _, item := range l.items(n, "key") {
				if text, ok := l.text(item, "key"); ok {
					to.Key = append(to.Key, text)
					to.keys = append(to.keys, item)
				}
			}
		},
		"partitions":   func(n *yaml.Node) { to.Partitions = l.count(n, "partitions", maxPartitions) },
		"provenance":   func(n *yaml.Node) { to.Provenance = l.flag(n, "provenance") },
		"compact":      func(n *yaml.Node) { to.Compact = l.flag(n, "compact") },
		"cdc":          func(n *yaml.Node) { to.CDC = l.choice(n, "cdc", []string{"debezium"}) != "" },
		"when":         func(n *yaml.Node) { to.When = l.outputExpression(n, "when") },
		"otherwise":    func(n *yaml.Node) { to.Otherwise = l.flag(n, "otherwise") },
		"headers":      func(n *yaml.Node) { to.Headers = l.headers(n) },
		"keep_headers": func(n *yaml.Node) { to.KeepHeaders = l.flag(n, "keep_headers") },
		"timestamp":    func(n *yaml.Node) { to.Timestamp = l.outputExpression(n, "timestamp") },
	}
	formats := l.formatKeys(keys, &to.Encoding, &to.KeyFormat, true)
	to.found = l.Section(body, "to", keys)
	to.Text, to.CSV = l.lineFormat(formats, to.found)
	if to.found["topic"] == nil {
		l.Report(body, "to has no topic", "add `topic: name`")
	}
	if to.CDC && (to.Text || to.CSV != nil || to.Encoding != nil && to.found["schema"] == nil) {
		const fix = "write JSON, or give Avro or Protobuf a schema that has before, after and op"
		l.Report(to.found["cdc"], "a change event cannot be written in this format", fix)
	}
	if to.Otherwise && to.found["when"] != nil {
		l.Report(to.found["otherwise"], "an entry with when cannot be the otherwise", "remove one of them")
	}
	return to
}

func (l *loader) outputExpression(n *yaml.Node, what string) *expr.Node {
	root := l.expression(n, what)
	l.forbidAggregates(root, "an aggregate cannot stand in "+what, "select it, and use its column's name here")
	return root
}

// headers takes the names from the file alone, so that no record can choose one.
func (l *loader) headers(n *yaml.Node) (headers []Column) {
	for _, e := range l.Entries(n, "headers") {
		name := e.Key.Value
		if name == "" || strings.HasPrefix(strings.ToLower(name), "weir-") {
			l.Report(
				e.Key,
				fmt.Sprintf("a header cannot be named %q", name),
				"choose a name that does not begin with weir-",
			)
		}
		if value := l.outputExpression(e.Value, "the header "+name); value != nil {
			headers = append(headers, Column{Name: name, Expr: value})
		}
	}
	return headers
}

func (to *Sink) expressions() []*expr.Node {
	roots := []*expr.Node{to.When, to.Timestamp}
	for _, h := range to.Headers {
		roots = append(roots, h.Expr)
	}
	return roots
}

// checkSinkNames holds an entry against the stream's rows.
func (l *loader) checkSinkNames(d *draft, to *sinkDraft, out shape) {
	const unknown = "the stream has no column %q"
	for i, at := range to.keys {
		l.checkName(at, fieldNamed(to.Key[i]), out, unknown)
	}
	for _, root := range to.expressions() {
		l.checkFields(root, root, out)
		root.Walk(func(n *expr.Node) bool {
			if n.Kind == expr.Fact && n.Name == "_time" && d.Running() {
				l.warn(
					l.written[root],
					"the _time of a running aggregate is not that of any row",
					"select max(_time), and use that column here",
				)
			}
			return true
		})
	}
	columns := d.Columns()
	switch {
	case d.badColumn:
	case to.Text && len(columns) != 1:
		l.checkName(
			to.found["format"],
			fieldNamed(clause.TextField),
			out,
			"text is written from one column, and there is no %q",
		)
	case to.CSV != nil && len(to.CSV.Columns)+len(columns) == 0:
		l.Report(
			to.found["format"],
			"CSV needs a fixed list of columns",
			"add `columns: [a, b]`, or a select with no *",
		)
	case to.CSV != nil:
		for _, name := range to.CSV.Columns {
			l.checkName(to.found["columns"], fieldNamed(name), out, unknown)
		}
	}
}

// checkRoutes holds the entries of a stream's `to` against each other.
func (l *loader) checkRoutes(d *draft) {
	hasWhen := slices.ContainsFunc(d.sinks, func(to *sinkDraft) bool { return to.found["when"] != nil })
	hasOtherwise := false
	for _, to := range d.sinks {
		switch {
		case to.Otherwise && hasOtherwise:
			l.Report(to.found["otherwise"], "to has otherwise twice", "remove one")
		case to.Otherwise && !hasWhen:
			l.warn(to.found["otherwise"], "no entry has when, so otherwise takes every row", "remove it")
		case d.flow.Changes && !slices.Equal(to.Key, d.To.Key):
			l.Report(
				to.topic,
				"rows that replace others must have one key in all their topics",
				"give each entry the same key",
			)
		}
		hasOtherwise = hasOtherwise || to.Otherwise
		l.checkKeyFormat(d, to)
	}
}

func (l *loader) checkKeyFormat(d *draft, to *sinkDraft) {
	kind := to.KeyFormat.Kind
	parts := len(d.KeyColumns(to.Sink))
	switch isScalar := kind == clause.Int32Key || kind == clause.Int64Key || kind == clause.UUIDKey; {
	case kind == "":
	case parts == 0:
		l.Report(to.found["key_format"], "key_format needs the columns of the key", "add `key: [id]`")
	case parts > 1 && isScalar:
		l.Report(to.found["key_format"], fmt.Sprintf("a key in %s is one column", kind), "name one in key, or use json")
	}
	if to.Compact && d.Grouped() && parts == 0 && !d.flow.RanksChanges {
		l.Report(
			to.found["compact"],
			"with no group_by the Kafka key is null, which a compacted topic refuses",
			"select a constant, as in `scope: \"'all'\"`, and add `key: [scope]`",
		)
	}
}

// KeyColumns names the parts of the Kafka key in one of the stream's topics. It is empty if rows keep their own key.
func (s *Stream) KeyColumns(to *Sink) (names []string) {
	if len(to.Key) > 0 {
		return to.Key
	}
	if s.flow.Upserts {
		// Parts of one name would be one field of the key, under which two rows could then meet.
		if id := s.flow.Identity; slices.Contains(id, "") || len(setOf(id)) < len(id) {
			return nil
		}
		return s.flow.Identity
	}
	for _, g := range s.GroupBy {
		names = append(names, g.Name)
	}
	if s.View != nil {
		for _, part := range s.View.Table.Key {
			if part == nil || part.Kind != expr.Field && part.Kind != expr.Member {
				return nil
			}
			names = append(names, part.Name)
		}
	}
	return names
}
