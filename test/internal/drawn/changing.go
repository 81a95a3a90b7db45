package drawn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"weir/app"
)

// A changing draw chains streams that replace and withdraw rows. Each gives the columns k and v, so any can read any.

const (
	// mostRows bounds the estimate of a stream's rows, since a chain of joins multiplies them.
	mostRows                        = 600
	sourceRows, tableRows, paneRows = 24, 8, 24
)

// Changing makes up an app of changing rows, and its input.
type Changing struct {
	Draw
	step string // `consistent`, or empty
	// placed says that the source a has all the rows of a value of k in one partition.
	placed bool
}

// NewChanging returns the changing draw of a seed.
func NewChanging(seed uint64) Changing {
	d := Draw{Rand: rand.New(rand.NewPCG(seed, 2)), unit: "s", tick: 1}
	if d.IntN(8) == 0 {
		d.unit, d.origin, d.tick = "h", beforeSpring, 3600
	}
	d.varied = true // for the tables, which may then be captured
	d.tables = map[string]table{"c": d.table(), "d": d.table()}
	return Changing{Draw: d, step: d.oneOf("", "", "", "", "1#", "5#", "7#"), placed: d.IntN(5) == 0}
}

// relation is a source, a table or a stream, as one that reads it sees it.
type relation struct {
	name           string
	rows           int // an estimate
	changes, table bool
	revised        bool // panes that a window can roll up
}

// draft is a stream that the loader has yet to accept.
type draft struct {
	relation
	reads []string
	keys  []string
	to    string
}

func (s *draft) add(keys ...string) { s.keys = append(s.keys, keys...) }

// chain is the app so far.
type chain struct {
	Changing
	inputs    map[string]string // the declarations
	relations []relation
	streams   []*draft
}

// App draws up to six streams.
func (c Changing) App() string { return c.AppOf(1 + c.IntN(6)) }

// AppOf draws that many streams, and declares only the inputs that they read.
func (c Changing) AppOf(streams int) string {
	g := &chain{Changing: c, inputs: c.declarations(), relations: []relation{
		{name: "a", rows: sourceRows},
		{name: "b", rows: sourceRows},
		{name: "c", rows: tableRows, changes: true, table: true},
		{name: "d", rows: tableRows, changes: true, table: true},
	}}
	for len(g.streams) < streams {
		g.grow(g.nextKind(streams - len(g.streams)))
	}
	for _, s := range g.streams {
		if g.isRead(s.name) && g.IntN(3) == 0 {
			s.to = ""
		}
	}
	return g.spell() + c.oneOf("", "", "", "", "parallelism: 1\n", "parallelism: 3\n", "parallelism: 3\n")
}

// declarations have a delay wherever there is a watermark, as the simulator puts `idle` beside it.
func (c Changing) declarations() map[string]string {
	timeOf := func(from string) string {
		switch {
		case c.step != "" && from == "":
			return "time: {max_ahead: 1h, delay: " + c.oneOf("0s", "3#") + "}"
		case c.step != "":
			return "time: {" + from + ", delay: " + c.oneOf("0s", "3#", "20#") + "}"
		case from != "":
			return "time: {" + from + "}"
		}
		return ""
	}
	// A delete is forgotten by the wall clock, which the oracle does not model. So keep is longer than any run.
	const keep = "keep: 6h"
	placement := ""
	if c.placed {
		placement = "partitioned_by: [k]"
	}
	typed := func() string {
		return c.oneOf("", "", "", "fields: {t: timestamp, id: number, k: json, v: number, items: json}")
	}
	return map[string]string{
		"a": flow("time: {from: t, delay: "+c.oneOf("0s", "2#", "20#", "{auto: 60%, min: 0s, max: 9#}")+"}", placement),
		"b": flow("time: {from: t, delay: 1#}", typed()),
		"c": flow("key: [k]", c.tables["c"].keys(), timeOf(c.oneOf("", "from: t")), keep),
		"d": flow("key: [id]", c.tables["d"].keys(), timeOf(c.oneOf("", "from: t")), c.tables["d"].topics(), typed()),
	}
}

func (g *chain) isRead(name string) bool {
	return slices.ContainsFunc(g.streams, func(s *draft) bool { return slices.Contains(s.reads, name) })
}

func (g *chain) spell() string {
	text := "name: t\n"
	if g.step != "" {
		text += "consistent: " + g.step + "\n"
	}
	text += g.section("sources", "a", "b") + g.section("tables", "c", "d") + "streams:\n"
	for _, s := range g.streams {
		keys := slices.DeleteFunc(append(slices.Clone(s.keys), s.to), func(key string) bool { return key == "" })
		text += spellStream(s.name, keys)
	}
	return strings.ReplaceAll(text, "#", g.unit)
}

func (g *chain) section(title string, names ...string) (text string) {
	for _, name := range names {
		if g.isRead(name) {
			text += "  " + name + ": " + g.inputs[name] + "\n"
		}
	}
	if text == "" {
		return ""
	}
	return title + ":\n" + text
}

// nextKind returns what writes a stream's keys, given how many streams are still to come.
func (g *chain) nextKind(left int) func(*draft) {
	last := g.relations[len(g.relations)-1]
	if last.revised && g.IntN(2) == 0 {
		return g.rollUp
	}
	kinds := []func(*draft){
		g.mapped, g.mapped, g.aggregated, g.aggregated, g.aggregated, g.ranked, g.ranked,
		g.joined, g.joined, g.joined, g.joined, g.joinedEvents, g.joinedEvents, g.expiring, g.revisedWindow,
	}
	if left > 1 {
		kinds = append(kinds, g.revisedWindow, g.revisedWindow, g.plainEvents)
	}
	return kinds[g.IntN(len(kinds))]
}

// grow adds a stream of a kind, unless the loader refuses each try.
func (g *chain) grow(kind func(*draft)) {
	for range maxTries {
		s := &draft{relation: relation{name: fmt.Sprint("s", len(g.streams))}}
		kind(s)
		s.to = "to: " + g.sinks(s.name)
		if s.rows > mostRows {
			continue
		}
		g.streams = append(g.streams, s)
		if a, err := app.Parse("drawn.yaml", []byte(g.spell())); err == nil {
			i := slices.IndexFunc(a.Streams, func(loaded *app.Stream) bool { return loaded.Name == s.name })
			s.changes = a.Streams[i].Flow().Changes
			g.relations = append(g.relations, s.relation)
			return
		}
		g.streams = g.streams[:len(g.streams)-1]
	}
}

func anyRows(relation) bool        { return true }
func changingRows(r relation) bool { return r.changes }
func eventRows(r relation) bool    { return !r.changes }
func revisedRows(r relation) bool  { return r.revised }
func tableOnly(r relation) bool    { return r.table }

// pick prefers the latest stream that fits, so that chains grow deep.
func (g *chain) pick(fits func(relation) bool) relation {
	fitting := slices.DeleteFunc(slices.Clone(g.relations), func(r relation) bool { return !fits(r) })
	if last := fitting[len(fitting)-1]; strings.HasPrefix(last.name, "s") && !g.isRead(last.name) && g.IntN(4) > 0 {
		return last
	}
	return fitting[g.IntN(len(fitting))]
}

// from gives a stream its input, which is now and then a union with another, or unnested.
func (g *chain) from(s *draft, first, other func(relation) bool) {
	input := g.pick(first)
	s.reads, s.rows, s.revised = []string{input.name}, input.rows, input.revised
	if second := g.pick(other); second.name != input.name && g.IntN(4) == 0 {
		s.reads = append(s.reads, second.name)
		s.rows += second.rows
		s.revised = s.revised && second.revised
	}
	s.add("from: [" + strings.Join(s.reads, ", ") + "]")
	if g.IntN(6) == 0 {
		s.rows *= 2
		s.add("unnest: " + g.oneOf(
			"items as v",
			"{from: items, as: v, index: i}",
			"{from: items, as: v, index: k, outer: true}",
			"{from: items, as: other, outer: true}",
		))
	}
	s.add(g.oneOf("", "", "", "", "where: v != 3", "where: 10 / v > 1", "where: k != 'y'"))
}

func (g *chain) sinks(name string) string {
	key := g.oneOf("", "", "", "", "", "key: [k]", "key: [v]", "key: [k, v]", "key: [v, k]")
	if g.IntN(2) == 0 {
		return flow("topic: "+name, key)
	}
	var entries []string
	for _, suffix := range []string{"", "-more", "-rest"}[:1+g.IntN(2)*g.IntN(3)] {
		entries = append(entries, flow(
			"topic: "+name+suffix,
			key,
			g.oneOf("", "", "", "", "when: v > 2", "when: k = 'x'", "when: 6 / v > 1", "otherwise: true"),
			g.oneOf("", "", "", "", "", "key_format: json", "key_format: json", "key_format: int32"),
			g.oneOf(
				"",
				"",
				"",
				"",
				"",
				"cdc: debezium",
				"cdc: debezium",
				"cdc: debezium",
				"format: csv",
				"format: text",
			),
			g.oneOf("", "", "", "", "", "", "headers: {h: v}", "headers: {q: 6 / v, at: _time}", "provenance: true"),
			g.oneOf("", "", "", "", "", "", "", "compact: true", "timestamp: _time", "keep_headers: true"),
		))
	}
	return "[" + strings.Join(entries, ", ") + "]"
}
