// Package trial runs an app on files or topics in this process, for `weir try` and `weir sql`.
// It keeps its state in memory, joins no group, and writes nothing to Kafka.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/kafka"
	"weir/internal/service/local"
	"weir/topology"
)

// Input says where the records come from. A source that has a file is not read from Kafka.
type Input struct {
	Files []File
	Kafka *kafka.Config // nil for none
	// Last is how many of each source's latest records to read; 0 for all. Tables are read whole.
	Last int
	// Follow goes on reading until the context ends, and closes no window early.
	Follow bool
}

func (in Input) hasFileFor(s *app.Source) bool {
	return slices.ContainsFunc(in.Files, func(f File) bool { return f.Source.Topic == s.Topic })
}

// File is the input of one source or table.
type File struct {
	io.Reader
	Name   string
	Source *app.Source
}

// Output takes the results.
type Output struct {
	// Emit is given each record of an output, late or dead topic, which is valid only during the call.
	Emit func(topology.Topic, row.Record)
	// Show is called whenever the run may have to wait for input.
	Show func() error
}

// ErrEnough from Show ends a run well.
var ErrEnough = errors.New("enough has been shown")

// BadFile is a mistake in an input file as a whole.
type BadFile struct{ error }

// Trial is a run.
type Trial struct {
	*local.Runner
	Plan *topology.Plan

	in  Input
	out Output
	now int64
}

// Run returns once the input has ended.
func Run(ctx context.Context, a *app.App, in Input, out Output) (*Trial, error) {
	t := &Trial{in: in, out: out, now: time.Now().UnixMilli()}
	topics, err := openTopics(ctx, t, a)
	if err != nil {
		return nil, err
	}
	defer topics.close()
	t.Plan = topology.NewPlan(a, topics.counts)
	t.Plan.Encodings = &topology.Encodings{}
	for _, s := range a.Sources {
		if in.Kafka == nil || in.hasFileFor(s) {
			t.Plan.Encodings.AsJSON = append(t.Plan.Encodings.AsJSON, s.Name)
		}
	}
	t.Runner = local.NewOfRecords(t.Plan, func() int64 { return t.now }, out.Emit)

	err = t.feed(ctx, topics)
	switch {
	case errors.Is(err, ErrEnough), in.Follow && ctx.Err() != nil:
		return t, nil
	case err != nil:
		return nil, err
	}
	return t, t.Flush()
}

func (t *Trial) feed(ctx context.Context, topics *topics) error {
	if err := t.readFiles(ctx, true); err != nil {
		return err
	}
	if err := topics.readTables(ctx); err != nil {
		return err
	}
	if err := t.EndTables(); err != nil {
		return err
	}
	if err := t.readFiles(ctx, false); err != nil {
		return err
	}
	if t.in.Follow && topics.cluster != nil { // or a file that has ended would hold every window open
		for _, file := range t.in.Files {
			t.Task(file.Source.Topic, 0).Flush()
		}
	}
	return topics.readRest(ctx)
}

// show passes on all that has been fed, and then lets the clock go on.
func (t *Trial) show() error {
	err := t.Sync()
	if err == nil {
		err = t.out.Show()
	}
	t.now = time.Now().UnixMilli()
	return err
}

func (t *Trial) readFiles(ctx context.Context, tables bool) error {
	for _, file := range t.in.Files {
		if (file.Source.Table != nil) != tables {
			continue
		}
		if err := t.readFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (t *Trial) readFile(ctx context.Context, file File) error {
	topic := file.Source.Topic
	if isViewed(t.Plan.App, topic) { // a commit nets a view's changes, and each is to be shown
		usually := t.SyncEvery
		t.SyncEvery = 1
		defer func() { t.SyncEvery = usually }()
	}
	var stopped error // and not by the file's fault
	// Showing results before each read keeps up with a pipe that stays open.
	in := readerFunc(func(p []byte) (int, error) {
		if stopped = errors.Join(ctx.Err(), t.show()); stopped != nil {
			return 0, stopped
		}
		defer func() { t.now = time.Now().UnixMilli() }()
		return file.Read(p)
	})
	err := local.ReadFile(file.Source, in, func(value []byte) error {
		if stopped == nil {
			stopped = t.Feed(topic, 0, row.Record{Value: value, Timestamp: t.now})
		}
		return stopped
	})
	if err != nil && stopped == nil {
		return BadFile{fmt.Errorf("%s: %w", file.Name, err)}
	}
	return stopped
}

// isViewed reports whether a topic is that of a table which a plain view is made from.
func isViewed(a *app.App, topic string) bool {
	return slices.ContainsFunc(a.Streams, func(s *app.Stream) bool { return s.View != nil && s.View.Reads(topic) })
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
