package app

import (
	"fmt"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/base/suggest"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

// rowByRow reads over, match or process. keys has all of its keys but per.
func (l *loader) rowByRow(d *draft, body *yaml.Node, spec *clause.RowByRow, keys yamlfile.Keys) {
	if d.RowByRow != nil {
		fault := fmt.Sprintf("the stream has both %s and %s", d.RowByRow.Key(), spec.Key())
		l.Report(body, fault, "put the second in a stream that reads this one")
	}
	d.RowByRow = spec
	keys["per"] = func(n *yaml.Node) {
		for _, item := range yamlfile.Items(n) {
			l.per(d, item)
		}
	}
	d.rowKeys = l.Section(body, spec.Key(), keys)
}

func (l *loader) per(d *draft, item *yaml.Node) {
	spec := d.RowByRow
	var c Column
	if spec.Process != nil {
		c = l.column(item, "per")
	} else {
		c.Expr = l.expression(item, "per")
	}
	if c.Expr == nil {
		d.badPer = true
		return
	}
	l.forbidAggregates(c.Expr, "an aggregate cannot stand in per", "move it to select")
	spec.Per = append(spec.Per, c.Expr)
	if spec.Process == nil {
		return
	}
	if slices.Contains(spec.Process.Columns, c.Name) {
		l.Report(
			item,
			fmt.Sprintf("per already has a column %q", c.Name),
			"give this one another name, as in `x as name`",
		)
	}
	spec.Process.Columns = append(spec.Process.Columns, c.Name)
}

// inScope returns a reader for a key whose expressions may use the navigations of scope.
func (l *loader) inScope(scope expr.Scope, read func(*yaml.Node)) func(*yaml.Node) {
	return func(n *yaml.Node) {
		outer := l.scope
		l.scope.Over, l.scope.Match = scope.Over, scope.Match
		read(n)
		l.scope = outer
	}
}

// resultsScope is that of a stream's select and having, which may stand before the key that decides it.
func (l *loader) resultsScope(body *yaml.Node) (scope expr.Scope) {
	l.readFirst(body, yamlfile.Keys{
		"over":  func(*yaml.Node) { scope.Over = true },
		"match": func(*yaml.Node) { scope.Match = true },
	})
	return scope
}

// checkRowByRow holds over, match or process against the rest of its stream.
func (l *loader) checkRowByRow(d *draft) {
	spec := d.RowByRow
	for _, key := range []string{"window", "group_by"} {
		if at := d.keys[key]; at != nil {
			fix := "put it in a stream that reads this one; " + spec.Key() + " has its own `per`"
			l.Report(at, key+" cannot go with "+spec.Key(), fix)
		}
	}
	d.Window, d.GroupBy, d.badGroup = nil, nil, false
	switch {
	case spec.Over != nil:
		l.checkOver(d)
	case spec.Match != nil:
		l.checkMatch(d)
	default:
		for _, root := range d.outputExpressions() {
			l.forbidAggregates(root, "process has no aggregates", "aggregate its rows in a stream that reads this one")
		}
	}
}

// distinctParts returns the outermost parts of some expressions that are wanted, each once, in the order of their
// spellings. So moving a column changes no state.
func (l *loader) distinctParts(d *draft, roots []*expr.Node, wanted func(*expr.Node) bool) []*expr.Node {
	parts := expr.Parts(roots, wanted)
	if len(parts) > maxAggregates {
		fault := fmt.Sprintf("the stream has more than %d aggregates or values of other rows", maxAggregates)
		l.Report(l.names[d.Name], fault, "split it into several streams")
	}
	return parts
}

// rowExpressions lists those of over, match or process that stand outside select and having.
func (d *draft) rowExpressions() []*expr.Node {
	if d.RowByRow == nil {
		return nil
	}
	roots := slices.Clone(d.RowByRow.Per)
	if m := d.RowByRow.Match; m != nil {
		roots = append(roots, m.Conditions()...)
	}
	return roots
}

func (l *loader) process(d *draft, body *yaml.Node) {
	p := &clause.Process{}
	l.rowByRow(d, body, &clause.RowByRow{Process: p}, yamlfile.Keys{
		"on_row":   func(n *yaml.Node) { p.OnRow = l.handler(n, "on_row", "row") },
		"on_timer": func(n *yaml.Node) { p.OnTimer = l.handler(n, "on_timer", "time") },
	})
	l.require(body, d.rowKeys, "process", "{per: [id], on_row: my_function}", "on_row")
}

// handler reads the name of a function that takes first, the state, and out.
func (l *loader) handler(n *yaml.Node, what, first string) string {
	name, ok := l.text(n, what)
	functions := l.app.Functions.Functions()
	signature := fmt.Sprintf("`def %s(%s, state, out):`", name, first)
	switch f := functions[name]; {
	case !ok || l.badCode:
	case l.app.Functions == nil:
		l.Report(n, "the app has no functions", "add `functions: {file: rules.star}`, with "+signature)
	case len(functions) == 0:
		l.Report(n, "the code has no functions", "add "+signature)
	case f == nil:
		fix := suggest.Fix(name, slices.Sorted(maps.Keys(functions)))
		l.Report(n, fmt.Sprintf("the code has no function %q", name), fix)
	case !f.Takes(3):
		l.Report(n, f.Usage()+" cannot take the three arguments of "+what, "write "+signature)
	}
	return name
}

// checkRowInput returns the shape of the rows that a stream's select sees.
func (l *loader) checkRowInput(d *draft, in shape) shape {
	if d.RowByRow == nil {
		return in
	}
	for _, root := range d.rowExpressions() {
		l.checkFields(root, root, in)
	}
	if d.RowByRow.Process != nil { // only the code knows its columns
		return openShape()
	}
	return in
}

// rowByRowNature takes that of the rows which reach where.
func (g *graph) rowByRowNature(d *draft, input nature) nature {
	spec := d.RowByRow
	if input.changing {
		g.Report(
			d.keys[spec.Key()],
			spec.Key()+" takes events, and the rows of "+g.firstChanging(d)+" can be replaced or withdrawn",
			"read the topic as a source, whose records are events",
		)
	}
	d.flow.Ties = input.ties
	if !spec.Waits() {
		g.checkReadingOrder(d)
		return nature{unstamped: input.unstamped, ties: input.ties, topics: input.topics}
	}
	// Two matches can end on one row, and timers have no record.
	repeats := spec.Process != nil || spec.Match != nil && spec.Match.NextRow
	return nature{unstamped: true, ties: input.ties || repeats, topics: input.topics}
}
