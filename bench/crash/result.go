package crash

import (
	"cmp"
	"slices"

	"weir/bench/fault"
	"weir/bench/internal/bank"
	"weir/bench/rig"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
)

// Verdict is what a run shows of a product.
type Verdict string

// The verdicts, from the best to the worst.
const (
	ExactlyOnce Verdict = "exactly-once"
	// Inconclusive is clean output with no kill shown to have hit the commit path. It is no pass.
	Inconclusive   Verdict = "inconclusive"
	NeverRecovered Verdict = "never recovered"
	// Inconsistent is a bank whose results end right, but which published a total that was never true.
	Inconsistent   Verdict = "inconsistent"
	NotExactlyOnce Verdict = "not exactly-once"
)

func worseVerdict(a, b Verdict) Verdict {
	order := []Verdict{ExactlyOnce, Inconclusive, NeverRecovered, Inconsistent, NotExactlyOnce}
	return order[max(slices.Index(order, a), slices.Index(order, b), 0)]
}

// Report is the outcome of the benchmark.
type Report struct {
	// Verdict is the worst of the subject's. Peers do not affect it.
	Verdict  Verdict   `json:"verdict"`
	Subject  string    `json:"subject"`
	Complete bool      `json:"complete"` // false if the benchmark was cut short
	Config   Config    `json:"config"`
	Host     rig.Host  `json:"host"`
	Backlogs []Backlog `json:"backlogs"`
	Faults   []Fault   `json:"faults,omitempty"`
	Skipped  []Skipped `json:"skipped,omitempty"`
}

// Config is what the benchmark was asked for.
type Config struct {
	// TransactionVersion is the cluster's, and is asked for only with faults.
	TransactionVersion    int      `json:"transaction_version,omitempty"`
	Workload              string   `json:"workload"`
	Keys                  int      `json:"keys"`
	Partitions            int      `json:"partitions"`
	Instances             int      `json:"instances,omitempty"` // the subject's, if it has several
	Kills                 int      `json:"kills"`
	Seeds                 []uint64 `json:"seeds"`
	SessionTimeoutSeconds float64  `json:"session_timeout_seconds"`
	TakeoverSeconds       float64  `json:"takeover_seconds,omitempty"`
	PatienceSeconds       float64  `json:"patience_seconds"`
}

// Fault is the subject in one scenario of the package fault.
type Fault struct {
	Scenario string  `json:"scenario"`
	Verdict  Verdict `json:"verdict"`
	Reason   string  `json:"reason,omitempty"` // for any verdict but exactly-once
	Advice   string  `json:"advice,omitempty"` // what to change, if it is inconclusive
	fault.Outcome
}

// Skipped is a peer that could not be set up.
type Skipped struct {
	Product string `json:"product"`
	Reason  string `json:"reason"`
}

// Backlog is the results on one length of input. Only those can be compared with each other.
type Backlog struct {
	Records      int      `json:"records"`
	FloorSeconds float64  `json:"floor_seconds"` // the faster seed's, as that is the harder to match
	Results      []Result `json:"results"`
}

// Result is one product in one scenario. Each of its own figures is the worse seed's.
type Result struct {
	Product        string   `json:"product"`
	Title          string   `json:"title"`
	Guarantee      string   `json:"guarantee"`
	CommitInterval string   `json:"commit_interval"`
	Scenario       Scenario `json:"scenario"`
	Embedded       bool     `json:"embedded_broker"`
	Figures
	Runs []Run `json:"runs"`
}

// Run is one seed of a Result.
type Run struct {
	Seed uint64 `json:"seed"`
	Figures
	Reason   string           `json:"reason,omitempty"` // for any verdict but exactly-once
	Advice   string           `json:"advice,omitempty"` // what to change, if it is inconclusive
	Lives    []Life           `json:"lives"`
	Examples []oracle.Example `json:"examples,omitempty"`
}

// Figures are what is reported of a run. A time is 0 where there is none.
type Figures struct {
	Verdict      Verdict `json:"verdict"`
	KillsPlanned int     `json:"kills_planned"`
	KillsDone    int     `json:"kills_done"`
	oracle.Tally
	Aborted int64 `json:"aborted"`
	// Only the bank has Totals, and only Weir's runs of it have the verdict of `weir audit`.
	Totals *bank.Totals  `json:"totals,omitempty"`
	Audit  audit.Verdict `json:"audit,omitempty"`
	// Replays counts the restores that replayed a changelog tail. It is null if the product does not tell.
	Replays            *int    `json:"replays"`
	RecordsPerLife     int64   `json:"records_per_life"`
	RecoveryP50Seconds float64 `json:"recovery_p50_seconds"`
	RecoveryMaxSeconds float64 `json:"recovery_max_seconds"`
	DrainSeconds       float64 `json:"drain_seconds"`
	ControlSeconds     float64 `json:"crash_free_drain_seconds"`
	CostPerKillSeconds float64 `json:"cost_per_kill_seconds"`
}

// Life is the time between two kills, in seconds from the run's start.
type Life struct {
	Start float64 `json:"start"`
	// Recovered is when the committed position passed From. It is 0 if that never happened.
	Recovered float64 `json:"recovered"`
	End       float64 `json:"end"`
	From      int64   `json:"from"`
	To        int64   `json:"to"`
	Ending    string  `json:"ending"`
	Replayed  bool    `json:"replayed,omitempty"`
}

func (r *Result) add(run Run) {
	r.Runs = append(r.Runs, run)
	if len(r.Runs) == 1 {
		r.Figures = run.Figures
		return
	}
	f, g := &r.Figures, run.Figures
	f.Verdict = worseVerdict(f.Verdict, g.Verdict)
	if cmp.Or(cmp.Compare(g.Expected-g.Exact, f.Expected-f.Exact), cmp.Compare(f.Exact, g.Exact)) > 0 {
		f.Expected, f.Exact = g.Expected, g.Exact
	}
	f.Duplicated = max(f.Duplicated, g.Duplicated)
	f.Wrong = max(f.Wrong, g.Wrong)
	f.Missing = max(f.Missing, g.Missing)
	f.Extra = max(f.Extra, g.Extra)
	if f.Totals == nil || g.Totals != nil && g.Totals.Wrong > f.Totals.Wrong {
		f.Totals = g.Totals
	}
	f.Audit = worseAudit(f.Audit, g.Audit)
	// Of evidence, less is worse.
	f.KillsDone = min(f.KillsDone, g.KillsDone)
	f.Aborted = min(f.Aborted, g.Aborted)
	f.RecordsPerLife = min(f.RecordsPerLife, g.RecordsPerLife)
	if f.Replays != nil && g.Replays != nil {
		f.Replays = new(min(*f.Replays, *g.Replays))
	}
	f.RecoveryP50Seconds = max(f.RecoveryP50Seconds, g.RecoveryP50Seconds)
	f.RecoveryMaxSeconds = max(f.RecoveryMaxSeconds, g.RecoveryMaxSeconds)
	f.DrainSeconds, f.ControlSeconds = longerDrain(f.DrainSeconds, g.DrainSeconds), longerDrain(
		f.ControlSeconds,
		g.ControlSeconds,
	)
	f.CostPerKillSeconds = max(f.CostPerKillSeconds, g.CostPerKillSeconds)
}

// worseAudit takes one that never ran as worse than a pass.
func worseAudit(a, b audit.Verdict) audit.Verdict {
	order := []audit.Verdict{audit.Exact, "", audit.Inconclusive, audit.NotExact}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// longerDrain takes one that never ended as the worse.
func longerDrain(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}
