package current

import (
	"weir/internal/base/pool"
	"weir/internal/operator"
	"weir/internal/state"
)

// arrivals holds versions until there are enough to overlap their cache misses. Each has four in a large table.
type arrivals struct {
	list   []arrival
	data   []byte // their keys and stored forms
	warmed uint64
}

type arrival struct {
	cut         int64
	hash        state.Hash
	keyEnd, end int
}

const (
	mostArrivals     = 32
	mostArrivalBytes = 16 << 10
)

func (a *arrivals) add(v operator.Version, cut int64, hash state.Hash) (full bool) {
	a.data = append(a.data, v.Key...)
	keyEnd := len(a.data)
	v.Key = nil
	a.data = v.Append(a.data)
	a.list = append(a.list, arrival{cut: cut, hash: hash, keyEnd: keyEnd, end: len(a.data)})
	return len(a.list) == mostArrivals || len(a.data) >= mostArrivalBytes
}

func (a *arrivals) warm(rows state.Map) {
	for _, v := range a.list {
		a.warmed += rows.Warm(v.hash)
	}
	for _, v := range a.list {
		a.warmed += rows.WarmEntry(v.hash)
	}
}

// each gives them in order, and leaves none.
func (a *arrivals) each(take func(key, value []byte, cut int64) error) (err error) {
	start := 0
	for _, v := range a.list {
		if err == nil {
			err = take(a.data[start:v.keyEnd], a.data[v.keyEnd:v.end], v.cut)
		}
		start = v.end
	}
	a.list, a.data = a.list[:0], pool.Keep(a.data)[:0]
	return err
}
