// Package regular is SQL's join: it keeps both sides for good, and follows their changes.
package regular

import (
	"fmt"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/join"
	"weir/internal/operator/layout"
	"weir/watermark"
)

// Operator is a stream's join, if a side has changing rows or the join has no time bound.
type Operator struct{ join.Doubter }

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	flow := s.Flow()
	if !flow.KeepsBoth {
		return nil
	}
	n := join.NewNode(s, Operator{}, graph.ByKey)
	n.Identifies = flow.UsingIdentifies
	n.State.Retracts = flow.LeftChanges || flow.RightChanges
	if flow.InputChanges {
		n.Time = change.TimeOf(s)
	}
	return []*graph.Node{n}
}

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string {
	return operator.Describe(n, n.Join.Type()+" join that keeps both sides")
}

// Traits implements graph.Operator.
func (Operator) Traits(n *graph.Node) []graph.Trait {
	spec := n.Join
	on := ""
	if spec.On != nil {
		on = spec.On.String()
	}
	bounds := "none"
	if spec.BeforeForever != spec.AfterForever {
		bounds = fmt.Sprint(spec.BeforeForever, " ", spec.Before, " ", spec.After)
	}
	return []graph.Trait{
		{Name: "`with`", Key: "join", Value: n.Inputs[app.Right][0].Name},
		{Name: "time bound", Key: "join", Value: bounds},
		{Name: "`type`", Key: "join", Value: spec.Type()},
		{Name: "`on`", Key: "join", Value: on},
	}
}

type inlet struct {
	operator.Outcomes
	side      app.Side
	keepsNull bool
	stamps    bool // a row with no stamp counts with its time
	key       *join.Key
	using     expr.Funcs // nil unless they give the identities
	sender    *change.Sender

	row             row.Row
	sided, identity []byte
}

// NewInlet implements operator.RowReader.
func (Operator) NewInlet(h *operator.Host, side app.Side, rows *layout.Layout) operator.Inlet {
	n, flow := h.Node, h.Node.Stream.Flow()
	in := &inlet{
		Outcomes: h.NewOutcomes(rows), side: side, keepsNull: join.ShowsAlone(n.Join, side, false),
		stamps: flow.Unstamped[side] && !flow.InputChanges, key: join.NewKey(h, side, rows),
	}
	in.Counts = h.CountsOf(n.Name)
	use := n.Carries(side)
	if n.Identifies { // in use or not, so that an edit of its readers changes no stored row
		use.Identity = true
		in.using = rows.CompileAll(h.Compiler(), n.Reads[side])
	}
	in.sender = change.NewSender(h, rows.NewPacker(use))
	return in
}

func (in *inlet) Push(r *row.Row) error { return in.Dead(in.send(r), r) }

func (in *inlet) send(r *row.Row) error {
	if err := in.key.Read(r); err != nil {
		return err
	}
	match := in.key.Match
	if len(match) == 0 && !in.keepsNull {
		in.For(r).Filtered++
		return nil
	}
	in.sided = append(append(in.sided[:0], byte(in.side)), match...)
	err := in.sender.Send(match, in.sided, nil, in.marked(r))
	if err == nil {
		in.For(r).Used++
	}
	return err
}

// marked returns the row with the facts that its pairs must have.
func (in *inlet) marked(r *row.Row) *row.Row {
	if in.using == nil && !in.stamps {
		return r
	}
	in.row = *r
	if in.stamps && r.Stamp == watermark.None {
		in.row.Stamp = r.Time
	}
	in.identity, _, _ = in.using.AppendKey(in.identity[:0], r) // the key has evaluated them already
	in.row.Identity = row.View(in.identity)
	return &in.row
}
