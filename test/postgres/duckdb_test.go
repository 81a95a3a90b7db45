package postgres

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"weir/internal/data/row"
)

var duckDB = database{name: "DuckDB", variable: "WEIR_TEST_DUCKDB_PYTHON", target: "test-duckdb", command: askDuckDB}

func askDuckDB(python string, trials []trial) *exec.Cmd {
	return runPython(python, "ask_duckdb.py", trials)
}

func runPython(python, script string, trials []trial) *exec.Cmd {
	var questions []string
	for _, tr := range trials {
		questions = append(questions, tr.sql)
	}
	list, _ := json.Marshal(questions)
	command := exec.Command(python, script)
	command.Env = append(os.Environ(), "PYTHONUTF8=1")
	command.Stdin = bytes.NewReader(list)
	return command
}

var (
	escaped = textKind(func(d draw) string {
		return d.run(5, "a", "+", " ", "é", "%20", "%2b", "%C3%A9", "%25", "%", "%4", "%zz", "%FF", "/", "~")
	})
	base64Text = wordKind("YQ== YWI= YWJj w6k= 8J+YgA== Pz8/ Pz8_ YQ YQ= /w== !!!!")
	jsonText   = textKind(func(d draw) string { return d.json(2) })
	objectText = textKind(func(d draw) string { return d.object(1) })
	// brokenJSON has lost its end, or gained something.
	brokenJSON = textKind(func(d draw) string {
		whole := []rune(d.json(2))
		return string(whole[:len(whole)-d.IntN(2)]) + d.run(1, " ", "x", "]", " 1")
	})
	latitude  = degreesKind(90)
	longitude = degreesKind(180)
	// naiveTime is a time for DuckDB, which needs no zone data for it.
	naiveTime = kind{sqlType: "timestamp", value: instant.value}
)

func degreesKind(most int) kind {
	return kind{sqlType: "double", value: func(d draw, _ *time.Location) row.Value {
		thousandths := []int{most * 1000, 0, d.IntN(most * 1000), d.IntN(most * 1000)}[d.IntN(4)]
		v, _ := row.Divide(row.Int(int64(thousandths)), row.FromJSON(d.word("1000 -1000")))
		return v
	}}
}

func (d draw) json(depth int) string {
	switch {
	case depth == 0 || d.IntN(3) == 0:
		return d.oneOf("1", "-2.5", "true", "null", `"a"`, `"é\n\"😀"`, `""`, "[]", "{}")
	case d.IntN(2) == 0:
		return d.object(depth - 1)
	}
	return "[" + d.json(depth-1) + d.run(2, ", "+d.json(depth-1)) + " ]"
}

func (d draw) object(depth int) string {
	var members []string
	for _, i := range d.Perm(4)[:d.IntN(4)] {
		members = append(members, []string{`"a"`, `"b"`, `"é \""`, `"c"`}[i]+": "+d.json(depth))
	}
	return "{" + strings.Join(members, ",\n") + "}"
}

// vincenty is the angle between two places by another formula than Weir's.
const vincenty = `6371008.8 * atan2(sqrt((cos(radians($3)) * sin(radians($4 - $2))) ^ 2 +
	(cos(radians($1)) * sin(radians($3)) - sin(radians($1)) * cos(radians($3)) * cos(radians($4 - $2))) ^ 2),
	sin(radians($1)) * sin(radians($3)) + cos(radians($1)) * cos(radians($3)) * cos(radians($4 - $2)))`

func duckDBForms() []form {
	forms := []form{
		{weir: "ends_with($1, $2)", args: of(text, shortText), more: 2},
		{weir: "sha1($1)", args: of(text)},
		{weir: "to_base64($1)", sql: "to_base64(encode($1))", args: of(text)},
		{weir: "from_base64($1)", sql: "decode(from_base64($1))", args: of(base64Text)},
		{weir: "url_encode($1 || '~*+/.-!')", args: of(text)},
		{weir: "url_decode($1)", args: of(escaped), more: 3},
		{weir: "regexp_extract_all($1, $2)", args: of(text, pattern), agree: sameValue, more: 8},
		{weir: "regexp_extract_all($1, $2, 0, 'i')", args: of(text, pattern), agree: sameValue, more: 2},
		{
			weir:  "regexp_extract_all($1, $2, $3)",
			args:  of(asciiText, grouped, wholeKind(0, 2)),
			agree: sameValue,
			more:  4,
		},
		{weir: "array_sum($1)", sql: "list_sum($1)", args: of(arrayOf(small))},
		{
			weir: "array_transform($1, x -> x * $2 + 1)", sql: "list_transform($1, lambda x: x * $2 + 1)",
			args: of(arrayOf(small), small), agree: sameValue,
		},
		{
			weir: "array_transform($1, x -> array_filter($2, y -> y > x))",
			sql:  "list_transform($1, lambda x: list_filter($2, lambda y: y > x))",
			args: of(arrayOf(small), arrayOf(small)), agree: sameValue, more: 2,
		},
		{weir: "is_json($1)", sql: "json_valid($1)", args: of(brokenJSON), more: 3},
		{weir: "parse_json($1)", sql: "json($1)", args: of(brokenJSON), agree: sameValue, more: 3},
		{weir: "to_json(parse_json($1))", sql: "nullif(json($1)::text, 'null')", args: of(jsonText), more: 2},
		{weir: "to_json($1)", sql: "to_json($1)::text", args: of(text)},
		{
			weir:  "parse_json($1).a[0]",
			sql:   "json_extract($1, '$.a[0]')",
			args:  of(objectText),
			agree: sameValue,
			more:  6,
		},
		{weir: "object_keys(parse_json($1))", sql: "json_keys($1)", args: of(objectText), agree: sameValue},
		{weir: "object_values(parse_json($1))", sql: "json_extract($1, '$.*')", args: of(objectText), agree: sameValue},
		{
			weir: "object_entries(parse_json($1))", sql: "map_entries($1::json::map(text, json))",
			args: of(objectText), agree: sameValue,
		},
		{weir: "epoch_ms($1)", args: of(naiveTime)},
		{weir: "epoch_ms($1) ", sql: "epoch_ms(epoch_ms($1::bigint))", args: of(millis)},
		{weir: "ifnull($1, $2)", args: of(small, small)},
		{weir: "if($1, $2, $3)", args: of(boolean, small, small)},
		{weir: "try(cast($1 as smallint))", args: of(wholeKind(32700, 32800))},
		{weir: "try_cast($1 as int)", args: of(wordKind("1 -7 +3 007 x 1x 2147483647 2147483648 -2147483648"))},
		{
			weir: "geo_distance($1, $2, $3, $4) + 1e6", // the floats are a nanometre off where it is 0
			sql:  vincenty + " + 1e6",
			args: of(latitude, longitude, latitude, longitude), agree: twelveDigits, more: 3,
		},
	}
	for _, k := range of(small, shortText) {
		for _, f := range []form{
			{weir: "list_value($2, $3)"},
			{weir: "array_contains($1, $2)", sql: "if($2 is null, null, array_contains($1, $2))"},
			{weir: "array_slice($1, $4, $5)", more: 3},
			{weir: "array_sort($1)", sql: "list_sort($1)"},
			{weir: "array_sort($1, 'DESC')", sql: "list_sort($1, 'DESC')"},
			{weir: "array_min($1)", sql: "list_min($1)"},
			{weir: "array_max($1)", sql: "list_max($1)"},
			// DuckDB's has no order.
			{weir: "array_sort(array_distinct($1))", sql: "list_sort(list_distinct($1))"},
		} {
			f.args = of(arrayOf(k), k, k, wholeKind(-7, 7), wholeKind(-7, 7))
			f.agree = sameValue
			forms = append(forms, f)
		}
	}
	return forms
}

func duckDBAggregates() (forms []form) {
	const kept = " filter (where x is not null)"
	for _, k := range of(small, shortText) {
		for _, f := range []form{
			{weir: "min_by(x, y)", sql: "first(x order by y, place) filter (where x is not null and y is not null)"},
			{weir: "max_by(x, y)", sql: "last(x order by y, place) filter (where x is not null and y is not null)"},
			{weir: "min_by(x, place)"},
			{weir: "max_by(x, place)"},
			{weir: "histogram(x)"},
			{weir: "collect_set(x)", sql: "list_sort(list(distinct x)" + kept + ")"},
			{
				weir: "top_values(x, 2)",
				sql: `list_transform(list_sort(
					list_transform(map_entries(histogram(x)), lambda e: {n: -e.value::int, v: e.key})),
					lambda e: {value: e.v, count: -e.n})[1:2]`,
			},
		} {
			f.args = of(k, wholeKind(0, 2))
			f.agree = sameValue
			forms = append(forms, f)
		}
	}
	return append(forms, form{weir: "median(x)", args: of(small), agree: sameValue})
}

func TestFunctionsOfDuckDB(t *testing.T)  { duckDB.compareForms(t, duckDBForms()) }
func TestAggregatesOfDuckDB(t *testing.T) { duckDB.compareAggregates(t, duckDBAggregates()) }
