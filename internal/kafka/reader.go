package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/eos"
	"weir/internal/row"
)

// ReadOptions are the settings of a direct consumer of committed records (rule 1).
// Its records must be recycled.
func ReadOptions(from map[eos.Partition]int64) []kgo.Opt {
	offsets := map[string]map[int32]kgo.Offset{}
	for p, at := range from {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int32]kgo.Offset{}
		}
		offsets[p.Topic][p.Index] = kgo.NewOffset().At(at)
	}
	return []kgo.Opt{
		kgo.ConsumePartitions(offsets),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // or the position could never pass a transaction's marker
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(100 * time.Millisecond),
		// Each partition that waits for a slower one keeps a few fetches.
		kgo.FetchMaxPartitionBytes(int32(min(max(4<<20/max(len(from), 1), 32<<10), 512<<10))),
		kgo.FetchMaxBytes(4 << 20),
		kgo.WithPools(&fetchPool{}),
	}
}

type reader struct{ client *kgo.Client }

// NewReader implements eos.Log.
func (c *Cluster) NewReader(from map[eos.Partition]int64) (eos.Reader, error) {
	client, err := c.NewClient(ReadOptions(from)...)
	return reader{client}, err
}

// Close does not wait for the fetch that is on its way, which would add its wait to every recovery.
func (r reader) Close() { go r.client.Close() }

func (r reader) Hold(p eos.Partition, held bool) {
	if partition := (map[string][]int32{p.Topic: {p.Index}}); held {
		r.client.PauseFetchPartitions(partition)
	} else {
		r.client.ResumeFetchPartitions(partition)
	}
}

var rowRecords slicePool[row.Record]

func (r reader) Poll(ctx context.Context) (batches []eos.Batch, err error) {
	fetches := r.client.PollFetches(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	fetches.EachError(func(topic string, partition int32, cause error) {
		err = errors.Join(err, classify("reading "+eos.Partition{Topic: topic, Index: partition}.String(), needing(cause, onTopic("Read", topic))))
	})
	if err != nil {
		return nil, err
	}

	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) == 0 {
			return
		}
		records := appendRecords(rowRecords.get(len(p.Records)), p.Records)
		batches = append(batches, eos.Batch{
			Partition: eos.Partition{Topic: p.Topic, Index: p.Partition}, Records: records, Next: p.Records[len(p.Records)-1].Offset + 1,
			Release: func() {
				rowRecords.put(records)
				for _, r := range p.Records {
					r.Recycle()
				}
			},
		})
	})
	return batches, nil
}

func appendRecords(dst []row.Record, records []*kgo.Record) []row.Record {
	for _, r := range records {
		if r.Attrs.IsControl() {
			continue
		}
		record := row.Record{Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			record.Headers = append(record.Headers, row.Header{Name: h.Key, Value: h.Value})
		}
		dst = append(dst, record)
	}
	return dst
}

// fetchPool lets a client reuse the memory of recycled records.
type fetchPool struct {
	records slicePool[kgo.Record]
	bytes   slicePool[byte]
}

func (p *fetchPool) GetRecords(n int) []kgo.Record   { return p.records.get(n) }
func (p *fetchPool) PutRecords(records []kgo.Record) { p.records.put(records) }
func (p *fetchPool) PutDecompressBytes(b []byte)     { p.bytes.put(b) }

func (p *fetchPool) GetDecompressBytes(compressed []byte, codec kgo.CompressionCodecType) []byte {
	const usualRatio, mostRatio = 4, 32
	size := usualRatio * len(compressed)
	if exact, err := s2.DecodedLen(compressed); codec == kgo.CodecSnappy && err == nil && exact > len(compressed)/2 && exact < mostRatio*len(compressed) {
		size = exact
	}
	return p.bytes.get(size)
}
