package nature

import (
	"strings"
	"testing"

	"weir/app"
)

const inputs = `
name: t
sources: {e: {}, f: {}}
tables: {u: {key: [id]}}
streams:
  all: {from: e, group_by: [k], select: {n: count(*)}, to: all}
  recent: {from: e, group_by: [k], select: {n: count(*)}, expire: 1h, to: recent}
  hours: {from: e, window: {tumbling: 1h}, select: {n: count(*)}, late: {do: correct, within: 1d}, to: hours}
  s: `

func TestEachKindOfStreamIsDescribed(t *testing.T) {
	const (
		bounded = "its state is bounded"
		table   = "its state grows with the rows of the table u; to bound it, delete those that are no longer needed"
		groups  = "its state grows with the groups of all; to bound it, let quiet groups go with `expire` there"
	)
	for stream, want := range map[string][]string{
		`from: e`: {"events, under their records' Kafka keys", bounded},
		`from: e, window: {tumbling: 1h}, group_by: [k], select: {n: count(distinct v)}`: {
			"events, under the Kafka key (k)", bounded,
		},
		`from: e, window: {count: 2}, group_by: [k], select: {n: count(*)}`: {
			"events, under the Kafka key (k)",
			"its state grows with the groups that have an unfinished run; to bound it, use a window of time",
		},
		`from: e, join: {with: u, using: [id]}`: {"events, under their records' Kafka keys", table},
		`from: u`:                               {"changing rows, one for each (id), which is the Kafka key", table},
		`from: e, select: {n: count(distinct v)}`: {
			"changing rows, one at most, under a null Kafka key",
			"its state grows with the values of count(distinct); to bound it, use approx_count_distinct, or a window",
		},
		`from: all, select: {n: sum(n)}`:    {"changing rows, one at most, under a null Kafka key", bounded},
		`from: all, select: {n: max(n)}`:    {"changing rows, one at most, under a null Kafka key", groups},
		`from: recent, select: {n: max(n)}`: {"changing rows, one at most, under a null Kafka key", bounded},
		`from: all, where: n > 1`:           {"changing rows, one for each (k), which is the Kafka key", groups},
		`from: all, top: {limit: 3, order_by: n}`: {
			"changing rows, one for each (rank), which is the Kafka key", groups,
		},
		`from: e, top: {limit: 3, order_by: n}`: {
			"changing rows, one for each (rank), which is the Kafka key", bounded,
		},
		`from: e, top: {limit: 1, per: [k % 7], order_by: n}`: {
			"changing rows, one for each (part 1, rank), which is the Kafka key",
			"its state grows with the values of `per` in s; to bound it, rank a running aggregate that has `expire`",
		},
		`from: hours, window: {tumbling: 1d}, select: {n: sum(n)}`: {
			"changing rows, one for each (window_start, window_end), under a null Kafka key", bounded,
		},
		`from: recent, join: {with: all, using: [k]}`: {
			"changing rows, one for each (k), which is the Kafka key", groups,
		},
		`from: e, join: {with: f, using: [k], before: forever, after: forever}`: {
			"events, under their records' Kafka keys",
			"its state grows with every event of e; to bound it, give `before` and `after` durations",
			"its state grows with every event of f; to bound it, give `before` and `after` durations",
		},
	} {
		a, err := app.Parse("app.yaml", []byte(inputs+"{to: out, "+stream+"}"))
		if err != nil {
			t.Fatal(err)
		}
		described := Describe(a)
		var got strings.Builder
		described[len(described)-1].WriteText(&got)
		if wanted := "  s gives " + strings.Join(want, "\n    ") + "\n"; got.String() != wanted {
			t.Errorf("%s:\ngot\n%swant\n%s", stream, &got, wanted)
		}
	}
}
