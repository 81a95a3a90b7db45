package topology

import (
	"slices"

	"weir/app"
	"weir/internal/aggregate"
	"weir/internal/codec"
	"weir/internal/expr"
	"weir/internal/row"
	"weir/watermark"
	"weir/window"
)

// windowStep is the second half of a windowed stream: it holds the windows, and turns closed ones into rows.
type windowStep struct {
	*window.Windows
	*outlet
	input func() int64 // the watermark that closes the windows

	// A pane's slots are the group's columns, the two bounds, the aggregates, then the selected columns.
	pane     row.Row
	bare     *layout // the group's columns and the bounds
	groups   int
	selected []row.Value
	columns  []expr.Func
	having   expr.Func

	result row.Row
	key    []byte
}

func (t *Task) newWindowStep(s *app.Stream) *windowStep {
	names := s.Columns()
	bare := len(s.GroupBy) + 2
	w := &windowStep{
		Windows: window.New(s, aggregate.NewSet(s.Aggregates)), outlet: t.newOutlet(s, newLayout(names)),
		input: t.inputWatermark(s), bare: newLayout(names[:bare]), groups: len(s.GroupBy), key: []byte{},
		pane:   row.Row{Values: make([]row.Value, len(names)+len(s.Aggregates)), Stamp: watermark.None},
		result: row.Row{Values: make([]row.Value, len(names)), Stamp: watermark.None},
	}
	w.selected = w.pane.Values[bare+len(s.Aggregates):]
	w.columns = compileColumns(s.Select, paneSlots(s, names[:bare]))
	w.having = compile(s.Having, paneSlots(s, names))
	return w
}

// paneSlots resolves the visible columns by name, and group expressions and aggregates by their spelling.
func paneSlots(s *app.Stream, visible []string) expr.Resolver {
	bare := len(s.GroupBy) + 2
	return func(n *expr.Node) (int, bool) {
		if i := slices.Index(visible, n.Name); i >= 0 && n.Kind == expr.Field {
			if i >= bare {
				i += len(s.Aggregates)
			}
			return i, true
		}
		spelling := n.String()
		if i := slices.IndexFunc(s.GroupBy, func(g app.Column) bool { return g.Expr.String() == spelling }); i >= 0 {
			return i, true
		}
		i := slices.IndexFunc(s.Aggregates, func(a *expr.Node) bool { return a.String() == spelling })
		return bare + i, i >= 0
	}
}

func (w *windowStep) emitPane() {
	if err := w.publish(); err != nil {
		w.counts.DeadPanes++
		w.task.rejects.dead(err, w.name, &w.pane, w.bare)
	}
	w.Pop()
}

func (w *windowStep) publish() error {
	if err := w.Pane(&w.pane); err != nil {
		return err
	}
	if err := evaluate(w.columns, &w.pane, w.selected); err != nil {
		return err
	}
	if ok, err := passes(w.having, &w.pane); !ok {
		return err
	}
	r := &w.result
	copy(r.Values, w.pane.Values[:w.groups+2])
	copy(r.Values[w.groups+2:], w.selected)
	var keyed bool
	w.key, keyed = codec.AppendKey(w.key[:0], r.Values[:w.groups])
	if r.Time, r.Key = w.pane.Time, nil; keyed {
		r.Key = w.key
	}
	return w.emit(r)
}
