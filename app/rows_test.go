package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const rowsHead = `name: t
functions:
  code: |
    def twice(x):
        return "${NOT_A_VARIABLE}" * 2
    def on_row(row, state, out):
        pass
sources:
  e: {fields: {k: string, v: number}}
  p: {partitioned_by: [k]}
  several: {topic: [a, b], partitioned_by: [k]}
tables: {u: {key: [k]}}
streams:
  renamed: {from: p, where: v > 0, select: [k as key, v], to: renamed}
  hourly: {from: p, window: {tumbling: 1h}, group_by: [k], to: hourly}
  s: `

func TestMistakesRowByRow(t *testing.T) {
	const (
		atOnce = "over: {per: [k], wait: false}, select: {n: count(*)}"
		match  = "from: e, match: {pattern: a b, within: 1m"
	)
	for keys, want := range map[string]string{
		"from: e, select: {x: lag(v)}":                                                      "a stream that has over",
		"from: e, over: {}, where: lag(v) > 1":                                              "a stream that has over",
		"from: e, over: {}, select: {x: 'lag(v, k)'}":                                       "constant whole number",
		"from: e, over: {}, select: {x: sum(lag(v))}":                                       "lag cannot stand inside sum",
		"from: e, over: {}, select: {x: prev(v)}":                                           "write lag(x)",
		"from: e, over: {}, having: sum(w) > 1":                                             `no column "w"`,
		"from: e, over: {per: [kk]}":                                                        `did you mean "k"`,
		"from: e, over: {last: 1m, rows: 2}":                                                "by last or by rows",
		"from: e, over: {}, group_by: [k]":                                                  "group_by cannot go with over",
		"from: e, over: {expire: 1d}, expire: 1d":                                           "expire twice",
		"from: e, over: {}, process: {on_row: on_row}":                                      "both over and process",
		"from: u, over: {}":                                                                 "over takes events",
		"from: e, " + atOnce:                                                                "give it `partitioned_by`",
		"from: several, " + atOnce:                                                          "reads several topics",
		"from: [p, e], " + atOnce:                                                           "is a union",
		"from: hourly, " + atOnce:                                                           "another order",
		"from: p, join: {with: u, using: k}, " + atOnce:                                     "has a join",
		"from: p, dedup: {by: [id], within: 1h}, " + atOnce:                                 "add k to its by",
		"from: renamed, over: {per: [v], wait: false}":                                      "per lacks key",
		"from: renamed, dedup: {by: [key, v], within: 1h}, over: {per: [key], wait: false}": "spreads them by v",

		"from: e, match: {pattern: a}":                   "match has no within",
		"from: e, match: {pattern: (a*)* b, within: 1m}": "repeat for ever",
		match + ", define: {c: v > 1}}":                  `the pattern has no "c"`,
		match + ", define: {b: v > a.w}}":                `no column "w"`,
		match + ", define: {b: median(a.v) > 1}}":        "define cannot use this aggregate",
		match + "}, select: {n: count(c.*)}":             `the pattern has no "c"`,
		match + "}, select: {n: sum(a.v + b.v)}":         "has both a and b",
		match + "}, select: {n: sum(a.*)}":               "cannot stand inside sum",
		match + "}, select: {n: a.*}":                    "only count takes a.*",
		match + "}, select: {n: lag(v)}":                 "use prev(x)",
		match + "}, expire: 1d":                          "this stream is none",

		"from: e, process: {on_row: onrow}":                       `did you mean "on_row"`,
		"from: e, process: {on_row: twice}":                       "def twice(row, state, out):",
		"from: e, process: {on_row: on_row, per: [v + 1]}":        "needs a column name",
		"from: e, process: {on_row: on_row}, select: {n: sum(v)}": "process has no aggregates",
		"from: e, where: 'twice(v, 2)'":                           "write twice(x)",
		"from: e, where: Twice(v)":                                `did you mean "twice"`,

		// These are sound.
		"from: renamed, dedup: {by: [key, v], within: 1h}, over: {per: [v, key], wait: false}": "",
		"from: renamed, over: {per: [key, v], wait: false}, select: {n: count(*)}":             "",
		"from: p, dedup: {by: [id, k], within: 1h}, " + atOnce:                                 "",
		"from: e, select: [k], having: lag(v) > 1, over: {}, expire: 1d":                       "",
		"from: e, process: {on_row: on_row}, select: [anything]":                               "",
		match + "}, select: [b._time, a.k]":                                                    "",
	} {
		_, err := Parse("app.yaml", []byte(rowsHead+"{"+keys+", to: o}"))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", keys, err, want)
		}
	}
}

func TestAMistakeInTheCodeHasItsFileAndLine(t *testing.T) {
	const streams = "\nname: t\nsources: {e: {}}\nstreams: {s: {from: e, where: f(v), to: o}}"
	dir := t.TempDir()
	saved := "\ufeffdef f(x):\r\n    return y\r\n"
	if err := os.WriteFile(filepath.Join(dir, "rules.star"), []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	for functions, want := range map[string]string{
		"functions: {file: rules.star}":                          "rules.star:2:12: undefined: y",
		"functions:\n  code: |\n    def f(x):\n        return y": "app.yaml:4:12: undefined: y",
		"functions:\n  code: >\n    def f(x):\n        return x": "write `code: |`",
		"functions: {file: missing.star}":                        "cannot read the code",
	} {
		_, err := Parse(filepath.Join(dir, "app.yaml"), []byte(functions+streams))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngave %v\nwant only %s", functions, err, want)
		}
	}
}
