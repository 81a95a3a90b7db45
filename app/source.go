package app

import (
	"fmt"
	"maps"
	"time"

	"gopkg.in/yaml.v3"

	"weir/internal/data/row"
	"weir/internal/data/timestamp"
	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

const (
	defaultMaxAhead = time.Hour
	defaultIdle     = time.Minute
)

var timeUnits = map[string]time.Duration{
	"s":            time.Second,
	"ms":           time.Millisecond,
	"us":           time.Microsecond,
	"ns":           time.Nanosecond,
	"seconds":      time.Second,
	"milliseconds": time.Millisecond,
	"microseconds": time.Microsecond,
	"nanoseconds":  time.Nanosecond,
}

func (l *loader) source(name, body *yaml.Node) {
	s := &Source{Name: name.Value, Delay: 5 * time.Second, MaxAhead: defaultMaxAhead, Idle: defaultIdle}
	l.input(s, name, body, "the source "+s.Name, yamlfile.Keys{
		"start":   func(n *yaml.Node) { s.Start = l.start(n) },
		"deletes": func(n *yaml.Node) { s.KeepDeletes = l.choice(n, "deletes", []string{"skip", "keep"}) == "keep" },
		"partitioned_by": func(n *yaml.Node) {
			for _, item := range l.items(n, "partitioned_by") {
				s.PartitionedBy = append(s.PartitionedBy, l.rowExpression(item, "partitioned_by"))
			}
		},
	})
}

// input reads a source or table, given the keys that only its kind has.
func (l *loader) input(s *Source, name, body *yaml.Node, what string, keys yamlfile.Keys) map[string]*yaml.Node {
	maps.Copy(keys, yamlfile.Keys{
		"topic":         func(n *yaml.Node) { l.topics(s, n) },
		"topic_pattern": func(n *yaml.Node) { l.topicPattern(s, n) },
		"value_as":      func(n *yaml.Node) { s.ValueAs, _ = l.text(n, "value_as") },
		"cdc":           func(n *yaml.Node) { s.CDC = l.choice(n, "cdc", []string{"debezium"}) != "" },
		"fields":        func(n *yaml.Node) { s.Fields.Of, s.fieldOrder = l.fields(n) },
		"time":          func(n *yaml.Node) { l.sourceTime(s, n) },
	})
	formats := l.formatKeys(keys, &s.Encoding, &s.KeyFormat, false)
	found := l.Section(body, what, keys)
	s.app = l.app
	s.Text, s.CSV = l.lineFormat(formats, found)
	s.Debezium = s.CDC || formats.name == debeziumJSON
	switch {
	case found["topic"] != nil && found["topic_pattern"] != nil:
		l.Report(found["topic_pattern"], "topic and topic_pattern exclude each other", "remove one")
	case found["topic"] == nil && found["topic_pattern"] == nil:
		s.Topic = l.kafkaName(name, "a source's name", maxTopicLength)
	}
	l.checkInputFormat(s, formats, found)
	s.Fields.Times = s.TimeFormat
	fields := shapeOf(s)
	for _, root := range append([]*expr.Node{s.TimeFrom}, s.PartitionedBy...) {
		l.checkOwnExpression(s, root, fields)
	}
	l.app.Sources = append(l.app.Sources, s)
	return found
}

// checkOwnExpression takes one that stands in the source's declaration.
func (l *loader) checkOwnExpression(s *Source, root *expr.Node, fields shape) {
	l.findChange(root, fields)
	l.checkFields(root, root, fields)
	root.Walk(func(n *expr.Node) bool {
		if n.Kind == expr.Member && n.Args[0].Kind == expr.Fact && n.Args[0].Name == "_key" && s.KeyFormat.Kind == "" {
			l.warn(l.written[root], "_key is text, so its parts are null", "add `key_format: json`, avro or protobuf")
		}
		return true
	})
}

func (l *loader) backfill(n *yaml.Node) *Start {
	text, ok := l.text(n, "backfill")
	if !ok || text == "earliest" {
		return &Start{}
	}
	var format timestamp.Format
	at, err := format.Read(row.Text(text))
	if err != nil {
		l.Report(n, fmt.Sprintf("backfill cannot be %q", text), "use earliest, or a time like 2026-03-02T10:00:00Z")
	}
	return &Start{At: &at}
}

func (l *loader) start(n *yaml.Node) Start {
	text, ok := l.text(n, "start")
	if !ok || text == "earliest" || text == "latest" {
		return Start{Latest: text == "latest"}
	}
	var format timestamp.Format
	at, err := format.Read(row.Text(text))
	if err != nil {
		l.Report(
			n,
			fmt.Sprintf("start cannot be %q", text),
			"use earliest, latest, or a time like 2026-03-02T10:00:00Z",
		)
	}
	return Start{At: &at}
}

func (l *loader) fields(body *yaml.Node) (types map[string]string, order []string) {
	types = map[string]string{}
	for _, e := range l.Entries(body, "fields") {
		order = append(order, e.Key.Value)
		types[e.Key.Value] = l.choice(
			e.Value,
			"the type of "+e.Key.Value,
			[]string{"string", "number", "bool", "timestamp", "json"},
		)
	}
	if len(types) == 0 && (body.Kind == yaml.MappingNode || yamlfile.IsNull(body)) {
		l.Report(body, "fields is empty", "write it like {amount: number}, or remove it")
	}
	return types, order
}

func (l *loader) sourceTime(s *Source, body *yaml.Node) {
	if body.Kind == yaml.ScalarNode && !yamlfile.IsNull(body) {
		l.Report(body, "time must be a mapping", "write `time: {from: "+body.Value+"}`")
		return
	}
	found := l.Section(body, "time", yamlfile.Keys{
		"from": func(n *yaml.Node) {
			s.TimeFrom = l.rowExpression(n, "time.from")
			s.TimeFrom.Walk(func(part *expr.Node) bool {
				if part.Kind == expr.Fact && part.Name == "_time" {
					l.reportIn(s.TimeFrom, part, "_time is what time.from defines", "use _timestamp for Kafka's time")
				}
				return true
			})
		},
		"delay":     func(n *yaml.Node) { l.delay(s, n) },
		"max_ahead": func(n *yaml.Node) { s.MaxAhead = l.duration(n, "max_ahead") },
		"idle": func(n *yaml.Node) {
			if text, ok := l.text(n, "idle"); text == "never" {
				s.Idle = NeverIdle
			} else if ok {
				s.Idle = l.duration(n, "idle")
			}
		},
		"when_quiet": func(n *yaml.Node) {
			s.Advance = l.choice(n, "when_quiet", []string{"wait", "advance"}) == "advance"
		},
		"unit": func(n *yaml.Node) {
			text, ok := l.text(n, "unit")
			s.TimeFormat.Unit = timeUnits[text]
			if ok && s.TimeFormat.Unit == 0 {
				l.Report(n, "unit cannot be "+text, "use s, ms, us or ns")
			}
		},
		"zone": func(n *yaml.Node) { s.TimeFormat.Zone = l.zone(n) },
		"layout": func(n *yaml.Node) {
			text, ok := l.text(n, "layout")
			s.TimeFormat.Layout = text
			if err := timestamp.CheckLayout(text); ok && err != nil {
				l.Report(n, err.Error(), `write it like "%d/%m/%Y %H:%M:%S"`)
			}
		},
	})
	if s.Table != nil && l.app.Consistent == 0 {
		for _, key := range []string{"max_ahead", "idle", "when_quiet"} {
			if found[key] != nil {
				l.warn(found[key], key+" has no effect on a table, unless the app is consistent", "remove it")
			}
		}
	} else if s.Advance && s.Idle == NeverIdle {
		l.warn(found["when_quiet"], "advance has no effect on partitions that are never idle", "give idle a duration")
	}
}
