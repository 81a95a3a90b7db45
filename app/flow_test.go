package app

import (
	"fmt"
	"strings"
	"testing"
)

const flowHead = `name: t
sources: {e: {}, f: {}}
tables: {u: {key: [id]}, p: {key: [a, b]}}
streams:
  sums: {from: e, group_by: [k], select: {n: count(*)}, to: sums}
  hours: {from: e, window: {tumbling: 1h}, group_by: [k], select: {n: count(*)}, late: {do: correct, within: 1d}, to: h}
  ids: {from: u, select: [id as who, name], to: ids}
  s: `

func TestIdentities(t *testing.T) {
	for keys, want := range map[string]string{
		"from: e":                                "events",
		"from: u":                                "[id]",
		"from: p, select: [b as c]":              "[a c]",
		"from: u, unnest: tags as tag":           "[id position]",
		"from: [u, ids]":                         "[id ]",
		"from: [u, e]":                           "none",
		"from: u, select: {n: count(*)}":         "[]",
		"from: hours":                            "[k window_start window_end]",
		"from: hours, window: {calendar: month}": "[window_start window_end]",

		"from: e, top: {limit: 1, per: [k], order_by: v}":                        "[k rank]",
		"from: e, window: {tumbling: 1h}, top: {limit: 1, order_by: window_end}": "events",

		"from: e, join: {with: u, using: id}":                                  "events",
		"from: e, join: {with: u, using: id, as_of: false}":                    "none",
		"from: e, join: {with: f, using: id, before: forever, after: forever}": "events",
		"from: e, join: {with: f, using: id, after: forever, type: left}":      "none",
		"from: p, join: {with: ids, using: {owner: who}, type: left}":          "[a b]",
		"from: p, join: {with: ids, using: {owner: name}}":                     "none",
		"from: p, join: {with: ids, using: {owner: who}, type: full}":          "none",
		"from: p, join: {with: e, using: x, type: anti}":                       "[a b]",
		"from: sums, join: {with: ids, using: {k: who}, type: full}":           "[k]",
	} {
		a, err := Parse("app.yaml", []byte(flowHead+"{"+keys+"}\n  last: {from: s, select: {n: count(*)}, to: o}"))
		if err != nil {
			t.Errorf("%s: %v", keys, err)
			continue
		}
		flow := a.Streams[3].Flow()
		got := fmt.Sprint(flow.Identity)
		if !flow.Changes {
			got = "events"
		} else if !flow.Identified {
			got = "none"
		}
		if got != want {
			t.Errorf("%s has %s, and not %s", keys, got, want)
		}
	}
}

func TestMistakesWithChangingRows(t *testing.T) {
	const counted = "select: {n: count(*)}, "
	for keys, want := range map[string]string{
		"from: [u, e]":                                                           "nothing says which row is which",
		"from: u, join: {with: e, using: id}":                                    "nothing says which row is which",
		"from: u, join: {with: p, using: [a, b], after: 1s}":                     "has no interval",
		"from: u, join: {with: p, using: [a, b], as_of: true}":                   "only events can join",
		"from: e, join: {with: p, using: a}":                                     "as_of: false",
		"from: u, join: {with: ids, using: name, type: semi}, select: [ids.who]": "gives only its left rows",
		"from: u, join: {with: ids, using: {id: who}, on: ids.nam = name}":       `did you mean "name"?`,

		"from: e, join: {with: f, using: id, after: never}":        "`forever` for no bound",
		"from: u, dedup: {by: id, within: 1h}":                     "dedup takes events",
		"from: u, select: {n: approx_count_distinct(name)}":        "use count(distinct",
		"from: u, " + counted + "expire: 1d":                       "expire takes events",
		"from: u, join: {with: e, using: id, on: e._time < _time}": "a side of a join has no _time",
		"from: [hours, e], window: {tumbling: 1d}":                 "roll them up first",
		"from: e, expire: 1d":                                      "this stream is none",
		"from: u, window: {tumbling: 1h}":                          "can change at any time",
		"from: hours, window: {hopping: 1d, every: 1h}":            "only tumbling and calendar",
		"from: hours, window: {tumbling: 1d, fill: 2d}":            "fill cannot go with",
		"from: hours, select: [_kind]":                             `no column "_kind"`,
	} {
		_, err := Parse("app.yaml", []byte(flowHead+"{"+keys+", to: o}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", keys, err, want)
		}
	}
	for text, want := range map[string]string{
		"{from: e, window: {tumbling: 1h, early: 1s}, to: o}\nconsistent: 1s": "early cannot go with consistent",
		"{from: u, select: {_as_of: id}, to: o}\nconsistent: 1s":              `already has a column "_as_of"`,
		"{from: u, to: {topic: o, format: text, cdc: debezium}}":              "a change event cannot be written",
		"{from: hours, window: {tumbling: 1d}, to: {topic: o, when: 'true'}}": "share Kafka keys",
		"{from: u, " + counted + "to: {topic: o, compact: true}}":             "compact",
	} {
		if _, err := Parse("app.yaml", []byte(flowHead+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestAKeyThatARankingSharesIsWarnedOf(t *testing.T) {
	for keys, warnings := range map[string]int{
		"top: {limit: 3, per: [k], order_by: v}, to: {topic: o, key: [k]}":       1,
		"top: {limit: 3, per: [k], order_by: v}, to: {topic: o, key: [k, rank]}": 0,
		"top: {limit: 3, per: [k], order_by: v}, to: {topic: o, key: [id]}":      0,
		"top: {limit: 3, per: [k], order_by: v}, to: o":                          0,
		"top: {limit: 1, per: [k], order_by: v}, to: {topic: o, key: [k]}":       0,
	} {
		a, err := Parse("app.yaml", []byte("{name: t, sources: {e: {}}, streams: {s: {from: e, "+keys+"}}}"))
		if err != nil {
			t.Fatal(err)
		}
		if len(a.Warnings) != warnings {
			t.Errorf("%s gave the warnings %q", keys, a.Warnings)
		}
	}
}

func TestAKeyFormatRefusesAnIdentityWithTwoPartsOfOneName(t *testing.T) {
	_, err := Parse("app.yaml", []byte(`
name: t
tables: {jobs: {key: [position]}}
streams: {s: {from: jobs, unnest: tags as tag, to: {topic: out, key_format: json}}}
`))
	if err == nil || !strings.Contains(err.Error(), "key_format needs the columns of the key") {
		t.Errorf("got %v", err)
	}
}
