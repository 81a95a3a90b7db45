package app

import (
	"maps"
	"slices"

	"weir/internal/lang/expr"
	"weir/internal/lang/sql"
)

// describeInput says what a query can know of a source, a table or a stream that has been visited.
func (g *graph) describeInput(name string) sql.Input {
	rows := g.natures[name]
	input := sql.Input{
		Columns: g.columnsOf(name), Times: g.timesOf(name),
		Changing: rows.changing, Revised: rows.revisions != nil, Timeless: rows.timeless,
	}
	input.Known = slices.Concat(slices.Sorted(maps.Keys(input.Times)), g.shapes[name].added)
	if table := g.tables[name]; table != nil {
		input.Key = slices.DeleteFunc(slices.Clone(table.Table.Key), func(part *expr.Node) bool { return part == nil })
		for _, part := range expr.Parts(input.Key, isField) {
			input.Known = append(input.Known, part.Name)
		}
	}
	return input
}

// columnsOf returns nil if only the records can say.
func (g *graph) columnsOf(name string) []string {
	known := g.shapes[name]
	if known.open {
		return nil
	}
	var inOrder []string
	if d := g.byName[name]; d != nil && len(d.Columns()) > 0 {
		inOrder = d.Columns()
	} else if d != nil && len(d.From) > 0 {
		inOrder = g.columnsOf(d.From[0])
	} else if s, err := g.app.Source(name); err == nil {
		inOrder = slices.Concat(s.FixedFields(), s.fieldOrder)
	}
	columns := []string{}
	listed := map[string]bool{}
	for _, column := range slices.Concat(inOrder, known.columns.Sorted()) {
		if known.columns.Has(column) && !listed[column] {
			listed[column] = true
			columns = append(columns, column)
		}
	}
	return columns
}

// timesOf lists the columns that have their row's event time.
func (g *graph) timesOf(name string) map[string]sql.Time {
	if times, known := g.times[name]; known {
		return times
	}
	times := map[string]sql.Time{}
	g.times[name] = times
	if d := g.byName[name]; d != nil {
		g.addTimes(times, d)
	} else if s, err := g.app.Source(name); err == nil && s.TimeFrom != nil && s.TimeFrom.Kind == expr.Field {
		times[s.TimeFrom.Name] = sql.Time{}
	}
	return times
}

func (g *graph) addTimes(times map[string]sql.Time, d *draft) {
	if d.Running() || len(d.From) == 0 {
		return
	}
	input := g.inputTimes(d)
	if d.Window != nil || d.Star != nil || len(d.Select) == 0 {
		maps.Copy(times, input)
	}
	if d.Star != nil {
		maps.DeleteFunc(times, func(name string, _ sql.Time) bool { return slices.Contains(d.Star.Except, name) })
	}
	for _, c := range d.Select {
		value := c.Expr
		if d.Join != nil && d.Window == nil {
			if side, name, isName := d.Join.Resolve(value); isName && side != Right {
				value = name
			}
		}
		delete(times, c.Name)
		if t, has := input[value.Name]; has && value.Kind == expr.Field {
			times[c.Name] = t
		} else if value.Kind == expr.Fact && value.Name == "_time" {
			times[c.Name] = sql.Time{OfPane: d.Window != nil}
		}
	}
}

// inputTimes has those that a stream's select sees.
func (g *graph) inputTimes(d *draft) map[string]sql.Time {
	switch w := d.Window; {
	case d.Join != nil && d.Join.KeepsRight && w == nil, d.RowByRow != nil && d.RowByRow.Process != nil:
		return nil
	case w == nil:
	case w.Kind == Sliding || w.Kind == Count:
		return map[string]sql.Time{WindowEnd: {OfPane: true}}
	case (w.Kind == Tumbling || w.Kind == Hopping) && w.Calendar == "" && w.Zone == nil:
		start := sql.Time{Offset: 1 - w.Size.Milliseconds(), OfPane: true}
		return map[string]sql.Time{WindowStart: start, WindowEnd: {Offset: 1, OfPane: true}}
	default:
		return map[string]sql.Time{WindowEnd: {Offset: 1, OfPane: true}}
	}
	times := maps.Clone(g.timesOf(d.From[0]))
	for name, t := range times {
		isShared := !slices.ContainsFunc(d.From, func(input string) bool {
			other, has := g.timesOf(input)[name]
			return !has || other != t
		})
		t.OfPane = t.OfPane && !d.flow.KeepsBoth
		times[name] = t
		if !isShared || d.Unnest != nil && slices.Contains(d.Unnest.Names(), name) {
			delete(times, name)
		}
	}
	return times
}
