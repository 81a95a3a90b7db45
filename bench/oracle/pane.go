package oracle

import (
	"slices"

	"weir/internal/expr"
	"weir/internal/row"
)

// paneMaker applies a windowed stream's select and having, whatever the kind of window.
type paneMaker struct {
	*stream
	selects []expr.Func
	having  expr.Func
	// values holds the pane's columns, then its aggregates.
	values []row.Value
	pane   item
}

func newPaneMaker(s *stream) paneMaker {
	m := paneMaker{stream: s, values: make([]row.Value, len(s.columns)+len(s.spec.Aggregates))}
	for _, c := range s.spec.Select {
		m.selects = append(m.selects, expr.Compile(c.Expr, m.resolveInSelect))
	}
	if s.spec.Having != nil {
		m.having = expr.Compile(s.spec.Having, m.resolveInHaving)
	}
	return m
}

// firstSelected is the index of the first column after the group's and the window's bounds.
func (m *paneMaker) firstSelected() int { return len(m.spec.GroupBy) + 2 }

func (m *paneMaker) resolveInSelect(n *expr.Node) (int, bool) {
	if i := groupIndex(m.spec, n); i >= 0 {
		return i, true
	}
	spelling := n.String()
	if i := slices.IndexFunc(m.spec.Aggregates, func(a *expr.Node) bool { return a.String() == spelling }); i >= 0 {
		return len(m.columns) + i, true
	}
	return columnIndex(m.columns[:m.firstSelected()], n)
}

func (m *paneMaker) resolveInHaving(n *expr.Node) (int, bool) {
	if i, ok := columnIndex(m.columns, n); ok {
		return i, true
	}
	return m.resolveInSelect(n)
}

func columnIndex(columns []string, n *expr.Node) (int, bool) {
	i := slices.Index(columns, n.Name)
	return i, i >= 0 && (n.Kind == expr.Field || n.Kind == expr.Fact)
}

// publish gives the pane of one group and window. A pane that fails is dead.
func (m *paneMaker) publish(g *groupWindows, start, end int64, state []accumulator) {
	group := g.columns
	copy(m.values, group)
	m.values[len(group)], m.values[len(group)+1] = row.Time(start), row.Time(end)
	m.pane = item{
		// With no stamp, a pane is never late downstream.
		Row:     row.Row{Values: m.values, Time: end - 1, Stamp: noWatermark, Key: kafkaKey(group)},
		names:   m.columns,
		judged:  end <= m.settled && m.options.inRange(end) && start >= m.wholeFrom,
		pending: end > g.settled,
	}
	if why := m.complete(state); why != accepted && why != filtered {
		m.count(&m.pane, func(c *StreamCounts) { c.DeadPanes++ })
		m.expected.addNotice(why, m.spec.Name, &m.pane)
	}
}

func (m *paneMaker) complete(state []accumulator) reason {
	var err error
	for i, a := range state {
		if m.values[len(m.columns)+i], err = a.result(); err != nil {
			return reasonExpression
		}
	}
	for i, column := range m.selects {
		if m.values[m.firstSelected()+i], err = column(&m.pane.Row); err != nil {
			return reasonExpression
		}
	}
	if why := verdict(holds(m.having, &m.pane.Row)); why != accepted {
		return why
	}
	return m.emit(&m.pane)
}
