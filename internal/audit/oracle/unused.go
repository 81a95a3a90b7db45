package oracle

import (
	"slices"
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// Each element's row is stored by a join, and written out by a `*`. With the array in each, that would take the square
// of its length. So an unnest first drops the fields that nothing after it can see.

// usage finds out whether streams can see one field of their input. It errs towards yes.
type usage struct {
	app   *app.App
	field string
	// known is by reader, as many ways may lead to one.
	known map[string]bool
}

// afterUnnest is for the steps that follow a stream's unnest.
func (u usage) afterUnnest(s *app.Stream) bool {
	roots := []*expr.Node{s.Where, s.Having}
	for _, c := range slices.Concat(s.GroupBy, s.Select) {
		roots = append(roots, c.Expr)
		if s.Star != nil && c.Name == u.field {
			return true
		}
	}
	if s.Join != nil {
		for _, pair := range s.Join.Using {
			roots = append(roots, pair.Left, pair.Right)
		}
		roots = append(roots, s.Join.On)
	}
	if rows := s.RowByRow; rows != nil {
		if rows.Process != nil || s.Flow().Ties { // the code, and a tie, see the whole row
			return true
		}
		roots = append(roots, rows.Per...)
		if rows.Match != nil {
			roots = append(roots, rows.Match.Conditions()...)
		}
	}
	if slices.ContainsFunc(roots, u.isIn) {
		return true
	}
	if len(s.Columns()) > 0 {
		return false
	}
	if s.Top != nil { // ties go by all the fields
		return true
	}
	if s.Star != nil && slices.Contains(s.Star.Except, u.field) && s.Join == nil {
		return false
	}
	return u.pastSelect(s)
}

// pastSelect is for a stream whose rows go on whole. After a join, what `*` leaves out can still be named by its side.
func (u usage) pastSelect(s *app.Stream) bool {
	written := s.Star == nil || !slices.Contains(s.Star.Except, u.field)
	for _, to := range s.Sinks() {
		inHeader := slices.ContainsFunc(to.Headers, func(h app.Column) bool { return u.isIn(h.Expr) })
		if written || inHeader || u.isIn(to.When) || u.isIn(to.Timestamp) {
			return true
		}
	}
	return slices.ContainsFunc(u.app.Streams, func(reader *app.Stream) bool {
		isRight := reader.Join != nil && reader.Join.With == s.Name
		return isRight && len(reader.Columns()) == 0 ||
			(isRight || slices.Contains(reader.From, s.Name)) && u.by(reader)
	})
}

func (u usage) by(reader *app.Stream) bool {
	used, known := u.known[reader.Name]
	if !known {
		used = reader.Dedup != nil && slices.ContainsFunc(reader.Dedup.By, u.isIn) ||
			reader.Unnest != nil && u.isIn(reader.Unnest.From) || u.afterUnnest(reader)
		u.known[reader.Name] = used
	}
	return used
}

// isIn reports whether an expression names the field, or a whole side of a join.
func (u usage) isIn(root *expr.Node) (found bool) {
	root.Walk(func(n *expr.Node) bool {
		if n.Kind == expr.Member && n.Args[0].Kind == expr.Field {
			found = found || n.Name == u.field || n.Args[0].Name == u.field
			return false
		}
		found = found || n.Name == u.field || n.Kind == expr.Field && u.isInput(n.Name)
		return true
	})
	return found
}

func (u usage) isInput(name string) bool {
	return slices.ContainsFunc(u.app.Streams, func(s *app.Stream) bool {
		return s.Join != nil && (s.Join.With == name || slices.Contains(s.From, name))
	})
}

// maxUsedNames bounds what an unnest remembers of the names that records bring.
const maxUsedNames = 1 << 12

func (u *unnestStep) isUnused(field string) bool {
	used, known := u.used[field]
	if !known {
		used = !slices.Contains(u.names, field) && usage{u.expected.app, field, map[string]bool{}}.afterUnnest(u.spec)
		if len(u.used) < maxUsedNames {
			u.used[strings.Clone(field)] = used
		}
	}
	return !used
}

// without returns a copy of a row that lacks some fields, and has null in such columns. Those that are about to be
// replaced keep their places, as ties go by the order of columns.
func (it *item) without(unused func(string) bool, replaced []string) *item {
	lean := *it
	lean.Values = slices.Clone(it.Values)
	for i, name := range it.names {
		if unused(name) {
			lean.Values[i] = row.Null
		}
	}
	if it.base != nil {
		lean.base = it.base.without(unused, replaced)
	}
	if it.fields != nil {
		var members object
		for _, m := range splitObject(nil, it.Object) {
			if slices.Contains(replaced, m.name) {
				members = append(members, member{name: m.name, raw: "null"})
			} else if !unused(m.name) {
				members = append(members, m)
			}
		}
		lean.Object = string(members.appendJSON(nil))
	}
	return &lean
}
