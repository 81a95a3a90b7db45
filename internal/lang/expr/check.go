package expr

import (
	"fmt"
	"maps"
	"slices"

	"weir/internal/base/suggest"
	"weir/internal/data/row"
)

// check finds the mistakes that do not depend on where an expression stands.
func (s Scope) check(root *Node) (errs []*Error) {
	root.Walk(func(n *Node) bool {
		if n.Kind == Windowed { // its arguments may be the aggregates of a GROUP BY
			call := n.WithoutOver()
			if message, fix := s.checkArguments(call); message != "" {
				errs = append(errs, &Error{Offset: n.Offset, Message: message, Fix: fix})
			}
		}
		if n.Kind != Call && !n.LooksAround() || n.user != nil || n.Name == AllRows && n.Kind == Navigation {
			return true
		}
		if message, fix := s.checkCall(n); message != "" {
			errs = append(errs, &Error{Offset: n.Offset, Message: message, Fix: fix})
		}
		return true
	})
	return errs
}

func (s Scope) checkCall(n *Node) (message, fix string) {
	if n.LooksAround() {
		if message, fix := checkNesting(n); message != "" {
			return message, fix
		}
	}
	return s.checkArguments(n)
}

func (s Scope) checkArguments(n *Node) (message, fix string) {
	f := n.function()
	switch {
	case n.Name == "interval":
		return checkInterval(n)
	case operators[n.Name] != nil:
		return "", ""
	case f == nil:
		return fmt.Sprintf("unknown function %q", n.Name), s.suggestFunction(n.Name)
	case n.Distinct && (n.Name != "count" || len(n.Args) > 1):
		return "only count takes distinct, and of one value", "write count(distinct x)"
	case !f.takes(len(n.Args)):
		message = wrongCount(n, f)
	case f.takesLambda() && !hasLambda(n):
		message = n.Name + " takes a lambda as its second argument"
	case f.check != nil:
		message = f.check(n)
	}
	if message == "" && f.probe != nil {
		message = tryOut(n, f)
	}
	return message, "write " + f.usage
}

func wrongCount(n *Node, f *function) string {
	switch {
	case n.Kind == Aggregate && !f.takes(2):
		return n.Name + " takes one argument"
	case len(n.Args) == 1:
		return n.Name + " cannot take 1 argument"
	}
	return fmt.Sprintf("%s cannot take %d arguments", n.Name, len(n.Args))
}

// tryOut makes a trial call with the literal arguments, which finds a bad pattern, unit or zone at load.
func tryOut(n *Node, f *function) (message string) {
	args := make([]Func, len(n.Args))
	for i, arg := range n.Args {
		args[i] = literal(f.probe[i])
		if arg.Kind == Literal && i != f.subject {
			args[i] = literal(arg.Value)
		}
	}
	if _, err := f.buildAt(&site{node: n}, args)(&row.Row{}); err != nil {
		return err.Error()
	}
	return ""
}

// impure functions would give another result on a second run.
var impure = words("now current_timestamp current_date localtimestamp random rand uuid gen_random_uuid")

func (s Scope) suggestFunction(name string) string {
	if slices.Contains(impure, name) {
		return "no function reads the clock or is random; use _time, _timestamp, or a hash such as md5(id)"
	}
	for _, k := range kinds {
		for _, f := range k.functions {
			if slices.Contains(f.foreign, name) {
				return fmt.Sprintf("did you mean %q? Write %s", f.name(), f.usage)
			}
		}
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(s.Functions))
	if closest, found := suggest.Closest(name, known); found && s.Functions[closest] != nil {
		return fmt.Sprintf("did you mean %q? The code's functions go by their exact case", closest)
	} else if found {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "look for one in docs/functions.md"
}
