package madeup

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/itchyny/timefmt-go"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
)

const (
	// usualHighest lets any number pass for a percentage, an age or a latitude.
	usualHighest = 90
	fewTexts     = 10
	mostElements = 3
)

// event is one that is being made up.
type event struct {
	source *app.Source
	number int64
	keys   int
	now    time.Time
}

func (e event) append(dst []byte, p *part) []byte {
	switch {
	case p.element != nil:
		separator := byte('[')
		for range 1 + rand.IntN(mostElements) {
			dst = e.append(append(dst, separator), p.element)
			separator = ','
		}
		return append(dst, ']')
	case len(p.members) > 0:
		separator := byte('{')
		for _, name := range slices.Sorted(maps.Keys(p.members)) {
			dst = jsonscan.AppendQuoted(append(dst, separator), name)
			dst = e.append(append(dst, ':'), p.members[name])
			separator = ','
		}
		return append(dst, '}')
	}
	return e.scalar(p).AppendJSON(dst)
}

func (e event) scalar(p *part) row.Value {
	if p.isTime || p.kind == "timestamp" {
		return e.time(p)
	}
	// One value in each few is none of the constants, so that a filter has something to do.
	if choice := rand.IntN(len(p.choices) + 1); choice < len(p.choices) && !p.isUnique {
		return p.choices[choice]
	}
	isText := p.kind == "string" || p.kind == "json" && len(p.choices) > 0 && p.choices[0].Kind() == row.KindText
	var n int64
	switch {
	case p.kind == "bool":
		return row.Bool(rand.IntN(2) == 0)
	case p.isUnique:
		n = e.number
	case p.isKey:
		n = rand.Int64N(int64(e.keys))
	case isText:
		n = rand.Int64N(fewTexts)
	default: // whole, so that it fits any numeric type of a schema
		n = 1 + rand.Int64N(cmp.Or(2*min(p.highest, math.MaxInt64/4), usualHighest))
	}
	if isText {
		return row.Text(p.name + "-" + strconv.FormatInt(n, 10))
	}
	return row.Int(n)
}

// time spells now as the source reads it.
func (e event) time(p *part) row.Value {
	format := e.source.TimeFormat
	switch {
	case format.Layout != "":
		return row.Text(timefmt.Format(e.now.In(cmp.Or(format.Zone, time.UTC)), format.Layout))
	case p.kind == "number" || format.Unit != 0:
		return row.Int(e.now.UnixNano() / int64(cmp.Or(format.Unit, time.Millisecond)))
	}
	return row.Time(e.now.UnixMilli())
}

// lineOf returns what `weir send` would take for a row.
func (e event) lineOf(object row.Value) []byte {
	switch {
	case e.source.Debezium:
		const form = `{"before":null,"after":%s,"source":{"ts_ms":%d},"op":"c","ts_ms":%[2]d}`
		return fmt.Appendf(nil, form, object, e.now.UnixMilli())
	case e.source.ValueAs != "":
		return object.Member(e.source.ValueAs).AppendJSON(nil)
	}
	return object.AppendJSON(nil)
}
