package app

import (
	"fmt"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

// Limits of one nested mapping in a select, which aliases could otherwise multiply.
const (
	maxObjectDepth   = 32
	maxObjectMembers = 10_000
)

var starSyntax = regexp.MustCompile(`(?is)^\*(?:\s*except\s*\((.*)\))?$`)

func (l *loader) selectList(d *draft, n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		for _, item := range l.items(n, "select") {
			if item.Kind == yaml.MappingNode {
				l.Report(
					item,
					"a list of columns holds no mappings",
					"write `x as name`, or `json_build_object('id', x) as name`",
				)
				d.badColumn = true
			} else if text, ok := l.text(item, "select"); !ok {
				d.badColumn = true
			} else if text[0] == '*' {
				l.star(d, item, text)
			} else {
				d.add(&d.Select, l.column(item, "select"))
			}
		}
		d.replaceRepeatedColumns()
		return
	}
	if len(n.Content) == 0 {
		l.Report(n, "select is empty", "name a column, or remove it")
	}
	for _, e := range l.Entries(n, "select") {
		if e.Key.Value == "*" && yamlfile.IsNull(e.Value) {
			l.Report(e.Key, "* stands only in a list", "write `select: ['*', a + b as total]`")
			continue
		}
		room := maxObjectMembers
		d.add(&d.Select, Column{Name: e.Key.Value, Expr: l.selected(e, 0, &room)})
	}
}

// replaceRepeatedColumns lets a later column take an earlier one's place. Without a * that is surely a mistake.
func (d *draft) replaceRepeatedColumns() {
	if d.Star == nil {
		return
	}
	listed, before := d.Select, d.Star.At
	d.Select = nil
	places := map[string]int{}
	for i, c := range listed {
		if place, repeated := places[c.Name]; repeated {
			d.Select[place] = c
			continue
		}
		places[c.Name] = len(d.Select)
		d.Select = append(d.Select, c)
		if i < before {
			d.Star.At = len(d.Select)
		}
	}
}

// selected reads a column's expression, or the mapping that builds its object. It returns nil for a bad one.
func (l *loader) selected(column yamlfile.Entry, depth int, room *int) *expr.Node {
	what := "the column " + column.Key.Value
	if column.Value.Kind != yaml.MappingNode {
		return l.expression(column.Value, what)
	}
	object := &expr.Node{Kind: expr.Call, Name: "json_build_object"}
	l.written[object] = column.Value
	for _, member := range l.Entries(column.Value, what) {
		*room--
		if *room < 0 || depth >= maxObjectDepth {
			fault := fmt.Sprintf("an object may have %d members, %d deep", maxObjectMembers, maxObjectDepth)
			l.Report(column.Key, fault, "look for an alias that includes itself")
			return nil
		}
		value := l.selected(member, depth+1, room)
		if value == nil {
			return nil
		}
		object.Args = append(object.Args, &expr.Node{Value: row.Text(member.Key.Value)}, value)
	}
	return object
}

func (l *loader) star(d *draft, at *yaml.Node, text string) {
	const fix = "write '*', or '* except (a, b)' with top-level fields, in quotes"
	parts := starSyntax.FindStringSubmatch(text)
	if d.Star != nil {
		l.Report(at, "select has * twice", "remove one")
		return
	}
	d.star = at
	d.Star = &clause.Star{At: len(d.Select)}
	if text == "*" {
		return
	}
	var list *expr.Node
	if parts != nil {
		list, _ = expr.Parse("coalesce(" + parts[1] + ")") // a call, for the sake of its list of names
	}
	isName := func(n *expr.Node) bool { return n.Kind == expr.Field || n.Kind == expr.Fact }
	if list == nil || list.Name != "coalesce" ||
		slices.ContainsFunc(list.Args, func(n *expr.Node) bool { return !isName(n) }) {
		l.Report(at, fmt.Sprintf("`%s` cannot be read", text), fix)
		return
	}
	for _, name := range list.Args {
		d.Star.Except = append(d.Star.Except, name.Name)
	}
	d.Star.Except = sortedOnce(d.Star.Except)
}

// checkStar returns the shape of the rows of a select with *.
func (l *loader) checkStar(d *draft, in shape) shape {
	for _, name := range d.Star.Except {
		// A misspelt one would let through what was meant to be left out.
		if (d.Join == nil || name != d.Join.RightName()) && !slices.Contains(d.helpers, name) {
			l.checkName(d.star, &expr.Node{Kind: expr.Field, Name: name}, in, "there is no column %q here")
		}
	}
	var added []string
	for _, c := range d.Select {
		added = append(added, c.Name)
	}
	return in.with(added, d.Star.Except)
}
