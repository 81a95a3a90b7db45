package rig

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"weir/bench/product"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
	"weir/internal/kafka"
)

// Job is one pass over an input, in a workspace of its own.
type Job struct {
	*Input
	*Workspace
	// Totals is the bank's second output. Other workloads have none.
	Totals string
}

// NewJob creates a workspace with the workload's app.
func (in *Input) NewJob(ctx context.Context) (*Job, error) {
	if in.IsBank() {
		return in.newBankJob(ctx)
	}
	w, err := in.Rig.NewWorkspace(ctx, in.Partitions, func(name, output string) []byte {
		return in.app.Named(name, in.Topic, output)
	})
	return &Job{Input: in, Workspace: w}, err
}

// AddToApp appends top-level keys to the app file.
func (j *Job) AddToApp(keys string) error {
	text, err := os.ReadFile(j.AppFile)
	if err != nil {
		return err
	}
	return os.WriteFile(j.AppFile, fmt.Appendf(text, "\n%s\n", keys), 0o600)
}

// Frontier returns where the job's output ends.
func (j *Job) Frontier(ctx context.Context) (kafka.Frontier, error) {
	output, err := j.Rig.Cluster.Frontier(ctx, j.Output, j.Partitions)
	if err != nil || j.Totals == "" {
		return output, err
	}
	totals, err := j.Rig.Cluster.Frontier(ctx, j.Totals, 1)
	return kafka.Frontier{Stable: output.Stable + totals.Stable, High: output.High + totals.High}, err
}

func (j *Job) topics() []string { return []string{j.Output, j.Name + ".late", j.Name + ".dead"} }

// Judge compares the job's output with the expected results. Its late and dead topics must be empty.
// That takes far longer than the job, so an output with the very records of an exact one is not compared again.
func (j *Job) Judge(ctx context.Context, panes product.Panes) (*audit.Findings, error) {
	if panes.Fields != nil || panes.Tolerance != 0 {
		return j.compare(ctx, panes)
	}
	topics := j.topics()
	place := func(r *oracle.Record) uint64 { return uint64(slices.Index(topics, r.Topic))<<32 | uint64(r.Partition) }
	sum, aborted, err := j.Rig.digest(ctx, place, topics...)
	if err != nil {
		return nil, err
	}
	if findings, ok := j.proven[sum]; ok {
		findings.Aborted = aborted
		return &findings, nil
	}
	findings, err := j.compare(ctx, panes)
	if err == nil && findings.OK() && uint64(findings.Exact) == sum.records { // or it has grown in between
		j.proven[sum] = *findings
	}
	return findings, err
}

func (j *Job) compare(ctx context.Context, panes product.Panes) (*audit.Findings, error) {
	output, err := audit.Whole(ctx, j.Rig.Cluster, j.topics()...)
	if err != nil {
		return nil, err
	}
	translate := panes.Translator()
	return j.Rig.Judge(
		ctx,
		j.expected.Check(oracle.CheckOptions{Tolerance: panes.Tolerance}),
		output,
		func(r *oracle.Record) {
			if r.Topic == j.Output {
				r.Topic, r.Value = expectedOutput, translate(r.Value)
			} else {
				r.Topic = strings.Replace(r.Topic, j.Name, expectedApp, 1)
			}
		},
	)
}

// Remove deletes the workspace, and leaves the input.
func (j *Job) Remove() { j.Workspace.Remove() }
