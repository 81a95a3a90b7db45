package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/eos"
	"weir/internal/base/wait"
	"weir/internal/data/row"
	"weir/internal/data/topiclimit"
	"weir/topology"
)

const (
	deliveryTimeout = 30 * time.Second
	// usualMessageBytes is Kafka's default max.message.bytes, for a topic whose settings are not known.
	usualMessageBytes = 1_048_588
	// The client takes no lower limit on a batch than the first. The second is past any input record.
	leastMessageBytes, mostMessageBytes = 1 << 10, 32 << 20
)

// CreateInput creates a topic with the cluster's settings, and returns its partition count once they have leaders.
// With 0 replicas it has the cluster's default.
func (c *Cluster) CreateInput(ctx context.Context, topic string, partitions, replicas int) (count int, err error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	wanted := topology.Topic{Name: topic, Role: topology.Input, Partitions: partitions}
	if err := c.create(ctx, wanted, replicas); err != nil {
		return 0, fmt.Errorf("cannot create the topic %s: %w", topic, err)
	}
	for count == 0 && err == nil { // and someone else may have been first, with another count
		count, err = c.TopicPartitions(ctx, topic, "Write")
		err = cmp.Or(err, wait.For(ctx, retryPause))
	}
	if err == nil {
		_, err = c.Extents(ctx, eos.PartitionsOf(topic, count))
	}
	return count, err
}

// Intake is what a topic takes.
type Intake struct{ topiclimit.Limits }

// IntakeOf goes by Kafka's defaults if the topic does not exist, or its settings cannot be read.
func (c *Cluster) IntakeOf(ctx context.Context, topic string) Intake {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	known, _ := c.Limits(ctx, topic) // the broker still has the last word on each record
	limits := known[topic]
	limits.MessageBytes = min(max(cmp.Or(limits.MessageBytes, usualMessageBytes), leastMessageBytes), mostMessageBytes)
	return Intake{limits}
}

// Check says why the topic would refuse a record.
func (in Intake) Check(r row.Record, now int64) error {
	earliest, latest := in.Times(now)
	switch size := payloadBytes(r); {
	case size > in.RecordBytes():
		const words = "it has %d bytes, and the topic takes %d; shorten it, or raise the topic's max.message.bytes"
		return fmt.Errorf(words, size, in.RecordBytes())
	case r.Key == nil && in.Compacted:
		return errors.New("it has no key, and the topic is compacted; give it a _key")
	case r.Timestamp < earliest || r.Timestamp > latest:
		return fmt.Errorf("the topic takes no timestamp as far from now as %s; change or remove its _timestamp",
			row.Time(r.Timestamp))
	}
	return nil
}

func payloadBytes(r row.Record) int {
	const lengthBytes = 8 // of a header's name and value
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += lengthBytes + len(h.Name) + len(h.Value)
	}
	return size
}

// Producer writes records to one topic, in order within each partition and with no transaction.
type Producer struct {
	client     *kgo.Client
	topic      string
	partitions int
	byKey      kgo.TopicPartitioner
	keyless    int
	// ctx ends once records have waited too long for any answer. The client's own timeout would count from their
	// timestamps, and so fail an old record at once.
	ctx     context.Context
	silence *time.Timer

	mu                      sync.Mutex
	given, settled, written int64
	refusal                 error // the first
}

// NewProducer returns a producer for a topic that exists. It must be finished.
func (c *Cluster) NewProducer(topic string, partitions int, intake Intake) (*Producer, error) {
	client, err := c.NewClient(
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(5*time.Millisecond),
		kgo.ProducerBatchMaxBytes(int32(intake.BatchBytes())),
		kgo.MaxBufferedBytes(mostMessageBytes),
		kgo.AllowIdempotentProduceCancellation(), // or a broker that is gone would be waited for without end
	)
	ctx, giveUp := context.WithCancel(context.Background())
	p := &Producer{
		client: client, topic: topic, partitions: partitions, byKey: kgo.StickyKeyPartitioner(nil).ForTopic(topic),
		ctx: ctx, silence: time.AfterFunc(deliveryTimeout, giveUp),
	}
	p.silence.Stop()
	return p, err
}

// Place returns the partition that Kafka's Java producer gives a key. Null keys are dealt in turn.
func (p *Producer) Place(key []byte) int32 {
	if key != nil {
		return int32(p.byKey.Partition(&kgo.Record{Key: key}, p.partitions))
	}
	p.keyless++
	return int32((p.keyless - 1) % p.partitions)
}

// Write keeps the record, and waits only while too many are on their way. Its error is an earlier record's.
func (p *Producer) Write(partition int32, r row.Record) error {
	number, err := p.count()
	if err != nil {
		return err
	}
	record := &kgo.Record{
		Topic: p.topic, Partition: partition, Key: r.Key, Value: r.Value, Timestamp: time.UnixMilli(r.Timestamp),
	}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	p.client.Produce(p.ctx, record, func(_ *kgo.Record, err error) { p.settle(number, err) })
	return nil
}

func (p *Producer) count() (number int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusal != nil {
		return 0, p.refusal
	}
	if p.given == p.settled {
		p.silence.Reset(deliveryTimeout)
	}
	p.given++
	return p.given, nil
}

func (p *Producer) settle(number int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settled++
	if p.settled == p.given {
		p.silence.Stop()
	} else {
		p.silence.Reset(deliveryTimeout)
	}
	switch {
	case err == nil:
		p.written++
	case p.refusal != nil:
	case p.ctx.Err() != nil:
		p.refusal = p.unanswered()
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed):
		// The second is the answer to a producer that may write to no topic at all.
		p.refusal = missingACL{onTopic("Write", p.topic)}
	default:
		p.refusal = fmt.Errorf("record %d was refused: %w", number, err)
	}
}

func (p *Producer) unanswered() error {
	const words = "no answer from Kafka within %s; see whether the brokers are up, and which records %s has got"
	return fmt.Errorf(words, deliveryTimeout, p.topic)
}

// Finish waits for the records that are on their way, and returns how many Kafka has confirmed.
func (p *Producer) Finish() (written int64, err error) {
	defer p.client.Close()
	flushErr := p.client.Flush(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if flushErr != nil && p.refusal == nil {
		p.refusal = p.unanswered()
	}
	return p.written, p.refusal
}
