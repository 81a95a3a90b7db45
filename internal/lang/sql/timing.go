package sql

import (
	"time"

	"weir/internal/lang/expr"
)

const timeFact = "_time"

// timing says how a value follows from its row's event time: it lies from lo to hi milliseconds after that.
// It is what lets a join or a group forget its rows.
type timing struct {
	lo, hi int64
	ofPane bool
	// grid is set if the value is hi after the start of the row's tumbling window.
	grid *Window
}

func (t *timing) isExact() bool { return t != nil && t.lo == t.hi }

func (t *timing) isEventTime() bool { return t.isExact() && t.lo == 0 }

func eventTime(offset int) *expr.Node {
	return &expr.Node{Kind: expr.Fact, Name: timeFact, Offset: offset}
}

// shifted adds milliseconds to a time.
func shifted(t *expr.Node, millis int64) *expr.Node {
	switch {
	case millis == 0:
		return t
	case millis < 0:
		return call("- interval", t, number(0), number(-millis))
	}
	return call("+ interval", t, number(0), number(millis))
}

// unshifted takes apart a time plus or minus a constant interval. Any other expression has a shift of 0.
func unshifted(e *expr.Node) (t *expr.Node, millis int64) {
	if !isCall(e, "+ interval", "- interval") {
		return e, 0
	}
	months, hasMonths := wholeNumber(e.Args[1])
	length, hasLength := wholeNumber(e.Args[2])
	if !hasMonths || !hasLength || months != 0 || length > longest.Milliseconds() || length < -longest.Milliseconds() {
		return e, 0
	}
	if e.Name == "- interval" {
		length = -length
	}
	t, millis = unshifted(e.Args[0])
	return t, millis + length
}

// longest is the longest duration of an app file.
const longest = 36500 * 24 * time.Hour

func wholeNumber(e *expr.Node) (n int64, ok bool) {
	if e.Kind != expr.Literal {
		return 0, false
	}
	return e.Value.Int64()
}

// timingOf takes an expression over n's rows. It returns nil if nothing is known.
func (p *planner) timingOf(n *node, e *expr.Node) *timing {
	e, shift := unshifted(e)
	if e.Kind != expr.Field && e.Kind != expr.Fact {
		return nil
	}
	t, known := n.timings[e.String()]
	if !known {
		t = p.timingOfLeaf(n, e)
		n.timings[e.String()] = t
	}
	if t == nil {
		return nil
	}
	return &timing{lo: t.lo + shift, hi: t.hi + shift, ofPane: t.ofPane, grid: t.grid}
}

func (p *planner) timingOfLeaf(n *node, e *expr.Node) *timing {
	p.spendWork(1)
	if e.Kind == expr.Fact {
		if e.Name != timeFact || n.timeless {
			return nil
		}
		below, _ := n.belowFilters()
		return &timing{ofPane: below.kind == groupNode}
	}
	d := p.own(n, e)
	switch {
	case n.kind == scanNode:
		if t, has := n.input.Times[e.Name]; has {
			return &timing{lo: t.Offset, hi: t.Offset, ofPane: t.OfPane}
		}
		return nil
	case n.kind == joinNode:
		return p.timingOfJoined(n, e)
	case n.kind == groupNode:
		return p.timingOfGrouped(n, e)
	case n.kind == unionNode:
		return p.timingOfUnited(n, e)
	case d == nil:
		return p.timingOf(n.inputs[0], e)
	case n.kind == windowsNode:
		return timingOfBound(n.window, d.role)
	case n.kind == matchNode: // a bare field is the last row's, whose time the match has
		return p.timingOf(n.inputs[0], d.value)
	}
	return nil
}

// timingOfBound is for a row in a window.
func timingOfBound(w *Window, bound role) *timing {
	size := w.Size.Milliseconds()
	if w.Kind == session || w.Calendar != "" {
		return nil
	}
	t := &timing{lo: 1 - size}
	if bound == windowEnd {
		t = &timing{lo: 1, hi: size}
	}
	if w.Kind == tumbling {
		t.grid = w
	}
	return t
}

// A pane's time is its window's last millisecond.
func (p *planner) timingOfGrouped(n *node, e *expr.Node) *timing {
	w, d := n.window, p.own(n, e)
	switch {
	case w == nil:
		return nil
	case d != nil && d.role == windowEnd:
		return &timing{lo: 1, hi: 1, ofPane: true}
	case d != nil && d.role == windowStart && (w.Kind == tumbling || w.Kind == hopping) && w.Calendar == "":
		start := 1 - w.Size.Milliseconds()
		return &timing{lo: start, hi: start, ofPane: true}
	case !w.OfPanes:
		return nil
	case d == nil:
		return p.timingOf(n.inputs[0], e)
	case d.role == worked:
		return p.timingOf(n.inputs[0], d.value)
	}
	return nil
}

// A joined row has its left row's time, if it has a left row.
func (p *planner) timingOfJoined(n *node, e *expr.Node) *timing {
	if n.join.keepsRight() {
		return nil
	}
	if d := p.own(n, e); d != nil {
		e = n.pairing.equalOnLeft(d.value)
		if e == nil || n.join.kind != inner {
			return nil
		}
	}
	t := p.timingOf(n.inputs[0], e)
	if t != nil && !n.join.asOf && !n.pairing.isBounded() { // a pair may come long after its window has closed
		t.ofPane, t.grid = false, nil
	}
	return t
}

func (p *planner) timingOfUnited(n *node, e *expr.Node) *timing {
	var common *timing
	for i, in := range n.inputs {
		t := p.timingOf(in, p.inBranch(n, i, e))
		if t == nil || common != nil && (t.lo != common.lo || t.hi != common.hi) {
			return nil
		}
		if common != nil {
			t.ofPane = t.ofPane && common.ofPane
			if !sameWindow(t.grid, common.grid) {
				t.grid = nil
			}
		}
		common = t
	}
	return common
}

func sameWindow(a, b *Window) bool { return a != nil && b != nil && *a == *b }

// timesOf lists the time columns of a result, for the queries that read it.
func (p *planner) timesOf(r relation) map[string]Time {
	times := map[string]Time{}
	note := func(name string, value *expr.Node) {
		delete(times, name)
		if t := p.timingOf(r.node, value); t.isExact() {
			times[name] = Time{Offset: t.lo, OfPane: t.ofPane}
		}
	}
	for _, rest := range r.rests {
		for _, name := range rest.known {
			if rest.has(name) {
				note(name, rest.lift.of(field(name, 0)))
			}
		}
	}
	for _, c := range r.columns {
		note(c.name, c.value)
	}
	return times
}
