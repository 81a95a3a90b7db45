package drawn

import (
	"fmt"
	"slices"
	"strings"

	"weir/internal/lang/pattern"
)

// match draws that key, and the select and having that go with it. An @ stands for any name of the pattern.
func (r RowByRow) match() []string {
	text := r.wholePattern()
	names := slices.DeleteFunc([]string{"p", "q", "r"}, func(name string) bool {
		return !strings.Contains(text, name)
	})
	var conditions []string
	for _, name := range names {
		if r.IntN(6) > 0 {
			conditions = append(conditions, name+": "+quoted(r.condition()))
		}
	}
	match := flow(
		r.per(),
		"pattern: "+quoted(text),
		"define: "+flow(conditions...),
		"within: "+r.oneOf("1#", "2#", "3#", "5#", "9#"),
		r.oneOf("", "after: past_last_row", "after: next_row"),
	)
	keys := []string{
		"match: " + match,
		r.matchColumns(),
		r.oneOf("", "", "", "having: count(*) > 1", "having: v != 1", "having: 6 / @.v > 1"),
	}
	for i := range keys {
		for strings.Contains(keys[i], "@") {
			keys[i] = strings.Replace(keys[i], "@", r.oneOf(names...), 1)
		}
	}
	return keys
}

// wholePattern passes over those that the loader would refuse, as they can match no rows.
func (r RowByRow) wholePattern() string {
	for {
		text := r.pattern(2) + r.oneOf("", " "+r.pattern(0))
		if _, mistake := pattern.Parse(text); mistake == nil {
			return text
		}
	}
}

func (r RowByRow) pattern(depth int) string {
	parts := make([]string, 1+r.IntN(depth+1))
	for i := range parts {
		parts[i] = r.oneOf("p", "q", "r")
		if depth > 0 && r.IntN(4) == 0 {
			parts[i] = "(" + r.pattern(depth-1) + r.oneOf("", " | "+r.pattern(depth-1)) + ")"
		}
		if r.IntN(2) == 0 {
			parts[i] += r.oneOf("*", "+", "+", "?", "{2}", "{2,}", "{1,3}", "{,2}") + r.oneOf("", "", "?")
		}
	}
	return strings.Join(parts, " ")
}

func (r RowByRow) condition() string {
	if r.IntN(5) < 3 {
		return r.oneOf(
			"v < 2", "v >= 2", "v != 0", "v % 2 = 0", "try(v > 0)", "6 / v > 1", "halved(v) < 2", "_key = '7'",
			"v > prev(v)", "try(v <= prev(v))", "prev(v) is null or v = 1", "prev(6 / v) > 1",
		)
	}
	return r.oneOf(
		"v > @.v", "v != @.v", "v >= first(v)", "coalesce(last(@.v, 1), 0) <= v", "first(@.v, 1) is null",
		"count(*) < 4", "count(@.*) < 2", "sum(v) < 7", "sum(6 / @.v) is not null", "avg(v) >= 1.5", "v <= min(@.v)",
		"max(v) - min(v) < 3", "6 / @.v > v", "v > prev(@.v)", "sum(v - prev(v)) > -2", "_time > @._time",
		"count(*) filter (where v > 1) < 3", "v < 3 or first(6 / v) > 2",
	)
}

func (r RowByRow) matchColumns() string {
	if r.IntN(8) == 0 {
		return r.oneOf("", "select: ['*', count(*) as n]")
	}
	columns := []string{"k: k", "v: " + quoted(r.oneOf("v", "count(*)", "@.v", "sum(v)")), "began: first(_offset)"}
	for i := range r.IntN(4) {
		columns = append(columns, fmt.Sprintf("x%d: %s", i, quoted(r.oneOf(
			"count(@.*)",
			"count(@.*)",
			"collect(@._offset)",
			"collect(@.v)",
			"@._time",
			"first(@.v)",
			"last(@.v, 1)",
			"first(v, 2)",
			"prev(v)",
			"prev(@.v)",
			"sum(prev(v))",
			"sum(6 / @.v)",
			"6 / @.v",
			"try(last(6 / v))",
			"_key",
			"first(header('trace'))", "_change.op",
			r.aggregate(),
			r.newAggregate(),
		))))
	}
	return "select: " + flow(columns...)
}
