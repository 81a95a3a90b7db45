package postgres

import (
	"fmt"
	"slices"
	"strings"
)

func seconds(n int) string { return fmt.Sprintf("INTERVAL '%d' SECOND", n) }

func shifted(time string, by int) string {
	switch {
	case by < 0:
		return time + " - " + seconds(-by)
	case by > 0:
		return time + " + " + seconds(by)
	}
	return time
}

// timeBounds draws a range for one time by the other. It need not include the other.
func (q *queryDraw) timeBounds(a, b string) string {
	if q.IntN(2) == 0 {
		a, b = b, a
	}
	least := q.among(-8, -5, -3, 0, 0, 1, 2)
	most := least + q.among(2, 4, 7, 8)
	lower := q.oneOf(b+q.oneOf(" > ", " >= ")+shifted(a, least), shifted(b, -least)+" >= "+a)
	upper := q.oneOf(b+q.oneOf(" < ", " <= ")+shifted(a, most), shifted(a, most)+" > "+b)
	switch q.form("BETWEEN times", "two comparisons of times", "two comparisons of times", "one bound of time") {
	case "BETWEEN times":
		return b + " BETWEEN " + shifted(a, least) + " AND " + shifted(a, most)
	case "one bound of time":
		return q.oneOf(lower, upper)
	}
	return lower + " AND " + upper
}

// events draws an input or subquery that has a time column, with its alias.
func (q *queryDraw) events(depth int) relation {
	r := q.timed(depth)
	if strings.HasPrefix(r.sql, "SELECT") {
		return q.subquery(r)
	}
	return q.withTableAlias(r)
}

// timed draws a source, or a query that gives events. No column has the name of a window's.
func (q *queryDraw) timed(depth int) relation {
	if depth <= 0 || q.reads >= mostReads || q.IntN(3) == 0 {
		return q.read(q.inputs[q.IntN(2)])
	}
	from := q.events(depth - 1)
	time := from.eventTime()
	uniqueTimes := false
	form := q.form("events of a SELECT", "events of a join", "events of a union", "events of OVER")
	switch form {
	case "events of a SELECT", "events of OVER":
		uniqueTimes = from.uniqueTimes
	case "events of a join":
		right := q.events(depth - 1)
		conditions := q.matching(from, right)
		rightTime := right.eventTime()
		if q.takes("a difference of times", 4, true) { // only of time columns, as one text cannot be taken from another
			conditions = append(conditions, rightTime.sql+" - "+time.sql+q.oneOf(" < ", " <= ")+seconds(1+q.IntN(4)))
		}
		word := "\nJOIN "
		if q.takes("events of a left join", 3, true) {
			word = "\nLEFT JOIN "
		}
		// With no bounds a pair can come long after its time, and be late for what reads it.
		conditions = append(conditions,
			fmt.Sprintf("%s BETWEEN %s AND %s", rightTime.sql, shifted(time.sql, -4), shifted(time.sql, 5)))
		from = beside(from, word, right)
		from.sql += " ON " + strings.Join(conditions, " AND ")
	}
	selectFrom := func(from relation, time column) relation {
		columns := []column{q.value(from.columns, aNumber), q.value(from.columns, aNumber), time}
		if form == "events of OVER" {
			columns[1] = q.frameValue(from)
		}
		for i, name := range []string{"k", q.word("v rank"), q.word("ts ts moment")} {
			columns[i].name = name
		}
		return q.selected("SELECT", columns, from, noLookUps)
	}
	r := selectFrom(from, time)
	if form == "events of a union" {
		other := q.events(depth - 1)
		otherTime := other.eventTime()
		r.sql += "\nUNION ALL\n" + selectFrom(other, otherTime).sql
	}
	r.isEvents, r.uniqueTimes = true, uniqueTimes
	return r
}

func (q *queryDraw) framed(depth int) relation {
	from := q.events(depth)
	values := q.values(from, q.IntN(3))
	for range 1 + q.IntN(3) {
		values = append(values, q.frameValue(from))
	}
	return q.selected("SELECT", q.aliased(values), from, noLookUps)
}

// frameValue counts rows only where the times are unique, as the engines may put equal times in any order.
func (q *queryDraw) frameValue(from relation) column {
	time := from.eventTime()
	var per []column
	for range q.among(0, 1, 1, 1, 2) {
		per = append(per, q.value(from.columns, aNumber))
	}
	call, frame := q.aggregate(from.columns).sql, ""
	switch {
	case q.takes("LAG", 4, from.uniqueTimes):
		call = q.fill(q.oneOf("LAG(#)", "LAG(#, 2)", "LAG(#, 1, 9)"), from.columns)
	case q.takes("ROW_NUMBER by time", 6, from.uniqueTimes):
		call = "ROW_NUMBER()"
	case q.takes("ROWS", 2, from.uniqueTimes):
		frame = q.oneOf(" ROWS UNBOUNDED PRECEDING", " ROWS BETWEEN "+q.word("0 1 3")+" PRECEDING AND CURRENT ROW")
	case q.takes("RANGE", 2, true):
		frame = " RANGE BETWEEN " + seconds(1+q.IntN(5)) + " PRECEDING AND CURRENT ROW"
	case q.takes("RANGE UNBOUNDED", 3, true):
		frame = " RANGE UNBOUNDED PRECEDING"
	}
	return column{sql: call + " OVER (" + partitionBy(per) + "ORDER BY " + time.sql + frame + ")"}
}

// windows are the arguments of a table function, and for DuckDB a list of all those windows, in seconds.
type windows struct{ function, arguments, list string }

func (q *queryDraw) windows() windows {
	step, offset := q.among(2, 3, 5), q.among(0, 0, 1)
	size := step * q.among(2, 3)
	w := windows{
		function:  q.form("TUMBLE", "TUMBLE", "HOP", "CUMULATE"),
		arguments: seconds(step) + ", " + seconds(size),
	}
	const starts = "SELECT b, b + %s AS e FROM range(%d, 60, %d) starts (b)"
	switch w.function {
	case "TUMBLE":
		w.arguments = seconds(step)
		w.list = fmt.Sprintf(starts, fmt.Sprint(step), offset-60, step)
	case "HOP":
		w.list = fmt.Sprintf(starts, fmt.Sprint(size), offset-60, step)
	case "CUMULATE":
		size = step * 2 // which divides a minute
		w.arguments = seconds(step) + ", " + seconds(size)
		w.list = fmt.Sprintf(starts+", (VALUES (%d), (%d)) lengths (n)", "n", offset-60, size, step, size)
	}
	if offset > 0 {
		w.arguments += ", " + seconds(offset)
	}
	return w
}

// windowsInDuckDB takes the input, its time, the list of windows and the time that the list counts from.
const windowsInDuckDB = `(SELECT r.*, w.*, window_end - INTERVAL 1 MILLISECOND AS window_time FROM %s r JOIN
  (SELECT %[4]s + to_seconds(b) AS window_start, %[4]s + to_seconds(e) AS window_end FROM (%[3]s)) w
  ON r.%[2]s >= window_start AND r.%[2]s < window_end)`

// windowed draws events that have been given their windows.
func (q *queryDraw) windowed(w windows, depth int) relation { return q.inWindows(w, q.timed(depth)) }

func (q *queryDraw) inWindows(w windows, r relation) relation {
	if strings.HasPrefix(r.sql, "SELECT") {
		r = q.nameIt(r)
	}
	time := r.eventTime()
	call := fmt.Sprintf("%s(TABLE %s, DESCRIPTOR(%s), %s)", w.function, r.sql, time.name, w.arguments)
	epoch := "TIMESTAMP '" + timeAt(0) + "'"
	r.sql = inEach(q.oneOf(call, "TABLE("+call+")"), fmt.Sprintf(windowsInDuckDB, r.sql, time.name, w.list, epoch))
	r.columns = slices.Concat(r.columns, []column{
		{name: "window_start", sort: aBound, isWindow: true},
		{name: "window_end", sort: aBound, isWindow: true},
		{name: "window_time", sort: aBound},
	})
	return q.withTableAlias(r)
}

func (q *queryDraw) panes(depth int) relation {
	rows := q.windowed(q.windows(), depth)
	switch q.form(
		"windows, grouped",
		"windows, not grouped",
		"panes, grouped again",
		"panes, ranked",
		"windows of panes",
	) {
	case "windows of panes":
		return q.grouped(q.inWindows(q.windows(), q.timedPanes(rows)), depth)
	case "windows, not grouped":
		return q.projected(rows, depth)
	case "panes, grouped again":
		return q.grouped(q.subquery(q.grouped(rows, noLookUps)), depth)
	case "panes, ranked":
		return q.ranked(q.subquery(q.grouped(rows, noLookUps)), depth)
	}
	return q.grouped(rows, depth)
}

// timedPanes groups rows that have their windows, and selects the panes' time.
func (q *queryDraw) timedPanes(rows relation) relation {
	key, total := q.value(rows.columns, aNumber), q.aggregate(rows.columns)
	key.name, total.name = "k", "v"
	time := column{name: "moment", sql: "window_time", sort: aBound, isEventTime: true}
	r := q.selected("SELECT", []column{key, total, time}, rows, noLookUps)
	r.sql += "\nGROUP BY window_start, window_end, window_time, " + key.sql
	r.isEvents = true
	return r
}

func (q *queryDraw) windowJoin(depth int) relation {
	w := q.windows()
	side := func() relation {
		rows := q.windowed(w, depth-1)
		if q.takes("a join of panes", 2, true) {
			return q.subquery(q.grouped(rows, noLookUps))
		}
		return rows
	}
	left, right := side(), side()
	conditions := q.matching(left, right)
	leftBounds, rightBounds := windowOf(left.columns), windowOf(right.columns)
	for i := range min(len(leftBounds), len(rightBounds)) {
		conditions = append(conditions, leftBounds[i].sql+" = "+rightBounds[i].sql)
	}
	r := beside(left, q.joinWord(), right)
	r.sql += " ON " + strings.Join(conditions, " AND ")
	return r
}

// asOf is a left join, as the miss of an inner one is dead.
func (q *queryDraw) asOf(left relation) relation {
	q.isAsOf = true
	time := left.eventTime()
	table := q.read(q.inputs[3+q.IntN(2)])
	table.sql += inEach(" FOR SYSTEM_TIME AS OF "+time.sql, "_versions")
	table = q.withTableAlias(table)
	table.stars = nil // DuckDB's has two more columns
	key := table.columns[0].sql
	alias := strings.TrimSuffix(key, ".id")

	r := beside(left, "\nLEFT JOIN ", table)
	r.stars = slices.DeleteFunc(r.stars, func(s star) bool { return s.sql == "*" })
	r.sql += " ON " + key + " = " + q.value(left.columns, aNumber).sql
	r.sql += inEach("", fmt.Sprintf(" AND %[1]s >= %[2]s.valid_from AND %[1]s < %[2]s.valid_to", time.sql, alias))
	if q.IntN(3) == 0 {
		r.sql += " AND " + q.condition(r.columns)
	}
	return r
}
