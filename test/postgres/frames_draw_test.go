package postgres

import (
	"fmt"
	"strconv"

	"weir/test/internal/brokerless"
)

const frameDelay = 3000 // milliseconds

// frameCase is a stream with `over`, and its input.
type frameCase struct {
	last, expire int // in milliseconds, or 0 for none
	rows         int // or 0 for none
	atOnce       bool
	columns      []frameColumn

	partitions, commitEvery int
	input                   []frameRow // in the order of reading
}

// frameRow has its values as text that is both JSON and SQL, except for the quotes of word.
type frameRow struct {
	partition       int32
	time            int64
	key, x, y, keep string
	word            string // empty for null
}

// frameColumn is an expression in both languages. In the SQL of an aggregate, ORDER stands for the order of the rows.
type frameColumn struct {
	weir, sql string
	index     string // into the list that sql gives, as DuckDB's first and last take no filter in a window
	byPlace   bool   // it ignores the frame
	inexact   bool   // DuckDB computes it in floats
}

var frameAggregates = []frameColumn{
	{weir: "count(*)"},
	{weir: "count(*) filter (where keep)"},
	{weir: "count(x)"},
	{weir: "count(distinct y)"},
	{weir: "count(distinct word)"},
	{weir: "sum(x)"},
	{weir: "sum(x * y) filter (where keep)"},
	{weir: "avg(x)", inexact: true},
	{weir: "min(x)"},
	{weir: "max(x)"},
	{weir: "min(word)"},
	{weir: "max(word) filter (where keep)"},
	{weir: "min_by(x, y)", sql: "list(x order by y, ORDER) filter (where x + y is not null)", index: "[1]"},
	{weir: "max_by(x, y)", sql: "list(x order by y, ORDER) filter (where x + y is not null)", index: "[-1]"},
	{weir: "first(x)", sql: "list(x order by ORDER) filter (where x is not null)", index: "[1]"},
	{weir: "last(word)", sql: "list(word order by ORDER) filter (where word is not null)", index: "[-1]"},
	{weir: "collect(x)", sql: "list(x order by ORDER) filter (where x is not null)"},
	{weir: "collect_set(y)", sql: "list(distinct y order by y) filter (where y is not null)"},
	{weir: "string_agg(word, '-')", sql: "string_agg(word, '-' order by ORDER)"},
	{weir: "histogram(word)"},
	{weir: "median(x)", sql: "median(x::double)", inexact: true},
	{weir: "percentile(x, 0.9)", sql: "quantile_cont(x::double, 0.9)", inexact: true},
	{weir: "variance(x)", inexact: true},
	{weir: "stddev(x)", inexact: true},
	{weir: "var_pop(x)", inexact: true},
	{weir: "stddev_pop(x)", inexact: true},
	{weir: "covar_samp(y, x)", inexact: true},
	{weir: "covar_pop(y, x)", inexact: true},
	{weir: "corr(y, x)", inexact: true},
	{weir: "bool_or(keep)"},
	{weir: "bool_and(keep)"},
	{weir: "bit_and(y)"},
	{weir: "bit_or(y)"},
	{weir: "bit_xor(y)"},
}

var frameLags = []frameColumn{
	{weir: "row_number()", byPlace: true},
	{weir: "lag(x)", byPlace: true},
	{weir: "lag(word, 2)", byPlace: true},
	{weir: "lag(y, 1, -99)", byPlace: true},
	{weir: "lag(x + y, 3, x)", byPlace: true},
	{weir: "lag(id, 20, -id)", byPlace: true},
}

func (d draw) among(choices ...int) int { return choices[d.IntN(len(choices))] }

func (d draw) frameCase() frameCase {
	c := frameCase{
		atOnce:      d.IntN(3) == 0,
		expire:      d.among(0, 0, 0, 5000, 8000),
		partitions:  d.among(1, 2, 4),
		commitEvery: d.among(1, 7, 1000),
	}
	switch d.IntN(5) {
	case 0, 1:
		c.last = d.among(1, 1000, 2000, 5000, 60000)
	case 2, 3:
		c.rows = d.among(1, 2, 3, 10, 70)
	}

	// What a key keeps depends on its columns, so each case has only some.
	for _, i := range d.Perm(len(frameAggregates))[:d.among(1, 3, 12)] {
		c.columns = append(c.columns, frameAggregates[i])
	}
	for _, i := range d.Perm(len(frameLags))[:d.among(0, 1, 3)] {
		c.columns = append(c.columns, frameLags[i])
	}
	c.input = d.frameRows(c.partitions, c.atOnce)
	return c
}

// frameRows puts most times on whole seconds, so that many are equal, or on the edge of a frame or of the delay.
func (d draw) frameRows(partitions int, partitionedByKey bool) []frameRow {
	rows := make([]frameRow, d.among(10, 60, 60, 200))
	keys := d.among(1, 2, 5)
	clock := int64(brokerless.Start)
	for i := range rows {
		clock += int64(d.among(0, 0, 0, 1000, 1000, 1000, 2000, 5000))
		behind := d.among(0, 0, 0, 1, 999, 1000, 2000, frameDelay)
		key := d.IntN(keys)
		rows[i] = frameRow{
			partition: int32(d.IntN(partitions)),
			time:      clock - int64(behind),
			key:       []string{"0", "null", "2", "3", "4"}[key],
			x:         d.orNull(fmt.Sprintf("%d.%02d", d.IntN(41)-20, d.among(0, 10, 25, 99))),
			y:         d.orNull(strconv.Itoa(d.IntN(8) - 2)),
			keep:      d.orNull(d.word("true false")),
			word:      d.oneOf("", "a", "b", "ab", "B", "é"),
		}
		if partitionedByKey {
			rows[i].partition = int32(key % partitions)
		}
	}
	return rows
}

func (d draw) orNull(value string) string {
	if d.IntN(5) == 0 {
		return "null"
	}
	return value
}
