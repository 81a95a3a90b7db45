package drawn

import (
	"fmt"
	"slices"
	"strings"
)

// These write the keys of each kind of stream in a changing draw.

func (g *chain) mapped(s *draft) {
	g.from(s, changingRows, anyRows)
	s.add(g.columns(), g.oneOf("", "", "", "", "having: v != 1"))
}

func (g *chain) columns() string {
	return g.oneOf(
		"",
		"",
		"select: {k: k, v: v}",
		"select: {k: k, v: v * 2}",
		"select: {k: v % 2, v: v}",
		"select: {v: 6 / v, k: k}",
		"select: {k: k, v: v > 2}",
		"select: {id: id, k: k, v: v, items: items}",
		"select: {k: k, v: v, at: _time, p: _partition}",
		"select: {k: k, v: v, value: _key, o: _offset}",
		"select: ['*', 1 as one]",
		"select: ['* except (t)', v + 1 as v]",
	)
}

func (g *chain) aggregated(s *draft) {
	first := changingRows
	if g.IntN(4) == 0 {
		first = anyRows
	}
	g.from(s, first, anyRows)
	g.group(s)
	g.maybeTop(s)
}

func (g *chain) group(s *draft) {
	s.rows, s.revised = tableRows, false
	k := ""
	if by := g.oneOf("", "k", "k", "k", "v % 2 as k", "k, v > 2 as high"); by != "" {
		s.add("group_by: [" + by + "]")
	} else {
		k = g.oneOf("k: min(k)", `k: "'x'"`)
	}
	v := g.oneOf("sum(v)", "sum(v)", "count(*)", "avg(v)", "max(v)", "min(v)", "6 / (count(*) - 2)", "last(v)")
	s.add(
		"select: "+flow(
			k,
			"v: "+v,
			g.oneOf("", "n: count(*)"),
			g.oneOf("", `x: "`+g.aggregate()+`"`, `x: "`+g.newAggregate()+`"`),
			g.oneOf("", "", "items: collect(v)", "items: collect_set(v)"),
		),
		g.oneOf("", "", "", "having: count(*) > 1", "having: count(*) % 2 = 1", "having: 6 / v > 1"),
	)
}

func (g *chain) expiring(s *draft) {
	g.from(s, eventRows, eventRows)
	g.group(s)
	s.add("expire: "+g.oneOf("1#", "3#", "8#"), g.oneOf("", "", "late: drop"))
	g.maybeTop(s)
}

func (g *chain) ranked(s *draft) {
	g.from(s, anyRows, anyRows)
	s.add(g.columns())
	g.top(s)
}

func (g *chain) maybeTop(s *draft) {
	if g.IntN(6) == 0 {
		g.top(s)
	}
}

func (g *chain) top(s *draft) {
	s.rows, s.revised = min(s.rows, paneRows), false
	s.add(fmt.Sprintf(
		"top: {limit: %s, per: [%s], order_by: '%s'}",
		g.oneOf("1", "1", "2", "3", "20"),
		g.oneOf("", "", "k", "k", "v > 2", "k, 6 / v > 1", "window_start"),
		g.oneOf("v", "v desc", "v desc nulls first", "k desc, v", "k", "6 / v", "_time desc"),
	))
}

func (g *chain) revisedWindow(s *draft) {
	g.from(s, eventRows, eventRows)
	g.group(s)
	window, late := g.window()
	onGrid := !slices.ContainsFunc([]string{"session", "sliding", "count"}, func(kind string) bool {
		return strings.HasPrefix(window, kind)
	})
	if onGrid && g.IntN(4) > 0 {
		late = "{do: correct, within: " + g.oneOf("2#", "6#", "40#") + "}"
	}
	if !strings.Contains(late, "correct") || g.step == "" && g.IntN(4) == 0 {
		window += ", early: 20ms"
	}
	s.add("window: {"+window+"}", "late: "+late)
	s.rows, s.revised = paneRows, onGrid
	g.maybeTop(s)
}

func (g *chain) rollUp(s *draft) {
	g.from(s, revisedRows, revisedRows)
	g.group(s)
	window := g.oneOf("tumbling: 5s", "tumbling: 10s", "tumbling: 14s, offset: 3s")
	if g.unit == "h" {
		window = g.oneOf("tumbling: 1d", "tumbling: 6h", "calendar: week", "calendar: month") +
			g.oneOf("", ", zone: Europe/Berlin")
	}
	s.add("window: {" + window + g.oneOf("", "", "", "", ", early: 20ms") + "}")
	s.rows, s.revised = paneRows, true
	g.maybeTop(s)
}

// plainEvents gives events that are not a source's: panes, or rows that a dedup has passed.
func (g *chain) plainEvents(s *draft) {
	g.from(s, eventRows, eventRows)
	if g.IntN(4) == 0 {
		s.add("dedup: {within: 4#, by: [_topic, _partition, k]}") // such a key cannot race with itself
		return
	}
	g.group(s)
	window, _ := g.window()
	s.add("window: {" + window + "}")
	s.rows = paneRows
	g.maybeTop(s)
}

// joined joins the current rows of two sides, of which at least one changes.
func (g *chain) joined(s *draft) {
	left, right, asOf := changingRows, anyRows, ""
	if g.IntN(4) == 0 {
		left, right, asOf = eventRows, changingRows, "as_of: false"
	}
	g.from(s, left, anyRows)
	with := g.pick(right)
	if !with.table {
		asOf = ""
	}
	using := g.oneOf("[k]", "[k]", "[k]", "[k]", "[v]", "[k, v]", "{v: k}", "{v: id}", "[id]", "{6 / v: v}")
	g.join(s, with, "using: "+using, asOf)
}

// joinedEvents joins events within an interval, with no bound, or with a table as of their time.
func (g *chain) joinedEvents(s *draft) {
	g.from(s, eventRows, eventRows)
	if g.IntN(4) == 0 {
		with := g.pick(tableOnly)
		g.join(s, with, "using: "+map[string]string{"c": "[k]", "d": "{v: id}"}[with.name])
		return
	}
	g.join(
		s,
		g.pick(eventRows),
		"using: "+g.oneOf("[k]", "[k]", "[k, v]", "[v]", "{6 / v: v}"),
		"before: "+g.oneOf("forever", "forever", "0s", "1#", "3#"),
		"after: "+g.oneOf("forever", "forever", "0s", "2#", "2#"),
	)
}

// join adds a join and what follows it. An @ stands for the right side's name.
func (g *chain) join(s *draft, with relation, keys ...string) {
	kind := g.oneOf("inner", "inner", "left", "left", "right", "full", "full", "semi", "anti")
	on := g.oneOf("", "", "", "on: v <= @.v", "on: v != @.v", "on: 6 / @.v > v", "on: v > 0")
	s.reads = append(s.reads, with.name)
	s.revised = false
	s.add("join: " + flow(append(keys, "with: @", "type: "+kind, on)...))
	leftOnly := kind == "semi" || kind == "anti"
	if !leftOnly {
		s.rows = s.rows * max(with.rows, 4) / 4
	}
	switch {
	case s.rows <= mostRows && g.IntN(4) == 0:
		g.group(s)
		if i := indexOf(s.keys, "select"); !leftOnly && g.IntN(2) == 0 {
			s.keys[i] = strings.ReplaceAll(s.keys[i], "(v", "(@.v")
		}
	case leftOnly:
		s.add(g.columns())
	default:
		s.add(g.oneOf(
			"",
			"select: {k: k, v: v, w: @.v}",
			"select: {k: k, v: @.v}",
			"select: {k: @.k, v: v + @.v}",
			`select: {k: k, v: "coalesce(v, 0) - coalesce(@.v, 0)"}`,
			"select: {k: k, v: v, items: @.items, at: _time}",
		))
	}
	if s.rows <= mostRows {
		g.maybeTop(s)
	}
	for i, key := range s.keys {
		s.keys[i] = strings.ReplaceAll(key, "@", with.name)
	}
}
