package oracle

const samplesPerTopic = 3

// Sample shows one output record, whatever its class.
type Sample struct {
	Topic     string
	Partition int32
	Offset    int64
	// Text is its value and its key, as in an Example.
	Text string
}

// sampler keeps the last records of one topic, as an earlier upsert may be out of date.
type sampler struct {
	seen int
	ring [samplesPerTopic]sampled
}

type sampled struct {
	partition  int32
	offset     int64
	key, value excerpt
}

// excerpt is a copy of as much of some bytes as an example shows.
type excerpt struct {
	start []byte
	null  bool
}

func (e *excerpt) set(whole []byte) {
	// One byte more tells shorten that there was more.
	e.start = append(e.start[:0], whole[:min(len(whole), maxExampleBytes+1)]...)
	e.null = whole == nil
}

func (e *excerpt) get() []byte {
	if e.null {
		return nil
	}
	return append([]byte{}, e.start...)
}

func (s *sampler) add(r *Record, m message) {
	slot := &s.ring[s.seen%samplesPerTopic]
	slot.partition = r.Partition
	slot.offset = r.Offset
	slot.key.set(m.key)
	slot.value.set(m.value)
	s.seen++
}

// Samples returns the last few records that Output took of each topic. It works also after Report.
func (c *Check) Samples() (samples []Sample) {
	for topic, s := range c.samplers {
		for i := max(s.seen-samplesPerTopic, 0); i < s.seen; i++ {
			slot := s.ring[i%samplesPerTopic]
			samples = append(samples, Sample{
				Topic:     c.expected.topics[topic].name,
				Partition: slot.partition,
				Offset:    slot.offset,
				Text:      describe(&message{key: slot.key.get(), value: slot.value.get()}),
			})
		}
	}
	return samples
}
