package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
)

const (
	fetchWait  = 100 * time.Millisecond
	fetchBytes = 4 << 20
	// sessionFrom is the number of partitions from which it pays to have the broker remember them.
	sessionFrom = 16
)

// partitionBytes is small where there are many, as each partition that waits for a slower one keeps a few fetches.
func partitionBytes(partitions int) int32 {
	return int32(min(max(fetchBytes/max(partitions, 1), 32<<10), 512<<10))
}

// asked is one partition of a fetch.
type asked struct {
	topicID [16]byte
	epoch   int32 // of its leader
	offset  int64
}

// fetchSession is what one broker remembers of a reader, so that a request need name only what has changed.
type fetchSession struct {
	id, epoch int32
	known     map[eos.Partition]asked

	failingSince, lastFailure time.Time
}

func (s *fetchSession) request(wanted map[eos.Partition]asked, maxBytes int32) kmsg.Request {
	req := kmsg.NewPtrFetchRequest()
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes, req.IsolationLevel = int32(fetchWait.Milliseconds()), 1, fetchBytes, readCommitted
	if req.SessionID, req.SessionEpoch = s.id, s.epoch; s.id == 0 && len(wanted) < sessionFrom {
		req.SessionEpoch = -1
	}
	places := map[string]int{}
	for p, ask := range wanted { // in a new order each time, so that none is always last when a response is full
		if known, ok := s.known[p]; ok && known == ask {
			continue
		}
		if _, listed := places[p.Topic]; !listed {
			places[p.Topic], req.Topics = len(req.Topics), append(req.Topics, kmsg.FetchRequestTopic{Topic: p.Topic, TopicID: ask.topicID})
		}
		partition, topic := kmsg.NewFetchRequestTopicPartition(), &req.Topics[places[p.Topic]]
		partition.Partition, partition.CurrentLeaderEpoch, partition.FetchOffset, partition.PartitionMaxBytes = p.Index, ask.epoch, ask.offset, maxBytes
		topic.Partitions = append(topic.Partitions, partition)
	}
	for p, known := range s.known {
		if _, ok := wanted[p]; !ok {
			req.ForgottenTopics = append(req.ForgottenTopics, kmsg.FetchRequestForgottenTopic{Topic: p.Topic, TopicID: known.topicID, Partitions: []int32{p.Index}})
		}
	}
	for _, ask := range wanted {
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
