package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
	"weir/internal/kafka/batch"
)

const (
	fetchWait  = 100 * time.Millisecond
	fetchBytes = 4 << 20
	// Beside a held partition, a fetch waits for one part in heldShare of the hold so far, but at least leastWait.
	leastWait = 4 * time.Millisecond
	heldShare = 4
	// sessionFrom is the number of partitions from which it pays to have the broker remember them.
	sessionFrom = 16
	// failingPatience is how long a broker that leads a partition may fail every fetch, before that is an error.
	failingPatience = 30 * time.Second
)

// partitionBytes is small where there are many, so that one fetch brings something of each.
func partitionBytes(partitions int) int32 {
	return int32(min(max(fetchBytes/max(partitions, 1), 32<<10), 512<<10))
}

// asked is one partition of a fetch.
type asked struct {
	topicID [16]byte
	epoch   int32 // of its leader
	offset  int64
}

// fetch is one request.
type fetch struct {
	wanted                   map[eos.Partition]asked
	wait                     time.Duration
	maxBytes, partitionBytes int32
	isolation                int8
	rack                     string // without one, a leader names no follower

	took time.Duration
}

// newFetch needs the reader's lock.
func (r *reader) newFetch(l *line, now time.Time) *fetch {
	cursors := l.empty
	f := &fetch{
		wanted: map[eos.Partition]asked{}, wait: l.wait(now), isolation: r.isolation, rack: r.config.Rack,
	}
	most := fetchedBytes / 2 / len(r.lines)
	inRoundTrip := min(r.distance.bytes(), most)
	f.maxBytes = int32(max(min(fetchBytes, most), inRoundTrip))
	f.partitionBytes = max(partitionBytes(len(r.cursors)), int32(inRoundTrip/max(backlogs(cursors), 1)))
	for _, c := range cursors {
		f.wanted[c.Partition] = asked{topicID: c.topicID, epoch: c.leader.epoch, offset: c.unread.Next}
		f.wait = max(f.wait, c.wait)
		if now.Before(c.leaderUntil) {
			f.rack = ""
		}
	}
	return f
}

// wait is how long the broker may keep the line's next fetch while it has nothing to give. A partition that is let go
// cannot be fetched until then. Most holds end within milliseconds, so the wait is short while one is young.
func (l *line) wait(now time.Time) time.Duration {
	if l.lastHeld.IsZero() || backlogs(l.empty) > 0 {
		return fetchWait
	}
	return min(max(now.Sub(l.lastHeld)/heldShare, leastWait), fetchWait)
}

// backlogs counts the cursors that are known to have more to fetch.
func backlogs(cursors []*cursor) (count int) {
	for _, c := range cursors {
		if c.stable > c.unread.Next || c.followerLags() {
			count++
		}
	}
	return count
}

// fetch is the job that gives cursors something unread.
func (r *reader) fetch(ctx context.Context, l *line, f *fetch, cursors []*cursor) {
	began := time.Now()
	resp, failure := l.session.ask(ctx, l.broker, f)
	f.took = time.Since(began)
	if failure != nil && cursors[0].route.slow {
		_, _ = lookUp(
			ctx,
			r.slowClient,
			[]string{cursors[0].Topic},
		) // by which that client learns of a broker's new address
	}
	answers, size := answersOf(resp, f.wanted)
	for _, c := range cursors {
		c.load(answers[c.Partition])
	}

	var errs []error
	now := time.Now()
	r.mu.Lock()
	l.expected = size
	for _, c := range cursors {
		answer := answers[c.Partition]
		switch {
		case failure != nil:
			final := !passing(failure) || now.Sub(l.session.failingSince) >= failingPatience
			if c.failed(failure, final, now) != nil {
				errs = []error{classify("fetching", failure)}
			}
		case answer != nil && answer.ErrorCode != 0:
			cause := kerr.ErrorForCode(answer.ErrorCode)
			if c.failed(cause, !passing(cause), now) != nil {
				errs = append(errs, readError(c.Partition, cause))
			}
		default:
			c.answered(answer, f, now)
		}
		r.lost = r.lost || c.leader.node == noLeader
	}
	r.mu.Unlock()
	if len(errs) > 0 {
		r.deliver(ctx, polled{err: errors.Join(errs...)})
	}
}

// answersOf takes a nil response. It also returns the size of the records.
func answersOf(
	resp *kmsg.FetchResponse,
	wanted map[eos.Partition]asked,
) (_ map[eos.Partition]*kmsg.FetchResponseTopicPartition, size int) {
	if resp == nil {
		return nil, 0
	}
	answers := map[eos.Partition]*kmsg.FetchResponseTopicPartition{}
	for _, t := range resp.Topics {
		name := t.Topic
		for p, ask := range wanted {
			if name == "" && ask.topicID == t.TopicID {
				name = p.Topic
				break
			}
		}
		for i := range t.Partitions {
			answers[eos.Partition{Topic: name, Index: t.Partitions[i].Partition}] = &t.Partitions[i]
			size += len(t.Partitions[i].RecordBatches)
		}
	}
	return answers, size
}

func (c *cursor) load(answer *kmsg.FetchResponseTopicPartition) {
	if answer == nil || answer.ErrorCode != 0 {
		return
	}
	var aborted []batch.Aborted
	for _, a := range answer.AbortedTransactions {
		aborted = append(aborted, batch.Aborted{Producer: a.ProducerID, First: a.FirstOffset})
	}
	c.unread.Load(answer.RecordBatches, aborted)
}

// fetchSession is what one broker remembers of a reader, so that a request need name only what has changed.
type fetchSession struct {
	id, epoch int32
	known     map[eos.Partition]asked

	failingSince, lastFailure time.Time
}

func (s *fetchSession) ask(ctx context.Context, broker *kgo.Broker, f *fetch) (*kmsg.FetchResponse, error) {
	answer, err := broker.Request(ctx, s.request(f))
	resp, _ := answer.(*kmsg.FetchResponse)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		s.restart()
		return nil, err
	}
	s.answered(resp.SessionID, f.wanted)
	return resp, nil
}

func (s *fetchSession) request(f *fetch) kmsg.Request {
	req := kmsg.NewPtrFetchRequest()
	req.MaxWaitMillis = int32(f.wait.Milliseconds())
	req.MinBytes, req.MaxBytes = 1, f.maxBytes
	req.IsolationLevel = f.isolation
	req.Rack = f.rack
	req.SessionID, req.SessionEpoch = s.id, s.epoch
	if s.id == 0 && len(f.wanted) < sessionFrom {
		req.SessionEpoch = -1
	}
	places := map[string]int{}
	for p, ask := range f.wanted { // in a new order each time, so that none is always last when a response is full
		if known, ok := s.known[p]; ok && known == ask {
			continue
		}
		if _, listed := places[p.Topic]; !listed {
			places[p.Topic] = len(req.Topics)
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: p.Topic, TopicID: ask.topicID})
		}
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition = p.Index
		partition.CurrentLeaderEpoch = ask.epoch
		partition.FetchOffset = ask.offset
		partition.PartitionMaxBytes = f.partitionBytes
		topic := &req.Topics[places[p.Topic]]
		topic.Partitions = append(topic.Partitions, partition)
	}
	for p, known := range s.known {
		if _, ok := f.wanted[p]; !ok {
			req.ForgottenTopics = append(
				req.ForgottenTopics,
				kmsg.FetchRequestForgottenTopic{Topic: p.Topic, TopicID: known.topicID, Partitions: []int32{p.Index}},
			)
		}
	}
	for _, ask := range f.wanted {
		if ask.topicID == [16]byte{} {
			return fetchByName{req}
		}
	}
	return req
}

// fetchByName is for a cluster that gives its topics no ids.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return 12 }

func (s *fetchSession) answered(id int32, wanted map[eos.Partition]asked) {
	if id == 0 {
		*s = fetchSession{}
	} else {
		*s = fetchSession{id: id, epoch: max(s.epoch+1, 1), known: wanted}
	}
}

// restart makes the next request a whole one, which also ends the session that the broker may have.
func (s *fetchSession) restart() {
	now, since := time.Now(), s.failingSince
	if now.Sub(s.lastFailure) > failingPatience { // the broker has led nothing meanwhile
		since = now
	}
	*s = fetchSession{id: s.id, failingSince: since, lastFailure: now}
}
