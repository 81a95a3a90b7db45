package madeup

import (
	"maps"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// part is a field, or something inside one, with what the app's expressions show of it.
type part struct {
	name    string
	kind    string // as in `fields`
	members map[string]*part
	element *part // of an array

	choices  []row.Value // the constants that it is tested for
	highest  int64       // of the constants that it is ordered against
	isTime   bool        // of the event
	isUnique bool
	isKey    bool
}

// shapeOf returns the object of a source's fields. It takes a name in any stream for the source's field of that name.
func shapeOf(a *app.App, source *app.Source) *part {
	root := &part{members: map[string]*part{}}
	for _, name := range source.FixedFields() {
		root.members[name] = &part{name: name, kind: "string"}
	}
	for name, kind := range source.Fields.Of {
		root.members[name] = &part{name: name, kind: kind, isUnique: name == "id"}
	}
	own := scope(root.members)
	own.mark(func(p *part) { p.isTime = true }, source.TimeFrom)
	own.mark(asKey, keyOf(source)...)
	for _, s := range a.Streams {
		scope(maps.Clone(root.members)).study(s)
	}
	return root
}

func asKey(p *part) { p.isKey, p.isUnique = true, false }

// keyOf returns what a producer of the source must partition by.
func keyOf(source *app.Source) []*expr.Node {
	if source.Table != nil {
		return source.Table.Key
	}
	return source.PartitionedBy
}

// scope has the parts that names stand for.
type scope map[string]*part

func (in scope) study(s *app.Stream) {
	if s.Unnest != nil {
		if array := in.find(s.Unnest.From); array != nil && array.kind == "json" {
			if array.element == nil {
				array.element = &part{name: s.Unnest.As, kind: "json"}
			}
			in[s.Unnest.As] = array.element
		}
	}
	used := append([]*expr.Node{s.Where, s.Having}, s.Aggregates...)
	for _, c := range s.GroupBy {
		in.mark(asKey, c.Expr)
	}
	for _, c := range s.Select {
		used = append(used, c.Expr)
	}
	for _, to := range s.Sinks() {
		used = append(used, to.When)
	}
	if s.Dedup != nil {
		in.mark(func(p *part) { p.isUnique = !p.isKey }, s.Dedup.By...)
	}
	if s.RowByRow != nil {
		in.mark(asKey, s.RowByRow.Per...)
	}
	if s.RowByRow != nil && s.RowByRow.Match != nil {
		used = append(used, s.RowByRow.Match.Conditions()...)
	}
	for _, root := range used {
		root.Walk(in.noteConstants)
	}
}

// find returns the part that a name stands for, and adds it if it is inside a field of the type json.
func (in scope) find(n *expr.Node) *part {
	if n.Kind == expr.Field {
		return in[n.Name]
	}
	if n.Kind != expr.Member {
		return nil
	}
	outer := in.find(n.Args[0])
	if outer == nil || outer.kind != "json" {
		return nil
	}
	if outer.members == nil {
		outer.members = map[string]*part{}
	}
	if outer.members[n.Name] == nil {
		outer.members[n.Name] = &part{name: n.Name, kind: "json"}
	}
	return outer.members[n.Name]
}

// mark changes each part that some expressions name.
func (in scope) mark(change func(*part), roots ...*expr.Node) {
	for _, root := range roots {
		root.Walk(func(n *expr.Node) bool {
			p := in.find(n)
			if p != nil {
				change(p)
			}
			return p == nil
		})
	}
}

func (in scope) noteConstants(n *expr.Node) bool {
	if in.find(n) != nil || n.Kind != expr.Call || len(n.Args) < 2 {
		return true
	}
	for _, subject := range n.Args {
		p := in.find(subject)
		for _, other := range n.Args {
			if p != nil && other.Kind == expr.Literal {
				p.noteConstant(n.Name, other.Value)
			}
		}
	}
	return true
}

func (p *part) noteConstant(operator string, v row.Value) {
	switch {
	case v.IsNull():
	case operator == "=" || operator == "!=" || operator == "in":
		if !slices.Contains(p.choices, v) {
			p.choices = append(p.choices, v)
		}
	case v.Kind() == row.KindNumber && (operator == "between" || strings.IndexAny(operator, "<>") == 0):
		n, _ := row.Round(v, 0, row.Ceiling).Int64()
		p.highest = max(p.highest, n)
	}
}
