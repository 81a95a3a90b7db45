package eos

import (
	"context"
	"fmt"

	"weir/changelog"
	"weir/topology"
)

// LastCommits reads each task's last commit record, by its input. It needs no running instance.
// A task that has not committed is left out.
func LastCommits(ctx context.Context, log Log, plan *topology.Plan, stages ...*topology.Stage) (map[Partition]changelog.Commit, error) {
	return lastCommits(ctx, log, plan, inputsOf(stages...))
}

func lastCommits(ctx context.Context, log Log, plan *topology.Plan, tasks []Partition) (map[Partition]changelog.Commit, error) {
	offsets, err := log.Committed(ctx, tasks, true)
	if err != nil {
		return nil, err
	}
	from, inputs := map[Partition]int64{}, map[Partition]Partition{}
	for input, offset := range offsets {
		pointer, ours, err := changelog.ParsePointer(offset.Metadata)
		if err != nil || !ours {
			return nil, fmt.Errorf("the group's offset for %s is not one that this Weir committed", input)
		}
		from[changelogOf(plan, input)], inputs[changelogOf(plan, input)] = pointer.Offset, input
	}

	commits := map[Partition]changelog.Commit{}
	var bad error
	err = readUntil(ctx, log, from, func(b Batch) (done bool) {
		if len(b.Records) == 0 {
			return false
		}
		c, err := changelog.DecodeCommit(b.Records[0].Value)
		if commits[inputs[b.Partition]] = c; err != nil {
			bad = fmt.Errorf("the commit record in %s: %w", b.Partition, err)
		}
		return true
	})
	if err == nil {
		err = bad
	}
	return commits, err
}

// TotalCounts adds up the record counts of commits, by source or stream.
func TotalCounts(commits map[Partition]changelog.Commit) map[string]changelog.Counts {
	total := map[string]changelog.Counts{}
	for _, c := range commits {
		changelog.AddCounts(total, c.Counts)
	}
	return total
}
