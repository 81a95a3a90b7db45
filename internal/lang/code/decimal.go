package code

import (
	"github.com/zeebo/xxh3"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"weir/internal/data/row"
)

// decimal is an exact number, with the arithmetic of expressions.
type decimal struct{ number row.Value }

func (d decimal) String() string       { return d.number.String() }
func (decimal) Type() string           { return "decimal" }
func (decimal) Freeze()                {}
func (d decimal) Truth() starlark.Bool { return d.number.Sign() != 0 }

func (d decimal) Hash() (uint32, error) {
	return uint32(xxh3.HashString(d.number.Canonical().String())), nil
}

func (d decimal) Cmp(other starlark.Value, _ int) (int, error) {
	return row.Order(d.number, other.(decimal).number), nil
}

func (d decimal) Unary(op syntax.Token) (starlark.Value, error) {
	switch op {
	case syntax.MINUS:
		return decimal{row.Negate(d.number)}, nil
	case syntax.PLUS:
		return d, nil
	default:
		return nil, nil // the library's word for an operator that does not apply
	}
}

func (d decimal) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	a := d.number
	b, isNumber := asNumber(other)
	if side == starlark.Right {
		a, b = b, a
	}
	apply := arithmetic[op]
	if !isNumber || apply == nil {
		return nil, nil
	}
	result, err := apply(a, b)
	return decimal{result}, err
}

var arithmetic = map[syntax.Token]func(a, b row.Value) (row.Value, error){
	syntax.PLUS:       add,
	syntax.MINUS:      func(a, b row.Value) (row.Value, error) { return add(a, row.Negate(b)) },
	syntax.STAR:       multiply,
	syntax.SLASH:      row.Divide,
	syntax.PERCENT:    modulo,
	syntax.SLASHSLASH: floorDivide,
}

func add(a, b row.Value) (row.Value, error) {
	sum := row.Add(a, b)
	if sum.Size() > row.MaxDigits {
		return row.FromDecimal(sum.Decimal())
	}
	return sum, nil
}

// multiply keeps a moving average, which gains places with each row, from running into the limit of digits.
func multiply(a, b row.Value) (row.Value, error) {
	const places = row.MaxDigits / 2
	product, err := row.Multiply(a, b)
	if err == nil {
		return product, nil
	}
	return row.Multiply(row.Round(a, places, row.HalfEven).Canonical(), row.Round(b, places, row.HalfEven).Canonical())
}

// modulo has the sign of b, as that of ints does.
func modulo(a, b row.Value) (row.Value, error) {
	rest, err := row.Remainder(a, b)
	if err == nil && rest.Sign()*b.Sign() < 0 {
		rest = row.Add(rest, b)
	}
	return rest, err
}

func floorDivide(a, b row.Value) (row.Value, error) {
	rest, err := modulo(a, b)
	if err != nil {
		return row.Null, err
	}
	return row.Divide(row.Add(a, row.Negate(rest)), b)
}
