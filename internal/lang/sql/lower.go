package sql

import (
	"fmt"
	"slices"
	"time"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// lowering turns nodes into blocks.
type lowering struct {
	*planner
	readers map[*node]int
	shared  map[*node]*block
}

// open returns a block that gives a node's rows, and has no key from next on.
func (l *lowering) open(n *node, next stage) *block {
	if l.readers[n] > 1 && n.kind != scanNode {
		if l.shared[n] == nil {
			l.shared[n] = l.build(n)
		}
		return l.reader(l.shared[n])
	}
	b := l.build(n)
	if b.stage >= next {
		return l.reader(b)
	}
	return b
}

func (l *lowering) build(n *node) *block {
	l.spendWork(10)
	switch n.kind {
	case scanNode:
		b := newBlock(n.offset, func(leaf *expr.Node) *expr.Node { return at(leaf, leaf.Offset) })
		b.From = []string{n.name}
		return b
	case filterNode:
		return l.filtered(l.open(n.inputs[0], atRowByRow), n.condition)
	case unnestNode:
		return l.unnest(n)
	case joinNode:
		return l.join(n)
	case windowsNode:
		return l.windows(n)
	case groupNode:
		return l.aggregate(n)
	case overNode:
		return l.over(n)
	case matchNode:
		return l.match(n)
	case rankNode:
		return l.top(n)
	}
	return l.union(n)
}

func (l *lowering) filtered(b *block, condition *expr.Node) *block {
	condition = l.translate(b.resolve, condition)
	if b.stage == atGroup {
		b.Having = both(b.Having, condition)
	} else {
		b.Where = both(b.Where, condition)
		b.stage = atWhere
	}
	return b
}

func (l *lowering) unnest(n *node) *block {
	b := l.open(n.inputs[0], atUnnest)
	item := l.refer(definition{role: element, level: n.level}, n.offset)
	index := l.refer(definition{role: position, level: n.level}, n.offset)
	b.stage = atUnnest
	b.Unnest = &clause.Unnest{From: l.translate(b.resolve, n.array), As: item.Name, Outer: n.outer}
	l.define(b, n, func(d *definition, _ func(*expr.Node) *expr.Node) *expr.Node {
		if d.role == element {
			return item
		}
		b.Unnest.Index = index.Name
		return index
	})
	return b
}

// These stand for the sides of a join. finish puts the name of the left input in place of the first.
const (
	leftSide  = "\x00left"
	rightSide = "_right"
)

func (l *lowering) join(n *node) *block {
	checkKeys(n)
	var b *block
	if n.join.keepsRight() {
		b = l.reader(l.open(n.inputs[0], atTop))
	} else {
		b = l.open(n.inputs[0], atJoin)
	}
	b.right = l.open(n.inputs[1], atTop)
	b.stage = atJoin
	b.Join = &Join{Offset: n.offset, As: rightSide, Type: n.join.kind, AsOf: n.join.asOf}
	if !n.inputs[0].changing && !n.inputs[1].changing {
		b.Join.Before = new(n.pairing.before())
		b.Join.After = new(n.pairing.after())
	}

	// Both sides are always named, as a field may be called like an input.
	before := b.resolve
	onLeft := func(leaf *expr.Node) *expr.Node { return l.translate(qualifier(leftSide), before(leaf)) }
	onRight := func(value *expr.Node) *expr.Node { return qualifier(rightSide)(l.export(b.right, value)) }
	for _, key := range n.pairing.keys {
		b.Join.Using = append(
			b.Join.Using,
			Equality{Left: l.translate(onLeft, key.Left), Right: l.translate(onRight, key.Right)},
		)
		if l.givesRest && key.Right.Kind == expr.Field && key.Left.String() != key.Right.String() {
			l.rightKeys = append(l.rightKeys, key.Right.Name)
		}
	}
	if len(b.Join.Using) == 0 {
		b.Join.Using = []Equality{{Left: number(1), Right: number(1)}}
	}
	b.resolve = onLeft
	l.define(b, n, func(d *definition, _ func(*expr.Node) *expr.Node) *expr.Node {
		if d.role == fromRight {
			return onRight(d.value)
		}
		return qualifier(leftSide)(l.export(b.inputs[0], d.value))
	})
	for _, condition := range l.remainder(n) {
		b.Join.On = both(b.Join.On, l.translate(b.resolve, condition))
	}
	return b
}

func qualifier(side string) func(*expr.Node) *expr.Node {
	return func(name *expr.Node) *expr.Node {
		if name.Name == expr.ChangeFact { // a joined row has its left row's
			return name
		}
		return member(field(side, name.Offset), name.Name)
	}
}

const maxWindowsPerRow = 1000

// windows is for rows that no group gathers by their windows. It works out their bounds by arithmetic.
func (l *lowering) windows(n *node) *block {
	w := n.window
	if w.Kind == session || w.Calendar != "" {
		fail(n.offset, "the bounds of these windows are known only to their panes",
			"add GROUP BY window_start, window_end, and use the bounds in no aggregate")
	}
	now := eventTime(n.offset)
	length := func(d time.Duration) *expr.Node { return number(d.Milliseconds()) }
	period := length(w.period())
	sinceOrigin := call("-", call("epoch_ms", now), length(w.Offset))
	start := call("-", now, call("%", call("+", call("%", sinceOrigin, period), period), period))
	end := call("+", start, length(w.Size))

	var b *block
	if w.Kind == tumbling {
		b = l.open(n.inputs[0], atGroup)
	} else {
		b = l.open(n.inputs[0], atUnnest)
		step := l.refer(definition{role: element, level: n.level}, n.offset)
		b.Unnest = &clause.Unnest{From: stepsOf(w, n.offset), As: step.Name}
		if w.Kind == hopping {
			start, end = call("-", start, step), call("-", end, step)
		} else {
			end = call("least", end, call("+", call("+", start, step), length(w.Every)))
		}
		b.Where = call(">", end, now)
		b.stage = atWhere
	}
	l.define(b, n, func(d *definition, _ func(*expr.Node) *expr.Node) *expr.Node {
		if d.role == windowStart {
			return start
		}
		return end
	})
	return b
}

// stepsOf returns an array of the multiples of a window's step that are below its size.
func stepsOf(w *Window, offset int) *expr.Node {
	if (w.Size-1)/w.Every >= maxWindowsPerRow {
		fail(offset, fmt.Sprintf("each row would be copied to more than %d windows", maxWindowsPerRow),
			"add GROUP BY window_start, window_end, or make the step longer")
	}
	var steps []*expr.Node
	for step := time.Duration(0); step < w.Size; step += w.Every {
		steps = append(steps, number(step.Milliseconds()))
	}
	return at(call("list_value", steps...), offset)
}

func (l *lowering) aggregate(n *node) *block {
	b := l.open(n.inputs[0], atGroup)
	b.stage = atGroup
	b.Offset = n.offset
	b.Window = n.window
	b.Runs = n.window == nil
	b.TakesChanges = n.inputs[0].changing
	for _, key := range n.keys {
		name := l.columnName(l.keyOf(n, key))
		b.GroupBy = append(b.GroupBy, Column{Name: name, Expr: l.translate(b.resolve, key)})
		b.exported[l.keyOf(n, key).String()] = name
	}
	if n.window != nil {
		b.exported[l.boundOf(n, windowStart).String()] = string(windowStart)
		b.exported[l.boundOf(n, windowEnd).String()] = string(windowEnd)
	}
	l.define(b, n, func(d *definition, before func(*expr.Node) *expr.Node) *expr.Node {
		if d.role != worked {
			return field(string(d.role), n.offset)
		}
		return l.translate(before, d.value)
	})
	return b
}

func (l *lowering) over(n *node) *block {
	b := l.open(n.inputs[0], atGroup)
	b.stage = atRowByRow
	b.Offset = n.offset
	over := &clause.Over{Last: n.frame.last, Rows: n.frame.rows, Forever: n.frame.forever}
	b.RowByRow = &clause.RowByRow{Per: l.translateAll(b, n.keys), Over: over}
	l.define(b, n, func(d *definition, before func(*expr.Node) *expr.Node) *expr.Node {
		if d.role == rank {
			return &expr.Node{Kind: expr.Navigation, Name: "row_number", Offset: n.offset}
		}
		return l.translate(before, d.value)
	})
	return b
}

func (l *lowering) match(n *node) *block {
	input := l.open(n.inputs[0], atTop)
	b := l.reader(input)
	b.stage = atRowByRow
	b.Offset = n.offset
	withVariables := func(root *expr.Node) *expr.Node {
		return root.Rewrite(func(e *expr.Node) *expr.Node {
			switch {
			case isAllRows(e):
				return e
			case isCall(e, ofVariable) && e.Args[0].Kind == expr.Fact:
				return member(field(e.Variable, e.Offset), e.Args[0].Name)
			case isCall(e, ofVariable):
				return member(field(e.Variable, e.Offset), l.export(input, e.Args[0]).Name)
			case e.Kind == expr.Field:
				return l.export(input, e)
			}
			return nil
		})
	}
	m := *n.match
	m.Define = map[string]*expr.Node{}
	for _, variable := range m.Pattern.Variables() {
		if condition := n.match.Define[variable]; condition != nil {
			m.Define[variable] = withVariables(condition)
		}
	}
	b.RowByRow = &clause.RowByRow{Per: l.translateAll(b, n.keys), Match: &m}
	l.define(b, n, func(d *definition, _ func(*expr.Node) *expr.Node) *expr.Node { return withVariables(d.value) })
	return b
}

func (l *lowering) top(n *node) *block {
	if n.limit == 0 {
		if n.changing || !l.isTimeOrder(n.inputs[0], n.orders) {
			fail(
				n.offset,
				"any row could change the number of all others, unless only the first are kept",
				"select ROW_NUMBER() as rn in a subquery with no other ROW_NUMBER, and add WHERE rn <= 10 just above it",
			)
		}
		return l.over(n)
	}
	var b *block
	per := n.keys
	if l.ranksPanes(n) { // a top must be in its window's own stream, even if that means a second one
		group, conditions := n.inputs[0].belowFilters()
		b = l.aggregate(group)
		for _, condition := range conditions {
			l.filtered(b, condition)
		}
		per = slices.DeleteFunc(slices.Clone(per), func(key *expr.Node) bool {
			return l.own(group, key) != nil && l.own(group, key).role != worked
		})
	} else if b = l.open(n.inputs[0], atTop); b.stage == atGroup {
		b = l.reader(b)
	}
	b.stage = atTop
	b.Top = &Top{Limit: n.limit, Rank: l.rankOf(n).Name}
	b.exported[l.rankOf(n).String()] = b.Top.Rank
	columns := l.reader(b)
	b.Top.Per = l.translateAll(columns, per)
	for _, order := range l.byEventTime(n.inputs[0], n.orders) {
		order.Expr = l.translate(columns.resolve, order.Expr)
		b.Top.OrderBy = append(b.Top.OrderBy, order)
	}
	return b
}

func (l *lowering) union(n *node) *block {
	var branches []*block
	for _, in := range n.inputs {
		branch := l.open(in, atGroup)
		branch.isNeeded = true
		branches = append(branches, branch)
	}
	selected := map[string]bool{}
	resolve := func(leaf *expr.Node) *expr.Node {
		name := l.columnName(leaf)
		for i, branch := range branches {
			if !selected[name] {
				l.addColumn(branch, name, l.inBranch(n, i, leaf))
			}
		}
		selected[name] = true
		return field(name, leaf.Offset)
	}
	return newBlock(n.offset, resolve, branches...)
}
