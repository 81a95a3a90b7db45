package sql

import (
	"fmt"
	"slices"

	"weir/internal/lang/expr"
)

// union binds the terms of a query, which may be just one.
func (p *planner) union(q *querySyntax, with given) relation {
	branches := []relation{p.term(q.First, with)}
	for _, union := range q.Unions {
		branches = append(branches, p.term(union.Term, with))
		checkAlike(branches[0], branches[len(branches)-1], union.Pos.Offset)
		if !union.All {
			s := &selecting{selection: selection{relation: p.unite(branches, union.Pos.Offset)}}
			p.distinct(s, union.Pos.Offset)
			branches = []relation{s.relation}
		}
	}
	return p.unite(branches, q.Pos.Offset)
}

func (p *planner) term(t *termSyntax, with given) relation {
	if t.Query != nil {
		return p.subquery(t.Query, with)
	}
	return p.bindSelect(t.Select, &querySyntax{}, with).relation
}

func checkAlike(a, b relation, offset int) {
	isPlainStar := func(r relation) bool {
		return len(r.columns) == 0 && len(r.rests) == 1 && r.rests[0].lift == nil && len(r.rests[0].except) == 0
	}
	switch {
	case isPlainStar(a) && isPlainStar(b):
	case len(a.rests)+len(b.rests) > 0:
		fail(offset, "UNION goes by position, and only the records can say which columns a * has",
			"name the columns on both sides, or write just SELECT * on both")
	case len(a.columns) != len(b.columns):
		fail(offset, fmt.Sprintf("the sides of this UNION have %d and %d columns", len(a.columns), len(b.columns)),
			"select as many on each")
	}
}

func (p *planner) unite(branches []relation, offset int) relation {
	first := branches[0]
	if len(branches) == 1 {
		return first
	}
	n := node{kind: unionNode, offset: offset}
	for _, branch := range branches {
		n.inputs = append(n.inputs, branch.node)
		n.level = max(n.level, branch.node.level+1)
		if len(first.rests) > 0 {
			continue
		}
		var values []*expr.Node
		for _, c := range branch.columns {
			values = append(values, c.value)
		}
		n.columns = append(n.columns, values)
	}
	h := heading{rests: slices.Clone(first.rests)}
	for i, c := range first.columns {
		c.value = p.refer(definition{role: united, level: n.level, index: i}, c.offset)
		h.columns = append(h.columns, c)
	}
	return relation{node: p.make(n), heading: h}
}

// inBranch turns an expression over a union's rows into one over those of one input.
func (p *planner) inBranch(union *node, branch int, root *expr.Node) *expr.Node {
	return p.spend(root.Rewrite(func(e *expr.Node) *expr.Node {
		if d := p.own(union, e); d != nil {
			return union.columns[branch][d.index]
		}
		return nil
	}))
}
