package testfile

import (
	"slices"
	"time"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/service/local"
	"weir/topology"
)

// mostCommits bounds the second run of a case, in which a growing result is written again at each commit.
const mostCommits = 2000

// Run runs a case with no broker, and returns how the results differ from those expected.
// If they do, it also warns of what looks like a mistake in the app, which is often why.
//
// A case that passes runs again with a commit after every record, as on Kafka they can fall anywhere.
func (c *Case) Run(a *app.App, now time.Time) (differences []Difference, warnings []string, err error) {
	stopPrinting := a.Functions.PrintTo(c.Print)
	once, runner, err := c.run(a, now, 0)
	stopPrinting()
	if err != nil {
		return nil, nil, err
	}
	differences = c.Judge(once)
	if len(differences) > 0 {
		return differences, runner.Doubts(), nil
	}

	often, _, err := c.run(a, now, 1+len(c.Inputs)/mostCommits)
	if err != nil {
		return nil, nil, err
	}
	differences = c.Judge(often)
	if a.Consistent == 0 {
		differences = slices.DeleteFunc(differences, func(d Difference) bool {
			return slices.Equal(c.finalResults(a, d.Topic, once[d.Topic]), c.finalResults(a, d.Topic, often[d.Topic]))
		})
	} else if len(differences) == 0 {
		differences = c.changedRecords(once, often)
	}
	for i := range differences {
		differences[i].ManyCommits = true
	}
	return differences, nil, nil
}

// run returns what was written, by topic. It commits after that many records, or with 0 seldom.
func (c *Case) run(a *app.App, now time.Time, commitEvery int) (map[string][]Message, *local.Runner, error) {
	written := map[string][]Message{}
	keep := func(topic topology.Topic, record row.Record) {
		written[topic.Name] = append(written[topic.Name], NewMessage(record).Readable(a, topic.Name))
	}
	runner := local.NewOfRecords(topology.NewPlan(a, c.Partitions), now.UnixMilli, keep)
	if commitEvery > 0 {
		runner.SyncEvery = commitEvery
	}
	for _, in := range c.Inputs {
		if !in.Stamped {
			in.Timestamp = now.UnixMilli()
		}
		if err := runner.Feed(in.Topic, in.Partition, in.Record); err != nil {
			return nil, nil, err
		}
	}
	if c.Flush {
		return written, runner, runner.Flush()
	}
	return written, runner, runner.EndTables()
}
