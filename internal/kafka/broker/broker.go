// Package broker is the embedded development broker, franz-go's kfake. It holds everything
// in memory, and is no evidence about Kafka.
package broker

import (
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Broker is a running broker on loopback.
type Broker struct{ cluster *kfake.Cluster }

// Start listens on a port of 127.0.0.1, or on a free one if port is 0.
func Start(port int, more ...kfake.Opt) (*Broker, error) {
	opts := []kfake.Opt{kfake.Ports(port), kfake.DefaultNumPartitions(1), kfake.GroupMinSessionTimeout(time.Second)}
	cluster, err := kfake.NewCluster(append(opts, more...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker: %w", err)
	}
	cluster.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		limitByPartition(req.(*kmsg.FetchRequest))
		return nil, nil, false
	})
	joined := subscriptions{}
	cluster.ControlKey(kmsg.JoinGroup.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		joined.carryOver(req.(*kmsg.JoinGroupRequest))
		return nil, nil, false
	})
	return &Broker{cluster}, nil
}

// subscriptions has what each static member last joined with, by its group, its id and the protocol.
type subscriptions map[[3]string][]byte

// carryOver gives a restarted member the subscription of its last life. kfake rebalances if that differs,
// where Kafka compares only the protocol's name.
func (s subscriptions) carryOver(req *kmsg.JoinGroupRequest) {
	if req.InstanceID == nil || len(req.Protocols) != 1 {
		return
	}
	protocol := &req.Protocols[0]
	key := [3]string{req.Group, *req.InstanceID, protocol.Name}
	if last, has := s[key]; has && req.MemberID == "" {
		protocol.Metadata = last
	}
	s[key] = protocol.Metadata
}

// limitByPartition shares out a fetch's limit among the partitions that it names. When a whole response is full,
// kfake leaves out the aborted transactions of its last partition, whose records would then be read as committed.
func limitByPartition(req *kmsg.FetchRequest) {
	var named int32
	for _, t := range req.Topics {
		named += int32(len(t.Partitions))
	}
	for _, t := range req.Topics {
		for i := range t.Partitions {
			t.Partitions[i].PartitionMaxBytes = min(t.Partitions[i].PartitionMaxBytes, req.MaxBytes/named)
		}
	}
	req.MaxBytes = math.MaxInt32
}

// Addresses returns what clients connect to.
func (b *Broker) Addresses() []string { return b.cluster.ListenAddrs() }

// CreateTopic creates a topic.
func (b *Broker) CreateTopic(name string, partitions int) error {
	return b.cluster.CreateTopic(name, int32(partitions), nil)
}

// Close stops the broker, and forgets everything.
func (b *Broker) Close() { b.cluster.Close() }

// Verdict is what becomes of an intercepted request.
type Verdict bool

// The verdicts.
const (
	Apply Verdict = false
	Drop  Verdict = true // the request has no effect, and its connection is closed
)

// Intercept holds each request of one kind until decide returns. Other connections are served meanwhile.
func (b *Broker) Intercept(key kmsg.Key, decide func(kmsg.Request) Verdict) {
	b.cluster.ControlKey(key.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		b.cluster.KeepControl()
		verdict := Apply
		b.cluster.SleepControl(func() { verdict = decide(req) })
		if verdict == Drop {
			return nil, fmt.Errorf("%s was dropped", key.Name()), true
		}
		return nil, nil, false
	})
}
