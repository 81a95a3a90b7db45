package limits

import (
	"math"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// chunkBytes is a huge page on most machines.
const chunkBytes = 2 << 20

// DefaultBudget is the memory for state of an app that names none: 1 GiB, or a quarter of the cgroup's limit if that is
// less.
func DefaultBudget() int64 {
	const most = 1 << 30
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		return int64(min(limit/4, most))
	}
	return most
}

// lotBytes is what an app takes at a time. A huge page is resident whole, so small apps share one.
const lotBytes = 128 << 10

var (
	allocating sync.Mutex
	unused     []byte // of the last chunk
)

// Allocate returns memory for state, outside the collector's heap, which may grow to twice what it holds.
func Allocate() []byte {
	allocating.Lock()
	defer allocating.Unlock()
	if len(unused) == 0 {
		unused = newChunk()
	}
	lot := unused[:lotBytes:lotBytes]
	unused = unused[lotBytes:]
	return lot
}

// newChunk lowers the runtime's limit by what that cannot count.
func newChunk() []byte {
	chunk := mapChunk()
	if chunk == nil {
		return make([]byte, chunkBytes)
	}
	const leastLimit = 64 << 20
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64 && limit-chunkBytes >= leastLimit {
		debug.SetMemoryLimit(limit - chunkBytes)
	}
	return chunk
}
