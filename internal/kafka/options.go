package kafka

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/eos"
)

// ReadOptions make the library's consumer read as a task's reader does. Its records must be recycled.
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
		kgo.FetchMaxWait(fetchWait),
		kgo.FetchMaxPartitionBytes(partitionBytes(len(from))),
		kgo.FetchMaxBytes(fetchBytes),
		kgo.WithPools(&fetchPool{}),
	}
}

// fetchPool lets the library's consumer reuse the memory of recycled records.
type fetchPool struct {
	bytePool
	records slicePool[kgo.Record]
}

func (p *fetchPool) GetRecords(n int) []kgo.Record   { return p.records.get(n) }
func (p *fetchPool) PutRecords(records []kgo.Record) { p.records.put(records) }

// WriteOptions make the library's producer write as an instance's writer does. The caller must bound what it buffers.
func WriteOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ProducerLinger(5 * time.Millisecond),
	}
}
