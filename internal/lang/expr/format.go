package expr

import (
	"slices"
	"strings"

	"weir/internal/data/row"
)

// Format writes an expression as a person would. With masked, each constant is a question mark.
func (n *Node) Format(masked bool) string { return formatter{masked: masked}.text(n) }

type formatter struct{ masked bool }

var infix = []string{"+", "-", "*", "/", "%", "||", "=", "!=", "<", "<=", ">", ">=", "like", "ilike", "and", "or"}

func (f formatter) text(n *Node) string {
	switch {
	case n.Kind == Literal && f.masked:
		return "?"
	case n.Kind == Field:
		return n.Text()
	case n.Kind == Member:
		return f.operand(n.Args[0]) + "." + (&Node{Kind: Field, Name: n.Name}).Text()
	case n.Kind == Lambda:
		return "$0 -> " + f.text(n.Args[0])
	case n.Kind != Call && !n.LooksAround():
		return n.String()
	}
	if text, isOperator := f.operator(n); isOperator {
		return text
	}
	return f.call(n)
}

// operand puts an operation in parentheses.
func (f formatter) operand(n *Node) string {
	if text, isOperator := f.operator(n); isOperator {
		return "(" + text + ")"
	}
	return f.text(n)
}

func (f formatter) operator(n *Node) (text string, isOperator bool) {
	switch a := n.Args; {
	case n.Kind != Call:
		return "", false
	case n.Name == "and" || n.Name == "or":
		return f.term(n, a[0]) + " " + n.Name + " " + f.term(n, a[1]), true
	case slices.Contains(infix, n.Name):
		return f.operand(a[0]) + " " + n.Name + " " + f.operand(a[1]), true
	case n.Name == "not":
		return "not " + f.operand(a[0]), true
	case n.Name == "is" && a[1].Kind == Literal && (a[1].Value.IsNull() || a[1].Value.Kind() == row.KindBool):
		return f.operand(a[0]) + " is " + a[1].String(), true
	case n.Name == "is":
		return f.operand(a[0]) + " is not distinct from " + f.operand(a[1]), true
	case n.Name == "between":
		return f.operand(a[0]) + " between " + f.operand(a[1]) + " and " + f.operand(a[2]), true
	case n.Name == "in":
		return f.operand(a[0]) + " in (" + f.list(a[1:]) + ")", true
	case n.Name == "+ interval" || n.Name == "- interval":
		return f.operand(a[0]) + " " + n.Name[:1] + " " + f.interval(a[1], a[2]), true
	}
	return "", false
}

// term leaves out the parentheses that no reader of an and or an or needs.
func (f formatter) term(connective, n *Node) string {
	if n.Name == "or" && connective.Name == "and" {
		return f.operand(n)
	}
	return f.text(n)
}

func (f formatter) interval(months, millis *Node) string {
	if months.String() == "0" {
		return "interval '" + f.text(millis) + " ms'"
	}
	return "interval '" + f.text(months) + " months " + f.text(millis) + " ms'"
}

func (f formatter) call(n *Node) string {
	arguments := f.list(n.Args)
	typeName, isCast := strings.CutPrefix(n.Name, "cast ")
	switch {
	case n.Name == "[]":
		return f.operand(n.Args[0]) + "[" + f.text(n.Args[1]) + "]"
	case n.Name == "interval":
		return f.interval(n.Args[0], n.Args[1])
	case n.Name == "case" || n.Name == "case of":
		return f.choice(n)
	case isCast && len(n.Args) > 1:
		return "cast(" + f.text(n.Args[0]) + " as " + typeName + "(" + f.list(n.Args[1:]) + "))"
	case isCast:
		return "cast(" + arguments + " as " + typeName + ")"
	case n.Name == "count" && len(n.Args) == 0:
		arguments = "*"
	case n.Distinct:
		arguments = "distinct " + arguments
	}
	if n.Variable != "" {
		arguments = n.Variable + "." + arguments
	}
	text := strings.TrimPrefix(n.Name, userPrefix) + "(" + arguments + ")"
	if n.Filter != nil {
		text += " filter (where " + f.text(n.Filter) + ")"
	}
	return text
}

func (f formatter) choice(n *Node) string {
	text, rest := "case", n.Args
	if n.Name == "case of" {
		text += " " + f.text(rest[0])
		rest = rest[1:]
	}
	for ; len(rest) > 1; rest = rest[2:] {
		text += " when " + f.text(rest[0]) + " then " + f.text(rest[1])
	}
	return text + " else " + f.text(rest[0]) + " end"
}

func (f formatter) list(nodes []*Node) string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = f.text(n)
	}
	return strings.Join(texts, ", ")
}
