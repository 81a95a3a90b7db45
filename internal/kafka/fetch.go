package kafka

import (
	"errors"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
	"weir/internal/batch"
	"weir/internal/row"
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

var (
	rowRecords   slicePool[row.Record]
	decompressor = kgo.DefaultDecompressor(&sharedPool)
	sharedPool   fetchPool
)

// decode returns the committed records of one partition's answer. If it gives some with an error, the next fetch meets that again.
func decode(p eos.Partition, from int64, answer *kmsg.FetchResponseTopicPartition) (_ eos.Batch, err error) {
	var expanded [][]byte
	r := batch.Reader{Data: answer.RecordBatches, Next: from, Expand: func(packed []byte, codec int) ([]byte, error) {
		data, err := decompressor.Decompress(packed, kgo.CompressionCodecType(codec))
		expanded = append(expanded, data)
		return data, err
	}}
	for _, a := range answer.AbortedTransactions {
		r.Aborted = append(r.Aborted, batch.Aborted{Producer: a.ProducerID, First: a.FirstOffset})
	}
	var records []row.Record
	for count, more := r.Peek(); more && err == nil; count, more = r.Peek() {
		records, err = r.Read(rowRecords.grow(records, count))
	}
	if errors.Is(err, batch.ErrOldFormat) && r.Next == from {
		records, r.Next, err = decodeOld(records, from, answer)
	}
	return eos.Batch{Partition: p, Records: records, Next: r.Next, Release: func() {
		rowRecords.put(records)
		for _, data := range expanded {
			sharedPool.PutDecompressBytes(data)
		}
	}}, err
}

func decodeOld(dst []row.Record, from int64, answer *kmsg.FetchResponseTopicPartition) ([]row.Record, int64, error) {
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted()}
	fetched, next := kgo.ProcessFetchPartition(options, answer, kgo.DefaultDecompressor(), nil)
	for _, r := range fetched.Records {
		record := row.Record{Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			record.Headers = append(record.Headers, row.Header{Name: h.Key, Value: h.Value})
		}
		dst = append(dst, record)
	}
	return dst, next, fetched.Err
}

// fetchPool lets a client reuse the memory of recycled records.
type fetchPool struct {
	records slicePool[kgo.Record]
	bytes   slicePool[byte]
}

func (p *fetchPool) GetRecords(n int) []kgo.Record   { return p.records.get(n) }
func (p *fetchPool) PutRecords(records []kgo.Record) { p.records.put(records) }
func (p *fetchPool) PutDecompressBytes(b []byte)     { p.bytes.put(b) }

func (p *fetchPool) GetDecompressBytes(compressed []byte, codec kgo.CompressionCodecType) []byte {
	const usualRatio, mostRatio = 4, 32
	size := usualRatio * len(compressed)
	if exact, err := s2.DecodedLen(compressed); codec == kgo.CodecSnappy && err == nil && exact > len(compressed)/2 && exact < mostRatio*len(compressed) {
		size = exact
	}
	return p.bytes.get(size)
}
