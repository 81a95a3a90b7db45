package group

import (
	"weir/app"
	"weir/internal/data/lineage"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/argument"
	"weir/internal/operator/group/netting"
	"weir/internal/operator/layout"
	"weir/window"
)

// NewCombiner implements operator.Combining. A shuffle carries partial groups, which defuses a hot key.
func (Operator) NewCombiner(h *operator.Host, to operator.Shuffle) operator.Combiner {
	if netting.Serves(h.Node.Stream) {
		return netting.NewCombiner(h, aggregatesOf(h.Node), to)
	}
	route := func(key []byte) (*[]byte, int, bool) {
		if key == nil { // the one group of no group_by has its place like any other
			key = []byte{}
		}
		return to.Lane(key)
	}
	return window.NewSender(h.Node.Stream, aggregatesOf(h.Node), to.Receivers(), route)
}

// inlet settles each row's outcome where the row is, as that depends only on the row and its stamp.
type inlet struct {
	operator.Outcomes
	into      window.Accumulator // the windows themselves, or a combiner
	movesLate bool
	byTopic   bool // its rows may come from more than one

	assign     window.Assigner
	aggregates *aggregate.Set
	where      expr.Func
	groupBy    expr.Funcs
	arguments  argument.Reader

	key, lineage []byte
	args         []row.Value
}

// NewInlet implements operator.RowReader.
func (Operator) NewInlet(h *operator.Host, _ app.Side, rows *layout.Layout) operator.Inlet {
	s := h.Node.Stream
	compiler := h.Compiler()
	in := &inlet{
		Outcomes: h.NewOutcomes(rows), movesLate: s.Late.Do == app.NextWindow,
		assign: window.NewAssigner(s, h.Past.Windows), aggregates: aggregatesOf(h.Node),
		where: rows.Compile(compiler, s.Where), groupBy: rows.CompileAll(compiler, h.Node.State.Keys),
	}
	in.args = make([]row.Value, in.aggregates.Args())
	in.byTopic = in.aggregates.Fine && ranksByTopic(h.Node)
	in.arguments = argument.NewReader(h, in.aggregates, netting.Aggregates(s), rows)
	shuffle := h.Shuffle()
	switch nets := netting.Serves(s); {
	case nets && shuffle != nil:
		return newNettingInlet(h, in, shuffle.Combiner().(netting.Taker))
	case nets:
		return newNettingInlet(h, in, h.State().(*nettingStep).Groups)
	case shuffle != nil:
		in.into = shuffle.Combiner().(window.Sender)
	default:
		in.into = h.State().(*step).Windows
	}
	return in
}

// nettingInlet tells the groups what a row does, beside what it holds.
type nettingInlet struct {
	*inlet
	adder   *netting.Adder
	outcome operator.Outcomes // whose counts stay the stream's
}

func newNettingInlet(h *operator.Host, in *inlet, to netting.Taker) *nettingInlet {
	adder := netting.NewAdder(h, to)
	in.into = adder
	in.assign = netting.NewAssigner(h.Node.Stream, in.assign)
	return &nettingInlet{inlet: in, adder: adder, outcome: in.Outcomes}
}

func (in *nettingInlet) Push(r *row.Row) error {
	in.adder.Begin(r)
	in.Counts = in.outcome.For(r)
	return in.inlet.Push(r)
}

func (in *inlet) Push(r *row.Row) error {
	wanted, err := in.where.Passes(r)
	span, late := in.assign(r.Time, r.Stamp)
	if wanted && !span.Empty() {
		err = in.prepare(r)
		if err == nil {
			in.into.Add(span, in.key, in.args)
		}
	}
	moved := late && in.movesLate
	switch {
	case !wanted && err == nil:
		in.Counts.Filtered++
	case moved && err == nil:
		in.Counts.Late++
	case late && !moved && err == nil && !span.Empty(): // it has missed only some of its windows
		return in.AfterUse().Late(r)
	case late && !moved:
		return in.Late(r)
	case err != nil:
		return in.Dead(err, r)
	case span.Empty(): // in the gap between two hopping windows
		in.Counts.Filtered++
	default:
		in.Counts.Used++
	}
	return nil
}

func (in *inlet) prepare(r *row.Row) (err error) {
	in.key, _, err = in.groupBy.AppendKey(in.key[:0], r)
	if err != nil {
		return err
	}
	if err := in.arguments.Read(r, in.args); err != nil {
		return err
	}
	if len(in.key) > row.MaxKeptBytes {
		return row.ErrKeptTooLarge
	}
	if in.aggregates.Traced {
		in.lineage = lineage.Append(in.lineage[:0], r)
		in.args[in.aggregates.RankAt()-1] = row.Text(row.View(in.lineage))
	}
	if in.aggregates.Ranked {
		in.setRank(in.args[in.aggregates.RankAt():], r)
	}
	return nil
}

// setRank gives a row's place in row order.
func (in *inlet) setRank(rank []row.Value, r *row.Row) {
	partition, offset := int64(-1), int64(-1)
	if r.Record != nil {
		partition, offset = int64(r.Partition), r.Record.Offset
	}
	rank[0] = row.Int(r.Time)
	rank[1] = row.Int(partition)
	rank[2] = row.Int(offset)
	if in.aggregates.Fine {
		rank[3] = row.Text(r.Position)
		rank[4] = row.Text("")
	}
	if in.byTopic && r.Record != nil {
		rank[4] = row.Text(r.Topic)
	}
}
