package crash

import (
	"errors"
	"testing"

	"weir/bench/fault"
	"weir/bench/internal/bank"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
)

func found(tally oracle.Tally, aborted int64) audit.Findings {
	return audit.Findings{Report: oracle.Report{Tally: tally}, Aborted: aborted}
}

func TestVerdicts(t *testing.T) {
	clean, stalled := oracle.Tally{Expected: 5, Exact: 5}, errors.New("stalled")
	for name, c := range map[string]struct {
		outcome
		want Verdict
	}{
		"aborted records":         {outcome{kills: 1, findings: found(clean, 1)}, ExactlyOnce},
		"a kill on a request":     {outcome{kills: 1, hooked: 1, findings: found(clean, 0)}, ExactlyOnce},
		"no sign of a hit":        {outcome{kills: 9, findings: found(clean, 0)}, Inconclusive},
		"aborts without any kill": {outcome{findings: found(clean, 1)}, Inconclusive},
		"a pane lost":             {outcome{kills: 1, findings: found(oracle.Tally{Missing: 1}, 1)}, NotExactlyOnce},
		"stalled":                 {outcome{kills: 1, stall: stalled, findings: found(oracle.Tally{Missing: 1}, 1)}, NeverRecovered},
		"stalled with duplicates": {outcome{kills: 1, stall: stalled, findings: found(oracle.Tally{Duplicated: 1}, 1)}, NotExactlyOnce},
	} {
		if got := judge(&outcome{}, &c.outcome, 10, false).Verdict; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestVerdictsOnTheBank(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*outcome)
		want  Verdict
	}{
		"all is right":          {func(*outcome) {}, ExactlyOnce},
		"a total is not 0":      {func(o *outcome) { o.totals.Wrong = 1 }, Inconsistent},
		"no total":              {func(o *outcome) { o.totals.Published, o.findings.Missing = 0, 1 }, NotExactlyOnce},
		"the audit objects":     {func(o *outcome) { o.audited.Verdict = audit.NotExact }, NotExactlyOnce},
		"the audit is in doubt": {func(o *outcome) { o.audited.Verdict = audit.Inconclusive }, Inconclusive},
		"stalled before the last balances": {
			func(o *outcome) { o.stall, o.lastOnly, o.findings.Wrong = errors.New("stalled"), true, 1 },
			NeverRecovered,
		},
	} {
		o := &outcome{
			kills:    1,
			findings: found(oracle.Tally{Expected: 5, Exact: 5}, 1),
			totals:   &bank.Totals{Published: 1},
			audited:  &audit.Report{Verdict: audit.Exact},
		}
		c.spoil(o)
		if got := judge(&outcome{}, o, 10, false).Verdict; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestEachFigureIsTheWorseSeeds(t *testing.T) {
	var result Result
	result.add(
		judge(
			&outcome{drain: 4},
			&outcome{kills: 3, drain: 10, findings: found(oracle.Tally{Expected: 9, Exact: 9}, 7), lives: []Life{
				{Start: 0, Recovered: 9, To: 10}, // the first start is no recovery
				{
					Start:     1,
					Recovered: 2,
					From:      10,
					To:        30,
					Replayed:  true,
				},
				{Start: 3, Recovered: 3.5, From: 30, To: 60},
				{Start: 4, Recovered: 7, From: 60, To: 100},
			}},
			3,
			true,
		),
	)
	result.add(
		judge(
			&outcome{drain: 5},
			&outcome{
				kills:    1,
				drain:    6,
				findings: found(oracle.Tally{Expected: 12, Exact: 10, Wrong: 2}, 8),
				lives: []Life{
					{To: 50}, {Start: 1, Recovered: 3, From: 50, To: 100, Replayed: true},
				},
			},
			3,
			true,
		),
	)
	want := Figures{
		Verdict:            NotExactlyOnce,
		KillsPlanned:       3,
		KillsDone:          1,
		Tally:              oracle.Tally{Expected: 12, Exact: 10, Wrong: 2},
		Aborted:            7,
		Replays:            result.Replays,
		RecordsPerLife:     25,
		RecoveryP50Seconds: 2,
		RecoveryMaxSeconds: 3,
		DrainSeconds:       10,
		ControlSeconds:     5,
		CostPerKillSeconds: 2,
	}
	if result.Figures != want || *result.Replays != 1 {
		t.Errorf("got  %+v\nwant %+v", result.Figures, want)
	}
}

func TestVerdictsOnFaults(t *testing.T) {
	clean := found(oracle.Tally{Expected: 5, Exact: 5}, 0)
	for name, c := range map[string]struct {
		fault.Outcome
		want Verdict
	}{
		"landed":             {fault.Outcome{Planned: 2, Tried: 3, Landed: 2, Findings: clean}, ExactlyOnce},
		"landed too seldom":  {fault.Outcome{Planned: 2, Tried: 9, Landed: 1, Findings: clean}, Inconclusive},
		"nothing to judge":   {fault.Outcome{Planned: 1, Tried: 1, Landed: 1}, Inconclusive},
		"stuck":              {fault.Outcome{Planned: 1, Tried: 1, Failure: "stuck", Findings: clean}, NeverRecovered},
		"a pane lost":        {fault.Outcome{Planned: 1, Tried: 1, Landed: 1, Findings: found(oracle.Tally{Exact: 4, Missing: 1}, 0)}, NotExactlyOnce},
		"stuck, and a wrong": {fault.Outcome{Planned: 1, Tried: 1, Failure: "stuck", Findings: found(oracle.Tally{Wrong: 1}, 0)}, NotExactlyOnce},
	} {
		if got := judgeFault("some", c.Outcome).Verdict; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
