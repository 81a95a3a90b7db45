package nexmark

import (
	"context"
	"fmt"
	"strings"

	"weir/app"
	"weir/bench/process"
	"weir/bench/product"
	"weir/bench/rig"
	"weir/eos"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
)

// trial is one case: Weir's run, and then the peers', all judged by one recomputation.
type trial struct {
	Case
	rig    *rig.Rig
	input  *input
	report *Report

	weir     *rig.Workspace
	app      *app.App
	expected *oracle.Expected

	place       int       // of Weir's run in the report
	walls, cpus []float64 // of each round; empty if the first has failed
}

func (t *trial) run(ctx context.Context, peers []*product.Product) (err error) {
	t.weir, err = t.newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer t.weir.Remove()
	t.app, err = app.Load(t.weir.AppFile)
	if err != nil {
		return err
	}
	run := t.newRun("Weir")
	if _, failure := t.time(ctx, &run, "", append(t.weir.Drain(), "--flush"), nil); failure != nil {
		return t.recordFailure(ctx, run, failure)
	}
	t.expected, err = t.rig.ExpectAll(ctx, t.app, oracle.Options{Flushed: true, TempDir: t.weir.Dir})
	if err != nil {
		return err
	}
	defer t.expected.Close()
	if err := t.auditWeir(ctx, &run); err != nil {
		return err
	}
	t.place = len(t.report.Runs)
	t.walls, t.cpus = []float64{run.WallSeconds}, []float64{run.CPUSeconds}
	t.record(run)
	for _, peer := range peers {
		if err := t.runPeer(ctx, peer); err != nil {
			return err
		}
	}
	return nil
}

// timeAgain puts the medians of all rounds so far into the report.
func (t *trial) timeAgain(ctx context.Context) error {
	if len(t.walls) == 0 {
		return nil
	}
	workspace, err := t.newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer workspace.Remove()
	again := t.newRun("Weir")
	if _, err := t.time(ctx, &again, "", append(workspace.Drain(), "--flush"), nil); err != nil {
		return fmt.Errorf("%s: %w", t.label(), err)
	}
	t.walls = append(t.walls, again.WallSeconds)
	t.cpus = append(t.cpus, again.CPUSeconds)
	run := &t.report.Runs[t.place]
	run.WallSeconds = rig.Median(t.walls)
	run.CPUSeconds = rig.Median(t.cpus)
	run.EventsPerSecond = float64(t.report.Events) / run.WallSeconds
	return nil
}

func (t *trial) newWorkspace(ctx context.Context) (*rig.Workspace, error) {
	return t.rig.NewWorkspace(ctx, t.Partitions, func(name, output string) []byte {
		return t.Query.app(name, t.input.prefix, output)
	})
}

func (t *trial) newRun(productName string) Run {
	run := Run{Case: t.Case, Product: productName}
	for _, source := range t.app.Sources {
		kind := Kind(strings.TrimPrefix(source.Topic, t.input.prefix))
		run.Reads = append(run.Reads, kind)
		run.RecordsRead += t.input.records[kind]
	}
	return run
}

// time runs a command to its end, enters what it took, and returns the end of its output.
func (t *trial) time(ctx context.Context, run *Run, dir string, command, env []string) (string, error) {
	t.rig.Show.Say("%s: running %s", t.label(), run.Product)
	child, err := process.StartIn(dir, command, env)
	if err == nil {
		err = child.Wait(ctx)
	}
	if err != nil {
		return "", err
	}
	used := child.Usage()
	run.WallSeconds = used.Wall.Seconds()
	run.CPUSeconds = used.CPU.Seconds()
	run.PeakMemoryBytes = used.PeakBytes
	run.EventsPerSecond = float64(t.report.Events) / run.WallSeconds
	return child.Output(), nil
}

// auditWeir judges the output and the committed record counts.
func (t *trial) auditWeir(ctx context.Context, run *Run) error {
	findings, err := t.rig.JudgeAll(ctx, t.expected)
	if err != nil {
		return err
	}
	stored, err := t.rig.Cluster.Stored(ctx, t.app)
	if err != nil {
		return err
	}
	for _, commit := range stored.Commits {
		run.PeakStateBytes += int64(commit.PeakBytes)
	}
	run.conclude(findings, audit.CompareCounts(t.expected.Counts(), eos.TotalCounts(stored.Commits)))
	return nil
}

func (t *trial) record(run Run) {
	t.rig.Show.Say("%s: %s took %.2f s: %s", t.label(), run.Product, run.WallSeconds, run.Verdict)
	t.report.Runs = append(t.report.Runs, run)
}

// recordFailure lets the benchmark go on after a product has failed, unless it was interrupted.
func (t *trial) recordFailure(ctx context.Context, run Run, failure error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", t.label(), context.Cause(ctx))
	}
	run.Verdict = Failed
	run.Reason = failure.Error()
	t.rig.Show.Say("%s: %s failed", t.label(), run.Product)
	t.report.Runs = append(t.report.Runs, run)
	return nil
}
