package expr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"weir/internal/row"
	"weir/internal/timestamp"
)

// onLocalTime builds a function of a time and a word, in either order, and an optional zone.
func onLocalTime(timeAt int, apply func(t time.Time, word string) (row.Value, error)) builder {
	return func(args []Func) Func {
		var zones lastUsed[*time.Location]
		return strict(func(values []row.Value) (row.Value, error) {
			t, err := toTime(values[timeAt])
			zone := time.UTC
			if err == nil && len(values) > 2 {
				zone, err = zones.get(values[2].String(), timestamp.LoadZone)
			}
			if err != nil {
				return row.Null, err
			}
			return apply(time.UnixMilli(t.Millis()).In(zone), values[1-timeAt].String())
		})(args)
	}
}

func isoWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }
func quarter(t time.Time) int    { return (int(t.Month()) + 2) / 3 }
func isoYear(t time.Time) int    { year, _ := t.ISOWeek(); return year }
func isoWeek(t time.Time) int    { _, week := t.ISOWeek(); return week }
func millisOf(t time.Time) int   { return t.Nanosecond() / 1e6 }

func singular(unit string) string { return strings.TrimSuffix(strings.ToLower(unit), "s") }

func dateTrunc(t time.Time, unit string) (row.Value, error) {
	// Subtracting keeps the two halves of a repeated hour apart.
	less := func(seconds int) (row.Value, error) {
		return row.Time(t.UnixMilli() - int64(seconds*1000+millisOf(t))), nil
	}
	year, month, day := t.Date()
	switch singular(unit) {
	case "millisecond":
		return row.Time(t.UnixMilli()), nil
	case "second":
		return less(0)
	case "minute":
		return less(t.Second())
	case "hour":
		return less(t.Minute()*60 + t.Second())
	case "day":
	case "week":
		day -= isoWeekday(t) - 1
	case "month":
		day = 1
	case "quarter":
		month, day = time.Month(quarter(t)*3-2), 1
	case "year":
		month, day = 1, 1
	default:
		return row.Null, fmt.Errorf("%q is not one of millisecond, second, minute, hour, day, week, month, quarter, year", unit)
	}
	return row.Time(time.Date(year, month, day, 0, 0, 0, 0, t.Location()).UnixMilli()), nil
}

var dateParts = map[string]func(time.Time) int{
	"year": time.Time.Year, "isoyear": isoYear, "quarter": quarter, "week": isoWeek,
	"day": time.Time.Day, "doy": time.Time.YearDay, "isodow": isoWeekday, "hour": time.Time.Hour, "minute": time.Time.Minute,
	"month":       func(t time.Time) int { return int(t.Month()) },
	"dow":         func(t time.Time) int { return int(t.Weekday()) },
	"millisecond": func(t time.Time) int { return t.Second()*1000 + millisOf(t) },
}

func datePart(t time.Time, field string) (row.Value, error) {
	switch name := singular(field); {
	case name == "epoch":
		return row.Divide(row.Int(t.UnixMilli()), row.Int(1000))
	case name == "second":
		return row.Divide(row.Int(int64(t.Second()*1000+millisOf(t))), row.Int(1000))
	case dateParts[name] != nil:
		return row.Int(int64(dateParts[name](t))), nil
	}
	return row.Null, fmt.Errorf("%q is not one of epoch, year, isoyear, quarter, month, week, day, doy, dow, isodow, hour, minute, second, millisecond", field)
}

// charPattern is one of PostgreSQL's template patterns: a padded number, or a word.
type charPattern struct {
	name   string
	width  int
	number func(time.Time) int
	layout string
}

func hour12(t time.Time) int { return (t.Hour()+11)%12 + 1 }

// charPatterns has longer names before their prefixes.
var charPatterns = []charPattern{
	{name: "YYYY", width: 4, number: time.Time.Year},
	{name: "IYYY", width: 4, number: isoYear},
	{name: "YY", width: 2, number: func(t time.Time) int { return t.Year() % 100 }},
	{name: "MONTH", width: 9, layout: "January"},
	{name: "MON", layout: "Jan"},
	{name: "MM", width: 2, number: dateParts["month"]},
	{name: "MI", width: 2, number: time.Time.Minute},
	{name: "MS", width: 3, number: millisOf},
	{name: "US", width: 6, number: func(t time.Time) int { return millisOf(t) * 1000 }},
	{name: "DAY", width: 9, layout: "Monday"},
	{name: "DY", layout: "Mon"},
	{name: "DDD", width: 3, number: time.Time.YearDay},
	{name: "DD", width: 2, number: time.Time.Day},
	{name: "D", number: func(t time.Time) int { return int(t.Weekday()) + 1 }},
	{name: "ID", number: isoWeekday},
	{name: "IW", width: 2, number: isoWeek},
	{name: "WW", width: 2, number: func(t time.Time) int { return (t.YearDay() + 6) / 7 }},
	{name: "HH24", width: 2, number: time.Time.Hour},
	{name: "HH12", width: 2, number: hour12},
	{name: "HH", width: 2, number: hour12},
	{name: "SS", width: 2, number: time.Time.Second},
	{name: "Q", number: quarter},
	{name: "AM", layout: "PM"},
	{name: "PM", layout: "PM"},
	{name: "TZ", layout: "MST"},
}

func toChar(t time.Time, template string) (row.Value, error) {
	if strings.ContainsAny(template, "09") && strings.Trim(template, "09.,FMfmSDG$ ") == "" {
		return row.Null, fmt.Errorf("to_char formats times, and %q is a number's template; use round and cast", template)
	}
	var out strings.Builder
	for rest := template; rest != ""; {
		if rest[0] == '"' {
			var quoted string
			quoted, rest, _ = strings.Cut(rest[1:], `"`)
			out.WriteString(quoted)
			continue
		}
		padded := !hasPrefixFold(rest, "FM") || len(rest) == 2
		if !padded {
			rest = rest[2:]
		}
		text, used := rest[:1], 1
		for _, p := range charPatterns {
			if hasPrefixFold(rest, p.name) {
				text, used = p.format(t, rest[:len(p.name)], padded), len(p.name)
				break
			}
		}
		out.WriteString(text)
		rest = rest[used:]
	}
	return row.Text(out.String()), nil
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// format gives a word the case that its pattern was spelt in.
func (p charPattern) format(t time.Time, spelt string, padded bool) string {
	width := 0
	if padded {
		width = p.width
	}
	if p.number != nil {
		digits := strconv.Itoa(p.number(t))
		return strings.Repeat("0", max(width-len(digits), 0)) + digits
	}
	word := t.Format(p.layout)
	switch spelt {
	case p.name:
		word = strings.ToUpper(word)
	case strings.ToLower(p.name):
		word = strings.ToLower(word)
	}
	return word + strings.Repeat(" ", max(width-len(word), 0))
}
