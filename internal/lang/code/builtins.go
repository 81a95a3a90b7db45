package code

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"weir/internal/data/row"
)

// builtin is a function as the library calls it.
type builtin = func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error)

// predeclared hides those of the library's built-ins that compare, know floats, or can take long.
var predeclared = func() starlark.StringDict {
	all := operatorBuiltins()
	for name, f := range map[string]builtin{
		"abs": abs, "int": toInt, "float": toDecimal, "decimal": toDecimal, "round": round, "sum": sum,
		"min": extreme(syntax.LT), "max": extreme(syntax.GT), "sorted": sorted,
		"dict": toDict, "set": toSet, "getattr": getattr,
		"str": spelling, "repr": spelling, "print": spelling, "fail": spelling,
		"all": scanning, "any": scanning, "bytes": scanning, "enumerate": scanning, "hash": scanning,
		"list": scanning, "reversed": scanning, "tuple": scanning, "zip": zip,
	} {
		all[name] = starlark.NewBuiltin(name, f)
	}
	return all
}()

// inLibrary calls the built-in that b hides.
func inLibrary(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	return starlark.Universe[b.Name()].(starlark.Callable).CallInternal(thread, args, named)
}

func scanning(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	if err := spendOn(thread, args...); err != nil {
		return nil, err
	}
	return inLibrary(thread, b, args, named)
}

// zip stops with the shortest, so a long range beside it costs nothing.
func zip(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	if len(args) > 0 {
		shortest := slices.MinFunc(args, func(x, y starlark.Value) int { return cmp.Compare(sizeOf(x), sizeOf(y)) })
		if err := spend(thread, sizeOf(shortest)*len(args)); err != nil {
			return nil, err
		}
	}
	return inLibrary(thread, b, args, named)
}

func spelling(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	if err := spendOnText(thread, append(slices.Concat(named...), args...), 1+len(named)*len(args), 0); err != nil {
		return nil, fmt.Errorf("%s: %w", b.Name(), err)
	}
	return inLibrary(thread, b, args, named)
}

func abs(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	d, isDecimal := onlyDecimal(args, named)
	switch {
	case !isDecimal:
		return inLibrary(thread, b, args, named)
	case d.number.Sign() < 0:
		return d.Unary(syntax.MINUS)
	}
	return d, nil
}

func onlyDecimal(args starlark.Tuple, named []starlark.Tuple) (d decimal, is bool) {
	if len(args) == 1 && len(named) == 0 {
		d, is = args[0].(decimal)
	}
	return d, is
}

func toInt(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	if d, is := onlyDecimal(args, named); is {
		whole, _ := asInt(row.Round(d.number, 0, row.ToZero))
		return whole, nil
	}
	if len(args) > 0 && starlark.Len(args[0]) > row.MaxDigits {
		return nil, row.ErrTooManyDigits
	}
	return inLibrary(thread, b, args, named)
}

func toDecimal(
	_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var given starlark.Value
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &given); err != nil {
		return nil, err
	}
	if text, is := given.(starlark.String); is {
		number, err := row.Text(string(text)).AsNumber()
		return decimal{number}, err
	}
	number, err := numberFor(b, given)
	return decimal{number}, err
}

func numberFor(b *starlark.Builtin, v starlark.Value) (row.Value, error) {
	number, is := asNumber(v)
	if !is {
		return row.Null, fmt.Errorf("%s: got %s, want a number", b.Name(), v.Type())
	}
	return number, nil
}

// round goes half away from zero, as in expressions. With no places it gives an int.
func round(
	_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var given starlark.Value
	places := 0
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &given, &places); err != nil {
		return nil, err
	}
	number, err := numberFor(b, given)
	if err != nil {
		return nil, err
	}
	number = row.Round(number, places, row.HalfAway)
	if len(args) > 1 && given.Type() != "int" {
		return decimal{number}, nil
	}
	whole, _ := asInt(number)
	return whole, nil
}

func sum(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (total starlark.Value, err error) {
	var terms starlark.Iterable
	total = starlark.MakeInt(0)
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &terms, &total); err != nil {
		return nil, err
	}
	if err := spendOn(thread, terms); err != nil {
		return nil, err
	}
	for term := range starlark.Elements(terms) {
		if total, err = calculate(thread, syntax.PLUS, total, term); err != nil {
			return nil, err
		}
	}
	return total, nil
}

// ranked is a value with what it is ordered by.
type ranked struct{ value, key starlark.Value }

func rank(thread *starlark.Thread, values starlark.Iterable, by starlark.Callable) (all []ranked, err error) {
	if err := spendOn(thread, values); err != nil {
		return nil, err
	}
	for v := range starlark.Elements(values) {
		key := v
		if by != nil {
			if key, err = starlark.Call(thread, by, starlark.Tuple{v}, nil); err != nil {
				return nil, err
			}
		}
		all = append(all, ranked{value: v, key: key})
	}
	return all, nil
}

func extreme(beats syntax.Token) builtin {
	return func(
		thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
	) (starlark.Value, error) {
		var values starlark.Iterable = args
		var by starlark.Callable
		err := starlark.UnpackArgs(b.Name(), nil, named, "key??", &by)
		if len(args) == 1 {
			err = cmp.Or(err, starlark.UnpackPositionalArgs(b.Name(), args, nil, 1, &values))
		}
		if err != nil {
			return nil, err
		}
		all, err := rank(thread, values, by)
		if err != nil || len(all) == 0 {
			return nil, cmp.Or(err, errors.New(b.Name()+": there are no values"))
		}
		best := all[0]
		for _, other := range all[1:] {
			switch wins, err := holds(thread, beats, other.key, best.key, 0); {
			case err != nil:
				return nil, err
			case wins:
				best = other
			}
		}
		return best.value, nil
	}
}

func sorted(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var values starlark.Iterable
	var by starlark.Callable
	var reverse bool
	err := starlark.UnpackArgs(b.Name(), args, named, "iterable", &values, "key??", &by, "reverse?", &reverse)
	if err != nil {
		return nil, err
	}
	before := syntax.LT
	if reverse {
		before = syntax.GT
	}
	all, err := rank(thread, values, by)
	sort.SliceStable(all, func(i, j int) (isBefore bool) {
		if err == nil {
			isBefore, err = holds(thread, before, all[i].key, all[j].key, 0)
		}
		return isBefore
	})
	elements := make([]starlark.Value, len(all))
	for i, r := range all {
		elements[i] = r.value
	}
	return starlark.NewList(elements), err
}

func toDict(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	if len(args) == 0 {
		return inLibrary(thread, b, args, named)
	}
	made := new(starlark.Dict)
	_, err := callMethod(thread, made, "update", args, named)
	return made, err
}

func toSet(
	thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	made := new(starlark.Set)
	_, err := callMethod(thread, made, "update", args, named)
	return made, err
}

func getattr(
	_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var x, otherwise starlark.Value
	var name string
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 2, &x, &name, &otherwise); err != nil {
		return nil, err
	}
	member, err := memberOf(x, name)
	if err != nil && otherwise != nil {
		return otherwise, nil
	}
	return member, err
}
