package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/eos"
	"weir/internal/base/wait"
	"weir/internal/data/row"
	"weir/internal/kafka/batch"
)

// reader fetches committed records (rule 1). It never resets an offset.
// What it has fetched is expanded a poll at a time, and only for partitions that are not held. jobs.go has the bounds.
type reader struct {
	config    Config
	isolation int8
	// A client has one connection to each broker for fetches, so slow ones need a second.
	// It connects only when it is used.
	client, slowClient *kgo.Client
	distance           *distance

	stop   context.CancelFunc
	polled chan polled
	wake   chan struct{}
	jobs   sync.WaitGroup

	mu      sync.Mutex
	cursors map[eos.Partition]*cursor
	lines   map[route]*line
	lost    bool // some cursor has no leader
}

const (
	// leaderCheck finds a leader that has been deposed without knowing it, and so answers that there is nothing new.
	leaderCheck = 30 * time.Second
	// mostOwnBytes is far more than any record that Weir writes.
	// Those must be read whole, though some pass an input's limit.
	mostOwnBytes = 256 << 20
)

type polled struct {
	runs []run
	err  error
}

// run is a piece of a partition, up to an offset.
type run struct {
	eos.Partition
	*batch.Piece
	next int64
}

// NewReader reads topics that Weir has written.
func (c *Cluster) NewReader(from map[eos.Partition]int64) (eos.Reader, error) {
	return c.newReader(from, readCommitted, func(string) batch.Reader { return batch.Reader{MostBytes: mostOwnBytes} })
}

// NewReader implements eos.Log.
func (l *Log) NewReader(from map[eos.Partition]int64) (eos.Reader, error) {
	return l.newReader(from, readCommitted, func(topic string) batch.Reader {
		if slices.ContainsFunc(l.plan.App.Sources, func(s *app.Source) bool { return s.Reads(topic) }) {
			return batch.Reader{MostBytes: row.MaxInputBytes}
		}
		return batch.Reader{MostBytes: mostOwnBytes}
	})
}

func (c Config) newReader(
	from map[eos.Partition]int64,
	isolation int8,
	forTopic func(string) batch.Reader,
) (*reader, error) {
	far := &distance{}
	client, err := c.NewClient(kgo.WithHooks(far))
	if err != nil {
		return nil, err
	}
	slowClient, err := c.NewClient()
	if err != nil {
		client.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &reader{
		config: c, isolation: isolation, client: client, slowClient: slowClient, distance: far,
		stop: stop, polled: make(chan polled), wake: make(chan struct{}, 1),
		cursors: map[eos.Partition]*cursor{}, lines: map[route]*line{}, lost: len(from) > 0,
	}
	for p, offset := range from {
		r.cursors[p] = &cursor{Partition: p, leader: leader{node: noLeader}, unread: forTopic(p.Topic)}
		r.cursors[p].unread.Next = offset
	}
	go r.run(ctx)
	return r, nil
}

// Close does not wait for the fetch that is on its way, which would add its wait to every recovery.
func (r *reader) Close() { r.stop() }

func (r *reader) Poll(ctx context.Context) ([]eos.Batch, error) {
	runs, err := r.poll(ctx)
	var batches []eos.Batch
	for _, run := range runs {
		batches = append(batches, eos.Batch{
			Partition: run.Partition, Records: run.Records, Next: run.next, Bytes: run.Bytes(), Release: run.Release,
		})
	}
	return batches, err
}

func (r *reader) poll(ctx context.Context) ([]run, error) {
	select {
	case p := <-r.polled:
		return p.runs, p.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *reader) Hold(p eos.Partition, held bool) {
	r.change(func() {
		if c := r.cursors[p]; c != nil {
			c.hold(held, time.Now())
		}
	})
}

func (r *reader) change(apply func()) {
	r.mu.Lock()
	apply()
	r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *reader) deliver(ctx context.Context, p polled) {
	select {
	case r.polled <- p:
	case <-ctx.Done():
	}
}

func (r *reader) run(ctx context.Context) {
	defer r.client.Close()
	defer r.slowClient.Close()
	defer r.jobs.Wait()
	locating, tries, last := false, 0, time.Time{}
	recheck := time.NewTicker(leaderCheck)
	defer recheck.Stop()
	for ctx.Err() == nil {
		r.mu.Lock()
		if r.lost && !locating {
			tries++
			if time.Since(last) > 2*time.Second {
				tries = 0
			}
			r.lost = false
			locating = true
			last = time.Now()
			pause := time.Duration(min(tries, 1)) * backoff(tries)
			r.jobs.Go(func() {
				if err := cmp.Or(wait.For(ctx, pause), r.findLeaders(ctx)); err != nil {
					r.deliver(ctx, polled{err: err})
				}
				r.change(func() { locating = false })
			})
		}
		r.startJobs(ctx)
		r.mu.Unlock()
		select {
		case <-r.wake:
		case <-recheck.C:
			r.change(func() { r.lost = len(r.cursors) > 0 })
		case <-ctx.Done():
		}
	}
}

func readError(p eos.Partition, cause error) error {
	return classify("reading "+p.String(), needing(cause, onTopic("Read", p.Topic)))
}

// findLeaders returns only the errors that asking again would not cure.
func (r *reader) findLeaders(ctx context.Context) (err error) {
	names := map[string]bool{}
	for p := range r.cursors {
		names[p.Topic] = true
	}
	topics, failed := lookUp(ctx, r.client, slices.Collect(maps.Keys(names)))
	r.mu.Lock()
	defer r.mu.Unlock()
	for p, c := range r.cursors {
		topic := topics[p.Topic]
		if c.leader.node != noLeader && topic.leaderOf(p.Index).epoch <= c.leader.epoch && !topic.replaces(c.topicID) {
			continue
		}
		cause := cmp.Or(failed, topic.err)
		switch {
		case c.missing.tooLong(cause), !passing(cause):
			err = cmp.Or(err, readError(p, cause))
		case cause == nil && topic.replaces(c.topicID):
			err = cmp.Or(err, readError(p, errRecreated))
		case cause == nil:
			c.topicID = topic.id
			c.leader = topic.leaderOf(p.Index)
		}
		r.lost = r.lost || c.leader.node == noLeader
	}
	return err
}
