package app

import (
	"time"

	"gopkg.in/yaml.v3"

	"weir/internal/expr"
	"weir/internal/timestamp"
	"weir/internal/yamlfile"
)

var timeUnits = map[string]time.Duration{
	"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
	"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
}

func (l *loader) source(name, body *yaml.Node) {
	s := &Source{Name: name.Value, Delay: 5 * time.Second, MaxAhead: time.Hour}
	found := l.Section(body, "the source "+s.Name, yamlfile.Keys{
		"topic":  func(n *yaml.Node) { s.Topic = l.kafkaName(n, "topic", maxTopicLength) },
		"format": func(n *yaml.Node) { l.choice(n, "format", []string{"json"}, "avro", "protobuf", "debezium-json") },
		"start": func(n *yaml.Node) {
			if text, ok := l.text(n, "start"); ok && text != "earliest" {
				l.Report(n, "`start: "+text+"` is not supported in this version", "use earliest")
			}
		},
		"fields": nil,
		"partitioned_by": func(n *yaml.Node) {
			for _, item := range l.items(n, "partitioned_by") {
				s.PartitionedBy = append(s.PartitionedBy, l.rowExpression(item, "partitioned_by"))
			}
		},
		"time": func(n *yaml.Node) { l.sourceTime(s, n) },
	})
	if found["topic"] == nil {
		s.Topic = l.kafkaName(name, "a source's name", maxTopicLength)
	}
	l.app.Sources = append(l.app.Sources, s)
}

func (l *loader) sourceTime(s *Source, body *yaml.Node) {
	if body.Kind == yaml.ScalarNode && !yamlfile.IsNull(body) {
		l.Report(body, "time must be a mapping", "write `time: {from: "+body.Value+"}`")
		return
	}
	l.Section(body, "time", yamlfile.Keys{
		"from": func(n *yaml.Node) {
			s.TimeFrom = l.rowExpression(n, "time.from")
			s.TimeFrom.Walk(func(part *expr.Node) bool {
				if part.Kind == expr.Fact && part.Name == "_time" {
					l.reportIn(s.TimeFrom, part, "_time is what time.from defines", "use _timestamp for Kafka's time")
				}
				return true
			})
		},
		"delay":     func(n *yaml.Node) { s.Delay = l.duration(n, "delay") },
		"max_ahead": func(n *yaml.Node) { s.MaxAhead = l.duration(n, "max_ahead") },
		"idle": func(n *yaml.Node) {
			if text, ok := l.text(n, "idle"); ok && text != "never" && l.duration(n, "idle") >= 0 {
				l.warn(n, "idle has no effect in this version", "a partition with no new records holds windows open")
			}
		},
		"when_quiet": func(n *yaml.Node) { l.choice(n, "when_quiet", []string{"wait"}, "advance") },
		"unit": func(n *yaml.Node) {
			text, ok := l.text(n, "unit")
			if s.TimeFormat.Unit = timeUnits[text]; ok && s.TimeFormat.Unit == 0 {
				l.Report(n, "unit cannot be "+text, "use s, ms, us or ns")
			}
		},
		"zone": func(n *yaml.Node) {
			text, ok := l.text(n, "zone")
			zone, err := timestamp.LoadZone(text)
			if s.TimeFormat.Zone = zone; ok && err != nil {
				l.Report(n, err.Error(), "use a name like Europe/Berlin, or an offset like +05:30")
			}
		},
		"layout": func(n *yaml.Node) {
			text, ok := l.text(n, "layout")
			s.TimeFormat.Layout = text
			if err := timestamp.CheckLayout(text); ok && err != nil {
				l.Report(n, err.Error(), `write it like "%d/%m/%Y %H:%M:%S"`)
			}
		},
	})
}
