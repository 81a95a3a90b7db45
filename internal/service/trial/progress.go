package trial

import (
	"context"
	"maps"
	"slices"
	"time"

	"weir/app"
	"weir/eos"
	"weir/watermark"
)

// progress is how a partition's watermarks go on while nothing comes.
type progress struct {
	quiet  watermark.Quiet
	drifts map[string]*watermark.Drift // by source
}

func (t *topics) watermarkOf(at eos.Partition, s *app.Source) int64 {
	return t.Task(at.Topic, at.Index).Watermark(s)
}

// eachMerged visits the partitions whose watermarks meet that of a source.
func (t *topics) eachMerged(s *app.Source, visit func(p *partition, other *app.Source, watermark int64)) {
	merged := t.Plan.MergedWith(s)
	for at, p := range t.partitions {
		for _, other := range p.sources {
			if slices.Contains(merged, other) {
				visit(p, other, t.watermarkOf(at, other))
			}
		}
	}
}

// pace keeps few windows open: a partition waits while one with a backlog is behind it, and one that has ended
// holds nothing back.
func (t *topics) pace(reader eos.Reader, reading map[eos.Partition]int64, follow bool) {
	lowest := map[*app.Source]int64{}
	for _, s := range t.Plan.App.Sources {
		lowest[s] = watermark.End
		t.eachMerged(s, func(p *partition, _ *app.Source, mark int64) {
			if !p.isRead() {
				lowest[s] = min(lowest[s], mark)
			}
		})
	}
	held := map[eos.Partition]bool{}
	anyGoesOn := false
	for at, p := range t.partitions {
		if _, isOpen := reading[at]; isOpen {
			isAhead := slices.ContainsFunc(
				p.sources,
				func(s *app.Source) bool { return t.watermarkOf(at, s) > lowest[s] },
			)
			held[at] = isAhead && !p.hasTable() || p.isRead() && !follow
			anyGoesOn = anyGoesOn || !held[at] && !p.isRead()
		}
		if task := t.Task(at.Topic, at.Index); p.isRead() && !t.in.Follow && !p.hasTable() && !task.Flushed() {
			task.Flush()
		}
	}
	for at := range held {
		// Two partitions can each be behind the other, by different sources.
		reader.Hold(at, held[at] && (anyGoesOn || t.partitions[at].isRead() && !follow))
	}
}

// raiseIdle lets idle partitions follow the others, by the rules of a running app.
func (t *topics) raiseIdle(ctx context.Context) {
	if time.Since(t.surveyed) < tick {
		return
	}
	t.surveyed = time.Now()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	ends, _ := t.cluster.Ends(ctx, slices.Collect(maps.Keys(t.partitions)))
	for at, p := range t.partitions {
		if end, answered := ends[at]; answered {
			p.quiet.Observe(t.surveyed.UnixMilli(), time.Now().UnixMilli(), end.High, p.Start)
		} else {
			p.quiet = watermark.Quiet{}
		}
	}
	for _, s := range t.Plan.App.Sources {
		if len(t.Plan.MergedWith(s)) > 0 {
			t.raiseIdleOf(s)
		}
	}
}

func (p *partition) isIdle(s *app.Source) bool {
	return s.Idle != app.NeverIdle && p.quiet.Idle(s.Idle.Milliseconds())
}

func (t *topics) raiseIdleOf(s *app.Source) {
	var merged watermark.Merged
	t.eachMerged(s, func(p *partition, other *app.Source, mark int64) { merged.Add(mark, p.isIdle(other)) })
	for at, p := range t.partitions {
		if !slices.Contains(p.sources, s) {
			continue
		}
		to := merged.Followed()
		if p.isIdle(s) && s.Advance && merged.AllIdle() {
			to = max(to, p.driftOf(s).Next(to, p.quiet.Elapsed()))
		} else {
			delete(p.drifts, s.Name)
		}
		if p.isIdle(s) {
			t.Task(at.Topic, at.Index).Raise(s, to)
		}
	}
}

func (p *progress) driftOf(s *app.Source) *watermark.Drift {
	if p.drifts == nil {
		p.drifts = map[string]*watermark.Drift{}
	}
	if p.drifts[s.Name] == nil {
		p.drifts[s.Name] = &watermark.Drift{}
	}
	return p.drifts[s.Name]
}
