// Package broker is the embedded development broker, franz-go's kfake. It holds everything
// in memory, and is no evidence about Kafka.
package broker

import (
	"fmt"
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
	return &Broker{cluster}, nil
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
