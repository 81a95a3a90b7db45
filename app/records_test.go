package app

import (
	"strings"
	"testing"
)

func TestMistakesInNestedKeyedAndRoutedRecords(t *testing.T) {
	for _, c := range []struct{ source, stream, want string }{
		{"topic: a, topic_pattern: b", "to: o", "exclude each other"},
		{"topic_pattern: '('", "to: o", "no regular expression"},
		{"topic: [a, o]", "to: o", "would feed itself"},
		{"format: csv", "to: o", "CSV needs its columns"},
		{"format: csv, columns: [a, a]", "to: o", "listed twice"},
		{"format: csv, columns: [a], delimiter: '||'", "to: o", "the delimiter cannot be"},
		{"format: csv, columns: [amount]", "select: [amuont], to: o", `did you mean "amount"`},
		{"format: text, cdc: debezium", "to: o", "cdc cannot go with"},
		{"deletes: keep", "to: o", "only change events have deletes"},
		{"key_format: int32, key_schema: {framed: true}", "to: o", "only a key in json"},
		{"time: {delay: {auto: 0.99}}", "to: o", "write a percentage"},
		{"", "unnest: items, to: o", "items as item"},
		{"", "unnest: {from: items, as: i, index: i}, to: o", "has that name already"},
		{"", "select: [*], to: o", "put * in quotes"},
		{"", "select: ['* except (a.b)'], to: o", "top-level fields"},
		{"fields: {email: string}", "select: ['* except (emial)'], to: o", `did you mean "email"`},
		{"", "select: ['* except (a)'], to: {topic: o, key: [a]}", "take it out of `* except`"},
		{"", "select: ['*', count(*) as n], to: o", "it has no *"},
		{"", "select: &a {x: *a}, to: o", "alias that includes itself"},
		{"", "window: {calendar: day}, to: o", "tumbling: 1d"},
		{"", "window: {tumbling: 1ms, fill: 1h}, to: o", "make fill shorter"},
		{"", "to: [{topic: o, otherwise: true}, {topic: p, otherwise: true}]", "otherwise twice"},
		{"", "to: {topic: o, headers: {weir-id: id}}", "a header cannot be named"},
		{"", "to: {topic: o, key_format: json}", "needs the columns of the key"},
		{"", "to: {topic: o, format: csv}", "fixed list of columns"},
		{"", "select: {n: count(*)}, to: {topic: o, compact: true}", "a compacted topic refuses"},
	} {
		text := "name: t\nsources: {e: {" + c.source + "}}\nstreams: {s: {from: e, " + c.stream + "}}"
		if _, err := Parse("app.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, c.want)
		}
	}
}

func TestTheTimeOfARunningAggregateIsWarnedOf(t *testing.T) {
	text := "name: t\nsources: {e: {}}\nstreams: {s: {from: e, select: {n: count(*)}, to: {topic: o, timestamp: _time}}}"
	a, err := Parse("app.yaml", []byte(text))
	if err != nil || len(a.Warnings) != 1 || !strings.Contains(a.Warnings[0], "select max(_time)") {
		t.Errorf("%v %+v", err, a)
	}
}
