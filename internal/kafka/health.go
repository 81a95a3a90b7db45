package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
)

const healthTimeout = time.Second

// withAilment adds to a timeout what is wrong with the app's partitions, if the cluster tells. The sender
// retries NOT_ENOUGH_REPLICAS and a missing leader in silence, so the timeout is all that would show.
func (l *Log) withAilment(ctx context.Context, patience time.Duration) error {
	cause := context.Cause(ctx)
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	var names []string
	for _, t := range l.plan.Topics {
		names = append(names, t.Name)
	}
	topics, _ := l.describe(ctx, names)
	if found := ailment(names, topics); found != "" {
		return fmt.Errorf("%w; %s, so check the brokers", cause, found)
	}
	return cause
}

// ailment names a partition with no leader, or else one that lacks a replica.
func ailment(names []string, topics map[string]kmsg.MetadataResponseTopic) (found string) {
	for _, name := range names {
		for _, p := range topics[name].Partitions {
			switch partition := (eos.Partition{Topic: name, Index: p.Partition}); {
			case p.Leader < 0:
				return partition.String() + " has no leader"
			case len(p.ISR) < len(p.Replicas) && found == "":
				found = fmt.Sprintf("%s has %d of its %d replicas in sync", partition, len(p.ISR), len(p.Replicas))
			}
		}
	}
	return found
}
