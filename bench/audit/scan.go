package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/bench/oracle"
	"weir/eos"
	"weir/internal/kafka"
	"weir/internal/progress"
	"weir/internal/row"
)

// scanPatience is longer than any transaction that a product under test leaves open.
const scanPatience = 2 * time.Minute

// Ranges says which offsets of each partition to read: from Start up to End.
type Ranges map[eos.Partition]eos.Extent

// Whole returns all that the topics hold now. It leaves out those that do not exist.
func Whole(ctx context.Context, cluster *kafka.Cluster, names ...string) (Ranges, error) {
	counts, err := cluster.Partitions(ctx, names...)
	if err != nil {
		return nil, err
	}
	var partitions []eos.Partition
	for name, count := range counts {
		partitions = append(partitions, eos.PartitionsOf(name, count)...)
	}
	return cluster.Extents(ctx, partitions)
}

// Size is the number of offsets.
func (r Ranges) Size() (size int64) {
	for _, extent := range r {
		size += extent.End - extent.Start
	}
	return size
}

func (r Ranges) byTopic() map[string]Ranges {
	topics := map[string]Ranges{}
	for p, extent := range r {
		if topics[p.Topic] == nil {
			topics[p.Topic] = Ranges{}
		}
		topics[p.Topic][p] = extent
	}
	return topics
}

// Scan gives each the records in the ranges, valid only during the call. It returns how many
// offsets held neither such a record nor a transaction marker.
func (r Ranges) Scan(ctx context.Context, config kafka.Config, isolation kgo.IsolationLevel, task *progress.Task, each func(*oracle.Record) error) (gaps int64, err error) {
	next := map[eos.Partition]int64{}
	for p, extent := range r {
		if extent.Start < extent.End {
			next[p] = extent.Start
		}
	}
	if len(next) == 0 {
		return 0, nil
	}
	client, err := config.NewClient(append(kafka.ReadOptions(next), kgo.FetchIsolationLevel(isolation))...)
	if err != nil {
		return 0, err
	}
	defer client.Close()

	gaps = r.Size()
	var record oracle.Record
	for len(next) > 0 && err == nil {
		limited, cancel := context.WithTimeout(ctx, scanPatience)
		fetches := client.PollFetches(limited)
		cancel()
		if err := kafka.ReadRefusal(fetches); err != nil {
			return 0, err
		}
		if err := fetches.Err(); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return 0, fmt.Errorf("nothing could be read for %s; a transaction may be open, or the broker down", scanPatience)
		} else if errors.Is(err, kerr.OffsetOutOfRange) {
			return 0, fmt.Errorf("retention removed records while they were being read; try again: %w", err)
		} else if err != nil {
			return 0, err
		}
		fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
			p := eos.Partition{Topic: fetched.Topic, Index: fetched.Partition}
			at, reading := next[p]
			from, end := at, r[p].End
			for _, k := range fetched.Records {
				if at = k.Offset + 1; reading && k.Offset < end && err == nil {
					if gaps--; !k.Attrs.IsControl() {
						err = each(convert(&record, k))
					}
				}
				k.Recycle()
			}
			if !reading {
				return
			}
			task.Add(min(at, end) - from)
			if next[p] = at; at >= end {
				delete(next, p)
				client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Index}})
			}
		})
	}
	return gaps, err
}

func convert(r *oracle.Record, k *kgo.Record) *oracle.Record {
	*r = oracle.Record{
		Topic: k.Topic, Partition: k.Partition, Offset: k.Offset, Timestamp: k.Timestamp.UnixMilli(),
		Key: k.Key, Value: k.Value, Headers: r.Headers[:0],
	}
	for _, h := range k.Headers {
		r.Headers = append(r.Headers, row.Header{Name: h.Key, Value: h.Value})
	}
	return r
}
