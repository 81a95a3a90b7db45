package postgres

import (
	"fmt"
	"slices"
	"strings"
)

// selected is a query up to its WHERE.
func (q *queryDraw) selected(keyword string, columns []column, from relation, depth int) relation {
	return relation{sql: keyword + " " + listOf(columns, withAlias) + q.fromWhere(from, depth), columns: columns}
}

func (q *queryDraw) fromWhere(from relation, depth int) string {
	conditions := slices.Clone(from.required)
	if q.takes("WHERE", 3, true) {
		conditions = append(conditions, q.condition(q.loosely(from)))
	}
	for q.takes("a subquery in WHERE", 5, depth >= 0 && q.reads < mostReads) {
		conditions = append(conditions, q.lookUp(from, depth))
	}
	if len(conditions) == 0 {
		return "\nFROM " + from.sql
	}
	return "\nFROM " + from.sql + "\nWHERE " + strings.Join(conditions, " AND ")
}

// noLookUps is a depth at which WHERE has no subquery, so that events stay events.
const noLookUps = -1

// lookUp draws an EXISTS or an IN.
func (q *queryDraw) lookUp(outer relation, depth int) string {
	inner := q.item(depth)
	if q.takes("a join in a subquery of WHERE", 8, true) {
		inner = q.joined(inner, q.item(0))
	}
	test := q.form("EXISTS", "NOT EXISTS", "IN", "NOT IN")
	isIn := strings.HasSuffix(test, "IN")
	value := q.value(inner.columns, aNumber).sql
	var conditions []string
	isCorrelated := !isIn || q.takes("correlated "+test, 2, true)
	switch {
	case isCorrelated && test == "NOT IN": // which takes only equalities with the outer row
		conditions = append(conditions, q.equality(outer, inner), q.condition(inner.columns))[:1+q.IntN(2)]
	case isCorrelated:
		conditions = q.matching(outer, inner)
	case test == "NOT IN" && q.IntN(4) > 0: // or few rows would pass
		conditions = append(conditions, value+q.word("=0 =2 >2"))
	case q.IntN(2) == 0:
		conditions = append(conditions, q.condition(inner.columns))
	}
	rest := " FROM " + inner.sql
	if len(conditions) > 0 {
		rest += " WHERE " + strings.Join(conditions, " AND ")
	}
	if !isIn {
		return fmt.Sprintf("%s (SELECT %s%s)", test, q.word("1 *"), rest)
	}
	if q.takes("IN of groups", 4, !isCorrelated) {
		rest += " GROUP BY 1 HAVING count(*) > 1"
	}
	return fmt.Sprintf("%s %s (SELECT %s%s)", q.value(outer.columns, aNumber).sql, test, value, rest)
}

// projected draws a query with no state of its own but that of its WHERE.
func (q *queryDraw) projected(from relation, depth int) relation {
	if q.takes("a star", 4, len(from.stars) > 0) {
		all := pick(q, from.stars)
		if last := len(
			all.columns,
		) - 1; q.takes(
			"a star with EXCEPT",
			4,
			len(ofSort(all.columns[:last], aNumber)) > 0,
		) {
			all.sql += inEach(" EXCEPT", " EXCLUDE") + " (" + all.columns[last].name + ")"
			all.columns = all.columns[:last]
		}
		r := relation{sql: "SELECT " + all.sql, columns: all.columns, isOpen: all.isOpen}
		if q.IntN(2) == 0 {
			extra := q.value(from.columns, aNumber)
			extra.name = q.newName("c")
			r.sql += ", " + withAlias(extra)
			r.columns = append(slices.Clone(r.columns), extra)
		}
		r.sql += q.fromWhere(from, depth)
		return r
	}
	values := q.values(from, 1+q.IntN(3))
	if q.takes("a constant column", 5, true) {
		values = append(values, column{sql: q.word("0 1 2")})
		q.hasConstant = true
	}
	for _, c := range ofSort(from.columns, aTime, aList) {
		if q.IntN(3) == 0 {
			values = append(values, c)
		}
	}
	return q.selected("SELECT", q.aliased(values), from, depth)
}

func (q *queryDraw) grouped(from relation, depth int) relation {
	keys := windowOf(from.columns)
	if q.IntN(4) == 0 {
		keys = keys[:len(keys)/2]
	}
	if !q.takes("no key but a window", 5, true) {
		keys = append(keys, q.values(from, q.IntN(2))...)
	}
	shown := len(keys)
	if q.takes("a key that is not selected", 5, shown > 0) {
		shown--
	}
	values := slices.Clone(keys[:shown])
	for range 1 + q.IntN(2) {
		values = append(values, q.groupValue(from, keys))
	}
	columns := q.aliased(values)
	for i := range shown {
		switch q.form("GROUP BY a value", "GROUP BY a value", "GROUP BY a position", "GROUP BY an alias") {
		case "GROUP BY a position":
			keys[i].sql = fmt.Sprint(i + 1)
		case "GROUP BY an alias":
			columns[i].name = q.newName("c")
			keys[i].sql = columns[i].name
		}
	}
	var having []string
	if q.takes("HAVING", 4, true) {
		tested := []column{q.aggregate(from.columns)}
		if last := &columns[len(columns)-1]; q.takes("HAVING an alias", 3, true) {
			last.name = q.newName("c")
			tested[0].sql = last.name
		}
		having = append(having, q.condition(tested))
	}

	r := q.selected("SELECT", columns, from, depth)
	if len(keys) > 0 {
		r.sql += "\nGROUP BY " + listOf(keys, sqlOf)
	} else {
		having = append(having, "count(*) > 0") // Weir has no group without rows
	}
	if len(having) > 0 {
		r.sql += "\nHAVING " + strings.Join(having, " AND ")
	}
	return r
}

// groupValue draws a number that a group has.
func (q *queryDraw) groupValue(from relation, keys []column) column {
	value := q.aggregate(q.loosely(from))
	numbers := ofSort(keys, aNumber)
	switch {
	case q.takes("avg", 10, true):
		value.sql = q.fill("CAST(floor(avg(#)) AS int)", from.columns) // DuckDB's is a float
	case q.takes("an aggregate plus a key", 8, len(numbers) > 0):
		value.sql += " + (" + pick(q, numbers).sql + ")"
	}
	return value
}

func (q *queryDraw) union(depth int) relation {
	from := q.from(depth - 1)
	r := q.selected("SELECT", q.aliased(q.values(from, q.IntN(3))), from, depth-1)
	for range q.among(1, 1, 2) {
		from = q.from(depth - 1)
		var values []column
		for _, c := range r.columns {
			if c.sort > aText && len(ofSort(from.columns, c.sort)) == 0 {
				values = append(values, column{sql: "NULL"})
			} else {
				values = append(values, q.value(from.columns, c.sort))
			}
		}
		r.sql += "\n" + q.form("UNION", "UNION ALL") + "\n" + q.selected("SELECT", q.aliased(values), from, depth-1).sql
	}
	return r
}

// ranked orders by all that it selects, so no tie can show.
func (q *queryDraw) ranked(from relation, depth int) relation {
	qualified := func(more int) (values []column) { // as a bare name could be taken for an alias
		for range more {
			values = append(values, q.value(from.columns, pick(q, ofSort(from.columns, aNumber, aText, aTime)).sort))
		}
		return values
	}
	per := slices.Concat(windowOf(from.columns), qualified(q.IntN(2)))
	order := append(qualified(q.IntN(3)), q.value(from.columns, aNumber))
	directed := func(c column) string {
		return c.sql + q.oneOf("", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST")
	}
	orderBy := "ORDER BY " + listOf(order, directed)
	shown := order[q.IntN(len(order)):]

	form := q.form("a filter of ROW_NUMBER", "QUALIFY", "LIMIT")
	if form == "LIMIT" {
		r := q.selected("SELECT", q.aliased(shown), from, depth)
		r.sql += fmt.Sprintf("\n%s LIMIT %d", orderBy, 1+q.IntN(6))
		return r
	}
	rank := column{sql: "ROW_NUMBER() OVER (" + partitionBy(per) + orderBy + ")"}
	filter := q.oneOf(" = 1", " = 1", " <= 1", " <= 2", " <= 3", " < 4", " = 2", " BETWEEN 2 AND 4", " IN (1, 3)")
	if q.takes("a ranking of whole rows", 2, from.id != "") {
		rank.sql = strings.TrimSuffix(rank.sql, ")") + ", " + from.id + ")"
		rank.name = q.newName("c")
		inner := relation{sql: "SELECT *, " + withAlias(rank) + q.fromWhere(from, depth), isOpen: from.isOpen}
		inner.columns = append(slices.Clone(from.columns), rank)
		inner = q.subquery(inner)
		inner.required = []string{rank.name + filter}
		return q.projected(inner, noLookUps)
	}
	if q.IntN(4) > 0 {
		shown = slices.Concat(per, shown)
	}
	if form == "QUALIFY" && q.IntN(2) == 0 {
		r := q.selected("SELECT", q.aliased(shown), from, depth)
		r.sql += "\nQUALIFY " + rank.sql + filter
		return r
	}
	columns := q.aliased(append(slices.Clone(shown), rank))
	last := len(columns) - 1
	if form == "QUALIFY" {
		columns[last].name = q.newName("c")
		r := q.selected("SELECT", columns, from, depth)
		r.sql += "\nQUALIFY " + columns[last].name + filter
		return r
	}
	inner := q.subquery(q.selected("SELECT", columns, from, depth))
	inner.required = []string{inner.columns[last].sql + filter}
	return q.projected(inner, noLookUps)
}

func partitionBy(per []column) string {
	if len(per) == 0 {
		return ""
	}
	return "PARTITION BY " + listOf(per, sqlOf) + " "
}
