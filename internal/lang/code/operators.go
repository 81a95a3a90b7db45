package code

import (
	"math/big"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"weir/internal/data/row"
)

// The names that rewritten code calls. No user can write one.
const (
	hiddenPrefix = "$"
	keyName      = hiddenPrefix + "key"
	spendName    = hiddenPrefix + "spend"
	memberName   = hiddenPrefix + "member"
)

func operatorName(op syntax.Token) string { return hiddenPrefix + op.String() }

var binaryOperators = []syntax.Token{
	syntax.PLUS, syntax.MINUS, syntax.STAR, syntax.SLASH, syntax.SLASHSLASH, syntax.PERCENT,
	syntax.AMP, syntax.PIPE, syntax.CIRCUMFLEX, syntax.LTLT, syntax.GTGT,
	syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.IN, syntax.NOT_IN,
	syntax.PLUS_EQ, syntax.PIPE_EQ, // the two that may change their left side
}

func operatorBuiltins() starlark.StringDict {
	builtins := starlark.StringDict{}
	add := func(name string, apply func(*starlark.Thread, starlark.Tuple) (starlark.Value, error)) {
		builtins[name] = starlark.NewBuiltin(name, func(
			thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple,
		) (starlark.Value, error) {
			result, err := apply(thread, args)
			thread.Steps -= callSteps // the user wrote no call, and the library is about to count one
			return result, err
		})
	}
	for _, op := range binaryOperators {
		add(operatorName(op), func(thread *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
			return operate(thread, op, args[0], args[1])
		})
	}
	add(keyName, func(thread *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return keyOf(thread, args[0], 0)
	})
	add(spendName, func(thread *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return args[0], spendOn(thread, args[0])
	})
	add(memberName, func(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return memberOf(args[0], string(args[1].(starlark.String)))
	})
	return builtins
}

func operate(thread *starlark.Thread, op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	switch op {
	case syntax.EQL, syntax.NEQ:
		same, err := equal(thread, x, y, 0)
		return starlark.Bool(same == (op == syntax.EQL)), err
	case syntax.LT, syntax.LE, syntax.GT, syntax.GE:
		result, err := holds(thread, op, x, y, 0)
		return starlark.Bool(result), err
	case syntax.IN, syntax.NOT_IN:
		found, err := contains(thread, y, x)
		return starlark.Bool(found == (op == syntax.IN)), err
	case syntax.PLUS_EQ:
		if _, isList := x.(*starlark.List); isList {
			return changeInPlace(thread, x, "extend", y)
		}
		return calculate(thread, syntax.PLUS, x, y)
	case syntax.PIPE_EQ:
		if _, isDict := x.(*starlark.Dict); isDict {
			return changeInPlace(thread, x, "update", y)
		}
		return calculate(thread, syntax.PIPE, x, y)
	default:
		return calculate(thread, op, x, y)
	}
}

func changeInPlace(thread *starlark.Thread, x starlark.Value, method string, y starlark.Value) (starlark.Value, error) {
	_, err := callMethod(thread, x, method, starlark.Tuple{y}, nil)
	return x, err
}

// maxInt is the first that has more than row.MaxDigits.
var maxInt = new(big.Int).Exp(big.NewInt(10), big.NewInt(row.MaxDigits), nil)

func calculate(thread *starlark.Thread, op syntax.Token, x, y starlark.Value) (_ starlark.Value, err error) {
	if err := spendOn(thread, x, y); err != nil {
		return nil, err
	}
	format, isText := x.(starlark.String)
	switch {
	case op == syntax.STAR:
		err = spend(thread, repeatSteps(x, y)+repeatSteps(y, x))
	case op == syntax.SLASH:
		if number, is := asNumber(x); is {
			x = decimal{number}
		}
	case op == syntax.PERCENT && isText:
		return interpolate(thread, string(format), y)
	}
	if err != nil {
		return nil, err
	}
	result, err := starlark.Binary(op, x, y)
	if err != nil {
		return nil, err
	}
	return result, checkDigits(result)
}

func checkDigits(v starlark.Value) error {
	whole, isInt := v.(starlark.Int)
	if !isInt {
		return nil
	}
	if _, fits := whole.Int64(); !fits && whole.BigInt().CmpAbs(maxInt) >= 0 {
		return row.ErrTooManyDigits
	}
	return nil
}

// repeatSteps is what it takes to repeat a sequence, if that is what is asked.
func repeatSteps(sequence, times starlark.Value) int {
	if _, isInt := times.(starlark.Int); !isInt {
		return 0
	}
	count, err := starlark.AsInt32(times)
	if err != nil || count < 0 {
		return 0
	}
	switch sequence.(type) {
	case starlark.String, starlark.Bytes:
		return starlark.Len(sequence) * count / bytesPerStep
	case *starlark.List, starlark.Tuple:
		return starlark.Len(sequence) * count
	}
	return 0
}
