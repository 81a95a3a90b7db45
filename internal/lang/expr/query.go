package expr

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"weir/internal/data/row"
)

// An expression in a query may hold subqueries and OVER clauses. This grammar only steps over those, and package
// sql reads them. They begin with Keywords that only QueryTokens makes, so no expression of an app's keys has them.

// The names of a Subquery.
const (
	Exists = "exists"
	In     = "in"
)

// QueryLexer also knows block comments, names in backticks, and named arguments.
var QueryLexer = sync.OnceValue(func() *lexer.StatefulDefinition {
	return newLexer(`/\*(?s:.*?)\*/|`, "`([^`]|``)*`|", `=>|/\*|`)
})

// QueryTokens splits a query. The last token is the end.
func QueryTokens(text string) ([]lexer.Token, error) {
	lex, err := QueryLexer().LexString("", text)
	if err != nil {
		return nil, err
	}
	all, err := lexer.ConsumeAll(lex)
	for i := range all {
		if IsKind(all[i], "Ident") && isQueryKeyword(all, i) {
			all[i].Type = symbols()["Keyword"]
		}
	}
	return all, err
}

var symbols = sync.OnceValue(func() map[string]lexer.TokenType { return tokens().Symbols() })

// IsKind reports whether a token is an Ident, a Keyword, or of another kind that the lexer names.
func IsKind(t lexer.Token, kind string) bool { return t.Type == symbols()[kind] }

// IsKeyword reports whether a token is that Keyword.
func IsKeyword(t lexer.Token, word string) bool {
	return IsKind(t, "Keyword") && strings.EqualFold(t.Value, word)
}

// isQueryKeyword leaves over and with to be fields where they can be nothing else.
func isQueryKeyword(all []lexer.Token, i int) bool {
	switch word := strings.ToLower(all[i].Value); word {
	case "select", "from", "where":
		return true
	case "over":
		return i > 0 && all[i-1].Value == ")"
	case "with":
		isNamed := IsKind(all[i+1], "Ident") || IsKind(all[i+1], "Quoted")
		return isNamed && (all[i+2].Value == "(" || strings.EqualFold(all[i+2].Value, "as"))
	default:
		return slices.Contains(reserved, word)
	}
}

// NameOf returns the name that an Ident or a Quoted stands for.
func NameOf(t lexer.Token) string { return unquoteName(t.Value) }

// AdviceFor says what to write in place of a token from another language, or is empty.
func AdviceFor(token string) string { return fixes[token] }

// Syntax is an expression that has been parsed, and not yet checked.
type Syntax struct{ tree *orSyntax }

var embeddedParser = sync.OnceValue(func() *participle.Parser[orSyntax] {
	return participle.MustBuild[orSyntax](
		participle.Lexer(tokens()),
		participle.CaseInsensitive("Ident", "Keyword"),
		participle.UseLookahead(0),
	)
})

// ParseTokens takes the longest expression from the tokens of a query.
func ParseTokens(lex *lexer.PeekingLexer) (Syntax, error) {
	tree, err := embeddedParser().ParseFromLexer(lex, participle.AllowTrailing(true))
	return Syntax{tree}, err
}

// Check returns the expression, or its mistakes.
func (s Scope) Check(syntax Syntax) (*Node, []*Error) {
	l := lowering{Scope: s}
	n := l.or(syntax.tree)
	if errs := slices.Concat(l.errs, s.check(n)); len(errs) > 0 {
		return nil, errs
	}
	return n, nil
}

// AtSubquery reports whether the next tokens begin a query in parentheses.
func AtSubquery(lex lexer.PeekingLexer) bool {
	return lex.Next().Value == "(" && (IsKeyword(*lex.Peek(), "select") || IsKeyword(*lex.Peek(), "with"))
}

// SkipParentheses steps over the next token, and if that opens a parenthesis, over all up to its end.
func SkipParentheses(lex *lexer.PeekingLexer) error {
	for depth := 0; ; {
		switch t := lex.Next(); {
		case t.EOF():
			return participle.Errorf(t.Pos, "unexpected end")
		case t.Value == "(":
			depth++
		case t.Value == ")":
			depth--
		}
		if depth <= 0 {
			return nil
		}
	}
}

type subquerySyntax struct{ offset int }

// Parse implements participle.Parseable.
func (s *subquerySyntax) Parse(lex *lexer.PeekingLexer) error {
	if !AtSubquery(*lex) {
		return participle.NextMatch
	}
	s.offset = lex.Peek().Pos.Offset
	return SkipParentheses(lex)
}

func (s *subquerySyntax) node(name string, args ...*Node) *Node {
	return &Node{Kind: Subquery, Name: name, Args: args, Offset: s.offset, Clause: s.offset}
}

type overSyntax struct{ offset int }

// Parse implements participle.Parseable.
func (s *overSyntax) Parse(lex *lexer.PeekingLexer) error {
	if !IsKeyword(*lex.Peek(), "over") {
		return participle.NextMatch
	}
	s.offset = lex.Next().Pos.Offset
	return SkipParentheses(lex)
}

func (l *lowering) windowed(s *primarySyntax) *Node {
	bare := *s
	bare.Call = new(*s.Call)
	bare.Call.Over = nil
	before := len(l.errs)
	outer := l.Over
	l.Over = true
	n := l.primary(&bare)
	l.Over = outer
	switch {
	case len(l.errs) > before:
	case !n.LooksAround():
		return l.fail(s.Pos.Offset, *s.Name+" cannot take OVER", "use an aggregate, LAG or ROW_NUMBER")
	default:
		n.Kind = Windowed
		n.Clause = s.Call.Over.offset
	}
	return n
}

// WithoutOver returns the call of a Windowed, as a stream with `over` has it.
func (n *Node) WithoutOver() *Node {
	call := *n
	call.Kind = Aggregate
	if functions[n.Name] == nil {
		call.Kind = Navigation
	}
	return &call
}

// ConstantInterval returns the length of an expression that is just an interval.
func ConstantInterval(syntax Syntax) (months, millis int64, mistake *Error) {
	var l lowering
	length, isInterval := spanOf(l.or(syntax.tree))
	switch {
	case len(l.errs) > 0:
		mistake = l.errs[0]
	case !isInterval:
		mistake = &Error{Message: "this must be a constant interval", Fix: "write it like INTERVAL '10' MINUTE"}
	}
	return length.months, length.millis, mistake
}

// ParseInterval reads a text such as `90 minutes`.
func ParseInterval(text string) (months, millis int64, err error) {
	length, err := parseInterval(text)
	return length.months, length.millis, err
}

// FunctionNames lists the built-in functions.
func FunctionNames() []string { return slices.Sorted(maps.Keys(functions)) }

// IsTimeText reports whether an expression is a constant text that spells a time, and no number.
func IsTimeText(n *Node) bool {
	if n.Kind != Literal || n.Value.Kind() != row.KindText || n.Value.IsNumericText() {
		return false
	}
	_, err := toTime(n.Value)
	return err == nil
}
