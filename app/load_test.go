package app

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEveryMistakeIsReportedInOnePass(t *testing.T) {
	_, err := Parse("app.yaml", []byte(`name: my app
comit_interval: 1s
sources:
  events:
    time: {from: ts, delay: 5, zone: Berlin}
streams:
  counts:
    from: event
    where: n == 1
    window: {hopping: 7d, every: 1s}
    group_by: [k]
    select:
      n: count(*) + v
      m: 1 + uper(k)
    to: events
  next:
    from: first
    where: nn > 1
    dedup: {by: [k], within: 1h}
  first:
    from: events
    select: {n: a, n: b}
`))
	want := []string{
		`app.yaml:1:7: "my app" cannot be used in a Kafka topic's name`,
		`app.yaml:2:1: unknown key "comit_interval" in the app; did you mean "commit_interval"?`,
		`app.yaml:5:29: "5" is not a duration`,
		`app.yaml:5:38: unknown time zone "Berlin"`,
		`app.yaml:8:11: there is no source or stream "event"; did you mean "events"?`,
		"app.yaml:9:14: unexpected == in `n == 1`; compare with a single =",
		`app.yaml:10:27: each record would be in more than 100000 windows`,
		`app.yaml:13:21: a pane has no "v"`,
		`app.yaml:14:14: unknown function "uper"; did you mean "upper"?`,
		`app.yaml:15:9: the source events reads the topic events`,
		`app.yaml:16:3: nothing reads the stream next`,
		`app.yaml:18:12: there is no column "nn" here; did you mean "n"?`,
		`app.yaml:19:18: there is no column "k" here`,
		`app.yaml:22:20: "n" is already set on line 22`,
	}
	if got := strings.Split(err.Error(), "\n"); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%v\nwant\n%s", err, strings.Join(want, "\n"))
	}
}

func TestMistakes(t *testing.T) {
	const head = "name: t\nsources: {e: {}}\nstreams:\n"
	for text, want := range map[string]string{
		"":                        "1:1: the file is empty",
		"```yaml\nname: t":        "remove the Markdown fence",
		"name:\u00a0t\nsources:":  "line 1 has a no-break space",
		"- a":                     "the app must be a mapping",
		"name: t":                 "the app has no sources",
		"name: t\n---\nname: u":   "3:1: the file holds a second document",
		"name: t\nsources:\n\te:": "3:1: not valid YAML: found character that cannot start any token; indent with spaces",
		head + "  s:\n    from: e\n    to: o\n   where: x":                                                     "7:4: not valid YAML",
		head + "  s: {from: e, to: o, select: {a: round(x, 2)}}":                                               "put an expression that holds a comma in quotes",
		head + "  s: {from: e, to: '${WEIR_UNSET}'}":                                                           "WEIR_UNSET is not set",
		head + "  s: {from: u, to: o}\n  u: {from: s}":                                                         "makes a loop",
		head + "  s: {from: [e, e], to: o}":                                                                    "listed twice",
		head + "  e: {from: e, to: o}":                                                                         "already used on line 2",
		head + "  s: {from: e, to: t.dead}":                                                                    "Weir uses the topic",
		head + "  s: {from: e, to: {topic: o, key: b}, select: {a: x}}":                                        `no column "b"`,
		head + "  s: {from: e, to: o, where: count(*) > 1}":                                                    "cannot stand in where",
		head + "  s: {from: e, to: o, select: {n: count(*), t: _time}}":                                        "a pane has no _time",
		head + "  s: {from: e, to: o, window: {tumbling: 1m}, late: correct}":                                  "correct needs within",
		head + "  s: {from: e, to: o, window: {tumbling: 1m}, late: {do: drop, within: 1h}}":                   "only correct takes within",
		head + "  s: {from: e, to: o, window: {session: 1m}, late: {do: correct, within: 1h}}":                 "correct needs a tumbling",
		head + "  s: {from: e, to: o, window: {hopping: 1m, every: 1s}, late: next_window}":                    "next_window needs a tumbling",
		head + "  s: {from: e, to: o, window: {hopping: 1d, every: 1s, early: 1s}}":                            "at most 2000 windows",
		head + "  s: {from: e, to: o, window: {hopping: 1d, every: 1h, zone: Asia/Tokyo}}":                     "whole days",
		head + "  s: {from: e, to: o, window: {sliding: 1m, max: 1h}}":                                         "a sliding window has no max",
		head + "  s: {from: e, to: o, window: {session: 1m, count: 3}}":                                        "one kind",
		head + "  s: {from: e, to: o, window: {count: 1m}}":                                                    "use a whole number",
		head + "  s: {from: e, to: o, dedup: {by: id}}":                                                        "dedup has no within",
		head + "  s: {from: e, to: o, select: {p: 'approx_percentile(x, 95)'}}":                                "a constant from 0 to 1",
		"name: t\nsources: {e: {start: yesterday}}\nstreams: {s: {from: e, to: o}}":                            "use earliest, latest, or a time",
		"name: t\nsources: {e: {fields: {a: text}}}\nstreams: {s: {from: e, to: o}}":                           "the type of a cannot be",
		"name: t\nsources: {e: {fields: {at: timestamp}, time: {from: ts}}}\nstreams: {s: {from: e, to: o}}":   `no column "ts"`,
		"name: t\nsources: {e: {fields: {amount: number}}}\nstreams: {s: {from: e, to: o, where: amuont > 1}}": `did you mean "amount"?`,
		head + "  s: {from: e, to: o, window: 1m}":                                                             "{tumbling: 1m}",
		head + "  s: {from: e, to: o, window: {tumbling:1m}}":                                                  "a space after the colon",
		head + "  s: {from: e, to: o, window: {}}":                                                             "no kind",
		head + "  s: {from: e, to: o, window: {tumbling: 0}}":                                                  "cannot be 0",
		head + "  s: {from: e, to: o, window: {hopping: 1m}}":                                                  "needs every",
		head + "  s: {from: e, to: o, window: {tumbling: 99999999999d}}":                                       "not a duration",
		head + "  s: {from: e, to: o, window: {tumbling: 1m}, group_by: [a + 1]}":                              "`a + 1 as name`",
		head + "  s: {from: e, to: o, window: {tumbling: 1m}, group_by: [a.id, b.id]}":                         `already has a column "id"`,
		head + "  s: {from: e, to: o, window: {tumbling: 1m}, select: {o: _offset}}":                           "a pane has no _offset",
		head + "  s: {from: e, to: o, window: {tumbling: 1m}, select: {window_end: max(x)}}":                   "already has a column",
	} {
		if _, err := Parse("app.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestValuesAndDefaults(t *testing.T) {
	t.Setenv("WEIR_BROKERS", "a:1, b:2")
	t.Setenv("WEIR_EMPTY", "")
	a, err := Parse("app.yaml", []byte("\ufeff"+strings.ReplaceAll(`
name: ${WEIR_EMPTY:-n}
kafka: {brokers: ["${WEIR_BROKERS}", "[::1]:3"]}
sources:
  y:
streams:
  second: {from: first, select: [n, "'$${x}' as price"], to: out}
  first: &window
    from: y
    window: {hopping: 1d12h, every: 1h30m}
    group_by: [user.city, n]
    select: {n: n, c: count(*), twice: 2 * COUNT( * )}
    having: sum(v) > c
  third: {<<: *window, late: drop, to: out}
`, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	source, first, second, third := a.Sources[0], a.Streams[0], a.Streams[1], a.Streams[2]
	for what, right := range map[string]bool{
		"name":       a.Name == "n" && a.CommitInterval == 100*time.Millisecond,
		"brokers":    slices.Equal(a.Brokers, []string{"a:1", "b:2", "[::1]:3"}),
		"source":     source.Topic == "y" && source.Delay == 5*time.Second && source.MaxAhead == time.Hour,
		"order":      first.Name == "first" && second.Name == "second",
		"window":     *first.Window == Window{Kind: Hopping, Size: 36 * time.Hour, Every: 90 * time.Minute},
		"columns":    slices.Equal(first.Columns(), []string{"city", "n", "window_start", "window_end", "c", "twice"}),
		"aggregates": len(first.Aggregates) == 2,
		"escape":     second.Select[1].Expr.String() == "'${x}'",
		"merge":      (third.Late.Do == Drop) && *third.Window == *first.Window,
	} {
		if !right {
			t.Errorf("wrong %s", what)
		}
	}
}
