package code

import (
	"errors"
	"fmt"
	"math/big"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
)

// Limits of what a call gives.
const (
	maxDepth       = jsonscan.MaxDepth - 1
	maxResultBytes = 8 << 20
)

// These complete a sentence that begins with the value.
var (
	errTooDeep = fmt.Errorf("nests more than %d deep, or holds itself", maxDepth)
	errNotText = errors.New("has text that is not UTF-8; an index counts bytes, so slice list(text.codepoints())")
)

func (r *run) fromValue(v row.Value) (starlark.Value, error) {
	r.converted += v.Size()
	switch v.Kind() {
	case row.KindNull:
		return starlark.None, nil
	case row.KindBool:
		return starlark.Bool(v.IsTrue()), nil
	case row.KindNumber:
		if whole, is := asInt(v); is {
			return whole, nil
		}
		return decimal{v}, nil
	case row.KindTime:
		return starlark.MakeInt64(v.Millis()), nil
	case row.KindText:
		return starlark.String(v.String()), nil
	}
	switch text := v.String(); text[0] {
	case '[':
		return r.fromArray(text)
	case '{':
		return r.fromObject(text)
	}
	return nil, fmt.Errorf("has a number of more than %d digits", row.MaxDigits)
}

func (r *run) fromArray(array string) (starlark.Value, error) {
	var elements []starlark.Value
	for _, raw := range jsonscan.Items(array) {
		element, err := r.fromValue(row.FromJSON(raw))
		if err != nil {
			return nil, err
		}
		elements = append(elements, element)
	}
	return starlark.NewList(elements), nil
}

func (r *run) fromObject(object string) (starlark.Value, error) {
	members := new(starlark.Dict)
	for name, raw := range jsonscan.Items(object) {
		if err := r.setMember(members, name, row.FromJSON(raw)); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (r *run) setMember(in *starlark.Dict, name string, v row.Value) error {
	member, err := r.fromValue(v)
	if err != nil {
		return err
	}
	return in.SetKey(starlark.String(name), member)
}

// asInt reports false for a number that has a fraction.
func asInt(number row.Value) (_ starlark.Int, isWhole bool) {
	if whole, fits := number.Int64(); fits {
		return starlark.MakeInt64(whole), true
	}
	if number.Size() == 0 {
		return starlark.Int{}, false
	}
	whole, isWhole := new(big.Int).SetString(number.Canonical().String(), 10)
	if !isWhole {
		return starlark.Int{}, false
	}
	return starlark.MakeBigInt(whole), true
}

// asNumber reports false for what is neither a decimal nor an int within row.MaxDigits.
func asNumber(v starlark.Value) (_ row.Value, is bool) {
	switch v := v.(type) {
	case decimal:
		return v.number, true
	case starlark.Int:
		if whole, fits := v.Int64(); fits {
			return row.Int(whole), true
		}
		return row.ParseNumber(v.String())
	}
	return row.Null, false
}

func toValue(v starlark.Value) (row.Value, error) {
	switch v := v.(type) {
	case starlark.NoneType:
		return row.Null, nil
	case starlark.Bool:
		return row.Bool(bool(v)), nil
	case starlark.String:
		if len(v) > maxResultBytes {
			return row.Null, tooLarge(maxResultBytes)
		}
		if !utf8.ValidString(string(v)) {
			return row.Null, errNotText
		}
		return row.Text(string(v)), nil
	case starlark.Int, decimal:
		number, fits := asNumber(v)
		if !fits {
			return row.Null, fmt.Errorf("has a number of more than %d digits", row.MaxDigits)
		}
		return number, nil
	}
	text, err := appendJSON(nil, v, maxResultBytes, 0)
	if err != nil {
		return row.Null, err
	}
	return row.FromJSON(row.View(text)), nil
}

func tooLarge(limit int) error {
	return row.Refusef(row.TooLarge, "has more than %d MiB as JSON", limit>>20)
}

// appendJSON stops once dst is longer than limit.
func appendJSON(dst []byte, v starlark.Value, limit, depth int) (_ []byte, err error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch v := v.(type) {
	case *starlark.Dict:
		dst, err = appendObject(dst, v, limit, depth)
	case *starlark.List:
		dst, err = appendArray(dst, v, limit, depth)
	case starlark.Tuple:
		dst, err = appendArray(dst, v, limit, depth)
	case spelled:
		dst = v.value.AppendJSON(dst)
	case starlark.NoneType, starlark.Bool, starlark.String, starlark.Int, decimal:
		var scalar row.Value
		scalar, err = toValue(v)
		dst = scalar.AppendJSON(dst)
	default:
		err = fmt.Errorf("has a %s, which JSON cannot hold; use a list, a dict, text or a number", v.Type())
	}
	if err == nil && len(dst) > limit {
		err = tooLarge(limit)
	}
	return dst, err
}

func appendArray(dst []byte, elements starlark.Indexable, limit, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range elements.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendJSON(dst, elements.Index(i), limit, depth+1); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func appendObject(dst []byte, members *starlark.Dict, limit, depth int) (_ []byte, err error) {
	dst = append(dst, '{')
	first := len(dst)
	for key, member := range members.Entries() {
		name, isText := key.(starlark.String)
		if !isText {
			return nil, fmt.Errorf(
				"has a dict whose key is a %s, and JSON has only text there; use str(key)",
				key.Type(),
			)
		}
		if len(dst) > first {
			dst = append(dst, ',')
		}
		if dst, err = appendJSON(dst, name, limit, depth); err != nil {
			return nil, err
		}
		if dst, err = appendJSON(append(dst, ':'), member, limit, depth+1); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
