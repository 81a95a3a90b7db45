package match

import (
	"slices"

	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/project"
	"weir/internal/state/paged"
)

// measures is what select and having see of a match's rows.
type measures struct {
	aggregates, navigations []*expr.Node
	// filtered is the aggregates, each skipping the rows of other variables than its own.
	filtered []*expr.Node
	set      *aggregate.Set
	group    *aggregate.Table // has one, for the match at hand. It is not stored
	variable int32            // of the row that is being added to that

	args, results []row.Value
	navigated     []term
}

func newMeasures(h *operator.Host, p *program, space *paged.Space) *measures {
	m := &measures{}
	for _, n := range expr.Parts(project.ResultReads(h.Node.Stream), isReference) {
		if n.Kind == expr.Navigation {
			m.navigations = append(m.navigations, n)
			continue
		}
		m.aggregates = append(m.aggregates, n)
		m.filtered = append(m.filtered, m.filter(n, variableOf(n, p)))
	}
	m.set = aggregate.NewSet(m.filtered, h.Node.Traced, false)
	m.group = m.set.NewTable(space, 0)
	m.args = make([]row.Value, m.set.Args())
	m.results = make([]row.Value, m.set.Results())
	m.navigated = make([]term, len(m.navigations))
	return m
}

func (m *measures) filter(n *expr.Node, variable int32) *expr.Node {
	if variable == anyVariable {
		return n
	}
	isOwn := expr.Bind(n.Variable, func(*row.Row) (row.Value, error) { return row.Bool(m.variable == variable), nil })
	filtered := *n
	filtered.Filter = isOwn
	if n.Filter != nil {
		filtered.Filter = expr.IfElse(isOwn, n.Filter, &expr.Node{})
	}
	return &filtered
}

// bind puts a measure in the place of its reference. A navigation fails only where its value is used.
func (m *measures) bind(n *expr.Node) *expr.Node {
	if !isReference(n) {
		return nil
	}
	spelling := n.String()
	if n.Kind == expr.Aggregate {
		return expr.BindValue(spelling, &m.results[slices.Index(expr.Spellings(m.aggregates), spelling)])
	}
	t := &m.navigated[slices.Index(expr.Spellings(m.navigations), spelling)]
	return expr.Bind(spelling, func(*row.Row) (row.Value, error) { return t.value, t.failure })
}

// forget ends the match at hand.
func (m *measures) forget(rows uint64) {
	const fewRows = 64
	clear(m.args)
	clear(m.results)
	clear(m.navigated)
	if rows > fewRows {
		m.group.Reset()
	} else if m.group.Len() > 0 {
		m.group.Remove(m.group.Any())
	}
}
