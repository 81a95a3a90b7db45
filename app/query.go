package app

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/sql"
)

// query is a stream's sql.
type query struct {
	parsed *sql.Query // nil if it is bad
	text   *yaml.Node
}

// placeIn is an offset in a value.
type placeIn struct {
	value  *yaml.Node
	offset int
}

func (l *loader) query(n *yaml.Node) *query {
	q := &query{text: n}
	if text, ok := l.text(n, "sql"); ok {
		var mistake *expr.Error
		q.parsed, mistake = sql.Parse(text)
		if mistake != nil {
			l.Report(l.within(n, mistake.Offset), mistake.Message, mistake.Fix)
		}
	}
	l.badQuery = l.badQuery || q.parsed == nil
	return q
}

func (q *query) inputs() []sql.Reference {
	if q == nil || q.parsed == nil {
		return nil
	}
	return q.parsed.Inputs()
}

// checkBesideQuery leaves the stream with only the keys that may stand beside sql.
func (l *loader) checkBesideQuery(d *draft) {
	for key, at := range d.keys {
		if !slices.Contains([]string{"sql", "to", "late", "expire", "backfill"}, key) {
			l.Report(at, key+" cannot go with sql", "write it in the query, or put it in a stream of its own")
		}
	}
	*d = draft{
		Stream: &Stream{
			Name: d.Name, To: d.To, MoreSinks: d.MoreSinks, Late: d.Late, Expire: d.Expire, Backfill: d.Backfill,
		},
		keys: d.keys, sinks: d.sinks, query: d.query,
	}
}

// expandQuery gives a stream the keys of the last of its query's streams, and adds the others to the app.
func (g *graph) expandQuery(d *draft) (ok bool) {
	plan := g.planQuery(d)
	if plan == nil {
		return false
	}
	g.times[d.Name] = plan.Times
	g.noteUnsure(d.query, plan.Unsure)
	given := *d.Stream
	parts := make([]*draft, len(plan.Streams))
	for i, planned := range plan.Streams {
		parts[i] = d
		if planned.Name != d.Name {
			parts[i] = g.addPart(d, planned.Name)
		}
		if parts[i] == nil {
			return false
		}
		g.fill(parts[i], d, planned)
	}
	spread(given, d.keys, plan.Streams, parts)
	if d.query.text == g.shownText {
		d.flow.Shown = showingOf(plan)
	}
	for _, part := range parts {
		g.checkKeys(part)
	}
	return true
}

func (g *graph) planQuery(d *draft) *sql.Plan {
	q := d.query
	isReadable := q.parsed != nil
	for _, input := range q.inputs() {
		g.visitInput(d, input.Name, g.within(q.text, input.Offset))
		_, isKnown := g.shapes[input.Name]
		isReadable = isReadable && isKnown && !g.broken[input.Name]
	}
	if !isReadable {
		return nil
	}
	plan, mistake := q.parsed.Plan(sql.Options{
		Name: d.Name, Scope: g.scope, Input: g.describeInput, Corrects: d.Late.Do == Correct,
		Keyed: d.To != nil && len(d.To.Key) > 0, Shown: q.text == g.shownText,
	})
	if mistake != nil {
		g.parsed(q.text, nil, []*expr.Error{mistake})
	}
	return plan
}

// noteUnsure makes one guess of a name that any of several inputs may have.
func (g *graph) noteUnsure(q *query, names []sql.Unsure) {
	for _, name := range names {
		g.unsure[placeIn{q.text, name.Offset}] = true
		var inputs []shape
		for _, input := range name.Inputs {
			inputs = append(inputs, g.shapes[input])
		}
		g.checkName(g.within(q.text, name.Offset), fieldNamed(name.Name), unionOf(inputs), "there is no column %q here")
	}
}

// addPart returns nil if the name is taken.
func (g *graph) addPart(of *draft, name string) *draft {
	if other := g.names[name]; other != nil {
		g.Report(
			other,
			fmt.Sprintf("the query of %s needs the name %s for a part of it", of.Name, name),
			"rename this one",
		)
		return nil
	}
	part := &draft{Stream: &Stream{Name: name}, keys: map[string]*yaml.Node{}}
	g.names[name] = g.names[of.Name]
	g.byName[name] = part
	g.read[name] = true
	g.drafts = append(g.drafts, part)
	return part
}

// fill gives a stream the keys that the planner has chosen, each with a position in the query.
func (g *graph) fill(d, of *draft, s *sql.Stream) {
	text := of.query.text
	at := g.within(text, s.Offset)
	for _, key := range []string{"from", "join", "select", "top"} {
		d.keys[key] = at
	}
	d.flow.Query = of.Name
	d.flow.Masked = strings.Contains(text.Value, "${")
	d.From = s.From
	d.from = slices.Repeat([]*yaml.Node{at}, len(s.From))
	d.Unnest, d.Where, d.Having = s.Unnest, s.Where, s.Having
	d.GroupBy, d.Select = columnsOf(s.GroupBy), columnsOf(s.Select)
	d.Star, d.star, d.helpers = s.Star, at, s.Helpers
	d.RowByRow = s.RowByRow
	if s.RowByRow != nil {
		d.keys[s.RowByRow.Key()] = at
	}
	if s.Runs {
		d.keys["group_by"] = at
	}
	if s.Window != nil {
		d.keys["window"] = at
		d.Window = g.windowOf(s.Window, at)
	}
	if s.Join != nil {
		d.with = g.within(text, s.Join.Offset)
		d.keys["join"] = d.with
		d.Join = joinOf(s.Join)
		d.joinKeys = map[string]*yaml.Node{"type": d.with, "using": d.with}
		if s.Join.Before != nil {
			d.joinKeys["before"] = d.with
		}
	}
	roots := d.ownExpressions()
	if s.Top != nil {
		d.Top = topOf(s.Top)
		roots = append(roots, d.Top.expressions()...)
	}
	if d.Join != nil {
		for _, key := range d.Join.Using {
			roots = append(roots, key.Right)
		}
	}
	for _, root := range roots {
		g.written[root] = text
	}
}

func columnsOf(planned []sql.Column) (columns []Column) {
	for _, c := range planned {
		columns = append(columns, Column(c))
	}
	return columns
}

func (l *loader) windowOf(planned *sql.Window, at *yaml.Node) *Window {
	w := &Window{
		Kind: WindowKind(planned.Kind), Size: planned.Size, Every: planned.Every,
		Offset: planned.Offset, Early: planned.Early,
	}
	found := map[string]*yaml.Node{}
	if planned.Calendar != "" {
		w.setCalendar(planned.Calendar)
	}
	if w.Every > 0 {
		found["every"] = at
	}
	l.checkWindow(w, found)
	return w
}

func joinOf(planned *sql.Join) *Join {
	j := &Join{With: planned.With, As: planned.As, On: planned.On, NotAsOf: !planned.AsOf && planned.Before == nil}
	j.setType(planned.Type)
	for _, key := range planned.Using {
		j.Using = append(j.Using, JoinKey(key))
	}
	if planned.Before != nil {
		j.Before, j.BeforeForever = planned.Before.Length, planned.Before.Forever
		j.After, j.AfterForever = planned.After.Length, planned.After.Forever
	}
	return j
}

func topOf(planned *sql.Top) *Top {
	top := &Top{Limit: planned.Limit, Per: planned.Per, Rank: planned.Rank}
	for _, order := range planned.OrderBy {
		top.OrderBy = append(top.OrderBy, Order(order))
	}
	return top
}

// spread gives late, expire and backfill to each of a query's streams that they can apply to.
// If there is none they stay with the last, whose checks then say so.
func spread(given Stream, keys map[string]*yaml.Node, planned []*sql.Stream, parts []*draft) {
	var late, expiring []*draft
	for i, s := range planned {
		expires := s.Runs && !s.TakesChanges || s.RowByRow != nil && s.RowByRow.Over != nil
		parts[i].Backfill = given.Backfill
		if expires && given.Expire > 0 {
			expiring = append(expiring, parts[i])
		}
		hasWindow := s.Window != nil && !s.Window.OfPanes && !s.TakesChanges
		drops := given.Late.Do == Drop && (s.Join != nil || s.RowByRow != nil || expires && given.Expire > 0)
		if hasWindow || drops {
			late = append(late, parts[i])
		}
	}
	last := parts[len(parts)-1]
	if at := keys["late"]; at != nil && len(late) > 0 {
		last.Late = Late{}
		delete(keys, "late")
		for _, d := range late {
			d.Late, d.keys["late"] = given.Late, at
		}
	}
	if at := keys["expire"]; len(expiring) > 0 {
		last.Expire = 0
		delete(keys, "expire")
		for _, d := range expiring {
			d.Expire, d.keys["expire"] = given.Expire, at
		}
	}
}

func showingOf(plan *sql.Plan) *clause.Showing {
	showing := &clause.Showing{Limit: plan.Limit, OfNoRows: plan.OfNoRows}
	for _, order := range plan.SortBy {
		column := clause.SortColumn{Name: order.Expr.Name, Descending: order.Descending, NullsFirst: order.NullsFirst}
		showing.SortBy = append(showing.SortBy, column)
	}
	return showing
}

// keyWithoutRank is for a query that keeps one row for each key, and does not select its number.
func (g *graph) keyWithoutRank(d *draft, id identity) {
	if d.query == nil || d.To == nil || len(d.To.Key) > 0 {
		return
	}
	var key []string
	for _, part := range id {
		isSelected := slices.ContainsFunc(part.shownBy, func(n *expr.Node) bool {
			return n.Kind == expr.Field && n.Name == part.name
		})
		if isSelected == part.constant {
			return
		}
		if isSelected {
			key = append(key, part.name)
		}
	}
	for _, to := range d.sinks {
		if len(key) > 0 && len(key) < len(id) && len(to.Key) == 0 {
			to.Key = key
			to.keys = slices.Repeat([]*yaml.Node{to.topic}, len(key))
		}
	}
}
