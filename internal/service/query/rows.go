package query

import (
	"bytes"
	"cmp"
	"slices"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// Result follows the changes that a query's app writes.
type Result struct {
	clause.Showing
	Columns  []string // empty if only the rows can say
	Changing bool

	rows  map[string]*kept // by their JSON
	count int
	taken int64
}

type kept struct {
	copies int   // below 0 while a withdrawal waits for its row
	place  int64 // in the order of arrival
}

// NewResult takes what Catalog.Load gave.
func NewResult(a *app.App) *Result {
	shown := a.Streams[slices.IndexFunc(a.Streams, func(s *app.Stream) bool { return s.Flow().Shown != nil })]
	r := &Result{Showing: *shown.Flow().Shown, Changing: shown.Flow().Changes, rows: map[string]*kept{}}
	r.Columns = slices.DeleteFunc(shown.Columns(), r.isHidden)
	return r
}

func (r *Result) isHidden(column string) bool {
	return slices.ContainsFunc(r.SortBy, func(c clause.SortColumn) bool { return c.Name == column })
}

// Take applies a record of the app's output.
func (r *Result) Take(record row.Record) {
	held := r.rows[string(record.Value)]
	if held == nil {
		held = &kept{place: r.taken}
		r.rows[string(record.Value)] = held
	}
	r.taken++
	change := 1
	if string(record.Key) == clause.WithdrawnKey {
		change = -1
	}
	held.copies += change
	r.count += change
	if held.copies == 0 {
		delete(r.rows, string(record.Value))
	}
}

// Len is the number of rows now, whatever the LIMIT.
func (r *Result) Len() int { return r.count }

// Rows returns the current rows as JSON: in the order of the query, and then by their columns.
func (r *Result) Rows() []string {
	if r.count == 0 && r.OfNoRows != nil {
		return r.rowOfNoRows()
	}
	type sorted struct {
		object string
		order  []byte
		*kept
	}
	all := make([]sorted, 0, len(r.rows))
	for object, held := range r.rows {
		all = append(all, sorted{object: object, order: r.orderOf(object), kept: held})
	}
	slices.SortFunc(all, func(a, b sorted) int {
		return cmp.Or(bytes.Compare(a.order, b.order), cmp.Compare(a.place, b.place))
	})
	var rows []string
	for _, s := range all {
		rows = append(rows, slices.Repeat([]string{r.visible(s.object)}, max(s.copies, 0))...)
	}
	if r.Limit > 0 {
		return rows[:min(len(rows), r.Limit)]
	}
	return rows
}

// rowOfNoRows gives none if an expression fails, as for any row.
func (r *Result) rowOfNoRows() []string {
	values := make([]row.Value, len(r.Columns))
	noFields := func(*expr.Node) (int, bool) { return 0, false }
	for i := range values {
		var err error
		values[i], err = expr.Compile(r.OfNoRows[i], noFields)(&row.Row{})
		if err != nil {
			return nil
		}
	}
	return []string{string(codec.NewEncoder(r.Columns).Append(nil, values))}
}

func (r *Result) orderOf(object string) (order []byte) {
	for _, column := range r.SortBy {
		for name, raw := range jsonscan.Items(object) {
			if name == column.Name {
				how := row.Direction{Descending: column.Descending, NullsFirst: column.NullsFirst}
				order = row.FromJSON(raw).AsWritten().AppendOrdered(order, how)
			}
		}
	}
	for _, raw := range jsonscan.Items(object) {
		order = row.FromJSON(raw).AsWritten().AppendOrdered(order, row.Direction{})
	}
	return order
}

// visible leaves out the columns that are only for sorting.
func (r *Result) visible(object string) string {
	if len(r.SortBy) == 0 {
		return object
	}
	text := []byte{'{'}
	for name, raw := range jsonscan.Items(object) {
		if r.isHidden(name) {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(append(jsonscan.AppendQuoted(text, name), ':'), raw...)
	}
	return string(append(text, '}'))
}
