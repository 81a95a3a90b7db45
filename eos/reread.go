package eos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"weir/internal/data/row"
	"weir/internal/data/schema"
)

const (
	rereadTimeout = 10 * time.Second
	// A record is fetched with those after it, as rows that need theirs tend to come together.
	rereadRunBytes   = 256 << 10
	rereadCacheBytes = 16 << 20
	recordOverhead   = 128
	headerOverhead   = 40
)

// errReread is a failure to read a record again, which a recovery can cure.
var errReread = errors.New("the broker did not give the record")

// rereader reads input records again, for rows that were kept with only some of their fields.
// Tasks that step at once share it.
type rereader struct {
	log     Log
	schemas schemaFetcher

	mu     sync.Mutex
	runs   []*rereadRun // the oldest first
	bytes  int
	starts map[Partition]int64 // before which the records are known to be gone
}

func newRereader(log Log, schemas schemaFetcher) *rereader {
	schemas.watcher = unwatched{} // the wait is part of the task's step
	return &rereader{log: log, schemas: schemas, starts: map[Partition]int64{}}
}

// rereadRun is copies of all records from an offset up to its Next.
type rereadRun struct {
	Batch
	from int64
}

// record returns nil if the record is gone.
func (r *rereader) record(ctx context.Context, p Partition, offset int64) (*row.Record, schema.Known, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if offset < r.starts[p] {
		return nil, nil, nil
	}
	run := r.cached(p, offset)
	if run == nil {
		var err error
		run, err = r.fetch(ctx, p, offset)
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %s", errReread, err.Error()) // a refusal is for a recovery to confirm
		}
		r.keep(run)
	}
	i, found := slices.BinarySearchFunc(run.Records, offset, func(record row.Record, offset int64) int {
		return cmp.Compare(record.Offset, offset)
	})
	if !found {
		return nil, nil, nil
	}
	return &run.Records[i], run.schemas, nil
}

func (r *rereader) cached(p Partition, offset int64) *rereadRun {
	for _, run := range slices.Backward(r.runs) {
		if run.Partition == p && run.from <= offset && offset < run.Next {
			return run
		}
	}
	return nil
}

func (r *rereader) keep(run *rereadRun) {
	r.runs = append(r.runs, run)
	r.bytes += run.Bytes
	for r.bytes > rereadCacheBytes {
		r.bytes -= r.runs[0].Bytes
		r.runs = slices.Delete(r.runs, 0, 1)
	}
}

func (r *rereader) fetch(ctx context.Context, p Partition, offset int64) (*rereadRun, error) {
	ctx, cancel := context.WithTimeout(ctx, rereadTimeout)
	defer cancel()
	run := &rereadRun{Batch: Batch{Partition: p, Next: offset, Bytes: recordOverhead}, from: offset}
	extents, err := r.log.Extents(ctx, []Partition{p})
	if err != nil {
		return nil, err
	}
	if start := extents[p].Start; offset < start {
		r.starts[p] = start
		return run, nil
	}
	if offset >= extents[p].End { // the row is of an earlier topic of that name
		return run, nil
	}
	err = readUntil(ctx, r.log, map[Partition]int64{p: offset}, func(b Batch) (done bool) {
		run.take(b)
		return run.Next > offset
	})
	if err != nil {
		return nil, err
	}
	batches := []Batch{run.Batch}
	err = r.schemas.resolve(ctx, batches)
	run.schemas = batches[0].schemas
	return run, err
}

func (run *rereadRun) take(b Batch) {
	for _, record := range b.Records {
		if run.Bytes >= rereadRunBytes {
			run.Next = record.Offset
			return
		}
		run.Records = append(run.Records, record.Clone())
		run.Bytes += recordOverhead + len(record.Key) + len(record.Value)
		for _, h := range record.Headers {
			run.Bytes += headerOverhead + len(h.Name) + len(h.Value)
		}
	}
	run.Next = b.Next
}
