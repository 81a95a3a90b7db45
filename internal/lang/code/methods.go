package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// plainMethods take no longer on a large value, and compare nothing.
var plainMethods = []string{"append", "popitem", "elems", "elem_ords", "emit", "timer", "cancel"}

// memberOf is x.name. A method of the library's comes back as one that counts its work.
func memberOf(x starlark.Value, name string) (starlark.Value, error) {
	member, err := libraryMember(x, name)
	if err != nil || slices.Contains(plainMethods, name) {
		return member, err
	}
	return starlark.NewBuiltin(name, countedMethod).BindReceiver(x), nil
}

func libraryMember(x starlark.Value, name string) (member starlark.Value, err error) {
	if owner, has := x.(starlark.HasAttrs); has {
		member, err = owner.Attr(name)
	}
	if member != nil || err != nil {
		return member, err
	}
	if _, isDict := x.(*starlark.Dict); isDict {
		return nil, fmt.Errorf("a dict has no .%s; write [%[1]q] or .get(%[1]q)", name)
	}
	return nil, fmt.Errorf("%s has no .%s", x.Type(), name)
}

func countedMethod(
	thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	return callMethod(thread, b.Receiver(), b.Name(), args, named)
}

func callMethod(
	thread *starlark.Thread, x starlark.Value, name string, args starlark.Tuple, named []starlark.Tuple,
) (_ starlark.Value, err error) {
	args = slices.Clone(args)
	switch x := x.(type) {
	case starlark.String:
		err = prepareForText(thread, x, name, args, named)
	case *starlark.List:
		if name == "index" && len(args) > 1 {
			return indexAmong(thread, x, args)
		}
		err = prepareForList(thread, x, name, args)
	case *starlark.Dict:
		err = prepareForDict(thread, x, name, args)
	case *starlark.Set:
		err = prepareForSet(thread, x, name, args)
	}
	if err != nil {
		return nil, err
	}
	method, err := libraryMember(x, name)
	if err != nil {
		return nil, err
	}
	result, err := method.(starlark.Callable).CallInternal(thread, args, named)
	if _, isText := x.(starlark.String); isText && err == nil {
		err = spendOn(thread, result)
	}
	return result, err
}

// Each of these spends the steps of a method, and puts its arguments in the form in which the library finds them equal.

func prepareForText(
	thread *starlark.Thread, x starlark.String, name string, args starlark.Tuple, named []starlark.Tuple,
) error {
	if name == "startswith" || name == "endswith" {
		return spendOnText(thread, args, 1, 0)
	}
	if err := spendOn(thread, args...); err != nil {
		return err
	}
	switch {
	case strings.HasSuffix(name, "strip") && len(args) > 0: // each character is looked for in the argument
		return spend(thread, sizeOf(x)*(1+sizeOf(args[0])))
	case strings.Contains(name, "split"):
		return spend(thread, sizeOf(x)+partsOf(string(x), args))
	case name == "format":
		all := append(slices.Concat(named...), args...)
		if err := spendOnText(thread, all, max(strings.Count(string(x), "{"), 1), 0); err != nil {
			return err
		}
	case name == "join" && len(args) > 0:
		if err := spendOnText(thread, args[0], 1, 0); err != nil {
			return err
		}
		return spend(thread, len(x)*sizeOf(args[0])/bytesPerStep)
	case name == "replace" && len(args) > 1:
		old, _ := starlark.AsString(args[0])
		if err := spend(thread, strings.Count(string(x), old)*max(starlark.Len(args[1]), 0)/bytesPerStep); err != nil {
			return err
		}
	}
	return spendOn(thread, x)
}

// partsOf is about how many a split gives.
func partsOf(text string, args starlark.Tuple) (count int) {
	separators := []string{" ", "\t", "\n", "\r"}
	if len(args) > 0 {
		if separator, isText := starlark.AsString(args[0]); isText {
			separators = []string{separator}
		}
	}
	for _, separator := range separators {
		count += strings.Count(text, separator)
	}
	return count
}

// indexAmong is list.index with a start. The library finds True among what says whether each element is equal.
func indexAmong(thread *starlark.Thread, x *starlark.List, args starlark.Tuple) (starlark.Value, error) {
	var marks []starlark.Value
	for element := range x.Elements() {
		same, err := equal(thread, element, args[0], 0)
		if err = cmp.Or(err, spend(thread, 1)); err != nil {
			return nil, err
		}
		marks = append(marks, starlark.Bool(same))
	}
	index, _ := libraryMember(starlark.NewList(marks), "index")
	return index.(starlark.Callable).CallInternal(thread, append(starlark.Tuple{starlark.True}, args[1:]...), nil)
}

func prepareForList(thread *starlark.Thread, x *starlark.List, name string, args starlark.Tuple) error {
	const movedPerStep = 16
	switch {
	case len(args) == 0:
		return nil
	case name == "extend":
		return spendOn(thread, args[0])
	case name == "index" || name == "remove":
		at, err := placeIn(thread, x, args[0])
		if err != nil {
			return err
		}
		if at >= 0 {
			args[0] = x.Index(at)
		}
	}
	return spend(thread, x.Len()/movedPerStep)
}

func prepareForDict(thread *starlark.Thread, x *starlark.Dict, name string, args starlark.Tuple) (err error) {
	switch {
	case len(args) == 0:
		return spendOn(thread, x)
	case name == "update":
		args[0], err = pairsOf(thread, args[0])
	default:
		args[0], err = keyOf(thread, args[0], 0)
	}
	return err
}

// pairsOf takes what a dict is made from.
func pairsOf(thread *starlark.Thread, given starlark.Value) (_ starlark.Value, err error) {
	pairs, isIterable := given.(starlark.Iterable)
	if err := spendOn(thread, given); err != nil || !isIterable || given.Type() == "dict" {
		return given, err
	}
	var keyed starlark.Tuple
	for pair := range starlark.Elements(pairs) {
		if parts, is := pair.(starlark.Indexable); is && parts.Len() == 2 && pair.Type() != "string" {
			key, err := keyOf(thread, parts.Index(0), 0)
			if err != nil {
				return nil, err
			}
			pair = starlark.Tuple{key, parts.Index(1)}
		}
		keyed = append(keyed, pair)
	}
	return keyed, nil
}

func prepareForSet(thread *starlark.Thread, x *starlark.Set, name string, args starlark.Tuple) (err error) {
	takesOne := slices.Contains([]string{"add", "discard", "remove", "pop"}, name)
	for i, arg := range args {
		if others, isIterable := arg.(starlark.Iterable); isIterable && !takesOne {
			args[i], err = keysOf(thread, others, 0)
		} else {
			args[i], err = keyOf(thread, arg, 0)
		}
		if err != nil {
			return err
		}
	}
	if takesOne || name == "update" {
		return nil
	}
	return spendOn(thread, x)
}
