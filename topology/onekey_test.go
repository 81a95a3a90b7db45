package topology

import "testing"

func TestOnlyAShuffleWithOneKeyGetsOnePartition(t *testing.T) {
	const head = "name: t\nsources: {a: {time: {from: t}}, b: {time: {from: t}}}\n" +
		"tables: {u: {key: [id]}}\nstreams:\n  s: "
	for _, c := range []struct {
		stream, step string
		want         int
	}{
		{"{from: a, select: {n: count(*)}, to: o}", "s", 1},
		{"{from: a, group_by: [k], select: {n: count(*)}, to: o}", "s", 4},
		{"{from: a, group_by: [1 + 1 as one], select: {n: count(*)}, to: o}", "s", 1},
		{"{from: a, group_by: [_partition + 1 as p], select: {n: count(*)}, to: o}", "s", 4},
		{"{from: u, select: {n: count(*)}, to: o}", "s", 1},
		{"{from: u, select: {n: count(*)}, to: o}", "s.rows", 4},
		{"{from: u, top: {order_by: [v], limit: 3}, to: o}", "s.top", 1},
		{"{from: u, top: {per: [k], order_by: [v], limit: 3}, to: o}", "s.top", 4},
		{"{from: a, over: {}, select: {n: lag(v)}, to: o}", "s", 1},
		{"{from: a, over: {per: [k]}, select: {n: lag(v)}, to: o}", "s", 4},
		{"{from: a, join: {with: b, using: {'1': '1'}, before: 1s, after: 1s}, to: o}", "s.join", 1},
		{"{from: a, join: {with: u, using: {'1': id}}, to: o}", "s.join", 4},
	} {
		p := plan(t, head+c.stream, map[string]int{"a": 4, "b": 4, "u": 4})
		if stage := p.StageOf(p.App.ShuffleTopic(c.step)); stage == nil || stage.Tasks != c.want {
			t.Errorf("%s of %s has the stage %+v; want %d tasks", c.step, c.stream, stage, c.want)
		}
	}
}
