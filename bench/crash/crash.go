// Package crash is the crash-recovery benchmark: products drain a backlog while they are
// killed, and their output is held against the oracle.
package crash

import (
	"cmp"
	"context"
	"slices"
	"time"

	"weir/bench/fault"
	"weir/bench/floor"
	"weir/bench/product"
	"weir/bench/rig"
	"weir/bench/workload"
)

// Entry is a product, and what it goes through.
type Entry struct {
	*product.Product
	Scenarios []Scenario
	Records   int
}

// Options describe a benchmark.
type Options struct {
	// Subject also runs beside the peers, in their scenarios and on their backlogs.
	Subject Entry
	Peers   []Entry
	// Faults strike only the subject, on a feed of their own.
	Faults       []fault.Scenario
	FaultOptions fault.Options

	// Workload is one of workload.Names, or empty for the default one.
	Workload         string
	Keys, Partitions int
	Seeds            []uint64
	Kills            int
	SessionTimeout   time.Duration // the subject's, for the report
	// Patience is how long a position may stand still, on top of two commit intervals.
	Patience time.Duration
	// Floor also times the floor on each backlog of panes.
	Floor bool
}

type benchmark struct {
	Options
	rig    *rig.Rig
	report *Report
	hooks  *hooks // of rig, if its broker is embedded
}

// Benchmark runs all that o asks for. With an error it still returns what it has so far.
func Benchmark(ctx context.Context, r *rig.Rig, o Options) (*Report, error) {
	o.Workload = cmp.Or(o.Workload, workload.Name)
	b := &benchmark{Options: o, rig: r, report: &Report{Subject: o.Subject.Name, Host: r.Host(), Config: Config{
		Workload: o.Workload, Keys: o.Keys, Partitions: o.Partitions, Kills: o.Kills, Seeds: o.Seeds,
		SessionTimeoutSeconds: o.SessionTimeout.Seconds(), PatienceSeconds: o.Patience.Seconds(),
		TakeoverSeconds: o.Subject.Takeover.Seconds(),
	}}}
	if o.Subject.Instances > 1 {
		b.report.Config.Instances = o.Subject.Instances
	}
	if r.Embedded != nil {
		b.hooks = newHooks(r.Embedded)
	}
	err := b.runBacklogs(ctx)
	if err == nil {
		err = b.runFaults(ctx)
	}

	b.report.Complete, b.report.Verdict = err == nil, Inconclusive
	if b.report.Complete {
		b.report.Verdict = ExactlyOnce
	}
	for i, backlog := range b.report.Backlogs {
		for _, result := range backlog.Results {
			// A short backlog is there for the peers, and may be over before the subject can be hit.
			if result.Product == o.Subject.Name && (i == 0 || result.Verdict != Inconclusive) {
				b.report.Verdict = worseVerdict(b.report.Verdict, result.Verdict)
			}
		}
	}
	for _, f := range b.report.Faults {
		b.report.Verdict = worseVerdict(b.report.Verdict, f.Verdict)
	}
	return b.report, err
}

func (b *benchmark) runFaults(ctx context.Context) (err error) {
	if len(b.Faults) == 0 {
		return nil
	}
	b.report.Config.TransactionVersion, err = fault.TransactionVersion(ctx, b.rig)
	if err != nil {
		return err
	}
	for _, scenario := range b.Faults {
		outcome, err := scenario.Run(ctx, b.rig, b.FaultOptions)
		if err != nil {
			return err
		}
		f := judgeFault(scenario.Name, outcome)
		b.report.Faults = append(b.report.Faults, f)
		b.rig.Show.Say(
			"%s: %s; %d of %d tries landed, %d panes exact",
			f.Scenario,
			f.Verdict,
			f.Landed,
			f.Tried,
			f.Exact,
		)
		if f.Reason != "" {
			b.rig.Show.Say("%s", f.Reason)
		}
	}
	return nil
}

func (b *benchmark) runBacklogs(ctx context.Context) error {
	if len(b.Subject.Scenarios)+len(b.Peers) == 0 {
		return nil
	}
	peers := slices.DeleteFunc(slices.Clone(b.Peers), func(peer Entry) bool { return !b.setUp(ctx, peer.Product) })
	lengths := []int{b.Subject.Records}
	for _, peer := range peers {
		if !slices.Contains(lengths, peer.Records) {
			lengths = append(lengths, peer.Records)
		}
	}
	for _, records := range lengths {
		b.report.Backlogs = append(b.report.Backlogs, Backlog{Records: records})
		for _, seed := range b.Seeds {
			backlog := workload.Backlog{Records: records, Keys: b.Keys, Partitions: b.Partitions, Seed: seed}
			if err := b.runBacklog(ctx, backlog, b.entriesOn(records, peers)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *benchmark) setUp(ctx context.Context, p *product.Product) bool {
	if p.Setup == nil {
		return true
	}
	b.rig.Show.Say("Setting up %s", p.Name)
	err := p.Install(ctx)
	if err != nil {
		b.report.Skipped = append(b.report.Skipped, Skipped{Product: p.Name, Reason: err.Error()})
	}
	return err == nil
}

// entriesOn lists the subject, and the peers that run on this many records.
func (b *benchmark) entriesOn(records int, peers []Entry) []Entry {
	subject := Entry{Product: b.Subject.Product}
	peers = slices.DeleteFunc(slices.Clone(peers), func(peer Entry) bool { return peer.Records != records })
	for _, scenario := range Scenarios {
		if records == b.Subject.Records && slices.Contains(b.Subject.Scenarios, scenario) ||
			slices.ContainsFunc(peers, func(peer Entry) bool { return slices.Contains(peer.Scenarios, scenario) }) {
			subject.Scenarios = append(subject.Scenarios, scenario)
		}
	}
	return append([]Entry{subject}, peers...)
}

func (b *benchmark) fill(ctx context.Context, backlog workload.Backlog) (*rig.Input, error) {
	if b.Workload == workload.Bank {
		b.rig.Show.Say("Seed %d: writing %d transfers and computing their balances", backlog.Seed, backlog.Records)
		return b.rig.FillBank(ctx, backlog)
	}
	b.rig.Show.Say("Seed %d: writing %d records and recomputing their panes", backlog.Seed, backlog.Records)
	return b.rig.Fill(ctx, backlog, workload.Windowed)
}

func (b *benchmark) runBacklog(ctx context.Context, backlog workload.Backlog, entries []Entry) error {
	input, err := b.fill(ctx, backlog)
	if err != nil {
		return err
	}
	defer input.Remove()
	if section := b.section(); b.Floor && !input.IsBank() {
		used, err := floor.Measure(ctx, input, floor.Panes)
		if err != nil {
			return err
		}
		if section.FloorSeconds == 0 || used.Wall.Seconds() < section.FloorSeconds {
			section.FloorSeconds = used.Wall.Seconds()
		}
	}
	for _, entry := range entries {
		here := entry.Scenarios
		if b.hooks == nil {
			here = slices.DeleteFunc(slices.Clone(here), func(s Scenario) bool { return s == Committing })
		}
		err := b.runProduct(ctx, input, entry.Product, here, b.hooks)
		if err == nil && len(here) < len(entry.Scenarios) {
			err = b.runOnEmbedded(ctx, input, entry.Product)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *benchmark) runOnEmbedded(ctx context.Context, original *rig.Input, p *product.Product) error {
	embedded, err := rig.Open(ctx, nil, b.rig.Show)
	if err != nil {
		return err
	}
	defer embedded.Close()
	input, err := embedded.FillLike(ctx, original)
	if err != nil {
		return err
	}
	return b.runProduct(ctx, input, p, []Scenario{Committing}, newHooks(embedded.Embedded))
}

// runProduct runs the control, and then each scenario unless the control has failed.
func (b *benchmark) runProduct(
	ctx context.Context,
	input *rig.Input,
	p *product.Product,
	scenarios []Scenario,
	hooks *hooks,
) error {
	if len(scenarios) == 0 {
		return nil
	}
	control, err := runPass(ctx, input, p, "", 0, nil, b.Patience)
	if err != nil {
		return err
	}
	for _, scenario := range scenarios {
		var crashed *outcome
		if !control.failed() {
			crashed, err = runPass(ctx, input, p, scenario, b.Kills, hooks, b.Patience)
			if err != nil {
				return err
			}
		}
		run := judge(control, crashed, b.Kills, p.Replayed != nil)
		run.Seed = input.Seed
		result := b.result(p, scenario, input.Rig.Embedded != nil)
		run.Advice = b.advise(run, result, b.section().Records)
		result.add(run)
		b.rig.Show.Say(
			"Seed %d: %s, %s: %s; %d kills, recovery p50 %.2f s, drain %.1f s, crash-free %.1f s",
			run.Seed,
			p.Name,
			scenario,
			run.Verdict,
			run.KillsDone,
			run.RecoveryP50Seconds,
			run.DrainSeconds,
			run.ControlSeconds,
		)
	}
	return nil
}

func (b *benchmark) section() *Backlog { return &b.report.Backlogs[len(b.report.Backlogs)-1] }

func (b *benchmark) result(p *product.Product, scenario Scenario, embedded bool) *Result {
	section := b.section()
	i := slices.IndexFunc(section.Results, func(r Result) bool { return r.Product == p.Name && r.Scenario == scenario })
	if i < 0 {
		i = len(section.Results)
		section.Results = append(section.Results, Result{
			Product: p.Name, Title: p.Title, Guarantee: p.Guarantee, CommitInterval: p.CommitInterval,
			Scenario: scenario, Embedded: embedded,
		})
	}
	return &section.Results[i]
}
