package postgres

import (
	"fmt"
	"strings"
)

// fill puts a drawn part in the place of each mark: # for a number column, $ for text, 9 for a small number,
// ~ for a comparison and ? for a condition.
func (q *queryDraw) fill(template string, columns []column) string {
	var sql strings.Builder
	for _, mark := range template {
		switch mark {
		case '#':
			sql.WriteString(pick(q, ofSort(columns, aNumber)).sql)
		case '$':
			sql.WriteString(q.textColumn(columns))
		case '9':
			sql.WriteString(q.word("0 1 2 3"))
		case '~':
			sql.WriteString(q.word("<> <> <= <= >= >= < >"))
		case '?':
			sql.WriteString(q.condition(columns))
		default:
			sql.WriteRune(mark)
		}
	}
	return sql.String()
}

func (q *queryDraw) textColumn(columns []column) string {
	if texts := ofSort(columns, aText); len(texts) > 0 {
		return pick(q, texts).sql
	}
	return q.fill("CASE WHEN # > 1 THEN 'a' ELSE 'b' END", columns)
}

// condition is true of most rows, so that few results are empty. Many are true of nulls, as those tell
// whether a filter went to the wrong side of an outer join.
func (q *queryDraw) condition(columns []column) string {
	return q.fill(q.oneOf(
		"# ~ 1", "# <> 9", "# < 3", "# IS NOT NULL", "coalesce(#, 9) ~ 1", "coalesce(#, 0) <= coalesce(#, 3)",
		"# IS DISTINCT FROM 9", "(# IS NULL OR # ~ 9)", "(# IS NULL OR ?)", "(? OR ?)", "NOT (# = 9 AND # = 9)",
		"# IN (0, 1, 2)", "# BETWEEN 1 AND 5", "$ <> 'c'", "coalesce($, 'a') < 'c'", "(# = 9 OR # IS NULL OR ?)",
	), columns)
}

// value draws a column that is no list, or an expression.
func (q *queryDraw) value(columns []column, sort valueSort) column {
	plain := ofSort(columns, sort)
	switch {
	case len(plain) > 0 && (sort > aText || q.IntN(3) > 0):
		return pick(q, plain)
	case sort == aText:
		return column{sql: q.fill(q.oneOf("coalesce($, 'z')", "$ || 'x'", "upper($)"), columns), sort: aText}
	}
	return column{sql: q.fill(q.oneOf(
		"coalesce(#, 9)", "coalesce(#, #)", "# + 1", "# + #", "# - #", "# % 2", "nullif(#, 9)",
		"CASE WHEN ? THEN # ELSE 9 END", "CASE WHEN # IS NULL THEN 1 ELSE 0 END",
	), columns)}
}

// values draws a number, and more values of any sort.
func (q *queryDraw) values(from relation, more int) []column {
	columns := q.loosely(from)
	values := []column{q.value(columns, aNumber)}
	for range more {
		values = append(values, q.value(columns, pick(q, ofSort(columns, aNumber, aText, aTime, aBound)).sort))
	}
	return values
}

// loosely spells some columns without their table, where that leaves no doubt.
func (q *queryDraw) loosely(from relation) (columns []column) {
	for _, c := range from.columns {
		if len(called(from.columns, c.name)) == 1 && q.IntN(2) == 0 {
			c.sql = c.name
		}
		columns = append(columns, c)
	}
	return append(columns, from.merged...)
}

func (q *queryDraw) aggregate(columns []column) column {
	templates := map[string]string{
		"count(*)": "count(*)", "count": "count(#)", "count(DISTINCT)": "count(DISTINCT #)",
		"sum": q.oneOf("sum(#)", "sum(# + #)", "sum(coalesce(#, 1))"), "min": "min(#)", "max": "max(#)",
	}
	sql := templates[q.form("count(*)", "count", "count(DISTINCT)", "sum", "sum", "min", "max")]
	if q.takes("FILTER", 5, true) {
		sql += " FILTER (WHERE ?)"
	}
	return column{sql: q.fill(sql, columns)}
}

// aliased names the columns, often as some input's field is named.
func (q *queryDraw) aliased(values []column) (columns []column) {
	for _, c := range values {
		switch {
		case c.name != "" && q.IntN(2) == 0:
		case q.takes("an alias that is a field's name", 2, true):
			c.name = q.word("k k k k v v v id s ts rank rank window_start window_end e1 t1")
		default:
			c.name = q.newName("c")
		}
		if len(called(columns, c.name)) > 0 {
			c.name = q.newName("c")
		}
		columns = append(columns, c)
	}
	return columns
}

func withAlias(c column) string {
	if c.sql == c.name || strings.HasSuffix(c.sql, "."+c.name) && !strings.Contains(c.sql, " ") {
		return c.sql
	}
	return fmt.Sprint(c.sql, " AS ", c.name)
}
