package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/bench/oracle"
	"weir/changelog"
	"weir/eos"
	"weir/topology"
)

// replayOptions gives the oracle all that the wall clock decided up to some commits, which must have been read already.
func (au Auditor) replayOptions(ctx context.Context, plan *topology.Plan, committed commits, cut *oracle.Cut) (oracle.Options, error) {
	refused, err := au.readRefusals(ctx, plan.App.DeadTopic())
	if err != nil {
		return oracle.Options{}, err
	}
	cut.RefusedAt = refused.clock
	// What is too far ahead even now was so for the engine too.
	o := oracle.Options{Cut: cut, Now: time.Now().Add(clockSlack).UnixMilli()}
	err = au.addHistory(ctx, plan, committed, &o)
	return o, err
}

// addHistory gives the oracle each source's starts, its idle rises up to the commits, and the backdated versions.
func (au Auditor) addHistory(ctx context.Context, plan *topology.Plan, committed commits, o *oracle.Options) error {
	histories, topics := map[string][]oracle.History{}, map[string]string{}
	o.Histories = histories
	for _, s := range plan.App.Sources {
		for _, p := range eos.PartitionsOf(s.Topic, plan.StageOf(s.Topic).Tasks) {
			reading := committed[p].Sources[s.Name]
			h := oracle.History{Start: reading.Start}
			if reading.Risen {
				h.Rises = []oracle.Rise{{Offset: committed[p].Next, Watermark: reading.Watermark}}
			}
			histories[s.Name], topics[s.Name] = append(histories[s.Name], h), s.Topic
		}
	}
	journal, err := Whole(ctx, au.Cluster, plan.App.JournalTopic())
	if err != nil || journal.Size() == 0 {
		return err
	}
	task := au.Show.Start("reading the journal", journal.Size())
	defer task.End()
	_, err = journal.Scan(ctx, au.Cluster.Config, kgo.ReadCommitted(), task, func(r *oracle.Record) error {
		entry, err := changelog.DecodeEntry(r.Value)
		if err != nil {
			return fmt.Errorf("the record at offset %d of %s: %w", r.Offset, r.Topic, err)
		}
		if entry.Backdated != nil {
			o.Backdated = append(o.Backdated, oracle.Backdated(*entry.Backdated))
		}
		rise := entry.Rise
		if rise == nil {
			return nil
		}
		partitions := histories[rise.Source]
		if rise.Partition >= 0 && int(rise.Partition) < len(partitions) && rise.Offset < committed[eos.Partition{Topic: topics[rise.Source], Index: rise.Partition}].Next {
			h := &partitions[rise.Partition]
			h.Rises = append(h.Rises, oracle.Rise{Offset: rise.Offset, Watermark: rise.Watermark})
		}
		return nil
	})
	return err
}
