// Package pattern parses the row patterns of `match`.
package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// Limits of a pattern.
const (
	MaxVariables = 64
	// MaxPlaces bounds its variables when each quantifier is written out: a{3,} has 4.
	MaxPlaces = 2000
	maxLength = 2 << 10
)

// Kind says what a Node is.
type Kind uint8

// The kinds of node.
const (
	Variable Kind = iota // one row, as Name
	Sequence             // each of Parts in turn
	Choice               // one of Parts, the earlier preferred
	Repeat               // Parts[0], from Min to Max times
)

// Unbounded is the Max of a Repeat that has none.
const Unbounded = -1

// Node is a pattern, or a part of one. The names of its fields are part of an app's stored meaning.
type Node struct {
	Kind      Kind
	Name      string
	Parts     []*Node
	Min, Max  int
	Reluctant bool // it prefers fewer repeats
}

// Error is a mistake in a pattern's text.
type Error struct {
	Offset       int
	Message, Fix string
}

type choiceSyntax struct {
	Sequences []*sequenceSyntax `parser:"@@ ('|' @@)*"`
}

type sequenceSyntax struct {
	Factors []*factorSyntax `parser:"@@+"`
}

type factorSyntax struct {
	Pos        lexer.Position
	Name       string            `parser:"( @Name"`
	Group      *choiceSyntax     `parser:"| '(' @@ ')' )"`
	Quantifier *quantifierSyntax `parser:"@@?"`
}

type quantifierSyntax struct {
	Sign      string `parser:"( @('*' | '+' | '?')"`
	Min       string `parser:"| '{' @Count?"`
	Comma     bool   `parser:"  @','?"`
	Max       string `parser:"  @Count? '}' )"`
	Reluctant bool   `parser:"@'?'?"`
}

var parser = sync.OnceValue(func() *participle.Parser[choiceSyntax] {
	return participle.MustBuild[choiceSyntax](participle.UseLookahead(0), participle.Lexer(lexer.MustSimple(
		[]lexer.SimpleRule{
			{Name: "space", Pattern: `\s+`},
			{Name: "Count", Pattern: `\d+`},
			{Name: "Name", Pattern: `[\pL_][\pL\pN_]*`},
			{Name: "Symbol", Pattern: `(?s).`},
		},
	)))
})

// Parse returns a pattern that matches at least one row, and has no endless repeat of nothing.
func Parse(text string) (*Node, *Error) {
	if len(text) > maxLength {
		return nil, &Error{Message: fmt.Sprintf("the pattern is longer than %d bytes", maxLength), Fix: "shorten it"}
	}
	syntax, err := parser().ParseString("", text)
	if err != nil {
		return nil, syntaxError(text, err)
	}
	var l lowering
	root := l.choice(syntax)
	switch {
	case l.err != nil:
		return nil, l.err
	case root.isOptional():
		return nil, &Error{Message: "the pattern can match no rows at all", Fix: "require one, as with + in place of *"}
	case root.places() > MaxPlaces:
		message := fmt.Sprintf("with its quantifiers written out, the pattern has more than %d variables", MaxPlaces)
		return nil, &Error{Message: message, Fix: "use + and test the count in having, as in `count(a.*) >= 5000`"}
	case len(root.Variables()) > MaxVariables:
		return nil, &Error{Message: fmt.Sprintf("the pattern has more than %d names", MaxVariables), Fix: "use fewer"}
	}
	return root, nil
}

func syntaxError(text string, err error) *Error {
	e := &Error{
		Message: fmt.Sprintf("the pattern `%s` ends too early", text),
		Fix:     "write it like `a{3,} (b | c)+? d`, and put it in quotes inside { }",
	}
	if positioned, is := errors.AsType[participle.Error](err); is {
		e.Offset = min(positioned.Position().Offset, len(text))
	}
	if rest := text[e.Offset:]; rest != "" {
		e.Message = fmt.Sprintf("the pattern cannot go on with `%s`", rest)
	}
	return e
}

type lowering struct{ err *Error }

func (l *lowering) choice(s *choiceSyntax) *Node {
	n := &Node{Kind: Choice}
	for _, sequence := range s.Sequences {
		part := &Node{Kind: Sequence}
		for _, factor := range sequence.Factors {
			part.Parts = append(part.Parts, l.factor(factor))
		}
		n.Parts = append(n.Parts, part.simplest())
	}
	return n.simplest()
}

func (n *Node) simplest() *Node {
	if len(n.Parts) == 1 {
		return n.Parts[0]
	}
	return n
}

func (l *lowering) factor(s *factorSyntax) *Node {
	body := &Node{Name: s.Name}
	if s.Group != nil {
		body = l.choice(s.Group)
	}
	q := s.Quantifier
	if q == nil {
		return body
	}
	n := &Node{Kind: Repeat, Parts: []*Node{body}, Reluctant: q.Reluctant}
	n.Min, n.Max = q.bounds()
	fail := func(message, fix string) { l.err = &Error{Offset: s.Pos.Offset, Message: message, Fix: fix} }
	switch {
	case q.Sign == "" && !q.Comma && (q.Min == "" || q.Max != ""):
		fail("the quantifier cannot be read", "write {n}, {n,} or {n,m}")
	case n.Max != Unbounded && n.Max < max(n.Min, 1):
		fail("the quantifier allows no repeat", "write {n,m} with m at least n, and at least 1")
	case n.Max == Unbounded && body.isOptional():
		fail("this part can match no rows, so it could repeat for ever", "make it need a row: `(a*)*` is `a*`")
	}
	return n
}

func (q *quantifierSyntax) bounds() (least, most int) {
	count := func(digits string) int {
		n, _ := strconv.Atoi(digits) // too many digits give the largest int
		return min(n, MaxPlaces+1)
	}
	switch {
	case q.Sign == "*":
		return 0, Unbounded
	case q.Sign == "+":
		return 1, Unbounded
	case q.Sign == "?":
		return 0, 1
	case !q.Comma:
		return count(q.Min), count(q.Min)
	case q.Max == "":
		return count(q.Min), Unbounded
	}
	return count(q.Min), count(q.Max)
}

// isOptional reports whether the node can match no rows.
func (n *Node) isOptional() bool {
	switch n.Kind {
	case Sequence:
		return !slices.ContainsFunc(n.Parts, func(part *Node) bool { return !part.isOptional() })
	case Choice:
		return slices.ContainsFunc(n.Parts, (*Node).isOptional)
	case Repeat:
		return n.Min == 0 || n.Parts[0].isOptional()
	default:
		return false
	}
}

// places stops counting just past MaxPlaces.
func (n *Node) places() (count int) {
	for _, part := range n.Parts {
		count += part.places()
	}
	switch {
	case n.Kind == Variable:
		count = 1
	case n.Kind == Repeat && n.Max == Unbounded:
		count *= n.Min + 1
	case n.Kind == Repeat:
		count *= n.Max
	}
	return min(count, MaxPlaces+1)
}

// Variables lists the names, sorted.
func (n *Node) Variables() (names []string) {
	if n.Kind == Variable {
		return []string{n.Name}
	}
	for _, part := range n.Parts {
		names = append(names, part.Variables()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// String is the same for two patterns that parse alike. Stored fingerprints are made from it.
func (n *Node) String() string {
	parts := make([]string, len(n.Parts))
	for i, part := range n.Parts {
		parts[i] = part.String()
		if part.Kind != Variable && (part.Kind != Repeat || n.Kind == Repeat) {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	switch n.Kind {
	case Sequence:
		return strings.Join(parts, " ")
	case Choice:
		return strings.Join(parts, " | ")
	case Repeat:
		return parts[0] + n.quantifier()
	default:
		return n.Name
	}
}

func (n *Node) quantifier() string {
	text := fmt.Sprintf("{%d,%d}", n.Min, n.Max)
	if n.Max == Unbounded {
		text = fmt.Sprintf("{%d,}", n.Min)
	}
	if n.Reluctant {
		text += "?"
	}
	return text
}
