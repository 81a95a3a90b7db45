package app

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

const maxTopLimit = 100_000

// Top keeps the first rows, of each window if there is one. Its expressions are over the stream's columns.
type Top struct {
	Limit   int
	Per     []*expr.Node
	OrderBy []Order
	Rank    string // the name of the column that it adds; empty for RankColumn
}

// RankName is the name of the column that it adds.
func (t *Top) RankName() string { return cmp.Or(t.Rank, RankColumn) }

// Order is one term of an ordering.
type Order struct {
	Expr                   *expr.Node
	Descending, NullsFirst bool
}

func (l *loader) topOf(body *yaml.Node) *Top {
	top := &Top{}
	if body.Kind != yaml.MappingNode {
		l.Report(body, "top must be a mapping", `write it like {limit: 10, order_by: "views desc"}`)
		return top
	}
	found := l.Section(body, "top", yamlfile.Keys{
		"limit": func(n *yaml.Node) { top.Limit = l.count(n, "limit", maxTopLimit) },
		"rank":  func(n *yaml.Node) { top.Rank, _ = l.text(n, "rank") },
		"per": func(n *yaml.Node) {
			for _, item := range yamlfile.Items(n) {
				top.Per = append(top.Per, l.paneExpression(l.expression(item, "per")))
			}
		},
		"order_by": func(n *yaml.Node) {
			for _, item := range l.items(n, "order_by") {
				top.OrderBy = append(top.OrderBy, l.orders(item)...)
			}
		},
	})
	l.require(body, found, "top", `{limit: 10, order_by: "views desc"}`, "limit", "order_by")
	return top
}

func (l *loader) paneExpression(root *expr.Node) *expr.Node {
	l.forbidAggregates(root, "top sees only the stream's columns", "select the aggregate under a name, and use that")
	return root
}

var orderWords = regexp.MustCompile(`(?is)^(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?\s*$`)

func (l *loader) orders(n *yaml.Node) (orders []Order) {
	const example = `write it like "views desc, page"`
	if n.Kind != yaml.ScalarNode {
		l.Report(n, "order_by must be text, or a list of it", example)
		return nil
	}
	text, ok := l.text(n, "order_by")
	for start := 0; ok && start <= len(text); {
		end := termEnd(text, start)
		words := orderWords.FindStringSubmatch(text[start:end])
		if strings.TrimSpace(words[1]) == "" {
			l.Report(n, "order_by has a comma with no term beside it", example)
			break
		}
		// The spaces keep a mistake's column right.
		parsed, errs := l.scope.Parse(strings.Repeat(" ", start) + words[1])
		if parsed != nil && parsed.Kind == expr.Literal {
			l.Report(
				l.within(n, parsed.Offset),
				"order_by takes columns by name, and "+parsed.String()+" is a constant",
				example,
			)
		}
		orders = append(orders, Order{
			Expr:       l.paneExpression(l.parsed(n, parsed, errs)),
			Descending: strings.EqualFold(words[2], "desc"),
			NullsFirst: strings.EqualFold(words[3], "first"),
		})
		start = end + 1
	}
	return orders
}

// termEnd finds the next comma outside quotes and brackets.
func termEnd(text string, at int) int {
	var quote byte
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == ',' && depth == 0:
			return at
		}
	}
	return at
}

func (t *Top) expressions() []*expr.Node {
	roots := slices.Clone(t.Per)
	for _, order := range t.OrderBy {
		roots = append(roots, order.Expr)
	}
	return roots
}
