// Package workload makes the seeded backlog that the demo and the benchmarks process.
package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/base/progress"
	"weir/internal/kafka"
)

// The workloads' names in reports. Name is the default one's.
const (
	Name = "windowed-highcard"
	Bank = "bank"
)

// Names lists the workloads of the crash benchmark.
var Names = []string{Name, Bank}

// The workload's defaults and constants.
const (
	DefaultRecords = 12_000_000
	DefaultKeys    = 500_000

	start            = 1767225600000 // 2026-01-01
	recordsPerSecond = 5000          // of event time
	sentinelGap      = time.Minute
)

// Backlog is JSON events with uniform user ids, dealt to the partitions in turn. A last
// record on each partition, a minute later, closes every window but its own.
type Backlog struct {
	Records    int    `json:"records"`
	Keys       int    `json:"keys"`
	Partitions int    `json:"partitions"`
	Seed       uint64 `json:"seed"`
}

// Total counts the sentinels too.
func (b Backlog) Total() int64 { return int64(b.Records + b.Partitions) }

var (
	countries = []string{"DE", "FR", "US", "GB", "IN", "BR", "JP", "ES"}
	actions   = []string{"click", "view", "scroll", "buy"}
)

// Each gives every record in order. The value is each's to keep.
func (b Backlog) Each(each func(partition int32, value []byte) (more bool)) {
	random := rand.New(rand.NewPCG(b.Seed, 0))
	var arena []byte
	for i := range b.Records + b.Partitions {
		if cap(arena)-len(arena) < 256 {
			arena = make([]byte, 0, 1<<20)
		}
		at, user := start+int64(i)*1000/recordsPerSecond, random.IntN(b.Keys)
		if i >= b.Records {
			at += sentinelGap.Milliseconds()
		}
		from := len(arena)
		arena = appendEvent(arena, int64(i), user, at, random)
		if !each(int32(i%b.Partitions), arena[from:len(arena):len(arena)]) {
			return
		}
	}
}

func appendEvent(dst []byte, id int64, user int, at int64, random *rand.Rand) []byte {
	dst = strconv.AppendInt(append(dst, `{"event_id":`...), id, 10)
	dst = strconv.AppendInt(append(dst, `,"user_id":"user-`...), int64(user), 10)
	dst = strconv.AppendInt(append(dst, `","ts":`...), at, 10)
	dst = AppendValue(append(dst, `,"value":`...), random)
	dst = append(append(dst, `,"country":"`...), countries[random.IntN(len(countries))]...)
	return append(append(append(dst, `","action":"`...), actions[random.IntN(len(actions))]...), `"}`...)
}

// AppendValue appends an amount below 1000 with two decimals.
func AppendValue(dst []byte, random *rand.Rand) []byte {
	cents := random.IntN(100_000)
	return append(strconv.AppendInt(dst, int64(cents/100), 10), '.', byte('0'+cents/10%10), byte('0'+cents%10))
}

// Fill writes the backlog to a topic that exists, compressed with snappy.
func (b Backlog) Fill(ctx context.Context, config kafka.Config, topic string, show progress.Reporter) error {
	return Records(b.Each).Write(ctx, config, topic, b.Total(), show)
}

// Records gives each record of some backlog in order, as Backlog.Each does.
type Records func(each func(partition int32, value []byte) (more bool))

// Write is Backlog.Fill for that many records.
func (records Records) Write(
	ctx context.Context,
	config kafka.Config,
	topic string,
	total int64,
	show progress.Reporter,
) error {
	client, err := config.NewClient(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.MaxBufferedRecords(1<<20), kgo.ProducerLinger(50*time.Millisecond),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	task := show.Start("writing the backlog", total)
	defer task.End()

	var failure atomic.Pointer[error]
	promise := func(_ *kgo.Record, err error) {
		task.Add(1)
		if err != nil {
			failure.CompareAndSwap(nil, new(err))
		}
	}
	const flushEvery = 100_000
	now, sent := time.Now(), 0
	records(func(partition int32, value []byte) bool {
		client.Produce(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: value, Timestamp: now}, promise)
		sent++
		return sent%flushEvery != 0 || client.Flush(ctx) == nil && failure.Load() == nil
	})
	err = client.Flush(ctx)
	if err == nil && failure.Load() != nil {
		err = *failure.Load()
	}
	if err != nil {
		return fmt.Errorf("writing the backlog to %s: %w", topic, err)
	}
	return nil
}

// Closer returns the number of the record after which every partition has reached an event time.
func (b Backlog) Closer(millis int64) int64 {
	return min((millis-start)*recordsPerSecond/1000+int64(b.Partitions-1), b.Total()-1)
}
