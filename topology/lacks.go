package topology

import (
	"maps"
	"slices"

	"weir/app"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/watermark"
)

// A new aggregate is null in the windows that had begun, and so must be whatever is worked out from it: an hour's sum
// of minutes of which some are null would look whole. So that lack is followed downstream, by the names of columns.

// lacking has, by column, the latest time of a row in which it may be null for that reason.
type lacking map[string]int64

// wholeRows stands for a column, where such a null may have decided whether a row is there at all.
const wholeRows = ""

// in returns the latest time for which one of some expressions lacks something, or watermark.None.
func (l lacking) in(expressions ...*expr.Node) int64 {
	latest := watermark.None
	for _, root := range expressions {
		root.Walk(func(n *expr.Node) bool {
			if n.Kind == expr.Field || n.Kind == expr.Member { // a join puts its sides' names before their columns
				latest = max(latest, l.of(n.Name))
			}
			return true
		})
	}
	return latest
}

func (l lacking) of(name string) int64 {
	if at, known := l[name]; known {
		return at
	}
	return watermark.None
}

// lackFinder works out what steps lack.
type lackFinder struct {
	gained map[string]int64 // as in the history
	// strict has a window that can last any time lack things for ever. Otherwise it is trusted to have ended.
	strict bool
	known  map[*graph.Node]lacking
}

func newLackFinder(gained map[string]int64) *lackFinder {
	return &lackFinder{gained: gained, known: map[*graph.Node]lacking{}}
}

func hasWindows(n *graph.Node) bool {
	_, aggregates := n.Operator.(operator.Aggregator)
	return aggregates && n.Stream.Window != nil
}

func (f *lackFinder) input(n *graph.Node) lacking {
	in := lacking{}
	if len(f.gained) > 0 {
		for _, upstream := range n.AllInputs() {
			raiseAll(in, f.output(upstream))
		}
	}
	return in
}

// decisions returns how long a step lacks something by which it filters, places or orders its input rows.
func decisions(n *graph.Node, in lacking) int64 {
	reads := slices.Concat(n.Reads[app.Left], n.Reads[app.Right], n.State.Keys, []*expr.Node{n.Condition})
	switch {
	case n.Writes:
		return watermark.None
	case n.NeedsWhole && n.Remade: // the app's own code may read any column
		return slices.Max(slices.AppendSeq([]int64{watermark.None}, maps.Values(in)))
	case n.Key == "top":
		for _, order := range n.Stream.Top.OrderBy {
			reads = append(reads, order.Expr)
		}
	case hasWindows(n):
		reads = slices.DeleteFunc(reads, func(e *expr.Node) bool { return slices.Contains(n.State.Values, e) })
	case !n.Keyed():
		reads = slices.DeleteFunc(reads, func(e *expr.Node) bool {
			return slices.ContainsFunc(n.Stream.Select, func(c app.Column) bool { return c.Expr == e })
		})
	}
	return max(in.of(wholeRows), in.in(reads...))
}

// canBear reports whether a keyed step can tell its whole results from the others.
func (f *lackFinder) canBear(n *graph.Node) bool {
	in := f.input(n)
	if !hasWindows(n) || n.Stream.Window.Kind == app.Count {
		if decisions(n, in) != watermark.None {
			return false
		}
	}
	return n.Writes || max(in.of(wholeRows), in.in(n.Reads[app.Left]...)) != watermark.End
}

// ofWindows returns nil for a step that lacks nothing, or has no windows.
func (f *lackFinder) ofWindows(n *graph.Node) *operator.Lacks {
	if len(f.gained) == 0 || !hasWindows(n) {
		return nil
	}
	in, aggregates := f.input(n), lacking{}
	members := n.Operator.(operator.Aggregator).Layout(n).Members
	for i, a := range n.State.Values {
		raise(aggregates, a.String(), max(lacking(f.gained).of(gainKey(n.Name, members[i].Identity)), in.in(a)))
	}
	columns := lacking{}
	for _, c := range n.Stream.Select {
		raise(columns, c.Name, ofPane(c.Expr, aggregates, nil))
	}
	lacks := &operator.Lacks{Columns: columns, Panes: ofPane(n.Stream.Having, aggregates, columns)}
	if rows := decisions(n, in); rows == watermark.End {
		lacks.Panes = rows
	} else if first := n.Operator.(operator.Withholder).FirstStart(n, rows); first != watermark.None {
		lacks.Panes = max(lacks.Panes, first-1)
	}
	if len(columns) == 0 && lacks.Panes == watermark.None {
		return nil
	}
	return lacks
}

// ofPane is lacking.in for an expression over a pane. The aggregates are by their spellings.
func ofPane(root *expr.Node, aggregates, columns lacking) int64 {
	latest := watermark.None
	root.Walk(func(n *expr.Node) bool {
		switch n.Kind {
		case expr.Aggregate:
			latest = max(latest, aggregates.of(n.String()))
			return false
		case expr.Field:
			latest = max(latest, columns.of(n.Name))
		default:
		}
		return true
	})
	return latest
}

// output returns what the rows that a node gives lack.
func (f *lackFinder) output(n *graph.Node) lacking {
	if out, known := f.known[n]; known || n.Source != nil {
		return out
	}
	out := lacking{}
	if !hasWindows(n) {
		out = passedOn(n, f.input(n))
	} else if lacks := f.ofWindows(n); lacks != nil {
		maps.Copy(out, lacks.Columns)
		raise(out, wholeRows, lacks.Panes)
	}
	for name, at := range out {
		out[name] = f.spread(n, at)
	}
	f.known[n] = out
	return out
}

// passedOn is output for a step with no windows.
func passedOn(n *graph.Node, in lacking) lacking {
	out, decided := lacking{}, decisions(n, in)
	if len(n.Columns) == 0 {
		maps.Copy(out, in)
	}
	selects := n.Name == n.Stream.Name
	for _, name := range slices.Concat(n.Columns, n.Adds) {
		i := slices.IndexFunc(n.Stream.Select, func(c app.Column) bool { return c.Name == name })
		if i >= 0 && selects {
			delete(out, name)
			raise(out, name, in.in(n.Stream.Select[i].Expr))
		} else {
			raise(out, name, in.of(name))
		}
	}
	if selects {
		decided = max(decided, out.in(n.Stream.Having), in.in(n.Stream.Having))
	}
	raise(out, wholeRows, decided)
	return out
}

// spread returns the latest time of a result that a step makes of rows up to a time.
func (f *lackFinder) spread(n *graph.Node, at int64) int64 {
	endless := n.Time.Endless || hasWindows(n) && n.Stream.Window.Kind == app.Count
	if at == watermark.End || endless && f.strict {
		return watermark.End
	}
	if spreader, is := n.Operator.(operator.Spreader); is {
		return spreader.WholeAfter(n, at)
	}
	return at
}
