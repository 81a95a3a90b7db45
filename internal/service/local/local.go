// Package local runs a plan's tasks in one goroutine with no broker, for `weir try` and `weir test`.
package local

import (
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/internal/base/pool"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
	"weir/internal/operator/output"
	"weir/topology"
	"weir/watermark"
)

// syncRecords is how many records usually pass between two Syncs.
const syncRecords = 4096

// Runner carries messages between tasks as Kafka would.
type Runner struct {
	// SyncEvery is how many records pass between two Syncs, each of which stands for a commit.
	SyncEvery int

	plan     *topology.Plan
	now      func() int64
	emit     func(topic topology.Topic, record row.Record)
	tasks    map[string][]*task // by input topic
	unsynced int
	loaded   bool // the tables
}

type task struct {
	*topology.Task
	unbegun []*app.Source // that start at a time which no record has reached
	next    int64
	schemas schema.Known
	out     row.Output
}

// New returns a runner that gives emit each message of an output, late or dead topic.
// The bytes are valid only during that call. A key that is a binary number comes as its digits.
func New(plan *topology.Plan, now func() int64, emit func(topic topology.Topic, key, value []byte)) *Runner {
	keyKinds := KeyKinds(plan.App)
	return NewOfRecords(plan, now, func(topic topology.Topic, record row.Record) {
		emit(topic, output.ReadableKey(keyKinds[topic.Name], record.Key), record.Value)
	})
}

// KeyKinds has the key_format of each output topic.
func KeyKinds(a *app.App) map[string]clause.KeyKind {
	kinds := map[string]clause.KeyKind{}
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			kinds[to.Topic] = to.KeyFormat.Kind
		}
	}
	return kinds
}

// CutOf returns the cut that a written record's headers name, or "".
func CutOf(headers []row.Header) string {
	for _, h := range slices.Backward(headers) { // an earlier one was kept from the input
		if h.Name == "weir-as-of" {
			return string(h.Value)
		}
	}
	return ""
}

// NewOfRecords is New for a caller that takes whole records, with their keys as Kafka would hold them.
func NewOfRecords(plan *topology.Plan, now func() int64, emit func(topic topology.Topic, record row.Record)) *Runner {
	r := &Runner{SyncEvery: syncRecords, plan: plan, now: now, emit: emit, tasks: map[string][]*task{}}
	for _, stage := range plan.Stages {
		for i := range stage.Tasks {
			t := &task{Task: plan.NewTask(stage, int32(i))}
			t.Resume(0, true)
			t.unbegun = slices.DeleteFunc(slices.Clone(stage.Sources), func(s *app.Source) bool {
				return s.Start.At == nil
			})
			r.tasks[stage.Input] = append(r.tasks[stage.Input], t)
		}
	}
	return r
}

func holdsTable(a *app.App, topic string) bool {
	return slices.ContainsFunc(a.Sources, func(s *app.Source) bool { return s.Reads(topic) && s.Table != nil })
}

// TablesFirst puts input in the order in which it must be fed.
func TablesFirst[T any](a *app.App, inputs []T, topicOf func(T) string) []T {
	var tables, sources []T
	for _, in := range inputs {
		if holdsTable(a, topicOf(in)) {
			tables = append(tables, in)
		} else {
			sources = append(sources, in)
		}
	}
	return append(tables, sources...)
}

// EndTables says that the tables have been read to their ends, which a source's first record implies.
func (r *Runner) EndTables() error {
	r.loaded = true
	for _, s := range r.plan.App.Sources {
		if s.Table == nil {
			continue
		}
		for _, stage := range r.plan.StagesOf(s) {
			for _, t := range r.tasks[stage.Input] {
				t.RaiseClock(s, r.now())
			}
		}
	}
	return r.Sync()
}

// Feed processes the next record of an input partition, and gives it its offset.
func (r *Runner) Feed(topic string, partition int32, record row.Record) error {
	if !r.loaded && !holdsTable(r.plan.App, topic) {
		if err := r.EndTables(); err != nil {
			return err
		}
	}
	if err := r.deliver(r.tasks[topic][partition], record); err != nil {
		return err
	}
	r.unsynced++
	if r.unsynced >= r.SyncEvery {
		return r.Sync()
	}
	return nil
}

// FeedRead is Feed for records that have been read from Kafka, with the schemas that they name.
// The caller says when the tables end.
func (r *Runner) FeedRead(topic string, partition int32, records []row.Record, schemas schema.Known) error {
	t := r.tasks[topic][partition]
	t.schemas = schemas
	for _, record := range records {
		t.next = record.Offset
		if err := r.deliver(t, record); err != nil {
			return err
		}
	}
	return nil
}

// Task returns the one that reads an input partition. What is done to it takes effect at the next Sync.
func (r *Runner) Task(topic string, partition int32) *topology.Task {
	return r.tasks[topic][partition].Task
}

func (r *Runner) deliver(t *task, record row.Record) error {
	record.Offset, t.next = t.next, t.next+1
	t.unbegun = slices.DeleteFunc(t.unbegun, func(s *app.Source) bool {
		begins := record.Timestamp >= *s.Start.At
		if !begins {
			t.Begin(s, t.next)
		}
		return begins
	})
	return r.run(t, []row.Record{record})
}

func (r *Runner) run(t *task, records []row.Record) error {
	for first := true; first || len(records) > 0 || !t.Settled(); first = false {
		taken, err := t.Run(topology.Turn{Records: records, Now: r.now(), Schemas: t.schemas}, &t.out)
		if err == nil {
			err = r.route(&t.out)
		}
		if err != nil {
			return err
		}
		records = records[taken:]
	}
	return nil
}

func (r *Runner) route(out *row.Output) error {
	defer func() {
		out.Reset()
		out.Data = pool.Keep(out.Data)
	}()
	for _, m := range out.Messages {
		if topic := r.plan.Topics[m.Topic]; topic.Role != topology.Shuffle {
			r.emit(topic, out.Record(m, r.now()))
		} else if err := r.deliver(r.tasks[topic.Name][m.Partition], row.Record{Value: out.Value(m)}); err != nil {
			return err
		}
	}
	return nil
}

// Sync passes everything fed so far through every stage.
func (r *Runner) Sync() error {
	r.unsynced = 0
	for _, stage := range r.plan.Stages {
		for _, t := range r.tasks[stage.Input] {
			if err := r.run(t, nil); err != nil {
				return err
			}
			t.Offer()
			if err := r.run(t, nil); err != nil {
				return err
			}
			t.EndCycle(&t.out)
			if err := r.route(&t.out); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush declares the input finished, and closes every window.
func (r *Runner) Flush() error {
	for _, stage := range r.plan.Stages {
		for _, t := range r.tasks[stage.Input] {
			if stage.Shuffled == nil && !t.Flushed() {
				t.Flush()
			}
		}
	}
	return r.Sync()
}

// Counts adds up the record counts, by source or stream.
func (r *Runner) Counts() map[string]changelog.Counts {
	total := map[string]changelog.Counts{}
	for _, tasks := range r.tasks {
		for _, t := range tasks {
			changelog.AddCounts(total, t.Counts())
		}
	}
	return total
}

// DisorderOf returns how far out of order a source's records have been, in all of its partitions.
func (r *Runner) DisorderOf(s *app.Source) *watermark.Disorder {
	all := &watermark.Disorder{}
	for _, stage := range r.plan.StagesOf(s) {
		for _, t := range r.tasks[stage.Input] {
			_ = all.Merge(t.Disorder(s).Append(nil)) // it fails only on bytes that Append did not give
		}
	}
	return all
}

// Doubts describes what looks like a mistake in the app, given the records so far.
func (r *Runner) Doubts() []string {
	var all []*topology.Task
	for _, tasks := range r.tasks {
		for _, t := range tasks {
			all = append(all, t.Task)
		}
	}
	warnings, _ := r.plan.Doubts(all, 1)
	return warnings
}
