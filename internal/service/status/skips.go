package status

import (
	"fmt"
	"io"

	"weir/changelog"
	"weir/eos"
	"weir/topology"
	"weir/watermark"
)

// Skip is input that `weir skip` has taken the app past. No count includes its records.
type Skip struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	changelog.Skip
}

func describeSkips(plan *topology.Plan, commits map[eos.Partition]changelog.Commit) (skips []Skip) {
	for _, stage := range plan.Stages {
		for _, p := range eos.PartitionsOf(stage.Input, stage.Tasks) {
			for _, s := range commits[p].Skips {
				skips = append(skips, Skip{Topic: p.Topic, Partition: p.Index, Skip: s})
			}
		}
	}
	return skips
}

func (r *Report) writeSkips(w io.Writer) {
	for _, s := range r.Skips {
		input := eos.Partition{Topic: s.Topic, Index: s.Partition}
		fmt.Fprintf(w, "not read from %s, by a skip at %s: %s\n", input, watermark.Format(s.Clock), s.Skip)
	}
}
