package testfile

import (
	"bytes"
	"time"

	"weir/app"
	"weir/internal/local"
	"weir/topology"
)

// Run runs a case with no broker, and returns how the results differ from those expected.
// If they do, it also warns of the names that no record had, which are often why.
func (c *Case) Run(a *app.App, now time.Time) (differences []Difference, warnings []string, err error) {
	written := map[string][]Message{}
	runner := local.New(topology.NewPlan(a, c.Partitions), now.UnixMilli, func(topic topology.Topic, key, value []byte) {
		written[topic.Name] = append(written[topic.Name], Message{Key: bytes.Clone(key), Value: bytes.Clone(value)})
	})
	for _, in := range c.Inputs {
		if !in.Stamped {
			in.Timestamp = now.UnixMilli()
		}
		if err := runner.Feed(in.Topic, in.Partition, in.Record); err != nil {
			return nil, nil, err
		}
	}
	finish := runner.EndTables
	if c.Flush {
		finish = runner.Flush
	}
	if err := finish(); err != nil {
		return nil, nil, err
	}
	if differences = c.Judge(written); len(differences) > 0 {
		warnings = runner.Doubts()
	}
	return differences, warnings, nil
}
