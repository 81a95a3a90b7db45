// Package nexmark times Weir and its peers on the Nexmark queries, and audits every run.
package nexmark

import (
	"context"
	"slices"

	"weir/bench/product"
	"weir/bench/rig"
	"weir/internal/audit"
)

// Options says what to run.
type Options struct {
	Stream
	Cases []Case
	// Rounds is how often Weir is timed on each case. Only the first run is audited.
	Rounds int
	// Peers run those of their queries that are cases with PeerPartitions.
	Peers          []*product.Product
	PeerPartitions int
}

// Benchmark runs the cases in order. With an error it still returns what it has so far.
func Benchmark(ctx context.Context, r *rig.Rig, o Options) (*Report, error) {
	report := &Report{Stream: o.Stream, Host: r.Host(), Runs: []Run{}, Notes: []string{}}
	peers := installPeers(ctx, r, o, report)
	inputs := map[int]*input{} // by partitions
	var trials []*trial
	for _, c := range o.Cases {
		if inputs[c.Partitions] == nil {
			r.Show.Say("Writing %d events; partitions: %d", o.Events, c.Partitions)
			in, err := writeInput(ctx, r, o.Stream, c.Partitions)
			if err != nil {
				return report, err
			}
			defer r.Remove(in.prefix)
			inputs[c.Partitions] = in
		}
		t := &trial{Case: c, rig: r, input: inputs[c.Partitions], report: report}
		if err := t.run(
			ctx,
			slices.DeleteFunc(slices.Clone(peers), func(p *product.Product) bool { return !o.peerRuns(p, c) }),
		); err != nil {
			return report, err
		}
		trials = append(trials, t)
	}
	for range o.Rounds - 1 { // in turns, so that a slow minute falls on all cases alike
		for _, t := range trials {
			if err := t.timeAgain(ctx); err != nil {
				return report, err
			}
		}
	}
	report.Exact = !slices.ContainsFunc(report.Runs, func(run Run) bool {
		return !run.Peer && run.Verdict != audit.Exact
	})
	return report, nil
}

func (o Options) peerRuns(p *product.Product, c Case) bool {
	return c.Partitions == o.PeerPartitions && slices.Contains(p.Queries, string(c.Query))
}

// installPeers returns the peers that have something to run and could be set up.
func installPeers(ctx context.Context, r *rig.Rig, o Options, report *Report) (ready []*product.Product) {
	for _, p := range o.Peers {
		if !slices.ContainsFunc(o.Cases, func(c Case) bool { return o.peerRuns(p, c) }) {
			report.Notes = append(report.Notes, p.Name+" runs none of these queries.")
			continue
		}
		r.Show.Say("Setting up %s", p.Name)
		if err := p.Install(ctx); err != nil {
			report.Notes = append(report.Notes, p.Name+" could not be set up: "+err.Error())
			continue
		}
		report.Notes = append(report.Notes, p.Name+" is "+p.Title+"; it commits every "+p.CommitInterval+".")
		ready = append(ready, p)
	}
	return ready
}
