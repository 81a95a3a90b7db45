package flink

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// null is NaN, for which every comparison is false, as no condition here has a `not`.
var null = math.NaN()

func isNull(v float64) bool { return math.IsNaN(v) }

func spell(v float64) string {
	if isNull(v) {
		return "null"
	}
	// Weir's averages have more digits than Flink's.
	return strconv.FormatFloat(v, 'g', 12, 64)
}

// event is a row of the input.
type event struct {
	key, id, kind int
	time          int64
	v             float64
}

// step is a row of a match, and the name that it has there.
type step struct {
	event
	name string
}

// term is a number that a match has, whole or so far.
type term struct {
	function string // first, last, an aggregate, or empty for a plain field
	name     string // empty for all rows
	field    string // id or v
	offset   int    // of first and last
}

func (t term) text(flink bool) string {
	field := t.field
	if t.name != "" {
		field = t.name + "." + field
	}
	switch {
	case t.function == "":
		return field
	case t.function == "avg" && flink: // its average of whole numbers is a whole number
		return "avg(cast(" + field + " as double))"
	case t.offset > 0:
		return fmt.Sprintf("%s(%s, %d)", t.function, field, t.offset)
	}
	return t.function + "(" + field + ")"
}

func (t term) of(match []step) float64 {
	var values []float64
	for _, s := range match {
		switch {
		case t.name != "" && t.name != s.name:
		case t.field == "id":
			values = append(values, float64(s.id))
		default:
			values = append(values, s.v)
		}
	}
	switch t.function {
	case "first":
		return at(values, t.offset)
	case "last", "":
		return at(values, len(values)-1-t.offset)
	}
	return aggregate(t.function, slices.DeleteFunc(values, isNull))
}

func at(values []float64, i int) float64 {
	if i < 0 || i >= len(values) {
		return null
	}
	return values[i]
}

func aggregate(function string, values []float64) float64 {
	if function == "count" {
		return float64(len(values))
	}
	if len(values) == 0 {
		return null
	}
	var sum float64
	for _, v := range values {
		sum += v
	}
	switch function {
	case "min":
		return slices.Min(values)
	case "max":
		return slices.Max(values)
	case "avg":
		return sum / float64(len(values))
	}
	return sum
}
