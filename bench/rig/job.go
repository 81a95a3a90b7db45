package rig

import (
	"context"
	"strings"

	"weir/bench/audit"
	"weir/bench/oracle"
	"weir/bench/product"
	"weir/bench/workload"
	"weir/internal/kafka"
)

// Job is one pass over an input, in a workspace of its own.
type Job struct {
	*Input
	*Workspace
}

// NewJob creates a workspace with the workload's app.
func (in *Input) NewJob(ctx context.Context) (*Job, error) {
	w, err := in.Rig.NewWorkspace(ctx, in.Partitions, func(name, output string) []byte { return workload.App(name, in.Topic, output) })
	return &Job{Input: in, Workspace: w}, err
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

// Remove deletes the workspace, and leaves the input.
func (j *Job) Remove() { j.Workspace.Remove() }
