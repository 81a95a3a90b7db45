package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/eos"
)

// MostLast bounds the count of LastRecords.
const MostLast = 1_000_000

// ReadPatience is how long a command waits for records that a partition is known to have.
const ReadPatience = 30 * time.Second

// Range is the offsets of a partition from Start up to End.
type Range struct{ Start, End int64 }

// CommittedRanges returns what can be read of some partitions now, which is nothing behind an open transaction.
func (c *Cluster) CommittedRanges(ctx context.Context, partitions []eos.Partition) (map[eos.Partition]Range, error) {
	extents, err := c.Extents(ctx, partitions)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	ends, err := c.Ends(ctx, partitions)
	ranges := map[eos.Partition]Range{}
	for p, extent := range extents {
		ranges[p] = Range{Start: extent.Start, End: max(ends[p].Stable, extent.Start)}
	}
	return ranges, err
}

// latecomer is one of the last records of a partition.
type latecomer struct {
	eos.Partition
	offset int64
	time   int64 // the highest Kafka timestamp up to it, so that a partition's order holds
}

// LastRecords narrows some ranges to the latest records of them all, by Kafka's timestamps.
func (c *Cluster) LastRecords(
	ctx context.Context,
	ranges map[eos.Partition]Range,
	count int,
) (map[eos.Partition]Range, error) {
	var latest []latecomer
	narrowed := map[eos.Partition]Range{}
	for p, whole := range ranges {
		own, err := c.lastOf(ctx, p, whole, count)
		if err != nil {
			return nil, err
		}
		latest = append(latest, own...)
		slices.SortFunc(latest, func(a, b latecomer) int {
			return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(b.offset, a.offset),
				cmp.Compare(b.Topic, a.Topic), cmp.Compare(b.Index, a.Index))
		})
		latest = latest[:min(len(latest), count)]
		narrowed[p] = Range{Start: whole.End, End: whole.End}
	}
	for _, record := range latest {
		narrowed[record.Partition] = Range{Start: record.offset, End: ranges[record.Partition].End}
	}
	return narrowed, nil
}

// lastOf looks further and further back, as markers, aborted records and compaction leave gaps between the offsets.
func (c *Cluster) lastOf(ctx context.Context, p eos.Partition, whole Range, count int) (last []latecomer, err error) {
	for reach, start := int64(count)+1, whole.End; len(last) < count && start > whole.Start && err == nil; reach *= 4 {
		start = max(whole.Start, whole.End-reach)
		last = nil
		var highest int64
		err = c.Scan(
			ctx,
			map[eos.Partition]int64{p: start},
			kgo.ReadCommitted(),
			ReadPatience,
			func(run Scanned) (bool, error) {
				for _, r := range run.Records {
					highest = max(highest, r.Timestamp)
					if r.Offset < whole.End {
						last = append(last, latecomer{Partition: p, offset: r.Offset, time: highest})
					}
				}
				last = last[max(0, len(last)-count):]
				return run.Next >= whole.End, nil
			},
		)
	}
	return last, err
}
