package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"weir/app"
	"weir/eos"
	"weir/topology"
)

// changedTopics says why the input is not that of the commits. It is empty if it is.
func (c *cut) changedTopics(edit *topology.Edit) string {
	dropped := slices.Concat(edit.History.DroppedTopics, c.abandoned)
	for p, commit := range c.after {
		if commit.Recreated {
			dropped = append(dropped, p.Topic)
		}
	}
	if len(dropped) > 0 {
		return fmt.Sprintf(
			"the app once read the topic %s, which has since been deleted, cut short or taken out of the file. "+
				"What it gave is in the results, and cannot be recomputed. "+
				"To judge the app, reset it and run it with empty output, late and dead topics",
			dropped[0],
		)
	}
	for _, s := range c.plan.App.Sources {
		for _, p := range inputsOf(c.plan, s) {
			if c.awaitsFirstCommit(edit, p) {
				return fmt.Sprintf("%s is new, and the app has yet to take it up; audit again once it has", p)
			}
		}
	}
	return ""
}

// abandonedTopics lists the topics of patterns that have left only a changelog. No commit of the plan names such a
// topic if it went before all the present ones came.
func (au Auditor) abandonedTopics(ctx context.Context, a *app.App) (topics []string, err error) {
	if !slices.ContainsFunc(a.Sources, func(s *app.Source) bool { return s.Pattern != nil }) {
		return nil, nil
	}
	_, unused, err := au.Cluster.StateTopics(ctx, a)
	for _, name := range unused {
		topic, ofInput := strings.CutPrefix(name, topology.ChangelogOf(a, ""))
		if ofInput && slices.ContainsFunc(a.Sources, func(s *app.Source) bool { return s.Reads(topic) }) {
			topics = append(topics, topic)
		}
	}
	return topics, err
}

// awaitsFirstCommit is for an added partition. Windows have closed without it, by a watermark that it will be given.
func (c *cut) awaitsFirstCommit(edit *topology.Edit, p eos.Partition) bool {
	_, committed := c.after[p]
	first, known := edit.FirstPartitions[p.Topic]
	return !committed && known && int(p.Index) >= first
}
