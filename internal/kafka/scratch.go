package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
)

// These serve benchmarks and tests, which make topics and groups under a prefix of their own.

// CreateTopic fails if the topic exists, and otherwise returns once its partitions have leaders.
func (c *Cluster) CreateTopic(ctx context.Context, name string, partitions int) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if _, err := c.Admin.CreateTopic(ctx, int32(partitions), -1, nil, name); err != nil {
		return fmt.Errorf("cannot create the topic %s: %w", name, err)
	}
	for {
		if _, err := c.Extents(ctx, []eos.Partition{{Topic: name, Index: int32(partitions - 1)}}); err == nil || !pause(ctx, retryPause) {
			return err
		}
	}
}

func under(prefix string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// DeleteTopicsUnder deletes the topics whose names start with prefix.
func (c *Cluster) DeleteTopicsUnder(ctx context.Context, prefix string) error {
	topics, err := c.Admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	return c.DeleteTopics(ctx, under(prefix, topics.Names())...)
}

// DeleteGroupsUnder deletes the groups whose names start with prefix, evicting members that were killed.
func (c *Cluster) DeleteGroupsUnder(ctx context.Context, prefix string) error {
	listed, err := c.Admin.ListGroups(ctx)
	for _, group := range under(prefix, listed.Groups()) {
		described, _ := c.Admin.DescribeGroups(ctx, group) // the deletion reports what matters
		leave := kmsg.NewPtrLeaveGroupRequest()
		leave.Group = group
		for _, m := range described[group].Members {
			leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: m.MemberID, InstanceID: m.InstanceID})
		}
		if len(leave.Members) > 0 {
			_, _ = leave.RequestWith(ctx, c.client)
		}
		if _, refusal := c.Admin.DeleteGroup(ctx, group); !errors.Is(refusal, kerr.GroupIDNotFound) {
			err = errors.Join(err, refusal)
		}
	}
	return err
}

// Uncommitted returns how many offsets of a topic lie between its last stable offsets and its high watermarks.
func (c *Cluster) Uncommitted(ctx context.Context, topic string, count int) (int64, error) {
	partitions := eos.PartitionsOf(topic, count)
	// In this order, a transaction that begins in between is not counted.
	high, err := c.listOffsets(ctx, partitions, nil, latest, readUncommitted)
	if err != nil {
		return 0, err
	}
	stable, err := c.listOffsets(ctx, partitions, nil, latest, readCommitted)
	var behind int64
	for p, offset := range stable {
		behind += max(high[p]-offset, 0)
	}
	return behind, err
}
