package fuzz

import (
	"runtime/metrics"
	"testing"
)

// maxAllocated is far above what any small input needs, and far below what a damaged length can ask for.
const maxAllocated = 256 << 20

// limitMemory fails the test if it goes on to allocate much.
func limitMemory(t *testing.T) {
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	t.Cleanup(func() {
		if used := allocated() - before; used > maxAllocated {
			t.Errorf("%d MiB were allocated", used>>20)
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
