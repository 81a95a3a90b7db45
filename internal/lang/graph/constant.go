package graph

import "weir/internal/lang/expr"

// Constant reports whether every row has the same key, as it does if the key has no parts.
func Constant(key []*expr.Node) bool {
	constant := true
	for _, part := range key {
		part.Walk(func(n *expr.Node) bool {
			constant = constant && (n.Kind == expr.Literal || n.Kind == expr.Call)
			return constant
		})
	}
	return constant
}
