package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// A query is bound to a tree of nodes, which has no projections: a column of a subquery is just an expression,
// and is written out wherever it is used. So no alias reaches the plan, and a column that nothing uses costs nothing.
//
// The leaves of those expressions are the fields and facts of an input, and references to what a node works out,
// such as an aggregate. A reference is a Field whose name is made from its definition. A node passes on the
// leaves of its first input, and a group those that are its keys.

type kind uint8

const (
	scanNode   kind = iota
	filterNode      // with no condition, it only marks where a subquery ends
	unnestNode
	joinNode
	windowsNode // gives each row the bounds of its windows
	groupNode
	overNode
	matchNode
	rankNode
	unionNode
)

// node is never changed once it is made.
type node struct {
	kind   kind
	inputs []*node
	offset int
	// level tells a node's references from those of the nodes below it. Filters do not count.
	level int

	name      string
	input     Input
	condition *expr.Node // of a filter
	array     *expr.Node // of an unnest
	outer     bool       // likewise
	join      joinClause
	window    *Window      // of a group, or of windows
	keys      []*expr.Node // of a group; or what a session, over, match or rank is partitioned by
	perGroup  bool         // sessions are those of the group above, whatever its keys
	frame     frame        // of an over
	match     *clause.Match
	orders    []Order        // of a rank
	limit     int            // likewise; 0 until a filter bounds it
	counts    bool           // a rank must give events, so no filter may bound it
	columns   [][]*expr.Node // of a union, by input; nil if that goes by name

	// make works out the rest.
	id       int // once it is interned
	changing bool
	revised  bool // its rows are revised panes
	timeless bool
	// straggles says that a row may come long after its time, as a pair of a join with no bound does.
	straggles bool
	pairing   pairing // of a join
	timings   map[string]*timing
}

// above begins a node that has references of its own.
func above(kind kind, input *node, offset int) node {
	return node{kind: kind, inputs: []*node{input}, level: input.level + 1, offset: offset}
}

func (p *planner) make(n node) *node {
	p.spendWork(10)
	n.id = 0
	n.timings = map[string]*timing{}
	n.changing = n.input.Changing || slices.ContainsFunc(n.inputs, func(in *node) bool { return in.changing })
	n.timeless = n.input.Timeless || slices.ContainsFunc(n.inputs, func(in *node) bool { return in.timeless })
	n.revised = !slices.ContainsFunc(n.inputs, func(in *node) bool { return !in.revised })
	n.straggles = slices.ContainsFunc(n.inputs, func(in *node) bool { return in.straggles })
	switch n.kind {
	case scanNode:
		n.revised = n.input.Revised
	case joinNode:
		n.pairing = p.pair(&n)
		n.changing = n.joinChanges()
		n.straggles = n.straggles || !n.join.asOf && !n.pairing.isBounded()
		n.timeless = n.inputs[0].timeless
		n.revised = false
	case groupNode:
		w := n.window
		n.changing = n.changing || w == nil || w.Early > 0 || p.Corrects && !w.OfPanes
		n.timeless = w == nil
		n.straggles = false
		n.revised = n.changing && w != nil && w.Kind != session
	case rankNode:
		n.changing = n.changing || n.limit > 0 && !p.ranksPanes(&n)
		n.revised = false
	}
	return &n
}

// reading returns a node like n that has other inputs.
func (p *planner) reading(n *node, inputs ...*node) *node {
	other := *n
	other.inputs = inputs
	return p.make(other)
}

func (p *planner) filter(input *node, condition *expr.Node) *node {
	return p.make(
		node{kind: filterNode, inputs: []*node{input}, level: input.level, offset: input.offset, condition: condition},
	)
}

// belowFilters also returns their conditions, from the lowest.
func (n *node) belowFilters() (below *node, conditions []*expr.Node) {
	for ; n.kind == filterNode; n = n.inputs[0] {
		if n.condition != nil {
			conditions = append(conditions, n.condition)
		}
	}
	slices.Reverse(conditions)
	return n, conditions
}

// intern returns the one node of all that are alike. Its inputs must be interned.
func (p *planner) intern(n *node) *node {
	if n.id != 0 {
		return n
	}
	spelling := n.spell()
	p.spendWork(len(spelling) / 8)
	if p.interned[spelling] == nil {
		n.id = len(p.interned) + 1
		p.interned[spelling] = n
	}
	return p.interned[spelling]
}

func (n *node) spell() string {
	var text strings.Builder
	fmt.Fprintf(
		&text,
		"%d %d %q %t %v %d %q %t",
		n.kind,
		n.level,
		n.name,
		n.outer,
		n.frame,
		n.limit,
		n.join.kind,
		n.join.asOf,
	)
	for _, in := range n.inputs {
		fmt.Fprint(&text, " #", in.id)
	}
	lists := append([][]*expr.Node{{n.condition, n.array}, n.keys, n.join.conditions}, n.columns...)
	if n.window != nil {
		fmt.Fprint(&text, *n.window)
	}
	for _, order := range n.orders {
		fmt.Fprint(&text, order.Expr, order.Descending, order.NullsFirst)
	}
	if m := n.match; m != nil {
		fmt.Fprintf(&text, "%s %v %t", m.Pattern, m.Within, m.NextRow)
		for _, variable := range m.Pattern.Variables() {
			lists = append(lists, []*expr.Node{m.Define[variable]})
		}
	}
	for _, list := range lists {
		text.WriteString("\n")
		for _, e := range list {
			if e != nil {
				text.WriteString(e.String())
			}
			text.WriteString(";")
		}
	}
	return text.String()
}

// role says what a reference stands for.
type role string

const (
	fromLeft    role = "left"  // value, before an outer join pads it
	fromRight   role = "right" // likewise
	element     role = "element"
	position    role = "position"
	windowStart role = "window_start"
	windowEnd   role = "window_end"
	worked      role = "value" // value, which is a group's key or aggregate, a frame's, or a measure
	rank        role = "rank"
	united      role = "column" // the one at index
)

type definition struct {
	role  role
	level int
	value *expr.Node // over the node's input
	index int
	hint  string // begins the name
}

// refer returns a reference. Its name does not depend on anything else in the query.
func (p *planner) refer(d definition, offset int) *expr.Node {
	spelling := d.spell()
	d.hint = string(d.role)
	if d.value != nil {
		d.hint = p.hintFor(d.value)
	}
	for seed := uint64(0); ; seed++ {
		name := fmt.Sprintf("%s_%08x", d.hint, uint32(xxh3.HashStringSeed(spelling, seed)))
		if p.definitions[name] == nil {
			p.definitions[name] = &d
		}
		if p.definitions[name].spell() == spelling {
			return field(name, offset)
		}
	}
}

func (d *definition) spell() string {
	spelling := fmt.Sprint(d.role, " ", d.level, " ", d.index, " ")
	if d.value != nil {
		spelling += d.value.String()
	}
	return spelling
}

// hintFor returns a word that reminds a reader of an expression.
func (p *planner) hintFor(e *expr.Node) string {
	if d := p.definitionOf(e); d != nil {
		return d.hint
	}
	if word := strings.TrimLeft(e.Name, "_"); isWord(word) {
		return word
	}
	return string(worked)
}

func isWord(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// definitionOf returns nil unless e is a reference.
func (p *planner) definitionOf(e *expr.Node) *definition {
	if e.Kind != expr.Field {
		return nil
	}
	return p.definitions[e.Name]
}

// own returns nil unless e is a reference to what n works out.
func (p *planner) own(n *node, e *expr.Node) *definition {
	if d := p.definitionOf(e); d != nil && d.level == n.level && n.kind != filterNode {
		return d
	}
	return nil
}

// uses reports whether an expression has any of a node's references.
func (p *planner) uses(root *expr.Node, n *node) bool {
	return has(root, func(e *expr.Node) bool { return p.own(n, e) != nil })
}

func has(root *expr.Node, wanted func(*expr.Node) bool) (found bool) {
	root.Walk(func(e *expr.Node) bool {
		found = found || wanted(e)
		return !found
	})
	return found
}

// isLeaf reports whether a part of an expression takes a value from the row.
func isLeaf(e *expr.Node) bool {
	return e.Kind == expr.Field || e.Kind == expr.Fact || isCall(e, "header")
}

func isCall(e *expr.Node, names ...string) bool {
	return e.Kind == expr.Call && slices.Contains(names, e.Name)
}

func field(name string, offset int) *expr.Node {
	return &expr.Node{Kind: expr.Field, Name: name, Offset: offset}
}

func member(of *expr.Node, name string) *expr.Node {
	return &expr.Node{Kind: expr.Member, Name: name, Args: []*expr.Node{of}, Offset: of.Offset}
}

func call(name string, args ...*expr.Node) *expr.Node {
	return &expr.Node{Kind: expr.Call, Name: name, Args: args, Offset: args[0].Offset}
}

func number(n int64) *expr.Node { return &expr.Node{Value: row.Int(n)} }

func isNull(e *expr.Node) *expr.Node { return call("is", e, &expr.Node{}) }

// conjuncts splits a condition at its ANDs.
func conjuncts(condition *expr.Node) (parts []*expr.Node) {
	condition.Walk(func(e *expr.Node) bool {
		if !isCall(e, "and") {
			parts = append(parts, e)
		}
		return isCall(e, "and")
	})
	return parts
}

// both takes nil for no condition.
func both(a, b *expr.Node) *expr.Node {
	if a == nil {
		return b
	}
	return call("and", a, b)
}
