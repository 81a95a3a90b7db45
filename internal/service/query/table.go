package query

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
)

const (
	widestCell  = 80
	mostColumns = 200
)

// table writes rows in columns, which only ever get wider.
type table struct {
	columns []string
	widths  []int
	places  map[string]int
	isCut   bool // some cell or column has been left out
}

type cell struct {
	text     string
	isNumber bool
}

func newTable(columns []string) *table {
	t := &table{places: map[string]int{}}
	for _, name := range columns {
		t.placeOf(name)
	}
	return t
}

// placeOf returns -1 if there is no room for another column.
func (t *table) placeOf(name string) int {
	if place, has := t.places[name]; has {
		return place
	}
	if len(t.columns) == mostColumns {
		t.isCut = true
		return -1
	}
	name = strings.Clone(name)
	t.places[name] = len(t.columns)
	t.columns = append(t.columns, t.printable(name))
	t.widths = append(t.widths, runewidth.StringWidth(t.printable(name)))
	return t.places[name]
}

// printable escapes what a terminal would take for a command.
func (t *table) printable(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsGraphic(c) }) {
		text = strconv.QuoteToGraphic(text)
		text = text[1 : len(text)-1]
	}
	shown := runewidth.Truncate(text, widestCell, "…")
	t.isCut = t.isCut || shown != text
	return shown
}

// write puts a header first if there has been none, or if the columns have changed.
func (t *table) write(w io.Writer, rows []string, hasHeader bool) {
	before := slices.Clone(t.widths)
	lines := make([]map[int]cell, len(rows))
	for i, object := range rows {
		lines[i] = map[int]cell{}
		for name, raw := range jsonscan.Items(object) {
			if place := t.placeOf(name); place >= 0 {
				v := row.FromJSON(raw)
				lines[i][place] = cell{text: t.printable(v.String()), isNumber: v.Kind() == row.KindNumber}
				t.widths[place] = max(t.widths[place], runewidth.StringWidth(lines[i][place].text))
			}
		}
	}
	if !hasHeader || !slices.Equal(before, t.widths) {
		t.writeLine(w, " | ", func(i int) cell { return cell{text: t.columns[i]} })
		t.writeLine(w, "-+-", func(i int) cell { return cell{text: strings.Repeat("-", t.widths[i])} })
	}
	for _, line := range lines {
		t.writeLine(w, " | ", func(i int) cell { return line[i] })
	}
}

func (t *table) writeLine(w io.Writer, separator string, cellAt func(i int) cell) {
	texts := make([]string, len(t.widths))
	for i, width := range t.widths {
		if c := cellAt(i); c.isNumber {
			texts[i] = runewidth.FillLeft(c.text, width)
		} else {
			texts[i] = runewidth.FillRight(c.text, width)
		}
	}
	fmt.Fprintln(w, strings.TrimRight(strings.Join(texts, separator), " "))
}
