package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
	"weir/internal/wait"
)

// reader fetches committed records from their leaders (rule 1). It never resets an offset.
// Each broker has one fetch at a time, and no other until that has been polled.
type reader struct {
	client   *kgo.Client
	maxBytes int32 // per partition
	stop     context.CancelFunc
	polled   chan polled
	wake     chan struct{}

	mu      sync.Mutex
	cursors map[eos.Partition]*cursor
	busy    map[int32]bool // brokers
	lost    bool           // some cursor has no leader
}

const (
	// leaderCheck finds a leader that has been deposed without knowing it, and so answers that there is nothing new.
	leaderCheck = 30 * time.Second
	// failingPatience is how long a broker that leads a partition may fail every fetch, before that is an error.
	failingPatience = 30 * time.Second
)

type polled struct {
	batches []eos.Batch
	err     error
}

type cursor struct {
	asked
	node           int32
	held, fetching bool
	missing        absence
}

// NewReader implements eos.Log.
func (c *Cluster) NewReader(from map[eos.Partition]int64) (eos.Reader, error) {
	client, err := c.NewClient()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &reader{
		client: client, maxBytes: partitionBytes(len(from)), stop: stop, polled: make(chan polled), wake: make(chan struct{}, 1),
		cursors: map[eos.Partition]*cursor{}, busy: map[int32]bool{}, lost: len(from) > 0,
	}
	for p, offset := range from {
		r.cursors[p] = &cursor{asked: asked{offset: offset}, node: noLeader}
	}
	go r.run(ctx)
	return r, nil
}

// Close does not wait for the fetch that is on its way, which would add its wait to every recovery.
func (r *reader) Close() { r.stop() }

func (r *reader) Poll(ctx context.Context) ([]eos.Batch, error) {
	select {
	case p := <-r.polled:
		return p.batches, p.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *reader) Hold(p eos.Partition, held bool) {
	r.change(func() {
		if c := r.cursors[p]; c != nil {
			c.held = held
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
	var working sync.WaitGroup
	defer r.client.Close()
	defer working.Wait()
	sessions, locating, tries, last := map[int32]*fetchSession{}, false, 0, time.Time{}
	recheck := time.NewTicker(leaderCheck)
	defer recheck.Stop()
	for ctx.Err() == nil {
		r.mu.Lock()
		if r.lost && !locating {
			if tries++; time.Since(last) > 2*time.Second {
				tries = 0
			}
			r.lost, locating, last = false, true, time.Now()
			pause := time.Duration(min(tries, 1)) * backoff(tries)
			working.Go(func() {
				if err := cmp.Or(wait.For(ctx, pause), r.findLeaders(ctx)); err != nil {
					r.deliver(ctx, polled{err: err})
				}
				r.change(func() { locating = false })
			})
		}
		for node, wanted := range r.claim() {
			session := cmp.Or(sessions[node], &fetchSession{})
			sessions[node] = session
			working.Go(func() { r.fetch(ctx, node, session, wanted) })
		}
		r.mu.Unlock()
		select {
		case <-r.wake:
		case <-recheck.C:
			r.change(func() { r.lost = len(r.cursors) > 0 })
		case <-ctx.Done():
		}
	}
}

// claim returns what to ask of each broker that is free.
func (r *reader) claim() map[int32]map[eos.Partition]asked {
	wanted := map[int32]map[eos.Partition]asked{}
	for p, c := range r.cursors {
		if c.node == noLeader || c.held || c.fetching || r.busy[c.node] {
			continue
		}
		if wanted[c.node] == nil {
			wanted[c.node] = map[eos.Partition]asked{}
		}
		wanted[c.node][p], c.fetching = c.asked, true
	}
	for node := range wanted {
		r.busy[node] = true
	}
	return wanted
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
		if c.node != noLeader && topic.leaderOf(p.Index).epoch <= c.epoch && !topic.replaces(c.topicID) {
			continue
		}
		cause := cmp.Or(failed, topic.err)
		switch {
		case c.missing.tooLong(cause), !passing(cause):
			err = cmp.Or(err, readError(p, cause))
		case cause == nil && topic.replaces(c.topicID):
			err = cmp.Or(err, readError(p, errRecreated))
		case cause == nil:
			to := topic.leaderOf(p.Index)
			c.topicID, c.node, c.epoch = topic.id, to.node, to.epoch
		}
		r.lost = r.lost || c.node == noLeader
	}
	return err
}

func (r *reader) fetch(ctx context.Context, node int32, session *fetchSession, wanted map[eos.Partition]asked) {
	var got polled
	var moved []eos.Partition
	switch resp, err := r.ask(ctx, node, session, wanted); {
	case err == nil:
		got, moved = unpack(resp, wanted)
	case passing(err) && time.Since(session.failingSince) < failingPatience:
		moved = slices.Collect(maps.Keys(wanted))
	default:
		got.err = classify("fetching", err)
	}
	if len(got.batches) > 0 || got.err != nil {
		r.deliver(ctx, got)
	}
	r.change(func() {
		for _, b := range got.batches {
			r.cursors[b.Partition].offset = b.Next
		}
		for _, p := range moved {
			r.cursors[p].node, r.lost = noLeader, true
		}
		for p := range wanted {
			r.cursors[p].fetching = false
		}
		r.busy[node] = false
	})
}

func (r *reader) ask(ctx context.Context, node int32, session *fetchSession, wanted map[eos.Partition]asked) (*kmsg.FetchResponse, error) {
	answer, err := r.client.Broker(int(node)).Request(ctx, session.request(wanted, r.maxBytes))
	resp, _ := answer.(*kmsg.FetchResponse)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		session.restart()
		return nil, err
	}
	session.answered(resp.SessionID, wanted)
	return resp, nil
}

// unpack also returns the partitions whose leader must be looked for again. It gives no batches with an error.
func unpack(resp *kmsg.FetchResponse, wanted map[eos.Partition]asked) (got polled, moved []eos.Partition) {
	for _, t := range resp.Topics {
		name := t.Topic
		for p, ask := range wanted {
			if name == "" && ask.topicID == t.TopicID {
				name = p.Topic
				break
			}
		}
		for i := range t.Partitions {
			p := eos.Partition{Topic: name, Index: t.Partitions[i].Partition}
			ask, ok := wanted[p]
			switch err := kerr.ErrorForCode(t.Partitions[i].ErrorCode); {
			case !ok:
			case err == nil:
				if b, err := decode(p, ask.offset, &t.Partitions[i]); b.Next > ask.offset {
					got.batches = append(got.batches, b)
				} else if err != nil {
					got.err = errors.Join(got.err, readError(p, err))
				}
			case passing(err):
				moved = append(moved, p)
			default:
				got.err = errors.Join(got.err, readError(p, err))
			}
		}
	}
	if got.err != nil {
		got.batches = nil
	}
	return got, moved
}
