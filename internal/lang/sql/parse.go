package sql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"weir/internal/lang/expr"
)

// Query is one that has been parsed.
type Query struct {
	text   string
	tokens []lexer.Token
	syntax *querySyntax
}

type parserSet struct {
	statement *participle.Parser[statementSyntax]
	query     *participle.Parser[querySyntax]
	over      *participle.Parser[overSyntax]
}

var parsers = sync.OnceValue(func() parserSet {
	options := []participle.Option{
		participle.Lexer(expr.QueryLexer()),
		participle.CaseInsensitive("Ident", "Keyword"),
		participle.UseLookahead(0),
	}
	return parserSet{
		statement: participle.MustBuild[statementSyntax](options...),
		query:     participle.MustBuild[querySyntax](options...),
		over:      participle.MustBuild[overSyntax](options...),
	}
})

// Parse returns the query, or its first mistake.
func Parse(text string) (*Query, *expr.Error) {
	if len(text) > MaxLength {
		fault := fmt.Sprintf("the query is longer than %d bytes", MaxLength)
		return nil, &expr.Error{Message: fault, Fix: "split it over several streams"}
	}
	tokens, err := expr.QueryTokens(text)
	if err != nil {
		return nil, &expr.Error{Message: "the query cannot be read: " + err.Error(), Fix: "write it in UTF-8"}
	}
	q := &Query{text: text, tokens: tokens}
	if mistake := q.checkParentheses(); mistake != nil {
		return nil, mistake
	}
	lex, _ := lexer.Upgrade(&tokenList{tokens}) // a list cannot fail
	statement, err := parsers().statement.ParseFromLexer(lex)
	if err != nil {
		return nil, q.syntaxError(err)
	}
	q.syntax = statement.Query
	return q, nil
}

// CutStatement cuts a text after its first semicolon that is in no quote or comment.
func CutStatement(text string) (statement, rest string, found bool) {
	tokens, _ := expr.QueryTokens(text)
	for _, t := range tokens {
		if isUnclosed(t) {
			break
		}
		if t.Value == ";" {
			return text[:t.Pos.Offset], text[t.Pos.Offset+1:], true
		}
	}
	return text, "", false
}

// OnOneLine returns a query without its comments and line breaks.
func OnOneLine(text string) string {
	tokens, _ := expr.QueryTokens(text)
	var line strings.Builder
	end := 0
	for _, t := range tokens {
		if t.Pos.Offset > end && end > 0 && !t.EOF() {
			line.WriteString(" ")
		}
		line.WriteString(strings.ReplaceAll(t.Value, "\n", " "))
		end = t.Pos.Offset + len(t.Value)
	}
	return line.String()
}

// IsBlank reports whether a text has nothing but white space and comments.
func IsBlank(text string) bool {
	tokens, _ := expr.QueryTokens(text)
	return len(tokens) == 1
}

// isUnclosed is for the start of a quote or a comment, which is a token by itself only if that has no end.
func isUnclosed(t lexer.Token) bool { return slices.Contains([]string{"'", `"`, "`", "/*"}, t.Value) }

type tokenList struct{ rest []lexer.Token }

// Next implements lexer.Lexer.
func (l *tokenList) Next() (lexer.Token, error) {
	next := l.rest[0]
	l.rest = l.rest[1:]
	return next, nil
}

func (q *Query) checkParentheses() *expr.Error {
	var open []int
	for _, t := range q.tokens {
		switch {
		case t.Value == "(" && len(open) == maxDepth:
			fault := fmt.Sprintf("the query has more than %d levels of parentheses", maxDepth)
			return &expr.Error{Offset: t.Pos.Offset, Message: fault, Fix: "name the inner parts with WITH"}
		case t.Value == "(":
			open = append(open, t.Pos.Offset)
		case t.Value == ")" && len(open) == 0:
			return &expr.Error{Offset: t.Pos.Offset, Message: "this parenthesis closes none", Fix: "remove it"}
		case t.Value == ")":
			open = open[:len(open)-1]
		case isUnclosed(t):
			return &expr.Error{Offset: t.Pos.Offset, Message: "this " + t.Value + " is never closed", Fix: "close it"}
		}
	}
	if len(open) > 0 {
		return &expr.Error{Offset: open[len(open)-1], Message: "this parenthesis is never closed", Fix: "close it"}
	}
	return nil
}

func (q *Query) syntaxError(err error) *expr.Error {
	offset := len(q.text)
	if positioned, ok := errors.AsType[participle.Error](err); ok {
		offset = positioned.Position().Offset
	}
	at := q.tokenAt(offset)
	if refusal := q.refusalAt(at); refusal != nil {
		return refusal
	}
	t := q.tokens[at]
	e := &expr.Error{
		Offset:  t.Pos.Offset,
		Message: fmt.Sprintf("unexpected %.60s", t.Value),
		Fix:     expr.AdviceFor(t.Value),
	}
	hasFrom := slices.ContainsFunc(q.tokens, func(t lexer.Token) bool { return expr.IsKeyword(t, "from") })
	switch previous := q.word(at - 1); {
	case at == 0:
		e.Fix = "begin the query with SELECT or WITH"
		if t.EOF() {
			e.Message = "the query is empty"
		}
	case t.EOF() && !hasFrom:
		e.Message, e.Fix = "the query has no FROM", "name the source, table or stream that it reads"
	case t.EOF():
		e.Message, e.Fix = "the query ends too early", "complete it"
	case previous == ";":
		e.Message, e.Fix = "a stream has one query", "give the next one a stream of its own"
	case (t.Value == "-" || t.Value == ".") && slices.Contains([]string{"from", "join", "table"}, q.word(at-2)):
		e.Fix = `quote a name that holds a dash or a dot, as in "user-events"`
	case previous == "," && expr.IsKeyword(t, "from"):
		e.Fix = `remove the comma before it, or quote a field of that name: "from"`
	case expr.IsKind(t, "Keyword"):
		e.Fix = fmt.Sprintf("look for what is missing before it, or quote a field of that name: %q", t.Value)
	case e.Fix == "" || t.Value == "*":
		e.Fix = "look for a missing comma, operator or keyword before it; docs/sql.md has the syntax"
	}
	if t.EOF() && at > 0 {
		e.Offset = q.tokens[at-1].Pos.Offset
	}
	return e
}

func (q *Query) tokenAt(offset int) int {
	i, _ := slices.BinarySearchFunc(
		q.tokens,
		offset,
		func(t lexer.Token, offset int) int { return t.Pos.Offset - offset },
	)
	return min(i, len(q.tokens)-1)
}

// word returns a token in lower case, or "" if there is none.
func (q *Query) word(i int) string {
	if i < 0 || i >= len(q.tokens) {
		return ""
	}
	return strings.ToLower(q.tokens[i].Value)
}

// nameAt returns a name of one or more parts, as it is written.
func (q *Query) nameAt(offset int) string {
	i := q.tokenAt(offset)
	name := q.tokens[i].Value
	for ; q.word(i+1) == "."; i += 2 {
		name += "." + q.tokens[i+2].Value
	}
	return name
}

// Reference is a place where a query names a source, table or stream.
type Reference struct {
	Name   string
	Offset int
	// Time is the column of the DESCRIPTOR, if windows read the input itself.
	Time string
}

// Inputs lists what the query reads, in the order of its text.
func (q *Query) Inputs() []Reference {
	var r references
	r.inQuery(q.syntax, nil)
	return r
}

type references []Reference

// inQuery takes the names that WITH has given so far.
func (r *references) inQuery(q *querySyntax, given []string) {
	for _, with := range q.With {
		r.inQuery(with.Query, given)
		given = append(slices.Clip(given), with.Name.text)
	}
	for _, term := range q.terms() {
		if term.Query != nil {
			r.inQuery(term.Query, given)
			continue
		}
		r.inFrom(term.Select.From, given)
		if where := term.Select.Where; where != nil {
			for _, offset := range slices.Sorted(maps.Keys(where.subqueries)) {
				r.inQuery(where.subqueries[offset], given)
			}
		}
	}
}

func (r *references) inFrom(from *fromSyntax, given []string) {
	tables := []*tableSyntax{from.First}
	for _, join := range from.Joins {
		tables = append(tables, join.Table)
	}
	for _, t := range tables {
		named, query := t.Name, t.Query
		time := ""
		if t.Windows != nil {
			named, query, time = t.Windows.Table, t.Windows.Query, t.Windows.Time.text
		}
		switch {
		case query != nil:
			r.inQuery(query, given)
		case t.Joined != nil:
			r.inFrom(t.Joined, given)
		case named != nil && lastNamed(given, named.text) < 0:
			*r = append(*r, Reference{Name: named.text, Offset: named.offset, Time: time})
		}
	}
}

func (q *querySyntax) terms() []*termSyntax {
	terms := []*termSyntax{q.First}
	for _, union := range q.Unions {
		terms = append(terms, union.Term)
	}
	return terms
}

// lastNamed finds one of the query's own names, in whatever case it is written.
func lastNamed(names []string, name string) int {
	found := -1
	for i, other := range names {
		if other == name || strings.EqualFold(other, name) && (found < 0 || names[found] != name) {
			found = i
		}
	}
	return found
}
