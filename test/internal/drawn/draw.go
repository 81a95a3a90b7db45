// Package drawn makes up apps and their input, and holds what an engine made of them against the oracle.
package drawn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"weir/internal/data/row"
)

// WallClock is the time, in milliseconds, at which a drawn app runs.
const WallClock = 1_800_000_000_000

// These days end with a change of the clocks, in Europe in 2025.
const beforeSpring, beforeAutumn = 1743206400, 1761350400

// Draw makes up an app and its input.
type Draw struct {
	*rand.Rand
	// Times are counted in ticks from origin: seconds, or hours across a change of the clocks.
	unit         string
	origin, tick int
	tables       map[string]table
	variety
}

// New returns the draw of a seed.
func New(seed uint64) Draw {
	random := rand.New(rand.NewPCG(seed, 0))
	d := Draw{Rand: random, unit: "s", tick: 1}
	// A generator of its own leaves the plain draws what they would be without the others.
	varied := rand.New(rand.NewPCG(seed, 1)).IntN(2) == 0
	if random.IntN(6) == 0 || varied && random.IntN(5) == 0 {
		d = Draw{Rand: random, unit: "h", origin: []int{beforeSpring, beforeAutumn}[random.IntN(2)], tick: 3600}
	}
	if varied {
		d.variety = d.drawVariety()
	}
	d.tables = map[string]table{"c": d.table(), "d": d.table()}
	return d
}

func (d Draw) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// Partitions draws the partition counts of the input topics.
func (d Draw) Partitions() map[string]int {
	partitions := map[string]int{"a": 1 + d.IntN(3), "b": 1 + d.IntN(2), "c": 1 + d.IntN(2), "d": 1 + d.IntN(2)}
	if d.varied {
		partitions["e"], partitions["f"] = 1+d.IntN(2), 1
	}
	return partitions
}

// App draws streams that all give the columns k and v, so that any can read any. A # stands for the unit of time.
func (d Draw) App() string {
	text := "name: t\n" + d.oneOf("", "", "parallelism: 3") + "\n" + d.inputs() + "streams:\n"
	readable := []string{"a", "b"}
	for i := range 1 + d.IntN(4) {
		name := fmt.Sprint("s", i)
		if opener := d.opener(); i == 0 && opener != nil {
			text += spellStream(name, append(opener, "to: "+name))
			readable[1] = name
			continue
		}
		keys, revises := d.view(), true
		if d.IntN(10) > 0 {
			keys, revises = d.events(readable)
		}
		keys = append(
			keys,
			"to: {topic: "+name+d.oneOf("", "", ", provenance: true")+"}",
			d.oneOf("", "", "where: v != 3", "where: 10 / v > 1"),
		)
		if d.varied {
			keys = d.vary(text, name, keys)
		}
		text += spellStream(name, keys)
		if !revises {
			readable = append(readable, name)
		}
	}
	return strings.ReplaceAll(text, "#", d.unit)
}

func spellStream(name string, keys []string) string {
	return "  " + name + ":\n    " + strings.Join(keys, "\n    ") + "\n"
}

func (d Draw) inputs() string {
	if d.varied {
		return d.variedInputs()
	}
	return fmt.Sprintf(`sources:
  a: {time: {from: t, delay: %s}}
  b: {time: {from: t, delay: 1#}, %s}
tables:
  c: {key: [k], format: %s, time: {from: t}, keep: 6#}
  d: {key: [k], format: %s, %s}
`, d.oneOf("0s", "2#", "20#"), d.oneOf("", "", "fields: {t: timestamp, k: json, v: number}"),
		d.tables["c"].format, d.tables["d"].format, d.oneOf("", "time: {from: t}"))
}

func (d Draw) view() []string {
	keys := []string{"from: " + d.oneOf("c", "d")}
	if with := d.oneOf("", "c", "d", "d"); with != "" {
		keys = append(
			keys,
			fmt.Sprintf(
				"join: {with: %s, using: {%s: k%s}, type: %s}",
				with,
				d.oneOf("v", "v", "k", "v % 2"),
				d.oneOf("", "", ", t > 0: t > 0, '1': '1'"),
				d.oneOf("inner", "left"),
			),
			d.oneOf("", "select: {k: k, v: v, other: "+with+".v * 2}"),
		)
	}
	return keys
}

func (d Draw) events(readable []string) (keys []string, revises bool) {
	from := slices.Compact([]string{d.oneOf(readable...), d.oneOf(readable[len(readable)-1], d.oneOf(readable...))})
	keys, revises = d.stream()
	keys = append(keys, "from: ["+strings.Join(from, ", ")+"]")
	if d.IntN(5) == 0 {
		// A key with the partition in it cannot race with itself.
		keys = append(
			keys,
			"dedup: {within: 4#, by: ["+d.oneOf(
				"k, v",
				"_topic, _partition, k",
				"_topic, _partition, 6 / v",
				"_topic, _partition",
			)+"]}",
		)
	}
	if d.IntN(3) > 0 {
		return keys, revises
	}
	with := d.oneOf("c", "d")
	join := "using: " + d.oneOf("[k]", "[k]", "{v: k}", "[k, v]") + ", type: " + d.oneOf("inner", "left")
	if d.IntN(3) > 0 {
		with = d.oneOf(readable...)
		join = fmt.Sprintf("using: %s, type: %s, before: %s, after: %s", d.oneOf("[k, v]", "[v]", "{v + 1: v}", "[k]"),
			d.oneOf("inner", "left", "right", "full"), d.oneOf("0s", "1#"), d.oneOf("0s", "2#"))
	}
	// Half of the aggregates and columns are then over the right side.
	for i, key := range keys {
		if strings.HasPrefix(key, "select") && d.IntN(2) == 0 {
			keys[i] = strings.NewReplacer("(v", "("+with+".v", "v: v", "v: "+with+".v").Replace(key)
		}
	}
	return append(keys, "join: {with: "+with+", "+join+"}"), revises
}

func (d Draw) stream() (keys []string, revises bool) {
	if d.IntN(5) == 0 {
		return []string{d.oneOf("", "select: {k: k, v: v * 2}", "select: {k: _partition, v: v}")}, false
	}
	keys = []string{
		"group_by: [" + d.oneOf("k", "k", "v % 2 as k", "k, v > 4 as high") + "]",
		fmt.Sprintf(
			"select: {v: '%s', n: count(*), x: '%s', y: '%s'}",
			d.oneOf(
				"sum(v)",
				"avg(v)",
				"max(v)",
				"count(v) filter (where v > 2)",
				"6 / (count(*) - 2)",
				"last(v)",
			),
			d.aggregate(),
			d.aggregate(),
		),
	}
	having := d.oneOf("", "", "having: n > 1")
	if d.IntN(10) == 0 {
		return append(keys, having), true
	}
	window, late := d.window()
	if d.IntN(6) == 0 {
		window += ", early: 20ms"
	}
	keys = append(keys, "window: {"+window+"}", "late: "+late)
	if strings.Contains(window, "early") || strings.Contains(late, "correct") {
		return keys, true
	}
	if d.IntN(4) == 0 {
		keys = append(
			keys,
			fmt.Sprintf(
				"top: {limit: %d, per: [%s], order_by: '%s'}",
				1+d.IntN(3),
				d.oneOf("", "", "n > 1"),
				d.oneOf("n desc", "v, n desc", "x desc nulls first", "4 / (n - 2)"),
			),
		)
	}
	return append(keys, having), false
}

func (d Draw) aggregate() string {
	return d.oneOf(
		"min(k)",
		"count(distinct v)",
		"count(distinct k)",
		"variance(v)",
		"stddev(v) filter (where v < 9)",
		"bool_or(v = 1)",
		"bool_and(v != 0)",
		"first(v)",
		"last(k)",
		"collect(v)",
		"collect(k) filter (where v = 1)",
		"approx_count_distinct(v)",
		"approx_percentile(v, 0.7)",
	)
}

func (d Draw) window() (window, late string) {
	lates := []string{"route", "route", "drop", "{do: correct, within: 6#}"}
	switch kind := d.IntN(6); {
	case kind < 2:
		window = d.oneOf("session: 2#", "session: 4#, max: 7#", "sliding: 5#", "sliding: 1#", "count: 3", "count: 1")
		return window, d.oneOf(lates[:3]...)
	case d.unit == "h":
		window = d.oneOf(
			"tumbling: 1d",
			"tumbling: 1d, offset: 2h30m",
			"tumbling: 2h",
			"tumbling: 1h",
			"cumulate: 1d, every: 5h",
			"hopping: 2d, every: 1d",
		)
		window += ", zone: " + d.oneOf("Europe/Berlin", "Europe/London", "Asia/Kolkata")
	default:
		window = d.oneOf(
			"tumbling: 5s",
			"tumbling: 7s, offset: 2s",
			"hopping: 10s, every: 3s",
			"hopping: 12s, every: 2s, offset: 1s",
			"hopping: 2s, every: 5s",
			"cumulate: 12s, every: 3s",
			"cumulate: 10s, every: 4s, offset: 3s",
		)
	}
	if strings.HasPrefix(window, "tumbling") {
		lates = append(lates, "next_window")
	}
	return window, d.oneOf(lates...)
}

// Input draws the records of each topic, in order and without their offsets.
type Input func(partitions map[string]int, write func(topic string, partition int32, r row.Record))

// Input is that of the draw's app.
func (d Draw) Input(partitions map[string]int, write func(topic string, partition int32, r row.Record)) {
	if d.varied {
		d.variedInput(partitions, write)
		return
	}
	for _, topic := range []string{"a", "b"} {
		for i := range d.IntN(150) {
			write(
				topic,
				int32(d.IntN(partitions[topic])),
				row.Record{Timestamp: WallClock, Key: []byte(d.oneOf("p", "q")), Value: d.record(i / 2)},
			)
		}
	}
	for _, topic := range []string{"c", "d"} {
		for _, r := range d.tableRecords(d.tables[topic], partitions[topic]) {
			write(topic, r.partition, r.Record)
		}
	}
}

// Rise draws a watermark to which idleness raises one.
func (d Draw) Rise(from int64) int64 {
	return max(from, int64(d.origin)*1000) + int64(d.IntN(5*d.tick))*1000
}

func (d Draw) record(tick int) []byte {
	switch d.IntN(40) {
	case 0:
		return nil
	case 1:
		return []byte(d.oneOf(`{"k":`, `{"k":1}`, `{"t":9e10}`))
	}
	return fmt.Appendf(nil, `{"t":%s,"k":%s,"v":%s}`, d.time(tick), d.key(), d.value())
}

func (d Draw) time(tick int) string {
	return fmt.Sprintf("%d.%d", d.origin+d.tick*(tick-d.IntN(1+d.IntN(15))), d.IntN(2)*999)
}

func (d Draw) key() string {
	return d.oneOf(`"x"`, `"x"`, `"x"`, `"y"`, `1`, `1.0`, `"1"`, `null`, `true`, `{"a":1}`)
}

func (d Draw) value() string {
	return d.oneOf(`0`, `1`, `3`, `5`, `0.1`, `2.50`, `"7"`, `"lots"`, `null`, `9223372036854775807`, `-4`)
}
