package kafka

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
)

// readable is three brokers, of which the first leads every partition of one topic.
type readable struct {
	*testing.T
	*Cluster
	fake     *kfake.Cluster
	producer *kgo.Client
	from     map[eos.Partition]int64
}

func newReadable(t *testing.T, partitions int, rack string) *readable {
	t.Parallel()
	fake, err := kfake.NewCluster(
		kfake.NumBrokers(3),
		kfake.SeedTopics(int32(partitions), "in"),
		kfake.SleepOutOfOrder(),
	)
	must(t, err)
	t.Cleanup(fake.Close)
	r := &readable{T: t, fake: fake, from: map[eos.Partition]int64{}}
	for _, p := range eos.PartitionsOf("in", partitions) {
		must(t, fake.MoveTopicPartition(p.Topic, p.Index, 0))
		fake.SetFollowers(p.Topic, p.Index, []int32{1})
		r.from[p] = 0
	}
	r.Cluster, err = Connect(t.Context(), Config{Brokers: fake.ListenAddrs(), Rack: rack})
	must(t, err)
	t.Cleanup(r.Close)
	r.producer, err = r.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(),
		kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(64<<20))
	must(t, err)
	t.Cleanup(r.producer.Close)
	return r
}

// write makes one batch.
func (r *readable) write(partition int32, records int, value []byte) {
	for range records {
		r.producer.Produce(r.Context(), &kgo.Record{Topic: "in", Partition: partition, Value: value}, nil)
	}
	must(r.T, r.producer.Flush(patient(r.T)))
}

func (r *readable) open() eos.Reader {
	reader, err := r.NewReader(r.from)
	must(r.T, err)
	r.Cleanup(reader.Close)
	return reader
}

// readTo polls until a partition has been read up to an offset.
func (r *readable) readTo(reader eos.Reader, partition int32, offset int64) {
	r.Helper()
	for r.from[eos.Partition{Topic: "in", Index: partition}] < offset {
		r.take(reader)
	}
}

func (r *readable) take(reader eos.Reader) []eos.Batch {
	r.Helper()
	batches, err := reader.Poll(patient(r.T))
	must(r.T, err)
	for _, b := range batches {
		for _, record := range b.Records {
			if record.Offset != r.from[b.Partition] {
				r.Fatalf("%s gave offset %d, where %d was next", b.Partition, record.Offset, r.from[b.Partition])
			}
			r.from[b.Partition]++
		}
		b.Release()
	}
	return batches
}

// intercept answers a fetch with what answer makes of its first partition, or leaves it to the broker if that returns
// false.
func (r *readable) intercept(
	answer func(node int32, req *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) bool,
) {
	r.fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		req := request.(*kmsg.FetchRequest)
		p := kmsg.NewFetchResponseTopicPartition()
		p.Partition = req.Topics[0].Partitions[0].Partition
		answered := answer(r.fake.CurrentNode(), req, &p)
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{
			{TopicID: req.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{p}},
		}
		return resp, nil, answered
	})
}

func (r *readable) outwait(req *kmsg.FetchRequest) {
	r.fake.SleepControl(func() { time.Sleep(time.Duration(req.MaxWaitMillis) * time.Millisecond) })
}

// Each partition is held in the middle of a batch, until together they need more decoders than there is room for.
func TestHeldPartitionsKeepABoundedShareAndStopNoOther(t *testing.T) {
	const partitions, records, recordBytes = 24, 24, 512 << 10
	r := newReadable(t, partitions, "")
	for p := range int32(partitions) {
		r.write(p, records, bytes.Repeat([]byte("0"), recordBytes))
	}
	opened := r.open().(*reader)
	for slices.Contains(slices.Collect(maps.Values(r.from)), 0) {
		polled := 0
		for _, b := range r.take(opened) {
			opened.Hold(b.Partition, true)
			polled += b.Bytes
		}
		kept := 0
		opened.change(func() {
			for _, c := range opened.cursors {
				kept += c.bytes
			}
		})
		if polled > pollBytes+4*recordBytes || kept > fetchedBytes+16*recordBytes {
			t.Fatalf("a poll has %d bytes, and the reader keeps %d", polled, kept)
		}
	}
	for p := range r.from {
		opened.Hold(p, false)
		r.readTo(opened, p.Index, records)
	}
}

// A partition that is let go must wait for the fetch on its way, which has nothing to bring from the quiet one.
func TestAFetchWaitsBrieflyBesideAPartitionThatWasJustHeld(t *testing.T) {
	const ms = time.Millisecond
	now := time.Now()
	heldFor := func(d time.Duration) (c cursor) {
		c.hold(true, now.Add(-d))
		return c
	}
	heldTwice := heldFor(200 * ms)
	heldTwice.hold(true, now)
	for _, c := range []struct {
		name   string
		beside []cursor // the quiet partition
		want   time.Duration
	}{
		{"just held", []cursor{heldFor(0)}, 4 * ms},
		{"held for a while", []cursor{heldFor(200 * ms)}, 50 * ms},
		{"held for long", []cursor{heldFor(time.Minute)}, fetchWait},
		{"held twice", []cursor{heldTwice}, 50 * ms},
		{"several held", []cursor{heldFor(time.Minute), heldFor(40 * ms), heldFor(200 * ms)}, 10 * ms},
		{"held on another broker", []cursor{{heldSince: now, route: route{node: 1}}}, fetchWait},
		{"one has records, which may be in tiered storage", []cursor{heldFor(0), {stable: 1}}, fetchWait},
		{
			"one has records that its follower lacks",
			[]cursor{heldFor(0), {leaderStable: 1, follower: follower{named: now, heard: now}}},
			fetchWait,
		},
	} {
		r := &reader{distance: &distance{}, cursors: map[eos.Partition]*cursor{}, lines: map[route]*line{}}
		r.lines[route{node: 0}], r.lines[route{node: 1}] = &line{}, &line{}
		cursors := append([]cursor{{}}, c.beside...)
		for i, p := range eos.PartitionsOf("in", len(cursors)) {
			cursors[i].Partition = p
			r.cursors[p] = &cursors[i]
		}
		nextWait := func() time.Duration {
			r.sortOut(now)
			return r.newFetch(r.lines[route{node: 0}], now).wait
		}
		if got := nextWait(); got != c.want {
			t.Errorf("%s: the fetch waits %s, want %s", c.name, got, c.want)
		}
		for p := range r.cursors {
			r.cursors[p].hold(false, now)
		}
		if got := nextWait(); got != fetchWait {
			t.Errorf("%s: once all are let go, the fetch waits %s, want %s", c.name, got, fetchWait)
		}
	}
}

func TestABriefWaitIsNoSignOfTieredStorage(t *testing.T) {
	answer := kmsg.NewFetchResponseTopicPartition()
	answer.LastStableOffset = 1
	c := &cursor{}
	c.answered(&answer, &fetch{wait: leastWait, took: leastWait}, time.Now())
	if c.wait != 0 {
		t.Errorf("the next fetch is a slow one, of %s", c.wait)
	}
}

// As Kafka 3.6 and 3.7 do, the broker gives nothing of a remote segment unless the fetch waits for the whole read.
func TestAReadFromTieredStorageGetsALongerWaitOnItsOwnConnection(t *testing.T) {
	const remote, live, readMillis = 0, 1, 1000
	r := newReadable(t, 2, "")
	r.write(remote, 1, nil)
	reading := make(chan struct{})
	read := make(chan struct{})
	var once sync.Once
	var longestLiveWait atomic.Int32
	r.intercept(func(_ int32, req *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) bool {
		isRemote := func(p kmsg.FetchRequestTopicPartition) bool { return p.Partition == remote && p.FetchOffset == 0 }
		asked := req.Topics[0].Partitions
		if len(asked) > 1 || !isRemote(asked[0]) {
			longestLiveWait.Store(max(longestLiveWait.Load(), req.MaxWaitMillis))
		}
		switch {
		case !slices.ContainsFunc(asked, isRemote):
			return false
		case req.MaxWaitMillis >= readMillis:
			once.Do(func() { close(reading) })
			r.fake.SleepControl(func() { <-read })
			return false
		}
		r.outwait(req)
		p.Partition, p.HighWatermark, p.LastStableOffset = remote, 1, 1
		return true
	})
	reader := r.open()
	select {
	case <-reading:
	case <-patient(t).Done():
		t.Fatal("no fetch waited long enough")
	}
	r.write(live, 1, nil)
	r.readTo(reader, live, 1)
	close(read)
	r.readTo(reader, remote, 1)
	if waited := longestLiveWait.Load(); waited != int32(fetchWait.Milliseconds()) {
		t.Errorf("a fetch of the live partition waited %d ms", waited)
	}
}

func TestAReaderFollowsItsRacksReplicaAndGoesBackToTheLeader(t *testing.T) {
	refuse := func(cause *kerr.Error) func(*readable, *kmsg.FetchRequest, *kmsg.FetchResponseTopicPartition) {
		return func(_ *readable, _ *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) { p.ErrorCode = cause.Code }
	}
	for name, fault := range map[string]func(*readable, *kmsg.FetchRequest, *kmsg.FetchResponseTopicPartition){
		"out of range":  refuse(kerr.OffsetOutOfRange),
		"not available": refuse(kerr.OffsetNotAvailable),
		"no replica":    refuse(kerr.NotLeaderForPartition),
		"cut off": func(r *readable, req *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) {
			r.outwait(req)
			p.HighWatermark, p.LastStableOffset = 1, 1
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReadable(t, 1, "here")
			var written, byFollower atomic.Int64
			r.intercept(func(node int32, req *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) bool {
				switch {
				case node == 0:
					p.PreferredReadReplica = 1
					p.LastStableOffset = written.Load()
					return req.Rack == "here"
				case req.Topics[0].Partitions[0].FetchOffset == 0:
					byFollower.Add(1)
					return false
				}
				fault(r, req, p)
				return true
			})
			r.write(0, 1, nil)
			written.Store(1)
			reader := r.open()
			r.readTo(reader, 0, 1)
			if byFollower.Load() == 0 {
				t.Error("the follower was not read")
			}
			r.write(0, 1, nil)
			written.Store(2)
			r.readTo(reader, 0, 2)
		})
	}
}

func TestAScanGoesOnPastABatchThatTheLibraryCannotHold(t *testing.T) {
	r := newReadable(t, 1, "")
	r.write(0, 3, []byte("small"))
	r.write(0, 1, bytes.Repeat([]byte("0"), 9<<20))
	r.write(0, 2, []byte("small"))
	var sizes []int
	must(t, r.Scan(patient(t), r.from, kgo.ReadCommitted(), time.Minute, func(run Scanned) (bool, error) {
		for _, record := range run.Records {
			sizes = append(sizes, len(record.Value))
		}
		return run.Next == 6, nil
	}))
	if !slices.Equal(sizes, []int{5, 5, 5, 8<<20 + 1, 5, 5}) {
		t.Error(sizes)
	}
}
