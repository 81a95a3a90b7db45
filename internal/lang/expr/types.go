package expr

import (
	"slices"
	"strings"

	"weir/internal/data/row"
)

// Type is what is known of an expression's values before there is a row. A value of any type may be null.
type Type uint8

// The static types.
const (
	TypeUnknown Type = iota
	TypeBool
	TypeWhole // a number with no fraction, of any size
	TypeNumber
	TypeText
	TypeTime
	TypeJSON // an object or an array

	typeNull // of the literal, which goes with any other
)

func (t Type) String() string {
	return [...]string{"any", "bool", "whole number", "number", "text", "time", "JSON", "null"}[t]
}

// TypeOf returns the type of an expression or an aggregate. It asks leaf about each fact and each whole name,
// such as user.address.city. Where leaf does not know a fact, that has its usual type.
func TypeOf(n *Node, leaf func(*Node) Type) Type {
	if t := typeOrNull(n, leaf); t != typeNull {
		return t
	}
	return TypeUnknown
}

var factTypes = map[string]Type{
	"_time": TypeTime, "_timestamp": TypeTime, "_topic": TypeText, "_partition": TypeWhole, "_offset": TypeWhole,
}

func typeOrNull(n *Node, leaf func(*Node) Type) Type {
	switch {
	case n.Kind == Literal:
		return typeOfValue(n.Value)
	case n.Root() != nil:
		return leaf(n)
	case n.Kind == Fact:
		if t := leaf(n); t != TypeUnknown {
			return t
		}
		return factTypes[n.Name]
	case n.Kind != Call && !n.LooksAround():
		return TypeUnknown
	}
	f := n.function()
	switch {
	case f != nil && f.givesFor != nil:
		return f.givesFor(n)
	case f == nil || f.gives == nil:
		return TypeUnknown
	}
	args := make([]Type, len(n.Args))
	for i, arg := range n.Args {
		args[i] = typeOrNull(arg, leaf)
	}
	return f.gives(args)
}

func typeOfValue(v row.Value) Type {
	switch v.Kind() {
	case row.KindNull:
		return typeNull
	case row.KindBool:
		return TypeBool
	case row.KindNumber:
		if strings.Contains(v.String(), ".") {
			return TypeNumber
		}
		return TypeWhole
	case row.KindTime:
		return TypeTime
	case row.KindText:
		return TypeText
	default:
		return TypeJSON
	}
}

// typeRule gives a call's type from those of its arguments.
type typeRule func(args []Type) Type

func aBool([]Type) Type   { return TypeBool }
func aWhole([]Type) Type  { return TypeWhole }
func aNumber([]Type) Type { return TypeNumber }
func aText([]Type) Type   { return TypeText }
func aTime([]Type) Type   { return TypeTime }
func aJSON([]Type) Type   { return TypeJSON }

func asTheFirst(args []Type) Type { return args[0] }

func (t Type) isNumber() bool { return t == TypeWhole || t == TypeNumber }

// asAnyOf is the type of a value that may be any of the arguments.
func asAnyOf(args []Type) Type {
	shared := typeNull
	for _, t := range args {
		switch {
		case t == shared || t == typeNull:
		case shared == typeNull:
			shared = t
		case t.isNumber() && shared.isNumber():
			shared = TypeNumber
		default:
			return TypeUnknown
		}
	}
	return shared
}

func wholeIfAllAre(args []Type) Type {
	if asAnyOf(args) == TypeWhole {
		return TypeWhole
	}
	return TypeNumber
}

// typeOfRounding is for a function whose second argument is the places to keep.
func typeOfRounding(args []Type) Type {
	if len(args) == 1 {
		return TypeWhole
	}
	return TypeNumber
}

func typeOfSum(args []Type) Type {
	switch {
	case slices.Contains(args, TypeTime):
		return TypeTime
	case slices.Contains(args, TypeUnknown): // it may be a time
		return TypeUnknown
	}
	return wholeIfAllAre(args)
}

func typeOfDifference(args []Type) Type {
	left, right := args[0], args[1]
	switch {
	case right == TypeTime:
		return TypeWhole
	case left == TypeTime && right.isNumber():
		return TypeTime
	case left == TypeTime || left == TypeUnknown:
		return TypeUnknown
	}
	return wholeIfAllAre(args)
}

// typeOfCase takes the place of the first result. Every second argument from there is one, and so is the last.
func typeOfCase(first int) typeRule {
	return func(args []Type) Type {
		results := []Type{args[len(args)-1]}
		for i := first; i < len(args); i += 2 {
			results = append(results, args[i])
		}
		return asAnyOf(results)
	}
}
