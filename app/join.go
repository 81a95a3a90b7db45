package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

// Join joins a stream's rows, its left side, with those of one other input.
type Join struct {
	from   []string        // the stream's own
	shared map[string]bool // the names in Shared, set by the loader
	With   string
	As     string  // what expressions call the right side; empty for With
	Table  *Source // that With names, in an as-of join or a view
	// With a table, Using starts with the table's key, in its order.
	Using []JoinKey
	// KeepsLeft and KeepsRight say whose unmatched rows go on.
	KeepsLeft, KeepsRight bool
	// Between streams, rows match where left - Before <= right <= left + After.
	Before, After time.Duration
	// BeforeForever and AfterForever lift those bounds.
	BeforeForever, AfterForever bool
	// On is a further condition of a match, over the joined row.
	On *expr.Node
	// Semi gives the left rows that have a match, and Anti those that have none.
	Semi, Anti bool
	// NotAsOf joins events with a table's current rows.
	NotAsOf bool
}

// RightName is what expressions call the right side.
func (j *Join) RightName() string { return cmp.Or(j.As, j.With) }

// LeftOnly reports whether the join gives its left rows alone.
func (j *Join) LeftOnly() bool { return j.Semi || j.Anti }

// JoinKey is one equality. Each expression is over the rows of its own side.
type JoinKey struct{ Left, Right *expr.Node }

// Side is where a name in a joined row is looked up.
type Side uint8

// The sides. Either is the left's value, or if that is null the right's.
const (
	Left Side = iota
	Right
	Either
)

// Resolve takes a name, which is a field with any members below it, and returns the side that
// has it and its spelling there. It reports false for any other expression.
func (j *Join) Resolve(n *expr.Node) (side Side, name *expr.Node, ok bool) {
	root := n.Root()
	switch {
	case root == nil:
		return Left, nil, false
	case root != n && root.Name == j.RightName():
		return Right, n.BelowRoot(), true
	case root != n && slices.Contains(j.from, root.Name):
		return Left, n.BelowRoot(), true
	case j.isShared(root.Name):
		return Either, n, true
	}
	return Left, n, true
}

// Shared names the right side's plain fields in Using, which a bare name finds on either side.
func (j *Join) Shared() []string {
	var names []string
	listed := map[string]bool{}
	for _, key := range j.Using {
		if key.Right.Kind == expr.Field && !listed[key.Right.Name] {
			listed[key.Right.Name] = true
			names = append(names, key.Right.Name)
		}
	}
	return names
}

func (j *Join) isShared(name string) bool {
	if j.shared == nil { // a program made the join itself
		return slices.Contains(j.Shared(), name)
	}
	return j.shared[name]
}

// Keeps reports whether the unmatched rows of the left or right side go on.
func (j *Join) Keeps(side Side) bool {
	return side == Left && j.KeepsLeft || side == Right && j.KeepsRight
}

// SelfJoined reports whether each right row reaches the join as a left row too.
func (s *Stream) SelfJoined() bool {
	return s.Join != nil && s.Dedup == nil && s.Unnest == nil && slices.Contains(s.From, s.Join.With)
}

// Type is the join's `type`.
func (j *Join) Type() string {
	switch {
	case j.Semi:
		return "semi"
	case j.Anti:
		return "anti"
	case j.KeepsLeft && j.KeepsRight:
		return "full"
	case j.KeepsLeft:
		return "left"
	case j.KeepsRight:
		return "right"
	}
	return "inner"
}

func (j *Join) setType(kind string) {
	j.Semi = kind == "semi"
	j.Anti = kind == "anti"
	j.KeepsLeft = kind == "left" || kind == "full"
	j.KeepsRight = kind == "right" || kind == "full"
}

func (l *loader) join(d *draft, body *yaml.Node) {
	if body.Kind != yaml.MappingNode {
		fix := "write it like {with: clicks, using: [id]}"
		if body.Kind == yaml.SequenceNode {
			fix = "a stream has one join; for more, chain streams"
		}
		l.Report(body, "join must be a mapping", fix)
		d.badColumn, d.Join = true, &Join{}
		return
	}
	// Otherwise it would be taken for a misspelt with.
	if i := slices.IndexFunc(body.Content, func(n *yaml.Node) bool { return n.Value == "within" }); i%2 == 0 {
		l.Report(body.Content[i], "a join has no within", "give its interval as before and after")
		body = new(*body)
		body.Content = slices.Delete(slices.Clone(body.Content), i, i+2)
	}
	j := &Join{}
	d.Join, d.joinKeys = j, l.Section(body, "join", yamlfile.Keys{
		"with": func(n *yaml.Node) {
			j.With, _ = l.text(n, "with")
			d.with = n
		},
		"as":    func(n *yaml.Node) { j.As, _ = l.text(n, "as") },
		"using": func(n *yaml.Node) { j.Using = l.using(d, n) },
		"type": func(n *yaml.Node) {
			j.setType(l.choice(n, "type", []string{"inner", "left", "right", "full", "semi", "anti"}))
		},
		"before": func(n *yaml.Node) { j.Before, j.BeforeForever = l.bound(n, "before") },
		"after":  func(n *yaml.Node) { j.After, j.AfterForever = l.bound(n, "after") },
		"on":     func(n *yaml.Node) { j.On = l.rowExpression(n, "on") },
		"as_of":  func(n *yaml.Node) { j.NotAsOf = !l.flag(n, "as_of") },
	})
	l.require(body, d.joinKeys, "join", "{with: clicks, using: [id], before: 0s, after: 1h}", "with", "using")
}

func (l *loader) bound(n *yaml.Node, what string) (bound time.Duration, forever bool) {
	text, ok := l.text(n, what)
	if !ok || text == "forever" {
		return 0, ok
	}
	if !strings.ContainsAny(text, "0123456789") {
		l.Report(n, fmt.Sprintf("%q is not a duration", text), "write one like 30s or 7d, or `forever` for no bound")
		return -1, false
	}
	return l.duration(n, what), false
}

func (l *loader) using(d *draft, body *yaml.Node) (keys []JoinKey) {
	add := func(left, right *yaml.Node) {
		key := JoinKey{Left: l.rowExpression(left, "using"), Right: l.rowExpression(right, "using")}
		switch {
		case key.Left == nil || key.Right == nil:
			d.badUsing = true
		case left == right && key.Left.Kind == expr.Call && key.Left.Name == "=":
			l.Report(
				left,
				"using takes fields, not a condition",
				fmt.Sprintf("write `using: {%s: %s}`", key.Left.Args[0].Text(), key.Left.Args[1].Text()),
			)
			d.badUsing = true
		default:
			keys = append(keys, key)
		}
	}
	for _, item := range l.items(body, "using") {
		if item.Kind != yaml.MappingNode {
			add(item, item)
			continue
		}
		if len(item.Content) == 0 {
			l.Report(item, "using is empty", "name a field of both sides")
		}
		for _, e := range l.Entries(item, "using") {
			add(e.Key, e.Value)
		}
	}
	return keys
}

// checkJoin holds a join against its two inputs.
func (g *graph) checkJoin(d *draft, left, right shape) {
	j := d.Join
	j.from = d.From
	leftChanges := g.natureOfUnion(d.From).changing
	if d.View != nil || !leftChanges && !j.NotAsOf {
		j.Table = g.tables[j.With]
	}
	for i, key := range j.Using {
		g.findChange(key.Right, right)
		j.Using[i] = JoinKey{Left: g.unqualified(key.Left, j.from...), Right: g.unqualified(key.Right, j.RightName())}
		g.checkFields(j.Using[i].Left, j.Using[i].Left, left)
		g.checkFields(j.Using[i].Right, j.Using[i].Right, right)
	}
	j.shared = setOf(j.Shared())
	seesBoth := *j
	seesBoth.Semi, seesBoth.Anti = false, false
	g.checkFields(j.On, j.On, shape{join: &seesBoth, left: &left, right: &right})
	g.refuseSidesFacts(j)
	bound := cmp.Or(d.joinKeys["before"], d.joinKeys["after"])
	changes := leftChanges || j.Table == nil && g.natures[j.With].changing
	if at := d.joinKeys["as_of"]; at != nil && !j.NotAsOf && (changes || j.Table == nil) {
		g.Report(at, "only events can join a table as of their time", "remove as_of")
	}
	switch {
	case g.names[j.With] == nil || len(j.Using) == 0 || d.badUsing:
	case changes && bound != nil && (!j.BeforeForever || !j.AfterForever):
		g.Report(
			bound,
			"a join of changing rows has no interval: it goes by the current rows of both sides",
			"remove before and after, and compare their time fields in on",
		)
	case changes && d.View == nil:
	case changes:
		g.putKeyFirst(d)
	case j.Table == nil:
		onWindow := func(key JoinKey) bool {
			return slices.ContainsFunc([]string{key.Left.Name, key.Right.Name}, func(name string) bool {
				return name == WindowStart || name == WindowEnd
			})
		}
		if bound == nil && !slices.ContainsFunc(j.Using, onWindow) {
			g.warn(
				d.keys["join"],
				"with no before or after, only rows of the same millisecond match",
				"add them, as in `before: 0s, after: 1h` or `before: forever, after: forever`",
			)
		}
	case bound != nil:
		g.Report(
			bound,
			"a join with a table has no interval: a row meets the version that is valid at its time",
			"remove before and after, or add `as_of: false` to follow the table's current rows",
		)
	case j.KeepsRight:
		const fix = "use inner or left, or add `as_of: false` to follow the table's current rows"
		g.Report(d.joinKeys["type"], "a join with a table cannot be "+j.Type(), fix)
	default:
		g.putKeyFirst(d)
	}
}

// refuseSidesFacts is for a name like payments._time in on, which would be a field that no record has.
func (l *loader) refuseSidesFacts(j *Join) {
	j.On.Walk(func(n *expr.Node) bool {
		_, name, isName := j.Resolve(n)
		if isName && name != n && name.Kind == expr.Field && expr.IsFact(name.Name) {
			fix := fmt.Sprintf("use its own field, or select `%s as name` in a stream before the join", name.Name)
			l.reportIn(j.On, n, "a side of a join has no "+name.Name, fix)
		}
		return true
	})
}

// unqualified takes a side's own name off the names in an expression over that side.
func (l *loader) unqualified(root *expr.Node, side ...string) *expr.Node {
	bare := root.Rewrite(func(n *expr.Node) *expr.Node {
		if name := n.Root(); name != nil && name != n && slices.Contains(side, name.Name) {
			return n.BelowRoot()
		}
		return nil
	})
	l.written[bare] = l.written[root]
	return bare
}

func (g *graph) putKeyFirst(d *draft) {
	j := d.Join
	var rights []*expr.Node
	for _, key := range j.Using {
		rights = append(rights, key.Right)
	}
	positions := expr.PositionsOf(rights)
	var ordered []JoinKey
	moved := map[JoinKey]bool{}
	for _, part := range j.Table.Table.Key {
		if part == nil { // reported already
			continue
		}
		i, found := positions.Find(part)
		if !found {
			g.Report(
				d.joinKeys["using"],
				fmt.Sprintf("using lacks %s, which is in the key of the table %s", part.Text(), j.With),
				fmt.Sprintf(
					"add it, or map an expression to it, as in {my_field: %s}, with the table's side on the right; "+
						"or add `as_of: false` to join all of its current rows that match",
					part.Text(),
				),
			)
			return
		}
		ordered = append(ordered, j.Using[i])
		moved[j.Using[i]] = true
	}
	j.Using = slices.Concat(ordered, slices.DeleteFunc(j.Using, func(key JoinKey) bool { return moved[key] }))
}
