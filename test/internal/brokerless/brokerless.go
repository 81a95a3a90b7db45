// Package brokerless runs an app with no broker, for tests that hold its results against another engine's.
package brokerless

import (
	"fmt"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/service/local"
	"weir/topology"
)

// Topic is the one topic that the app reads.
const Topic = "input"

// Record is one of the input.
type Record struct {
	Partition int32
	JSON      string
}

// Input is what an app reads, and how many records lie between two commits.
type Input struct {
	Partitions  int
	CommitEvery int
	Records     []Record
}

// Run feeds the app, flushes it and returns its results as JSON. A late or dead record is an error.
func Run(appFile string, input Input) ([]string, error) {
	a, err := app.Parse("app.yaml", []byte(appFile))
	if err != nil {
		return nil, err
	}

	var results, setAside []string
	keep := func(topic topology.Topic, _, value []byte) {
		if topic.Role == topology.Output {
			results = append(results, string(value))
		} else {
			setAside = append(setAside, string(value))
		}
	}
	plan := topology.NewPlan(a, map[string]int{Topic: input.Partitions})
	runner := local.New(plan, func() int64 { return now }, keep)
	runner.SyncEvery = input.CommitEvery
	for _, r := range input.Records {
		record := row.Record{Timestamp: now, Value: []byte(r.JSON)}
		if err := runner.Feed(Topic, r.Partition, record); err != nil {
			return nil, err
		}
	}
	if err := runner.Flush(); err != nil {
		return nil, err
	}
	if len(setAside) > 0 {
		return nil, fmt.Errorf("%d records are late or dead, such as %s", len(setAside), setAside[0])
	}
	return results, nil
}

// Start is a time for inputs to begin at, in milliseconds. The clock stands a year later, so no record is ahead of it.
const (
	Start = 1_700_000_000_000
	now   = Start + 365*24*60*60*1000
)
