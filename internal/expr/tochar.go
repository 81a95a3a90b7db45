package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/internal/row"
)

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

// charPiece is a pattern as a template spelt it, or with no pattern, text to copy.
type charPiece struct {
	pattern *charPattern
	spelt   string
	width   int
}

func toChar(template string) (timeFunc, error) {
	if strings.ContainsAny(template, "09") && strings.Trim(template, "09.,FMfmSDG$ ") == "" {
		return nil, fmt.Errorf("to_char formats times, and %q is a number's template; use round and cast", template)
	}
	var pieces []charPiece
	for rest := template; rest != ""; {
		var piece charPiece
		piece, rest = cutPiece(rest)
		pieces = append(pieces, piece)
	}
	var text []byte
	return func(t time.Time) (row.Value, error) {
		text = text[:0]
		for _, piece := range pieces {
			text = piece.append(text, t)
		}
		return row.Text(string(text)), nil
	}, nil
}

func cutPiece(template string) (piece charPiece, rest string) {
	if template[0] == '"' {
		piece.spelt, rest, _ = strings.Cut(template[1:], `"`)
		return piece, rest
	}
	padded := !hasPrefixFold(template, "FM") || len(template) == 2
	if !padded {
		template = template[2:]
	}
	i := slices.IndexFunc(charPatterns, func(p charPattern) bool { return hasPrefixFold(template, p.name) })
	if i < 0 {
		return charPiece{spelt: template[:1]}, template[1:]
	}
	piece.pattern = &charPatterns[i]
	if piece.spelt, rest = template[:len(piece.pattern.name)], template[len(piece.pattern.name):]; padded {
		piece.width = piece.pattern.width
	}
	return piece, rest
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// append gives a word the case that its pattern was spelt in.
func (p charPiece) append(dst []byte, t time.Time) []byte {
	if p.pattern == nil {
		return append(dst, p.spelt...)
	}
	if p.pattern.number != nil {
		digits := strconv.AppendInt(make([]byte, 0, 20), int64(p.pattern.number(t)), 10)
		return append(append(dst, strings.Repeat("0", max(p.width-len(digits), 0))...), digits...)
	}
	word := t.Format(p.pattern.layout)
	switch p.spelt {
	case p.pattern.name:
		word = strings.ToUpper(word)
	case strings.ToLower(p.pattern.name):
		word = strings.ToLower(word)
	}
	return append(append(dst, word...), strings.Repeat(" ", max(p.width-len(word), 0))...)
}
