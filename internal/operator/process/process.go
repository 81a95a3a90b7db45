// Package process gives each row to a function of the app's code, which has a state and timers for each key.
package process

import (
	"maps"
	"slices"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/code"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/operator/rowwise"
)

// Operator is a stream's where, process, select and having.
type Operator struct {
	rowwise.Latecomer
	rowwise.Finder
}

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if s.RowByRow == nil || s.RowByRow.Process == nil {
		return nil
	}
	n := rowwise.NewNode(s, Operator{})
	n.Reads[app.Left] = append([]*expr.Node{s.Where}, s.RowByRow.Per...)
	n.NeedsWhole = true
	n.Remade = true
	n.Positioned = true
	n.Time.Expires = true
	return []*graph.Node{n}
}

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string {
	return operator.DescribeStream(n, operator.DescribeRowByRow(n.Stream)...)
}

// Traits implements graph.Operator. The code is none, so an edit of it keeps the state.
func (Operator) Traits(*graph.Node) []graph.Trait {
	return []graph.Trait{{Name: "kind of step", Key: "process", Value: "process"}}
}

// NewInlet implements operator.RowReader.
func (Operator) NewInlet(h *operator.Host, _ app.Side, rows *layout.Layout) operator.Inlet {
	return rowwise.NewInlet(h, rows, nil, nil)
}

// fieldReader gives the fields of the rows of one layout.
type fieldReader struct {
	operator.Outcomes
	in *layout.Layout
	// typed has those whose JSON may not show their value, as it is a time or has a declared type.
	typed map[string]expr.Func

	object []byte
	fields code.Fields
}

func newFieldReader(h *operator.Host, in *layout.Layout) *fieldReader {
	f := &fieldReader{Outcomes: h.NewOutcomes(in), in: in, typed: map[string]expr.Func{}}
	for _, name := range namedBefore(h.Node) {
		f.typed[name] = in.Compile(h.Compiler(), &expr.Node{Kind: expr.Field, Name: name})
	}
	return f
}

// namedBefore lists the declared fields and the columns of all that leads to a node.
func namedBefore(n *graph.Node) []string {
	names := map[string]bool{}
	seen := map[*graph.Node]bool{}
	for queue := n.AllInputs(); len(queue) > 0; queue = queue[1:] {
		in := queue[0]
		if seen[in] {
			continue
		}
		seen[in] = true
		queue = append(queue, in.AllInputs()...)
		own := slices.Concat(in.Columns, in.Adds)
		if in.Source != nil {
			own = slices.Collect(maps.Keys(in.Source.Fields.Of))
		}
		for _, name := range own {
			names[name] = true
		}
	}
	for in := range seen {
		if in.Join != nil { // that member is the right side, which no expression names whole
			delete(names, in.Join.RightName())
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// read returns fields that are valid until its next call.
func (f *fieldReader) read(r *row.Row) (_ code.Fields, err error) {
	if f.object, err = f.in.AppendJSON(f.object[:0], r); err != nil {
		return code.Fields{}, err
	}
	f.fields.Names, f.fields.Values = f.fields.Names[:0], f.fields.Values[:0]
	for name, raw := range jsonscan.Items(row.View(f.object)) {
		var v row.Value
		if typed := f.typed[name]; typed == nil {
			v = row.FromJSON(raw)
		} else if v, err = typed(r); err != nil {
			return code.Fields{}, err
		}
		f.fields.Names, f.fields.Values = append(f.fields.Names, name), append(f.fields.Values, v)
	}
	return f.fields, nil
}
