package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"weir/internal/base/suggest"
	"weir/internal/data/row"
)

// castTypes maps each name of a type to the one that its operator has, so that all spellings parse alike.
var castTypes = map[string]string{
	"string": "string", "varchar": "string", "text": "string",
	"number": "number", "double": "number", "float": "number", "real": "number",
	"decimal": "number", "numeric": "number",
	"smallint": "smallint", "int": "int", "integer": "int", "bigint": "bigint",
	"bool": "bool", "boolean": "bool",
	"timestamp": "timestamp", "timestamptz": "timestamp",
}

// cast lowers cast(x as type) and try_cast(x as type).
func (l *lowering) cast(name string, s *callSyntax, offset int) *Node {
	if s.Type == nil || len(s.Args) != 1 || s.Distinct || s.Filter != nil {
		return l.fail(offset, "`as` and cast go together", "write "+name+"(x as number)")
	}
	spelled := strings.ToLower(s.Type.Name)
	if castTypes[spelled] == "" {
		known := slices.Collect(maps.Keys(castTypes))
		return l.fail(offset, fmt.Sprintf("unknown type %q", s.Type.Name), suggest.Fix(s.Type.Name, known))
	}
	n := &Node{Kind: Call, Name: "cast " + castTypes[spelled], Args: l.arguments(name, s.Args), Offset: offset}
	var sizes []int
	for _, size := range s.Type.Sizes {
		whole, err := strconv.Atoi(size)
		if err != nil {
			return l.fail(offset, size+" is no size of a type", "write a whole number, as in decimal(10, 2)")
		}
		sizes = append(sizes, whole)
	}
	switch {
	case len(sizes) == 0:
	case spelled == "decimal" || spelled == "numeric":
		sizes = append(sizes, 0)[:2]
		if sizes[0] < 1 || sizes[0] > row.MaxDigits || sizes[1] > sizes[0] {
			fault := fmt.Sprintf("a decimal has 1 to %d digits, and no more places than digits", row.MaxDigits)
			return l.fail(offset, fault, "write decimal(10, 2) for 10 digits, 2 of them after the point")
		}
		n.Name = "cast decimal"
	case n.Name == "cast timestamp" && slices.Equal(sizes, []int{3}): // times have milliseconds
		sizes = nil
	case spelled == "varchar" && len(sizes) == 1 && sizes[0] >= 1 && sizes[0] <= math.MaxInt32:
		n.Name = "left"
	default:
		return l.fail(offset, spelled+" cannot have that size", "write "+spelled+" alone")
	}
	for _, size := range sizes {
		n.Args = append(n.Args, &Node{Value: row.Int(int64(size)), Offset: offset})
	}
	if name == "try_cast" {
		return call("try", n)
	}
	return n
}

// toWhole builds the cast to a type of that many bits. As in PostgreSQL, it rounds a number, but not a text.
func toWhole(name string, bits int) builder {
	return unary(func(v row.Value) (row.Value, error) {
		n, err := toNumber(v)
		if err != nil {
			return row.Null, err
		}
		if v.Kind() == row.KindText && strings.ContainsAny(v.String(), ".eE") {
			return row.Null, fmt.Errorf("%s is not written as a whole number; round it first", v.Quote())
		}
		n = row.Round(n, 0, row.HalfAway)
		if _, err := strconv.ParseInt(n.String(), 10, bits); err != nil {
			return row.Null, fmt.Errorf("%s does not fit the %d bits of %s; cast it to a wider type, or to number",
				v.Quote(), bits, name)
		}
		return n, nil
	})
}

func toDecimal(args []row.Value) (row.Value, error) {
	n, err := toNumber(args[0])
	if err != nil {
		return row.Null, err
	}
	digits, _ := args[1].Int64()
	places, _ := args[2].Int64()
	n = row.Round(n, int(places), row.HalfAway)
	whole, _, _ := strings.Cut(strings.TrimLeft(n.String(), "-0"), ".")
	if int64(len(whole)) > digits-places {
		return row.Null, fmt.Errorf(
			"%s does not fit decimal(%d, %d); give it more digits",
			args[0].Quote(),
			digits,
			places,
		)
	}
	return n, nil
}
