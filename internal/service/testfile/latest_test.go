package testfile

import (
	"slices"
	"strings"
	"testing"

	"weir/app"
	"weir/internal/data/row"
)

// caseOf returns a case of an app whose one stream writes the topic out.
func caseOf(t *testing.T, stream string) (*app.App, *Case) {
	t.Helper()
	a, err := app.Parse("app.yaml", []byte("{name: t, sources: {e: {}}, streams: {s: {from: e, "+stream+"}}}"))
	if err != nil {
		t.Fatal(err)
	}
	return a, &Case{writers: writersOf(a), expect: map[string][]row.Value{"out": nil}}
}

// messagesOf takes records as "key value", with - for a null one.
func messagesOf(records ...string) (messages []Message) {
	bytesOf := func(text string) []byte {
		if text == "-" {
			return nil
		}
		return []byte(text)
	}
	for _, record := range records {
		key, value, _ := strings.Cut(record, " ")
		messages = append(messages, Message{Key: bytesOf(key), Value: bytesOf(value)})
	}
	return messages
}

const (
	counted = "group_by: [k], select: {n: count(*)}, to: out"
	changes = "group_by: [k], select: {n: count(*)}, to: {topic: out, cdc: debezium}"
	shared  = "group_by: [k], select: {n: count(*)}, to: {topic: out, key: [n]}"
	ranked  = "select: [k], top: {limit: 2, order_by: k}, to: out"
)

func TestLatestByKeepsOnlyCurrentRows(t *testing.T) {
	for name, c := range map[string]struct {
		stream, by, expects string
		records             []string
		kept                []int
	}{
		"a null value": {
			stream: counted, by: "k",
			records: []string{`a {"k":"a","n":1}`, `b {"k":"b","n":1}`, `a -`}, kept: []int{1},
		},
		"a null key is not an empty one": {
			stream: counted, by: "_key",
			records: []string{`- {"k":null,"n":1}`, ` {"k":"","n":1}`, `- -`}, kept: []int{1},
		},
		"another row takes the rank": {
			stream: ranked, by: "k", kept: []int{2, 3},
			records: []string{`1 {"k":5,"rank":1}`, `2 {"k":6,"rank":2}`, `2 {"k":5,"rank":2}`, `1 {"k":4,"rank":1}`},
		},
		"change events": {
			stream: changes, by: "k", kept: []int{1},
			records: []string{
				`a {"before":null,"after":{"k":"a","n":1},"op":"c"}`,
				`b {"before":null,"after":{"k":"b","n":1},"op":"c"}`,
				`a {"before":{"k":"a","n":1},"after":null,"op":"d"}`,
			},
		},
		"a withdrawn row under a shared key": {
			stream: shared, by: "k", kept: []int{1},
			records: []string{`1 {"k":"a","n":1}`, `1 {"k":"b","n":1}`, `1 {"k":"a","n":null,"_kind":"withdrawn"}`},
		},
		"a withdrawal that the test expects": {
			stream: shared, by: "k", expects: `{"_kind":"withdrawn"}`, kept: []int{1},
			records: []string{`1 {"k":"a","n":1}`, `1 {"k":"a","n":null,"_kind":"withdrawn"}`},
		},
		"an event with a field of that name": {
			stream: "to: out", by: "k", records: []string{`- {"k":"a","_kind":"withdrawn"}`}, kept: []int{0},
		},
	} {
		_, test := caseOf(t, c.stream)
		test.latestBy = map[string][]string{"out": {c.by}}
		if c.expects != "" {
			test.expect["out"] = []row.Value{row.FromJSON(c.expects)}
		}
		messages := messagesOf(c.records...)
		got := test.latest("out", messages)
		if !slices.EqualFunc(got, c.kept, func(m Message, i int) bool { return m.String() == messages[i].String() }) {
			t.Errorf("%s: kept %v, want the records %v", name, got, c.kept)
		}
	}
}

func TestOnlyFinalRowsMustAgreeUnlessTheAppIsConsistent(t *testing.T) {
	for stream, runs := range map[string][3][]string{ // one commit; many commits; many commits and another result
		ranked: {
			{`1 {"k":4,"rank":1}`},
			{`1 {"k":5,"rank":1}`, `2 {"k":5,"rank":2}`, `1 {"k":4,"rank":1}`, `2 -`},
			{`1 {"k":4,"rank":1}`, `2 {"k":5,"rank":2}`},
		},
		changes: {
			{`a {"before":null,"after":{"k":"a","n":2},"op":"c"}`},
			{
				`a {"before":null,"after":{"k":"a","n":1},"op":"c"}`,
				`b {"before":{"k":"b","n":1},"after":null,"op":"d"}`,
				`a {"before":{"k":"a","n":1},"after":{"k":"a","n":2},"op":"u"}`,
			},
			{`a {"before":null,"after":{"k":"a","n":1},"op":"c"}`},
		},
	} {
		a, c := caseOf(t, stream)
		final := func(run int) []string { return c.finalResults(a, "out", messagesOf(runs[run]...)) }
		if !slices.Equal(final(0), final(1)) || slices.Equal(final(0), final(2)) {
			t.Errorf("%s: the final rows are %q, %q and %q", stream, final(0), final(1), final(2))
		}
		written := func(run int) map[string][]Message { return map[string][]Message{"out": messagesOf(runs[run]...)} }
		if len(c.changedRecords(written(0), written(1))) != 1 || len(c.changedRecords(written(1), written(1))) != 0 {
			t.Errorf("%s: under consistent, the records are not compared one by one", stream)
		}
	}
}
