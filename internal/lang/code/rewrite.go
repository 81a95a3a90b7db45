package code

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"weir/internal/data/row"
)

// rewriter turns `a < b` into a call of operators.go, and `0.1` into the name of a decimal. Positions stay.
type rewriter struct {
	predeclared starlark.StringDict
	mistakes    []Mistake
	temporaries int
}

func (r *rewriter) refuse(at syntax.Position, message, fix string) {
	r.mistakes = append(r.mistakes, Mistake{Line: int(at.Line), Column: int(at.Col), Message: message, Fix: fix})
}

func (r *rewriter) statements(block []syntax.Stmt) (rewritten []syntax.Stmt) {
	for _, statement := range block {
		switch s := statement.(type) {
		case *syntax.AssignStmt:
			rewritten = append(rewritten, r.assignment(s)...)
		case *syntax.DefStmt:
			r.arguments(s.Params)
			s.Body = r.statements(s.Body)
		case *syntax.ExprStmt:
			r.rewrite(&s.X)
		case *syntax.IfStmt:
			r.rewrite(&s.Cond)
			s.True = r.statements(s.True)
			s.False = r.statements(s.False)
		case *syntax.ForStmt:
			r.target(s.Vars)
			r.rewrite(&s.X)
			s.Body = r.statements(s.Body)
		case *syntax.WhileStmt:
			r.rewrite(&s.Cond)
			s.Body = r.statements(s.Body)
		case *syntax.ReturnStmt:
			r.rewrite(&s.Result)
		case *syntax.LoadStmt:
			r.refuse(s.Load, "load reaches no file", "put all the functions in this one")
		}
		rewritten = append(rewritten, statement)
	}
	return rewritten
}

// assignment makes `a[k] += b` a plain one. It returns the statements that must come first, so that a and k are
// evaluated once.
func (r *rewriter) assignment(s *syntax.AssignStmt) (before []syntax.Stmt) {
	r.target(s.LHS)
	r.rewrite(&s.RHS)
	if s.Op == syntax.EQ {
		return nil
	}
	op := s.Op - syntax.PLUS_EQ + syntax.PLUS
	if isPlain(op, s.RHS) {
		return nil
	}
	keep := func(value *syntax.Expr) syntax.Expr {
		r.temporaries++
		name := fmt.Sprint(hiddenPrefix, "kept ", r.temporaries)
		before = append(
			before,
			&syntax.AssignStmt{OpPos: s.OpPos, Op: syntax.EQ, LHS: named(name, s.OpPos), RHS: *value},
		)
		*value = named(name, s.OpPos)
		return named(name, s.OpPos)
	}
	var former syntax.Expr
	switch target := unwrapped(s.LHS).(type) {
	case *syntax.Ident:
		former = named(target.Name, target.NamePos)
	case *syntax.IndexExpr:
		former = &syntax.IndexExpr{X: keep(&target.X), Lbrack: target.Lbrack, Y: keep(&target.Y), Rbrack: target.Rbrack}
	default: // the library refuses it
		return nil
	}
	if slices.Contains(binaryOperators, s.Op) {
		op = s.Op
	}
	s.RHS = hiddenCall(operatorName(op), s.OpPos, former, s.RHS)
	s.Op = syntax.EQ
	return before
}

func unwrapped(e syntax.Expr) syntax.Expr {
	if wrapped, is := e.(*syntax.ParenExpr); is {
		return unwrapped(wrapped.X)
	}
	return e
}

// target rewrites what is evaluated on the left of an assignment.
func (r *rewriter) target(e syntax.Expr) {
	var parts []syntax.Expr
	switch e := unwrapped(e).(type) {
	case *syntax.IndexExpr:
		r.rewrite(&e.X)
		r.key(&e.Y)
	case *syntax.DotExpr:
		r.rewrite(&e.X)
	case *syntax.TupleExpr:
		parts = e.List
	case *syntax.ListExpr:
		parts = e.List
	}
	for _, part := range parts {
		r.target(part)
	}
}

func (r *rewriter) rewrite(places ...*syntax.Expr) {
	for _, place := range places {
		*place = r.expression(*place)
	}
}

func (r *rewriter) rewriteAll(list []syntax.Expr) {
	for i := range list {
		r.rewrite(&list[i])
	}
}

func (r *rewriter) expression(given syntax.Expr) syntax.Expr {
	switch e := given.(type) {
	case *syntax.Literal:
		return r.literal(e)
	case *syntax.BinaryExpr:
		r.rewrite(&e.X, &e.Y)
		if slices.Contains(binaryOperators, e.Op) && !isPlain(e.Op, e.Y) {
			return hiddenCall(operatorName(e.Op), e.OpPos, e.X, e.Y)
		}
	case *syntax.DotExpr:
		r.rewrite(&e.X)
		name := &syntax.Literal{Token: syntax.STRING, TokenPos: e.Dot, Value: e.Name.Name}
		return hiddenCall(memberName, e.Dot, e.X, name)
	case *syntax.SliceExpr:
		r.rewrite(&e.X, &e.Lo, &e.Hi, &e.Step)
		return hiddenCall(spendName, e.Lbrack, e)
	case *syntax.IndexExpr:
		r.target(e)
	case *syntax.DictEntry:
		r.key(&e.Key)
		r.rewrite(&e.Value)
	case *syntax.CallExpr:
		r.rewrite(&e.Fn)
		r.arguments(e.Args)
		spendOnStarred(e.Args)
	case *syntax.LambdaExpr:
		r.arguments(e.Params)
		r.rewrite(&e.Body)
	case *syntax.Comprehension:
		r.comprehension(e)
	case *syntax.CondExpr:
		r.rewrite(&e.Cond, &e.True, &e.False)
	case *syntax.ParenExpr:
		r.rewrite(&e.X)
	case *syntax.UnaryExpr:
		r.rewrite(&e.X)
	case *syntax.DictExpr:
		r.rewriteAll(e.List)
	case *syntax.ListExpr:
		r.rewriteAll(e.List)
	case *syntax.TupleExpr:
		r.rewriteAll(e.List)
	}
	return given
}

func (r *rewriter) literal(e *syntax.Literal) syntax.Expr {
	switch {
	case e.Token == syntax.INT && len(e.Raw) > row.MaxDigits:
	case e.Token != syntax.FLOAT:
		return e
	default:
		if number, fits := row.ParseNumber(e.Raw); fits {
			r.predeclared[hiddenPrefix+e.Raw] = decimal{number}
			return named(hiddenPrefix+e.Raw, e.TokenPos)
		}
	}
	r.refuse(e.TokenPos, fmt.Sprintf("the number has more than %d digits", row.MaxDigits), "use a smaller one")
	return e
}

func (r *rewriter) comprehension(e *syntax.Comprehension) {
	r.rewrite(&e.Body)
	for _, clause := range e.Clauses {
		switch clause := clause.(type) {
		case *syntax.ForClause:
			r.target(clause.Vars)
			r.rewrite(&clause.X)
		case *syntax.IfClause:
			r.rewrite(&clause.Cond)
		}
	}
}

// arguments takes those of a call, or parameters. In `name=value` the name is no expression.
func (r *rewriter) arguments(list []syntax.Expr) {
	for i, argument := range list {
		if pair, is := argument.(*syntax.BinaryExpr); is && pair.Op == syntax.EQ {
			r.rewrite(&pair.Y)
		} else {
			r.rewrite(&list[i])
		}
	}
}

func spendOnStarred(arguments []syntax.Expr) {
	for _, argument := range arguments {
		if starred, is := argument.(*syntax.UnaryExpr); is &&
			(starred.Op == syntax.STAR || starred.Op == syntax.STARSTAR) {
			starred.X = hiddenCall(spendName, starred.OpPos, starred.X)
		}
	}
}

func (r *rewriter) key(place *syntax.Expr) {
	r.rewrite(place)
	if _, isLiteral := (*place).(*syntax.Literal); !isLiteral {
		*place = hiddenCall(keyName, syntax.Start(*place), *place)
	}
}

// isPlain reports whether the library's own operator is right and quick with this on its right.
func isPlain(op syntax.Token, right syntax.Expr) bool {
	literal, is := right.(*syntax.Literal)
	switch op {
	case syntax.PLUS, syntax.MINUS, syntax.SLASHSLASH:
		return is && literal.Token == syntax.INT
	case syntax.EQL, syntax.NEQ:
		return is && literal.Token == syntax.STRING
	default:
		return false
	}
}

func named(name string, at syntax.Position) *syntax.Ident {
	return &syntax.Ident{NamePos: at, Name: name}
}

func hiddenCall(name string, at syntax.Position, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: named(name, at), Lparen: at, Args: args, Rparen: at}
}
