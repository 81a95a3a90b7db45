package sql

import (
	"fmt"
	"slices"
	"time"

	"weir/internal/lang/expr"
)

// bindKeys takes a name for an alias of the select list only where the query needs that:
// in an input that declares no fields, it could be a field too.
func (p *planner) bindKeys(in *scope, terms []*expression, h heading) []*expr.Node {
	keys := make([]*expr.Node, len(terms))
	aliased := *in
	aliased.aliases = h.columns
	candidates := map[int]*expr.Node{}
	for i, term := range terms {
		written := p.check(term, expr.Scope{})
		keys[i] = selected(written, h)
		if written.Kind == expr.Field {
			candidates[i] = aliased.alias(written)
		}
		if keys[i] == nil && candidates[i] == nil {
			keys[i] = p.resolve(in, term, written)
		}
	}
	sure := expr.PositionsOf(slices.DeleteFunc(slices.Clone(keys), func(key *expr.Node) bool { return key == nil }))
	isOpen := slices.ContainsFunc(in.tables, func(t table) bool { return len(t.rests) > 0 })
	for i, term := range terms {
		switch {
		case keys[i] != nil:
		case isOpen && followsFrom(candidates[i], sure):
			keys[i] = p.bind(in, term)
		default:
			keys[i] = candidates[i]
		}
		onSingleRows(keys[i], "GROUP BY")
	}
	return keys
}

// followsFrom reports whether a group with those keys has one value of an expression.
func followsFrom(root *expr.Node, keys expr.Positions) bool {
	follows := true
	root.Walk(func(e *expr.Node) bool {
		if _, isKey := keys.Find(e); isKey || e.Kind == expr.Aggregate {
			return false
		}
		follows = follows && !isLeaf(e)
		return follows
	})
	return follows
}

// grouping is a group node in the making.
type grouping struct {
	node
	// bound returns the pane's value of a leaf that is a bound of the row's window, or else nil.
	bound func(leaf *expr.Node) *expr.Node
	// having has the conditions on just the bounds, which stood between the windows and the group.
	having []*expr.Node
}

// group puts a group above a select's rows, and turns its expressions into ones over that. It has a window
// if its keys say that all the rows of a group lie in one. clause names the keys for a message.
func (p *planner) group(s *selecting, keys []*expr.Node, offset int, clause string) {
	if len(s.rests) > 0 {
		fail(s.rests[0].offset, "a group stands for many rows, and only the records can say which columns this * has",
			"name the columns, or declare the input's `fields`")
	}
	aggregates := s.parts(expr.Aggregate)
	g := &grouping{node: above(groupNode, s.node, offset), bound: func(*expr.Node) *expr.Node { return nil }}
	for _, key := range keys {
		if _, repeated := expr.PositionsOf(g.keys).Find(p.spend(key)); !repeated {
			g.keys = append(g.keys, key)
		}
		p.spendWork(len(g.keys))
	}
	if !p.takeWindows(g, aggregates) {
		p.takeTimes(g)
	}
	s.node = p.make(g.node)

	places := expr.PositionsOf(g.keys)
	onPane := func(e *expr.Node) *expr.Node {
		p.spend(e)
		_, isKey := places.Find(e)
		switch {
		case e.Kind == expr.Literal:
			return e
		case isKey:
			return p.keyOf(s.node, e)
		case e.Kind == expr.Aggregate:
			for _, part := range append([]*expr.Node{e.Filter}, e.Args...) {
				onSingleRows(part, "an aggregate")
			}
			value := p.extremeByEventTime(g.inputs[0], e)
			return p.refer(definition{role: worked, level: g.level, value: value}, e.Offset)
		case !isLeaf(e):
			return nil
		case g.bound(e) == nil:
			written := p.query.nameAt(e.Offset)
			fail(e.Offset, fmt.Sprintf("%s is not in %s, so a group has many values of it", written, clause),
				fmt.Sprintf("add it there, or aggregate it as in max(%s)", written))
		}
		return g.bound(e)
	}
	for _, condition := range g.having {
		s.node = p.filter(s.node, condition.Rewrite(onPane))
	}
	s.rewrite(onPane)
}

// keyOf returns what one of a group's keys is called above it.
func (p *planner) keyOf(group *node, key *expr.Node) *expr.Node {
	if key.Kind == expr.Field {
		return key
	}
	return p.refer(definition{role: worked, level: group.level, value: key}, key.Offset)
}

// takeWindows lets a group do the work of the windows just below it.
func (p *planner) takeWindows(g *grouping, aggregates []*expr.Node) (taken bool) {
	windows, conditions := g.inputs[0].belowFilters()
	if windows.kind != windowsNode {
		return false
	}
	usesBounds := func(e *expr.Node) bool { return p.uses(e, windows) }
	isMixed := func(root *expr.Node) bool {
		return usesBounds(root) && has(root, func(e *expr.Node) bool { return isLeaf(e) && p.own(windows, e) == nil })
	}
	bounds := map[role]bool{}
	for _, key := range g.keys {
		if bound, _ := unshifted(key); p.own(windows, bound) != nil {
			bounds[p.own(windows, bound).role] = true
		}
	}
	namesOne := bounds[windowEnd] || bounds[windowStart] && windows.window.Kind != cumulate
	if !namesOne || slices.ContainsFunc(aggregates, usesBounds) ||
		slices.ContainsFunc(slices.Concat(g.keys, conditions), isMixed) {
		return false
	}
	g.window = windows.window
	g.keys = slices.DeleteFunc(g.keys, usesBounds)
	if g.window.Kind == session && !windows.perGroup {
		checkSessionKeys(windows, g.keys)
	}
	input := windows.inputs[0]
	for _, condition := range conditions {
		if usesBounds(condition) {
			g.having = append(g.having, condition)
		} else {
			input = p.filter(input, condition)
		}
	}
	g.inputs = []*node{input}
	g.bound = func(leaf *expr.Node) *expr.Node {
		if d := p.own(windows, leaf); d != nil {
			return p.boundOf(&g.node, d.role)
		}
		return nil
	}
	return true
}

func checkSessionKeys(windows *node, keys []*expr.Node) {
	set := func(keys []*expr.Node) []string {
		return slices.Compact(slices.Sorted(slices.Values(expr.Spellings(keys))))
	}
	if !slices.Equal(set(windows.keys), set(keys)) {
		fail(
			windows.offset,
			"each group has its own sessions, so PARTITION BY must have the columns of GROUP BY",
			"write SESSION(TABLE t PARTITION BY id, DESCRIPTOR(_time), INTERVAL '5' MINUTE) GROUP BY id, window_start, window_end",
		)
	}
}

// takeTimes looks for a key that comes from a window further down.
func (p *planner) takeTimes(g *grouping) {
	input := g.inputs[0]
	for _, key := range g.keys {
		switch t := p.timingOf(input, key); {
		case t == nil:
		case t.ofPane && t.isExact() && !input.changing:
			g.window = &Window{Kind: tumbling, Size: time.Millisecond, OfPanes: true}
			return
		case t.grid != nil && (!input.changing || input.revised):
			p.takeGrid(g, t.grid)
			return
		}
	}
}

func (p *planner) takeGrid(g *grouping, grid *Window) {
	input := g.inputs[0]
	g.window = grid
	g.bound = func(e *expr.Node) *expr.Node {
		switch t := p.timingOf(input, e); {
		case t == nil || !sameWindow(t.grid, grid):
			return nil
		case t.hi == 0:
			return p.boundOf(&g.node, windowStart)
		default:
			return shifted(p.boundOf(&g.node, windowEnd), t.hi-grid.Size.Milliseconds())
		}
	}
	g.keys = slices.DeleteFunc(g.keys, func(key *expr.Node) bool { return g.bound(key) != nil })
}

// rowOfNoRows returns nil unless a result is just an aggregate with no keys. A stream has no row for that until
// it has had input, but the answer to a question does.
func (p *planner) rowOfNoRows(r relation) (values []*expr.Node) {
	group, conditions := r.node.belowFilters()
	if group.kind != groupNode || group.window != nil || len(group.keys) > 0 || len(conditions) > 0 {
		return nil
	}
	for _, c := range r.columns {
		values = append(values, c.value.Rewrite(func(e *expr.Node) *expr.Node {
			switch d := p.own(group, e); {
			case d == nil:
				return nil
			case d.value.Name == "count" || d.value.Name == "approx_count_distinct":
				return number(0)
			}
			return &expr.Node{}
		}))
	}
	return values
}
