package app

import (
	"slices"
	"strings"
	"testing"
)

// joinHead has a source and a table with no fields, e and u, and one of each with them, f and p.
const joinHead = `name: t
sources: {e: {}, f: {fields: {id: string, v: number}}}
tables: {u: {key: [id]}, p: {key: [a, b], fields: {a: string, b: string, rate: number}}}
streams:
  s: `

func TestMistakesInJoinsTablesAndTop(t *testing.T) {
	joined := func(join string) string { return joinHead + "{from: f, to: o, join: " + join + "}" }
	table := func(body string) string {
		return "name: t\ntables: {u: " + body + "}\nstreams: {s: {from: u, to: o}}"
	}
	ranked := func(top string) string {
		return joinHead + "{from: e, to: o, window: {tumbling: 1m}, group_by: [k], select: {n: count(*)}, top: " + top + "}"
	}
	for _, c := range []struct{ text, want string }{
		{joined("{with: u}"), "5:29: join has no using"},
		{joined("{using: id}"), "join has no with"},
		{joined("{with: u, using: id = id}"), "write `using: {id: id}`"},
		{joined("[{with: u, using: id}]"), "chain streams"},
		{joined("{with: e, using: id, within: 1h}"), "before and after"},
		{joined("{with: uu, using: id}"), `did you mean "u"?`},
		{joined("{with: s, using: id, after: 1s}"), "makes a loop"},
		{joined("{with: u, using: []}"), "using is empty"},
		{joined("{with: u, using: {}}"), "using is empty"},
		{joined("{with: u, using: {id: user}}"), "using lacks id, which is in the key of the table u"},
		{joined("{with: p, using: {id: a}}"), "using lacks b"},
		{joined("{with: e, using: idd, after: 1s}"), `no column "idd" here; did you mean "id"?`},
		{joined("{with: e, using: count(*), after: 1s}"), "an aggregate cannot stand in using"},
		{joined("{with: e, using: id, before: -5m}"), `"-5m" is not a duration`},
		{joined("{with: e, using: id, after: 1s, type: outer}"), "use one of: anti, full, inner, left, right, semi"},
		{joined("{with: u, using: id, type: full}"), "a join with a table cannot be full; use inner or left"},
		{joined("{with: u, using: id, type: right}"), "cannot be right"},
		{joined("{with: u, using: id, after: 1h}"), "a join with a table has no interval"},
		{joined("{with: p, using: {id: a, v: b}}, select: [p.rat]"), `did you mean "rate"?`},
		{joined("{with: p, using: {id: a, v: b}}, select: [rate]"), "write p.rate"},
		{joined("{with: u, using: id}, select: [u.*]"), "one by one"},
		{joined("{with: u, using: id}, select: [f.v, u.v]"), `already has a column "v"`},
		{joined("{with: e, using: id, after: 1s}, late: {do: correct, within: 1h}"), "correct needs a tumbling"},

		{table("{}"), "the table u has no key"},
		{table("{key: []}"), "key is empty"},
		{table("{key: idd, fields: {id: string}}"), `did you mean "id"?`},
		{table("{key: id, keep: 0}"), "keep cannot be 0"},
		{table("{key: id, start: latest}"), `unknown key "start" in the table u`},
		{table("{key: id, format: debezium}"), "debezium-json"},
		{table("{key: id, topic: o}"), "would feed itself"},
		{table("{key: id}") + "\nsources: {u: {}}", `the name "u" is already used`},

		{ranked("{limit: 3}"), "top has no order_by"},
		{ranked("{order_by: n}"), "top has no limit"},
		{ranked("{limit: 0, order_by: n}"), "from 1 to 100000"},
		{ranked("{limit: 100001, order_by: n}"), "from 1 to 100000"},
		{ranked("{limit: 3, order_by: count(*) desc}"), "select the aggregate under a name"},
		{ranked("{limit: 3, order_by: n descending}"), "unexpected descending"},
		{ranked(`{limit: 3, order_by: "n desc, v"}`), `no column "v"`},
		{ranked("{limit: 3, order_by: n, per: country}"), `no column "country"`},
		{joinHead + "{from: e, to: o, window: {tumbling: 1m}, select: {rank: max(v)}, top: {limit: 3, order_by: rank}}", `already has a column "rank"`},
	} {
		if _, err := Parse("app.yaml", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngave %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestAJoinWithNoIntervalWarns(t *testing.T) {
	for join, want := range map[string]bool{
		"{with: e, using: id}":            true,
		"{with: e, using: id, after: 0s}": false,
		"{with: e, using: window_start}":  false,
		"{with: u, using: id}":            false,
	} {
		a, err := Parse("app.yaml", []byte(joinHead+"{from: e, to: o, join: "+join+"}"))
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(
			a.Warnings,
			func(w string) bool { return strings.Contains(w, "only rows of the same millisecond match") },
		) != want {
			t.Errorf("%s gave the warnings %q", join, a.Warnings)
		}
	}
}
