package store

import (
	"fmt"
	"log/slog"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"weir/changelog"
	"weir/eos"
	"weir/internal/state"
)

// cost is what a store took for a run of updates.
type cost struct {
	written       float64 // to disk, per byte of blocks
	disk          float64 // at most, per live byte
	allocated     float64 // per byte of blocks
	heapMegabytes float64 // at most, of what a collection leaves
}

type countingDisk struct {
	vfs.FS
	written atomic.Int64
}

type countedFile struct {
	vfs.File
	disk *countingDisk
}

func (d *countingDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.Create(name, category)
	return countedFile{f, d}, err
}

func (f countedFile) Write(p []byte) (int, error) {
	f.disk.written.Add(int64(len(p)))
	return f.File.Write(p)
}

// churn has four tasks write full blocks, about 16 MiB to a cycle, which die in the order that they came.
func churn(t testing.TB, liveBytes, totalBytes int) (c cost) {
	const blockBytes, blocks, tasks = state.BlockBytes + 100, 16, 4
	disk, record := &countingDisk{FS: vfs.Default}, make([]byte, blockBytes)
	s, err := openOn(disk, t.TempDir(), memTableBytes, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(heap)
	before, life := heap[1].Value.Uint64(), uint64(liveBytes/(tasks*blocks*blockBytes))
	for cycle := range uint64(totalBytes / (tasks * blocks * blockBytes)) {
		u := changelog.Update{Head: changelog.Head{Record: record[:1000]}}
		for i := range uint32(blocks) {
			u.Put = append(
				u.Put,
				changelog.Stored{ID: changelog.BlockID{Sequence: cycle, Index: i}, Label: record[:40], Record: record},
			)
			if cycle >= life {
				u.Delete = append(u.Delete, changelog.BlockID{Sequence: cycle - life, Index: i})
			}
		}
		for _, task := range eos.PartitionsOf("c", tasks) {
			if err := s.Apply(task, u); err != nil {
				t.Fatal(err)
			}
		}
		runtime.GC()
		metrics.Read(heap)
		c.heapMegabytes = max(c.heapMegabytes, float64(heap[0].Value.Uint64())/(1<<20))
		c.disk = max(c.disk, float64(s.db.Metrics().DiskSpaceUsage())/float64(liveBytes))
	}
	c.written = float64(disk.written.Load()) / float64(totalBytes)
	c.allocated = float64(heap[1].Value.Uint64()-before) / float64(totalBytes)
	return c
}

func BenchmarkChurn(b *testing.B) {
	for _, megabytes := range []int{32, 256, 2048} {
		b.Run(fmt.Sprint(megabytes, "MiB"), func(b *testing.B) {
			for b.Loop() {
				c := churn(b, megabytes<<20, max(2*megabytes, 256)<<20)
				b.ReportMetric(c.written, "x-written")
				b.ReportMetric(c.disk, "x-disk")
				b.ReportMetric(c.allocated, "x-allocated")
				b.ReportMetric(c.heapMegabytes, "heap-MiB")
			}
		})
	}
}

func TestABlockIsWrittenOnce(t *testing.T) {
	if c := churn(t, 64<<20, 160<<20); c.written > 1.1 || c.heapMegabytes > 5*memTableBytes>>20 {
		t.Errorf("%+v", c)
	}
}

func TestAStoreAmongManyKeepsToItsShare(t *testing.T) {
	s, err := OpenOneOf(20, t.TempDir(), slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for i := range uint64(1000) {
		u := update(int64(i), i)
		u.Put[0].Record = make([]byte, 16<<10)
		if err := s.Apply(eos.Partition{Topic: "c"}, u); err != nil {
			t.Fatal(err)
		}
		if size := s.db.Metrics().MemTable.Size; size > 4*leastMemTableBytes {
			t.Fatalf("after %d blocks, the memtables have %d bytes", i, size)
		}
	}
}
