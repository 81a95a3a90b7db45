package trial

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"weir/app"
	"weir/eos"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/kafka"
	"weir/internal/kafka/registry"
)

// tick is how often a run that follows its topics looks at the clock.
const tick = 250 * time.Millisecond

// topics is the part of the input that comes from Kafka.
type topics struct {
	*Trial
	cluster    *kafka.Cluster // nil if there is none
	registry   *registry.Client
	counts     map[string]int
	partitions map[eos.Partition]*partition
	surveyed   time.Time
}

type partition struct {
	kafka.Range // what is left of the records that were there at the start
	sources     []*app.Source
	progress
}

func (p *partition) isRead() bool { return p.Start >= p.End }

func (p *partition) hasTable() bool {
	return slices.ContainsFunc(p.sources, func(s *app.Source) bool { return s.Table != nil })
}

func openTopics(ctx context.Context, trial *Trial, a *app.App) (_ *topics, err error) {
	t := &topics{Trial: trial, partitions: map[eos.Partition]*partition{}}
	sources := slices.DeleteFunc(slices.Clone(a.Sources), t.in.hasFileFor)
	if t.in.Kafka == nil || len(sources) == 0 {
		return t, nil
	}
	t.registry, err = registry.Open(&app.App{Registry: a.Registry, Sources: sources}, slog.Default())
	if err != nil {
		return nil, err
	}
	t.cluster, err = kafka.Connect(ctx, *t.in.Kafka)
	if err != nil {
		return nil, err
	}
	if err := t.locate(ctx, sources); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *topics) close() {
	if t.cluster != nil {
		t.cluster.Close()
	}
}

func (t *topics) locate(ctx context.Context, sources []*app.Source) (err error) {
	t.counts, err = t.cluster.InputPartitions(ctx, sources)
	if err != nil {
		return err
	}
	for _, s := range sources {
		var all []eos.Partition
		for _, topic := range s.TopicsIn(t.counts) {
			all = append(all, eos.PartitionsOf(topic, t.counts[topic])...)
		}
		ranges, err := t.cluster.CommittedRanges(ctx, all)
		if err == nil && t.in.Last > 0 && s.Table == nil {
			ranges, err = t.cluster.LastRecords(ctx, ranges, t.in.Last)
		}
		if err != nil {
			return err
		}
		for at, wanted := range ranges {
			if t.partitions[at] == nil {
				t.partitions[at] = &partition{Range: wanted}
			}
			p := t.partitions[at]
			p.Start = min(p.Start, wanted.Start)
			p.sources = append(p.sources, s)
		}
	}
	return nil
}

func (t *topics) readTables(ctx context.Context) error {
	tables := maps.Clone(t.partitions)
	maps.DeleteFunc(tables, func(_ eos.Partition, p *partition) bool { return !p.hasTable() })
	return t.read(ctx, tables, false)
}

func (t *topics) readRest(ctx context.Context) error {
	return t.read(ctx, t.partitions, t.in.Follow)
}

func (t *topics) read(ctx context.Context, partitions map[eos.Partition]*partition, follow bool) error {
	from := map[eos.Partition]int64{}
	for at, p := range partitions {
		if follow || !p.isRead() {
			from[at] = p.Start
		}
	}
	if len(from) == 0 {
		return nil
	}
	reader, err := t.cluster.NewLog(t.Plan, "", 0).NewReader(from)
	if err != nil {
		return err
	}
	defer reader.Close()
	heard := time.Now()
	for follow || slices.ContainsFunc(slices.Collect(maps.Values(partitions)), func(p *partition) bool { return !p.isRead() }) {
		t.pace(reader, from, follow)
		limited, cancel := context.WithTimeout(ctx, tick)
		batches, err := reader.Poll(limited)
		cancel()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && !errors.Is(err, context.DeadlineExceeded):
			return err
		case len(batches) == 0 && !follow && time.Since(heard) > kafka.ReadPatience:
			return fmt.Errorf("nothing could be read for %s; see whether the brokers are up", kafka.ReadPatience)
		}
		for _, b := range batches {
			if err := t.take(ctx, b, follow); err != nil {
				return err
			}
		}
		if follow {
			t.raiseIdle(ctx)
		}
		if err := t.show(); err != nil {
			return err
		}
		if len(batches) > 0 {
			heard = time.Now()
		}
	}
	return nil
}

func (t *topics) take(ctx context.Context, b eos.Batch, follow bool) error {
	defer b.Release()
	p := t.partitions[b.Partition]
	records, next := b.Records, b.Next
	if !follow {
		if past := slices.IndexFunc(records, func(r row.Record) bool { return r.Offset >= p.End }); past >= 0 {
			records = records[:past]
		}
		next = min(next, p.End)
	}
	known := schema.Known{}
	find := func(id schema.ID) (schema.Answer, error) { return t.registry.Find(ctx, id) }
	for _, s := range p.sources {
		unreadable, err := known.Gather(s.Encoding, schema.ValueOf, records, find)
		if err == nil {
			unreadable, err = known.Gather(s.KeyFormat.Encoding, schema.KeyOf, records, find)
		}
		if unreadable != nil {
			return fmt.Errorf("cannot read offset %d of %s: %w", unreadable.Offset, b.Partition, err)
		}
		if err != nil {
			return err
		}
	}
	p.Start = next
	return t.FeedRead(b.Partition.Topic, b.Partition.Index, records, known)
}
