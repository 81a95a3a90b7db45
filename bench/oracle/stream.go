package oracle

import (
	"math"

	"weir/app"
	"weir/internal/expr"
	"weir/internal/row"
)

const maxOutputBytes = 1_000_000

// stream is what every kind of step has: a filter, counts, and a way out.
type stream struct {
	outlet
	spec     *app.Stream
	options  *Options
	expected *Expected
	// leastCounts leaves out what pending panes add to counts.
	counts, leastCounts StreamCounts
	// wholeFrom is the start of the first window that lost input cannot have cut into.
	wholeFrom int64
	columns   []string
	input     scope
	where     expr.Func
	topic     int    // the sink's index in expected
	text      []byte // reused from row to row
}

func newStream(spec *app.Stream, input lineage, options *Options, e *Expected) *stream {
	s := &stream{spec: spec, options: options, expected: e, wholeFrom: math.MinInt64, columns: spec.Columns()}
	s.where = s.input.compile(spec.Where)
	s.lineage = input
	s.reshaped = s.reshaped || len(s.columns) > 0
	if settled, ok := options.Settled[spec.Name]; ok && spec.Window != nil {
		s.settled = min(s.settled, settled)
	}
	if spec.To != nil {
		s.topic = e.addSink(s)
	}
	if spec.Window != nil {
		s.readsRecordsOf, s.readsPanesOf = nil, []*stream{s}
	}
	e.streams[spec.Name] = s
	return s
}

// count adds to the counts on behalf of a row.
func (s *stream) count(it *item, add func(*StreamCounts)) {
	add(&s.counts)
	if it.origin != nil || !it.pending {
		add(&s.leastCounts)
	}
}

// emit gives a row to the sink and to the streams that read this one, unless it is too large.
func (s *stream) emit(it *item) reason {
	if to := s.spec.To; to != nil {
		key := it.Key
		if len(to.Key) > 0 {
			columns := make([]row.Value, len(to.Key))
			for i, name := range to.Key {
				columns[i] = it.get(name)
			}
			key = kafkaKey(columns)
		}
		s.text = it.appendJSON(s.text[:0])
		if len(key)+len(s.text) > maxOutputBytes {
			return reasonTooLarge
		}
		s.expected.add(message{topic: s.topic, key: key, value: s.text}, it.standing())
	}
	s.count(it, func(c *StreamCounts) { c.Emitted++ })
	s.pass(it)
	return accepted
}

// account records the outcome of a row that entered the stream.
func (s *stream) account(it *item, why reason) {
	switch why {
	case accepted:
		s.count(it, func(c *StreamCounts) { c.Used++ })
	case filtered:
		s.count(it, func(c *StreamCounts) { c.Filtered++ })
	case reasonLate:
		s.count(it, func(c *StreamCounts) { c.Late++ })
		if s.spec.Late.Do != app.Drop {
			s.expected.addNotice(why, s.spec.Name, it)
		}
	default:
		s.count(it, func(c *StreamCounts) { c.Dead++ })
		s.expected.addNotice(why, s.spec.Name, it)
	}
}

// rowStep is a stream with no window.
type rowStep struct {
	*stream
	selects []expr.Func
	output  scope
	having  expr.Func
	result  item // reused from row to row
}

func newRowStep(s *stream) *rowStep {
	r := &rowStep{stream: s}
	for _, c := range s.spec.Select {
		r.selects = append(r.selects, s.input.compile(c.Expr))
	}
	r.having = r.output.compile(s.spec.Having)
	return r
}

func (s *rowStep) take(it *item) { s.account(it, s.apply(it)) }

func (s *rowStep) apply(it *item) reason {
	r := s.input.bind(it)
	if why := verdict(holds(s.where, r)); why != accepted {
		return why
	}
	if len(s.selects) > 0 {
		values, err := evaluate(s.result.Values[:0], s.selects, r)
		if err != nil {
			return reasonExpression
		}
		s.result = item{Row: it.Row, names: s.columns, judged: it.judged, pending: it.pending, origin: it.origin}
		s.result.Values, s.result.Object = values, ""
		it = &s.result
	}
	if why := verdict(holds(s.having, s.output.bind(it))); why != accepted {
		return why
	}
	return s.emit(it)
}
