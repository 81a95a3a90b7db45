// Package typing works out the types of a stream's columns from the app file alone.
package typing

import (
	"slices"
	"strconv"

	"weir/app"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// Types answers for one app.
type Types struct {
	sources map[string]*app.Source
	streams map[string]*app.Stream
	// known spares the work that would double with each stream of a chain.
	known      map[place]Type
	identities map[string][]Type // the same, by stream
}

// place is a name in the rows of a stream.
type place struct{ stream, name string }

// New returns the types of an app.
func New(a *app.App) *Types {
	t := &Types{
		sources: map[string]*app.Source{}, streams: map[string]*app.Stream{},
		known: map[place]Type{}, identities: map[string][]Type{},
	}
	for _, s := range a.Sources {
		t.sources[s.Name] = s
	}
	for _, s := range a.Streams {
		t.streams[s.Name] = s
	}
	return t
}

// OfColumn returns the type of one of a stream's columns.
func (t *Types) OfColumn(s *app.Stream, column string) Type {
	return t.inRowsOf(s.Name, &expr.Node{Kind: expr.Field, Name: column})
}

// OfKey returns the type of one of the KeyColumns of a stream's entry, which is at that place among them.
func (t *Types) OfKey(s *app.Stream, to *app.Sink, at int) Type {
	if s.View != nil || s.Flow().Upserts && len(to.Key) == 0 {
		return t.identityOf(s.Name)[at]
	}
	return t.OfColumn(s, s.KeyColumns(to)[at])
}

// inRowsOf takes a name or a fact in the rows of a source, a table or a stream.
func (t *Types) inRowsOf(input string, name *expr.Node) Type {
	if source := t.sources[input]; source != nil {
		return inSource(source, name)
	}
	at := place{stream: input, name: name.String()}
	found, isKnown := t.known[at]
	if !isKnown {
		found = t.inOutput(t.streams[input], name)
		t.known[at] = found
	}
	return found
}

var declaredTypes = map[string]Type{
	"string": aText, "number": aNumber, "bool": aBool, "timestamp": aTime,
}

var keyTypes = map[clause.KeyKind]Type{
	"": aText, clause.UUIDKey: aText, clause.Int32Key: aWhole, clause.Int64Key: aWhole,
}

func inSource(s *app.Source, name *expr.Node) Type {
	switch {
	case name.Kind == expr.Fact && name.Name == "_key":
		return keyTypes[s.KeyFormat.Kind]
	case name.Kind != expr.Field:
		return unknown
	case s.Fields.Of[name.Name] == "" && (s.Text || s.CSV != nil):
		return aText
	}
	return declaredTypes[s.Fields.Of[name.Name]]
}

// addedTypes are those of the columns that a stream may have beside its group's and its select's.
var addedTypes = map[string]Type{
	app.WindowStart: aTime, app.WindowEnd: aTime,
	app.RevisionColumn: aWhole, app.KindColumn: aText,
}

func (t *Types) inOutput(s *app.Stream, name *expr.Node) Type {
	top := name
	if root := name.Root(); root != nil {
		top = root
	}
	selected := slices.IndexFunc(s.Select, func(c app.Column) bool { return c.Name == top.Name })
	switch {
	case s.Top != nil && name.Kind == expr.Field && name.Name == s.Top.RankName():
		return aWhole
	case selected < 0 && len(s.Columns()) == 0:
		return t.inSelected(s, name)
	case top != name:
		return unknown
	case selected >= 0 && s.Grouped():
		return t.overPane(s, s.Select[selected].Expr)
	case selected >= 0 && s.Star != nil && selected < s.Star.At: // a field of its name may take its place
		return unknown
	case selected >= 0:
		return typeOf(s.Select[selected].Expr, func(name *expr.Node) Type { return t.inSelected(s, name) })
	}
	return t.inPane(s, name)
}

// inSelected takes a name in the single rows that a stream's select sees.
func (t *Types) inSelected(s *app.Stream, name *expr.Node) Type {
	if s.RowByRow != nil && s.RowByRow.Process != nil { // only the code knows them
		return unknown
	}
	return t.inInput(s, name)
}

func (t *Types) inPane(s *app.Stream, name *expr.Node) Type {
	if name.Kind == expr.Member {
		return unknown
	}
	for _, g := range s.GroupBy {
		if g.Name == name.Name {
			return t.overInput(s, g.Expr)
		}
	}
	return addedTypes[name.Name]
}

// overPane takes an expression in which only the aggregates and the group's expressions see the input.
func (t *Types) overPane(s *app.Stream, root *expr.Node) Type {
	standIns := map[string]Type{}
	columns := s.PaneColumns()
	rewritten := root.Rewrite(func(n *expr.Node) *expr.Node {
		isColumn := n.Kind == expr.Field && slices.Contains(columns, n.Name)
		isGroup := slices.ContainsFunc(s.GroupBy, func(g app.Column) bool { return g.Expr.String() == n.String() })
		if isColumn || n.Kind != expr.Aggregate && !isGroup {
			return nil
		}
		name := "\x00" + strconv.Itoa(len(standIns))
		standIns[name] = t.overInput(s, n)
		return &expr.Node{Kind: expr.Field, Name: name}
	})
	return typeOf(rewritten, func(name *expr.Node) Type {
		if found, isStandIn := standIns[name.Name]; isStandIn {
			return found
		}
		return t.inPane(s, name)
	})
}

func (t *Types) overInput(s *app.Stream, root *expr.Node) Type {
	return typeOf(root, func(name *expr.Node) Type { return t.inInput(s, name) })
}

// inInput takes a name in the rows that a stream's where sees.
func (t *Types) inInput(s *app.Stream, name *expr.Node) Type {
	if s.Join == nil {
		return t.onLeft(s, name)
	}
	switch side, inner, isName := s.Join.Resolve(name); {
	case !isName:
		return unknown
	case side == app.Right:
		return t.inRowsOf(s.Join.With, inner)
	case side == app.Left || !s.Join.KeepsRight && t.onLeft(s, inner) != unknown:
		return t.onLeft(s, inner)
	default:
		return Common(t.onLeft(s, inner), t.inRowsOf(s.Join.With, inner))
	}
}

func (t *Types) onLeft(s *app.Stream, name *expr.Node) Type {
	if root := name.Root(); root != nil && s.Unnest != nil && slices.Contains(s.Unnest.Names(), root.Name) {
		if name == root && root.Name == s.Unnest.Index {
			return aWhole
		}
		return unknown
	}
	found := t.inRowsOf(s.From[0], name)
	for _, input := range s.From[1:] {
		found = Common(found, t.inRowsOf(input, name))
	}
	return found
}
