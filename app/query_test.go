package app_test

import (
	"fmt"
	"strings"
	"testing"

	"weir/app"
	"weir/internal/lang/sql"
)

const inputs = `name: a
sources:
  e: {time: {from: t}}
  f: {time: {from: t}}
  typed: {fields: {id: number, v: number}}
tables:
  u: {key: [id]}
streams:
  s:
    to: out
    sql: |
`

// mistakeIn takes a query with a ^ before the place of its mistake, and returns what is said of it.
func mistakeIn(t *testing.T, marked string) string {
	t.Helper()
	before, after, _ := strings.Cut(marked, "^")
	const indent = "      "
	_, err := app.Parse("a.yaml", []byte(inputs+indent+strings.ReplaceAll(before+after, "\n", "\n"+indent)))
	line := strings.Count(inputs+before, "\n") + 1
	column := len(indent) + len(before) - strings.LastIndex(before, "\n")
	place := fmt.Sprintf("a.yaml:%d:%d: ", line, column)
	if err == nil || !strings.HasPrefix(err.Error(), place) || strings.Contains(err.Error(), "\n") {
		t.Errorf("%.200s\ngives %.500v\nwant one mistake at %s", marked, err, place)
		return ""
	}
	return err.Error()
}

func TestAQueryIsRefusedAtItsPlaceWithAWayForward(t *testing.T) {
	const tumble = "TUMBLE(TABLE e, DESCRIPTOR(t), INTERVAL '1' HOUR)"
	for marked, want := range map[string]string{
		"SELECT a,\n  b,\n^FROM e":                              "remove the comma",
		"SELECT a FROM ^ee":                                     `did you mean "e"`,
		"SELECT a FROM user^-events":                            "quote a name",
		"SELECT ^a":                                             "no FROM",
		"SELECT ^(a FROM e":                                     "never closed",
		"SELECT ^'a FROM e":                                     "never closed",
		"SELECT a FROM e; ^SELECT b FROM e":                     "one query",
		"^INSERT INTO out SELECT a FROM e":                      "`to`",
		"SELECT ^vv FROM typed":                                 `did you mean "v"`,
		"SELECT ^x FROM (SELECT a FROM e)":                      "no column",
		"SELECT ^uper(a) FROM e":                                `did you mean "upper"`,
		"SELECT a, ^a FROM e":                                   "another name",
		"SELECT a FROM e ORDER BY ^a":                           "add LIMIT",
		"SELECT a FROM e ^LIMIT 3":                              "ORDER BY _time",
		"SELECT a FROM e ORDER BY a LIMIT 3 ^OFFSET 1":          "ROW_NUMBER",
		"SELECT a FROM e ^EXCEPT SELECT a FROM f":               "NOT EXISTS",
		"SELECT a, b FROM e ^UNION ALL SELECT a FROM f":         "2 and 1 columns",
		"SELECT ^e.b, count(*) FROM e GROUP BY a":               "max(e.b)",
		"SELECT ^* FROM e GROUP BY a":                           "name the columns",
		"SELECT a FROM e WHERE ^count(*) > 1":                   "HAVING",
		"SELECT a FROM e GROUP BY ^ROLLUP (a)":                  "UNION ALL",
		"SELECT a FROM e GROUP BY ^2":                           "position",
		"SELECT ^_time FROM (SELECT a FROM e GROUP BY a)":       "many records",
		"SELECT a FROM e WHERE t < ^CURRENT_TIMESTAMP":          "clock",
		"SELECT ^ROWTIME FROM e":                                "_time",
		"SELECT a FROM e WHERE (a^, b) IN (SELECT a, b FROM f)": "EXISTS",
		"SELECT a FROM e WHERE a > ALL (^SELECT a FROM f)":      "EXISTS",
		"SELECT a FROM e WHERE EXISTS (SELECT 1 FROM f JOIN u ON u.id = ^e.a WHERE f.a = e.a)": "query around it",
		"SELECT a FROM e WINDOW ^w AS (ORDER BY t)":                                            "remove it",
		"SELECT ^now() FROM e":                                                                                   "_time",
		"SELECT a FROM e WHERE a > ^(SELECT max(a) FROM f)":                                                      "join it",
		"SELECT a FROM e WHERE b OR EXISTS ^(SELECT 1 FROM f WHERE f.a = e.a)":                                   "LEFT JOIN",
		"SELECT a FROM e WHERE EXISTS ^(SELECT 1 FROM f WHERE f.a = a)":                                          "a.id = b.id",
		"SELECT a FROM e WHERE a IN (SELECT max(a) FROM f WHERE f.b = ^e.b)":                                     "query around it",
		"SELECT e.a FROM e ^JOIN f ON e.a < f.a":                                                                 "1 = 1",
		"SELECT e.a FROM e ^JOIN f":                                                                              "add ON",
		"SELECT e.a FROM e ^NATURAL JOIN f":                                                                      "USING",
		"SELECT e.a FROM e JOIN ^e ON true":                                                                      "AS",
		"SELECT ^* FROM e JOIN f ON e.a = f.a":                                                                   "`fields`",
		"SELECT ^v FROM typed a JOIN typed b ON a.id = b.id":                                                     "more than one column",
		"SELECT e.a FROM e JOIN f FOR SYSTEM_TIME AS OF ^e.t ON e.a = f.a":                                       "only a table",
		"SELECT e.a FROM e JOIN u FOR SYSTEM_TIME AS OF ^e.b ON e.a = u.id":                                      "AS OF _time",
		"SELECT e.a FROM e ^JOIN u FOR SYSTEM_TIME AS OF e.t ON e.a = u.a":                                       "lacks id",
		"SELECT a FROM e, ^UNNEST(b)":                                                                            "needs a name",
		"SELECT a FROM e LEFT JOIN UNNEST(b) AS x ON ^x > 1":                                                     "array_filter",
		"SELECT count(*) FROM e GROUP BY ^TUMBLE(t, INTERVAL '1' HOUR)":                                          "FROM TUMBLE(TABLE",
		"SELECT a FROM TUMBLE(TABLE e, DESCRIPTOR(^b), INTERVAL '1' HOUR)":                                       "time.from",
		"SELECT a FROM ^TUMBLE(TABLE u, DESCRIPTOR(_time), INTERVAL '1' HOUR)":                                   "date_trunc",
		"SELECT a FROM ^HOP(TABLE e, DESCRIPTOR(t), INTERVAL '1' HOUR)":                                          "lacks its size",
		"SELECT a FROM TUMBLE(TABLE e, DESCRIPTOR(t), ^INTERVAL '0' HOUR)":                                       "longer than 0",
		"SELECT a FROM ^SESSION(TABLE e, DESCRIPTOR(t), INTERVAL '1' HOUR) GROUP BY a, window_start, window_end": "PARTITION BY id",
		"SELECT count(*) FROM " + tumble + " GROUP BY window_end ^EMIT CHANGES":                                  "published once",
		"SELECT count(*) FROM e ^EMIT FINAL":                                                                     "none is final",
		"SELECT count(*) FROM e WINDOW TUMBLING (SIZE 1 HOUR^, GRACE PERIOD 1 HOUR)":                             "time.delay",
		"SELECT ^sum(a) OVER (PARTITION BY b) FROM e":                                                            "ORDER BY _time",
		"SELECT sum(a) OVER (ORDER BY ^b) FROM e":                                                                "event time",
		"SELECT sum(a) OVER (ORDER BY ^t, b) FROM e":                                                             "just ORDER BY",
		"SELECT ^sum(a) OVER (ORDER BY _time) FROM u":                                                            "takes events",
		"SELECT sum(a) OVER (ORDER BY t ^ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM e":                       "CURRENT ROW",
		"SELECT ^lead(a) OVER (ORDER BY t) FROM e":                                                               "LAG",
		"SELECT ^RANK() OVER (ORDER BY a) FROM e":                                                                "ROW_NUMBER",
		"SELECT ^lag(a) FROM e":                                                                                  "needs OVER",
		"SELECT ^ROW_NUMBER() OVER (ORDER BY a) AS rn FROM e":                                                    "WHERE rn <= 10",
		"SELECT * FROM e MATCH_RECOGNIZE (ORDER BY t MEASURES count(*) AS n PATTERN (^A))":                       "WITHIN",
		"SELECT * FROM e MATCH_RECOGNIZE (ORDER BY t MEASURES count(*) AS n ^ALL ROWS PER MATCH PATTERN (A))":    "collect",
		"SELECT ^approx_count_distinct(a) FROM u":                                                                "count(distinct",
	} {
		if got := mistakeIn(t, marked); got != "" && !strings.Contains(got, want) {
			t.Errorf("%s\ngives %s\nwant %s in that", marked, got, want)
		}
	}
}

func TestAQueryPastALimitIsRefused(t *testing.T) {
	doubled := "SELECT a FROM e"
	starred := "SELECT a FROM e"
	chained := "WITH q0 AS (SELECT a FROM e)"
	for i := range 30 {
		doubled = "SELECT a + a AS a FROM (" + doubled + ")"
		starred = "SELECT *, * FROM (" + starred + ")"
		chained += fmt.Sprintf(
			", q%d AS (SELECT max(a) AS a FROM (SELECT a FROM q%d UNION ALL SELECT a + 1 FROM q%[2]d))",
			i+1,
			i,
		)
	}
	for query, want := range map[string]string{
		"SELECT a" + strings.Repeat(" ", sql.MaxLength) + "FROM e":                        "longer than",
		"SELECT " + strings.Repeat("(", 101) + "a" + strings.Repeat(")", 101) + " FROM e": "levels",
		doubled: "too large",
		starred: "columns",
		chained + " SELECT a FROM q30 UNION ALL " + strings.Repeat("SELECT a FROM f UNION ALL ", 20) + "SELECT a FROM f": "more than 100 streams",
		"SELECT e.a FROM e, f WHERE " + strings.Repeat("e.a<f.a AND ", 5000) + "true":                                    "too complex",
	} {
		if _, err := app.Parse(
			"a.yaml",
			[]byte(inputs+"      "+query),
		); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives %.300v, want %s", query, err, want)
		}
	}
}

func TestAMistakeInAQueryIsPlacedInEveryStyleOfValue(t *testing.T) {
	t.Setenv("LONG", "some_long_name")
	for _, value := range []string{
		"SELECT 'é', uper(a) FROM e",
		"'SELECT ''x'', uper(a) FROM e'",
		`"SELECT \"b\", uper(a) FROM e"`,
		">\n      SELECT a,\n\n         uper(a) FROM e",
		"SELECT a,\r\n      uper(a) FROM e",
		"SELECT ${LONG}, ${NONE:-b}, uper(a) FROM e",
	} {
		file := "name: a\nsources: {e: {}}\nstreams:\n  s:\n    to: o\n    sql: " + value
		before, _, _ := strings.Cut(file, "uper")
		lines := strings.Split(before, "\n")
		place := fmt.Sprintf("a.yaml:%d:%d: ", len(lines), len([]rune(lines[len(lines)-1]))+1)
		if _, err := app.Parse("a.yaml", []byte(file)); err == nil || !strings.HasPrefix(err.Error(), place) {
			t.Errorf("%s gives %v, want it at %s", value, err, place)
		}
	}
}

func TestKeysBesideAQuery(t *testing.T) {
	const head = "name: a\nsources: {e: {}}\nstreams:\n  s:\n    to: o\n    "
	_, err := app.Parse("a.yaml", []byte(head+"sql: SELECT a FROM e\n    where: a > 1"))
	if err == nil || !strings.Contains(err.Error(), "a.yaml:7:5: where cannot go with sql") {
		t.Error(err)
	}
	_, err = app.Parse("a.yaml", []byte(head+"sql: SELECT a FROM e\n    expire: 1h"))
	if err == nil || !strings.Contains(err.Error(), "a.yaml:7:5: expire bounds") {
		t.Error(err)
	}
	a, err := app.Parse("a.yaml", []byte(head+`late: {do: correct, within: 1h}
    expire: 1d
    sql: |
      SELECT w.n, r.m FROM (SELECT a, count(*) AS n FROM e WINDOW TUMBLING (SIZE 1 HOUR) GROUP BY a) w
      JOIN (SELECT a, count(*) AS m FROM e GROUP BY a) r USING (a)`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range a.Streams {
		got = append(got, fmt.Sprint(s.Name, " ", s.Late.Do, " ", s.Expire))
	}
	if want := "s-window1 correct 0s, s-group1 route 24h0m0s, s route 0s"; strings.Join(got, ", ") != want {
		t.Errorf("%q, want %s", got, want)
	}
}

func TestOneConstantConditionAllowsAllPairsOfSeveralTables(t *testing.T) {
	const query = "SELECT e.a FROM e, f, typed WHERE 1 = 1 AND f.a = typed.id"
	if _, err := app.Parse("a.yaml", []byte(inputs+"      "+query)); err != nil {
		t.Error(err)
	}
}

func TestAJoinAboveOneWithNoBoundKeepsBothSides(t *testing.T) {
	const later = " JOIN f g ON g.a = e.a AND g.t BETWEEN e.t AND e.t + INTERVAL '1' HOUR"
	for first, keepsBoth := range map[string]bool{"e.a = f.a": true, "e.t = f.t": false} {
		a, err := app.Parse("a.yaml", []byte(inputs+"      SELECT e.a FROM e JOIN f ON "+first+later))
		if err != nil {
			t.Fatal(err)
		}
		if last := a.Streams[len(a.Streams)-1]; last.Flow().KeepsBoth != keepsBoth {
			t.Errorf("after %s, the join is %+v", first, last.Join)
		}
	}
}
