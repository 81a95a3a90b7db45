// Package brokerless runs an app with no broker, for tests that hold its results against another engine's.
package brokerless

import (
	"cmp"
	"fmt"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/service/local"
	"weir/topology"
)

// Topic is where a record goes that names none.
const Topic = "input"

// Record is one of the input.
type Record struct {
	Topic     string
	Partition int32
	Timestamp int64  // Kafka's, or 0 for the clock's time
	Key       string // empty for a null
	JSON      string // empty for a null
}

// Input is what an app reads, and how many records lie between two commits.
type Input struct {
	Partitions  int // of each topic
	CommitEvery int
	Records     []Record
}

// Run feeds the app, flushes it and returns its results as JSON. A late or dead record is an error.
func Run(appFile string, input Input) ([]string, error) {
	a, err := app.Parse("app.yaml", []byte(appFile))
	if err != nil {
		return nil, err
	}
	var results []string
	err = Feed(a, input, func(result row.Record) { results = append(results, string(result.Value)) })
	return results, err
}

// Feed is Run for an app that is loaded. It calls take with each result, which is valid only during the call.
func Feed(a *app.App, input Input, take func(result row.Record)) error {
	var setAside []string
	keep := func(topic topology.Topic, record row.Record) {
		if topic.Role == topology.Output {
			take(record)
		} else {
			setAside = append(setAside, string(record.Value))
		}
	}
	partitions := map[string]int{}
	for _, source := range a.Sources {
		partitions[source.Topic] = input.Partitions
	}
	runner := local.NewOfRecords(topology.NewPlan(a, partitions), func() int64 { return now }, keep)
	runner.SyncEvery = input.CommitEvery
	for _, r := range input.Records {
		topic := cmp.Or(r.Topic, Topic)
		if partitions[topic] == 0 { // the app does not read it
			continue
		}
		record := row.Record{Timestamp: cmp.Or(r.Timestamp, now), Key: orNull(r.Key), Value: orNull(r.JSON)}
		if err := runner.Feed(topic, r.Partition, record); err != nil {
			return err
		}
	}
	if err := runner.Flush(); err != nil {
		return err
	}
	if len(setAside) > 0 {
		return fmt.Errorf("%d records are late or dead, such as %s", len(setAside), setAside[0])
	}
	return nil
}

func orNull(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

// Start is a time for inputs to begin at, in milliseconds. The clock stands a year later, so no record is ahead of it.
const (
	Start = 1_700_000_000_000
	now   = Start + 365*24*60*60*1000
)
