package app

import (
	"cmp"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// Flow says how the stream's rows change.
func (s *Stream) Flow() clause.Flow { return s.flow }

// nature says whether some rows are events or changing rows, and what follows from that.
type nature struct {
	changing  bool
	identity  identity
	revisions *clause.Revisions // nil unless the rows are revised panes of windows on a grid
	unstamped bool
	timeless  bool // they come of a running aggregate, so their _time says nothing
	// ties says that two events may share their time, record and position. If not, topics has those of their records.
	ties   bool
	topics []string
}

// anyTopic stands for those of a pattern.
const anyTopic = "*"

func natureOf(s *Source) nature {
	if s.Pattern != nil && s.Table == nil {
		return nature{topics: []string{anyTopic}}
	}
	if s.Table == nil {
		return nature{topics: s.TopicsIn(nil)}
	}
	return nature{changing: true, identity: identityOf(s.Table.Key)}
}

func (g *graph) natureOfUnion(names []string) nature {
	if len(names) == 1 {
		return g.natures[names[0]]
	}
	union := nature{revisions: &clause.Revisions{}}
	var identities []identity
	for _, name := range names {
		input := g.natures[name]
		union.changing = union.changing || input.changing
		union.unstamped = union.unstamped || input.unstamped
		union.ties = union.ties || input.ties
		union.topics = append(union.topics, input.topics...)
		identities = append(identities, input.identity)
		if input.revisions == nil || union.revisions == nil {
			union.revisions = nil
			continue
		}
		union.revisions.Early = union.revisions.Early || input.revisions.Early
		union.revisions.Grace = max(union.revisions.Grace, input.revisions.Grace)
	}
	listed := len(union.topics)
	union.topics = sortedOnce(union.topics)
	union.ties = union.ties || len(union.topics) < listed || slices.Contains(union.topics, anyTopic)
	if len(names) > 0 {
		union.identity = identityOfUnion(identities)
	}
	return union
}

// checkFlow works out how a stream's rows change, key by key, and reports what changing rows cannot do.
func (g *graph) checkFlow(d *draft) {
	flow := &d.flow
	rows := g.natureOfUnion(d.From)
	flow.LeftChanges = rows.changing
	if d.Dedup != nil && rows.changing {
		g.Report(
			d.keys["dedup"],
			"dedup takes events, and the rows of "+g.firstChanging(d)+" can be replaced or withdrawn",
			"keep one row for each key with `top: {limit: 1, per: [id], order_by: _time}`",
		)
	}
	if d.Unnest != nil {
		rows.identity = rows.identity.unnested(d.Stream)
	}
	if d.Join != nil {
		rows = g.joined(d, rows)
		rows.ties = true
	}
	flow.InputChanges = rows.changing
	switch {
	case d.grouped():
		rows = g.grouped(d, rows)
		rows.ties = true
	case d.RowByRow != nil:
		rows = g.rowByRowNature(d, rows)
	default:
		rows.identity = rows.identity.selectedBy(d.Stream)
	}
	g.checkExpire(d)
	if d.Top != nil && (d.Window == nil || d.Revised()) {
		flow.RanksChanges = true
		rows = nature{changing: true, identity: identityOfRanks(d)}
	}
	isTimeless := func(name string) bool { return g.natures[name].timeless }
	rows.timeless = d.Window == nil && (d.grouped() || slices.ContainsFunc(d.From, isTimeless))
	flow.Changes = rows.changing
	flow.Identified = rows.identity != nil
	flow.Identity = rows.identity.names()
	if rows.changing {
		flow.Step = g.app.Consistent
	}
	g.natures[d.Name] = rows
	g.findTables(d)
	g.keyWithoutRank(d, rows.identity)
	g.checkUpserts(d)
	g.checkConsistent(d)
}

func (g *graph) firstChanging(d *draft) string {
	if i := slices.IndexFunc(d.From, func(name string) bool { return g.natures[name].changing }); i >= 0 {
		return d.From[i]
	}
	return "the join"
}

func (g *graph) joined(d *draft, left nature) nature {
	j, flow := d.Join, &d.flow
	right := g.natures[j.With]
	asOf := j.Table != nil && d.View == nil
	flow.RightChanges = right.changing && !asOf
	flow.KeepsBoth = d.View == nil && (flow.LeftChanges || flow.RightChanges || j.BeforeForever || j.AfterForever)
	if !flow.KeepsBoth && d.View == nil {
		return nature{unstamped: left.unstamped || !asOf}
	}
	flow.Unstamped = [2]bool{Left: left.unstamped, Right: right.unstamped}
	rows := nature{changing: flow.LeftChanges || flow.RightChanges || j.Type() != "inner"}
	var lefts, rights []*expr.Node
	for _, key := range j.Using {
		lefts = append(lefts, key.Left)
		rights = append(rights, key.Right)
	}
	switch findsOne := right.identity.isCoveredBy(rights); {
	case len(d.From) == 0:
	case j.LeftOnly() || findsOne && !j.KeepsRight:
		rows.identity = left.identity.onLeftOf(j)
	case findsOne && left.identity.isCoveredBy(lefts):
		rows.identity = identityOfUsing(j)
		flow.UsingIdentifies = true
	}
	return rows
}

func (g *graph) grouped(d *draft, input nature) nature {
	if input.changing {
		g.checkAggregatesOfChanges(d)
	}
	if input.changing && d.Window != nil {
		g.checkRollup(d, input)
	}
	if d.Window != nil && !d.Revised() {
		return nature{unstamped: true}
	}
	rows := nature{changing: true, identity: identityOfColumns(d.PaneColumns()...)}
	if w := d.Window; w != nil && w.OnGrid() {
		rows.revisions = cmp.Or(d.flow.Rollup, &clause.Revisions{Early: w.Early > 0, Grace: d.Late.Within})
	}
	return rows
}

func (g *graph) checkAggregatesOfChanges(d *draft) {
	for _, root := range d.outputExpressions() {
		root.Walk(func(n *expr.Node) bool {
			if n.Kind == expr.Aggregate && n.Name == "approx_count_distinct" {
				const fault = "approx_count_distinct cannot take a row back, and these rows can be replaced or withdrawn"
				g.reportIn(root, n, fault, "use count(distinct ...)")
			}
			return true
		})
	}
}

func (g *graph) checkRollup(d *draft, input nature) {
	at := d.keys["window"]
	switch {
	case input.revisions == nil && g.natures[g.firstChanging(d)].revisions != nil:
		g.Report(
			at,
			"revised panes cannot be rolled up after a join, or in a union with other rows",
			"roll them up first, and join or unite the result",
		)
		return
	case input.revisions == nil:
		g.Report(
			at,
			"a window takes events or the revised panes of windows on a grid, and the rows of "+g.firstChanging(d)+
				" can change at any time",
			"group by the period instead, as in `group_by: [\"date_trunc('hour', placed_at) as hour\"]`",
		)
		return
	case d.Window.Kind == "":
	case d.Window.Kind != Tumbling:
		g.Report(at, "only tumbling and calendar windows can roll up revised panes", "use one of those")
	case d.Window.Fill > 0:
		g.Report(
			at,
			"fill cannot go with revised panes, as a window that was published empty could get rows",
			"remove it",
		)
	}
	if late := d.keys["late"]; late != nil {
		g.warn(late, "late has no effect here: a roll-up is revised for as long as its input is", "remove it")
		d.Late = Late{}
	}
	d.flow.Rollup = &clause.Revisions{Early: input.revisions.Early || d.Window.Early > 0, Grace: input.revisions.Grace}
}

func (g *graph) checkExpire(d *draft) {
	switch at := d.keys["expire"]; {
	case d.Expire == 0:
	case d.Window != nil || !d.grouped():
		g.Report(at, "expire bounds the state of over or of a running aggregate, and this stream is none", "remove it")
	case d.flow.InputChanges:
		g.Report(at, "expire takes events: a group of changing rows goes when its last row does", "remove it")
	}
}

func identityOfRanks(d *draft) identity {
	id := identityOf(d.Top.Per)
	if d.Window != nil {
		id = append(id, identityOfColumns(WindowStart, WindowEnd)...)
	}
	rank := identityOfColumns(d.Top.RankName())[0]
	rank.constant = d.Top.Limit == 1
	return append(id, rank)
}

func (g *graph) findTables(d *draft) {
	if d.View != nil {
		return
	}
	isSource := func(name string) bool { return g.tables[name] == nil }
	d.flow.Tables = sortedOnce(slices.DeleteFunc(slices.Clone(d.From), isSource))
	d.flow.RightTable = d.flow.RightChanges && g.tables[d.Join.With] != nil
}

// checkUpserts decides what writes a stream's changing rows, and checks that they have a key.
func (g *graph) checkUpserts(d *draft) {
	flow := &d.flow
	if !flow.Changes || d.To == nil || d.View != nil || flow.Shown != nil {
		return
	}
	routes := slices.IndexFunc(d.sinks, func(to *sinkDraft) bool { return to.When != nil })
	captures := slices.ContainsFunc(d.sinks, func(to *sinkDraft) bool { return to.CDC })
	writesItself := d.Top == nil && (d.Window != nil || d.grouped() && !flow.InputChanges) && !captures
	if writesItself && routes >= 0 && (d.Window != nil || !d.WithdrawsByNull()) {
		g.Report(
			d.sinks[routes].found["when"],
			"the rows of "+d.Name+" share Kafka keys, so one cannot be taken out of a topic that it leaves",
			"read "+d.Name+" in another stream, and route that",
		)
	}
	g.checkKeyOfRanks(d)
	flow.Upserts = !writesItself || routes >= 0
	if flow.Upserts && !flow.Identified && len(d.sinks[0].keys) == 0 && !d.badUsing {
		g.Report(
			d.sinks[0].topic,
			fmt.Sprintf("the rows of %s can be replaced or withdrawn, and nothing says which row is which", d.Name),
			fmt.Sprintf("name the columns that identify one, as in `to: {topic: %s, key: [id]}`", d.To.Topic),
		)
	}
}

// checkKeyOfRanks warns of a key that all rows of a ranking share, which is a usual one for a top of events.
func (g *graph) checkKeyOfRanks(d *draft) {
	keys := d.sinks[0].keys
	tellsApart := func(key *yaml.Node) bool {
		return key.Value == d.Top.RankName() || !slices.Contains(d.flow.Identity, key.Value)
	}
	if d.flow.RanksChanges && d.Top.Limit > 1 && len(keys) > 0 && !slices.ContainsFunc(keys, tellsApart) {
		g.warn(keys[0], "the rows of a ranking share this key, so only one of them is written", "add rank to it")
	}
}

func (g *graph) checkConsistent(d *draft) {
	if g.app.Consistent == 0 {
		return
	}
	if d.Window != nil && d.Window.Early > 0 {
		g.Report(
			d.keys["window"],
			"early cannot go with consistent, as an early pane depends on the wall clock",
			"remove one of them; a running aggregate that groups by the period is published at each cut",
		)
	}
}
