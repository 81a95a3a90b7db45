package sql

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"weir/internal/lang/expr"
)

// The grammar of a query. Package expr has that of its expressions.

type statementSyntax struct {
	Query *querySyntax `parser:"@@ ';'?"`
}

type querySyntax struct {
	Pos    lexer.Position
	With   []*withSyntax  `parser:"('with' @@ (',' @@)*)?"`
	First  *termSyntax    `parser:"@@"`
	Unions []*unionSyntax `parser:"@@*"`
	Order  []*orderSyntax `parser:"('order' 'by' @@ (',' @@)*)?"`
	Emit   *emitSyntax    `parser:"@@?"`
	Limit  *limitSyntax   `parser:"@@?"`
}

type withSyntax struct {
	Name    name         `parser:"@@"`
	Columns []*name      `parser:"('(' @@ (',' @@)* ')')?"`
	Query   *querySyntax `parser:"'as' '(' @@ ')'"`
}

type termSyntax struct {
	Select *selectSyntax `parser:"  @@"`
	Query  *querySyntax  `parser:"| '(' @@ ')'"`
}

type unionSyntax struct {
	Pos  lexer.Position
	All  bool        `parser:"'union' (@'all' | 'distinct')?"`
	Term *termSyntax `parser:"@@"`
}

type orderSyntax struct {
	Value      expression `parser:"@@"`
	Descending bool       `parser:"(@'desc' | 'asc')?"`
	NullsFirst bool       `parser:"('nulls' (@'first' | 'last'))?"`
}

type emitSyntax struct {
	Pos     lexer.Position
	Changes bool `parser:"'emit' (@'changes' | 'final')"`
}

type limitSyntax struct {
	Pos   lexer.Position
	Count string `parser:"'limit' @Number | 'fetch' ('first' | 'next') @Number ('rows' | 'row') 'only'"`
}

type selectSyntax struct {
	Pos      lexer.Position
	Distinct bool              `parser:"'select' (@'distinct' | (?= 'all' (Ident | Quoted | Number | String | '*')) (?! 'all' 'as') 'all')?"`
	Items    []*itemSyntax     `parser:"@@ (',' @@)*"`
	From     *fromSyntax       `parser:"'from' @@"`
	Window   *ksqlWindowSyntax `parser:"((?= 'window' ('tumbling' | 'hopping' | 'session')) @@)?"`
	Where    *expression       `parser:"('where' @@)?"`
	GroupBy  []*expression     `parser:"('group' 'by' @@ (',' @@)*)?"`
	Having   *expression       `parser:"('having' @@)?"`
	Named    []*namedSyntax    `parser:"('window' @@ (',' @@)*)?"`
	Qualify  *expression       `parser:"('qualify' @@)?"`
}

type itemSyntax struct {
	Star  *starSyntax `parser:"  (?= ((Ident | Quoted) '.')? '*') @@"`
	Value *expression `parser:"| @@"`
	Alias *alias      `parser:"  @@?"`
}

type starSyntax struct {
	Pos    lexer.Position
	Table  *name   `parser:"(@@ '.')? '*'"`
	Except []*name `parser:"('except' '(' @@ (',' @@)* ')')?"`
}

type fromSyntax struct {
	Pos, EndPos lexer.Position
	First       *tableSyntax  `parser:"@@"`
	Joins       []*joinSyntax `parser:"@@*"`
}

type joinSyntax struct {
	Pos    lexer.Position
	Type   string        `parser:"( @',' | (@('inner' | 'cross') | @('left' | 'right' | 'full') 'outer'?)? 'join' )"`
	Table  *tableSyntax  `parser:"@@"`
	Within *withinSyntax `parser:"@@?"`
	On     *expression   `parser:"( 'on' @@"`
	Using  []*name       `parser:"| 'using' '(' @@ (',' @@)* ')' )?"`
}

// withinSyntax is ksqlDB's interval.
type withinSyntax struct {
	Pos    lexer.Position
	Before *durationSyntax `parser:"'within' ( '(' @@"`
	After  *durationSyntax `parser:"           ',' @@ ')'"`
	Both   *durationSyntax `parser:"         | @@ )"`
}

type durationSyntax struct {
	Pos    lexer.Position
	Amount string `parser:"@Number"`
	Unit   string `parser:"@Ident"`
}

type tableSyntax struct {
	Pos     lexer.Position
	Unnest  *unnestSyntax   `parser:"( (?= 'lateral'? 'unnest' '(') @@"`
	Windows *functionSyntax `parser:"| (?= 'table' '(') 'table' '(' @@ ')' | (?= ('tumble' | 'hop' | 'cumulate' | 'session') '(') @@"`
	Ahead   *queryAhead     `parser:"| @@"`
	Query   *querySyntax    `parser:"  '(' @@ ')'"`
	Joined  *fromSyntax     `parser:"| '(' @@ ')'"`
	Name    *name           `parser:"| @@ )"`
	AsOf    *expression     `parser:"('for' 'system_time' 'as' 'of' @@)?"`
	Match   *matchSyntax    `parser:"@@?"`
	Alias   *alias          `parser:"( @@"`
	Columns []*name         `parser:"  ('(' @@ (',' @@)* ')')? )?"`
}

// queryAhead takes no token. It tells a subquery from a join in parentheses, which may begin with one.
type queryAhead struct{}

// Parse implements participle.Parseable.
func (*queryAhead) Parse(lex *lexer.PeekingLexer) error {
	if !enclosesQuery(*lex) {
		return participle.NextMatch
	}
	return nil
}

// afterTerm has what can follow a query in parentheses within another query.
var afterTerm = strings.Fields(") union intersect except order emit limit fetch offset")

func enclosesQuery(lex lexer.PeekingLexer) bool {
	if expr.AtSubquery(lex) {
		return true
	}
	return lex.Next().Value == "(" && enclosesQuery(lex) && expr.SkipParentheses(&lex) == nil &&
		slices.Contains(afterTerm, strings.ToLower(lex.Peek().Value))
}

type unnestSyntax struct {
	Array      expression `parser:"'lateral'? 'unnest' '(' @@ ')'"`
	Ordinality bool       `parser:"('with' @'ordinality')?"`
}

// functionSyntax is a call of one of the table functions for windows.
type functionSyntax struct {
	Pos       lexer.Position
	Name      string            `parser:"@('tumble' | 'hop' | 'cumulate' | 'session') '(' ('data' '=>')?"`
	Query     *querySyntax      `parser:"( (?= 'table'? '(') 'table'? '(' @@ ')'"`
	Table     *name             `parser:"| 'table' @@ )"`
	Per       []*name           `parser:"('partition' 'by' ('(' @@ (',' @@)* ')' | @@ ((?! ',' ('descriptor' | 'timecol')) ',' @@)*))?"`
	Time      name              `parser:"',' ('timecol' '=>')? 'descriptor' '(' @@ ')'"`
	Arguments []*argumentSyntax `parser:"(',' @@)* ')'"`
}

type argumentSyntax struct {
	Name  *name      `parser:"((?= (Ident | Quoted) '=>') @@ '=>')?"`
	Value expression `parser:"@@"`
}

type ksqlWindowSyntax struct {
	Pos     lexer.Position
	Size    *durationSyntax `parser:"'window' ( 'tumbling' '(' 'size' @@"`
	Hopping *durationSyntax `parser:"         | 'hopping' '(' 'size' @@"`
	Advance *durationSyntax `parser:"           ',' 'advance' 'by' @@"`
	Gap     *durationSyntax `parser:"         | 'session' '(' @@ ) ')'"`
}

type namedSyntax struct {
	Name name        `parser:"@@ 'as'"`
	Over *overSyntax `parser:"@@"`
}

type overSyntax struct {
	Pos   lexer.Position
	Name  *name          `parser:"  @@"`
	Per   []*expression  `parser:"| '(' ('partition' 'by' @@ (',' @@)*)?"`
	Order []*orderSyntax `parser:"      ('order' 'by' @@ (',' @@)*)?"`
	Frame *frameSyntax   `parser:"      @@? ')'"`
}

type frameSyntax struct {
	Pos   lexer.Position
	Rows  bool        `parser:"(@'rows' | 'range')"`
	Start *edgeSyntax `parser:"( 'between' @@"`
	End   *edgeSyntax `parser:"  'and' @@"`
	Only  *edgeSyntax `parser:"| @@ )"`
}

type edgeSyntax struct {
	Pos       lexer.Position
	Current   bool        `parser:"  @'current' 'row'"`
	Amount    *expression `parser:"| ('unbounded' | @@)"`
	Following bool        `parser:"  ('preceding' | @'following')"`
}

type matchSyntax struct {
	Pos      lexer.Position
	Per      []*expression    `parser:"'match_recognize' '(' ('partition' 'by' @@ (',' @@)*)?"`
	Order    []*orderSyntax   `parser:"('order' 'by' @@ (',' @@)*)?"`
	Measures []*measureSyntax `parser:"('measures' @@ (',' @@)*)? ('one' 'row' 'per' 'match')?"`
	NextRow  bool             `parser:"('after' 'match' 'skip' ('past' 'last' 'row' | 'to' @'next' 'row'))?"`
	Pattern  enclosed         `parser:"'pattern' @@"`
	Within   *expression      `parser:"('within' @@)?"`
	Define   []*defineSyntax  `parser:"('define' @@ (',' @@)*)? ')'"`
}

type measureSyntax struct {
	Value expression `parser:"@@"`
	Name  name       `parser:"'as' @@"`
}

type defineSyntax struct {
	Name      name       `parser:"@@"`
	Condition expression `parser:"'as' @@"`
}

type name struct {
	text   string
	offset int
	quoted bool
}

// Parse implements participle.Parseable.
func (n *name) Parse(lex *lexer.PeekingLexer) error {
	t := *lex.Peek()
	if !expr.IsKind(t, "Ident") && !expr.IsKind(t, "Quoted") {
		return participle.NextMatch
	}
	lex.Next()
	*n = name{text: expr.NameOf(t), offset: t.Pos.Offset, quoted: expr.IsKind(t, "Quoted")}
	return nil
}

// clauseWords may be aliases only after AS, as they could begin what follows one.
var clauseWords = strings.Fields(
	`cross emit except fetch for full grace group having inner intersect into join left limit
	match_recognize natural offset on order outer partition qualify right union using window with within
	semi anti asof lateral tablesample`,
)

type alias struct{ name }

// Parse implements participle.Parseable.
func (a *alias) Parse(lex *lexer.PeekingLexer) error {
	word := strings.ToLower(lex.Peek().Value)
	if slices.Contains(clauseWords, word) {
		return participle.NextMatch
	}
	if word != "as" {
		return a.name.Parse(lex)
	}
	lex.Next()
	if a.name.Parse(lex) != nil {
		return participle.Errorf(lex.Peek().Pos, "expected a name")
	}
	return nil
}

// enclosed is the text between two parentheses, which another parser reads.
type enclosed struct{ start, end int }

// Parse implements participle.Parseable.
func (e *enclosed) Parse(lex *lexer.PeekingLexer) error {
	first := lex.RawCursor()
	if lex.Peek().Value != "(" {
		return participle.NextMatch
	}
	if err := expr.SkipParentheses(lex); err != nil {
		return err
	}
	tokens := lex.Range(first, lex.RawCursor())
	*e = enclosed{start: tokens[0].Pos.Offset + 1, end: tokens[len(tokens)-1].Pos.Offset}
	return nil
}

// expression has the clauses that package expr steps over, by their offsets.
type expression struct {
	syntax     expr.Syntax
	offset     int
	subqueries map[int]*querySyntax
	overs      map[int]*overSyntax
}

// Parse implements participle.Parseable.
func (e *expression) Parse(lex *lexer.PeekingLexer) (err error) {
	again := *lex
	*e = expression{offset: lex.Peek().Pos.Offset, subqueries: map[int]*querySyntax{}, overs: map[int]*overSyntax{}}
	e.syntax, err = expr.ParseTokens(lex)
	for err == nil && again.Cursor() < lex.Cursor() {
		err = e.parseClause(&again)
	}
	return err
}

// parseClause takes a subquery, an OVER clause, or else one token.
func (e *expression) parseClause(lex *lexer.PeekingLexer) (err error) {
	isSubquery := expr.AtSubquery(*lex)
	t := *lex.Next()
	switch {
	case isSubquery:
		e.subqueries[t.Pos.Offset], err = parsers().query.ParseFromLexer(lex, participle.AllowTrailing(true))
		if err == nil && lex.Peek().Value != ")" {
			err = participle.Errorf(lex.Peek().Pos, "expected the subquery's end")
		}
	case expr.IsKeyword(t, "over"):
		e.overs[t.Pos.Offset], err = parsers().over.ParseFromLexer(lex, participle.AllowTrailing(true))
	}
	return err
}
