package expr

import (
	"fmt"
	"slices"
)

// Limits of how far a navigation reaches.
const (
	MaxLag    = 10_000
	MaxOffset = 100
)

// AllRows is the name of the Navigation that `fail.*` parses as. Its argument is the field fail.
const AllRows = "*"

const aboutNavigations = "These stand in a stream that has [`over`](rows.md#over) or [`match`](rows.md#match). " +
	"They go by a row's place, and skip no nulls."

var navigationFunctions = []function{
	{
		usage: "lag(x[, n[, default]])",
		gives: typeOfLag,
		check: checkPlaces(MaxLag),
		about: "with `over`: `x` of the key's row `n` before this one, or 1 before. With no such row it is `default`, or null",
	},
	{usage: "row_number()", gives: aWhole, about: "with `over`: this row's place among those of its key, from 1"},
	{usage: "prev(x)", gives: asTheFirst, about: "with `match`: `x` of the row before"},
	{
		usage: "first(x[, n])", gives: asTheFirst, check: checkPlaces(MaxOffset),
		about: "with `match`: `x` of the first row, or of the one `n` after that",
	},
	{
		usage: "last(x[, n])", gives: asTheFirst, check: checkPlaces(MaxOffset),
		about: "with `match`: `x` of the last row, or of the one `n` before that",
	},
}

func navigationNamed(name string) *function {
	if i := slices.IndexFunc(navigationFunctions, func(f function) bool { return f.name() == name }); i >= 0 {
		return &navigationFunctions[i]
	}
	return nil
}

func typeOfLag(args []Type) Type { return asAnyOf(slices.Concat(args[:1], args[min(len(args), 2):])) }

func checkPlaces(most int64) func(*Node) string {
	return func(call *Node) string {
		if len(call.Args) > 1 && !isWholeLiteral(call.Args[1], 0, most) {
			return fmt.Sprintf("the second argument of %s must be a constant whole number up to %d", call.Name, most)
		}
		return ""
	}
}

// Places is how many rows a lag goes back, or a first or a last goes in from its end.
func (n *Node) Places() int {
	if len(n.Args) > 1 {
		places, _ := n.Args[1].Value.Int64()
		return int(places)
	}
	if n.Name == "lag" {
		return 1
	}
	return 0
}

// LooksAround reports whether a node's value comes from rows other than the one at hand.
func (n *Node) LooksAround() bool { return n.Kind == Aggregate || n.Kind == Navigation }

// navigates reports whether a call is a navigation. Elsewhere, or with a filter, first and last are aggregates.
func (l *lowering) navigates(name string, s *callSyntax) bool {
	if functions[name] != nil {
		return l.Match && s.Filter == nil && navigationNamed(name) != nil
	}
	return navigationNamed(name) != nil
}

func (l *lowering) navigation(name string, s *callSyntax, offset int) *Node {
	switch isOfOver := name == "lag" || name == "row_number"; {
	case isOfOver && l.Match:
		return l.fail(offset, name+" belongs to over, and this stream has match", "use prev(x), last(x, n) or count(*)")
	case isOfOver && !l.Over:
		const fix = "add `over: {per: [key]}`, and use it in select or having"
		return l.fail(offset, name+" stands only in the results of a stream that has over", fix)
	case !isOfOver && !l.Match:
		return l.fail(offset, name+" stands only in define and the results of match", "with over, write lag(x)")
	case s.Distinct || s.Filter != nil:
		return l.fail(offset, name+" takes no distinct or filter", "remove it")
	}
	n := l.aggregate(name, s, offset)
	n.Kind = Navigation
	return n
}

// allRows lowers `variable.*`.
func (l *lowering) allRows(variable *Node, offset int) *Node {
	if !l.Match || variable.Kind != Field {
		return l.fail(offset, "unexpected *", fixes["*"])
	}
	return &Node{Kind: Navigation, Name: AllRows, Args: []*Node{variable}, Offset: variable.Offset}
}

// checkNesting finds a look at other rows inside another. Only prev can stand there, as each row has its own.
func checkNesting(n *Node) (message, fix string) {
	n.Walk(func(below *Node) bool {
		isOwn := below == n || below.Name == AllRows && n.Name == "count" || below.Name == "prev" && n.Name != "prev"
		if below.LooksAround() && !isOwn {
			message = fmt.Sprintf("%s cannot stand inside %s", below.Name, n.Name)
		}
		if below != n && below.Kind == Aggregate && n.Kind == Aggregate {
			message = "an aggregate cannot stand inside another"
		}
		return message == ""
	})
	return message, "compute the inner one in a stream of its own"
}
