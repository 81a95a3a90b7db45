package row

// Output collects the messages that a task produces, packed into one buffer.
type Output struct {
	// Data holds each message's key, then its value. Append them, then call Add.
	Data     []byte
	Messages []Message
}

// Message locates one message in an Output.
type Message struct {
	// Topic indexes the plan's topics.
	Topic int32
	// Partition applies, modulo the partition count, when the key is null.
	Partition int32

	start, keyEnd, end uint32
	keyed              bool
}

// Add ends a message whose key is Data[start:keyEnd] and whose value is the rest of Data.
func (o *Output) Add(topic, partition int32, start, keyEnd int, keyed bool) {
	o.Messages = append(o.Messages, Message{
		Topic: topic, Partition: partition,
		start: uint32(start), keyEnd: uint32(keyEnd), end: uint32(len(o.Data)), keyed: keyed,
	})
}

// AddValue adds a message with a null key.
func (o *Output) AddValue(topic, partition int32, value []byte) {
	start := len(o.Data)
	o.Data = append(o.Data, value...)
	o.Add(topic, partition, start, start, false)
}

// Key returns a message's key, nil if it is null.
func (o *Output) Key(m Message) []byte {
	if !m.keyed {
		return nil
	}
	return o.Data[m.start:m.keyEnd]
}

// Value returns a message's value.
func (o *Output) Value(m Message) []byte { return o.Data[m.keyEnd:m.end] }

// Reset empties the output and keeps its memory.
func (o *Output) Reset() { o.Data, o.Messages = o.Data[:0], o.Messages[:0] }
