package sql

import (
	"cmp"
	"fmt"
	"slices"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// finishing makes streams of blocks, once nothing more will be asked of them.
type finishing struct {
	*planner
	last    *block
	streams []*Stream
	names   map[*block]string
	helpers map[*block][]string // the columns that only the plan has put beside the fields of a *
	counts  map[string]int      // of the streams so far, by the word in their names
}

func (p *planner) finish(last *block) []*Stream {
	f := &finishing{
		planner: p, last: last,
		names: map[*block]string{}, helpers: map[*block][]string{}, counts: map[string]int{},
	}
	f.nameOf(last)
	return f.streams
}

// nameOf returns the name under which a block's rows can be read.
func (f *finishing) nameOf(b *block) string {
	if name, done := f.names[b]; done {
		return name
	}
	for _, in := range b.inputs {
		b.From = append(b.From, f.nameOf(in))
		f.helpers[b] = append(f.helpers[b], f.helpers[in]...)
	}
	if b.changesNothing() {
		f.names[b] = b.From[0]
		return b.From[0]
	}
	if b.Join != nil {
		f.finishJoin(b)
	}
	f.finishSelect(b)
	b.Name = f.Name
	if b != f.last {
		// Streams are numbered by their kind, so that one more filter renames none that has state.
		f.counts[b.word()]++
		b.Name = fmt.Sprint(f.Name, "-", b.word(), f.counts[b.word()])
	}
	if len(f.streams) == maxStreams {
		fail(
			0,
			fmt.Sprintf("the query needs more than %d streams", maxStreams),
			"split it, or share its repeated parts",
		)
	}
	f.streams = append(f.streams, b.Stream)
	f.names[b] = b.Name
	return b.Name
}

func (b *block) changesNothing() bool {
	return !b.isNeeded && b.stage == atFrom && len(b.From) == 1 && !slices.ContainsFunc(b.Select, func(c Column) bool {
		return c.Expr.Kind != expr.Field || c.Expr.Name != c.Name
	})
}

func (b *block) word() string {
	switch {
	case b.Top != nil:
		return "top"
	case b.Window != nil:
		return "window"
	case b.Runs:
		return "group"
	case b.RowByRow != nil:
		return b.RowByRow.Key()
	case b.Join != nil:
		return "join"
	}
	return "rows"
}

func (f *finishing) finishJoin(b *block) {
	b.Join.With = f.nameOf(b.right)
	if b.Join.AsOf && b.Join.With != b.right.From[0] {
		fail(b.Join.Offset, "of a table's version, a join as of a time gives only the fields",
			"use facts such as _key only in ON, in an equality with the other side")
	}
	for _, e := range b.expressions() {
		*e = (*e).Rewrite(func(n *expr.Node) *expr.Node {
			if n.Kind == expr.Field && n.Name == leftSide {
				return field(b.From[0], n.Offset)
			}
			return nil
		})
	}
}

// expressions lists those that can stand beside a join.
func (s *Stream) expressions() []**expr.Node {
	all := []**expr.Node{&s.Join.On, &s.Where, &s.Having}
	for i := range s.Join.Using {
		all = append(all, &s.Join.Using[i].Left)
	}
	for _, columns := range [][]Column{s.GroupBy, s.Select} {
		for i := range columns {
			all = append(all, &columns[i].Expr)
		}
	}
	if s.RowByRow != nil {
		for i := range s.RowByRow.Per {
			all = append(all, &s.RowByRow.Per[i])
		}
	}
	return all
}

func (f *finishing) finishSelect(b *block) {
	if b != f.last && b.Top == nil { // the ties of a top go by the order of its columns
		slices.SortFunc(b.Select, func(a, b Column) int { return cmp.Compare(a.Name, b.Name) })
	}
	isAggregate := func(e *expr.Node) bool { return e.Kind == expr.Aggregate }
	switch {
	case b.keepsRest:
		f.finishStar(b)
	case b.Runs && len(b.GroupBy) == 0 && !slices.ContainsFunc(b.Select, func(c Column) bool { return has(c.Expr, isAggregate) }):
		b.Select = append(b.Select, Column{Name: "_rows", Expr: &expr.Node{Kind: expr.Aggregate, Name: "count"}})
	case len(b.Select) == 0 && !b.Runs && b.Window == nil: // with no select, rows would go on whole
		b.Select = []Column{{Name: "_row", Expr: number(1)}}
	}
}

func (f *finishing) finishStar(b *block) {
	if b.Unnest != nil {
		f.helpers[b] = append(f.helpers[b], b.Unnest.Names()...)
	}
	if b.Top != nil {
		f.helpers[b] = append(f.helpers[b], b.Top.Rank)
	}
	if b == f.last {
		b.Helpers = slices.Clone(f.helpers[b])
		for _, c := range b.Select[:b.Star.At] { // or they would give way to fields of their names
			b.Helpers = append(b.Helpers, c.Name)
		}
	} else {
		b.Star = &clause.Star{}
		b.Select = slices.DeleteFunc(b.Select, func(c Column) bool { return b.passed[c.Name] })
		for _, c := range b.Select {
			f.helpers[b] = append(f.helpers[b], c.Name)
		}
	}
	slices.Sort(f.helpers[b])
	f.helpers[b] = slices.Compact(f.helpers[b])
	if b.Join != nil && b.Join.Type != semi && b.Join.Type != anti {
		b.Helpers = append(b.Helpers, rightSide)
	}
	b.Star.Except = slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Star.Except, b.Helpers))))
	if len(b.Select)+len(b.Star.Except) == 0 {
		b.Star = nil
	}
}
