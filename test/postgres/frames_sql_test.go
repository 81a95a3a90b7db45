package postgres

import (
	"cmp"
	"fmt"
	"strings"
)

// framesQuery gives a list of the results. A key's life ends where `expire` forgets it.
const framesQuery = `(
with input as (
	select id, part, t, k::int k, x::decimal(9, 2) x, y::int y, keep::bool keep, nullif(word, '') word
	from (values {rows}) v(id, part, t, k, x, y, keep, word)
), gaps as (
	select *, t - max(t) over (partition by k order by {taken} rows unbounded preceding exclude current row) gap
	from input
), lives as (
	select *, count(*) filter (where {expired}) over (partition by k order by {taken}) life from gaps
), numbered as (
	select *, row_number() over places place from lives
	window places as (partition by k, life order by {taken})
), lags as (
	select id {lags} from numbered
	window places as (partition by k, life order by {taken})
), aggregates as ({aggregates})
select list(result order by id) from (select * from lags join aggregates using (id)) result)`

func (c frameCase) sql() string {
	var rows []string
	for id, r := range c.input {
		rows = append(rows, fmt.Sprintf("(%d, %d, %d, %s, %s, %s, %s, '%s')",
			id, r.partition, r.time, r.key, r.x, r.y, r.keep, r.word))
	}
	var lags string
	for i, column := range c.columns {
		if column.byPlace {
			lags += fmt.Sprintf(", %s over places c%d", column.weir, i)
		}
	}
	expired := "false"
	if c.expire > 0 {
		expired = fmt.Sprint("gap >= ", c.expire)
	}
	taken, aggregates := "t, part, id", c.byWindow()
	if c.atOnce {
		taken, aggregates = "id", c.bySelfJoin()
	}
	return strings.NewReplacer(
		"{rows}", strings.Join(rows, ", "),
		"{taken}", taken,
		"{expired}", expired,
		"{lags}", lags,
		"{aggregates}", aggregates,
	).Replace(framesQuery)
}

func (c frameCase) byWindow() string {
	frame := "order by place rows unbounded preceding"
	switch {
	case c.last > 0:
		frame = fmt.Sprintf("order by t range %d preceding", c.last)
	case c.rows > 0:
		frame = fmt.Sprintf("order by place rows %d preceding", c.rows-1)
	}
	columns := c.aggregatesInSQL("place", "over frame")
	return fmt.Sprintf("select id %s from numbered window frame as (partition by k, life %s)", columns, frame)
}

// bySelfJoin is for `wait: false`. No window of SQL is bounded by both the time and the order of reading.
func (c frameCase) bySelfJoin() string {
	inFrame := "r.k is not distinct from me.k and r.life = me.life and r.place <= me.place"
	switch {
	case c.last > 0:
		inFrame += fmt.Sprintf(" and r.t between me.t - %d and me.t", c.last)
	case c.rows > 0:
		inFrame += fmt.Sprintf(" and r.place > me.place - %d", c.rows)
	}
	pairs := "select me.id answered, r.* from numbered me join numbered r on " + inFrame
	columns := c.aggregatesInSQL("t, place", "")
	return fmt.Sprintf("select answered id %s from (%s) group by answered", columns, pairs)
}

func (c frameCase) aggregatesInSQL(order, over string) (list string) {
	for i, column := range c.columns {
		if !column.byPlace {
			call := strings.ReplaceAll(cmp.Or(column.sql, column.weir), "ORDER", order)
			list += fmt.Sprintf(", (%s %s)%s as c%d", call, over, column.index, i)
		}
	}
	return list
}
