package crash

import (
	"fmt"
	"slices"

	"weir/bench/fault"
	"weir/bench/internal/bank"
	"weir/bench/process"
	"weir/bench/rig"
	"weir/internal/audit"
)

// outcome is what was seen of one pass over a backlog.
type outcome struct {
	lives    []Life
	kills    int
	hooked   int           // kills that the broker placed on a commit request, or found in a transaction
	drain    float64       // seconds; 0 if it stalled
	used     process.Usage // by the last life
	stall    error
	lastOnly bool // only each key's last record is judged, which a stall leaves unfinished
	findings audit.Findings
	totals   *bank.Totals  // nil unless it is the bank's
	audited  *audit.Report // nil unless `weir audit` ran too
}

// isBad reports output that is wrong however the run would have gone on.
func (o *outcome) isBad() bool {
	f := o.findings
	if o.stall != nil && o.lastOnly {
		return f.Extra > 0
	}
	return f.Duplicated+f.Wrong+f.Extra > 0 || o.stall == nil && f.Missing > 0
}

func (o *outcome) hasWrongTotals() bool { return o.totals != nil && o.totals.Wrong > 0 }

func (o *outcome) auditIs(v audit.Verdict) bool { return o.audited != nil && o.audited.Verdict == v }

// failed reports a pass that needs no crash to fail.
func (o *outcome) failed() bool {
	return o.stall != nil || o.isBad() || o.hasWrongTotals() || o.auditIs(audit.NotExact)
}

func (o *outcome) faults() string {
	f, results := o.findings, "panes"
	if o.totals != nil {
		results = "results"
	}
	return fmt.Sprintf(
		"%d duplicated, %d wrong, %d missing and %d extra %s",
		f.Duplicated,
		f.Wrong,
		f.Missing,
		f.Extra,
		results,
	)
}

func judgeFault(scenario string, seen fault.Outcome) Fault {
	f := Fault{Scenario: scenario, Verdict: ExactlyOnce, Outcome: seen}
	switch o := (outcome{findings: seen.Findings}); {
	case o.isBad():
		f.Verdict = NotExactlyOnce
		f.Reason = o.faults()
	case seen.Failure != "":
		f.Verdict, f.Reason = NeverRecovered, seen.Failure
	case seen.Landed < seen.Planned:
		f.Verdict = Inconclusive
		f.Reason = fmt.Sprintf("only %d of %d tries are shown to have hit work in flight", seen.Landed, seen.Tried)
	case seen.Exact == 0:
		f.Verdict, f.Reason = Inconclusive, "no pane was written"
	}
	f.Advice = adviseOnFault(f)
	return f
}

// judge gives a run its verdict and figures. crashed is nil if the control ruled it out.
func judge(control, crashed *outcome, planned int, tellsReplays bool) Run {
	o, where := crashed, ""
	if crashed == nil {
		o, where = control, "with no crash at all, "
	}
	run := Run{Lives: o.lives, Examples: o.findings.Examples, Figures: Figures{
		KillsPlanned:   planned,
		KillsDone:      o.kills,
		Tally:          o.findings.Tally,
		Aborted:        o.findings.Aborted,
		Totals:         o.totals,
		ControlSeconds: control.drain,
	}}
	if o.audited != nil {
		run.Audit = o.audited.Verdict
		run.Examples = slices.Concat(run.Examples, o.audited.Examples)
	}
	switch {
	case o.isBad():
		run.Verdict = NotExactlyOnce
		run.Reason = where + o.faults()
	case o.auditIs(audit.NotExact):
		run.Verdict = NotExactlyOnce
		run.Reason = where + "the audit says: " + o.audited.Reason
	case o.hasWrongTotals():
		run.Verdict = Inconsistent
		run.Reason = fmt.Sprintf("%s%d of its %d totals are not 0", where, o.totals.Wrong, o.totals.Published)
	case o.stall != nil:
		run.Verdict = NeverRecovered
		run.Reason = where + o.stall.Error()
	case o.auditIs(audit.Inconclusive):
		run.Verdict = Inconclusive
		run.Reason = "the audit is inconclusive: " + o.audited.Reason
	case o.kills == 0:
		run.Verdict = Inconclusive
		run.Reason = "no kill landed before the backlog was drained; try more --records"
	case o.findings.Aborted == 0 && o.hooked == 0:
		run.Verdict = Inconclusive
		run.Reason = "no record was aborted, so no kill is shown to have hit a transaction"
	default:
		run.Verdict = ExactlyOnce
	}
	if crashed == nil {
		return run
	}

	replays := 0
	var recoveries, records []float64
	for i, life := range o.lives {
		records = append(records, float64(life.To-life.From))
		if life.Replayed {
			replays++
		}
		if i > 0 && life.Recovered > 0 {
			recoveries = append(recoveries, life.Recovered-life.Start)
		}
	}
	if tellsReplays {
		run.Replays = &replays
	}
	run.DrainSeconds = o.drain
	run.RecordsPerLife = int64(rig.Median(records))
	if len(recoveries) > 0 {
		run.RecoveryP50Seconds = rig.Median(recoveries)
		run.RecoveryMaxSeconds = slices.Max(recoveries)
	}
	if o.kills > 0 && o.drain > 0 {
		run.CostPerKillSeconds = (o.drain - control.drain) / float64(o.kills)
	}
	return run
}
