package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type valueSort int

const (
	aNumber valueSort = iota
	aText
	aTime
	aBound // of a window
	aList
)

// column is a column of a result, or an expression.
type column struct {
	name        string // empty for an expression
	sql         string // how the query at hand refers to it
	sort        valueSort
	isEventTime bool // it is the time column, and the rows are events
	isWindow    bool // it is the start or the end of the row's window
}

// relation is a query, or what stands after FROM. Some column is a number, so any two can be joined.
type relation struct {
	sql         string
	columns     []column
	isEvents    bool
	uniqueTimes bool
	isOpen      bool // it has the whole records of an input with no `fields`
	reads       int  // how many inputs went into it

	// These are only for what stands after FROM.
	stars    []star
	isJoin   bool
	id       string   // the column that tells its rows apart, if it is just an input
	merged   []column // by USING, if that is the last join
	required []string // conditions that WHERE must have
}

// star is a `*` or an `a.*` that docs/sql.md allows.
type star struct {
	sql     string
	columns []column
	isOpen  bool
}

// mostReads keeps the results of joins small. A query that has read so many inputs only finishes its open parts.
const mostReads = 5

// queryDraw draws one query.
type queryDraw struct {
	draw
	inputs      []*queryInput
	forms       map[string]int // how often each was drawn; 0 if it was only on offer
	with        []string
	named       []relation // by WITH
	names       int
	reads       int
	isAsOf      bool
	hasConstant bool // as a column
}

// form draws one of some forms. One that is listed twice is twice as likely.
func (q *queryDraw) form(forms ...string) string {
	for _, form := range forms {
		q.forms[form] += 0
	}
	form := q.oneOf(forms...)
	q.forms[form]++
	return form
}

// takes draws a form once in so many times that it is possible.
func (q *queryDraw) takes(form string, onceIn int, possible bool) bool {
	q.forms[form] += 0
	if !possible || q.IntN(onceIn) > 0 {
		return false
	}
	q.forms[form]++
	return true
}

func (q *queryDraw) newName(prefix string) string {
	q.names++
	return fmt.Sprint(prefix, q.names)
}

// whole draws a query with its WITH.
func (q *queryDraw) whole() relation {
	r := q.query(q.among(0, 1, 1, 2, 2, 3))
	if len(q.with) > 0 {
		r.sql = "WITH " + strings.Join(q.with, ",\n") + "\n" + r.sql
	}
	return r
}

// query draws one that has at most depth levels of subqueries.
func (q *queryDraw) query(depth int) relation {
	switch q.form(
		"SELECT",
		"SELECT",
		"SELECT",
		"GROUP BY",
		"GROUP BY",
		"DISTINCT",
		"union",
		"ranking",
		"OVER",
		"panes",
	) {
	case "GROUP BY":
		return q.grouped(q.from(depth), depth)
	case "DISTINCT":
		from := q.from(depth)
		return q.selected("SELECT DISTINCT", q.aliased(q.values(from, q.IntN(2))), from, depth)
	case "union":
		return q.union(depth)
	case "ranking":
		return q.ranked(q.from(depth), depth)
	case "OVER":
		return q.framed(depth)
	case "panes":
		return q.panes(depth)
	}
	return q.projected(q.from(depth), depth)
}

// inEach is a part of a query that the two engines must be given in different words.
func inEach(weir, duck string) string { return "«" + weir + "¦" + duck + "»" }

var differentWords = regexp.MustCompile("«([^¦]*)¦([^»]*)»")

func (r relation) forWeir() string   { return differentWords.ReplaceAllString(r.sql, "$1") }
func (r relation) forDuckDB() string { return differentWords.ReplaceAllString(r.sql, "$2") }

// eventTime is for events that have such a column.
func (r relation) eventTime() column {
	return only(r.columns, func(c column) bool { return c.isEventTime })[0]
}

func only(columns []column, keep func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !keep(c) })
}

func ofSort(columns []column, sorts ...valueSort) []column {
	return only(columns, func(c column) bool { return slices.Contains(sorts, c.sort) })
}

func called(columns []column, name string) []column {
	return only(columns, func(c column) bool { return c.name == name })
}

func windowOf(columns []column) []column {
	return only(columns, func(c column) bool { return c.isWindow })
}

func listOf(columns []column, spell func(column) string) string {
	var parts []string
	for _, c := range columns {
		parts = append(parts, spell(c))
	}
	return strings.Join(parts, ", ")
}

func sqlOf(c column) string  { return c.sql }
func nameOf(c column) string { return c.name }

func pick[T any](q *queryDraw, choices []T) T { return choices[q.IntN(len(choices))] }
