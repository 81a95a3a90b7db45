package drawn

import (
	"maps"
	"slices"

	"weir/changelog"
	"weir/eos"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
	"weir/internal/data/row"
)

// cut is what an audit would take of the run's commits, with the input that is removed.
func (o Outcome) cut() *oracle.Cut {
	commits, shuffles := map[eos.Partition]changelog.Commit{}, audit.Ranges{}
	for _, stage := range o.Plan.Stages {
		for _, p := range eos.PartitionsOf(stage.Input, stage.Tasks) {
			commits[p] = o.Commits[len(commits)]
			if stage.Shuffled != nil {
				shuffles[p] = eos.Extent{End: int64(len(o.Topics[p.Topic][p.Index]))}
			}
		}
	}
	cut := audit.CutAt(o.Plan, commits, shuffles)
	if o.Running {
		cut.Unarrived = map[string]int64{}
		for _, s := range o.Plan.App.Streams {
			cut.Unarrived[s.Name] = oracle.Countless
		}
	}
	late := map[string]int64{}
	for name, counts := range o.counts() {
		late[name] = counts.Late
	}
	for topic, partitions := range cut.Inputs {
		isTable := o.Plan.StageOf(topic).Sources[0].Table != nil
		for i := range partitions {
			if before := min(int64(o.Removed), partitions[i].Due); before > 0 && !isTable {
				partitions[i].Loss = &oracle.Loss{Before: before, Late: late}
			}
		}
	}
	return cut
}

// withInputOf returns the topics with only the input that was read, and is not lost.
func (o Outcome) withInputOf(cut *oracle.Cut) map[string][][]row.Record {
	topics := maps.Clone(o.Topics)
	for topic, partitions := range cut.Inputs {
		topics[topic] = slices.Clone(topics[topic])
		for i, p := range partitions {
			records := topics[topic][i][:p.Due]
			if p.Loss != nil {
				records = records[p.Loss.Before:]
			}
			topics[topic][i] = records
		}
	}
	return topics
}
