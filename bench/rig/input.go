package rig

import (
	"context"
	"errors"

	"weir/app"
	"weir/bench/internal/bank"
	"weir/bench/workload"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
)

// The names under which results are recomputed. Each job has its own, and is judged under these.
const (
	expectedApp    = "bench"
	expectedOutput = "output"
)

// Input is a backlog in a topic, and the panes that it must give.
type Input struct {
	workload.Backlog
	app      workload.App
	Rig      *Rig
	Topic    string
	records  workload.Records
	expected *oracle.Expected // nil for the bank, which has the ledger instead
	ledger   *bank.Ledger

	borrowed bool                      // Expected is another input's
	proven   map[digest]audit.Findings // the outputs that were found exact
}

func (r *Rig) newInput(ctx context.Context, in Input) (*Input, error) {
	in.Rig = r
	in.Topic = r.NewName("bench-input")
	return &in, r.Cluster.CreateTopic(ctx, in.Topic, in.Partitions)
}

func (in *Input) write(ctx context.Context) error {
	return in.records.Write(ctx, in.Rig.Cluster.Config, in.Topic, in.Total(), in.Rig.Show)
}

// Fill writes a backlog to a new topic, and recomputes an app's results from that topic.
func (r *Rig) Fill(ctx context.Context, b workload.Backlog, text workload.App) (*Input, error) {
	in, err := r.newInput(ctx, Input{Backlog: b, app: text, records: b.Each, proven: map[digest]audit.Findings{}})
	if err == nil {
		err = in.write(ctx)
	}
	if err != nil {
		return nil, err
	}
	a, err := app.Parse("the workload", text.Named(expectedApp, in.Topic, expectedOutput))
	if err == nil {
		in.expected, err = r.ExpectAll(ctx, a, oracle.Options{TempDir: r.dir})
	}
	return in, err
}

// EmptyLike returns a new topic for the backlog of another input, whose results it borrows.
func (r *Rig) EmptyLike(ctx context.Context, original *Input) (*Input, error) {
	in := *original
	in.borrowed = true
	return r.newInput(ctx, in)
}

// FillLike writes the backlog of an input on another rig. Having seen that the two topics hold
// the same records, it borrows that input's panes, which take far longer to recompute.
func (r *Rig) FillLike(ctx context.Context, original *Input) (*Input, error) {
	in, err := r.EmptyLike(ctx, original)
	if err == nil {
		err = in.write(ctx)
	}
	if err != nil {
		return nil, err
	}
	place := func(r *oracle.Record) uint64 { return uint64(r.Partition)<<48 | uint64(r.Offset) }
	ours, _, errOurs := r.digest(ctx, place, in.Topic)
	theirs, _, errTheirs := original.Rig.digest(ctx, place, original.Topic)
	err = errors.Join(errOurs, errTheirs)
	if err == nil && ours != theirs {
		err = errors.New("two topics that were given the same backlog differ")
	}
	return in, err
}

// Results is how many panes the backlog closes, or how many rows it gives.
func (in *Input) Results() (results int64) {
	for _, stream := range in.expected.Counts().Streams {
		results += stream.Emitted
	}
	return results
}

// Remove deletes the backlog.
func (in *Input) Remove() {
	if !in.borrowed && in.expected != nil {
		_ = in.expected.Close() // its files are in the rig's directory
	}
	in.Rig.Remove(in.Topic)
}
