package over

import (
	"fmt"
	"slices"

	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// values is what select and having see of other rows, for the row that is being answered.
type values struct {
	spec       *clause.Over
	aggregates []row.Value
	number     int64
	// lagged returns one of the spec's Lagged of the row with that number.
	lagged func(number int64, which int) row.Value
}

func newValues(spec *clause.Over) *values {
	return &values{spec: spec, aggregates: make([]row.Value, len(spec.Aggregates))}
}

func (v *values) bind(n *expr.Node) *expr.Node {
	switch {
	case n.Kind == expr.Aggregate:
		return expr.BindValue(n.String(), &v.aggregates[placeOf(v.spec.Aggregates, n)])
	case n.Kind != expr.Navigation:
		return nil
	case n.Name == "row_number":
		return expr.Bind(n.Name, func(*row.Row) (row.Value, error) { return row.Int(v.number), nil })
	}
	return v.bindLag(n)
}

func (v *values) bindLag(n *expr.Node) *expr.Node {
	back := int64(n.Places())
	if back == 0 {
		return n.Args[0]
	}
	which := placeOf(v.spec.Lagged, n.Args[0])
	exists := expr.Bind(fmt.Sprint("row ", back), func(*row.Row) (row.Value, error) {
		return row.Bool(v.number > back), nil
	})
	value := expr.Bind(n.String(), func(*row.Row) (row.Value, error) { return v.lagged(v.number-back, which), nil })
	otherwise := &expr.Node{}
	if len(n.Args) > 2 {
		otherwise = n.Args[2]
	}
	return expr.IfElse(exists, value, otherwise)
}

func placeOf(list []*expr.Node, n *expr.Node) int {
	return slices.Index(expr.Spellings(list), n.String())
}
