// Package rig is what the demo and the benchmarks stand on: a broker, a backlog, and
// topics, groups and files that are all their own and are removed afterwards.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"weir/app"
	"weir/bench/audit"
	"weir/bench/oracle"
	"weir/bench/workload"
	"weir/internal/broker"
	"weir/internal/kafka"
	"weir/internal/progress"
)

const cleanTimeout = 30 * time.Second

// Rig is one benchmark's surroundings.
type Rig struct {
	audit.Auditor
	// Embedded is nil on a broker of the user's.
	Embedded *broker.Broker
	// Weir is the binary under test.
	Weir string

	prefix string // of every topic and group
	dir    string
	jobs   int
}

// Open connects to brokers, or starts the embedded broker if there are none.
func Open(ctx context.Context, brokers []string, show progress.Reporter) (_ *Rig, err error) {
	r := &Rig{Auditor: audit.Auditor{Show: show}, prefix: "weir-" + strings.ToLower(rand.Text()[:8]) + "-"}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if r.Weir, err = os.Executable(); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp("", r.prefix); err != nil {
		return nil, err
	}
	if len(brokers) == 0 {
		if r.Embedded, err = broker.Start(0); err != nil {
			return nil, err
		}
		brokers = r.Embedded.Addresses()
	}
	r.Cluster, err = kafka.Connect(ctx, kafka.Config{Brokers: brokers})
	return r, err
}

// Brokers returns the address for a command line.
func (r *Rig) Brokers() string { return strings.Join(r.Cluster.Brokers, ",") }

// Close removes all that the rig made, also after its context has ended.
func (r *Rig) Close() {
	if r.Cluster != nil {
		r.remove(r.prefix)
		r.Cluster.Close()
	}
	if r.Embedded != nil {
		r.Embedded.Close()
	}
	_ = os.RemoveAll(r.dir) // in the system's temporary directory
}

// remove deletes the topics and groups under a prefix that only this rig uses.
func (r *Rig) remove(prefix string) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanTimeout)
	defer cancel()
	if err := errors.Join(r.Cluster.DeleteGroupsUnder(ctx, prefix), r.Cluster.DeleteTopicsUnder(ctx, prefix)); err != nil {
		r.Show.Say("cannot remove the topics and groups that start with %s: %v", prefix, err)
	}
}

// Input is a backlog in a topic, and the panes that it must give.
type Input struct {
	workload.Backlog
	Topic    string
	Expected *oracle.Expected

	rig *Rig
}

// expectedOutput is the topic that Expected names. Each job writes to one of its own.
const expectedOutput = "output"

// Fill writes a backlog to a new topic, and recomputes its panes from that topic.
func (r *Rig) Fill(ctx context.Context, b workload.Backlog) (*Input, error) {
	r.jobs++
	in := &Input{Backlog: b, Topic: fmt.Sprintf("%s%d-bench-input", r.prefix, r.jobs), rig: r}
	if err := r.Cluster.CreateTopic(ctx, in.Topic, b.Partitions); err != nil {
		return nil, err
	}
	if err := b.Fill(ctx, r.Cluster.Config, in.Topic, r.Show); err != nil {
		return nil, err
	}
	a, err := app.Parse("the workload", workload.App("bench", in.Topic, expectedOutput))
	if err == nil {
		in.Expected, err = r.ExpectAll(ctx, a, oracle.Options{TempDir: r.dir})
	}
	return in, err
}

// Panes is how many panes the backlog closes.
func (in *Input) Panes() int64 { return in.Expected.Counts().Streams["activity"].Emitted }

// Remove deletes the backlog.
func (in *Input) Remove() {
	_ = in.Expected.Close() // its files are in the rig's directory
	in.rig.remove(in.Topic)
}

// Job is one pass over an input, with a group, an output topic and a directory of its own.
type Job struct {
	*Input
	Name, Output string
	Dir, AppFile string
}

// NewJob creates a job's output topic, directory and app file.
func (in *Input) NewJob(ctx context.Context) (*Job, error) {
	r := in.rig
	r.jobs++
	j := &Job{Input: in, Name: fmt.Sprintf("%s%d-job", r.prefix, r.jobs)}
	j.Output, j.Dir = j.Name+"-output", filepath.Join(r.dir, j.Name)
	j.AppFile = filepath.Join(j.Dir, "app.yaml")
	return j, errors.Join(
		os.Mkdir(j.Dir, 0o750),
		os.WriteFile(j.AppFile, workload.App(j.Name, in.Topic, j.Output), 0o600),
		r.Cluster.CreateTopic(ctx, j.Output, in.Partitions),
	)
}

// Drain returns the command by which Weir processes the backlog and exits.
func (j *Job) Drain() []string {
	return []string{j.rig.Weir, "run", j.AppFile, "--drain", "--brokers", j.rig.Brokers(), "--state-dir", filepath.Join(j.Dir, "state"), "--http", "off"}
}

// Judge compares the job's output with the expected panes. Its late and dead topics must be empty.
func (j *Job) Judge(ctx context.Context) (*audit.Findings, error) {
	output, err := audit.Whole(ctx, j.rig.Cluster, j.Output, j.Name+".late", j.Name+".dead")
	if err != nil {
		return nil, err
	}
	return j.rig.Judge(ctx, j.Expected.Check(oracle.CheckOptions{}), output, func(r *oracle.Record) {
		if r.Topic == j.Output {
			r.Topic = expectedOutput
		} else {
			r.Topic = strings.Replace(r.Topic, j.Name, "bench", 1)
		}
	})
}

// Remove deletes the job's topics, group and directory.
func (j *Job) Remove() {
	j.rig.remove(j.Name)
	_ = os.RemoveAll(j.Dir) // in the rig's directory
}

// Uncommitted returns how many offsets of the job's output lie behind an open transaction.
func (j *Job) Uncommitted(ctx context.Context) (int64, error) {
	return j.rig.Cluster.Uncommitted(ctx, j.Output, j.Partitions)
}
