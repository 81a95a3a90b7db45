package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"weir/app"
	"weir/internal/wait"
)

// Reset deletes an app's consumer group and the topics that hold its state, and returns their names.
// If it is interrupted, it can be run again.
func (c *Cluster) Reset(ctx context.Context, a *app.App) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	// The group goes first: the broker refuses while an instance is running.
	switch _, err := c.Admin.DeleteGroup(ctx, a.Name); {
	case errors.Is(err, kerr.NonEmptyGroup):
		return nil, fmt.Errorf("the group %s still has members; stop every instance, and after a crash wait for its session to time out", a.Name)
	case err != nil && !errors.Is(err, kerr.GroupIDNotFound):
		return nil, classify("deleting the group "+a.Name, err)
	}

	all, err := c.Admin.ListTopics(ctx)
	if err != nil {
		return nil, classify("listing topics", err)
	}
	// By name, so that the topics of streams that have since left the app go too.
	owned := slices.DeleteFunc(all.Names(), func(topic string) bool {
		return !a.HoldsStateIn(topic) || slices.ContainsFunc(a.Sources, func(s *app.Source) bool { return s.Topic == topic })
	})
	return owned, c.DeleteTopics(ctx, owned...)
}

// DeleteTopics returns once the topics are gone. Those that do not exist are no error.
func (c *Cluster) DeleteTopics(ctx context.Context, topics ...string) error {
	if len(topics) == 0 {
		return nil
	}
	deleted, err := c.Admin.DeleteTopics(ctx, topics...)
	for _, t := range deleted {
		if t.Err != nil && !errors.Is(t.Err, kerr.UnknownTopicOrPartition) {
			err = t.Err
		}
	}
	for err == nil {
		left, describeErr := c.describe(ctx, topics)
		if err = describeErr; len(left) == 0 {
			break
		}
		if wait.For(ctx, retryPause) != nil {
			err = ctx.Err()
		}
	}
	return classify("deleting "+strings.Join(topics, ", "), err)
}
