package eos

import (
	"context"

	"weir/topology"
)

// preparer does what can be done to a batch before its task gets it, off the computing goroutine.
type preparer struct {
	*Engine
	aheads map[Partition]*topology.Ahead
}

// newPreparer decodes ahead only where the tasks leave a core to spare.
func newPreparer(e *Engine, tasks []*task, cores int) *preparer {
	p := &preparer{Engine: e, aheads: map[Partition]*topology.Ahead{}}
	for _, t := range tasks {
		if len(tasks) < cores {
			p.aheads[t.input] = t.NewAhead()
		}
	}
	return p
}

func (p *preparer) prepare(ctx context.Context, batches []Batch) error {
	for i := range batches {
		if b := &batches[i]; p.aheads[b.Partition] != nil {
			decoded, release := p.aheads[b.Partition].Decode(b.Records), b.Release
			b.decoded, b.Release = decoded, func() { decoded.Release(); release() }
		}
	}
	return p.resolveSchemas(ctx, batches)
}
