package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"weir/app"
	"weir/topology"
)

// amender is the instance id of a command that changes a stopped app's tasks. As they all have the same, one that is
// run again takes the place of one that was killed, and two cannot work at once.
const amender = "weir-amend"

// NewLogAlone returns the log of such a command. The broker lets it join only an empty group, and no instance
// join while it is there.
func (c *Cluster) NewLogAlone(plan *topology.Plan, sessionTimeout time.Duration) *Log {
	l := c.NewLog(plan, amender, sessionTimeout)
	l.alone = true
	return l
}

// RequireStopped returns an error while an instance is live. undone says what a command has therefore not done.
func (c *Cluster) RequireStopped(ctx context.Context, a *app.App, undone string) error {
	instances, err := c.Instances(ctx, a)
	live := slices.DeleteFunc(instances, func(in Instance) bool { return !in.Member || in.ID == amender })
	if len(live) > 0 {
		return liveError(a, strings.Join(idsOf(live), ", "), undone)
	}
	return err
}

func liveError(a *app.App, which, undone string) error {
	return fmt.Errorf("the app %s has live instances (%s), so nothing was %s; stop them, and for one that crashed "+
		"wait for its session to time out, or run `weir remove-instance`", a.Name, which, undone)
}
