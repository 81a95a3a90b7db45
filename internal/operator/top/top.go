// Package top keeps the first rows. Of a window that publishes each pane once, it gives them in order when the watermark
// has passed it: each task ranks its own panes, and shuffles only its first. Of any other rows it follows the current first.
package top

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/state"
)

// Local ranks the panes of one task.
type Local struct{ traits }

// Global ranks the first panes of all tasks.
type Global struct{ traits }

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if s.Top == nil {
		return nil
	}
	if s.Flow().RanksChanges {
		return []*graph.Node{newCurrentNode(s)}
	}
	keys := []*expr.Node{{Kind: expr.Field, Name: app.WindowStart}, {Kind: expr.Field, Name: app.WindowEnd}}
	keys = append(keys, s.Top.Per...)
	timed := graph.Time{Timed: true}
	return []*graph.Node{{
		Name: s.Name + ".rank", Key: "top", Operator: Local{}, Time: timed,
		State: graph.State{Placement: graph.InPlace, Keys: keys},
	}, {
		Name: s.Name + ".top", Key: "top", Operator: Global{}, Time: timed, Rows: graph.Rows{Columns: s.Columns()},
		State: graph.State{Placement: graph.ByKey, Keys: keys},
	}}
}

// Describe implements graph.Operator.
func (Local) Describe(n *graph.Node) string {
	return operator.Describe(n, fmt.Sprintf("the first %d of this task", n.Stream.Top.Limit))
}

// Describe implements graph.Operator.
func (Global) Describe(n *graph.Node) string {
	does := []string{fmt.Sprintf("the first %d of all tasks", n.Stream.Top.Limit)}
	return operator.Describe(n, append(does, operator.DescribeOutput(n)...)...)
}

type traits struct{}

// Traits implements graph.Operator.
func (traits) Traits(n *graph.Node) []graph.Trait {
	var terms []string
	for _, order := range n.Stream.Top.OrderBy {
		term := order.Expr.String()
		if order.Descending {
			term += " desc"
		}
		if order.NullsFirst {
			term += " nulls first"
		}
		terms = append(terms, term)
	}
	return []graph.Trait{
		{Name: "`order_by`", Key: "top", Value: strings.Join(terms, ", ")},
		{Name: "`limit`", Key: "top", Value: strconv.Itoa(n.Stream.Top.Limit)},
		{Name: "`rank`", Key: "top", Value: n.Stream.Top.Rank},
		{Name: "list of columns", Key: "select", Value: fmt.Sprintf("%q", n.Stream.Columns())},
	}
}

// maxEntryBytes bounds a row too, whether or not it is kept, as its order holds all of it.
const maxEntryBytes = layout.MaxPackedBytes / 3

type inlet struct {
	operator.Outcomes
	contest, orderBy expr.Funcs
	into             *step
	packer           *layout.Packer
	entry            entry
}

// NewInlet implements operator.RowReader.
func (Local) NewInlet(h *operator.Host, side app.Side, panes *layout.Layout) operator.Inlet {
	in := &inlet{
		Outcomes: h.NewOutcomes(panes), contest: panes.CompileAll(h.Compiler(), h.Node.State.Keys),
		into: h.State().(*step), packer: panes.NewPacker(h.Node.Carries(side)),
	}
	for _, order := range h.Node.Stream.Top.OrderBy {
		in.orderBy = append(in.orderBy, h.CompileOrdered("order_by", order.Expr, panes))
	}
	return in
}

func (in *inlet) Push(r *row.Row) error { return in.DeadResult(in.enter(r), r) }

func (in *inlet) enter(r *row.Row) (err error) {
	e := &in.entry
	e.Time = r.Time
	e.Key, _, err = in.contest.AppendKey(e.Key[:0], r)
	if err != nil {
		return err
	}
	e.Order, _, err = in.orderBy.AppendKey(e.Order[:0], r)
	if err != nil {
		return err
	}
	for _, v := range r.Values {
		e.Order = v.AppendStored(e.Order)
	}
	if len(e.Key)+len(e.Order) > maxEntryBytes {
		return row.Refusef(row.TooLarge, "a pane for top has more than %d bytes", maxEntryBytes)
	}
	if !in.into.admits(e) {
		return nil
	}
	packed, err := in.packer.Pack(r)
	if err != nil {
		return err
	}
	e.Row = in.into.rows.Store(packed)
	in.into.add(e)
	return nil
}

type step struct {
	*ranking
	rows *layout.Descriptors
}

// NewState implements operator.Keyed.
func (Local) NewState(h *operator.Host, store *state.Store) operator.State {
	s := &step{rows: layout.NewDescriptors(store)}
	next := h.Next().NewRouter()
	var head []byte
	s.ranking = newRanking(h.Node.Stream.Top, store, func(e *entry, _ int64) error {
		packed := s.rows.Load(e.Row)
		e.Row = nil
		head = e.append(head[:0])
		return next.Send(e.Key, head, packed)
	})
	h.AfterLargeRow(func() { head = nil })
	return s
}

// NewState implements operator.Keyed.
func (Global) NewState(h *operator.Host, store *state.Store) operator.State {
	s := &step{rows: layout.NewDescriptors(store)}
	var rank int64
	out := h.NewArrivals(func(in *layout.Layout) operator.Inlet {
		columns := append(slices.Clone(in.Names()), h.Node.Stream.Top.RankName())
		return &ranked{Outcomes: h.NewOutcomes(in), outlet: h.NewOutlet(layout.OfColumns(columns)), rank: &rank}
	})
	s.ranking = newRanking(h.Node.Stream.Top, store, func(e *entry, place int64) error {
		rank = place
		return out.Deliver(s.rows.Load(e.Row))
	})
	return s
}

// Receive takes an entry as the head.
func (s *step) Receive(head []byte, packed layout.Packed) error {
	r := wire.NewReader(head)
	e := readEntry(&r)
	if r.Err() != nil || !packed.Exists() {
		return operator.ErrCorrupt
	}
	e.Row = s.rows.Store(packed)
	s.add(&e)
	return nil
}

// ranked gives the panes that were kept their ranks.
type ranked struct {
	operator.Outcomes
	outlet *operator.Outlet
	rank   *int64
	result row.Row
}

func (k *ranked) Push(r *row.Row) error {
	values := k.result.Values[:0]
	values = append(values, r.Values...)
	values = append(values, row.Int(*k.rank))
	k.result = *r
	k.result.Values = values
	return k.DeadResult(k.outlet.Emit(&k.result), r)
}
