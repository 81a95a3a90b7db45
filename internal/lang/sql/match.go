package sql

import (
	"fmt"

	"weir/internal/base/suggest"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/pattern"
)

// ofVariable names a call whose one argument is a column of the rows that matched as its Variable.
const ofVariable = "of variable"

func (p *planner) bindMatch(in *scope, syntax *matchSyntax) relation {
	in.node = p.forEvents(in.node)
	n := above(matchNode, in.node, syntax.Pos.Offset)
	var h heading
	for i, key := range syntax.Per {
		written := p.check(key, expr.Scope{})
		c := column{name: written.Name, value: p.bindRow(in, key, "PARTITION BY"), offset: key.offset}
		if written.Root() == nil && written.Kind != expr.Fact {
			c.name = fmt.Sprint("EXPR$", i)
		}
		n.keys = append(n.keys, c.value)
		h.columns = append(h.columns, c)
	}
	p.checkInTimeOrder(in.node, p.bindOrders(in, syntax.Order, heading{}), n.offset, "MATCH_RECOGNIZE")
	n.match = p.matchOf(syntax)
	variables := n.match.Pattern.Variables()
	for _, define := range syntax.Define {
		i := lastNamed(variables, define.Name.text)
		if i < 0 {
			fail(
				define.Name.offset,
				fmt.Sprintf("the pattern has no %q", define.Name.text),
				suggest.Fix(define.Name.text, variables),
			)
		}
		if n.match.Define[variables[i]] != nil {
			fail(define.Name.offset, define.Name.text+" is defined twice", "join the conditions with AND")
		}
		n.match.Define[variables[i]] = p.bindInMatch(in, &define.Condition, variables)
	}
	for _, measure := range syntax.Measures {
		value := p.bindInMatch(in, &measure.Value, variables)
		reference := p.refer(definition{role: worked, level: n.level, value: value}, measure.Value.offset)
		h.columns = append(h.columns, column{name: measure.Name.text, value: reference, offset: measure.Name.offset})
	}
	if len(h.columns) == 0 {
		fail(n.offset, "the match has no columns", "add MEASURES, as in MEASURES count(*) AS n")
	}
	return relation{node: p.make(n), heading: h}
}

func (p *planner) matchOf(syntax *matchSyntax) *clause.Match {
	parsed, mistake := pattern.Parse(p.query.text[syntax.Pattern.start:syntax.Pattern.end])
	if mistake != nil {
		fail(syntax.Pattern.start+mistake.Offset, mistake.Message, mistake.Fix)
	}
	if syntax.Within == nil {
		fail(syntax.Pattern.start, "the pattern needs WITHIN, or an open match could be kept for ever",
			"write PATTERN (...) WITHIN INTERVAL '1' HOUR")
	}
	within := positiveLength(p.intervalOf(syntax.Within))
	return &clause.Match{Pattern: parsed, Define: map[string]*expr.Node{}, Within: within, NextRow: syntax.NextRow}
}

func (p *planner) bindInMatch(in *scope, e *expression, variables []string) *expr.Node {
	return p.spend(p.check(e, expr.Scope{Match: true}).Rewrite(func(n *expr.Node) *expr.Node {
		variable := -1
		if len(n.Args) > 0 && n.Args[0].Kind == expr.Field {
			variable = lastNamed(variables, n.Args[0].Name)
		}
		switch {
		case isAllRows(n) && variable >= 0:
			all := *n
			all.Args = []*expr.Node{field(variables[variable], n.Offset)}
			return &all
		case isAllRows(n):
			return n
		case n.Kind == expr.Member && variable >= 0:
			of := call(ofVariable, p.qualifiedName(&in.tables[0], n.Name, n.Offset))
			of.Variable = variables[variable]
			return of
		case n.Kind == expr.Windowed:
			fail(n.Offset, "OVER cannot stand in MATCH_RECOGNIZE", "use PREV, FIRST or LAST")
		case n.Kind == expr.Member && n.Args[0].Kind != expr.Field: // a variable may stand further down
		case n.Root() != nil || isLeaf(n) || n.Kind == expr.Subquery:
			return p.resolve(in, e, n)
		}
		return nil
	}))
}

// isAllRows reports whether e is the A.* of a count.
func isAllRows(e *expr.Node) bool { return e.Kind == expr.Navigation && e.Name == expr.AllRows }
