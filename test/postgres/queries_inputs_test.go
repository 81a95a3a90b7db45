package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"weir/test/internal/brokerless"
)

// queryEpoch is when the inputs of a query begin. It is a whole minute, so windows begin there too.
var queryEpoch = time.UnixMilli(brokerless.Start).UTC().Truncate(time.Minute)

// querySeconds is how long the inputs last.
const querySeconds = 14

// queryInput is a source or a table.
type queryInput struct {
	name        string
	fields      []column
	isTable     bool
	declared    bool // it has `fields`
	uniqueTimes bool
	isRead      bool

	records  []brokerless.Record
	rows     []string // for DuckDB: all events, or a table's final rows
	versions []string // for DuckDB: all of a table's rows, each with the times between which it is valid
}

// inputs have mostly the same fields. Some are named as columns that Weir adds in its own steps.
func (d draw) inputs(partitions int) []*queryInput {
	shared := []column{{name: "id"}, {name: "k"}, {name: "v"}, {name: "s", sort: aText}}
	ofEvents := slices.Concat(shared, []column{{name: "ts", sort: aTime, isEventTime: true}})
	inputs := []*queryInput{
		{name: "e1", fields: slices.Concat(ofEvents, []column{{name: "xs", sort: aList}})},
		{name: "e2", fields: slices.Concat(ofEvents, []column{{name: "rank"}})},
		{name: "e3", fields: slices.Concat(ofEvents, []column{{name: "window_start"}})},
		{name: "t1", fields: slices.Concat(shared, []column{{name: "xs", sort: aList}}), isTable: true},
		{name: "t2", fields: slices.Concat(shared, []column{{name: "w"}}), isTable: true},
	}
	declaredInFour := d.among(0, 2, 4)
	for _, in := range inputs {
		in.declared = d.IntN(4) < declaredInFour
		if in.isTable {
			d.fillTable(in, partitions)
		} else {
			d.fillSource(in, partitions)
		}
	}
	return inputs
}

func (d draw) fillSource(in *queryInput, partitions int) {
	in.uniqueTimes = d.IntN(2) == 0
	for id, second := range d.Perm(querySeconds)[:5+d.IntN(7)] {
		if !in.uniqueTimes {
			second = d.IntN(querySeconds)
		}
		object, values := d.inputRow(in, id, second)
		record := brokerless.Record{Topic: in.name, Partition: int32(d.IntN(partitions)), JSON: object}
		in.records = append(in.records, record)
		in.rows = append(in.rows, "("+values+")")
	}
}

func (d draw) fillTable(in *queryInput, partitions int) {
	const ids = 7
	var current [ids]string
	var since [ids]int
	endVersion := func(id, second int) {
		if current[id] != "" {
			version := fmt.Sprintf("(%s, '%s', '%s')", current[id], timeAt(since[id]), timeAt(second))
			in.versions = append(in.versions, version)
		}
	}
	for second := -6; second < querySeconds; second++ {
		id := d.IntN(ids)
		endVersion(id, second)
		record := brokerless.Record{Topic: in.name, Partition: int32(id % partitions), Key: fmt.Sprint(id)}
		record.Timestamp = queryEpoch.UnixMilli() + int64(second)*1000
		current[id], since[id] = "", second
		if isLast := second == querySeconds-1; isLast || d.IntN(5) > 0 { // so some row stays
			record.JSON, current[id] = d.inputRow(in, id, second)
		}
		in.records = append(in.records, record)
	}
	for id, values := range current {
		endVersion(id, querySeconds)
		if values != "" {
			in.rows = append(in.rows, "("+values+")")
		}
	}
}

func timeAt(second int) string {
	return queryEpoch.Add(time.Duration(second) * time.Second).Format(time.RFC3339)
}

// inputRow returns one row as JSON, and as SQL's values.
func (d draw) inputRow(in *queryInput, id, second int) (object, values string) {
	var members, all []string
	for _, field := range in.fields {
		var value string
		switch {
		case field.name == "id":
			value = fmt.Sprint(id)
		case field.sort == aTime:
			value = `"` + timeAt(second) + `"`
		case field.sort == aText:
			value = d.orNull(d.word(`"a" "b" "c"`))
		case field.sort == aList:
			value = d.orNull(d.word("[] [1] [0,2] [1,1] [2,null,3]"))
		default:
			value = d.orNull(d.word("0 1 1 2 2 3"))
		}
		all = append(all, strings.ReplaceAll(value, `"`, "'"))
		if value != "null" || d.IntN(2) == 0 {
			members = append(members, fmt.Sprintf("%q:%s", field.name, value))
		}
	}
	return "{" + strings.Join(members, ",") + "}", strings.Join(all, ", ")
}

// interleaved mixes the inputs' records, and keeps the order of each.
func (d draw) interleaved(inputs []*queryInput) (records []brokerless.Record) {
	var turns []int
	for i, in := range inputs {
		turns = append(turns, slices.Repeat([]int{i}, len(in.records))...)
	}
	d.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
	taken := make([]int, len(inputs))
	for _, i := range turns {
		records = append(records, inputs[i].records[taken[i]])
		taken[i]++
	}
	return records
}

// declarations returns an app file's sources and tables. With these settings no record is late.
func declarations(inputs []*queryInput) string {
	// In Weir a time and its text are two groups, so `ts` is of one type in all sources.
	timeType := "timestamp"
	if slices.ContainsFunc(inputs, func(in *queryInput) bool { return !in.declared }) {
		timeType = "string"
	}
	types := map[valueSort]string{aNumber: "number", aText: "string", aTime: timeType, aList: "json"}
	sections := map[string]string{}
	for _, in := range inputs {
		section, keys := "sources", "time: {from: ts, delay: 1h}"
		if in.isTable {
			section, keys = "tables", "key: [id], keep: 3650d"
		}
		if in.declared {
			keys += ", fields: {" + listOf(
				in.fields,
				func(c column) string { return c.name + ": " + types[c.sort] },
			) + "}"
		}
		sections[section] += fmt.Sprintf("  %s: {%s}\n", in.name, keys)
	}
	var text string
	for _, section := range []string{"sources", "tables"} {
		if sections[section] != "" {
			text += section + ":\n" + sections[section]
		}
	}
	return text
}

// inDuckDB returns the statements that make the input there.
func (in *queryInput) inDuckDB(withVersions bool) string {
	const create = "CREATE OR REPLACE TABLE %[1]s (%s); INSERT INTO %[1]s VALUES %[3]s;\n"
	types := map[valueSort]string{aNumber: "bigint", aText: "text", aTime: "timestamp", aList: "bigint[]"}
	columns := listOf(in.fields, func(c column) string { return c.name + " " + types[c.sort] })
	script := fmt.Sprintf(create, in.name, columns, strings.Join(in.rows, ", "))
	if in.isTable && withVersions {
		columns += ", valid_from timestamp, valid_to timestamp"
		script += fmt.Sprintf(create, in.name+"_versions", columns, strings.Join(in.versions, ", "))
	}
	return script
}
