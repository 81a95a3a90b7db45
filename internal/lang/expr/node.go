// Package expr parses, checks and compiles SQL expressions.
package expr

import (
	"regexp"
	"strconv"
	"strings"

	"weir/internal/data/row"
	"weir/internal/data/timestamp"
)

// Kind says what a Node is.
type Kind uint8

// The kinds of node. Operators, case and cast are calls with reserved names.
const (
	Literal   Kind = iota // Value
	Field                 // a top-level name
	Fact                  // _time, _key and the like
	Member                // Args[0].Name
	Call                  // Name(Args...)
	Aggregate             // Name([distinct] Args...) [filter (where Filter)]; count(*) has no Args
	Lambda                // x -> Args[0]
	Parameter             // the x of a lambda around it, which is no field
	// Navigation is a value of another row, such as lag(x); see navigation.go.
	Navigation
	// Bound is a value that an operator works out; see Bind.
	Bound
	// Windowed is an aggregate or a navigation with an OVER clause. It and Subquery stand only in queries.
	Windowed
	// Subquery is Exists, In(Args[0]), or with no Name a value.
	Subquery
)

// Node is a parsed expression.
type Node struct {
	Kind     Kind
	Name     string
	Value    row.Value
	Args     []*Node
	Distinct bool
	Filter   *Node
	Offset   int // in the expression's text, in bytes
	// Variable confines an Aggregate or a Navigation to the rows of a match that have this name in its pattern.
	Variable string
	// Clause is the offset of the OVER of a Windowed, or of the parenthesis of a Subquery.
	Clause int

	user  UserFunction // of a Call of the app's own code
	bound Func
	times *timestamp.Format // of the cast of a declared field
	// outward is how many lambdas lie between a Parameter and its own. The name is not kept, so an edit may change it.
	outward int
}

// Error is a mistake in an expression's text.
type Error struct {
	Offset       int
	Message, Fix string
}

func (e *Error) Error() string { return e.Message + "; " + e.Fix }

// Walk calls visit for n, and for the nodes below each node for which visit returns true.
func (n *Node) Walk(visit func(*Node) bool) {
	if n == nil || !visit(n) {
		return
	}
	for _, arg := range n.Args {
		arg.Walk(visit)
	}
	n.Filter.Walk(visit)
}

// String returns a spelling that two expressions share exactly when they parse alike.
// Stored fingerprints are made from it, so it must not change.
func (n *Node) String() string {
	var text strings.Builder
	n.spell(&text)
	return text.String()
}

func (n *Node) spell(text *strings.Builder) {
	switch {
	case n.Kind == Literal && n.Value.Kind() == row.KindText:
		text.WriteString("'" + strings.ReplaceAll(n.Value.String(), "'", "''") + "'")
	case n.Kind == Literal:
		text.WriteString(n.Value.String())
	case n.Kind == Field:
		text.WriteString(quoteName(n.Name))
	case n.Kind == Fact:
		text.WriteString(n.Name)
	case n.Kind == Parameter:
		text.WriteString("$" + strconv.Itoa(n.outward))
	case n.Kind == Member:
		n.Args[0].spell(text)
		text.WriteString("." + quoteName(n.Name))
	default:
		n.spellCall(text)
	}
}

func (n *Node) spellCall(text *strings.Builder) {
	text.WriteString(n.Name + "(")
	if n.Variable != "" {
		text.WriteString(n.Variable + ": ")
	}
	if n.Distinct {
		text.WriteString("distinct ")
	}
	for i, arg := range n.Args {
		if i > 0 {
			text.WriteString(", ")
		}
		arg.spell(text)
	}
	text.WriteString(")")
	if n.Filter != nil {
		text.WriteString(" filter (where ")
		n.Filter.spell(text)
		text.WriteString(")")
	}
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Root returns the field at the bottom of a name such as user.address.city, or nil if n is no name.
func (n *Node) Root() *Node {
	for n.Kind == Member {
		n = n.Args[0]
	}
	if n.Kind != Field {
		return nil
	}
	return n
}

// BelowRoot returns a name of several parts without its first: address.city for user.address.city.
func (n *Node) BelowRoot() *Node {
	if n.Args[0].Kind == Field {
		return &Node{Kind: Field, Name: n.Name, Offset: n.Args[0].Offset}
	}
	return &Node{Kind: Member, Name: n.Name, Args: []*Node{n.Args[0].BelowRoot()}, Offset: n.Offset}
}

// Rewrite returns a copy of n in which each node is what replace gives, unless that is nil.
// It asks about the outermost first.
func (n *Node) Rewrite(replace func(*Node) *Node) *Node {
	if n == nil {
		return nil
	}
	if other := replace(n); other != nil {
		return other
	}
	rewritten := *n
	rewritten.Filter = n.Filter.Rewrite(replace)
	rewritten.Args = make([]*Node, len(n.Args))
	for i, arg := range n.Args {
		rewritten.Args[i] = arg.Rewrite(replace)
	}
	return &rewritten
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Text spells a name as it would be written. Other expressions are spelled as String does.
func (n *Node) Text() string {
	switch {
	case n.Kind == Field && plainName.MatchString(n.Name):
		return n.Name
	case n.Kind == Member && plainName.MatchString(n.Name):
		return n.Args[0].Text() + "." + n.Name
	}
	return n.String()
}
