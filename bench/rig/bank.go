package rig

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/bench/internal/bank"
	"weir/bench/workload"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
)

// FillBank writes a backlog of transfers to a new topic, and computes their balances from the seed.
func (r *Rig) FillBank(ctx context.Context, b workload.Backlog) (*Input, error) {
	in, err := r.newInput(ctx, Input{Backlog: b, records: bank.Records(b), ledger: bank.NewLedger(b)})
	if err == nil {
		err = in.write(ctx)
	}
	return in, err
}

// IsBank reports whether the backlog is of transfers.
func (in *Input) IsBank() bool { return in.ledger != nil }

// BankResults is the least number of records in a right output of the bank.
func (in *Input) BankResults(cuts bool) int64 { return in.ledger.Results(cuts) }

func totalsTopic(output string) string { return output + "-totals" }

func (in *Input) newBankJob(ctx context.Context) (*Job, error) {
	w, err := in.Rig.NewWorkspace(ctx, in.Partitions, func(name, output string) []byte {
		return bank.App(name, in.Topic, output, totalsTopic(output))
	})
	j := &Job{Input: in, Workspace: w, Totals: totalsTopic(w.Output)}
	if err == nil {
		err = in.Rig.Cluster.CreateTopic(ctx, j.Totals, 1)
	}
	return j, err
}

// JudgeBank compares the job's balances and totals with the ledger. Its late and dead topics must be empty.
func (j *Job) JudgeBank(ctx context.Context, cuts bool) (*audit.Findings, bank.Totals, error) {
	output, err := audit.Whole(ctx, j.Rig.Cluster, append(j.topics(), j.Totals)...)
	if err != nil {
		return nil, bank.Totals{}, err
	}
	task := j.Rig.Show.Start("checking the output", output.Size())
	defer task.End()
	check := j.ledger.NewCheck(cuts)
	aborted, err := output.Scan(ctx, j.Rig.Cluster.Config, kgo.ReadCommitted(), task, func(r *oracle.Record) error {
		switch r.Topic {
		case j.Output:
			check.Balance(r)
		case j.Totals:
			check.Total(r)
		default:
			check.Stray(r)
		}
		return nil
	})
	report, totals := check.Finish()
	return &audit.Findings{Report: report, Aborted: aborted}, totals, err
}

// Audit does what `weir audit` does with the job's app.
func (j *Job) Audit(ctx context.Context) (*audit.Report, error) {
	a, err := app.Parse("the workload", bank.App(j.Name, j.Topic, j.Output, j.Totals))
	if err != nil {
		return nil, err
	}
	return j.Rig.Audit(ctx, a, audit.Options{})
}
