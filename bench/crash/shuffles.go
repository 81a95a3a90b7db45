package crash

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/audit"
	"weir/internal/audit/oracle"
	"weir/internal/base/progress"
	"weir/internal/base/wait"
)

const shufflePoll = 200 * time.Millisecond

var errUnread = errors.New("a record is unread")

// awaitShuffles waits until the group has read all that the product wrote for itself. A right total is
// published once, so the output alone cannot tell a step that has finished from one that is yet to err.
func (r *pass) awaitShuffles(ctx context.Context, finished *time.Time) error {
	left, moved := int64(-1), time.Now()
	for {
		unread, err := r.unread(ctx)
		if err != nil {
			return err
		}
		// Transaction markers are never read, so the offsets do not tell.
		_, err = unread.Scan(
			ctx,
			r.Rig.Cluster.Config,
			kgo.ReadCommitted(),
			&progress.Task{},
			func(*oracle.Record) error {
				return errUnread
			},
		)
		if !errors.Is(err, errUnread) && !errors.Is(err, kerr.OffsetOutOfRange) {
			return err
		}
		*finished = time.Now()
		if unread.Size() != left {
			left, moved = unread.Size(), time.Now()
		}
		if time.Since(moved) > r.patience {
			return stallError{
				fmt.Errorf("%d offsets of its shuffles stayed unread for %s%s", left, r.patience, r.lastWords()),
			}
		}
		if err := wait.For(ctx, shufflePoll); err != nil {
			return err
		}
	}
}

// unread gives what lies past the group's offsets, in the topics that it has any for.
func (r *pass) unread(ctx context.Context) (audit.Ranges, error) {
	offsets, err := r.Rig.Cluster.Admin.FetchOffsets(ctx, r.group())
	if err != nil {
		return nil, err
	}
	ranges, err := audit.Whole(ctx, r.Rig.Cluster, offsets.Partitions().Topics()...)
	for p, extent := range ranges {
		if committed, ok := offsets.Lookup(p.Topic, p.Index); ok {
			extent.Start = min(max(extent.Start, committed.At), extent.End)
			ranges[p] = extent
		}
	}
	return ranges, err
}
