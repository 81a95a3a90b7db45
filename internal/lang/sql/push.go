package sql

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"weir/internal/lang/expr"
)

// pusher moves filters towards the inputs, so that joins, shuffles and state get fewer rows.
type pusher struct {
	*planner
	// stops reports whether a node must stay as it is, since something else may read it too.
	stops func(*node) bool
	// isBound says that all of the query is, so events may no longer become changing rows.
	isBound bool
}

// atOnce pushes within one SELECT, while it is being bound. That decides whether its joins are bounded.
func (p *planner) atOnce() pusher {
	return pusher{planner: p, stops: func(n *node) bool { return n.kind == filterNode && n.condition == nil }}
}

// whereAll takes nil for no condition.
func (p *planner) whereAll(n *node, condition *expr.Node) *node {
	for _, part := range conjuncts(condition) {
		n = p.atOnce().where(n, part)
	}
	return n
}

// rearrange makes one node of those that are alike, and pushes filters into the subqueries that have one reader.
func (p *planner) rearrange(root *node) *node {
	root = p.share(root)
	readers := countReaders(root)
	shared := map[*node]bool{}
	push := pusher{planner: p, stops: func(n *node) bool { return shared[n] }, isBound: true}
	return p.share(p.rebuild(root, func(old, n *node) *node {
		if n.kind == filterNode {
			n = push.where(n.inputs[0], n.condition)
		}
		shared[n] = shared[n] || readers[old] > 1
		return n
	}))
}

func (p *planner) share(root *node) *node {
	return p.rebuild(root, func(_, n *node) *node {
		if n.kind == filterNode && n.condition == nil {
			return n.inputs[0]
		}
		return p.intern(n)
	})
}

// rebuild copies a tree from its inputs up, with what change makes of each copy.
func (p *planner) rebuild(root *node, change func(old, copied *node) *node) *node {
	done := map[*node]*node{}
	var visit func(*node) *node
	visit = func(n *node) *node {
		if done[n] == nil {
			var inputs []*node
			for _, in := range n.inputs {
				inputs = append(inputs, visit(in))
			}
			done[n] = change(n, p.reading(n, inputs...))
		}
		return done[n]
	}
	return visit(root)
}

func countReaders(root *node) map[*node]int {
	readers := map[*node]int{}
	for queue := []*node{root}; len(queue) > 0; queue = queue[1:] {
		for _, in := range queue[0].inputs {
			readers[in]++
			if readers[in] == 1 {
				queue = append(queue, in)
			}
		}
	}
	return readers
}

// where returns the rows of n that pass a condition with no AND.
func (p pusher) where(n *node, condition *expr.Node) *node {
	if limited, isAll := p.limitRanks(n, condition); isAll {
		return limited
	} else if limited != nil {
		return p.filter(limited, condition)
	}
	if pushed := p.into(n, condition); pushed != nil {
		return pushed
	}
	return p.filter(n, condition)
}

// into returns nil if the condition cannot apply any earlier than after n.
func (p pusher) into(n *node, condition *expr.Node) *node {
	p.spendWork(1)
	if p.stops(n) {
		return nil
	}
	switch n.kind {
	case filterNode:
		if pushed := p.into(n.inputs[0], condition); pushed != nil {
			return p.reading(n, pushed)
		}
	case joinNode:
		return p.intoJoin(n, condition)
	case unnestNode, windowsNode:
		if !p.uses(condition, n) {
			return p.reading(n, p.where(n.inputs[0], condition))
		}
	case groupNode, overNode, rankNode:
		if comparesKeys(condition, n.keys) {
			return p.reading(n, p.where(n.inputs[0], condition))
		}
	case unionNode:
		var inputs []*node
		for i, in := range n.inputs {
			inputs = append(inputs, p.where(in, p.inBranch(n, i, condition)))
		}
		return p.reading(n, inputs...)
	}
	return nil
}

// comparesKeys reports whether a condition is the same for all the rows of a key. Functions are left out,
// as they can tell 1.0 from 1.
func comparesKeys(condition *expr.Node, keys []*expr.Node) bool {
	places := expr.PositionsOf(keys)
	return has(condition, isLeaf) && !has(condition, func(e *expr.Node) bool {
		if e.Kind == expr.Field {
			_, isKey := places.Find(e)
			return !isKey
		}
		return e.Kind != expr.Literal &&
			!isCall(e, "=", "!=", "<", "<=", ">", ">=", "between", "in", "is", "not", "and", "or")
	})
}

func (p pusher) intoJoin(n *node, condition *expr.Node) *node {
	usesLeft, usesRight := p.sides(n, condition)
	switch j := n.join; {
	case j.kind == inner && !j.asOf: // a miss of an as-of join is dead, and not filtered
		return p.on(n, condition)
	case usesLeft && !usesRight && !j.keepsRight():
		return p.reading(n, p.where(n.inputs[0], condition), n.inputs[1])
	case usesRight && !usesLeft && j.kind == right:
		return p.reading(n, n.inputs[0], p.where(n.inputs[1], p.onItsSide(n, condition)))
	}
	return nil
}

// on makes a condition part of a join's match.
func (p pusher) on(n *node, condition *expr.Node) *node {
	usesLeft, usesRight := p.sides(n, condition)
	switch j := n.join; {
	case usesLeft && !usesRight && !j.keepsLeft():
		return p.reading(n, p.where(n.inputs[0], p.onItsSide(n, condition)), n.inputs[1])
	case usesRight && !usesLeft && !j.keepsRight() && !j.asOf:
		return p.reading(n, n.inputs[0], p.where(n.inputs[1], p.onItsSide(n, condition)))
	}
	other := *n
	// After a list of tables, `1 = 1` lets each of them meet all rows of the others.
	if first, _ := n.inputs[0].belowFilters(); !usesLeft && !usesRight && n.join.kind == inner &&
		first.kind == joinNode {
		other.inputs = []*node{cmp.Or(p.into(n.inputs[0], condition), n.inputs[0]), n.inputs[1]}
	}
	other.join.conditions = append(slices.Clip(n.join.conditions), condition)
	return p.make(other)
}

// limitRanks returns nil unless a condition bounds the ROW_NUMBER of n. isAll says that it does nothing else.
func (p pusher) limitRanks(n *node, condition *expr.Node) (limited *node, isAll bool) {
	number, highest, isAll := upperBound(condition)
	ranked, _ := n.belowFilters()
	if number == nil || ranked.kind != rankNode || p.own(ranked, number) == nil {
		return nil, false
	}
	if ranked.limit == 0 && (ranked.counts || p.isBound && p.canCount(ranked)) {
		return nil, false
	}
	if highest > maxRank {
		fail(condition.Offset, fmt.Sprint("a ranking keeps at most ", maxRank, " rows"), "use a lower bound")
	}
	limit := int(max(highest, 1))
	if ranked.limit > 0 { // so it may have other readers, or have decided what comes after it
		return n, isAll && highest >= int64(ranked.limit)
	}
	other := *ranked
	other.limit = limit
	return p.onto(n, p.make(other)), isAll && highest >= 1
}

// onto puts the filters at the top of n onto another node.
func (p *planner) onto(n, other *node) *node {
	if n.kind != filterNode {
		return other
	}
	return p.reading(n, p.onto(n.inputs[0], other))
}

// upperBound finds the highest whole number from 1 on that a condition lets a value have.
func upperBound(condition *expr.Node) (value *expr.Node, highest int64, isAll bool) {
	if !isCall(condition, "=", "<", "<=", ">", ">=", "between", "in") {
		return nil, 0, false
	}
	operator, args := condition.Name, condition.Args
	if mirrored[operator] != "" && args[0].Kind == expr.Literal {
		operator, args = mirrored[operator], []*expr.Node{args[1], args[0]}
	}
	highest = math.MinInt64 + 1
	for _, arg := range args[1:] {
		n, isWhole := wholeNumber(arg)
		if !isWhole || operator[0] == '>' {
			return nil, 0, false
		}
		highest = max(highest, n)
	}
	if operator == "<" {
		highest--
	}
	return args[0], highest, operator[0] == '<' || operator == "=" && highest == 1
}
