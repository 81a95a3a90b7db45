package drawn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"weir/internal/data/row"
)

// RowByRow makes up an app with an over, a match or a process, and its input. Each stream gives the columns k and v,
// so any can read any.
type RowByRow struct {
	Draw
	// placed says that the source a has all the rows of a value of k in one partition.
	placed bool
}

// NewRowByRow returns the row-by-row draw of a seed.
func NewRowByRow(seed uint64) RowByRow {
	d := Draw{Rand: rand.New(rand.NewPCG(seed, 3)), unit: "s", tick: 1}
	if d.IntN(6) == 0 {
		d.variety = d.drawVariety()
	}
	d.tables = map[string]table{"c": d.table(), "d": d.table()}
	return RowByRow{Draw: d, placed: !d.varied && d.IntN(5) < 2}
}

// App draws up to four streams.
func (r RowByRow) App() string { return r.AppOf(1 + r.IntN(4)) }

// AppOf draws that many streams. The first or the second goes row by row, and each other one may.
func (r RowByRow) AppOf(streams int) string {
	text := "name: t\n" + r.oneOf("", "", "", "parallelism: 3\n") + r.oneOf("", "", "", "", "", "consistent: 5#\n") +
		functions + r.declarations() + "streams:\n"
	readable := []string{"a"}
	if !r.placed || r.IntN(3) == 0 {
		readable = []string{"b", "a"}
	}
	if opener := r.opener(); opener != nil {
		text += spellStream("opened", opener)
		readable[0] = "opened"
	}
	surely := r.IntN(min(streams, 2))
	for i := 0; i < streams; {
		name := fmt.Sprint("s", i)
		keys, changes := r.neighbour(readable)
		if i == surely || r.IntN(3) == 0 {
			keys, changes = r.rowByRow(readable)
		}
		keys = append(keys, "to: {topic: "+name+r.oneOf("", "", ", provenance: true")+"}")
		if r.IntN(6) == 0 && !changes && indexOf(keys, "group_by") < 0 {
			keys = r.withSinks(name, keys)
		}
		longer := text + spellStream(name, keys)
		if !r.loads(longer) {
			continue
		}
		text = longer
		if !changes {
			readable = append(readable, name)
		}
		i++
	}
	return strings.ReplaceAll(text, "#", r.unit)
}

func (r RowByRow) declarations() string {
	if r.varied {
		return r.variedInputs()
	}
	placed := ""
	if r.placed {
		placed = "partitioned_by: [k]"
	}
	return fmt.Sprintf(
		"sources:\n  a: %s\n  b: %s\ntables:\n  c: %s\n  d: %s\n",
		flow(
			"time: {from: t, delay: "+r.oneOf("0s", "2#", "6#", "20#")+"}",
			placed,
			r.oneOf("", "", "", "key_format: json"),
		),
		flow("time: {from: t, delay: 3#}", r.oneOf("", "fields: {t: timestamp, k: json, v: number, items: json}")),
		flow("key: [k]", "format: "+r.tables["c"].format, "time: {from: t}", "keep: 6#"),
		flow("key: [k]", "format: "+r.tables["d"].format),
	)
}

// facts are columns that show what a row has kept of its record.
const facts = `key: _key, o: _offset, at: _time, topic: _topic, h: "header('trace')"`

// neighbour draws a stream of another kind.
func (r RowByRow) neighbour(readable []string) (keys []string, changes bool) {
	if r.IntN(3) > 0 {
		return r.events(readable)
	}
	return []string{
		"from: " + readable[len(readable)-1],
		r.oneOf("", "where: v != 3", "unnest: items as v", "dedup: {within: 2#, by: [k, v]}"),
		r.oneOf("", "select: {k: k, v: v, items: items}", "select: {k: k, v: v, "+facts+"}"),
	}, false
}

func (r RowByRow) rowByRow(readable []string) (keys []string, changes bool) {
	keys = r.before(readable)
	switch r.IntN(7) {
	case 0, 1, 2:
		keys = append(keys, r.over()...)
	case 3, 4:
		keys = append(keys, r.match()...)
	default:
		keys = append(keys, r.process()...)
	}
	if r.IntN(12) == 0 {
		return append(keys, "top: {limit: 2, per: [k], order_by: '"+r.oneOf("v desc", "_time desc")+"'}"), true
	}
	return keys, false
}

// before draws the keys that apply ahead of an over, a match or a process.
func (r RowByRow) before(readable []string) []string {
	from := []string{readable[len(readable)-1]}
	if r.IntN(4) == 0 {
		from = slices.Compact(append(from, r.oneOf(readable...)))
	}
	keys := []string{
		"from: [" + strings.Join(from, ", ") + "]",
		r.oneOf("", "", "", "where: v != 3", "where: 10 / v > 1", "where: halved(v) != 1"),
		r.oneOf("", "", "", "late: drop"),
	}
	switch r.IntN(14) {
	case 0:
		keys = append(keys, "dedup: {within: 2#, by: ["+r.oneOf("k, v", "k, t, v", "_topic, _partition, k")+"]}")
	case 1, 2:
		keys = append(keys, "unnest: "+r.oneOf("items as v", "{from: items, as: other, outer: true}"))
	case 3:
		keys = append(keys, "join: {with: c, using: [k], type: "+r.oneOf("inner", "left")+"}")
	case 4, 5:
		keys = append(keys, fmt.Sprintf(
			"join: {with: %s, using: [k], type: %s, before: %s, after: %s}", r.oneOf(append(readable, "b")...),
			r.oneOf("inner", "left", "full", "semi"), r.oneOf("0s", "1#"), r.oneOf("0s", "1#"),
		))
	}
	return keys
}

func (r RowByRow) per() string {
	return "per: [" + r.oneOf("k", "k", "k", "k", "k", "", "k, v > 1", "6 / v > 1") + "]"
}

func (r RowByRow) over() []string {
	wait := ""
	if r.placed && r.IntN(2) == 0 {
		wait = "wait: false"
	}
	over := flow(
		r.per(),
		r.oneOf("", "last: 1#", "last: 3#", "last: 20#", "rows: 1", "rows: 3", "rows: 11"),
		r.oneOf("", "", "expire: 1#", "expire: 3#"),
		wait,
	)
	columns := []string{"k: k", "v: " + quoted(r.oneOf("v", "v", "sum(v)", "count(*)", "lag(v)", "6 / (count(*) - 2)"))}
	for i := range r.IntN(4) {
		columns = append(columns, fmt.Sprintf("x%d: %s", i, quoted(r.ofOtherRows())))
	}
	selected := "select: " + flow(columns...)
	if r.IntN(5) == 0 {
		selected = "select: ['*', " + quoted(r.ofOtherRows()+" as x") + "]"
	}
	return []string{
		"over: " + over,
		selected,
		r.oneOf("", "", "", "having: count(*) > 1", "having: v != 1", "having: 6 / lag(v) > 1"),
	}
}

func quoted(text string) string { return `"` + text + `"` }

func (r RowByRow) ofOtherRows() string {
	switch r.IntN(4) {
	case 0:
		return r.aggregate()
	case 1:
		return r.newAggregate()
	case 2:
		return r.oneOf("count(*)", "avg(v)", "max(v)", "sum(6 / v)", "sum(halved(v))", "collect(_offset)", "last(_key)")
	}
	return r.oneOf(
		"row_number()", "row_number()", "lag(v)", "lag(v, 3)", "lag(6 / v, 0)", "lag(k, 2, 6 / v)", "lag(6 / v)",
		"lag(_time)", "lag(_offset, 1, -1)", "lag(_change.op)", "lag(header('trace'))",
		"try(v - lag(v))",
	)
}

// Input is that of the draw's app. Its keys are few and its times close, so that rows meet and tie.
func (r RowByRow) Input(partitions map[string]int, write func(topic string, partition int32, record row.Record)) {
	if r.varied {
		r.variedInput(partitions, write)
		return
	}
	for _, topic := range []string{"a", "b"} {
		perTick := 1 + r.IntN(4)
		for i := range r.IntN(120) {
			key := r.IntN(8)
			partition := r.IntN(partitions[topic])
			if r.placed && topic == "a" {
				partition = keyPlaces[key] % partitions[topic]
			}
			value := fmt.Appendf(
				nil,
				`{"t":%s,"k":%s,"v":%s,"items":%s}`,
				r.closeTime(i/perTick),
				fewKeys[key],
				r.smallValue(),
				r.items(),
			)
			record := row.Record{Timestamp: WallClock, Key: []byte(r.oneOf("7", "8")), Value: value}
			write(topic, int32(partition), record)
		}
	}
	for _, topic := range []string{"c", "d"} {
		for _, record := range r.tableRecords(r.tables[topic], partitions[topic]) {
			write(topic, record.partition, record.Record)
		}
	}
}

// Keys that are equal have one place.
var (
	fewKeys   = []string{`"x"`, `"x"`, `"x"`, `"x"`, `"y"`, `1`, `1.0`, `null`}
	keyPlaces = []int{0, 0, 0, 0, 1, 2, 2, 1}
)

func (r RowByRow) closeTime(tick int) string {
	if r.IntN(3) == 0 {
		tick -= r.IntN(6)
	}
	return fmt.Sprint(tick, r.oneOf("", "", ".5", ".999"))
}

func (r RowByRow) smallValue() string {
	if r.IntN(8) == 0 {
		return r.value()
	}
	return fmt.Sprint(r.IntN(5))
}
