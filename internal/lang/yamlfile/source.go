package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// source is a file's text, by which a place inside a value is found.
type source struct {
	lines []string
	// appended names a text that follows the file's own lines, of which there are ownLines.
	appended string
	ownLines int

	traced *yaml.Node // the last value that was asked about
	places []place    // of its bytes
}

type place struct{ line, column int }

// lineBreak is one as YAML counts them.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func splitLines(text string) []string { return lineBreak.Split(strings.TrimPrefix(text, "\ufeff"), -1) }

// Append returns a value for a text from outside the file, whose mistakes are reported under its own name.
func (f *File) Append(name, text string) *yaml.Node {
	f.appended = name
	f.ownLines = len(f.lines)
	f.lines = append(f.lines, splitLines(text)...)
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: f.ownLines + 1, Column: 1}
}

func (f *File) origin(line int) (name string, own int) {
	if f.appended != "" && line > f.ownLines {
		return f.appended, line - f.ownLines
	}
	return f.Name, line
}

// Place spells a node's file, line and column.
func (f *File) Place(at *yaml.Node) string {
	name, line := f.origin(at.Line)
	return fmt.Sprintf("%s:%d:%d", name, line, at.Column)
}

// Within returns the position of a byte of a scalar, or of the scalar where that cannot be told.
func (f *File) Within(n *yaml.Node, offset int) *yaml.Node {
	if f.traced != n {
		f.traced = n
		f.places = f.trace(n)
	}
	if offset >= len(f.places) {
		return n
	}
	return &yaml.Node{Line: f.places[offset].line, Column: f.places[offset].column}
}

// trace finds each visible character of a value in turn, as YAML only adds quotes, escapes and white space.
// It stops where that fails. The place after the last character is that of the value's end.
func (f *File) trace(n *yaml.Node) (places []place) {
	c := cursor{lines: f.lines}
	switch {
	case n.Kind != yaml.ScalarNode:
		return nil
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		c.moveTo(n.Line+1, 1)
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		c.moveTo(n.Line, n.Column+1)
	default:
		c.moveTo(n.Line, n.Column)
	}
	for offset, wanted := range n.Value {
		if unicode.IsSpace(wanted) {
			continue
		}
		at, found := c.find(wanted)
		if !found {
			return places
		}
		for len(places) <= offset {
			places = append(places, at)
		}
		if wanted == '\'' && n.Style&yaml.SingleQuotedStyle != 0 { // it is written twice
			c.find(wanted)
		}
	}
	for len(places) <= len(n.Value) {
		places = append(places, c.place)
	}
	return places
}

type cursor struct {
	lines []string
	place
	rest string // of the line
}

func (c *cursor) moveTo(line, column int) {
	c.place = place{line: line, column: 1}
	c.rest = ""
	if line >= 1 && line <= len(c.lines) {
		c.rest = c.lines[line-1]
	}
	for c.column < column && c.rest != "" {
		c.next()
	}
}

func (c *cursor) next() rune {
	r, size := utf8.DecodeRuneInString(c.rest)
	c.rest = c.rest[size:]
	c.column++
	return r
}

// find moves past a character. It gives up after more other ones than a few escapes have.
func (c *cursor) find(wanted rune) (at place, found bool) {
	const mostSkipped = 32
	for skipped := 0; skipped <= mostSkipped && c.line <= len(c.lines); {
		if c.rest == "" {
			c.moveTo(c.line+1, 1)
			continue
		}
		at = c.place
		if r := c.next(); r == wanted {
			return at, true
		} else if !unicode.IsSpace(r) {
			skipped++
		}
	}
	return at, false
}
