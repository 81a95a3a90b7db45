package expr

import (
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar, from the loosest binding to the tightest.

type namedSyntax struct {
	Expr  *orSyntax `parser:"@@"`
	Alias *string   `parser:"('as' @(Ident | Quoted))?"`
}

type orSyntax struct {
	Terms []*andSyntax `parser:"@@ ('or' @@)*"`
}

type andSyntax struct {
	Terms []*notSyntax `parser:"@@ ('and' @@)*"`
}

type notSyntax struct {
	Pos   lexer.Position
	Nots  []string      `parser:"@'not'*"`
	Left  *chainSyntax  `parser:"@@"`
	Tests []*testSyntax `parser:"@@*"`
}

type testSyntax struct {
	Operator string          `parser:"( @('=' | '!=' | '<>' | '<=' | '>=' | '<' | '>')"`
	Right    *chainSyntax    `parser:"  @@"`
	Is       *isSyntax       `parser:"| 'is' @@"`
	Not      bool            `parser:"| @'not'?"`
	InQuery  *subquerySyntax `parser:"  ( 'in' ( @@"`
	In       []*orSyntax     `parser:"         | '(' @@ (',' @@)* ')' )"`
	Low      *chainSyntax    `parser:"  | 'between' @@"`
	High     *chainSyntax    `parser:"    'and' @@"`
	Like     string          `parser:"  | @('like' | 'ilike')"`
	Pattern  *chainSyntax    `parser:"    @@ ) )"`
}

type isSyntax struct {
	Not          bool         `parser:"@'not'?"`
	Constant     string       `parser:"( @('null' | 'true' | 'false')"`
	DistinctFrom *chainSyntax `parser:"| 'distinct' 'from' @@ )"`
}

// chainSyntax is a flat run of arithmetic; lowering applies the precedence.
type chainSyntax struct {
	First *operandSyntax `parser:"@@"`
	Rest  []*linkSyntax  `parser:"@@*"`
}

type linkSyntax struct {
	Operator string         `parser:"@('||' | '+' | '-' | '*' | '/' | '%')"`
	Operand  *operandSyntax `parser:"@@"`
}

type operandSyntax struct {
	Pos     lexer.Position
	Signs   []string       `parser:"@('-' | '+')*"`
	Primary *primarySyntax `parser:"@@"`
	Path    []*stepSyntax  `parser:"@@*"`
}

type stepSyntax struct {
	Pos     lexer.Position
	Member  *string     `parser:"  '.' @(Ident | Keyword | Quoted | '*')"`
	Indexes []*orSyntax `parser:"| '[' (@@ (',' @@)*)? ']'"` // one, but for array[a, b]
}

type primarySyntax struct {
	Pos      lexer.Position
	Number   *string         `parser:"  @Number"`
	Text     *string         `parser:"| @String"`
	Constant *string         `parser:"| @('null' | 'true' | 'false')"`
	Case     *caseSyntax     `parser:"| 'case' @@"`
	Subquery *subquerySyntax `parser:"| @@"`
	Exists   *subquerySyntax `parser:"| (?= 'exists' '(' ('select':Keyword | 'with':Keyword)) 'exists' @@"`
	Time     *string         `parser:"| (?= ('timestamp' | 'date') String) Ident @String"`
	Group    *orSyntax       `parser:"| '(' @@ ')'"`
	Interval *intervalSyntax `parser:"| (?= 'interval' String) 'interval' @@"`
	Extract  *extractSyntax  `parser:"| (?= 'extract' '(' (Ident | String) 'from') 'extract' @@"`
	Name     *string         `parser:"| @(Ident | Quoted)"`
	Call     *callSyntax     `parser:"  @@?"`
}

type intervalSyntax struct {
	Text string       `parser:"@String"`
	Unit intervalUnit `parser:"@@?"`
}

// intervalUnit is the word after the text in the standard's form, interval '10' second.
type intervalUnit struct{ name string }

// Parse implements participle.Parseable.
func (u *intervalUnit) Parse(lex *lexer.PeekingLexer) error {
	name := strings.ToLower(lex.Peek().Value)
	if _, known := intervalUnits[name]; !known {
		return participle.NextMatch
	}
	lex.Next()
	u.name = name
	return nil
}

type extractSyntax struct {
	Field string    `parser:"'(' @(Ident | String)"`
	From  *orSyntax `parser:"'from' @@ ')'"`
}

type caseSyntax struct {
	Subject *orSyntax     `parser:"@@?"`
	Whens   []*whenSyntax `parser:"@@+"`
	Else    *orSyntax     `parser:"('else' @@)? 'end'"`
}

type whenSyntax struct {
	When *orSyntax `parser:"'when' @@"`
	Then *orSyntax `parser:"'then' @@"`
}

type callSyntax struct {
	Star     bool              `parser:"'(' ( @'*'"`
	Distinct bool              `parser:"    | @'distinct'?"`
	Args     []*argumentSyntax `parser:"      @@ (',' @@)* )?"`
	Type     *typeSyntax       `parser:"('as' @@)? ')'"`
	Filter   *orSyntax         `parser:"('filter' '(' 'where' @@ ')')?"`
	Over     *overSyntax       `parser:"@@?"`
}

type argumentSyntax struct {
	Pos       lexer.Position
	Parameter *string   `parser:"((?= (Ident | Quoted) '->') @(Ident | Quoted) '->')?"`
	Value     *orSyntax `parser:"@@"`
}

type typeSyntax struct {
	Name  string   `parser:"@Ident 'precision'?"`
	Sizes []string `parser:"('(' @Number (',' @Number)? ')')?"`
}

// reserved words cannot be bare field names. The other words of the grammar can: `end - start` is fine.
var reserved = []string{"and", "or", "not", "case", "when", "then", "else", "null", "true", "false", "distinct"}

var tokens = sync.OnceValue(func() *lexer.StatefulDefinition { return newLexer("", "", "") })

// newLexer takes further patterns for three kinds of token. Whatever they are, the kinds have the same numbers.
func newLexer(space, quoted, symbol string) *lexer.StatefulDefinition {
	return lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: space + `\s+|--[^\n]*`},
		{Name: "Number", Pattern: `(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`},
		{Name: "Ident", Pattern: `[\pL_][\pL\pN_]*`},
		{Name: "String", Pattern: `'([^']|'')*'`},
		{Name: "Quoted", Pattern: quoted + `"([^"]|"")*"`},
		{Name: "Symbol", Pattern: symbol + `(?s)\|\||<>|!=|<=|>=|==|&&|->|.`},
		{Name: "Keyword", Pattern: `\x00`}, // never lexed: the parser's mapper makes these from Idents
	})
}

var parser = sync.OnceValue(func() *participle.Parser[namedSyntax] {
	keyword := tokens().Symbols()["Keyword"]
	return participle.MustBuild[namedSyntax](
		participle.Lexer(tokens()),
		participle.CaseInsensitive("Ident", "Keyword"),
		participle.UseLookahead(0),
		participle.Map(func(t lexer.Token) (lexer.Token, error) {
			if slices.Contains(reserved, strings.ToLower(t.Value)) {
				t.Type = keyword
			}
			return t, nil
		}, "Ident"),
	)
})
