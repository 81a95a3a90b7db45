package oracle

import (
	"math"
	"slices"

	"weir/app"
	"weir/internal/expr"
)

const maxOutputBytes = 1_000_000

// stream is what a stream's steps share: counts, and a way out.
type stream struct {
	outlet
	spec     *app.Stream
	options  *Options
	expected *Expected
	// The committed counts lie between these.
	leastCounts, mostCounts StreamCounts
	// waiting is how many rows may still be on their way to the stream's dedup.
	waiting int64
	// wholeFrom is the start of the first window that lost input cannot have cut into.
	wholeFrom int64
	columns   []string
	topic     int // the sink's index in expected
	keyScope  *scope
	keyFuncs  []expr.Func
	// spareNotices indexes the spare for dead records that have no offset.
	spareNotices int

	// Reused from choice to choice.
	text    []byte
	notices []message
}

func newStream(spec *app.Stream, options *Options, e *Expected) *stream {
	s := &stream{spec: spec, options: options, expected: e, wholeFrom: math.MinInt64, columns: spec.Columns(), spareNotices: e.newSpare()}
	e.streams[spec.Name] = s
	return s
}

// open prepares the way out, for the rows of the stream's last step.
func (s *stream) open(rows lineage) {
	s.lineage = rows
	s.rearranged = s.rearranged || len(s.columns) > 0
	if settled, ok := s.options.Settled[s.spec.Name]; ok && s.spec.Window != nil {
		s.settled = min(s.settled, settled)
	}
	if s.spec.To == nil {
		return
	}
	s.topic, s.keyScope = s.expected.addSink(s), newScope(rows)
	for _, name := range s.spec.To.Key {
		s.keyFuncs = append(s.keyFuncs, s.keyScope.compile(&expr.Node{Kind: expr.Field, Name: name}))
	}
}

// render returns a row's output record, less what is unknown of it. It is valid until the next call.
func (s *stream) render(it *item) (message, outcome) {
	if s.spec.To == nil {
		return message{}, outcome{}
	}
	m := message{topic: s.topic, key: it.Key}
	if len(s.keyFuncs) > 0 {
		columns, result := evaluate(nil, s.keyFuncs, s.keyScope.bind(it))
		if !result.goesOn() {
			return m, result
		}
		if m.key = nil; !slices.ContainsFunc(columns, isUnknown) {
			m.key = kafkaKey(columns)
		}
	}
	s.text = it.appendJSON(s.text[:0])
	if m.value = s.text; len(m.key)+len(m.value) > maxOutputBytes {
		return m, outcome{reason: reasonTooLarge}
	}
	return m, outcome{}
}

// account records the outcomes of a choice that entered the stream, one for each row.
func (s *stream) account(c choice, outcomes []outcome) {
	var least, most StreamCounts
	for i, o := range outcomes {
		counts := o.reason.counts()
		if most = combine(most, counts, higher); i == 0 {
			least = counts
		}
		least = combine(least, counts, lower)
	}
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.reason == undecided }) {
		least = StreamCounts{}
		s.expected.spares[s.spareNotices].undetermined++
	}
	s.count(c.counted(), least, most)
	if most.Late > 0 && s.spec.Late.Do != app.Drop {
		s.expectNotices(c, outcomes, func(why reason) bool { return why == reasonLate })
	}
	if most.Dead > 0 {
		s.expectNotices(c, outcomes, func(why reason) bool { return why == reasonExpression || why == reasonTooLarge })
	}
}

// count widens the range of the counts. The least applies only if it is surely committed.
func (s *stream) count(committed bool, least, most StreamCounts) {
	if s.mostCounts.add(most); committed {
		s.leastCounts.add(least)
	}
}

func (s *stream) expectNotices(c choice, outcomes []outcome, routed func(reason) bool) {
	s.notices = s.notices[:0]
	for i, o := range outcomes {
		if routed(o.reason) {
			s.notices = append(s.notices, noticeOf(o.reason, s.spec.Name, c.rows[i]))
		}
	}
	s.expected.addOneOf(s.notices, c.maybe || len(s.notices) < len(c.rows), c.standing())
}
