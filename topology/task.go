package topology

import (
	"fmt"
	"slices"

	"weir/changelog"
	"weir/internal/row"
	"weir/watermark"
)

// Bounds on one Step, which keep a cycle able to end on time and a task's output small.
const (
	stepRecords = 2048
	stepBytes   = 256 << 10
)

// copyBytes is how much old state one cycle writes again, per stream.
const copyBytes = 4 << 20

// Task runs one partition of a stage.
type Task struct {
	plan      *Plan
	stage     *Stage
	partition int32

	sources  []*source
	receiver *receiver
	windows  []*windowStep // each after those that feed it
	senders  []*sender
	counts   map[string]*changelog.Counts
	rejects  rejects

	flushed, copying bool

	// Set for the length of a call.
	out *row.Output
	now int64
}

// NewTask returns a task that has read nothing.
func (p *Plan) NewTask(stage *Stage, partition int32) *Task {
	t := &Task{plan: p, stage: stage, partition: partition, counts: map[string]*changelog.Counts{}}
	t.rejects = rejects{task: t, lateTopic: p.TopicIndex(p.App.LateTopic()), deadTopic: p.TopicIndex(p.App.DeadTopic())}
	t.wire()
	return t
}

// Step does a bounded amount of work, adds what that produces to out, and returns how many
// of the records it took. It takes none while it is not Settled. now is the wall clock in milliseconds.
func (t *Task) Step(records []row.Record, now int64, out *row.Output) (taken int, err error) {
	t.out, t.now = out, now
	full := len(out.Data) + stepBytes
	if t.Settled() {
		if taken, err = t.take(records[:min(len(records), stepRecords)], full); err != nil {
			return taken, fmt.Errorf("%s partition %d offset %d: %w", t.stage.Input, t.partition, records[taken].Offset, err)
		}
	}
	// Results do not depend on how soon a window closes, so once per step is enough.
	panes := 4 * stepRecords
	for _, w := range t.windows {
		w.Apply()
		for w.Advance(w.input()); w.Due() && panes > 0 && len(out.Data) < full; panes-- {
			w.emitPane()
		}
	}
	for _, s := range t.senders {
		s.Apply()
		s.drainIfFull()
	}
	return taken, nil
}

func (t *Task) take(records []row.Record, full int) (int, error) {
	received := 0
	for i := range records {
		if len(t.out.Data) >= full || received >= stepBytes {
			return i, nil
		}
		for _, s := range t.sources {
			s.read(&records[i])
		}
		if t.receiver != nil {
			received += len(records[i].Value)
			if err := t.receiver.read(records[i].Value); err != nil {
				return i, err
			}
		}
	}
	return len(records), nil
}

// Settled reports whether every pane that the records so far have closed is out.
func (t *Task) Settled() bool {
	return !slices.ContainsFunc(t.windows, func(w *windowStep) bool { return w.Due() })
}

// Flush declares the input of a source task finished. The next Steps close every window.
func (t *Task) Flush() {
	t.flushed = true
	for _, s := range t.sources {
		s.watermark.Current = watermark.End
	}
	t.advance()
}

// Flushed reports whether Flush has been called, in this life or an earlier one.
func (t *Task) Flushed() bool { return t.flushed }

func (t *Task) advance() {
	for _, w := range t.windows {
		w.Advance(w.input())
	}
}

// PendingBytes estimates what a Cut would add to the transaction.
func (t *Task) PendingBytes() (size int) {
	for _, w := range t.windows {
		size += w.DirtyBytes()
	}
	for _, s := range t.senders {
		size += s.DirtyBytes()
	}
	return size
}

// Cut ends a cycle. It adds what the shuffles are owed to out, and returns the ledger's
// entry for the task's changes.
func (t *Task) Cut(out *row.Output, ledger *changelog.Ledger, at changelog.Position) changelog.Update {
	t.out = out
	for _, s := range t.senders {
		s.cut()
	}
	d := changelog.Delta{Copied: t.copyForward(ledger), Progress: changelog.Progress{
		Watermarks: map[string]int64{}, Windows: map[string]changelog.Closing{},
		Counts: t.Counts(), Flushed: t.flushed,
	}}
	for _, s := range t.sources {
		d.Progress.Watermarks[s.Name] = s.watermark.Current
	}
	for _, w := range t.windows {
		closed, cursor := w.Cut(&d)
		d.Progress.Windows[w.name] = changelog.Closing{Closed: closed, Cursor: cursor, Settled: w.OutputWatermark()}
	}
	if t.receiver != nil {
		d.Progress.Senders = cloneSenders(t.receiver.heard)
	}
	at.Shape = t.plan.Shape
	return ledger.Append(d, at)
}

// copyForward writes long-lived state again a slice at a time, when the ledger asks for it.
func (t *Task) copyForward(ledger *changelog.Ledger) (done bool) {
	if !t.copying {
		live := 0
		for _, w := range t.windows {
			live += w.LiveBytes()
		}
		if !ledger.BeginCopy(live) {
			return false
		}
		for _, w := range t.windows {
			w.BeginCopy()
		}
	}
	done = true
	for _, w := range t.windows {
		done = w.Copy(copyBytes) && done
	}
	t.copying = !done
	return done
}

// Restore gives a new task the state of its last commit.
func (t *Task) Restore(p changelog.Progress, blocks []changelog.Block) error {
	t.flushed = p.Flushed
	for name, counts := range p.Counts {
		*t.countsOf(name) = counts
	}
	for _, s := range t.sources {
		if stored, ok := p.Watermarks[s.Name]; ok {
			s.watermark.Current = stored
		}
	}
	for _, w := range t.windows {
		if stored, ok := p.Windows[w.name]; ok {
			if err := w.Restore(blocks, stored.Closed, stored.Cursor); err != nil {
				return err
			}
		}
	}
	if t.receiver != nil && p.Senders != nil {
		t.receiver.heard = cloneSenders(p.Senders)
	}
	t.advance()
	for _, s := range t.senders {
		s.sent = s.input()
	}
	return nil
}

// Counts returns the record counts of the task's sources and streams.
func (t *Task) Counts() map[string]changelog.Counts {
	counts := make(map[string]changelog.Counts, len(t.counts))
	for name, c := range t.counts {
		counts[name] = *c
	}
	return counts
}

func (t *Task) countsOf(name string) *changelog.Counts {
	if t.counts[name] == nil {
		t.counts[name] = &changelog.Counts{}
	}
	return t.counts[name]
}

func cloneSenders(senders map[string][]int64) map[string][]int64 {
	clone := make(map[string][]int64, len(senders))
	for stage, tasks := range senders {
		clone[stage] = slices.Clone(tasks)
	}
	return clone
}
