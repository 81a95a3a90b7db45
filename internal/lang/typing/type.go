package typing

import "weir/internal/lang/expr"

// Type is what is known of a column's values.
type Type struct {
	Kind expr.Type
	// Precision and Scale are those of a cast to decimal(p, s). Any other number has a Precision of 0.
	Precision, Scale int
}

var (
	unknown = Type{}
	aBool   = Type{Kind: expr.TypeBool}
	aWhole  = Type{Kind: expr.TypeWhole}
	aNumber = Type{Kind: expr.TypeNumber}
	aText   = Type{Kind: expr.TypeText}
	aTime   = Type{Kind: expr.TypeTime}
)

// sumDigits is how many more digits a sum may have than its terms: enough for as many rows as a count can hold.
const sumDigits = 19

// typeOf is expr.TypeOf, which also follows a decimal through what cannot change its scale.
func typeOf(n *expr.Node, leaf func(*expr.Node) Type) Type {
	found := Type{Kind: expr.TypeOf(n, func(name *expr.Node) expr.Type { return leaf(name).Kind })}
	if precision, scale, isCast := decimalCast(n); isCast {
		return Type{Kind: expr.TypeNumber, Precision: precision, Scale: scale}
	}
	switch {
	case found != aNumber:
	case n.Root() != nil:
		return leaf(n)
	case n.Kind == expr.Aggregate && n.Name == "sum":
		if found = typeOf(n.Args[0], leaf); found.Precision > 0 {
			found.Precision += sumDigits
			return found
		}
		return aNumber
	case n.LooksAround() && picksOne[n.Name]:
		return typeOf(n.Args[0], leaf)
	}
	return found
}

// picksOne has the aggregates and navigations whose result is one of their values.
var picksOne = map[string]bool{
	"min":    true,
	"max":    true,
	"first":  true,
	"last":   true,
	"min_by": true,
	"max_by": true,
	"prev":   true,
}

func decimalCast(n *expr.Node) (precision, scale int, isCast bool) {
	if n.Kind == expr.Call && n.Name == "try" {
		n = n.Args[0]
	}
	if n.Kind != expr.Call || n.Name != "cast decimal" {
		return 0, 0, false
	}
	digits, _ := n.Args[1].Value.Int64()
	places, _ := n.Args[2].Value.Int64()
	return int(digits), int(places), true
}

// Common returns the type of a value that may have either.
func Common(a, b Type) Type {
	isNumber := func(t Type) bool { return t.Kind == expr.TypeWhole || t.Kind == expr.TypeNumber }
	switch {
	case a == b:
		return a
	case a.Precision > 0 && b.Precision > 0:
		scale := max(a.Scale, b.Scale)
		return Type{
			Kind:      expr.TypeNumber,
			Precision: max(a.Precision-a.Scale, b.Precision-b.Scale) + scale,
			Scale:     scale,
		}
	case isNumber(a) && isNumber(b):
		return aNumber
	}
	return unknown
}
