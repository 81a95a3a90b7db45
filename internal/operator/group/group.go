// Package group aggregates rows by group: in windows, or running. Package window keeps the state of each
// kind over events, and package netting that over changing rows, in cuts, or with expiry.
package group

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"weir/app"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/change"
	"weir/internal/operator/group/netting"
	"weir/watermark"
	"weir/window"
)

// Operator is a stream's where, window, group_by, select and having.
type Operator struct{}

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if !s.Grouped() {
		return nil
	}
	n := &graph.Node{Name: s.Name, Key: "group_by", Operator: Operator{}}
	n.State.Placement = graph.ByKeyOrSource
	n.State.Values = s.Aggregates
	for _, g := range s.GroupBy {
		n.State.Keys = append(n.State.Keys, g.Expr)
	}
	n.State.OneKey = graph.Constant(n.State.Keys)
	n.Reads[app.Left] = readsOf(s, n.State.Keys)

	n.Columns = columnsOf(s)
	n.Identifies = true
	w := s.Window
	if netting.Serves(s) {
		n.Time = change.TimeOf(s)
		n.Time.Timed = n.Time.Timed || w != nil || s.Expire > 0
		n.Time.Expires = s.Expire > 0
		n.State.Retracts = s.Flow().InputChanges
		n.State.Grace = netting.GraceOf(s)
		if n.State.Retracts {
			n.State.Placement = graph.ByKey
		}
		return []*graph.Node{n}
	}
	if w != nil {
		n.Time = graph.Time{Timed: true, Endless: w.Kind == app.Session && w.Max == 0}
	}
	if w != nil && w.OnGrid() {
		n.State.Revised = s.Revised()
		n.State.Grace = s.Late.Within
		n.State.Unrevisable = w.Size > w.Every
	}
	return []*graph.Node{n}
}

// columnsOf leaves out what only a later step or the stream's records have: the rank, the revision and the kind.
func columnsOf(s *app.Stream) []string { return s.Columns()[:len(s.PaneColumns())+len(s.Select)] }

// Describe implements graph.Operator.
func (Operator) Describe(n *graph.Node) string {
	if w := n.Stream.Window; w != nil {
		return operator.DescribeStream(n, w.String())
	}
	if expire := n.Stream.Expire; expire > 0 {
		return operator.DescribeStream(n, "running aggregate", "expire "+app.FormatDuration(expire))
	}
	return operator.DescribeStream(n, "running aggregate")
}

// ListTrait names the trait that has the aggregates.
const ListTrait = "list of aggregates"

// Traits implements graph.Operator.
func (Operator) Traits(n *graph.Node) []graph.Trait {
	s := n.Stream
	on := map[bool]string{true: "on"}
	return []graph.Trait{
		{Name: "window", Key: "window", Value: spellWindow(s.Window)},
		{Name: ListTrait, Key: "select", Value: strings.Join(expr.Spellings(s.Aggregates), ", ")},
		{Name: "provenance", Key: "to", Value: on[n.Traced]},
		{Name: "`top`", Key: "top", Value: on[s.Top != nil]},
		{Name: "row order", Key: "from", Value: spellOrder(n)},
		{Name: "`expire`", Key: "expire", Value: spellUnlessZero(s.Expire)},
		{Name: "time for corrections", Key: "late", Value: spellNettedGrace(s)},
		{Name: "Kafka key", Key: "to", Value: spellNettedKey(s)},
	}
}

// spellNettedKey is for a stream that withdraws its own rows, and must find the key that each was written under.
func spellNettedKey(s *app.Stream) string {
	if !netting.Serves(s) || s.Flow().Upserts {
		return ""
	}
	var keys []string
	for _, to := range s.Sinks() {
		if to.KeyFormat.Kind != "" || len(to.Key) > 0 {
			keys = append(keys, fmt.Sprint(s.KeyColumns(to), to.KeyFormat.Kind))
		}
	}
	return strings.Join(keys, ", ")
}

func spellUnlessZero(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return app.FormatDuration(d)
}

func spellNettedGrace(s *app.Stream) string {
	if s.Window == nil || !netting.Serves(s) {
		return ""
	}
	return app.FormatDuration(netting.GraceOf(s))
}

// spellOrder is part of the stored format.
func spellOrder(n *graph.Node) string {
	if aggregatesOf(n).Fine {
		return "with the position in an unnest, and the topic"
	}
	return ""
}

// Later reports whether a node's state has something that version 1 of the stored formats had no words for.
func Later(n *graph.Node) bool {
	w := n.Stream.Window
	return netting.Serves(n.Stream) || aggregatesOf(n).Fine || w != nil && (w.Calendar != "" || w.Fill > 0)
}

// spellWindow is part of the stored format.
func spellWindow(w *app.Window) string {
	if w == nil {
		return ""
	}
	text := string(w.Kind)
	add := func(word string, d time.Duration) {
		if d != 0 {
			text += word + app.FormatDuration(d)
		}
	}
	if w.Calendar != "" {
		text = "calendar " + string(w.Calendar)
	} else {
		add(" ", w.Size)
	}
	if w.Count != 0 {
		text += fmt.Sprint(" ", w.Count)
	}
	if w.Every != w.Size {
		add(" every ", w.Every)
	}
	add(" offset ", w.Offset)
	add(" max ", w.Max)
	add(" fill ", w.Fill)
	if w.Zone != nil && w.Zone.String() != "UTC" {
		text += " in " + w.Zone.String()
	}
	return text
}

func aggregatesOf(n *graph.Node) *aggregate.Set {
	w := n.Stream.Window
	nodes := netting.Aggregates(n.Stream)
	if n.Stream.Flow().InputChanges {
		return aggregate.NewChangingSet(nodes, n.Traced)
	}
	set := aggregate.NewSet(nodes, n.Traced, w != nil && w.Kind == app.Count)
	if set.Ranked && ordersFinely(n) {
		return aggregate.NewFineSet(nodes, n.Traced, true)
	}
	return set
}

// ordersFinely reports whether row order goes on past the offset, to the position and the topic.
// It does not in a stream that the first release could run, whose results and state must stay as they were.
func ordersFinely(n *graph.Node) bool {
	return n.Positioned || readsSeveralTopics(n) || slices.ContainsFunc(n.Stream.Aggregates, func(a *expr.Node) bool {
		return a.Name == "min_by" || a.Name == "max_by" || a.Name == "string_agg"
	})
}

// readsSeveralTopics looks at every source and table that leads to a node.
func readsSeveralTopics(n *graph.Node) bool {
	seen := map[*graph.Node]bool{}
	for queue := []*graph.Node{n}; len(queue) > 0; queue = queue[1:] {
		if source := queue[0].Source; source != nil && source.Several() {
			return true
		}
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, queue[0].AllInputs()...)
		}
	}
	return false
}

// Boundaries implements operator.Stepped. They are the ends of windows, and of their graces.
func (Operator) Boundaries(n *graph.Node, at int64) (last, next int64, ok bool) {
	w := n.Stream.Window
	if w == nil || !w.OnGrid() || netting.Serves(n.Stream) {
		return 0, 0, false
	}
	last, next = watermark.None, math.MaxInt64
	for _, grace := range [...]int64{0, n.State.Grace.Milliseconds()} {
		around := window.Around(w, at-grace, 1, 1)
		last = max(last, around[0].End+grace)
		next = min(next, around[len(around)-1].End+grace)
	}
	return last, next, true
}

// DescribeStart implements operator.Latecomer.
func (op Operator) DescribeStart(n *graph.Node, since int64) string {
	switch {
	case since == watermark.None:
		return ""
	case op.FirstStart(n, since) == watermark.None:
		return "it starts with the records that have yet to be read"
	}
	return "it withholds the windows that records up to " + watermark.Format(since) + " could have been in"
}

// WholeAfter implements operator.Spreader.
func (Operator) WholeAfter(n *graph.Node, input int64) int64 {
	switch w := n.Stream.Window; {
	case w == nil:
		return input
	case w.Fill > 0: // a withheld pane would have had empty ones after it
		return window.LastEnd(w, window.LastEnd(w, input)+w.Fill.Milliseconds()-1) - 1
	case w.OnGrid():
		return max(input, window.LastEnd(w, input)-1)
	case w.Kind == app.Session: // a withheld one begins within a gap, and ends a gap after its last row
		return input + (2*w.Size + w.Max).Milliseconds()
	default:
		return input + w.Size.Milliseconds()
	}
}

// FirstStart implements operator.Withholder.
func (Operator) FirstStart(n *graph.Node, wholeAfter int64) int64 {
	switch w := n.Stream.Window; {
	case wholeAfter == watermark.None || w == nil || w.Kind == app.Count:
		return watermark.None
	case w.Kind == app.Session:
		return wholeAfter + w.Size.Milliseconds()
	}
	return wholeAfter + 1
}
