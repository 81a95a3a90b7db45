package sim

import (
	"slices"
	"time"

	"weir/eos"
	"weir/internal/data/row"
	"weir/test/internal/drawn"
)

// upstream is the transactional id of whatever writes the input.
const upstream = "upstream"

// feed is the input that is yet to be written.
type feed struct {
	*world
	queues [][]message // one for each topic
	busy   bool
}

func (w *world) drawFeed(input drawn.Input) *feed {
	f := &feed{world: w}
	input(w.partitions, func(topic string, index int32, r row.Record) {
		if w.plan.StageOf(topic) == nil {
			return
		}
		if last := len(f.queues) - 1; last < 0 || f.queues[last][0].to.Topic != topic {
			f.queues = append(f.queues, nil)
		}
		last := &f.queues[len(f.queues)-1]
		*last = append(*last, message{w.broker.partition(eos.Partition{Topic: topic, Index: index}), r})
	})
	return f
}

func (f *feed) done() bool { return len(f.queues) == 0 && !f.busy }

// writeTables writes them before any row needs them. Otherwise the oracle must leave many joins undetermined.
func (f *feed) writeTables() {
	f.queues = slices.DeleteFunc(f.queues, func(queue []message) bool {
		table := f.plan.StageOf(queue[0].to.Topic).Sources[0].Table != nil
		for i := 0; table && i < len(queue); i++ {
			queue[i].to.append(queue[i].Record, nil)
		}
		return table
	})
}

// writeNext writes a run of records now, and the rest later.
// Some go in transactions, and some of those abort and are written again.
func (f *feed) writeNext() {
	f.busy = len(f.queues) > 0
	if !f.busy {
		return
	}
	i := f.IntN(len(f.queues))
	p := f.broker.producer(upstream)
	var txn *transaction
	if f.oneIn(4) {
		txn, _ = f.broker.transaction(p, p.epoch)
	}
	run := f.queues[i][:1+f.IntN(min(len(f.queues[i]), 60))]
	commit := txn == nil || f.oneIn(2)
	for _, m := range run {
		m.to.append(m.Record, txn)
	}
	if commit {
		f.queues[i] = f.queues[i][len(run):]
		f.queues = slices.DeleteFunc(f.queues, func(queue []message) bool { return len(queue) == 0 })
	}
	pause := oneOf(f.scheduler, 10*time.Millisecond, 10*time.Millisecond, 50*time.Millisecond, 200*time.Millisecond)
	f.after(f.upTo(pause), "input", p.settled, func() {
		if txn != nil {
			f.broker.decide(p, commit)
		}
		f.after(0, "more input", p.settled, f.writeNext)
	})
}
