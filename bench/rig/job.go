package rig

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"weir/bench/audit"
	"weir/bench/oracle"
	"weir/bench/product"
	"weir/bench/workload"
	"weir/internal/kafka"
)

// Job is one pass over an input, with a group, an output topic and a directory of its own.
type Job struct {
	*Input
	Name, Output string
	Dir, AppFile string
}

// NewJob creates a job's output topic, directory and app file.
func (in *Input) NewJob(ctx context.Context) (*Job, error) {
	j := &Job{Input: in, Name: in.Rig.newName("job")}
	j.Output, j.Dir = j.Name+"-bench-output", filepath.Join(in.Rig.dir, j.Name)
	j.AppFile = filepath.Join(j.Dir, "app.yaml")
	return j, errors.Join(
		os.Mkdir(j.Dir, 0o750),
		os.WriteFile(j.AppFile, workload.App(j.Name, in.Topic, j.Output), 0o600),
		in.Rig.Cluster.CreateTopic(ctx, j.Output, in.Partitions),
	)
}

// Drain returns the command by which Weir processes the backlog and exits.
func (j *Job) Drain() []string {
	return []string{j.Rig.Weir, "run", j.AppFile, "--drain", "--brokers", j.Rig.Brokers(), "--state-dir", filepath.Join(j.Dir, "state"), "--http", "off"}
}

// Frontier returns where the job's output ends.
func (j *Job) Frontier(ctx context.Context) (kafka.Frontier, error) {
	return j.Rig.Cluster.Frontier(ctx, j.Output, j.Partitions)
}

// Judge compares the job's output with the expected panes. Its late and dead topics must be empty.
func (j *Job) Judge(ctx context.Context, panes product.Panes) (*audit.Findings, error) {
	output, err := audit.Whole(ctx, j.Rig.Cluster, j.Output, j.Name+".late", j.Name+".dead")
	if err != nil {
		return nil, err
	}
	translate := panes.Translator()
	return j.Rig.Judge(ctx, j.Expected.Check(oracle.CheckOptions{Tolerance: panes.Tolerance}), output, func(r *oracle.Record) {
		if r.Topic == j.Output {
			r.Topic, r.Value = expectedOutput, translate(r.Value)
		} else {
			r.Topic = strings.Replace(r.Topic, j.Name, expectedApp, 1)
		}
	})
}

// Remove deletes the job's topics, group and directory.
func (j *Job) Remove() {
	j.Rig.remove(j.Name)
	_ = os.RemoveAll(j.Dir) // in the rig's directory
}
