package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"weir/eos"
	"weir/internal/row"
)

const (
	// outputBatchBytes is just under a broker's default limit.
	outputBatchBytes = 1_040_000
	// unacknowledgedOutputs bounds what the client buffers. The client's own bound costs a goroutine per blocked record.
	unacknowledgedOutputs = 32
	abortTimeout          = time.Second
)

// writer is a transactional producer for one generation.
type writer struct {
	log        *Log
	generation eos.Generation
	client     *kgo.Client
	version2   bool // of the transaction protocol
	open       bool
	slabs      chan []kgo.Record

	mu     sync.Mutex
	failed error
	stored map[eos.Partition]int64
}

// WriteOptions are the settings of a producer that bounds its own buffering.
func WriteOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(partitioner)),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ProducerLinger(5 * time.Millisecond),
	}
}

// NewWriter implements eos.Log.
func (l *Log) NewWriter(ctx context.Context, g eos.Generation) (eos.Writer, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	version2, err := l.hasTransactionVersion2(ctx)
	if err != nil {
		return nil, classify("asking for the transaction version", err)
	}
	// Rule 15. Version 5 adds the group to the transaction by itself, which only transaction version 2 can.
	versions, offsetCommitVersion := kversion.Stable(), int16(4)
	if version2 {
		offsetCommitVersion = 5
	}
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), offsetCommitVersion)

	client, err := l.NewClient(append(WriteOptions(),
		kgo.TransactionalID(TransactionalID(l.group, l.instance)),
		kgo.TransactionTimeout(l.plan.App.TransactionTimeout()),
		kgo.MaxVersions(versions),
		kgo.RetryTimeoutFn(retryTimeout),
		kgo.ProducerBatchMaxBytesFn(l.batchBytes),
	)...)
	if err != nil {
		return nil, err
	}
	if err := retry(ctx, func() error { _, _, err := client.ProducerID(ctx); return err }); err != nil {
		client.Close()
		return nil, classify("starting a transactional producer", l.needing(err))
	}
	w := &writer{
		log: l, generation: g, client: client, version2: version2,
		slabs: make(chan []kgo.Record, unacknowledgedOutputs), stored: map[eos.Partition]int64{},
	}
	for range unacknowledgedOutputs {
		w.slabs <- nil
	}
	return w, nil
}

func (l *Log) hasTransactionVersion2(ctx context.Context) (bool, error) {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "weir", "1"
	resp, err := req.RequestWith(ctx, l.client)
	if err != nil {
		return false, err
	}
	for _, feature := range resp.FinalizedFeatures {
		if feature.Name == "transaction.version" {
			return feature.MaxVersionLevel >= 2, nil
		}
	}
	return false, kerr.ErrorForCode(resp.ErrorCode)
}

// retryTimeout keeps the client from sending an unanswered commit request again (rule 15).
// Under version 1 the first copy could arrive during the next transaction, and commit half of
// it or move its offsets back. Recovery bumps the epoch instead.
func retryTimeout(key int16) time.Duration {
	if key == kmsg.EndTxn.Int16() || key == kmsg.TxnOffsetCommit.Int16() {
		return time.Nanosecond
	}
	return adminTimeout
}

func (l *Log) batchBytes(topic string) int32 {
	if i := l.plan.TopicIndex(topic); i >= 0 && l.plan.Topics[i].HoldsState() {
		return stateMessageBytes - 1024
	}
	return outputBatchBytes
}

// partitioner places keys as the Java client does, and null keys where the task said.
func partitioner(topic string) func(*kgo.Record, int) int {
	java := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	return func(r *kgo.Record, partitions int) int {
		if r.Key == nil || partitions == 1 {
			return int(r.Partition) % partitions
		}
		return java.Partition(r, partitions)
	}
}

func (w *writer) Write(ctx context.Context, out *row.Output, done func()) error {
	if err := w.failure(); err != nil || len(out.Messages) == 0 {
		done()
		return err
	}
	if !w.open {
		if err := w.client.BeginTransaction(); err != nil {
			return classify("beginning a transaction", err)
		}
		w.open = true
	}
	var slab []kgo.Record
	select {
	case slab = <-w.slabs:
	case <-ctx.Done():
		return w.log.withAilment(ctx, healthTimeout)
	}
	if cap(slab) < len(out.Messages) {
		slab = make([]kgo.Record, len(out.Messages)+len(out.Messages)/4)
	}

	waiting := len(out.Messages) // the client calls promises one at a time
	promise := func(r *kgo.Record, err error) {
		// Rule 3: after a failed record, Flush and EndTransaction still return nil.
		if err != nil {
			err = w.log.needing(err, onTopic("Write", r.Topic))
			w.fail(classify("writing to the topic "+r.Topic, err))
		}
		if waiting--; waiting == 0 {
			done()
			w.slabs <- slab
		}
	}
	// Rule 16: wall time, or retention would delete a backfill at once.
	now := time.Now().Truncate(time.Millisecond)
	for i, m := range out.Messages {
		topic := &w.log.plan.Topics[m.Topic]
		slab[i] = kgo.Record{Topic: topic.Name, Partition: m.Partition, Key: out.Key(m), Value: out.Value(m), Timestamp: now}
		if m.HasHeaders() {
			for _, h := range out.Headers(m) {
				slab[i].Headers = append(slab[i].Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
			}
		}
		if topic.HoldsState() {
			w.client.Produce(context.Background(), &slab[i], w.placed(m.Partition, promise))
		} else {
			w.client.Produce(context.Background(), &slab[i], promise)
		}
	}
	return nil
}

// placed wraps the promise of a record whose partition and offset matter.
func (w *writer) placed(partition int32, promise func(*kgo.Record, error)) func(*kgo.Record, error) {
	return func(r *kgo.Record, err error) {
		if err == nil && r.Partition != partition {
			err = fmt.Errorf("partition %d is not known yet", partition)
		}
		w.mu.Lock()
		w.stored[eos.Partition{Topic: r.Topic, Index: r.Partition}] = r.Offset
		w.mu.Unlock()
		promise(r, err)
	}
}

func (w *writer) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed == nil {
		w.failed = err
	}
}

func (w *writer) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failed
}

func (w *writer) Flush(ctx context.Context) (map[eos.Partition]int64, error) {
	if w.client.Flush(ctx) != nil {
		w.fail(w.log.withAilment(ctx, healthTimeout))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	stored := w.stored
	w.stored = map[eos.Partition]int64{}
	return stored, w.failed
}

func (w *writer) Commit(ctx context.Context, offsets map[eos.Partition]eos.Offset) error {
	// Rule 5: the client would send no EndTxn for it, and report success.
	if !w.open {
		return errors.New("a transaction must hold a record")
	}
	// Rule 15: under version 2 the epoch changes at every commit, so it is never kept.
	id, epoch, err := w.client.ProducerID(ctx)
	if err == nil && !w.version2 {
		err = retry(ctx, func() error { return w.addGroup(ctx, id, epoch) })
	}
	if err == nil {
		err = retry(ctx, func() error { return w.commitOffsets(ctx, id, epoch, offsets) })
	}
	if err != nil {
		return classify("committing offsets", w.log.needing(err))
	}
	if err := w.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return classify("ending a transaction", w.log.needing(err))
	}
	w.open = false
	return nil
}

func (w *writer) addGroup(ctx context.Context, id int64, epoch int16) error {
	req := kmsg.NewPtrAddOffsetsToTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group = TransactionalID(w.log.group, w.log.instance), id, epoch, w.log.group
	resp, err := req.RequestWith(ctx, w.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}

func (w *writer) commitOffsets(ctx context.Context, id int64, epoch int16, offsets map[eos.Partition]eos.Offset) error {
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch = TransactionalID(w.log.group, w.log.instance), id, epoch
	// Rule 6: the generation under which these tasks were restored, never a later one.
	req.Group, req.Generation, req.MemberID, req.InstanceID = w.log.group, w.generation.ID, w.generation.MemberID, &w.log.instance
	topics := map[string][]kmsg.TxnOffsetCommitRequestTopicPartition{}
	for p, offset := range offsets {
		topics[p.Topic] = append(topics[p.Topic], kmsg.TxnOffsetCommitRequestTopicPartition{
			Partition: p.Index, Offset: offset.At, LeaderEpoch: -1, Metadata: &offset.Metadata,
		})
	}
	for topic, partitions := range topics {
		req.Topics = append(req.Topics, kmsg.TxnOffsetCommitRequestTopic{Topic: topic, Partitions: partitions})
	}
	resp, err := req.RequestWith(ctx, w.client)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return needing(err, onTopic("Read", t.Topic))
			}
		}
	}
	return nil
}

// Close tries to abort what is open, so that readers need not wait for the next producer or the timeout.
func (w *writer) Close() {
	if w.open {
		ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
		defer cancel()
		if w.client.AbortBufferedRecords(ctx) == nil {
			_ = w.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	w.client.Close()
}
