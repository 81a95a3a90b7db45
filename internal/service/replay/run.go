package replay

import (
	"context"
	"slices"

	"weir/changelog"
	"weir/eos"
	"weir/internal/data/row"
)

// A batch is collected before its transaction begins, which therefore never waits for the late and dead topics.
const (
	batchRecords = 4096
	batchBytes   = 16 << 20
)

// Result is what a replay has done.
type Result struct {
	Selection
	Replayed int
	// Refused is what was refused again at once, by reason. It has had no effect, and still waits.
	Refused Tally

	before, after map[string]changelog.Counts
}

// Run replays the plan's records with an engine that is alone in the group.
func (p *Plan) Run(ctx context.Context, e *eos.Engine) (*Result, error) {
	result := &Result{Selection: p.Selection}
	err := e.Replay(ctx, p.stored.Commits, func(ctx context.Context, replayer *eos.Replayer) error {
		result.before = replayer.Counts()
		var batch []*notice
		size := 0
		err := p.eachWaiting(ctx, func(n *notice) error {
			if p.bars(n) != nil {
				return nil
			}
			batch = append(batch, n)
			size += n.size
			if len(batch) < batchRecords && size < batchBytes {
				return nil
			}
			full := batch
			batch, size = nil, 0
			return p.runBatch(ctx, replayer, full, result)
		})
		if err == nil {
			err = p.runBatch(ctx, replayer, batch, result)
		}
		result.after = replayer.Counts()
		return err
	})
	return result, err
}

func (p *Plan) runBatch(ctx context.Context, replayer *eos.Replayer, batch []*notice, result *Result) error {
	// In the order of the input, the records that are read again come in runs.
	slices.SortStableFunc(batch, inInputOrder)
	for _, n := range batch {
		refusal, err := replayer.Run(ctx, n.refused(p.fixes[n.id]))
		switch {
		case err != nil:
			return err
		case refusal == nil:
			result.Replayed++
		case row.ReasonOf(refusal) == row.Late:
			result.Refused.add("still late in "+n.name(), n, refusal.Error())
		default:
			result.Refused.add("still dead in "+n.name(), n, refusal.Error())
		}
	}
	return replayer.Commit(ctx)
}
