package expr

import (
	"fmt"
	"maps"
	"slices"

	"weir/internal/row"
	"weir/internal/suggest"
)

// aggregates lists the contract's aggregates, and whether this version has each.
var aggregates = map[string]bool{
	"count": true, "sum": true, "avg": true, "min": true, "max": true,
	"stddev": false, "variance": false, "bool_or": false, "bool_and": false, "first": false, "last": false,
	"collect": false, "approx_count_distinct": false, "approx_percentile": false,
}

// check finds the mistakes that do not depend on where an expression stands.
func check(root *Node) (errs []*Error) {
	root.Walk(func(n *Node) bool {
		var message, fix string
		switch n.Kind {
		case Call:
			message, fix = checkCall(n)
		case Aggregate:
			message, fix = checkAggregate(n)
		default:
		}
		if message != "" {
			errs = append(errs, &Error{Offset: n.Offset, Message: message, Fix: fix})
		}
		return true
	})
	return errs
}

func checkCall(n *Node) (message, fix string) {
	f, ok := lookup(n.Name)
	if !ok {
		known := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(aggregates))
		return fmt.Sprintf("unknown function %q", n.Name), suggest.Fix(n.Name, known)
	}
	if len(n.Args) < f.least || len(n.Args) > f.most {
		return fmt.Sprintf("%s cannot take %d arguments", n.Name, len(n.Args)), "write " + f.usage
	}
	if f.probe == nil {
		return "", ""
	}
	// A trial call with the literal arguments finds a bad pattern, unit or zone at load.
	args := make([]Func, len(n.Args))
	for i, arg := range n.Args {
		args[i] = literal(f.probe[i])
		if arg.Kind == Literal && i != f.subject {
			args[i] = literal(arg.Value)
		}
	}
	if _, err := f.build(args)(&row.Row{}); err != nil {
		return err.Error(), "write " + f.usage
	}
	return "", ""
}

func checkAggregate(n *Node) (message, fix string) {
	nested := false
	n.Walk(func(below *Node) bool {
		nested = nested || below != n && below.Kind == Aggregate
		return true
	})
	switch {
	case !aggregates[n.Name]:
		return fmt.Sprintf("the aggregate %s is not supported in this version", n.Name), "use count, sum, avg, min or max"
	case nested:
		return "an aggregate cannot stand inside another", "compute the inner one in a stream of its own"
	case len(n.Args) > 1 || len(n.Args) == 0 && n.Name != "count":
		return n.Name + " takes one argument", "write " + n.Name + "(x)"
	case n.Distinct && n.Name != "count":
		return "only count takes distinct", "remove distinct"
	}
	return "", ""
}
