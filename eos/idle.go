package eos

import (
	"weir/app"
	"weir/watermark"
)

func (q *peer) idle(s *app.Source) bool {
	return s.Idle != app.NeverIdle && q.quiet.Idle(s.Idle.Milliseconds())
}

// raiseIdle raises the watermarks of this instance's idle partitions, by the survey that has just come.
func (p *pacer) raiseIdle() {
	p.following = false
	for s, others := range p.merged {
		if len(others) == 0 {
			continue
		}
		var merged watermark.Merged
		for _, other := range others {
			for _, q := range p.topics[other.Topic].peers {
				merged.Add(q.watermark(other), q.idle(other))
			}
		}
		for _, q := range p.topics[s.Topic].peers {
			idle := q.task != nil && q.idle(s) && !q.task.Flushed()
			to := merged.Followed()
			if idle && s.Advance && merged.AllIdle() {
				if q.drifts[s.Name] == nil {
					q.drifts[s.Name] = &watermark.Drift{}
				}
				to = max(to, q.drifts[s.Name].Next(to, q.quiet.Elapsed()))
			} else {
				delete(q.drifts, s.Name)
			}
			if idle && q.task.Raise(s, to) {
				q.task.changed, q.task.drifted = true, q.task.drifted || merged.AllIdle()
			}
			p.following = p.following || idle && !merged.AllIdle()
		}
	}
}
