package sql

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"weir/internal/lang/expr"
)

// pairing is a join's conditions, sorted into those that find a row's partners and those that try each.
type pairing struct {
	keys  []Equality
	equal []Equality // as they were written
	// lo and hi bound the right row's time less the left's, in milliseconds.
	lo, hi int64
	others []*expr.Node
	// straggles says that a side does. An interval join would find its rows late, so both sides are kept.
	straggles bool
	// comparesTimes says that some of that comes from no equality.
	comparesTimes bool
	// allPairs says that the query asks in so many words for each row to meet all others.
	allPairs bool
}

func (g pairing) isBounded() bool { return !g.before().Forever && !g.after().Forever }

func (g pairing) before() Bound { return g.boundOf(-g.lo) }
func (g pairing) after() Bound  { return g.boundOf(g.hi) }

// boundOf returns the nearest that a join's before or after can be.
func (g pairing) boundOf(millis int64) Bound {
	if g.straggles || millis > longest.Milliseconds() {
		return Bound{Forever: true}
	}
	return Bound{Length: time.Duration(max(millis, 0)) * time.Millisecond}
}

func (b Bound) is(millis int64) bool { return !b.Forever && b.Length.Milliseconds() == millis }

// equalOnLeft returns nil unless the conditions make a value of the right side equal to one of the left.
func (g pairing) equalOnLeft(value *expr.Node) *expr.Node {
	for _, pair := range g.equal {
		if pair.Right.String() == value.String() {
			return pair.Left
		}
	}
	return nil
}

const unbounded = math.MaxInt64

func (p *planner) pair(join *node) pairing {
	g := pairing{lo: -unbounded, hi: unbounded, straggles: join.straggles}
	for _, condition := range join.join.conditions {
		p.spend(condition)
		if isCall(condition, "between") {
			above := call(">=", condition.Args[0], condition.Args[1])
			below := call("<=", condition.Args[0], condition.Args[2])
			if p.takeBetween(&g, join, above, below) {
				continue
			}
		} else if p.take(&g, join, condition) {
			continue
		}
		g.allPairs = g.allPairs || !has(condition, isLeaf)
		if !isTrue(condition) {
			g.others = append(g.others, condition)
		}
	}
	// The order of the conditions is no part of the state's identity.
	slices.SortFunc(g.keys, func(a, b Equality) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	g.keys = slices.CompactFunc(g.keys, func(a, b Equality) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
	return g
}

func (p *planner) takeBetween(g *pairing, join *node, above, below *expr.Node) (taken bool) {
	tookAbove, tookBelow := p.take(g, join, above), p.take(g, join, below)
	if tookAbove && !tookBelow {
		g.others = append(g.others, below)
	} else if tookBelow && !tookAbove {
		g.others = append(g.others, above)
	}
	return tookAbove || tookBelow
}

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// take notes what a comparison of the two sides says. It reports whether that is all of it.
func (p *planner) take(g *pairing, join *node, condition *expr.Node) (taken bool) {
	operator, pair, ok := p.comparison(join, condition)
	if !ok {
		return false
	}
	if operator == "=" {
		g.equal = append(g.equal, pair)
	}
	a, b := p.timingOf(join.inputs[0], pair.Left), p.timingOf(join.inputs[1], pair.Right)
	byTime := a != nil && b != nil && !join.inputs[0].changing && !join.inputs[1].changing
	if byTime {
		g.narrow(operator, a, b)
		g.comparesTimes = g.comparesTimes || operator != "="
	}
	isExact := byTime && a.isExact() && b.isExact()
	switch {
	case operator == "=" && isExact: // the sides may spell one time in two ways
		own := eventTime(condition.Offset)
		g.keys = append(g.keys, Equality{Left: own, Right: shifted(own, b.lo-a.lo)})
	case operator == "=":
		g.keys = append(g.keys, pair)
	}
	return operator == "=" || isExact
}

// narrow takes `a operator b`, where a is of the left side.
func (g *pairing) narrow(operator string, a, b *timing) {
	var strict int64
	if operator == "<" || operator == ">" {
		strict = 1
	}
	if operator[0] != '>' {
		g.lo = max(g.lo, a.lo-b.hi+strict)
	}
	if operator[0] != '<' {
		g.hi = min(g.hi, a.hi-b.lo-strict)
	}
}

// comparison reads a condition as one of the left side with the right.
func (p *planner) comparison(join *node, condition *expr.Node) (operator string, pair Equality, ok bool) {
	if condition.Kind != expr.Call || mirrored[condition.Name] == "" {
		return "", pair, false
	}
	a, b := condition.Args[0], condition.Args[1]
	if isCall(a, "-") && isCall(b, "interval") && condition.Name != "=" { // x - y < interval is x < y + interval
		a, b = a.Args[0], call("+ interval", a.Args[1], b.Args[0], b.Args[1])
	}
	operator = condition.Name
	if _, aIsRight := p.sides(join, a); aIsRight {
		a, b = b, a
		operator = mirrored[operator]
	}
	aIsLeft, aIsRight := p.sides(join, a)
	bIsLeft, bIsRight := p.sides(join, b)
	// A constant can name a part of a table's key.
	if !aIsLeft && !join.join.asOf || aIsRight || bIsLeft || !bIsRight {
		return "", pair, false
	}
	return operator, Equality{Left: p.onItsSide(join, a), Right: p.onItsSide(join, b)}, true
}

// remainder returns what must be tried on each pair that the keys and the interval give.
func (p *planner) remainder(join *node) []*expr.Node {
	g := join.pairing
	own := eventTime(join.offset)
	theirs := p.side(join, fromRight)(own)
	conditions := slices.Clone(g.others)
	if g.lo == g.hi && g.isBounded() && slices.ContainsFunc(g.keys, func(key Equality) bool {
		return key.Left.Kind == expr.Fact && key.Right.String() == shifted(own, -g.lo).String()
	}) {
		return conditions
	}
	if g.lo != -unbounded && !g.before().is(-g.lo) {
		conditions = append(conditions, call(">=", theirs, shifted(own, g.lo)))
	}
	if g.hi != unbounded && !g.after().is(g.hi) {
		conditions = append(conditions, call("<=", theirs, shifted(own, g.hi)))
	}
	return conditions
}

// checkKeys refuses a join that could not find a row's partners.
func checkKeys(join *node) {
	g := join.pairing
	if join.join.asOf {
		for _, part := range join.inputs[1].input.Key {
			if g.equalOnLeft(part) == nil {
				fail(join.offset, fmt.Sprintf("ON lacks %s, which is in the table's key", part.Text()),
					"add an equality for it with a table's name before each side, or remove FOR SYSTEM_TIME AS OF")
			}
		}
	}
	if len(g.keys) > 0 || g.allPairs || slices.ContainsFunc(join.inputs, (*node).hasOneRow) {
		return
	}
	fail(
		join.offset,
		"the join has no equality between its two sides, so one task would try every row with every other",
		"add one, with a table's name before each side as in a.id = b.id; or add `1 = 1` if that is meant",
	)
}

func (n *node) hasOneRow() bool {
	n, _ = n.belowFilters()
	return len(n.keys) == 0 && (n.kind == groupNode && n.window == nil || n.kind == rankNode && n.limit == 1)
}
