package regular

import (
	"weir/changelog"
	"weir/internal/base/pool"
	"weir/internal/data/wire"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/join"
	"weir/internal/state"
)

// results gives a join's rows. In a consistent app it first adds up all of a cut's, as a pair may come and go within it.
type results struct {
	pairs    *join.Rows
	gate     *change.Gate
	out      operator.Arrivals
	counts   *changelog.Counts
	changing bool

	net *state.Table // by the pair's stored rows, how often it has been added, less withdrawn
	key []byte
}

func newResults(h *operator.Host, store *state.Store, pairs *join.Rows, gate *change.Gate) *results {
	r := &results{
		pairs: pairs, gate: gate, out: h.ToReaders(), counts: h.CountsOf(h.Node.Name),
		changing: h.Node.Stream.Flow().InputChanges, net: state.NewTable(store.Space, 1),
	}
	store.Shelve("net", r.net)
	return r
}

// give takes stored rows, of which one may be empty.
func (r *results) give(left, right []byte, withdrawal bool) error {
	if r.gate.Cuts == 0 || !fitOneEntry(left, right) { // the next step with state adds those up
		return r.deliver(left, right, withdrawal)
	}
	key := append(wire.AppendBytes(r.key[:0], left), right...)
	r.key = pool.Keep(key)
	i, _ := r.net.Upsert(key)
	r.add(i, withdrawal)
	return nil
}

func (r *results) add(i int, negative bool) {
	weight := &r.net.Words(i)[0]
	if negative {
		*weight--
	} else {
		*weight++
	}
	r.net.MarkDirty(i)
	if *weight == 0 {
		r.net.Remove(i)
	}
}

func (r *results) HasNews() bool { return r.net.Len() > 0 }

func (r *results) Give() error {
	i := r.net.Any()
	pair := wire.NewReader(r.net.Key(i))
	withdrawal := int64(r.net.Words(i)[0]) < 0
	r.add(i, !withdrawal)
	return r.deliver(pair.Bytes(), pair.Rest(), withdrawal)
}

func (r *results) deliver(left, right []byte, withdrawal bool) error {
	pair := r.pairs.Pair(left, right)
	if withdrawal {
		return r.out.DeliverChange(pair, r.gate.Withdrawing())
	}
	r.counts.Emitted++
	if !r.changing {
		return r.out.Deliver(pair)
	}
	return r.out.DeliverChange(pair, r.gate.Adding())
}
