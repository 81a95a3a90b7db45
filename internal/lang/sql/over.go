package sql

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"weir/internal/lang/expr"
)

const maxFrameRows = 100_000_000

// frame has the keys of `over` that say which rows an aggregate takes. The zero frame is all rows so far.
type frame struct {
	last    time.Duration
	rows    int
	forever bool
}

// overClause is the OVER of a Windowed, whose Args go on with its PARTITION BY and then its ORDER BY.
// So they are carried through a group with the rest of it.
type overClause struct {
	*overSyntax
	frame frame
}

func (p *planner) bindOver(s *scope, e *expression, written *expr.Node) *expr.Node {
	syntax := e.overs[written.Clause]
	if syntax.Name != nil {
		syntax = s.namedWindow(syntax.Name)
	}
	p.overs[written.Clause] = &overClause{overSyntax: syntax, frame: p.frameOf(syntax.Frame)}
	input := *s
	input.aliases = nil
	n := *written
	n.Args = nil
	for _, arg := range written.Args {
		n.Args = append(n.Args, p.resolve(&input, e, arg))
	}
	n.Filter = p.resolve(&input, e, written.Filter)
	for _, key := range syntax.Per {
		n.Args = append(n.Args, p.bindInOver(&input, key))
	}
	for _, order := range syntax.Order {
		n.Args = append(n.Args, p.bindInOver(&input, &order.Value))
	}
	return &n
}

func (p *planner) bindInOver(s *scope, e *expression) *expr.Node {
	if len(e.overs) > 0 {
		fail(e.offset, "OVER cannot stand in another", "select the inner one in a subquery")
	}
	return p.bind(s, e)
}

func (s *scope) namedWindow(name *name) *overSyntax {
	var names []string
	for _, named := range s.named {
		names = append(names, named.Name.text)
	}
	i := lastNamed(names, name.text)
	if i < 0 || s.named[i].Over.Name != nil {
		fail(name.offset, fmt.Sprintf("there is no window %q", name.text),
			"add WINDOW "+name.text+" AS (PARTITION BY id ORDER BY _time) to the end of the SELECT")
	}
	return s.named[i].Over
}

func (p *planner) checkNamedWindows(windows []*namedSyntax) {
	used := map[*overSyntax]bool{}
	if len(windows) > 0 {
		for _, clause := range p.overs {
			used[clause.overSyntax] = true
		}
	}
	for _, named := range windows {
		if !used[named.Over] {
			fail(named.Name.offset, "no OVER uses the window "+named.Name.text, "remove it")
		}
	}
}

func (p *planner) frameOf(syntax *frameSyntax) frame {
	if syntax == nil {
		return frame{forever: true}
	}
	start := syntax.Start
	if start == nil {
		start = syntax.Only
	}
	if start.Following || syntax.End != nil && !syntax.End.Current {
		fail(syntax.Pos.Offset, "a frame ends with the current row, as later ones have yet to come",
			"write BETWEEN ... PRECEDING AND CURRENT ROW")
	}
	switch {
	case start.Current && syntax.Rows:
		return frame{rows: 1}
	case start.Current:
		fail(start.Pos.Offset, "a RANGE must reach back", "write ROWS, or INTERVAL '1' SECOND PRECEDING")
	case start.Amount == nil:
		return frame{forever: !syntax.Rows}
	case !syntax.Rows:
		return frame{last: positiveLength(p.intervalOf(start.Amount))}
	}
	rows, isWhole := wholeNumber(p.check(start.Amount, expr.Scope{}))
	if !isWhole || rows >= maxFrameRows {
		fail(start.Amount.offset, "ROWS takes a constant whole number", fmt.Sprint("use one below ", maxFrameRows))
	}
	return frame{rows: int(rows) + 1}
}

// windowCall is a Windowed, taken apart.
type windowCall struct {
	call   *expr.Node
	per    []*expr.Node
	orders []Order
	frame  frame
}

func (p *planner) windowCallOf(n *expr.Node) windowCall {
	for _, arg := range append([]*expr.Node{n.Filter}, n.Args...) {
		onSingleRows(arg, "a call with OVER")
	}
	clause := p.overs[n.Clause]
	orderAt := len(n.Args) - len(clause.Order)
	perAt := orderAt - len(clause.Per)
	c := windowCall{call: n.WithoutOver(), per: n.Args[perAt:orderAt], frame: clause.frame}
	c.call.Args = n.Args[:perAt]
	for i, order := range clause.Order {
		c.orders = append(
			c.orders,
			Order{Expr: n.Args[orderAt+i], Descending: order.Descending, NullsFirst: order.NullsFirst},
		)
	}
	if len(c.orders) == 0 {
		fail(n.Offset, "OVER needs ORDER BY, as the rows of a partition never end",
			"add ORDER BY _time for the rows so far, or join the rows with a GROUP BY of them")
	}
	return c
}

func (c windowCall) spellPer() string { return fmt.Sprintf("%q", expr.Spellings(c.per)) }

// spellNode is the same for the calls that one node can answer.
func (c windowCall) spellNode(frames map[string]frame) string {
	switch {
	case c.call.Name == "row_number": // last, so that a filter on it finds its node
		return fmt.Sprint("rank", c.spellPer(), c.orders)
	case c.call.Kind == expr.Navigation:
		return fmt.Sprint("frame", c.spellPer(), frames[c.spellPer()])
	}
	return fmt.Sprint("frame", c.spellPer(), c.frame)
}

// applyOvers adds a node for each partition and frame, and puts references in place of the calls.
func (p *planner) applyOvers(s *selecting) {
	if slices.ContainsFunc(s.parts(expr.Windowed), func(n *expr.Node) bool { return n.Name != "row_number" }) {
		s.node = p.forEvents(s.node)
	}
	input := s.node
	frames := map[string]frame{} // one for each partition, which LAG can go with
	var calls []windowCall
	for _, n := range s.parts(expr.Windowed) {
		c := p.windowCallOf(n)
		calls = append(calls, c)
		if other, has := frames[c.spellPer()]; c.call.Kind == expr.Aggregate &&
			(!has || fmt.Sprint(c.frame) < fmt.Sprint(other)) {
			frames[c.spellPer()] = c.frame
		}
	}
	byNode := map[string]windowCall{}
	for _, c := range calls {
		if c.call.Name != "row_number" {
			p.checkInTimeOrder(input, c.orders, c.call.Offset, "OVER")
		}
		if c.call.Kind == expr.Navigation {
			c.frame = frames[c.spellPer()]
		}
		byNode[c.spellNode(frames)] = c
	}
	if len(byNode) > maxStreams {
		fail(
			calls[0].call.Offset,
			fmt.Sprintf("the query has more than %d partitions and frames", maxStreams),
			"split it",
		)
	}
	nodes := map[string]*node{}
	for _, spelling := range slices.Sorted(maps.Keys(byNode)) {
		c := byNode[spelling]
		n := above(overNode, s.node, c.call.Offset)
		n.keys = c.per
		if c.call.Name == "row_number" {
			n.kind, n.orders = rankNode, c.orders
		} else {
			n.frame = c.frame
		}
		s.node = p.make(n)
		nodes[spelling] = s.node
	}
	s.rewrite(func(e *expr.Node) *expr.Node {
		if e.Kind != expr.Windowed {
			return nil
		}
		c := p.windowCallOf(e)
		n := nodes[c.spellNode(frames)]
		if n.kind == rankNode {
			return at(p.rankOf(n), e.Offset)
		}
		return p.refer(definition{role: worked, level: n.level, value: p.extremeByEventTime(input, c.call)}, e.Offset)
	})
}

func (p *planner) rankOf(n *node) *expr.Node {
	return p.refer(definition{role: rank, level: n.level}, n.offset)
}

func (p *planner) isTimeOrder(input *node, orders []Order) bool {
	return len(orders) == 1 && !orders[0].Descending && p.timingOf(input, orders[0].Expr).isExact()
}

func (p *planner) checkInTimeOrder(input *node, orders []Order, offset int, clause string) {
	if input.changing {
		fail(offset, clause+" takes events, and these rows can be replaced or withdrawn",
			"keep the rows that it should see with ROW_NUMBER() and WHERE rn <= n, and aggregate those with GROUP BY")
	}
	if len(orders) > 0 {
		offset = orders[0].Expr.Offset
	}
	if !p.isTimeOrder(input, orders) {
		fail(offset, clause+" takes rows in the order of their event time, and then of their partition and offset",
			"write just ORDER BY _time, or the field that the source's time.from names")
	}
}

// canCount reports whether a ranking can number its rows as they come, with `over`.
func (p *planner) canCount(n *node) bool {
	return n.kind == rankNode && !n.inputs[0].changing && p.isTimeOrder(n.inputs[0], n.orders) && !p.ranksPanes(n)
}

// forEvents prepares the input of a node that takes only events. The first rows by time need not be changing rows:
// numbered in the order of their times, they are known at once.
func (p *planner) forEvents(input *node) *node {
	return p.rebuild(input, func(_, n *node) *node {
		if !p.canCount(n) {
			return n
		}
		counting := *n
		counting.limit, counting.counts = 0, true
		if n.limit == 0 {
			return p.make(counting)
		}
		return p.filter(p.make(counting), call("<=", p.rankOf(n), number(int64(n.limit))))
	})
}

// ranksPanes reports whether a ranking is within each window of the group below it, and so ends with that window.
func (p *planner) ranksPanes(n *node) bool {
	group, _ := n.inputs[0].belowFilters()
	if group.kind != groupNode || group.changing {
		return false
	}
	namesTime := slices.ContainsFunc(n.keys, func(key *expr.Node) bool { return p.timingOf(group, key).isExact() })
	namesStart := slices.ContainsFunc(n.keys, func(key *expr.Node) bool {
		return p.own(group, key) != nil && p.own(group, key).role == windowStart
	})
	if group.window.Kind == session {
		return namesTime && namesStart
	}
	return namesTime || namesStart && group.window.Kind == tumbling
}
