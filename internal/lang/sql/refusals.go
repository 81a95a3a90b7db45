package sql

import (
	"slices"
	"strings"

	"weir/internal/lang/expr"
)

// refusal is for a form that other engines have. It applies where parsing or checking stops at one of its phrases.
type refusal struct {
	phrases     []string // in lower case. A ^ marks the token at which it stops, if that is not the first
	reason, fix string
}

const tumbleExample = "FROM TUMBLE(TABLE t, DESCRIPTOR(_time), INTERVAL '1' HOUR) GROUP BY window_start, window_end"

var refusals = []refusal{
	{
		phrases: []string{"insert into", "insert overwrite", "into", "create", "drop", "alter", "update", "delete"},
		reason:  "sql holds one SELECT",
		fix:     "declare inputs under sources and tables, name the output in `to`, and write a view as WITH",
	},
	{
		phrases: []string{"intersect", "except"},
		reason:  "INTERSECT and EXCEPT are not supported",
		fix:     "write SELECT DISTINCT ... WHERE EXISTS (...), or WHERE NOT EXISTS (...)",
	},
	{
		phrases: []string{"natural"},
		reason:  "a NATURAL JOIN would depend on fields that only the records can show",
		fix:     "name them: JOIN ... USING (id)",
	},
	{
		phrases: []string{"semi join", "anti join", "left ^semi", "left ^anti"},
		reason:  "a semi or anti join is written as a subquery",
		fix:     "write WHERE EXISTS (SELECT 1 FROM ...), or WHERE NOT EXISTS",
	},
	{
		phrases: []string{"asof"},
		reason:  "there is no ASOF JOIN",
		fix:     "write JOIN rates FOR SYSTEM_TIME AS OF o._time AS r ON ...",
	},
	{
		phrases: []string{"lateral", "lateral ^(", "lateral table ^(", "cross ^apply", "explode ("},
		reason:  "the only lateral join is that with an array",
		fix:     "write CROSS JOIN UNNEST(items) AS t (item), or join a subquery with ON",
	},
	{
		phrases: []string{"offset"},
		reason:  "OFFSET is not supported",
		fix:     "number the rows with ROW_NUMBER() in a subquery, and filter with WHERE rn BETWEEN 11 AND 20",
	},
	{
		phrases: []string{"partition by"},
		reason:  "a query does not choose its Kafka key",
		fix:     "name the key in `to`, as in `to: {topic: out, key: [id]}`",
	},
	{
		phrases: []string{"grace period", "^, grace period", "^, retention"},
		reason:  "lateness is not set in the query",
		fix:     "give the source a `time.delay`, or the stream `late: {do: correct, within: 1h}`",
	},
	{
		phrases: []string{"rollup (", "cube (", "grouping ^sets", "grouping ("},
		reason:  "a query has one grouping",
		fix:     "write a SELECT for each, and join them with UNION ALL",
	},
	{
		phrases: []string{
			"tumble (", "hop (", "session (", "tumble_start (", "tumble_end (", "tumble_rowtime (",
			"hop_start (", "hop_end (", "hop_rowtime (", "session_start (", "session_end (", "session_rowtime (",
		},
		reason: "windows are table functions, and stand in FROM",
		fix:    "write " + tumbleExample,
	},
	{
		phrases: []string{"proctime (", "match_proctime ("},
		reason:  "nothing reads the clock, so that results are repeatable",
		fix:     "use _time; in a source with no time.from, that is Kafka's timestamp",
	},
	{
		phrases: []string{"lead ("},
		reason:  "LEAD would wait for a row that may never come",
		fix:     "use LAG from the later row, or MATCH_RECOGNIZE with WITHIN",
	},
	{
		phrases: []string{"rank (", "dense_rank (", "ntile (", "percent_rank (", "cume_dist ("},
		reason:  "ROW_NUMBER is the only ranking",
		fix:     "use that, or to keep ties, join the rows with their group's MAX",
	},
	{
		phrases: []string{"all rows per"},
		reason:  "a match gives one row",
		fix:     "write ONE ROW PER MATCH, and gather its rows with collect(A.x) in MEASURES",
	},
	{
		phrases: []string{"skip to ^first", "skip to ^last"},
		reason:  "the search cannot go on inside a match",
		fix:     "write AFTER MATCH SKIP PAST LAST ROW, or SKIP TO NEXT ROW",
	},
	{
		phrases: []string{"values", "values ^(", "( values ^("},
		reason:  "a query reads topics, and has no rows of its own",
		fix:     "use CASE, or CROSS JOIN UNNEST(array[1, 2]) AS t (n)",
	},
	{
		phrases: []string{"with recursive", "with recursive ^?"},
		reason:  "a stream cannot read itself",
		fix:     "write out a join for each level",
	},
	{
		phrases: []string{"any (", "some (", "all (", "any ( ^select", "some ( ^select", "all ( ^select"},
		reason:  "ANY and ALL are not supported",
		fix:     "write IN (SELECT ...), or [NOT] EXISTS with the comparison in its WHERE",
	},
	{
		phrases: []string{"( ? ^,", "( ? . ? ^,", "row ("},
		reason:  "there are no values of several parts",
		fix:     "write each part by itself; for (a, b) IN (SELECT ...), write EXISTS; build an object with json_build_object",
	},
	{
		phrases: []string{"timestampdiff (", "timestampadd ("},
		reason:  "times are added and subtracted with operators",
		fix:     "write timestamp(b) - timestamp(a) for milliseconds, or t + INTERVAL '1' DAY",
	},
	{
		phrases: []string{"distinct on (", "distinct ^on ("},
		reason:  "DISTINCT ON is not supported",
		fix:     "write QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY _time) = 1",
	},
}

// refusalAt returns nil if no phrase stands at that token.
func (q *Query) refusalAt(at int) *expr.Error {
	for _, r := range refusals {
		for _, phrase := range r.phrases {
			words := strings.Fields(phrase)
			marked := max(0, slices.IndexFunc(words, func(word string) bool { return word[0] == '^' }))
			if q.hasPhrase(at-marked, words) {
				return &expr.Error{Offset: q.tokens[at].Pos.Offset, Message: r.reason, Fix: r.fix}
			}
		}
	}
	return nil
}

// hasPhrase takes ? for any token.
func (q *Query) hasPhrase(start int, words []string) bool {
	for i, word := range words {
		if word = strings.TrimPrefix(word, "^"); word != "?" && word != q.word(start+i) {
			return false
		}
	}
	return true
}

// reword puts a mistake of an expression into the terms of a query.
func (q *Query) reword(e *expr.Error) *expr.Error {
	at := q.tokenAt(e.Offset)
	if refusal := q.refusalAt(at); refusal != nil && q.word(at+1) == "(" {
		return refusal
	}
	switch word := q.word(at); {
	case strings.Contains(e.Message, "a stream that has over"):
		fix := "write " + strings.ToUpper(word) + "(...) OVER (PARTITION BY id ORDER BY _time)"
		return &expr.Error{Offset: e.Offset, Message: word + " needs OVER", Fix: fix}
	case word == "first_value" || word == "last_value":
		fix := "write " + strings.TrimSuffix(word, "_value") + "(x), which skips nulls"
		return &expr.Error{Offset: e.Offset, Message: e.Message, Fix: fix}
	}
	return e
}

var clockWords = strings.Fields("current_timestamp current_date current_time localtimestamp localtime")

// ksqlColumns go by their exact case, as a field may well be called rowtime.
var ksqlColumns = map[string]string{
	"ROWTIME":      "_time",
	"ROWKEY":       "_key",
	"ROWPARTITION": "_partition",
	"ROWOFFSET":    "_offset",
}

// refuseForeignName is for a word that other engines know, and that would here be a field which is always null.
func (q *Query) refuseForeignName(name *expr.Node) {
	const quote = "; quote it if it is a field"
	switch {
	case !expr.IsKind(q.tokens[q.tokenAt(name.Offset)], "Ident"):
	case slices.Contains(clockWords, strings.ToLower(name.Name)):
		fail(name.Offset, "nothing reads the clock, so that results are repeatable", "use _time or _timestamp"+quote)
	case ksqlColumns[name.Name] != "":
		fail(name.Offset, "there is no "+name.Name, "write "+ksqlColumns[name.Name]+quote)
	}
}
