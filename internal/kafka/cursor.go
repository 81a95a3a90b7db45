package kafka

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
	"weir/internal/kafka/batch"
)

const (
	// Before Kafka 3.8, a read from tiered storage is cancelled when its fetch's wait is over.
	// So the wait grows for a partition that has records, and gives none in that time.
	waitGrowth  = 4
	longestWait = 30 * time.Second

	// The leader is asked again which replica to read after followerLease, or after followerSilence with no record.
	// A follower that is cut off from its leader says only that there is nothing new.
	followerLease   = 30 * time.Second
	followerSilence = 5 * time.Second
	// The leader itself is read for this long after a follower has failed, or was behind.
	afterFailure = 30 * time.Second
	afterLag     = time.Second
)

// route is one connection's worth of fetching. Slow fetches go apart, as Kafka answers a fetch only when all its
// partitions are read.
type route struct {
	node int32
	slow bool
}

// cursor is a reader's place in one partition. The reader's lock guards it, but while it is busy, its job has unread to
// itself.
type cursor struct {
	eos.Partition
	topicID [16]byte
	leader  leader
	missing absence

	unread    batch.Reader
	bytes     int // that unread had in use after the last job
	served    time.Time
	busy      bool
	heldSince time.Time // zero unless it is held

	route  route         // of the last fetch
	stable int64         // the end of the committed records, as the last answer had it
	wait   time.Duration // that a slow fetch needs, or 0

	follower     follower
	leaderUntil  time.Time // no follower is asked for
	leaderStable int64     // when the leader named the follower
}

// follower is a replica that the leader has named for this rack. The zero follower is none.
type follower struct {
	node         int32
	named, heard time.Time
}

func (c *cursor) held() bool { return !c.heldSince.IsZero() }

func (c *cursor) hold(held bool, now time.Time) {
	switch {
	case !held:
		c.heldSince = time.Time{}
	case !c.held():
		c.heldSince = now
	}
}

// ready reports whether the cursor has fetched something that it may give now.
func (c *cursor) ready() bool { return c.unread.More() && (!c.held() || c.unread.CatchingUp()) }

// chooseRoute says where the next fetch goes.
func (c *cursor) chooseRoute(now time.Time) {
	if now.Sub(c.follower.named) > followerLease || now.Sub(c.follower.heard) > followerSilence+c.wait {
		c.follower = follower{}
	}
	if c.unread.Next >= c.stable {
		c.wait = 0
	}
	c.route = route{node: c.leader.node, slow: c.wait > 0}
	if c.follows() {
		c.route.node = c.follower.node
	}
}

func (c *cursor) follows() bool { return !c.follower.named.IsZero() }

// followerLags reports whether the follower has yet to give records that the leader had when it named it.
func (c *cursor) followerLags() bool { return c.follows() && c.leaderStable > c.unread.Next }

func (c *cursor) leaveFollower(until time.Time) {
	c.follower = follower{}
	c.leaderUntil = until
}

// failed takes an error of the cursor's fetch, and returns it if it is final. Only the leader's word is:
// a follower that is behind, or has trimmed its log sooner, says that an offset is out of range.
func (c *cursor) failed(err error, final bool, now time.Time) error {
	switch {
	case c.follows() && errors.Is(err, kerr.OffsetNotAvailable):
		c.leaveFollower(now.Add(afterLag))
		return nil
	case c.follows():
		c.leaveFollower(now.Add(afterFailure))
	case final:
		return err
	}
	c.leader.node = noLeader
	return nil
}

// answered takes a partition's part of an answer. That is nil if a fetch session has left it out, as nothing is new.
func (c *cursor) answered(answer *kmsg.FetchResponseTopicPartition, f *fetch, now time.Time) {
	if answer != nil {
		c.stable = answer.LastStableOffset
	}
	waited := f.took >= max(f.wait, fetchWait)*9/10 // the broker's timer is not exact
	switch {
	case answer != nil && answer.PreferredReadReplica >= 0 && answer.PreferredReadReplica != c.route.node && !c.unread.More():
		c.follower = follower{node: answer.PreferredReadReplica, named: now, heard: now}
		c.leaderStable = c.stable
	case c.unread.More():
		c.follower.heard = now
		if f.took < fetchWait/2 {
			c.wait = 0
		}
	case waited && c.stable > c.unread.Next:
		c.wait = min(waitGrowth*f.wait, longestWait)
	case waited && c.followerLags():
		c.leaveFollower(now.Add(afterLag))
	}
}
