package speed

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"weir/bench/workload"
	"weir/eos"
	"weir/internal/kafka"
)

const (
	floorInterval = 100 * time.Millisecond
	// floorSamples is enough different panes that a batch compresses no better than a real one.
	floorSamples = 1 << 16
	floorSlab    = 2048
	floorSlabs   = 32
)

// Floor is the Kafka work of the benchmark with nothing computed: it reads every input
// record, and writes as many panes of the same size, in transactions, with the same client.
type Floor struct {
	Kafka         kafka.Config
	Input, Output string
	Partitions    int
	Records       int64
	Panes         int64
	Keys          int
}

// Run returns when all panes are committed.
func (f Floor) Run(ctx context.Context) error {
	// Reading and writing overlap, as they do in Weir.
	group, ctx := errgroup.WithContext(ctx)
	owed := make(chan int64, 8)
	group.Go(func() error { defer close(owed); return f.read(ctx, owed) })
	group.Go(func() error { return f.write(ctx, owed) })
	return group.Wait()
}

// read reports, after each fetch, how many panes the records so far stand for.
func (f Floor) read(ctx context.Context, owed chan<- int64) error {
	from := map[eos.Partition]int64{}
	for _, p := range eos.PartitionsOf(f.Input, f.Partitions) {
		from[p] = 0
	}
	client, err := f.Kafka.NewClient(kafka.ReadOptions(from)...)
	if err != nil {
		return err
	}
	for read := int64(0); read < f.Records; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		read += int64(fetches.NumRecords())
		fetches.EachRecord((*kgo.Record).Recycle)
		select {
		case owed <- int64(math.Round(float64(f.Panes) * float64(read) / float64(f.Records))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil // the process ends here, so the client is not closed on the clock
}

func (f Floor) samples() []kgo.Record {
	random := rand.New(rand.NewPCG(1, 0))
	samples := make([]kgo.Record, floorSamples)
	for i := range samples {
		key := strconv.AppendInt([]byte("user-"), int64(random.IntN(f.Keys)), 10)
		value := append(append([]byte(`{"user_id":"`), key...), `","window_start":"2026-01-01T00:00:00Z","window_end":"2026-01-01T00:00:30Z","count":1,"avg_value":`...)
		samples[i] = kgo.Record{Topic: f.Output, Key: key, Value: append(workload.AppendValue(value, random), '}'), Timestamp: time.Now()}
	}
	return samples
}

func (f Floor) write(ctx context.Context, owed <-chan int64) error {
	client, err := f.Kafka.NewClient(append(kafka.WriteOptions(), kgo.TransactionalID(f.Output))...)
	if err != nil {
		return err
	}
	samples, slabs := f.samples(), make(chan []kgo.Record, floorSlabs)
	for range floorSlabs {
		slabs <- make([]kgo.Record, floorSlab)
	}
	var failure atomic.Pointer[error]
	commit := func() error {
		if err := client.Flush(ctx); err != nil || failure.Load() == nil {
			return errors.Join(err, client.EndTransaction(ctx, kgo.TryCommit))
		}
		return *failure.Load()
	}

	written, began := int64(0), time.Now()
	err = client.BeginTransaction()
	for total := range owed {
		for written < total && err == nil {
			slab := <-slabs
			count := int(min(total-written, floorSlab))
			waiting := count
			promise := func(_ *kgo.Record, err error) {
				if err != nil {
					failure.CompareAndSwap(nil, new(err))
				}
				if waiting--; waiting == 0 {
					slabs <- slab
				}
			}
			for i := range count {
				slab[i], written = samples[written%floorSamples], written+1
				client.Produce(ctx, &slab[i], promise)
			}
		}
		if err == nil && time.Since(began) >= floorInterval {
			err, began = errors.Join(commit(), client.BeginTransaction()), time.Now()
		}
		if err != nil {
			return err
		}
	}
	return commit()
}
