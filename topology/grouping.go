package topology

import (
	"fmt"

	"weir/app"
	"weir/changelog"
	"weir/internal/aggregate"
	"weir/internal/expr"
	"weir/internal/row"
	"weir/window"
)

// maxKeptBytes bounds a group's key and each value that an aggregate keeps, so that a
// group always fits one changelog record.
const maxKeptBytes = 32 << 10

var errKeptTooLarge = tooLarge(fmt.Sprintf("a group's key, or a value for min, max or count(distinct), has more than %d bytes", maxKeptBytes))

// accumulator is where grouped rows go: the windows themselves, or a shuffle towards them.
type accumulator interface {
	Add(span window.Span, key []byte, args []row.Value)
}

// grouping is the first half of a windowed stream. It settles each row's outcome where
// the row is, as that depends only on the row and its stamp.
type grouping struct {
	task   *Task
	stream *app.Stream
	counts *changelog.Counts
	in     *layout
	into   accumulator

	grid       window.Grid
	aggregates *aggregate.Set
	where      expr.Func
	groupBy    []expr.Func
	inputs     []aggregateInput

	key  []byte
	args []row.Value
}

type aggregateInput struct{ filter, argument expr.Func }

func (t *Task) newGrouping(s *app.Stream, in *layout, into accumulator) *grouping {
	g := &grouping{
		task: t, stream: s, counts: t.countsOf(s.Name), in: in, into: into,
		grid: window.NewGrid(s.Window), aggregates: aggregate.NewSet(s.Aggregates),
		where: compile(s.Where, in.slot), groupBy: compileColumns(s.GroupBy, in.slot),
		args: make([]row.Value, len(s.Aggregates)),
	}
	for _, a := range s.Aggregates {
		input := aggregateInput{filter: compile(a.Filter, in.slot)}
		if len(a.Args) > 0 {
			input.argument = compile(a.Args[0], in.slot)
		}
		g.inputs = append(g.inputs, input)
	}
	return g
}

func (g *grouping) push(r *row.Row) {
	wanted, err := passes(g.where, r)
	span, late := g.grid.Assign(r.Time, r.Stamp)
	if wanted && !span.Empty() {
		if err = g.prepare(r); err == nil {
			g.into.Add(span, g.key, g.args)
		}
	}
	switch {
	case !wanted && err == nil:
		g.counts.Filtered++
	case late:
		if g.counts.Late++; g.stream.Late.Do != app.Drop {
			g.task.rejects.late(g.stream.Name, r, g.in)
		}
	case err != nil:
		g.counts.Dead++
		g.task.rejects.dead(err, g.stream.Name, r, g.in)
	case span.Empty(): // in the gap between two hopping windows
		g.counts.Filtered++
	default:
		g.counts.Used++
	}
}

func (g *grouping) prepare(r *row.Row) error {
	g.key = g.key[:0]
	for _, column := range g.groupBy {
		v, err := column(r)
		if err != nil {
			return err
		}
		g.key = v.AppendKey(g.key)
	}
	tooBig := len(g.key) > maxKeptBytes
	for i := range g.inputs {
		v, err := g.inputs[i].value(r)
		if err == nil {
			v, err = g.aggregates.Prepare(i, v)
		}
		if err != nil {
			return err
		}
		g.args[i], tooBig = v, tooBig || v.Size() > maxKeptBytes
	}
	if tooBig {
		return errKeptTooLarge
	}
	return nil
}

// value is null for a row that the aggregate skips.
func (in *aggregateInput) value(r *row.Row) (row.Value, error) {
	if ok, err := passes(in.filter, r); !ok {
		return row.Null, err
	}
	if in.argument == nil {
		return row.Bool(true), nil
	}
	return in.argument(r)
}
