package starter

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
	"weir/internal/service/topicio"
)

const (
	frameBytes  = 5
	mostColumns = 1000
	// wholeValue names the field of a value that is no object.
	wholeValue = "value"
)

// most reports whether a test holds for more than half of some records.
func most(records []sampled, holds func(sampled) bool) bool {
	return 2*countOf(records, holds) > len(records)
}

func countOf[T any](items []T, holds func(T) bool) (count int) {
	for _, item := range items {
		if holds(item) {
			count++
		}
	}
	return count
}

// nearlyAll leaves room for the odd bad record.
func nearlyAll(count, total int) bool { return count > 0 && 10*count >= 9*total }

func isJSON(value []byte) bool {
	_, err := codec.ValidJSON(value)
	return err == nil
}

func (s *sample) chooseFormat(ctx context.Context, topic *topicio.Topic) (err error) {
	isFramed := func(r sampled) bool { return topicio.IsFramed(schema.ValueOf(&r.Record)) }
	isPlain := func(r sampled) bool { return isJSON(r.Value) }
	switch {
	case len(s.records) == 0:
		format, err := topic.SubjectFormat(ctx, "value")
		s.source.Encoding = topicio.Registered(format)
		return err
	case most(s.records, isPlain):
	case most(s.records, isFramed):
		err = s.chooseSchema(ctx, topic)
	case most(s.records, func(r sampled) bool { return utf8.Valid(r.Value) && !slices.Contains(r.Value, 0) }):
		s.chooseLines()
		return s.decode(ctx, topic)
	default:
		err = errors.New("its values are neither text nor in a registry's frames; " +
			"for Avro or Protobuf, write the app with `schema: {file: ...}`, as docs/formats.md shows")
	}
	if err != nil {
		return fmt.Errorf("cannot tell the format of %s: %w", topic.Source.Topic, err)
	}
	return s.chooseWrapping(ctx, topic)
}

func (s *sample) chooseSchema(ctx context.Context, topic *topicio.Topic) error {
	counts := map[schema.Format]int{}
	var best schema.Format
	for _, r := range s.records {
		format, err := topic.FormatOf(ctx, schema.ValueOf(&r.Record))
		if err != nil {
			return err
		}
		counts[format]++
		if format != "" && (best == "" || counts[format] > counts[best]) {
			best = format
		}
	}
	s.source.Encoding = topicio.Registered(best)
	switch {
	case best != "":
	case most(s.records, func(r sampled) bool { return len(r.Value) > frameBytes && isJSON(r.Value[frameBytes:]) }):
		s.source.Encoding = &schema.Encoding{Format: schema.JSON, Framed: true}
	default:
		return errors.New("its values name schemas that only their registry has; " +
			"give that with --schema-registry URL, or in an app for --app")
	}
	return nil
}

// chooseWrapping looks at the whole values, to tell rows from change events and from values that are no objects.
func (s *sample) chooseWrapping(ctx context.Context, topic *topicio.Topic) error {
	s.source.ValueAs = wholeValue
	if err := s.decode(ctx, topic); err != nil {
		return err
	}
	whole := func(r sampled) []byte { return row.FromJSON(r.object).Member(wholeValue).AppendJSON(nil) }
	if !most(s.rows, func(r sampled) bool { return whole(r)[0] == '{' }) {
		return nil
	}
	var debezium codec.Debezium
	s.source.CDC = most(s.rows, func(r sampled) bool {
		event, err := debezium.Open(whole(r))
		if err == nil {
			_, err = event.Change()
		}
		return err == nil && (event.Before != "" || event.After != "")
	})
	s.source.Debezium, s.source.ValueAs = s.source.CDC, ""
	err := s.decode(ctx, topic)
	decoded := len(s.rows)
	s.rows = slices.DeleteFunc(s.rows, func(r sampled) bool { return r.object[0] != '{' })
	s.unread += decoded - len(s.rows)
	return err
}

// chooseLines takes the values for CSV if a delimiter cuts nearly all of them into as many cells.
func (s *sample) chooseLines() {
	var table [][]codec.Cell // by record; nil for one that does not fit
	width := 0
	for _, delimiter := range "\t;,|" {
		cut, cells := s.split(delimiter)
		if cells > width {
			table, width = cut, cells
			s.source.CSV = &clause.CSV{Delimiter: delimiter}
		}
	}
	if width == 0 {
		s.source.Text = true
		return
	}
	s.source.CSV.Columns = s.takeHeader(table)
	for i := len(s.source.CSV.Columns); i < width; i++ {
		s.source.CSV.Columns = append(s.source.CSV.Columns, fmt.Sprint("column", i+1))
	}
}

// split gives a width of 0 unless the values are CSV with this delimiter.
func (s *sample) split(delimiter rune) (table [][]codec.Cell, width int) {
	widths := map[int]int{}
	for _, r := range s.records {
		cells, err := codec.SplitCSV(nil, row.View(r.Value), delimiter, mostColumns)
		// One comma among words is a sentence's, or that of a log's milliseconds.
		isProse := delimiter == ',' && len(cells) == 2 && !cells[1].Quoted && strings.Contains(cells[1].Text, " ")
		if err != nil || isProse || len(cells) > mostColumns {
			cells = nil
		}
		table = append(table, cells)
		widths[len(cells)]++
		if widths[len(cells)] > widths[width] {
			width = len(cells)
		}
	}
	if width < 2 || !nearlyAll(widths[width], len(table)) {
		return nil, 0
	}
	for i, cells := range table {
		if len(cells) != width {
			table[i] = nil
		}
	}
	return table, width
}

var columnName = regexp.MustCompile(`^\pL[\pL\pN _./()%-]{0,63}$`)

// takeHeader finds the first line of a file that was sent whole, and takes it out of the sample.
// Such a line has a name where the others have a number or a time.
func (s *sample) takeHeader(table [][]codec.Cell) (names []string) {
	for i, cells := range table {
		if s.records[i].Offset > 0 || !areNames(cells) {
			continue
		}
		for column, cell := range cells {
			typed := countOf(
				table,
				func(other []codec.Cell) bool { return other != nil && isTyped(other[column].Text) },
			)
			s.hasHeader = s.hasHeader || nearlyAll(typed, len(table)-1)
			names = append(names, strings.TrimSpace(cell.Text))
		}
		if s.hasHeader {
			s.records = slices.Delete(s.records, i, i+1)
			return names
		}
		names = nil
	}
	return nil
}

func areNames(cells []codec.Cell) bool {
	seen := map[string]bool{}
	for _, cell := range cells {
		name := strings.TrimSpace(cell.Text)
		if seen[name] || !columnName.MatchString(name) {
			return false
		}
		seen[name] = true
	}
	return true
}

func isTyped(cell string) bool {
	_, isTime := likelyTime(row.Text(cell), "")
	return isTime || isNumber(cell)
}

// isNumber is false for 007, whose zeros a number would lose.
func isNumber(cell string) bool { return cell != "" && jsonscan.Number(cell, 0) == len(cell) }
