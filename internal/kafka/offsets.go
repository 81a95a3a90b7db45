package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
)

// locate returns the topics of partitions, which must exist, and their leaders' epochs.
// With its epoch, a deposed leader refuses rather than give an old end.
func (c *Cluster) locate(ctx context.Context, partitions []eos.Partition) (map[string]kmsg.MetadataResponseTopic, map[eos.Partition]int32, error) {
	topics, err := c.describe(ctx, slices.Collect(maps.Keys(byTopic(partitions))))
	if err != nil {
		return nil, nil, err
	}
	for _, p := range partitions {
		if len(topics[p.Topic].Partitions) <= int(p.Index) {
			// Not a StopError: a broker that has just started may not know the topic yet.
			return nil, nil, fmt.Errorf("%s does not exist; if it was deleted, stop the app and start it again", p)
		}
	}
	epochs := map[eos.Partition]int32{}
	for name, t := range topics {
		for _, p := range t.Partitions {
			epochs[eos.Partition{Topic: name, Index: p.Partition}] = p.LeaderEpoch
		}
	}
	return topics, epochs, nil
}

// Ends implements eos.Log.
func (c *Cluster) Ends(ctx context.Context, partitions []eos.Partition) (map[eos.Partition]eos.End, error) {
	_, epochs, err := c.locate(ctx, partitions)
	if err != nil {
		return nil, err
	}
	stable, err := c.listOffsets(ctx, partitions, epochs, latest, readCommitted)
	if err != nil {
		return nil, err
	}
	high, err := c.listOffsets(ctx, partitions, epochs, latest, readUncommitted)
	ends := map[eos.Partition]eos.End{}
	for p, at := range high {
		ends[p] = eos.End{High: at, Stable: stable[p]}
	}
	return ends, err
}

// OffsetsAt implements eos.Log.
func (c *Cluster) OffsetsAt(ctx context.Context, partitions []eos.Partition, millis int64) (map[eos.Partition]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	return c.listOffsets(ctx, partitions, nil, millis, readUncommitted)
}

// Extents implements eos.Log.
func (c *Cluster) Extents(ctx context.Context, partitions []eos.Partition) (map[eos.Partition]eos.Extent, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	topics, epochs, err := c.locate(ctx, partitions)
	if err != nil {
		return nil, err
	}
	starts, err := c.listOffsets(ctx, partitions, epochs, earliest, readUncommitted)
	if err != nil {
		return nil, err
	}
	ends, err := c.listOffsets(ctx, partitions, epochs, latest, readUncommitted)
	if err != nil {
		return nil, err
	}
	extents := map[eos.Partition]eos.Extent{}
	for _, p := range partitions {
		t := topics[p.Topic]
		extents[p] = eos.Extent{Start: starts[p], End: ends[p], TopicID: kadm.TopicID(t.TopicID).String(), Partitions: len(t.Partitions)}
	}
	return extents, nil
}

// The protocol's numbers for what listOffsets asks.
const (
	earliest, latest               = -2, -1
	readUncommitted, readCommitted = 0, 1
)

func (c *Cluster) listOffsets(ctx context.Context, partitions []eos.Partition, epochs map[eos.Partition]int32, at int64, isolation int8) (map[eos.Partition]int64, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = isolation
	for topic, indexes := range byTopic(partitions) {
		t := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for _, index := range indexes {
			epoch, known := epochs[eos.Partition{Topic: topic, Index: index}]
			if !known {
				epoch = -1
			}
			t.Partitions = append(t.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: index, CurrentLeaderEpoch: epoch, Timestamp: at})
		}
		req.Topics = append(req.Topics, t)
	}
	offsets := map[eos.Partition]int64{}
	if len(partitions) == 0 {
		return offsets, nil
	}
	return offsets, classify("listing offsets", retry(ctx, func() error {
		resp, err := req.RequestWith(ctx, c.client)
		if err != nil {
			return err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == kerr.FencedLeaderEpoch.Code { // the same request would be refused again
					return fmt.Errorf("the leader of %s has changed", t.Topic)
				} else if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return needing(err, onTopic("Describe", t.Topic))
				}
				offsets[eos.Partition{Topic: t.Topic, Index: p.Partition}] = p.Offset
			}
		}
		return nil
	}))
}

func byTopic(partitions []eos.Partition) map[string][]int32 {
	topics := map[string][]int32{}
	for _, p := range partitions {
		topics[p.Topic] = append(topics[p.Topic], p.Index)
	}
	return topics
}
