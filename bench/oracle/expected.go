package oracle

import (
	"math"
	"slices"

	"weir/app"
)

// Counts says what became of every record, by source and by stream. It covers all the input,
// whatever is judged.
type Counts struct {
	Sources map[string]SourceCounts `json:"sources"`
	Streams map[string]StreamCounts `json:"streams"`
}

// SourceCounts counts a source's records. Read includes those that were skipped or dead.
type SourceCounts struct {
	Read    int64 `json:"read"`
	Skipped int64 `json:"skipped"`
	Dead    int64 `json:"dead"`
}

// StreamCounts gives the one outcome of each row that entered a stream, and in Emitted the
// number of rows or panes that the stream gave.
type StreamCounts struct {
	Used     int64 `json:"used"`
	Filtered int64 `json:"filtered"`
	Late     int64 `json:"late"`
	Dead     int64 `json:"dead"`
	Emitted  int64 `json:"emitted"`
	// DeadPanes counts the panes whose select or having failed, or that were too large.
	DeadPanes int64 `json:"dead_panes"`
}

// Expected is the output that an app must give. Any number of Checks may use it, also at once.
type Expected struct {
	options *Options
	store   *store
	results ledger
	topics  []*topic
	sources map[string]*source
	streams map[string]*stream
}

// The first two of Expected.topics. The sinks follow.
const (
	lateTopic = iota
	deadTopic
)

// topic is one output topic.
type topic struct {
	name string
	// panes describes the windowed streams that write here, those with more group columns first.
	panes []paneShape
	// unsettledRows is set if some rows here are made from panes that may not be settled.
	unsettledRows bool
	// lostRows is set if some rows here may be made from lost input.
	lostRows         bool
	judged, unjudged int64
}

type paneShape struct {
	group   []string
	settled int64
	streams []*stream
}

func newExpected(a *app.App, o *Options) *Expected {
	s := newStore(o)
	return &Expected{
		options: o, store: s, results: newLedger(s, o),
		topics:  []*topic{lateTopic: {name: a.LateTopic()}, deadTopic: {name: a.DeadTopic()}},
		sources: map[string]*source{}, streams: map[string]*stream{},
	}
}

func (e *Expected) topicIndex(name string) int {
	return slices.IndexFunc(e.topics, func(t *topic) bool { return t.name == name })
}

// addSink notes what the stream writes, and returns its topic's index.
func (e *Expected) addSink(s *stream) int {
	spec, settled := s.spec, s.settled
	index := e.topicIndex(spec.To.Topic)
	if index < 0 {
		index, e.topics = len(e.topics), append(e.topics, &topic{name: spec.To.Topic})
	}
	t := e.topics[index]
	if spec.Window == nil {
		t.unsettledRows = t.unsettledRows || settled < math.MaxInt64
		t.lostRows = t.lostRows || s.lostInput()
		return index
	}
	group := spec.Columns()[:len(spec.GroupBy)]
	if i := slices.IndexFunc(t.panes, func(p paneShape) bool { return slices.Equal(p.group, group) }); i >= 0 {
		t.panes[i].settled = min(t.panes[i].settled, settled)
		t.panes[i].streams = append(t.panes[i].streams, s)
		return index
	}
	t.panes = append(t.panes, paneShape{group: group, settled: settled, streams: []*stream{s}})
	slices.SortStableFunc(t.panes, func(a, b paneShape) int { return len(b.group) - len(a.group) })
	return index
}

// add expects a message.
func (e *Expected) add(m message, owed standing) {
	if owed == due {
		e.topics[m.topic].judged++
	} else {
		e.topics[m.topic].unjudged++
	}
	e.results.add(m, owed)
}

// Counts returns the record counts.
func (e *Expected) Counts() Counts {
	c := Counts{Sources: map[string]SourceCounts{}, Streams: map[string]StreamCounts{}}
	for name, s := range e.sources {
		c.Sources[name] = s.counts
	}
	for name, s := range e.streams {
		c.Streams[name] = s.counts
	}
	return c
}

// LeastCounts is Counts without the panes that a Cut leaves pending, and the rows made from them.
func (e *Expected) LeastCounts() Counts {
	c := e.Counts()
	for name, s := range e.streams {
		c.Streams[name] = s.leastCounts
	}
	return c
}

// LostInput reports whether records were lost upstream of a source or stream, whose counts then lack them.
func (e *Expected) LostInput(name string) bool {
	if s := e.sources[name]; s != nil {
		return s.lostInput()
	}
	s := e.streams[name]
	return s != nil && s.lostInput()
}

// WholeFrom returns the start of a stream's first window that lost input cannot have cut into.
// It is math.MinInt64 if nothing was lost, and math.MaxInt64 if no window is known to be whole.
func (e *Expected) WholeFrom(stream string) int64 {
	if s := e.streams[stream]; s != nil {
		return s.wholeFrom
	}
	return math.MinInt64
}

// Topics names the topics that the app writes: the late topic, the dead topic, then the sinks.
func (e *Expected) Topics() []string {
	names := make([]string, len(e.topics))
	for i, t := range e.topics {
		names[i] = t.name
	}
	return names
}

// Close removes the spill files. Checks that have not reported fail after it.
func (e *Expected) Close() error { return e.store.close() }

func (o *Options) ranged() bool  { return o.hasFrom() || o.hasTo() }
func (o *Options) hasFrom() bool { return o.From != 0 || o.FromEpoch }
func (o *Options) hasTo() bool   { return o.To != 0 || o.ToEpoch }

func (o *Options) inRange(t int64) bool {
	return (!o.hasFrom() || t >= o.From) && (!o.hasTo() || t < o.To)
}
