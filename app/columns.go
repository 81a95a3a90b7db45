package app

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/base/suggest"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

func (l *loader) checkColumnNames(d *draft) {
	seen := map[string]bool{
		WindowStart:       d.Window != nil,
		WindowEnd:         d.Window != nil,
		RevisionColumn:    d.Revised(),
		KindColumn:        d.Revised(),
		clause.AsOfColumn: d.flow.Step > 0,
	}
	if d.Top != nil {
		if seen[d.Top.Rank] {
			l.Report(
				d.keys["top"],
				fmt.Sprintf("the stream already has a column %q", d.Top.Rank),
				"choose another rank",
			)
		}
		seen[d.Top.RankName()] = true
	}
	for _, c := range slices.Concat(d.GroupBy, d.Select) {
		if seen[c.Name] {
			l.reportIn(
				c.Expr,
				c.Expr,
				fmt.Sprintf("the stream already has a column %q", c.Name),
				"give this one another name, as in `x as name`",
			)
		}
		seen[c.Name] = true
	}
}

// checkNames reports fields that no input of d has, and returns the shape of d's rows.
func (l *loader) checkNames(d *draft, in shape) shape {
	l.checkFields(d.Where, d.Where, in)
	in = l.checkRowInput(d, in)
	out := in
	columns := d.Columns()
	if len(columns) > 0 || d.badColumn {
		out = shape{columns: suggest.NewNames(columns...), open: d.badColumn}
	} else if d.Star != nil {
		out = l.checkStar(d, in)
	}
	if d.Top != nil {
		unranked := out
		if len(columns) > 0 {
			unranked.columns = suggest.NewNames(columns[:len(columns)-1]...)
		} else {
			out = out.with([]string{d.Top.RankName()}, out.removed)
		}
		for _, root := range d.Top.expressions() {
			l.checkFields(root, root, unranked)
		}
	}
	for _, g := range d.GroupBy {
		l.checkFields(g.Expr, g.Expr, in)
	}
	grouped := d.grouped()
	for _, root := range d.outputExpressions() {
		switch {
		case grouped:
			root.Walk(func(n *expr.Node) bool {
				if n.Kind == expr.Aggregate {
					l.checkFields(root, n, in)
				}
				return true
			})
		case root == d.Having:
			l.checkHaving(root, in, out)
		default:
			l.checkFields(root, root, in)
		}
	}
	for _, to := range d.sinks {
		l.checkSinkNames(d, to, out)
	}
	if d.numbersRevisions() { // they depend on where commits fall, so they are only in the records
		out.columns = suggest.NewNames(columns[:len(columns)-2]...)
	}
	if out.join != nil {
		out = openShape() // a union of joins has too many shapes to check
	}
	out.captured = in.captured && !grouped
	return out
}

// checkHaving is for single rows. Only what looks at other rows sees the input's fields.
func (l *loader) checkHaving(root *expr.Node, in, out shape) {
	columns := root.Rewrite(func(n *expr.Node) *expr.Node {
		if !n.LooksAround() {
			return nil
		}
		l.checkFields(root, n, in)
		return &expr.Node{}
	})
	l.checkFields(root, columns, out)
}

func (l *loader) checkFields(root, part *expr.Node, in shape) {
	part.Walk(func(n *expr.Node) bool {
		name, rest, indexes := splitIndexed(n)
		if name == nil {
			return true
		}
		if at := name.Root().Offset; !l.unsure[placeIn{l.written[root], at}] {
			l.checkName(l.within(l.written[root], at), name, in, "there is no column %q here", rest...)
		}
		for _, index := range indexes {
			l.checkFields(root, index, in)
		}
		return false
	})
}

// checkName takes the rest of a path that goes on with an index.
func (l *loader) checkName(at *yaml.Node, path *expr.Node, in shape, unknown string, rest ...string) {
	if in.join != nil {
		switch side, inner, _ := in.join.Resolve(path); {
		case side == Right && in.join.LeftOnly():
			fault := fmt.Sprintf("a %s join gives only its left rows", in.join.Type())
			l.Report(at, fault, "use "+in.join.RightName()+" only in using and on, or make it an inner or left join")
		case side == Right:
			l.checkName(at, inner, *in.right, unknown, rest...)
		case side == Left && in.onlyRightHas(inner.Root().Name):
			l.Report(
				at,
				fmt.Sprintf(unknown, inner.Root().Name),
				fmt.Sprintf("a bare name is the from side's; write %s.%s", in.join.RightName(), inner.Root().Name),
			)
		case side == Left:
			l.checkName(at, inner, *in.left, unknown, rest...)
		}
		return
	}
	l.guessNested(at, path, rest, in)
	name := path.Root().Name
	switch {
	case in.columns.Has(name), in.unknowable():
	case slices.Contains(in.removed, name):
		l.Report(at, fmt.Sprintf(unknown, name), "take it out of `* except`")
	case !in.open:
		l.Report(at, fmt.Sprintf(unknown, name), in.columns.Fix(name))
	case l.isNewGuess([]string{name}, in.sources):
		l.app.Guesses = append(l.app.Guesses, Guess{Name: name, Sources: in.sources, At: l.Place(at)})
	}
}

// isNewGuess is true only the first time that it is asked about a path in these sources.
func (l *loader) isNewGuess(path, sources []string) bool {
	key := fmt.Sprintf("%q %q", path, sources)
	if l.guessed[key] {
		return false
	}
	l.guessed[key] = true
	return true
}

// findChange makes the name _change a fact in an expression over rows of change events. Elsewhere it is a field.
func (l *loader) findChange(root *expr.Node, in shape) {
	root.Walk(func(n *expr.Node) bool {
		if in.captured && n.Kind == expr.Field && n.Name == expr.ChangeFact {
			n.Kind = expr.Fact
			l.usesChange = true
		}
		return true
	})
}
