package drawn

import (
	"bytes"
	"fmt"
	"slices"

	"weir/internal/data/row"
)

// Input is that of the draw's app.
// The table c has every oddity of a log, and d more rows, which change as a database's would.
func (c Changing) Input(partitions map[string]int, write func(topic string, partition int32, r row.Record)) {
	for _, topic := range []string{"a", "b"} {
		for i := range c.IntN(2 * sourceRows) {
			r := row.Record{Timestamp: WallClock, Key: []byte(c.oneOf("p", "q")), Value: c.record(i)}
			if c.IntN(12) > 0 {
				r.Value = []byte(c.version(i, c.IntN(4)))
			}
			if c.IntN(4) == 0 {
				r.Headers = []row.Header{{Name: "trace", Value: []byte(c.oneOf("abc", "def"))}}
			}
			partition := c.IntN(partitions[topic])
			if topic == "a" && c.placed {
				partition = placeOf(r.Value) % partitions[topic]
			}
			write(topic, int32(partition), r)
		}
	}
	for _, r := range c.tableRecords(c.tables["c"], partitions["c"]) {
		write("c", r.partition, r.Record)
	}
	for _, topic := range []string{"d", "f"} {
		for _, r := range c.versions(c.tables["d"], partitions[topic]) {
			write(topic, r.partition, r.Record)
		}
	}
}

// placeOf is the same for all records with one value of k.
func placeOf(record []byte) int {
	return 1 + slices.IndexFunc([]string{`"k":"x"`, `"k":"y"`}, func(k string) bool {
		return bytes.Contains(record, []byte(k))
	})
}

// versions draws updates, repeats of them, deletes also of unknown rows, and rows that move to another partition.
func (c Changing) versions(t table, partitions int) (records []placedRecord) {
	for tick := range c.IntN(2 * sourceRows) {
		id := c.IntN(tableRows + 2)
		r := placedRecord{partition: int32(id % partitions)}
		r.Key = t.wrap(fmt.Sprintf(`{"id":%d}`, id))
		r.Timestamp = 1000 * int64(c.origin+c.tick*(tick+c.IntN(3)))
		if c.IntN(8) == 0 {
			r.partition = int32(c.IntN(partitions))
		}
		before := c.oneOf("null", fmt.Sprintf(`{"id":%d}`, id))
		switch kind := c.IntN(12); {
		case kind == 0 && len(records) > 0:
			r = records[max(0, len(records)-1-c.IntN(3))]
		case kind < 3 && t.format == debezium && c.IntN(3) > 0:
			r.Value = c.event(t, tick, "d", before, "null")
		case kind < 3:
		case t.format != debezium:
			r.Value = []byte(c.version(tick, id))
		case kind == 3: // ends one row and begins another
			r.Value = c.event(t, tick, "u", before, c.version(tick, c.IntN(tableRows)))
		default:
			r.Value = c.event(t, tick, c.oneOf("c", "r", "u", "u"), before, c.version(tick, id))
		}
		records = append(records, r)
	}
	return records
}

// version has mostly plain values, or few rows would get through a chain of streams.
func (c Changing) version(tick, id int) string {
	k := c.oneOf(`"x"`, `"x"`, `"y"`, `"z"`, "1")
	if c.IntN(6) == 0 {
		k = c.key()
	}
	v := c.oneOf("0", "1", "1", "2", "3", "3.0", "5", "0.10")
	if c.IntN(6) == 0 {
		v = c.value()
	}
	return fmt.Sprintf(`{"t":%s,"id":%d,"k":%s,"v":%s,"items":%s}`, c.time(tick), id, k, v, c.items())
}
