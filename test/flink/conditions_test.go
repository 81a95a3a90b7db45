package flink

import (
	"fmt"
	"slices"
	"strings"
)

// condition is the `define` of a name. With neither part, there is none.
type condition struct {
	kinds      []int // that the row may have
	comparison *comparison
}

// comparison holds a term against the v of the row being tried, or against a constant.
type comparison struct {
	term     term
	operator string
	constant float64 // or null for the row's v
	orNull   bool    // it also holds if the term is null
}

func (c condition) isAbsent() bool { return c.kinds == nil && c.comparison == nil }

// text spells the condition of a name.
func (c condition) text(name string, flink bool) string {
	var parts []string
	if c.kinds != nil {
		var either []string
		for _, kind := range c.kinds {
			either = append(either, fmt.Sprintf("%s.kind = %d", name, kind))
		}
		parts = append(parts, "("+strings.Join(either, " or ")+")")
	}
	if c.comparison != nil {
		parts = append(parts, "("+c.comparison.text(name, flink)+")")
	}
	return strings.Join(parts, " and ")
}

func (c comparison) text(name string, flink bool) string {
	other := name + ".v"
	if !isNull(c.constant) {
		other = spell(c.constant)
	}
	text := c.term.text(flink) + " " + c.operator + " " + other
	if c.orNull {
		text += " or " + c.term.text(flink) + " is null"
	}
	return text
}

// holds tries the last row of a match so far.
func (c condition) holds(match []step) bool {
	if c.kinds != nil && !slices.Contains(c.kinds, match[len(match)-1].kind) {
		return false
	}
	return c.comparison == nil || c.comparison.holds(match)
}

func (c comparison) holds(match []step) bool {
	left, right := c.term.of(match), c.constant
	if isNull(left) {
		return c.orNull
	}
	if isNull(right) {
		right = match[len(match)-1].v
	}
	switch c.operator {
	case "<":
		return left < right
	case "<=":
		return left <= right
	case ">":
		return left > right
	case ">=":
		return left >= right
	}
	return left == right
}
