package code

import (
	"cmp"
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"weir/internal/data/row"
)

var errComparedTooDeep = fmt.Errorf("a compared value %w", errTooDeep)

// orderOfNumbers reports false unless both are numbers.
func orderOfNumbers(x, y starlark.Value) (order int, are bool) {
	if a, is := x.(starlark.Int); is {
		if _, is := y.(starlark.Int); is {
			order, _ = a.Cmp(y, 0)
			return order, true
		}
	}
	a, isNumber := asNumber(x)
	if !isNumber {
		return 0, false
	}
	b, isNumber := asNumber(y)
	return row.Order(a, b), isNumber
}

// asSequences reports false unless both are lists, or both tuples.
func asSequences(x, y starlark.Value) (a, b starlark.Indexable, are bool) {
	switch x := x.(type) {
	case *starlark.List:
		b, are := y.(*starlark.List)
		return x, b, are
	case starlark.Tuple:
		b, are := y.(starlark.Tuple)
		return x, b, are
	}
	return nil, nil, false
}

// equal is the library's ==, in which an int and a decimal go by their values.
func equal(thread *starlark.Thread, x, y starlark.Value, depth int) (bool, error) {
	if order, are := orderOfNumbers(x, y); are {
		return order == 0, nil
	}
	if depth > maxDepth {
		return false, errComparedTooDeep
	}
	if a, b, are := asSequences(x, y); are {
		if a.Len() != b.Len() {
			return false, nil
		}
		at, err := firstDifference(thread, a, b, depth)
		return at == a.Len(), err
	}
	if x.Type() != y.Type() {
		return false, nil
	}
	if err := spend(thread, min(sizeOf(x), sizeOf(y))); err != nil {
		return false, err
	}
	if a, is := x.(*starlark.Dict); is {
		return equalDicts(thread, a, y.(*starlark.Dict), depth)
	}
	return starlark.Equal(x, y)
}

// firstDifference returns the shorter length if there is none.
func firstDifference(thread *starlark.Thread, a, b starlark.Indexable, depth int) (at int, err error) {
	for ; at < min(a.Len(), b.Len()); at++ {
		same, err := equal(thread, a.Index(at), b.Index(at), depth+1)
		if err = cmp.Or(err, spend(thread, 1)); err != nil || !same {
			return at, err
		}
	}
	return at, nil
}

func equalDicts(thread *starlark.Thread, a, b *starlark.Dict, depth int) (bool, error) {
	if a.Len() != b.Len() {
		return false, nil
	}
	for key, member := range a.Entries() {
		other, found, err := b.Get(key)
		if found {
			found, err = equal(thread, member, other, depth+1)
		}
		if !found || err != nil {
			return false, err
		}
	}
	return true, nil
}

// holds applies one of < <= > >=.
func holds(thread *starlark.Thread, op syntax.Token, x, y starlark.Value, depth int) (bool, error) {
	if order, are := orderOfNumbers(x, y); are {
		return follows(op, order), nil
	}
	a, b, are := asSequences(x, y)
	if !are {
		result, err := starlark.Compare(op, x, y)
		return result, cmp.Or(err, spend(thread, min(sizeOf(x), sizeOf(y))))
	}
	switch at, err := firstDifference(thread, a, b, depth); {
	case err != nil:
		return false, err
	case at < min(a.Len(), b.Len()):
		return holds(thread, op, a.Index(at), b.Index(at), depth+1)
	}
	return follows(op, cmp.Compare(a.Len(), b.Len())), nil
}

func follows(op syntax.Token, order int) bool {
	switch op {
	case syntax.LT:
		return order < 0
	case syntax.LE:
		return order <= 0
	case syntax.GT:
		return order > 0
	default:
		return order >= 0
	}
}

// placeIn returns the first element that equals v, or -1.
func placeIn(thread *starlark.Thread, elements starlark.Indexable, v starlark.Value) (int, error) {
	for i := range elements.Len() {
		same, err := equal(thread, elements.Index(i), v, 0)
		if err = cmp.Or(err, spend(thread, 1)); err != nil || same {
			return i, err
		}
	}
	return -1, nil
}

func contains(thread *starlark.Thread, in, v starlark.Value) (bool, error) {
	switch in.(type) {
	case *starlark.List, starlark.Tuple:
		at, err := placeIn(thread, in.(starlark.Indexable), v)
		return at >= 0, err
	case starlark.String, starlark.Bytes:
		if err := spendOn(thread, in); err != nil {
			return false, err
		}
	}
	key, err := keyOf(thread, v, 0)
	if _, hasFraction := key.(decimal); err != nil || hasFraction && in.Type() == "range" {
		return false, err
	}
	found, err := starlark.Binary(syntax.IN, key, in)
	return found == starlark.True, err
}

// keyOf returns the one form in which dicts and sets hold all values that equal v: a whole decimal becomes an int.
func keyOf(thread *starlark.Thread, v starlark.Value, depth int) (_ starlark.Value, err error) {
	switch v := v.(type) {
	case starlark.String:
		return v, spendOn(thread, v)
	case decimal:
		if whole, is := asInt(v.number); is {
			return whole, nil
		}
	case starlark.Tuple:
		if depth > maxDepth {
			return nil, errors.New("a key " + errTooDeep.Error())
		}
		return keysOf(thread, v, depth+1)
	}
	return v, nil
}

func keysOf(thread *starlark.Thread, values starlark.Iterable, depth int) (keys starlark.Tuple, err error) {
	if err := spendOn(thread, values); err != nil {
		return nil, err
	}
	for v := range starlark.Elements(values) {
		key, err := keyOf(thread, v, depth)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}
