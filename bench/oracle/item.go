package oracle

import (
	"slices"

	"weir/internal/expr"
	"weir/internal/row"
)

// item is a row on its way between steps. It has a source record's fields, or else columns.
type item struct {
	row.Row
	fields fields
	names  []string // of Row.Values
	// judged is false for a row that is out of the range or not yet settled.
	judged bool
	// pending is set for a row that a Cut does not yet make due.
	pending bool
	origin  *partition // nil for a pane, and for a row made from one
}

// get returns a field or a column. A missing one is null.
func (it *item) get(name string) row.Value {
	if i := slices.Index(it.names, name); i >= 0 {
		return it.Values[i]
	}
	return jsonValue(row.View(it.fields[name]))
}

// appendJSON appends the value of the row's output record.
func (it *item) appendJSON(dst []byte) []byte {
	if it.fields != nil {
		return row.FromJSON(it.Object).AppendJSON(dst)
	}
	dst = append(dst, '{')
	for i, name := range it.names {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(row.Text(name).AppendJSON(dst), ':')
		dst = it.Values[i].AppendJSON(dst)
	}
	return append(dst, '}')
}

// kafkaKey returns the key that these columns make, nil for a null key.
func kafkaKey(columns []row.Value) []byte {
	switch {
	case len(columns) == 0, len(columns) == 1 && columns[0].IsNull():
		return nil
	case len(columns) == 1:
		return columns[0].Canonical().AppendText([]byte{})
	}
	key := []byte{'['}
	for _, v := range columns {
		key = append(v.Canonical().AppendJSON(key), ',')
	}
	key[len(key)-1] = ']'
	return key
}

// scope compiles expressions over rows of any shape, by looking their names up row by row.
type scope struct {
	slots []slot
	row   row.Row
}

type slot struct {
	name string
	fact expr.Func // nil for a field
}

func noSlots(*expr.Node) (int, bool) { return 0, false }

// compile returns nil for no expression.
func (s *scope) compile(n *expr.Node) expr.Func {
	if n == nil {
		return nil
	}
	return expr.Compile(n, func(n *expr.Node) (int, bool) {
		isFact := n.Kind == expr.Fact
		if !isFact && n.Kind != expr.Field {
			return 0, false
		}
		if i := slices.IndexFunc(s.slots, func(s slot) bool { return s.name == n.Name && (s.fact != nil) == isFact }); i >= 0 {
			return i, true
		}
		added := slot{name: n.Name}
		if isFact {
			added.fact = expr.Compile(n, noSlots)
		}
		s.slots = append(s.slots, added)
		return len(s.slots) - 1, true
	})
}

// bind returns the row that the scope's expressions take. It is valid until the next call.
func (s *scope) bind(it *item) *row.Row {
	values := s.row.Values[:0]
	for _, slot := range s.slots {
		values = append(values, slot.value(it))
	}
	s.row = it.Row
	s.row.Values = values
	return &s.row
}

func (s slot) value(it *item) row.Value {
	// A column hides the fact of its name. A source's field does not.
	if s.fact == nil || slices.Contains(it.names, s.name) {
		return it.get(s.name)
	}
	v, err := s.fact(&it.Row)
	if err != nil {
		return row.Null
	}
	return v
}

// holds evaluates a condition that may be absent.
func holds(condition expr.Func, r *row.Row) (bool, error) {
	if condition == nil {
		return true, nil
	}
	return condition.Holds(r)
}

// evaluate appends the value of each expression to dst.
func evaluate(dst []row.Value, expressions []expr.Func, r *row.Row) ([]row.Value, error) {
	for _, f := range expressions {
		v, err := f(r)
		if err != nil {
			return dst, err
		}
		dst = append(dst, v)
	}
	return dst, nil
}
