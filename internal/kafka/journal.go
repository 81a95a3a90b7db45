package kafka

import (
	"context"
	"fmt"

	"weir/internal/base/wait"
	"weir/topology"
)

// PrepareJournal adds the journal to a prepared plan that has none, and creates it if need be.
func (c *Cluster) PrepareJournal(ctx context.Context, plan *topology.Plan) error {
	if plan.TopicIndex(plan.App.JournalTopic()) >= 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	journal := plan.AddJournal()
	for tries := 0; ; tries++ {
		existing, err := c.Partitions(ctx, journal.Name)
		switch {
		case err != nil:
			return err
		case existing[journal.Name] > 0:
			return c.adoptSettings(ctx, plan)
		case tries == 0:
			if err := c.provide(ctx, journal, false, plan.App.ReplicationFactor); err != nil {
				return err
			}
		}
		if err := wait.For(ctx, retryPause); err != nil {
			return fmt.Errorf("the topic %s did not appear: %w", journal.Name, err)
		}
	}
}
