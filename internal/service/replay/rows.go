package replay

import (
	"context"
	"fmt"
	"slices"

	"weir/changelog"
)

// takeRows is takeFixes for rows that do not say which records they fix. They must stand for all that wait, in order.
func (p *Plan) takeRows(ctx context.Context, rows []*fix) error {
	settled := map[uint64]int{}
	for _, hashes := range p.fixed {
		for _, hash := range hashes {
			settled[hash]++
		}
	}
	open := slices.DeleteFunc(slices.Clone(rows), func(f *fix) bool {
		settled[f.hash]--
		return settled[f.hash] >= 0
	})
	p.Done = len(rows) - len(open)
	var waiting []*notice
	count := 0
	err := p.eachWaiting(ctx, func(n *notice) error {
		if p.bars(n) != nil {
			return nil
		}
		count++
		if count <= len(open) {
			waiting = append(waiting, n)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(open) > 0 && count != len(open) {
		return fmt.Errorf("%s has %s to replay, and the input has %d that do not say which they fix; "+
			"give one for each in the order of their offsets, or %s", p.Name, records(count), len(open), fixForm)
	}
	slices.SortStableFunc(waiting, inInputOrder)
	p.fixes = map[changelog.Notice]*fix{}
	for i, n := range waiting {
		p.fixes[n.id] = open[i]
	}
	return nil
}
