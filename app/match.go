package app

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/base/suggest"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/pattern"
	"weir/internal/lang/yamlfile"
)

// aggregatesInDefine are those that an open match can carry as one or two values.
var aggregatesInDefine = []string{"count", "sum", "avg", "min", "max"}

func (l *loader) match(d *draft, body *yaml.Node) {
	m := &clause.Match{Define: map[string]*expr.Node{}}
	var defined []*yaml.Node
	l.rowByRow(d, body, &clause.RowByRow{Match: m}, yamlfile.Keys{
		"pattern": func(n *yaml.Node) { m.Pattern = l.pattern(n) },
		"define": l.inScope(expr.Scope{Match: true}, func(n *yaml.Node) {
			for _, e := range l.Entries(n, "define") {
				defined = append(defined, e.Key)
				m.Define[e.Key.Value] = l.expression(e.Value, "the condition of "+e.Key.Value)
			}
		}),
		"within": func(n *yaml.Node) { m.Within = l.positiveDuration(n, "within") },
		"after": func(n *yaml.Node) {
			m.NextRow = l.choice(n, "after", []string{"past_last_row", "next_row"}) == "next_row"
		},
	})
	const example = "{per: [user], pattern: 'a+ b', define: {a: x < 0, b: x > 0}, within: 5m}"
	l.require(body, d.rowKeys, "match", example, "pattern", "within")
	if m.Pattern == nil {
		return
	}
	variables := m.Pattern.Variables()
	for _, name := range defined {
		if !slices.Contains(variables, name.Value) {
			l.Report(name, fmt.Sprintf("the pattern has no %q", name.Value), suggest.Fix(name.Value, variables))
		}
	}
}

func (l *loader) pattern(n *yaml.Node) *pattern.Node {
	text, ok := l.text(n, "pattern")
	if !ok {
		return nil
	}
	parsed, mistake := pattern.Parse(text)
	if mistake != nil {
		l.Report(l.within(n, mistake.Offset), mistake.Message, mistake.Fix)
	}
	return parsed
}

func (l *loader) checkMatch(d *draft) {
	m := d.RowByRow.Match
	if m.Pattern == nil { // so its names cannot be told from fields
		d.Select, d.Having, d.badColumn, m.Define = nil, nil, true, nil
		return
	}
	names := patternNames{loader: l, variables: m.Pattern.Variables()}
	for i, c := range d.Select {
		d.Select[i].Expr = names.resolve(c.Expr, "")
	}
	d.Having = names.resolve(d.Having, "")
	for variable, condition := range m.Define {
		m.Define[variable] = names.resolve(condition, variable)
		l.checkCondition(m.Define[variable])
	}
	l.distinctParts(d, d.outputExpressions(), (*expr.Node).LooksAround)
	l.distinctParts(d, m.Conditions(), (*expr.Node).LooksAround)
}

func (l *loader) checkCondition(root *expr.Node) {
	root.Walk(func(n *expr.Node) bool {
		if n.Kind == expr.Aggregate && (n.Distinct || !slices.Contains(aggregatesInDefine, n.Name)) {
			fix := "use count, sum, avg, min, max, first or last with no distinct, or test the whole match in having"
			l.reportIn(root, n, "define cannot use this aggregate", fix)
		}
		return true
	})
}

// patternNames takes the names of a pattern's variables out of the fields of expressions; see clause.Match.
type patternNames struct {
	*loader
	variables []string
	root      *expr.Node
}

// resolve takes the variable that the expression defines, if it does.
func (p patternNames) resolve(root *expr.Node, tried string) *expr.Node {
	p.root = root
	resolved := root.Rewrite(func(n *expr.Node) *expr.Node {
		_, isName := p.split(n)
		switch {
		case n.Kind == expr.Navigation && n.Name == expr.AllRows:
			p.reportIn(root, n, "only count takes "+n.Args[0].Name+".*", "name a field, as in "+n.Args[0].Name+".id")
			return &expr.Node{}
		case n.LooksAround() && n.Name != "prev":
			inner, variable := p.unqualified(n)
			inner.Variable = variable
			return inner
		case !isName && n.Kind != expr.Navigation:
			return nil
		}
		inner, variable := p.unqualified(n)
		if variable == "" || variable == tried {
			return inner
		}
		return &expr.Node{
			Kind:     expr.Navigation,
			Name:     "last",
			Args:     []*expr.Node{inner},
			Variable: variable,
			Offset:   n.Offset,
		}
	})
	p.written[resolved] = p.written[root]
	return resolved
}

// split returns the variable of a name such as ok.address.city.
func (p patternNames) split(n *expr.Node) (variable string, isName bool) {
	if root := n.Root(); root != nil && root != n && slices.Contains(p.variables, root.Name) {
		return root.Name, true
	}
	return "", false
}

// unqualified returns a copy of a part in which no name has a variable, and the one that they had.
func (p patternNames) unqualified(part *expr.Node) (bare *expr.Node, variable string) {
	note := func(at *expr.Node, name string) {
		if !slices.Contains(p.variables, name) {
			p.reportIn(p.root, at, fmt.Sprintf("the pattern has no %q", name), suggest.Fix(name, p.variables))
		} else if variable != "" && variable != name {
			fault := fmt.Sprintf("%s takes the rows of one name, and has both %s and %s", part.Name, variable, name)
			p.reportIn(p.root, at, fault, "use one for each, or bare fields for all rows")
		}
		variable = name
	}
	if len(part.Args) == 1 && part.Name == "count" && part.Args[0].Kind == expr.Navigation &&
		part.Args[0].Name == expr.AllRows {
		note(part.Args[0], part.Args[0].Args[0].Name)
		part = new(*part)
		part.Args = nil
	}
	bare = part.Rewrite(func(n *expr.Node) *expr.Node {
		if n.Kind == expr.Navigation && n.Name == expr.AllRows {
			p.reportIn(p.root, n, n.Args[0].Name+".* stands alone in count", "write count("+n.Args[0].Name+".*)")
			return &expr.Node{}
		}
		name, isName := p.split(n)
		if !isName {
			return nil
		}
		note(n, name)
		inner := n.BelowRoot()
		if first := inner.Root(); expr.IsFact(first.Name) {
			first.Kind = expr.Fact
		}
		return inner
	})
	return bare, variable
}
