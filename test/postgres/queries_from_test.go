package postgres

import (
	"fmt"
	"slices"
	"strings"
)

// from draws all that stands between FROM and WHERE.
func (q *queryDraw) from(depth int) relation {
	hasRoom := func() bool { return q.reads < mostReads }
	if q.takes("a join of windows", 25, hasRoom()) {
		return q.windowJoin(depth)
	}
	if q.takes("FOR SYSTEM_TIME", 30, hasRoom()) {
		return q.asOf(q.events(depth))
	}
	if q.takes("a join of two streams of events", 10, hasRoom()) {
		return q.joined(q.events(depth), q.events(depth))
	}
	r := q.item(depth)
	for q.takes("a comma", 12, hasRoom()) {
		right := q.item(depth)
		required := slices.Concat(r.required, q.matching(r, right))
		r = beside(r, ", ", right)
		r.required = required
	}
	if len(r.required) > 0 {
		return r
	}
	for onceIn := 2; ; onceIn++ {
		if lists := ofSort(r.columns, aList); q.takes("UNNEST", 5, len(lists) > 0) {
			r = q.unnested(r, pick(q, lists))
		}
		if !q.takes("JOIN", onceIn, hasRoom()) {
			return r
		}
		right := q.item(depth)
		if q.takes("a join in parentheses", 6, hasRoom()) {
			right = q.joined(right, q.item(depth-1))
			right.sql = "(" + right.sql + ")"
		}
		r = q.joined(r, right)
	}
}

// item draws one input or subquery, with its alias.
func (q *queryDraw) item(depth int) relation {
	switch {
	case q.takes("WITH, read again", 2, len(q.named) > 0 && q.reads < mostReads):
		r := pick(q, q.named)
		q.reads += r.reads
		return q.withTableAlias(r)
	case depth <= 0 || q.reads >= mostReads || q.IntN(4) == 0:
		r := q.withTableAlias(q.read(pick(q, q.inputs)))
		r.id = r.columns[0].sql
		return r
	}
	before := q.reads
	r := q.query(depth - 1)
	r.reads = min(q.reads-before, 3)
	if q.takes("WITH", 3, true) {
		return q.withTableAlias(q.nameIt(r))
	}
	return q.subquery(r)
}

func (q *queryDraw) read(in *queryInput) relation {
	in.isRead = true
	q.reads++
	return relation{
		sql: in.name, columns: in.fields, isEvents: !in.isTable, uniqueTimes: in.uniqueTimes, isOpen: !in.declared,
	}
}

// nameIt puts a query into the WITH.
func (q *queryDraw) nameIt(r relation) relation {
	name := q.newName("q")
	q.with = append(q.with, name+" AS ("+indented(r.sql)+")")
	r.sql = name
	q.named = append(q.named, r)
	return r
}

func (q *queryDraw) subquery(r relation) relation {
	r.sql = "(" + indented(r.sql) + ")"
	return q.withTableAlias(r)
}

func indented(sql string) string { return strings.ReplaceAll("\n"+sql, "\n", "\n  ") }

func (q *queryDraw) withTableAlias(r relation) relation {
	alias := q.newName("a")
	r.sql += q.oneOf(" ", " AS ") + alias
	r.columns = slices.Clone(r.columns)
	for i, c := range r.columns {
		r.columns[i].sql = alias + "." + c.name
	}
	r.stars = []star{{"*", r.columns, r.isOpen}, {alias + ".*", r.columns, r.isOpen}}
	return r
}

// beside has the columns of both sides. Only the left side's time can stay the time column.
func beside(left relation, word string, right relation) relation {
	r := relation{sql: left.sql + word + right.sql, columns: slices.Clone(left.columns), isJoin: true}
	r.isOpen = left.isOpen || right.isOpen
	namesDiffer := true
	for _, c := range right.columns {
		namesDiffer = namesDiffer && len(called(left.columns, c.name)) == 0
		c.isEventTime, c.isWindow = false, false
		r.columns = append(r.columns, c)
	}
	keepsLeft := !strings.Contains(word, "RIGHT") && !strings.Contains(word, "FULL")
	for i, s := range slices.Concat(left.stars, right.stars) {
		if s.sql != "*" && (!s.isOpen || keepsLeft && !left.isJoin && i < len(left.stars)) {
			r.stars = append(r.stars, s)
		}
	}
	if namesDiffer && !r.isOpen && !left.isJoin && !right.isJoin {
		r.stars = append(r.stars, star{sql: "*", columns: r.columns})
	}
	return r
}

func (q *queryDraw) joinWord() string {
	return "\n" + q.form("INNER JOIN", "INNER JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN") + " "
}

func (q *queryDraw) joined(left, right relation) relation {
	r := beside(left, q.joinWord(), right)
	shared := only(ofSort(left.columns, aNumber, aText), func(c column) bool {
		others := called(right.columns, c.name)
		return len(others) == 1 && others[0].sort == c.sort
	})
	if q.takes("USING", 4, len(shared) > 0 && !left.isJoin && !right.isJoin) {
		merged := pick(q, shared)
		r.sql += " USING (" + merged.name + ")"
		r.merged = []column{{name: merged.name, sql: merged.name, sort: merged.sort}}
		return r
	}
	r.sql += " ON " + strings.Join(q.matching(left, right), " AND ")
	return r
}

func (q *queryDraw) equality(left, right relation) string {
	sort := aNumber
	if len(ofSort(left.columns, aText)) > 0 && len(ofSort(right.columns, aText)) > 0 && q.IntN(4) == 0 {
		sort = aText
	}
	sides := []string{q.value(left.columns, sort).sql, q.value(right.columns, sort).sql}
	first := q.IntN(2)
	return sides[first] + " = " + sides[1-first]
}

// matching draws the conditions of a join.
func (q *queryDraw) matching(left, right relation) []string {
	conditions := []string{q.equality(left, right)}
	switch {
	case q.takes("two equalities", 12, true):
		conditions = append(conditions, q.equality(left, right))
	case q.takes("1 = 1", 25, true):
		conditions = []string{"1 = 1"}
	}
	leftTimes, rightTimes := ofSort(left.columns, aTime), ofSort(right.columns, aTime)
	if q.takes("bounds of time", 2, len(leftTimes) > 0 && len(rightTimes) > 0) {
		conditions = append(conditions, q.timeBounds(pick(q, leftTimes).sql, pick(q, rightTimes).sql))
	}
	if q.takes("ON the left side", 7, true) {
		conditions = append(conditions, q.condition(left.columns))
	}
	if q.takes("ON the right side", 7, true) {
		conditions = append(conditions, q.condition(right.columns))
	}
	if q.takes("ON both sides", 7, true) {
		conditions = append(conditions, q.oneOf(
			q.fill("# ~ ", left.columns)+q.fill("#", right.columns),
			q.fill("(? OR ", left.columns)+q.fill("?)", right.columns),
		))
	}
	return conditions
}

func (q *queryDraw) unnested(from relation, list column) relation {
	alias, element, position := q.newName("a"), q.newName("c"), q.newName("c")
	added := relation{sql: fmt.Sprintf("UNNEST(%s) AS %s (%s)", list.sql, alias, element)}
	added.columns = []column{{name: element, sql: alias + "." + element}}
	if q.takes("WITH ORDINALITY", 3, true) {
		added.sql = fmt.Sprintf("UNNEST(%s) WITH ORDINALITY AS %s (%s, %s)", list.sql, alias, element, position)
		added.columns = append(added.columns, column{name: position, sql: alias + "." + position})
	}
	if q.takes("LEFT JOIN UNNEST", 2, true) {
		added.sql += " ON TRUE"
		return beside(from, "\nLEFT JOIN ", added)
	}
	return beside(from, "\nCROSS JOIN ", added)
}
