package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"

	"weir/internal/wire"
)

const secondsPerDay = 24 * 60 * 60

func (r *avroRecord) appendJSON(dst, payload []byte) ([]byte, error) {
	var decoded any
	rest, err := r.codec.Decode(payload, &decoded, avro.TaggedUnions(), avro.AliasInput())
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left over", len(rest))
	}
	if err == nil {
		dst, err = r.root.appendJSON(dst, decoded)
	}
	if err != nil {
		return dst, fmt.Errorf("not valid Avro for %s: %w", r.root.tag, err)
	}
	return dst, nil
}

// appendJSON takes what the library has decoded for the type.
func (t *avroType) appendJSON(dst []byte, decoded any) (_ []byte, err error) {
	switch v := decoded.(type) {
	case nil:
		return append(dst, "null"...), nil
	case bool:
		return strconv.AppendBool(dst, v), nil
	case int32:
		return t.appendInt(dst, int64(v))
	case int64:
		return t.appendInt(dst, v)
	case float32:
		return appendFloat(dst, float64(v), 32), nil
	case float64:
		return appendFloat(dst, v, 64), nil
	case string:
		return appendText(dst, v)
	case []byte:
		return t.appendBytes(dst, v)
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			if dst, err = t.parts[0].appendJSON(separate(dst), item); err != nil {
				return dst, err
			}
		}
		return append(dst, ']'), nil
	case map[string]any:
		return t.appendMembers(dst, v)
	}
	return dst, fmt.Errorf("a %s came out as %T", t.tag, decoded)
}

func (t *avroType) appendMembers(dst []byte, members map[string]any) (_ []byte, err error) {
	if t.Type == "union" {
		for _, branch := range t.parts {
			if v, taken := members[branch.tag]; taken {
				return branch.appendJSON(dst, v)
			}
		}
		return dst, errors.New("a union has none of its branches")
	}
	dst = append(dst, '{')
	if t.Type == "record" {
		for i, f := range t.Fields {
			if dst, err = t.parts[i].appendJSON(appendName(dst, f.Name), members[f.Name]); err != nil {
				return dst, err
			}
		}
		return append(dst, '}'), nil
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if dst, err = appendText(separate(dst), key); err == nil {
			dst, err = t.parts[0].appendJSON(append(dst, ':'), members[key])
		}
		if err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

func (t *avroType) appendInt(dst []byte, n int64) ([]byte, error) {
	unit := timeUnits[t.logical]
	if t.logical == "date" {
		return appendTime(dst, time.Unix(n*secondsPerDay, 0), time.DateOnly), nil
	} else if unit == 0 {
		return strconv.AppendInt(dst, n, 10), nil
	}
	perSecond, layout := int64(time.Second/unit), instantLayout
	switch {
	case t.isLocalTime():
		layout = localLayout
	case t.isClock() && (n < 0 || n > secondsPerDay*perSecond):
		return dst, fmt.Errorf("%d is not a %s", n, t.logical)
	case t.isClock() && n == secondsPerDay*perSecond:
		return append(dst, `"24:00:00"`...), nil
	case t.isClock():
		layout = clockLayout
	}
	return appendTime(dst, time.Unix(n/perSecond, n%perSecond*int64(unit)), layout), nil
}

func (t *avroType) isClock() bool     { return strings.HasPrefix(t.logical, "time-") }
func (t *avroType) isLocalTime() bool { return strings.HasPrefix(t.logical, "local-") }

func (t *avroType) appendBytes(dst, data []byte) ([]byte, error) {
	switch t.logical {
	case "decimal":
		return appendDecimal(dst, data, t.Scale)
	case "big-decimal":
		r := wire.NewReader(data)
		unscaled, scale := r.Take(uint64(r.Int())), r.Int()
		if r.Err() != nil || r.More() {
			return dst, errors.New("a big-decimal is damaged")
		}
		return appendDecimal(dst, unscaled, int(scale))
	case "uuid":
		return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, data[:4], data[4:6], data[6:8], data[8:10], data[10:]), nil
	case "duration":
		d := avro.DurationFromBytes(data)
		return fmt.Appendf(dst, `{"months":%d,"days":%d,"milliseconds":%d}`, d.Months, d.Days, d.Milliseconds), nil
	}
	return appendBase64(dst, data), nil
}
