package sql

import (
	"fmt"
	"slices"

	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// predicate is an EXISTS or an IN with a subquery.
type predicate struct {
	*expr.Node
	negated bool
	query   *querySyntax
}

// splitWhere parts the terms of a WHERE, as they are written.
func (p *planner) splitWhere(where *expression) (plain []*expr.Node, predicates []predicate) {
	if where == nil {
		return nil, nil
	}
	for _, term := range conjuncts(p.check(where, expr.Scope{})) {
		bare, negated := term, false
		for isCall(bare, "not") {
			bare, negated = bare.Args[0], !negated
		}
		if bare.Kind == expr.Subquery && bare.Name != "" {
			predicates = append(
				predicates,
				predicate{Node: bare, negated: negated, query: where.subqueries[bare.Clause]},
			)
		} else {
			plain = append(plain, term)
		}
	}
	return plain, predicates
}

func (p *planner) bindWhere(s *scope, where *expression, with given) {
	plain, predicates := p.splitWhere(where)
	for _, term := range plain {
		s.node = p.whereAll(s.node, onSingleRows(p.resolve(s, where, term), "WHERE"))
	}
	for _, predicate := range predicates {
		p.bindPredicate(s, where, predicate, with)
	}
}

// correlated is a subquery as the right side of a join.
type correlated struct {
	join       *node        // with no conditions
	conditions []*expr.Node // those of its WHERE
	columns    heading
}

func (p *planner) bindPredicate(s *scope, where *expression, test predicate, with given) {
	clause := joinClause{kind: semi}
	if test.negated {
		clause.kind = anti
	}
	c := p.correlate(s, test, clause, with)
	conditions := c.conditions
	var wanted, offered *expr.Node
	if test.Name == expr.In {
		if len(c.columns.columns) != 1 || len(c.columns.rests) > 0 {
			fail(test.Offset, "the subquery of IN must select one column", "name it, or write EXISTS")
		}
		wanted = onSingleRows(p.resolve(s, where, test.Args[0]), "WHERE")
		offered = c.columns.columns[0].value
		conditions = append(slices.Clip(conditions), call("=", wanted, offered))
	}
	s.node = p.withConditions(c.join, conditions)
	if test.Name == expr.In && test.negated {
		s.node = p.withoutUnknowns(s.node, c, wanted, offered)
	}
}

func (p *planner) withConditions(join *node, conditions []*expr.Node) *node {
	for _, condition := range conditions {
		join = p.atOnce().on(join, condition)
	}
	return join
}

// correlate lets a subquery see the rows around it, if it only filters.
func (p *planner) correlate(s *scope, test predicate, clause joinClause, with given) (c correlated) {
	q := test.query
	syntax := q.First.Select
	if !p.onlyFilters(q) {
		r := p.subquery(q, with)
		p.refuseOuterNames(s, q.Pos.Offset, len(p.query.text))
		c.join = p.joining(s.node, r.node, clause, test.Offset)
		c.columns = table{heading: r.heading}.lifted(p.side(c.join, fromRight)).heading
		return c
	}
	p.refuseOuterNames(s, syntax.From.Pos.Offset, syntax.From.EndPos.Offset)
	in := p.bindFrom(syntax.From, with)
	plain, predicates := p.splitWhere(syntax.Where)
	for _, predicate := range predicates {
		p.refuseOuterNames(s, predicate.query.Pos.Offset, len(p.query.text), in.tables...)
		p.bindPredicate(in, syntax.Where, predicate, with)
	}
	c.join = p.joining(s.node, in.node, clause, test.Offset)
	in.liftAll(p.side(c.join, fromRight))
	in.outer = s.tables
	for _, term := range plain {
		c.conditions = append(c.conditions, conjuncts(onSingleRows(p.resolve(in, syntax.Where, term), "WHERE"))...)
	}
	c.columns = p.bindItems(in, syntax.Items)
	return c
}

func (p *planner) onlyFilters(q *querySyntax) bool {
	s := q.First.Select
	if s == nil || q.With != nil || q.Unions != nil || q.Order != nil || q.Limit != nil || q.Emit != nil {
		return false
	}
	looksAround := func(item *itemSyntax) bool {
		return item.Value != nil && has(p.check(item.Value, expr.Scope{}), func(e *expr.Node) bool {
			return e.Kind == expr.Aggregate || e.Kind == expr.Windowed
		})
	}
	return s.Window == nil && s.GroupBy == nil && s.Having == nil && s.Qualify == nil && s.Named == nil &&
		!slices.ContainsFunc(s.Items, looksAround)
}

// refuseOuterNames is for a part of a subquery that cannot see the tables around it, and ends with the subquery at
// the latest. In an input that declares no fields, a.id would silently be the member id of a field a.
func (p *planner) refuseOuterNames(outer *scope, from, to int, between ...table) {
	tokens := p.query.tokens
	start := p.query.tokenAt(from)
	own := &scope{tables: slices.Clone(between)}
	var qualifiers []int
	for i, depth := start, 0; depth >= 0 && tokens[i].Pos.Offset < to; i++ {
		switch isName := expr.IsKind(tokens[i], "Ident") || expr.IsKind(tokens[i], "Quoted"); {
		case tokens[i].Value == "(":
			depth++
		case tokens[i].Value == ")":
			depth--
		case !isName || tokens[i-1].Value == ".":
		case tokens[i+1].Value == ".":
			qualifiers = append(qualifiers, i)
		default: // it may be where the subquery gives a table that name
			own.tables = append(own.tables, table{alias: expr.NameOf(tokens[i])})
		}
	}
	for _, i := range qualifiers {
		if name := expr.NameOf(tokens[i]); outer.table(name) != nil && own.table(name) == nil {
			fail(
				tokens[i].Pos.Offset,
				fmt.Sprintf("%s of the query around it cannot be used here", name),
				"use it only in the WHERE of the subquery's outermost SELECT, and move any GROUP BY into a subquery of that",
			)
		}
	}
}

// withoutUnknowns completes NOT IN, which is not true where a null is compared. It joins the rows with
// whether the subquery has a null, and whether it has any other value.
func (p *planner) withoutUnknowns(rows *node, c correlated, wanted, offered *expr.Node) *node {
	candidates := p.withConditions(c.join, c.conditions)
	g := candidates.pairing
	if usesLeft, _ := p.sides(candidates, offered); usesLeft || len(g.others) > 0 || g.comparesTimes {
		fail(c.join.offset, "NOT IN takes only equalities with the query around it", "write NOT EXISTS")
	}
	summary := &selecting{}
	summary.node = candidates.inputs[1]
	summary.columns = []column{{value: isNull(p.onItsSide(candidates, offered))}}
	for _, key := range g.equal {
		summary.columns = append(summary.columns, column{value: key.Right})
	}
	p.distinct(summary, c.join.offset)

	join := p.joining(rows, summary.node, joinClause{kind: anti}, c.join.offset)
	theirs := p.side(join, fromRight)
	conditions := []*expr.Node{
		{Value: row.Bool(true)},
		call("or", isNull(wanted), theirs(summary.columns[0].value)),
	}
	for i, key := range g.equal {
		conditions = append(conditions, call("=", key.Left, theirs(summary.columns[i+1].value)))
	}
	return p.withConditions(join, conditions)
}
