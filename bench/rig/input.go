package rig

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"weir/app"
	"weir/bench/audit"
	"weir/bench/oracle"
	"weir/bench/workload"
	"weir/internal/progress"
)

// The names under which results are recomputed. Each job has its own, and is judged under these.
const (
	expectedApp    = "bench"
	expectedOutput = "output"
)

// Input is a backlog in a topic, and the panes that it must give.
type Input struct {
	workload.Backlog
	Rig      *Rig
	Topic    string
	Expected *oracle.Expected

	borrowed bool // Expected is another input's
}

func (r *Rig) write(ctx context.Context, b workload.Backlog) (*Input, error) {
	in := &Input{Backlog: b, Rig: r, Topic: r.NewName("bench-input")}
	if err := r.Cluster.CreateTopic(ctx, in.Topic, b.Partitions); err != nil {
		return nil, err
	}
	return in, b.Fill(ctx, r.Cluster.Config, in.Topic, r.Show)
}

// Fill writes a backlog to a new topic, and recomputes its panes from that topic.
func (r *Rig) Fill(ctx context.Context, b workload.Backlog) (*Input, error) {
	in, err := r.write(ctx, b)
	if err != nil {
		return nil, err
	}
	a, err := app.Parse("the workload", workload.App(expectedApp, in.Topic, expectedOutput))
	if err == nil {
		in.Expected, err = r.ExpectAll(ctx, a, oracle.Options{TempDir: r.dir})
	}
	return in, err
}

// FillLike writes the backlog of an input on another rig. Having seen that the two topics hold
// the same records, it borrows that input's panes, which take far longer to recompute.
func (r *Rig) FillLike(ctx context.Context, original *Input) (*Input, error) {
	in, err := r.write(ctx, original.Backlog)
	if err != nil {
		return nil, err
	}
	ours, errOurs := in.digest(ctx)
	theirs, errTheirs := original.digest(ctx)
	if err = errors.Join(errOurs, errTheirs); err == nil && ours != theirs {
		err = errors.New("two topics that were given the same backlog differ")
	}
	in.Expected, in.borrowed = original.Expected, true
	return in, err
}

func (in *Input) digest(ctx context.Context) (sum uint64, err error) {
	whole, err := audit.Whole(ctx, in.Rig.Cluster, in.Topic)
	if err != nil {
		return 0, err
	}
	_, err = whole.Scan(ctx, in.Rig.Cluster.Config, kgo.ReadCommitted(), &progress.Task{}, func(r *oracle.Record) error {
		sum += xxh3.HashSeed(r.Value, uint64(r.Partition)<<48|uint64(r.Offset))
		return nil
	})
	return sum, err
}

// Panes is how many panes the backlog closes.
func (in *Input) Panes() int64 { return in.Expected.Counts().Streams["activity"].Emitted }

// Remove deletes the backlog.
func (in *Input) Remove() {
	if !in.borrowed {
		_ = in.Expected.Close() // its files are in the rig's directory
	}
	in.Rig.Remove(in.Topic)
}
