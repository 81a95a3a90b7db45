package test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/eos"
	"weir/internal/audit/oracle"
	"weir/internal/base/progress"
	"weir/internal/kafka"
	"weir/internal/kafka/broker"
)

// A fixture's file is a zip of these.
const (
	fixtureJSON  = "kafka.json"
	fixtureState = "state"
)

// fixture is all that an app left when it was stopped. Later versions must go on reading this form too.
type fixture struct {
	App        string             `json:"app"`
	Partitions []*storedPartition `json:"partitions"`
	// Rest is the input that had yet to be written.
	Rest []*storedPartition `json:"rest"`

	stateDir string
}

type storedPartition struct {
	eos.Partition
	TopicID    [16]byte
	Start, End int64
	Committed  *eos.Offset `json:",omitempty"`
	Records    []storedRecord
}

// storedRecord has no timestamp, so that no retention or clock of a later year has a say.
type storedRecord struct {
	Offset     int64
	Key, Value []byte
	Headers    []kgo.RecordHeader `json:",omitempty"`
}

func (p *storedPartition) toKafka(records ...storedRecord) (converted []*kgo.Record) {
	for _, r := range records {
		converted = append(
			converted,
			&kgo.Record{Topic: p.Topic, Partition: p.Index, Key: r.Key, Value: r.Value, Headers: r.Headers},
		)
	}
	return converted
}

// capture reads the committed records and offsets of an app's topics.
func (w *world) capture(a *app.App) (partitions []*storedPartition) {
	w.Helper()
	plan, _, err := w.Cluster.Plan(w.ctx, a)
	w.must(err)
	var names []string
	for _, topic := range plan.Topics {
		names = append(names, topic.Name)
	}
	topics, err := w.Cluster.Admin.ListTopics(w.ctx, names...)
	w.must(err)
	ranges, found := w.ranges(names...), map[eos.Partition]*storedPartition{}
	for _, topic := range plan.Topics {
		all := eos.PartitionsOf(topic.Name, topic.Partitions)
		offsets := w.offsets(a, all...)
		for _, p := range all {
			found[p] = &storedPartition{
				Partition: p,
				TopicID:   topics[p.Topic].ID,
				Start:     ranges[p].Start,
				End:       ranges[p].End,
			}
			if offset, committed := offsets[p]; committed {
				found[p].Committed = &offset
			}
			partitions = append(partitions, found[p])
		}
	}
	_, err = ranges.Scan(w.ctx, w.Cluster.Config, kgo.ReadCommitted(), &progress.Task{}, func(r *oracle.Record) error {
		stored := storedRecord{Offset: r.Offset, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
		for _, h := range r.Headers {
			stored.Headers = append(
				stored.Headers,
				kgo.RecordHeader{Key: string([]byte(h.Name)), Value: bytes.Clone(h.Value)},
			)
		}
		p := found[eos.Partition{Topic: r.Topic, Index: r.Partition}]
		p.Records = append(p.Records, stored)
		return nil
	})
	w.must(err)
	return partitions
}

func (f *fixture) zipped() ([]byte, error) {
	text, err := json.Marshal(f)
	if err != nil {
		return nil, err
	}
	root := filepath.Dir(f.stateDir)
	if err := os.WriteFile(filepath.Join(root, fixtureJSON), text, 0o600); err != nil {
		return nil, err
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	if err := archive.AddFS(os.DirFS(root)); err != nil {
		return nil, err
	}
	err = archive.Close()
	return data.Bytes(), err
}

// readFixture gives the test a copy of its own.
func readFixture(t *testing.T, path string) *fixture {
	t.Helper()
	w, root := &world{TB: t}, t.TempDir()
	archive, err := zip.OpenReader(path)
	w.must(err)
	defer archive.Close()
	w.must(os.CopyFS(root, archive))
	text, err := fs.ReadFile(archive, fixtureJSON)
	w.must(err)
	f := &fixture{stateDir: filepath.Join(root, fixtureState)}
	w.must(json.Unmarshal(text, f))
	return f
}

// install starts an embedded broker that holds the fixture, with the same topic ids and offsets.
func (f *fixture) install(t *testing.T) (*world, *app.App) {
	t.Helper()
	ids := &topicAliases{}
	b, err := broker.Start(0, kfake.ListenFn(ids.listen))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	setup := newWorldOn(t, kafka.Config{Brokers: b.Addresses()})
	f.createInternalTopics(setup)
	a := setup.setUpSpecimen(f.App)
	setup.fill(f.Partitions)
	topics, err := setup.Cluster.Admin.ListTopics(setup.ctx)
	setup.must(err)
	offsets := kadm.Offsets{}
	starts := map[eos.Partition]int64{}
	aliases := map[kadm.TopicID]kadm.TopicID{}
	for _, p := range f.Partitions {
		aliases[topics[p.Topic].ID], starts[p.Partition] = p.TopicID, p.Start
		if p.Committed != nil {
			offsets.Add(
				kadm.Offset{
					Topic:       p.Topic,
					Partition:   p.Index,
					At:          p.Committed.At,
					LeaderEpoch: -1,
					Metadata:    p.Committed.Metadata,
				},
			)
		}
	}
	setup.must(setup.Cluster.Trim(setup.ctx, starts))
	setup.must(setup.Cluster.Admin.CommitAllOffsets(setup.ctx, a.Name, offsets))
	ids.Store(&aliases)
	return newWorldOn(t, kafka.Config{Brokers: b.Addresses()}), a
}

// createInternalTopics gives them the partitions that they had, which may be more than a first run gives them today.
func (f *fixture) createInternalTopics(w *world) {
	w.Helper()
	a := w.load(f.App)
	counts := map[string]int32{}
	for _, p := range f.Partitions {
		if a.HoldsStateIn(p.Topic) || p.Topic == a.LateTopic() || p.Topic == a.DeadTopic() {
			counts[p.Topic]++
		}
	}
	settings := map[string]*string{"retention.ms": new("-1"), "max.message.bytes": new("16777216")}
	for topic, count := range counts {
		_, err := w.Cluster.Admin.CreateTopic(w.ctx, count, 1, settings, topic)
		w.must(err)
	}
}

// fill puts each record at its old offset. Commit markers and aborted records take the offsets in between.
func (w *world) fill(partitions []*storedPartition) {
	w.Helper()
	next, left := map[*storedPartition]int64{}, map[*storedPartition][]storedRecord{}
	for _, p := range partitions {
		left[p] = p.Records
	}
	for {
		var plain []*kgo.Record
		inTransaction := map[kgo.TransactionEndTry][]*kgo.Record{}
		for _, p := range partitions {
			records, run := left[p], 0
			for ; run < len(records) && records[run].Offset == next[p]; run++ {
				next[p]++
			}
			gap := p.End - next[p]
			left[p] = records[run:]
			if run < len(records) {
				gap = records[run].Offset - next[p]
			}
			next[p] += gap
			switch {
			case gap == 1 && run > 0:
				inTransaction[kgo.TryCommit] = append(inTransaction[kgo.TryCommit], p.toKafka(records[:run]...)...)
			case gap == 1: // the first offset, which has been trimmed
				plain = append(plain, p.toKafka(storedRecord{})...)
			default:
				plain = append(plain, p.toKafka(records[:run]...)...)
				inTransaction[kgo.TryAbort] = append(
					inTransaction[kgo.TryAbort],
					p.toKafka(make([]storedRecord, max(gap-1, 0))...)...)
			}
		}
		if len(plain)+len(inTransaction[kgo.TryCommit])+len(inTransaction[kgo.TryAbort]) == 0 {
			return
		}
		w.produce(plain...)
		for how, records := range inTransaction {
			w.openTransaction(records...)(how)
		}
	}
}

// topicAliases makes a broker's topics go by other ids, which no request can choose.
// It swaps their bytes on new connections.
type topicAliases struct {
	atomic.Pointer[map[kadm.TopicID]kadm.TopicID]
	net.Listener
}

func (a *topicAliases) listen(network, address string) (_ net.Listener, err error) {
	a.Listener, err = net.Listen(network, address)
	return a, err
}

func (a *topicAliases) Accept() (net.Conn, error) {
	conn, err := a.Listener.Accept()
	if aliases := a.Load(); err == nil && aliases != nil {
		return &aliasedConn{Conn: conn, aliases: *aliases}, nil
	}
	return conn, err
}

type aliasedConn struct {
	net.Conn
	aliases map[kadm.TopicID]kadm.TopicID
	request bytes.Reader
}

func (c *aliasedConn) Read(p []byte) (int, error) {
	if c.request.Len() == 0 {
		request := make([]byte, 4)
		if _, err := io.ReadFull(c.Conn, request); err != nil {
			return 0, err
		}
		request = append(request, make([]byte, binary.BigEndian.Uint32(request))...)
		if _, err := io.ReadFull(c.Conn, request[4:]); err != nil {
			return 0, err
		}
		for id, alias := range c.aliases {
			overwrite(request, alias, id)
		}
		c.request.Reset(request)
	}
	return c.request.Read(p)
}

// Write gets one whole reply.
func (c *aliasedConn) Write(reply []byte) (int, error) {
	reply = bytes.Clone(reply)
	for id, alias := range c.aliases {
		overwrite(reply, id, alias)
	}
	return c.Conn.Write(reply)
}

func overwrite(message []byte, from, to kadm.TopicID) {
	for i := bytes.Index(message, from[:]); i >= 0; i = bytes.Index(message, from[:]) {
		copy(message[i:], to[:])
	}
}
