package expr

import (
	"fmt"
	"slices"
	"strings"

	"weir/internal/data/row"
)

// lowering turns the grammar's tree into Nodes.
type lowering struct {
	Scope
	errs       []*Error
	intervals  map[*Node]bool // the nodes whose value is an interval
	parameters []string       // of the lambdas around, from the nearest
	// outOfReach is how many of those lambdas are around the aggregate that is being lowered.
	outOfReach int
}

func (l *lowering) fail(offset int, message, fix string) *Node {
	l.errs = append(l.errs, &Error{Offset: offset, Message: message, Fix: fix})
	return &Node{Offset: offset}
}

func call(name string, args ...*Node) *Node {
	return &Node{Kind: Call, Name: name, Args: args, Offset: args[0].Offset}
}

func negatedIf(not bool, n *Node) *Node {
	if not {
		return call("not", n)
	}
	return n
}

func joined[S any](operator string, terms []S, lower func(S) *Node) *Node {
	n := lower(terms[0])
	for _, term := range terms[1:] {
		n = call(operator, n, lower(term))
	}
	return n
}

func (l *lowering) or(s *orSyntax) *Node   { return joined("or", s.Terms, l.and) }
func (l *lowering) and(s *andSyntax) *Node { return joined("and", s.Terms, l.not) }

func (l *lowering) list(items []*orSyntax) []*Node {
	nodes := make([]*Node, len(items))
	for i, item := range items {
		nodes[i] = l.or(item)
	}
	return nodes
}

func (l *lowering) not(s *notSyntax) *Node {
	n := l.chain(s.Left)
	for i, test := range s.Tests {
		if i > 0 && test.Is == nil {
			return l.fail(s.Pos.Offset, "comparisons cannot be chained", "join them with and, or use between")
		}
		n = l.test(n, test)
	}
	for range s.Nots {
		n = call("not", n)
	}
	return n
}

func (l *lowering) test(left *Node, s *testSyntax) *Node {
	switch {
	case s.Right != nil:
		return call(strings.Replace(s.Operator, "<>", "!=", 1), left, l.chain(s.Right))
	case s.Is != nil && s.Is.DistinctFrom != nil:
		return negatedIf(!s.Is.Not, call("is", left, l.chain(s.Is.DistinctFrom)))
	case s.Is != nil:
		return negatedIf(s.Is.Not, call("is", left, constant(s.Is.Constant, left.Offset)))
	case s.Low != nil:
		return negatedIf(s.Not, call("between", left, l.chain(s.Low), l.chain(s.High)))
	case s.InQuery != nil:
		return negatedIf(s.Not, s.InQuery.node(In, left))
	case s.Pattern != nil:
		return negatedIf(s.Not, call(strings.ToLower(s.Like), left, l.chain(s.Pattern)))
	}
	return negatedIf(s.Not, call("in", append([]*Node{left}, l.list(s.In)...)...))
}

var precedence = map[string]int{"||": 1, "+": 2, "-": 2, "*": 3, "/": 3, "%": 3}

func (l *lowering) chain(s *chainSyntax) *Node {
	rest := s.Rest
	var climb func(left *Node, least int) *Node
	climb = func(left *Node, least int) *Node {
		for len(rest) > 0 && precedence[rest[0].Operator] >= least {
			link := rest[0]
			rest = rest[1:]
			left = l.arithmetic(link.Operator, left, climb(l.operand(link.Operand), precedence[link.Operator]+1))
		}
		return left
	}
	return climb(l.operand(s.First), 1)
}

func (l *lowering) operand(s *operandSyntax) *Node {
	n := l.primary(s.Primary)
	for i, step := range s.Path {
		switch {
		case step.Member != nil && *step.Member == AllRows:
			n = l.allRows(n, step.Pos.Offset+1)
		case step.Member != nil:
			n = &Node{Kind: Member, Name: unquoteName(*step.Member), Args: []*Node{n}, Offset: n.Offset}
		case len(step.Indexes) == 1:
			n = call("[]", n, l.or(step.Indexes[0]))
		case i == 0 && s.Primary.isWord("array"):
			n = &Node{Kind: Call, Name: "list_value", Args: l.list(step.Indexes), Offset: n.Offset}
		default:
			n = l.fail(step.Pos.Offset, "brackets take one index", "write a[0], or array[a, b] for an array")
		}
	}
	for _, sign := range s.Signs {
		n = l.signed(sign, n, s.Pos.Offset)
	}
	return n
}

func (s *primarySyntax) isWord(word string) bool {
	return s.Name != nil && s.Call == nil && strings.EqualFold(*s.Name, word)
}

func constant(word string, offset int) *Node {
	return &Node{Value: row.FromJSON(strings.ToLower(word)), Offset: offset}
}

func (l *lowering) primary(s *primarySyntax) *Node {
	offset := s.Pos.Offset
	switch {
	case s.Number != nil:
		v, ok := row.ParseNumber(*s.Number)
		if !ok {
			return l.fail(offset, fmt.Sprintf("the number has more than %d digits", row.MaxDigits), "use a smaller one")
		}
		return &Node{Value: v, Offset: offset}
	case s.Text != nil:
		return &Node{Value: row.Text(unquote(*s.Text)), Offset: offset}
	case s.Constant != nil:
		return constant(*s.Constant, offset)
	case s.Case != nil:
		return l.caseWhen(s.Case, offset)
	case s.Subquery != nil:
		return s.Subquery.node("")
	case s.Exists != nil:
		return s.Exists.node(Exists)
	case s.Time != nil:
		return l.timeLiteral(unquote(*s.Time), offset)
	case s.Group != nil:
		return l.or(s.Group)
	case s.Interval != nil:
		return l.interval(s.Interval, offset)
	case s.Extract != nil:
		field := &Node{Value: row.Text(strings.ToLower(strings.Trim(s.Extract.Field, "'"))), Offset: offset}
		return l.extract(field, l.or(s.Extract.From))
	case s.Call != nil && s.Call.Over != nil:
		return l.windowed(s)
	case s.Call != nil && l.Functions[unquoteName(*s.Name)] != nil:
		return l.userCall(unquoteName(*s.Name), s.Call, offset)
	case s.Call != nil:
		return l.function(strings.ToLower(*s.Name), s.Call, offset)
	}
	return l.name(*s.Name, offset)
}

func (l *lowering) timeLiteral(text string, offset int) *Node {
	if _, err := toTime(row.Text(text)); err != nil {
		return l.fail(offset, err.Error(), "write timestamp '2026-03-02 10:00:00'")
	}
	return call("cast timestamp", &Node{Value: row.Text(text), Offset: offset})
}

func (l *lowering) name(spelled string, offset int) *Node {
	name := unquoteName(spelled)
	switch outward := slices.Index(l.parameters, name); {
	case outward >= len(l.parameters)-l.outOfReach:
		return l.fail(
			offset,
			"an aggregate cannot use "+name+", the parameter of a lambda around it, and nor can lag or prev",
			"use array_sum or the like, or put the lambda inside the aggregate",
		)
	case outward >= 0:
		return &Node{Kind: Parameter, outward: outward, Offset: offset}
	case IsFact(spelled):
		return &Node{Kind: Fact, Name: name, Offset: offset}
	}
	return &Node{Kind: Field, Name: name, Offset: offset}
}

// caseWhen gives case(condition, result, ..., otherwise), or
// case of(subject, candidate, result, ..., otherwise).
func (l *lowering) caseWhen(s *caseSyntax, offset int) *Node {
	n := &Node{Kind: Call, Name: "case", Offset: offset}
	if s.Subject != nil {
		n.Name = "case of"
		n.Args = []*Node{l.or(s.Subject)}
	}
	for _, when := range s.Whens {
		n.Args = append(n.Args, l.or(when.When), l.or(when.Then))
	}
	otherwise := &Node{Offset: offset}
	if s.Else != nil {
		otherwise = l.or(s.Else)
	}
	n.Args = append(n.Args, otherwise)
	return n
}

func (l *lowering) function(name string, s *callSyntax, offset int) *Node {
	f := functions[name]
	aggregate := f != nil && f.isAggregate()
	switch {
	case name == "cast" || name == "try_cast":
		return l.cast(name, s, offset)
	case s.Type != nil:
		return l.fail(offset, "`as` and cast go together", "write cast(x as number)")
	case name == "match_rowtime" && l.Match && len(s.Args) == 0:
		return &Node{Kind: Fact, Name: "_time", Offset: offset}
	case name == "interval":
		return l.fail(offset, "interval is not a function", "write interval '90 minutes', or n * interval '1 minute'")
	case operators[name] != nil:
		return l.fail(offset, name+" is an operator, not a function", "write x "+name+" ...")
	case name == "count" && !s.Star && len(s.Args) == 0:
		return l.fail(offset, "count needs an argument", "write count(*) or count(x)")
	case s.Star && name != "count":
		return l.fail(offset, "only count takes *", "name a field")
	case f != nil && !aggregate && (s.Distinct || s.Filter != nil):
		return l.fail(offset, name+" is not an aggregate, so it takes no distinct or filter", "remove it")
	case l.navigates(name, s):
		return l.navigation(name, s, offset)
	case aggregate:
		return l.aggregate(f.name(), s, offset)
	case f != nil:
		name = f.name()
	}
	return &Node{Kind: Call, Name: name, Args: l.arguments(name, s.Args), Offset: offset}
}

func (l *lowering) aggregate(name string, s *callSyntax, offset int) *Node {
	before := l.outOfReach
	l.outOfReach = len(l.parameters)
	n := &Node{Kind: Aggregate, Name: name, Args: l.arguments(name, s.Args), Distinct: s.Distinct, Offset: offset}
	if s.Filter != nil {
		n.Filter = l.or(s.Filter)
	}
	l.outOfReach = before
	return n
}

func (l *lowering) arguments(name string, items []*argumentSyntax) []*Node {
	f := functions[name]
	unknown := f == nil && name != "cast" // that is reported by itself
	nodes := make([]*Node, len(items))
	for i, item := range items {
		switch {
		case item.Parameter == nil:
			nodes[i] = l.or(item.Value)
		case unknown || f != nil && f.takesLambda() && i == 1:
			nodes[i] = l.lambda(item)
		default:
			nodes[i] = l.fail(item.Pos.Offset, name+" takes no lambda here", fixes["->"])
		}
	}
	return nodes
}

func (l *lowering) lambda(s *argumentSyntax) *Node {
	around := l.parameters
	l.parameters = append([]string{unquoteName(*s.Parameter)}, around...)
	body := l.or(s.Value)
	l.parameters = around
	return &Node{Kind: Lambda, Name: "->", Args: []*Node{body}, Offset: s.Pos.Offset}
}
