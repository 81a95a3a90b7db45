package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"weir/eos"
	"weir/internal/data/row"
)

const (
	// A partition is not read further while this much of it waits for its turn.
	mostQueuedOfOne = 256 << 10
	// Past this much in all, records no longer wait for the partitions that have not been heard from.
	mostQueued = 64 << 20
	// followCheck is how often a followed topic is asked for new partitions.
	followCheck = 5 * time.Second
)

// Selection is some of a topic's committed records.
type Selection struct {
	Topic string
	From  *int64 // each partition begins at its first record with this Kafka timestamp or a later one
	Last  *int   // only this many of the latest
	// Follow goes on with new records until the context ends.
	Follow bool
}

// Visitor is given what Browse reads.
type Visitor struct {
	// Record may keep its record.
	Record func(partition int32, record row.Record) error
	// Pause, if it is set, is called before each wait for more.
	Pause func() error
}

// TopicPartitions returns the partition count of one topic, or 0 if it does not exist.
// operation is the right that the command needs on it.
func (c *Cluster) TopicPartitions(ctx context.Context, topic, operation string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	counts, err := c.Partitions(ctx, topic)
	return counts[topic], inPlaceOfDescribe(err, func(string) string { return operation })
}

// NoTopic words the lack of a topic.
func (c *Cluster) NoTopic(ctx context.Context, topic, fix string) error {
	return fmt.Errorf("the topic %s does not exist; %s%s", topic, fix, c.similarTopic(ctx, topic))
}

// Browse reads a topic and joins no group. Each partition keeps its order.
// Among them, the records that are there at the start go by their Kafka timestamps.
func (c *Cluster) Browse(ctx context.Context, s Selection, visit Visitor) error {
	if visit.Pause == nil {
		visit.Pause = func() error { return nil }
	}
	ranges, err := c.rangesOf(ctx, s)
	if err != nil {
		return err
	}
	if err := c.merge(ctx, ranges, visit); err != nil {
		return err
	}
	next := map[eos.Partition]int64{}
	for p, read := range ranges {
		next[p] = read.End
	}
	for s.Follow && err == nil {
		err = c.followUntilGrown(ctx, s.Topic, next, visit)
	}
	return err
}

func (c *Cluster) rangesOf(ctx context.Context, s Selection) (map[eos.Partition]Range, error) {
	count, err := c.TopicPartitions(ctx, s.Topic, "Read")
	if err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, c.NoTopic(ctx, s.Topic, "check its name")
	}
	partitions := eos.PartitionsOf(s.Topic, count)
	ranges, err := c.CommittedRanges(ctx, partitions)
	if err == nil && s.From != nil {
		var starts map[eos.Partition]int64
		starts, err = c.OffsetsAt(ctx, partitions, max(*s.From, 0))
		for p, start := range starts {
			end := ranges[p].End
			if start < 0 {
				start = end
			}
			ranges[p] = Range{Start: min(start, end), End: end}
		}
	}
	if err == nil && s.Last != nil {
		return c.LastRecords(ctx, ranges, *s.Last)
	}
	return ranges, err
}

// queue is what has been read of a partition, and waits for its turn.
type queue struct {
	eos.Partition
	unread  Range
	records []row.Record
	bytes   int
}

func (q *queue) hasEnded() bool { return q.unread.Start >= q.unread.End }

func (q *queue) add(b eos.Batch) {
	defer b.Release()
	for _, r := range b.Records {
		if r.Offset < q.unread.End {
			q.records = append(q.records, r.Clone())
			q.bytes += roomOf(r)
		}
	}
	q.unread.Start = b.Next
}

// byFirstRecord orders queues that are not empty.
func byFirstRecord(a, b *queue) int {
	return cmp.Or(
		cmp.Compare(a.records[0].Timestamp, b.records[0].Timestamp),
		cmp.Compare(a.records[0].Offset, b.records[0].Offset),
		cmp.Compare(a.Index, b.Index),
	)
}

func (q *queue) pop() row.Record {
	record := q.records[0]
	q.records[0] = row.Record{}
	q.records = q.records[1:]
	q.bytes -= roomOf(record)
	return record
}

func roomOf(r row.Record) int {
	const ownBytes = 128
	return ownBytes + payloadBytes(r)
}

func (c *Cluster) merge(ctx context.Context, ranges map[eos.Partition]Range, visit Visitor) error {
	queues := make([]*queue, len(ranges))
	from := map[eos.Partition]int64{}
	for p, unread := range ranges {
		queues[p.Index] = &queue{Partition: p, unread: unread}
		if unread.Start < unread.End {
			from[p] = unread.Start
		}
	}
	if len(from) == 0 {
		return nil
	}
	reader, err := c.NewReader(from)
	if err != nil {
		return err
	}
	defer reader.Close()
	for len(from) > 0 {
		batches, err := pollWithin(ctx, reader, ReadPatience)
		if err != nil {
			return err
		}
		if len(batches) == 0 {
			return fmt.Errorf("nothing could be read for %s; see whether the brokers are up", ReadPatience)
		}
		for _, b := range batches {
			queues[b.Partition.Index].add(b)
		}
		if err := giveEarliest(queues, visit); err != nil {
			return err
		}
		for p := range from {
			q := queues[p.Index]
			reader.Hold(p, q.hasEnded() || q.bytes > mostQueuedOfOne)
			if q.hasEnded() {
				delete(from, p)
			}
		}
	}
	return nil
}

// giveEarliest goes on until a partition that may have an earlier record must be read.
func giveEarliest(queues []*queue, visit Visitor) error {
	var ready []*queue
	bytes, mustRead := 0, false
	file := func(q *queue) {
		if len(q.records) == 0 {
			mustRead = mustRead || !q.hasEnded()
			return
		}
		place, _ := slices.BinarySearchFunc(ready, q, byFirstRecord)
		ready = slices.Insert(ready, place, q)
	}
	for _, q := range queues {
		bytes += q.bytes
		file(q)
	}
	for len(ready) > 0 && (!mustRead || bytes > mostQueued) {
		first := ready[0]
		ready = slices.Delete(ready, 0, 1)
		record := first.pop()
		bytes -= roomOf(record)
		if err := visit.Record(first.Index, record); err != nil {
			return err
		}
		file(first)
	}
	return visit.Pause()
}

// pollWithin gives no batch if there is none in time.
func pollWithin(ctx context.Context, reader eos.Reader, patience time.Duration) (batches []eos.Batch, err error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for len(batches) == 0 && err == nil && limited.Err() == nil {
		batches, err = reader.Poll(limited)
	}
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		err = ctx.Err()
	}
	return batches, err
}

// followUntilGrown keeps next up to date, and returns once it has added new partitions to it.
func (c *Cluster) followUntilGrown(
	ctx context.Context, topic string, next map[eos.Partition]int64, visit Visitor,
) error {
	reader, err := c.NewReader(next)
	if err != nil {
		return err
	}
	defer reader.Close()
	for checked := time.Now(); ; {
		batches, err := pollWithin(ctx, reader, followCheck)
		for _, b := range batches {
			for _, r := range b.Records {
				if err == nil {
					err = visit.Record(b.Partition.Index, r.Clone())
				}
			}
			next[b.Partition] = b.Next
			b.Release()
		}
		if err := errors.Join(err, visit.Pause()); err != nil {
			return err
		}
		if time.Since(checked) < followCheck {
			continue
		}
		checked = time.Now()
		count, _ := c.TopicPartitions(ctx, topic, "Read") // the next check asks again
		if count > len(next) {
			for _, p := range eos.PartitionsOf(topic, count)[len(next):] {
				next[p] = 0
			}
			return nil
		}
	}
}
