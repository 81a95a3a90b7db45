package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/participle/v2"
)

// MaxLength bounds an expression's text, and with it the depth of every recursion over it.
const MaxLength = 16 << 10

// Parse returns the expression, or its mistakes.
func Parse(text string) (*Node, []*Error) { return Scope{}.Parse(text) }

// Parse is the function of that name, in a scope.
func (s Scope) Parse(text string) (*Node, []*Error) {
	n, alias, errs := s.ParseNamed(text)
	if alias != "" {
		return nil, append(errs, &Error{Message: "`as` has no meaning here", Fix: "remove `as " + alias + "`"})
	}
	return n, errs
}

// ParseNamed is Parse for `expression [as name]`.
func (s Scope) ParseNamed(text string) (n *Node, alias string, errs []*Error) {
	if len(text) > MaxLength {
		return nil, "", []*Error{
			{
				Message: fmt.Sprintf("the expression is longer than %d bytes", MaxLength),
				Fix:     "split it over chained streams",
			},
		}
	}
	syntax, err := parser().ParseString("", text)
	if err != nil {
		return nil, "", []*Error{syntaxError(text, err)}
	}
	n, errs = s.Check(Syntax{syntax.Expr})
	if len(errs) > 0 {
		return nil, "", errs
	}
	if syntax.Alias != nil {
		alias = unquoteName(*syntax.Alias)
	}
	return n, alias, nil
}

// fixes has advice for what people bring from other languages.
var fixes = map[string]string{
	"==":     "compare with a single =",
	"&&":     "write and",
	"!":      "write not",
	"'":      "close the text with another '",
	`"`:      `close the name with another "`,
	"`":      `quote a name as "odd name"`,
	":":      "convert with cast(x as number)",
	"$":      `quote a name that holds a $, as in "$id"`,
	"@":      `quote a name that holds an @, as in "@timestamp"`,
	"“":      "use straight quotes",
	"‘":      "use straight quotes",
	"–":      "use a plain minus sign",
	"−":      "use a plain minus sign",
	"\u00a0": "that is a no-break space; use a plain one",
	"->":     "write a member as a.name; a lambda has one parameter, as in array_transform(a, x -> x + 1)",
	"[":      "write an array as array[a, b] or list_value(a)",
	"^":      "write power(x, y)",
	"~":      "write regexp_like(text, pattern)",
	"*":      "* stands alone in a select's list, as '*'; name an object's members one by one",
}

func syntaxError(text string, err error) *Error {
	offset := 0
	if positioned, ok := errors.AsType[participle.Error](err); ok {
		offset = min(positioned.Position().Offset, len(text))
	}
	token := ""
	if rest, err := parser().Lex("", strings.NewReader(text[offset:])); err == nil && len(rest) > 0 {
		token = rest[0].Value
	}
	e := &Error{Offset: offset, Message: fmt.Sprintf("unexpected %s in `%s`", token, text), Fix: fixes[token]}
	if token == "" {
		e.Message = fmt.Sprintf("`%s` ends too early", text)
	}
	switch {
	case e.Fix != "":
	case strings.Count(text, "(") > strings.Count(text, ")"):
		e.Fix = "close the parenthesis; inside { } or [ ], put an expression that holds a comma in quotes"
	case token == "" && strings.Contains(strings.ToLower(text), "case "):
		e.Fix = "finish it as case when ... then ... end"
	case token == "":
		e.Fix = "complete the expression"
	default:
		e.Fix = `look for a missing operator; text is 'quoted' and an odd name is "quoted"`
	}
	return e
}

func unquote(s string) string {
	return strings.ReplaceAll(s[1:len(s)-1], s[:1]+s[:1], s[:1])
}

func unquoteName(s string) string {
	if s[0] == '"' || s[0] == '`' {
		return unquote(s)
	}
	return s
}
