package postgres

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

var (
	twelveDigits = within("1e-12")

	// A float holds each of these well enough for twelve digits of a sine.
	modest = numberKind(func(d draw) string {
		return d.oneOf("", "-") + d.word("0 0 0 1 2 3 7 40") + "." + d.run(3, "0", "0", "5", "25", "9")
	})
	nearLimits = numberKind(func(d draw) string {
		return d.oneOf("", "-") + d.word("0 2.4 99.99 32767 32768 2147483647 2147483648 9223372036854775807") +
			d.word("e0 e0 e-1")
	})
	wholeText   = wordKind("1 -7 +3 007 1.0 1e2 x 32768 2147483647 2147483648 -2147483648 9223372036854775808")
	replacement = textKind(
		func(d draw) string { return d.run(3, "x", "é", `\&`, `\\`, `\0`, `\x`, "$1", "&") + d.run(1, `\`) },
	)
	withGroups  = textKind(func(d draw) string { return d.run(3, "x", `\1`, `\2`, `\3`, `\11`, `\\1`) })
	globalFlags = textKind(func(d draw) string { return d.oneOf("g", "g", "gi", "ig", "i", "") })
)

func numberKind(of func(draw) string) kind {
	return kind{sqlType: "numeric", value: func(d draw, _ *time.Location) row.Value {
		v, _ := row.ParseNumber(of(d))
		return v
	}}
}

func mathsForms() []form {
	forms := []form{
		{weir: "sign($1)", args: of(number)},
		{weir: "trunc($1)", args: of(number)},
		{weir: "trunc($1, $2)", args: of(number, small), more: 2},
		{weir: "mod($1, $2)", args: of(number, number)},
		{weir: "sqrt($1)", sql: "sqrt(round($1, 100))", args: of(number), agree: eighteenDigits, more: 2},
		{weir: "cbrt($1)", args: of(number), agree: twelveDigits},
		{weir: "exp($1)", sql: "exp(round($1, 60))", args: of(modest), agree: twelveDigits},
		{weir: "ln($1)", sql: "ln(round($1, 60))", args: of(number), agree: twelveDigits, more: 2},
		{weir: "log($1)", sql: "log(round($1, 60))", args: of(number), agree: twelveDigits},
		{weir: "log($1, $2)", sql: "log(round($1, 60), $2)", args: of(number, number), agree: twelveDigits, more: 3},
		{
			weir:  "power($1, $2)",
			sql:   "power(round($1, 200), $2)",
			args:  of(modest, modest),
			agree: twelveDigits,
			more:  3,
		},
		{
			weir:  "power($1, $2) ",
			sql:   "power(round($1, 400), $2)",
			args:  of(number, small),
			agree: twelveDigits,
			more:  2,
		},
		{weir: "power($1, $2)  ", sql: "power(round($1, 60), $2)", args: of(modest, position), agree: sameValue},
		{weir: "pi() * $1", args: of(small), agree: twelveDigits},
		{weir: "atan2($1, $2)", args: of(number, number), agree: twelveDigits, more: 2},
		{weir: "cast($1 as decimal(4, 2))", args: of(nearLimits)},
		{weir: "cast($1 as numeric(12))", args: of(number)},
		{weir: "cast($1 as decimal(30, 4))", args: of(numberText)},
		{weir: "cast($1 as double precision)", args: of(numberText), agree: twelveDigits},
		{weir: "cast($1 as int)", args: of(boolean)},
		{weir: "cast($1 as boolean)", args: of(small)},
		{weir: "cast($1 as varchar)", args: of(number)},
		{weir: "cast($1 as varchar(3))", args: of(text)},
	}
	for _, name := range strings.Fields("sin cos tan asin acos") {
		forms = append(forms, form{weir: name + "($1)", args: of(modest), agree: twelveDigits, more: 2})
	}
	for _, name := range strings.Fields("atan degrees radians") {
		forms = append(forms, form{weir: name + "($1)", args: of(number), agree: twelveDigits})
	}
	for _, name := range strings.Fields("smallint int bigint") {
		for _, k := range of(number, nearLimits, wholeText) {
			forms = append(forms, form{weir: "cast($1 as " + name + ")", args: of(k)})
		}
	}
	return forms
}

var moreTextForms = []form{
	{weir: "concat($1, $2, $3)", args: of(text, number, shortText)},
	{weir: "concat_ws($1, $2, $3, $4)", args: of(shortText, shortText, small, shortText), more: 2},
	{weir: "left($1, $2)", args: of(text, small), more: 2},
	{weir: "right($1, $2)", args: of(text, small), more: 2},
	{weir: "lpad($1, $2)", args: of(text, small)},
	{weir: "lpad($1, $2, $3)", args: of(text, small, shortText), more: 3},
	{weir: "rpad($1, $2, $3)", args: of(text, small, shortText), more: 3},
	{weir: "ltrim($1)", args: of(text)},
	{weir: "ltrim($1, $2)", args: of(text, text)},
	{weir: "rtrim($1)", args: of(text)},
	{weir: "rtrim($1, $2)", args: of(text, text)},
	{weir: "strpos($1, $2)", args: of(text, shortText), more: 3},
	{weir: "starts_with($1, $2)", args: of(text, shortText), more: 2},
	{weir: "initcap($1)", args: of(text), more: 2},
	{weir: "initcap($1) ", args: of(letters), more: 2},
	{weir: "repeat($1, $2)", args: of(shortText, small)},
	{weir: "reverse($1)", args: of(letters)},
	{weir: "translate($1, $2, $3)", args: of(text, text, shortText), more: 3},
	{weir: "chr($1)", args: of(wholeKind(-1, 3))},
	{weir: "chr($1 * 2047)", args: of(wholeKind(0, 600)), more: 3},
	{weir: "ascii($1)", args: of(letters)},
	{weir: "string_to_array($1, $2)", args: of(text, shortText), agree: sameValue, more: 3},
	{weir: "string_to_array($1, $2, $3)", args: of(text, shortText, shortText), agree: sameValue, more: 4},
	{weir: "$1 ilike $2", args: of(text, likeText), more: 6},
	{weir: "$1 not ilike '%' || $2 || '%'", args: of(letters, letters), more: 4},
	{weir: "regexp_replace($1, $2, $3)", args: of(text, pattern, replacement), more: 4},
	{weir: "regexp_replace($1, $2, $3, $4)", args: of(text, pattern, replacement, globalFlags), more: 10},
	{weir: "regexp_replace($1, $2, $3, 'g')", args: of(asciiText, grouped, withGroups), more: 4},
	{weir: "regexp_replace($1, $2, 'x', $3)", args: of(text, pattern, position), more: 4},
	{
		weir: "regexp_replace($1, $2, 'x', $3, $4, $5)",
		args: of(text, pattern, position, position, globalFlags),
		more: 8,
	},
	{weir: "md5($1)", args: of(text)},
	{weir: "sha256($1)", sql: "encode(sha256(convert_to($1, 'UTF8')), 'hex')", args: of(text)},
	{
		weir: "hmac_sha256($1, repeat($2, 9))", sql: "encode(hmac($1, repeat($2, 9), 'sha256'), 'hex')",
		args: of(text, text),
	},
	{
		weir: "decode_decimal($1, 2)", args: of(base64Of4),
		sql: "('x' || encode(decode($1, 'base64'), 'hex'))::bit(32)::int * 0.01",
	},
	{weir: "json_build_object($1, $2, 'n', $3)", args: of(shortText, text, number), agree: sameValue},
}

var base64Of4 = textKind(
	func(d draw) string { return d.word("AAAA AAAH //// gAAA f/// B88x") + d.word("AA== /w== zw==") },
)

func arrayForms() (forms []form) {
	fewNumbers := numberKind(func(d draw) string { return d.word("1 1.0 2.50 1e30 -1e30") })
	for _, k := range of(small, shortText, fewNumbers) {
		for _, call := range []string{
			"array[$3, $3]", "cardinality($1)", "array_position($1, $3)", "array_position($1, $3, 2)",
			"array_cat($1, $2)", "array_to_string($1, $4)", "array_to_string($1, $4, $5)",
		} {
			args := of(arrayOf(k), arrayOf(k), k, shortText, shortText)
			forms = append(forms, form{weir: call, args: args, agree: sameValue})
		}
	}
	return forms
}

func intervalForms() (forms []form) {
	for _, interval := range []string{
		"'90 minutes'", "'1 month'", "'-13 mons'", "'1.5 years'", "'1 year 2 months -3 days 04:05:06.5'", "'2.5 weeks'",
		"'1 mon 1 day'", "'-1:30'", "'1h 30m 5s 20ms'", "'10' second", "'3' month", "'5000 years'",
	} {
		for _, operator := range []string{" + ", " - "} {
			sum := "$1" + operator + "interval " + interval
			forms = append(forms, form{weir: sum, sql: inRange(sum), args: of(instant)})
		}
	}
	for _, sum := range []string{"$1 + $2 * interval '1 month'", "interval '7 hours' * $2 + $1"} {
		forms = append(forms, form{weir: sum, sql: inRange(sum), args: of(instant, small), more: 2})
	}
	for _, field := range strings.Fields("year month day hour minute second dow epoch") {
		forms = append(forms, form{weir: "extract(" + field + " from $1)", args: of(instant), agree: sameValue})
	}
	return append(forms,
		form{weir: "$1 - $2 > interval '300 days'", args: of(instant, instant)},
		form{weir: "to_timestamp($1)", sql: inRange("to_timestamp($1)"), args: of(millis)})
}

func TestMaths(t *testing.T)     { postgreSQL.compareForms(t, mathsForms()) }
func TestMoreText(t *testing.T)  { postgreSQL.compareForms(t, moreTextForms) }
func TestArrays(t *testing.T)    { postgreSQL.compareForms(t, arrayForms()) }
func TestIntervals(t *testing.T) { postgreSQL.compareForms(t, intervalForms()) }

var readableTemplates = []string{
	"YYYY-MM-DD", "YYYY-MM-DD HH24:MI:SS", `YYYY-MM-DD"T"HH24:MI:SS.MS`, "YYYYMMDDHH24MISS", "YYYY DDD SSSS",
	"DD/Mon/YYYY:HH24:MI:SS TZHTZM", "DD.MM.YY HH24:MI TZH:TZM", "FMDay, FMDDth FMMonth YYYY HH12:MI a.m.",
	"Dy MON DD HH:MI:SS.FF3 AM YYY", "Month Y", "FXYYYY MM DD", `YYYY"年"FMMM"月"FMDD"日" SS.US`, "YYYY-MM-DD HH:MI",
}

// mangled changes a text as another program or a person might.
func (d draw) mangled(s string) string {
	old := d.oneOf("-", " ", ":", "/", ".", "0", "1", "2", "3", "a", "M")
	switch d.IntN(5) {
	case 0:
		return strings.Replace(s, old, d.oneOf("", " ", "  ", "/", "3", "x"), 1)
	case 1:
		characters := []rune(s)
		return string(characters[:d.IntN(len(characters))])
	case 2:
		return d.run(2, " ") + strings.ToUpper(s) + d.run(1, " ", "x")
	}
	return s
}

func TestToTimestamp(t *testing.T) {
	write := compile(t, "to_char($1, $2, $z)")
	read := compile(t, "to_timestamp($1, $2, $z)")
	postgreSQL.compare(t, func(d draw) (trials []trial) {
		for range 3000 {
			name, zone := d.zone()
			at := d.instant(zone)
			// Weir has no year before 1 or after 9999, even on a zone's clock.
			if year := time.UnixMilli(at).UTC().Year(); year < 1000 || year > 9000 {
				continue
			}
			template := d.oneOf(readableTemplates...)
			// Written in UTC and read in the zone, some times are skipped or repeated ones.
			writtenIn := row.Text(d.oneOf(name, name, "UTC"))
			written, _ := write(&row.Row{Values: []row.Value{writtenIn, row.Time(at), row.Text(template)}})
			spelled := d.mangled(written.String())
			got, err := read(&row.Row{Values: []row.Value{row.Text(name), row.Text(spelled), row.Text(template)}})
			sql := inRange("to_timestamp(" + quote(spelled) + ", " + quote(template) + ")")
			trials = append(trials, trial{name: template, zone: name, sql: sql, weir: answer(got, err)})
		}
		return trials
	})
}

func TestEachFunctionIsCompared(t *testing.T) {
	// Neither database has these, or not with the same answers. The URL functions are held against net/url.
	spelled := `header( url_part( url_param( round_half_even( approx_count_distinct( approx_percentile(`
	// These look at other rows: the frames' test holds two against DuckDB, and the oracle's matcher has prev.
	spelled += ` lag( row_number( prev(`
	for _, f := range slices.Concat(
		logicForms(), numberForms, textForms, timeForms, aggregateForms(),
		mathsForms(), moreTextForms, arrayForms(), intervalForms(), duckDBForms(), duckDBAggregates(),
	) {
		spelled += " " + strings.ReplaceAll(f.weir, "(", "( ")
	}
	page, err := expr.Page()
	listed := regexp.MustCompile("(?m)^\\| `(\\w+\\()").FindAllSubmatch(page, -1)
	if err != nil || len(listed) == 0 {
		t.Fatal("the page lists no function: ", err)
	}
	for _, name := range listed {
		if !slices.Contains(strings.Fields(spelled), string(name[1])) {
			t.Errorf("no form has %s...)", name[1])
		}
	}
}
