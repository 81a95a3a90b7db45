package app

import (
	"fmt"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/expr"
	"weir/internal/yamlfile"
)

// MaxWindowsPerRecord bounds how many hopping windows overlap.
const MaxWindowsPerRecord = 100_000

// maxAggregates keeps one group's state within one changelog record.
const maxAggregates = 200

// A stream's name goes into topic names after a dot, so it has none itself.
var streamName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// draft is a stream with the positions that later checks point at.
type draft struct {
	*Stream
	keys     map[string]*yaml.Node
	from     []*yaml.Node
	topic    *yaml.Node
	sinkKeys []*yaml.Node
	// These are set when a column could not be read, so that its uses are not reported too.
	badGroup, badColumn bool
}

func (l *loader) stream(name, body *yaml.Node) {
	d := &draft{Stream: &Stream{Name: name.Value}}
	if !streamName.MatchString(d.Name) || len(d.Name) > maxNameLength {
		l.Report(name, fmt.Sprintf("%q cannot name a stream", d.Name), fmt.Sprintf("use at most %d ASCII letters, digits, dashes and underscores", maxNameLength))
	}
	d.keys = l.Section(body, "the stream "+d.Name, yamlfile.Keys{
		"from": func(n *yaml.Node) {
			for _, item := range l.items(n, "from") {
				if text, ok := l.text(item, "from"); ok {
					d.From, d.from = append(d.From, text), append(d.from, item)
				}
			}
		},
		"where":  func(n *yaml.Node) { d.Where = l.rowExpression(n, "where") },
		"window": func(n *yaml.Node) { d.Window = l.window(n) },
		"group_by": func(n *yaml.Node) {
			for _, item := range yamlfile.Items(n) {
				c := l.column(item, "group_by")
				l.forbidAggregates(c.Expr, "an aggregate cannot stand in group_by", "move it to select")
				d.add(&d.GroupBy, c)
			}
		},
		"select": func(n *yaml.Node) { l.selectList(d, n) },
		"having": func(n *yaml.Node) { d.Having = l.expression(n, "having") },
		"late": func(n *yaml.Node) {
			policy := func(n *yaml.Node) {
				d.DropLate = l.choice(n, "late", []string{"route", "drop"}, "next_window", "correct") == "drop"
			}
			if n.Kind == yaml.MappingNode {
				l.Section(n, "late", yamlfile.Keys{"do": policy, "within": nil})
			} else {
				policy(n)
			}
		},
		"to":    func(n *yaml.Node) { l.sink(d, n) },
		"dedup": nil, "join": nil, "top": nil,
	})
	if d.keys["from"] == nil {
		l.Report(name, "the stream "+d.Name+" has no from", "name the source or stream that it reads")
	}
	if d.Window != nil {
		l.checkPane(d)
	} else {
		l.checkUnwindowed(d)
	}
	l.checkColumnNames(d)
	l.drafts = append(l.drafts, d)
}

func (d *draft) add(list *[]Column, c Column) {
	if c.Expr == nil {
		d.badColumn, d.badGroup = true, d.badGroup || list == &d.GroupBy
		return
	}
	*list = append(*list, c)
}

func (l *loader) selectList(d *draft, n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		for _, item := range l.items(n, "select") {
			d.add(&d.Select, l.column(item, "select"))
		}
		return
	}
	if len(n.Content) == 0 {
		l.Report(n, "select is empty", "name a column, or remove it")
	}
	for _, e := range l.Entries(n, "select") {
		d.add(&d.Select, Column{Name: e.Key.Value, Expr: l.expression(e.Value, "the column "+e.Key.Value)})
	}
}

func (l *loader) window(body *yaml.Node) *Window {
	w := &Window{}
	if body.Kind != yaml.MappingNode {
		l.Report(body, "window must be a mapping", "write it like {tumbling: 1m} or {hopping: 10m, every: 1m}")
		return w
	}
	found := l.Section(body, "window", yamlfile.Keys{
		"tumbling": func(n *yaml.Node) { w.Size = l.positiveDuration(n, "tumbling") },
		"hopping":  func(n *yaml.Node) { w.Size = l.positiveDuration(n, "hopping") },
		"every":    func(n *yaml.Node) { w.Every = l.positiveDuration(n, "every") },
		"offset":   func(n *yaml.Node) { w.Offset = l.duration(n, "offset") },
		"zone":     nil, "early": nil, "cumulate": nil, "session": nil, "max": nil, "sliding": nil, "count": nil,
	})
	switch tumbling, hopping, every := found["tumbling"], found["hopping"], found["every"]; {
	case tumbling != nil && hopping != nil:
		l.Report(hopping, "a window has one kind", "remove tumbling or hopping")
	case tumbling != nil && every != nil:
		l.Report(every, "a tumbling window has no every", "use hopping for windows that overlap")
	case tumbling != nil:
		w.Every = w.Size
	case hopping != nil && every == nil:
		l.Report(hopping, "a hopping window needs every", "write it like {hopping: 10m, every: 1m}")
	case hopping != nil && w.Every > 0 && w.Size > 0 && (w.Size-1)/w.Every >= MaxWindowsPerRecord:
		l.Report(every, fmt.Sprintf("each record would be in more than %d windows", MaxWindowsPerRecord), "make every longer")
	case hopping == nil && len(found) == len(body.Content)/2 && !slices.ContainsFunc([]string{"cumulate", "session", "sliding", "count"},
		func(kind string) bool { return found[kind] != nil }):
		l.Report(body, "the window has no kind", "add tumbling or hopping")
	}
	return w
}

func (l *loader) sink(d *draft, body *yaml.Node) {
	d.To, d.topic = &Sink{}, body
	topic := func(n *yaml.Node) { d.To.Topic, d.topic = l.kafkaName(n, "to", maxTopicLength), n }
	if body.Kind != yaml.MappingNode {
		topic(body)
		return
	}
	found := l.Section(body, "to", yamlfile.Keys{
		"topic": topic,
		"key": func(n *yaml.Node) {
			for _, item := range l.items(n, "key") {
				if text, ok := l.text(item, "key"); ok {
					d.To.Key, d.sinkKeys = append(d.To.Key, text), append(d.sinkKeys, item)
				}
			}
		},
		"format":     func(n *yaml.Node) { l.choice(n, "format", []string{"json"}, "avro", "protobuf") },
		"partitions": func(n *yaml.Node) { d.To.Partitions = l.count(n, "partitions", maxPartitions) },
		"provenance": func(n *yaml.Node) { l.choice(n, "provenance", []string{"false"}, "true") },
	})
	if found["topic"] == nil {
		l.Report(body, "to has no topic", "add `topic: name`")
	}
}

func (l *loader) checkUnwindowed(d *draft) {
	const message, fix = "running aggregates are not supported in this version", "add a window, such as `window: {tumbling: 1m}`"
	if at := d.keys["late"]; at != nil && d.keys["dedup"] == nil && d.keys["join"] == nil {
		l.warn(at, "late has no effect without a window", "remove it")
	}
	if len(d.GroupBy) > 0 {
		l.Report(d.keys["group_by"], message, fix)
		return
	}
	for _, root := range d.outputExpressions() {
		l.forbidAggregates(root, message, fix)
	}
}

func (d *draft) outputExpressions() []*expr.Node {
	var roots []*expr.Node
	for _, c := range d.Select {
		roots = append(roots, c.Expr)
	}
	return append(roots, d.Having)
}
