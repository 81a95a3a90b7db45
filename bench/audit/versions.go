package audit

import (
	"context"
	"maps"
	"time"

	"weir/topology"
)

const (
	// A join that has taken nothing for stallPatience, and for stallCommits commit intervals, is taken to be stopped.
	stallPatience = 2 * time.Second
	stallCommits  = 5
	// arrivalPatience bounds the wait for one that is behind.
	arrivalPatience = 30 * time.Second
	arrivalPoll     = 50 * time.Millisecond
)

// awaitVersions waits until each as-of join has taken all that its shuffle holds now, as only then
// does the journal say which of those versions are backdated. It returns how much each has left.
func (au Auditor) awaitVersions(ctx context.Context, plan *topology.Plan) (map[string]int64, error) {
	streams := map[string]string{} // by shuffle
	var topics []string
	for _, stage := range plan.Stages {
		if stage.Shuffled != nil && stage.Shuffled.Kind == topology.AsOf {
			streams[stage.Input], topics = stage.Shuffled.Stream.Name, append(topics, stage.Input)
		}
	}
	if len(topics) == 0 {
		return nil, nil
	}
	shuffles, err := Whole(ctx, au.Cluster, topics...)
	if err != nil {
		return nil, err
	}
	var left map[string]int64
	for began, moved := time.Now(), time.Now(); ; time.Sleep(arrivalPoll) {
		committed, err := au.lastCommits(ctx, plan)
		if err != nil {
			return nil, err
		}
		if now := unread(shuffles, committed, streams); !maps.Equal(now, left) {
			left, moved = now, time.Now()
		}
		if len(left) == 0 || time.Since(moved) > max(stallPatience, stallCommits*plan.App.CommitInterval) || time.Since(began) > arrivalPatience {
			return left, nil
		}
	}
}

// unread returns, by stream, the most offsets that one of its tasks has yet to read. A key's versions all go to one.
func unread(shuffles Ranges, committed commits, streams map[string]string) map[string]int64 {
	left := map[string]int64{}
	for p, extent := range shuffles {
		if offsets := extent.End - committed[p].Next; offsets > 0 {
			left[streams[p.Topic]] = max(left[streams[p.Topic]], offsets)
		}
	}
	return left
}
