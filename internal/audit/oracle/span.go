package oracle

import "weir/internal/data/row"

// movement is how one more input can change an aggregate's result.
type movement byte

const (
	movesAnyhow movement = iota
	risesByOne           // or stays
	addsInput
	becomesInput // or stays
)

// columnSpan is the numbers that a column can hold, whichever of its group's pending rows have arrived.
type columnSpan struct {
	column    string
	low, high row.Value
	// aggregate indexes the inputs of a contribution.
	aggregate int
	moves     movement
	unbounded bool
}

// newSpans starts a span for each column that is just an aggregate, and that the due rows make a number.
func (m *paneMaker) newSpans(due *contents) (spans []columnSpan) {
	if !m.strangers.isEmpty() { // a stranger may be in any group
		return nil
	}
	for i, c := range m.spec.Select {
		at, isAggregate := m.aggregatePositions.Find(c.Expr)
		if !isAggregate || m.aggregates[at].moves == movesAnyhow || due.accumulators[at] == nil {
			continue
		}
		v, err := due.accumulators[at].result()
		if err == nil && v.Kind() == row.KindNumber {
			name := m.columns[m.firstSelected+i]
			spans = append(
				spans,
				columnSpan{
					column:    name,
					low:       v,
					high:      v,
					aggregate: m.aggregates[at].at,
					moves:     m.aggregates[at].moves,
				},
			)
		}
	}
	return spans
}

func (s *columnSpan) widen(inputs []row.Value) {
	v := inputs[s.aggregate]
	switch {
	case v.IsNull():
	case s.moves == risesByOne:
		s.high = row.Add(s.high, row.Int(1))
	case v.Kind() != row.KindNumber:
		s.unbounded = true
	case s.moves == addsInput && v.Sign() < 0:
		s.low = row.Add(s.low, v).Clone()
	case s.moves == addsInput:
		s.high = row.Add(s.high, v).Clone()
	case row.Order(v, s.low) < 0:
		s.low = v.Clone()
	case row.Order(v, s.high) > 0:
		s.high = v.Clone()
	}
}

func (s *columnSpan) holds(record object) bool {
	v := jsonValue(record.get(s.column))
	return row.Order(s.low, v) <= 0 && row.Order(v, s.high) <= 0
}
