package topology

import (
	"slices"

	"weir/app"
	"weir/internal/codec"
	"weir/internal/expr"
	"weir/internal/row"
	"weir/watermark"
)

// inlet takes the rows of one of a stream's inputs. A stream is compiled once for each
// input, against that input's layout, so a union converts nothing.
type inlet interface{ push(*row.Row) }

// layout gives the names of a row's slots.
type layout struct {
	names []string
	// open is a source's layout, which gains a slot for each field that something uses.
	open    bool
	encoder *codec.Encoder
}

func newLayout(columns []string) *layout {
	return &layout{names: columns, encoder: codec.NewEncoder(columns)}
}

func (l *layout) slot(n *expr.Node) (int, bool) {
	if n.Kind != expr.Field && (n.Kind != expr.Fact || l.open) {
		return 0, false
	}
	if l.open && !slices.Contains(l.names, n.Name) {
		l.names = append(l.names, n.Name)
	}
	slot := slices.Index(l.names, n.Name)
	return slot, slot >= 0
}

// compile returns nil for a nil expression.
func compile(n *expr.Node, resolve expr.Resolver) expr.Func {
	if n == nil {
		return nil
	}
	return expr.Compile(n, resolve)
}

func compileColumns(columns []app.Column, resolve expr.Resolver) []expr.Func {
	funcs := make([]expr.Func, len(columns))
	for i, c := range columns {
		funcs[i] = expr.Compile(c.Expr, resolve)
	}
	return funcs
}

func evaluate(funcs []expr.Func, r *row.Row, into []row.Value) (err error) {
	for i, f := range funcs {
		if into[i], err = f(r); err != nil {
			return err
		}
	}
	return nil
}

// passes is true when there is no condition.
func passes(condition expr.Func, r *row.Row) (bool, error) {
	if condition == nil {
		return true, nil
	}
	return condition.Holds(r)
}

// wire builds the task's steps, the last first, so that each can be given its readers.
func (t *Task) wire() {
	for _, s := range t.stage.Sends {
		t.senders = append(t.senders, t.newSender(s))
	}
	for _, s := range slices.Backward(t.stage.Streams) {
		if s.Window != nil {
			t.windows = slices.Insert(t.windows, 0, t.newWindowStep(s))
		}
	}
	for _, s := range t.stage.Sources {
		t.sources = append(t.sources, t.newSource(s))
	}
	if t.stage.Shuffled != nil {
		t.receiver = t.newReceiver(t.windows[0])
	}
}

// readersOf compiles the streams that read name, whose rows have the layout in.
func (t *Task) readersOf(name string, in *layout) []inlet {
	var readers []inlet
	for _, s := range t.plan.App.Streams {
		switch {
		case !slices.Contains(s.From, name):
		case s.Window == nil:
			readers = append(readers, t.newProjection(s, in))
		case slices.Contains(t.stage.Sends, s):
			readers = append(readers, t.newGrouping(s, in, t.senders[slices.Index(t.stage.Sends, s)]))
		default:
			readers = append(readers, t.newGrouping(s, in, t.windowStep(s.Name)))
		}
	}
	return readers
}

func (t *Task) windowStep(name string) *windowStep {
	for _, w := range t.windows {
		if w.name == name {
			return w
		}
	}
	return nil
}

// inputWatermark returns the lowest watermark among what feeds s within this task.
func (t *Task) inputWatermark(s *app.Stream) func() int64 {
	origins := t.plan.timeOrigins(s)
	return func() int64 {
		lowest := watermark.End
		for _, source := range t.sources {
			if slices.Contains(origins, source.Name) {
				lowest = min(lowest, source.watermark.Current)
			}
		}
		for _, w := range t.windows {
			if slices.Contains(origins, w.name) {
				lowest = min(lowest, w.OutputWatermark())
			}
		}
		return lowest
	}
}
