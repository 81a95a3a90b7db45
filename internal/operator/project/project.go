// Package project is where, select and having on single rows.
package project

import (
	"slices"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

// Operator is the last step of a stream that has no state of its own after where.
type Operator struct{}

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if s.Grouped() || s.View != nil || s.RowByRow != nil {
		return nil
	}
	n := &graph.Node{Name: s.Name, Operator: Operator{}, Rows: RowsOf(s)}
	n.Reads[app.Left] = Reads(s)
	return []*graph.Node{n}
}

// RowsOf describes what a stream's select makes of single rows.
func RowsOf(s *app.Stream) graph.Rows {
	rows := graph.Rows{Columns: namesOf(s), Adds: Adds(s)}
	if s.Star != nil {
		rows.Drops = s.Star.Except
	}
	return rows
}

// namesOf is the stream's Columns, before any top.
func namesOf(s *app.Stream) []string {
	if names := s.Columns(); len(names) > 0 {
		return names[:len(s.Select)]
	}
	return nil
}

// Adds names the columns that a select has beside its *.
func Adds(s *app.Stream) (names []string) {
	if s.Star == nil {
		return nil
	}
	for _, c := range s.Select {
		names = append(names, c.Name)
	}
	return names
}

// Reads lists the expressions that a Selection evaluates on its input.
func Reads(s *app.Stream) []*expr.Node { return appendHaving(append(columnsOf(s), s.Where), s) }

// ResultReads is Reads without where.
func ResultReads(s *app.Stream) []*expr.Node { return appendHaving(columnsOf(s), s) }

func appendHaving(reads []*expr.Node, s *app.Stream) []*expr.Node {
	if len(s.Columns()) == 0 { // a name in having may then be the input's
		return append(reads, s.Having)
	}
	return append(reads, expr.Parts([]*expr.Node{s.Having}, (*expr.Node).LooksAround)...)
}

// columnsOf returns the expressions of a select. A column before the * gives way to a field of its name.
func columnsOf(s *app.Stream) (columns []*expr.Node) {
	for i, c := range s.Select {
		value := c.Expr
		if s.Star != nil && i < s.Star.At && !slices.Contains(s.Star.Except, c.Name) {
			field := &expr.Node{Kind: expr.Field, Name: c.Name}
			value = &expr.Node{Kind: expr.Call, Name: "coalesce", Args: []*expr.Node{field, value}}
		}
		columns = append(columns, value)
	}
	return columns
}

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string { return operator.DescribeStream(n) }

// Traits implements graph.Operator. They count only where withdrawals pass the step.
func (Operator) Traits(n *graph.Node) []graph.Trait {
	if having := n.Stream.Having; having != nil {
		return []graph.Trait{{Name: "`having`", Key: "having", Value: having.String()}}
	}
	return nil
}

// Selection is a stream's where, select and having, compiled for one input.
type Selection struct {
	Out *layout.Layout

	where, having expr.Func
	columns       expr.Funcs
	selected      row.Row
	starred       *layout.Extended // in place of that, if the select has a *
}

// NewSelection compiles those of the host's stream.
func NewSelection(h *operator.Host, in *layout.Layout) *Selection {
	where := in.Compile(h.Compiler(), h.Node.Stream.Where)
	s := NewResults(h, in, func(*expr.Node) *expr.Node { return nil })
	s.where = where
	return s
}

// NewResults is NewSelection without where. It first rewrites the expressions by bind.
func NewResults(h *operator.Host, in *layout.Layout, bind func(*expr.Node) *expr.Node) *Selection {
	stream := h.Node.Stream
	compiler := h.Compiler()
	s := &Selection{Out: in}
	for _, column := range columnsOf(stream) {
		s.columns = append(s.columns, in.Compile(compiler, column.Rewrite(bind)))
	}
	if star := stream.Star; star != nil {
		s.starred = in.Extend(layout.Extension{Added: Adds(stream), Except: star.Except, At: star.At})
		s.Out = s.starred.Layout
	} else if len(stream.Select) > 0 {
		s.Out = layout.OfColumns(namesOf(stream))
		s.selected.Values = make([]row.Value, len(stream.Select))
	}
	s.having = s.Out.Compile(compiler, stream.Having.Rewrite(bind))
	return s
}

// Apply returns a row that is valid until its next call, or nil for one that is filtered out or fails.
func (s *Selection) Apply(r *row.Row) (*row.Row, error) {
	if ok, err := s.where.Passes(r); !ok {
		return nil, err
	}
	if s.starred != nil {
		s.starred.Begin(false)
		if err := s.columns.Evaluate(r, s.starred.Values); err != nil {
			return nil, err
		}
	} else if len(s.columns) > 0 {
		values := s.selected.Values
		if err := s.columns.Evaluate(r, values); err != nil {
			return nil, err
		}
		s.selected = *r
		s.selected.Values = values
		s.selected.Object = ""
		r = &s.selected
	}
	if ok, err := s.having.Passes(r); !ok {
		return nil, err
	}
	return r, nil
}

type inlet struct {
	operator.Outcomes
	selection *Selection
	outlet    *operator.Outlet
}

// NewInlet implements operator.RowReader.
func (Operator) NewInlet(h *operator.Host, _ app.Side, in *layout.Layout) operator.Inlet {
	selection := NewSelection(h, in)
	return &inlet{Outcomes: h.NewOutcomes(in), selection: selection, outlet: h.NewOutlet(selection.Out)}
}

func (in *inlet) Push(r *row.Row) error {
	selected, err := in.selection.Apply(r)
	if selected != nil {
		err = in.outlet.Emit(selected)
	}
	switch {
	case err != nil:
		return in.Dead(err, r)
	case selected != nil:
		in.For(r).Used++
	default:
		in.For(r).Filtered++
	}
	return nil
}
