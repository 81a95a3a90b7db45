package status

import (
	"context"

	"weir/eos"
	"weir/internal/kafka"
)

// Read describes what is stored, asking Kafka how far the inputs go.
func Read(ctx context.Context, cluster *kafka.Cluster, stored kafka.Stored) (*Report, error) {
	var inputs []eos.Partition
	for _, stage := range stored.Plan.Stages {
		inputs = append(inputs, eos.PartitionsOf(stage.Input, stored.Existing[stage.Input])...)
	}
	ends, err := cluster.Ends(ctx, inputs)
	if err != nil {
		return nil, err
	}
	extents, err := cluster.Extents(ctx, inputs)
	if err != nil {
		return nil, err
	}
	return New(stored.Plan, stored.Commits, extents, ends)
}
