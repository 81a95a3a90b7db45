package kafka

import (
	"context"
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/eos"
	"weir/topology"
)

// commitReads bounds the tries at reading commit records, which a running app trims away.
const commitReads = 5

// Stored is what a cluster holds of an app.
type Stored struct {
	Plan     *topology.Plan
	Existing map[string]int // the partition counts of its topics
	Commits  map[eos.Partition]changelog.Commit
}

// Stored plans an app for the topics as they are, and reads its last commits. It changes nothing.
func (c *Cluster) Stored(ctx context.Context, a *app.App) (s Stored, err error) {
	if s.Plan, s.Existing, err = c.Plan(ctx, a); err != nil {
		return s, err
	}
	stages := slices.DeleteFunc(slices.Clone(s.Plan.Stages), func(stage *topology.Stage) bool { return s.Existing[stage.Changelog] == 0 })
	for range commitReads {
		if s.Commits, err = eos.LastCommits(ctx, c.NewLog(s.Plan, "", 0), s.Plan, stages...); err == nil || ctx.Err() != nil {
			break
		}
	}
	return s, err
}
