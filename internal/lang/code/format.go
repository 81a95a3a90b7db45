package code

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"weir/internal/data/row"
)

// conversion finds a name in brackets, the places, and the verb.
var conversion = regexp.MustCompile(`%(\([^)]*\))?(?:\.(\d{1,3}))?(?s:(.?))`)

// interpolate is `format % given`. The library would take no decimal, and has no %.2f.
func interpolate(thread *starlark.Thread, format string, given starlark.Value) (starlark.Value, error) {
	if err := spend(thread, callSteps*strings.Count(format, "%")/2); err != nil {
		return nil, err
	}
	args, isTuple := given.(starlark.Tuple)
	if !isTuple {
		args = starlark.Tuple{given}
	}
	var failure error
	text := conversion.ReplaceAllStringFunc(format, func(use string) (converted string) {
		if use == "%%" || failure != nil {
			return "%"
		}
		parts := conversion.FindStringSubmatch(use)
		var arg starlark.Value
		switch name := parts[1]; {
		case name != "":
			arg, failure = namedArgument(given, name[1:len(name)-1])
		case len(args) == 0:
			failure = errors.New("not enough arguments for the format")
		default:
			arg, args = args[0], args[1:]
		}
		if failure == nil {
			converted, failure = convert(thread, arg, parts[2], parts[3])
		}
		return converted
	})
	if _, isNamed := given.(*starlark.Dict); failure == nil && len(args) > 0 && !isNamed {
		failure = errors.New("too many arguments for the format")
	}
	return starlark.String(text), failure
}

func namedArgument(given starlark.Value, name string) (starlark.Value, error) {
	if members, isDict := given.(*starlark.Dict); isDict {
		if v, found, _ := members.Get(starlark.String(name)); found {
			return v, nil
		}
	}
	return nil, fmt.Errorf("the format needs a dict that has %q", name)
}

func convert(thread *starlark.Thread, arg starlark.Value, places, verb string) (string, error) {
	if err := spendOnText(thread, arg, 1, 0); err != nil {
		return "", err
	}
	switch number, isNumber := asNumber(arg); {
	case isNumber && strings.EqualFold(verb, "f"):
		count, _ := strconv.Atoi(cmp.Or(places, "6"))
		return row.Round(number, count, row.HalfAway).String(), spend(thread, count/bytesPerStep)
	case places != "":
		return "", errors.New("only %f takes places, and a number")
	case isNumber && strings.ContainsAny(verb, "dioxX"):
		arg, _ = asInt(row.Round(number, 0, row.ToZero))
	case isNumber && strings.ContainsAny(verb, "egEG"): // these show a few digits anyway
		approximate, _ := strconv.ParseFloat(number.String(), 64)
		arg = starlark.Float(approximate)
	}
	converted, err := starlark.Binary(syntax.PERCENT, starlark.String("%"+verb), starlark.Tuple{arg})
	text, _ := starlark.AsString(converted)
	return text, err
}
