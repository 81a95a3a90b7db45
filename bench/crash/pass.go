package crash

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"weir/bench/process"
	"weir/bench/product"
	"weir/bench/rig"
	"weir/internal/audit/oracle"
	"weir/internal/base/wait"
)

const (
	// The harness shares the cores, so it polls quickly only where that decides a figure.
	quickPoll = 3 * time.Millisecond
	slowPoll  = 20 * time.Millisecond
	// killPause lets a commit that was on its way show in the position. Otherwise it would pass for a recovery.
	killPause = 50 * time.Millisecond
	// mostAudits bounds how often output that is still growing is audited again.
	mostAudits = 4
)

// stallError is a product's failure to go on. Any other error is the benchmark's own.
type stallError struct{ error }

var errDrained = errors.New("the backlog is drained")

// pass is one product draining one backlog.
type pass struct {
	fleet
	outcome
	hooks    *hooks // nil unless the broker is embedded
	random   *rand.Rand
	patience time.Duration

	began time.Time
	at    position
	moved time.Time // when at last changed, or a life began
}

// runPass drains the input with that many kills. With none it is the control.
func runPass(
	ctx context.Context,
	input *rig.Input,
	p *product.Product,
	scenario Scenario,
	kills int,
	hooks *hooks,
	patience time.Duration,
) (*outcome, error) {
	job, err := input.NewJob(ctx)
	if err != nil {
		return nil, err
	}
	defer job.Remove()
	if scenario == Takeover && p.Takeover > 0 {
		if err := job.AddToApp(fmt.Sprintf("standby: true\ntakeover: %dms", p.Takeover.Milliseconds())); err != nil {
			return nil, err
		}
	}
	r := &pass{
		fleet: fleet{
			Job:       job,
			product:   p,
			ids:       instanceIDs(p, scenario),
			instances: map[string]*process.Process{},
			logged:    map[*process.Process]int{},
		},
		hooks:    hooks,
		random:   rand.New(rand.NewPCG(input.Seed, 1)),
		patience: patience + 2*p.Cycle,
		began:    time.Now(),
	}
	defer r.killAll()

	err = r.drive(ctx, scenario, kills)
	if err == nil {
		err = r.settleAndAudit(ctx)
	}
	if err == nil && r.IsBank() && p.Audited {
		r.audited, err = r.Audit(ctx)
	}
	if stall, ok := errors.AsType[stallError](err); ok && ctx.Err() == nil {
		r.stall, r.drain = stall, 0
		r.endLife("stalled")
		r.killAll()
		// What it did commit is audited if it can be read.
		if output, _ := r.Frontier(ctx); output.Open() == 0 {
			return &r.outcome, r.audit(ctx)
		}
		return &r.outcome, nil
	}
	r.killAll()
	if r.instances[first] != nil {
		r.used = r.instances[first].Usage()
	}
	return &r.outcome, err
}

// Drain runs a product on the input with no kill. The wall time ends when its last result was readable.
func Drain(
	ctx context.Context,
	input *rig.Input,
	p *product.Product,
	patience time.Duration,
) (process.Usage, oracle.Tally, error) {
	o, err := runPass(ctx, input, p, "", 0, nil, patience)
	if err != nil {
		return process.Usage{}, oracle.Tally{}, err
	}
	if o.stall != nil {
		return process.Usage{}, oracle.Tally{}, fmt.Errorf("%s did not finish: %w", p.Name, o.stall)
	}
	o.used.Wall = time.Duration(o.drain * float64(time.Second))
	return o.used, o.findings.Tally, nil
}

func (r *pass) seconds(t time.Time) float64 { return t.Sub(r.began).Seconds() }
func (r *pass) life() *Life                 { return &r.lives[len(r.lives)-1] }

func (r *pass) drive(ctx context.Context, scenario Scenario, kills int) error {
	r.beginLife()
	err := r.startEach(r.ids)
	if err == nil {
		err = r.awaitRecovery(ctx, nil)
	}
	for k := 1; k <= kills && err == nil; k++ {
		due := r.Total() * int64(k) / int64(kills+1)
		err = r.await(ctx, slowPoll, func() (bool, error) { return r.at.total() > due, nil })
		if err == nil {
			err = strikes[scenario](r, ctx, k)
		}
	}
	if err == nil {
		err = r.await(ctx, slowPoll, func() (bool, error) { return false, nil })
	}
	if errors.Is(err, errDrained) {
		return nil
	}
	return err
}

// await polls until done. It gives errDrained once the whole backlog is committed.
func (r *pass) await(ctx context.Context, every time.Duration, done func() (bool, error)) error {
	for {
		if err := r.refresh(ctx); err != nil {
			return err
		}
		if r.at.total() >= r.Total() {
			return errDrained
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Since(r.moved) > r.patience {
			return stallError{fmt.Errorf("its position stayed at %d for %s%s", r.at.total(), r.patience, r.lastWords())}
		}
		if !r.anyRunning() {
			return stallError{errors.New("it exited by itself" + r.lastWords())}
		}
		// The longer a wait has lasted, the less a millisecond matters.
		if err := wait.For(ctx, max(every, min(time.Since(r.moved)/100, slowPoll))); err != nil {
			return err
		}
	}
}

func (r *pass) refresh(ctx context.Context) error {
	at, err := r.position(ctx)
	if err != nil {
		return err
	}
	if at.total() != r.at.total() {
		r.moved = time.Now()
	}
	r.at = at
	return nil
}

func (r *pass) anyRunning() bool {
	for _, p := range r.instances {
		if p.Running() {
			return true
		}
	}
	return r.hooks != nil && r.hooks.struck()
}

func (r *pass) lastWords() string {
	for _, id := range r.ids[1:] {
		if p := r.instances[id]; p != nil && !p.Running() && p.ExitCode() > 0 {
			return "; the last output of " + id + ":\n" + p.LastLines()
		}
	}
	if p := r.instances[first]; p != nil {
		return "; its last output:\n" + p.LastLines()
	}
	return ""
}

func (r *pass) beginLife() {
	r.moved = time.Now()
	r.lives = append(r.lives, Life{Start: r.seconds(r.moved), From: r.at.total()})
}

func (r *pass) endLife(ending string) {
	life := r.life()
	life.End, life.To, life.Ending, life.Replayed = r.seconds(time.Now()), r.at.total(), ending, r.replayed() ||
		life.Replayed
}

// awaitRecovery waits until the position passes its value at the life's start, in one of
// the given partitions if there are any.
func (r *pass) awaitRecovery(ctx context.Context, partitions []int32) error {
	before := r.at
	err := r.await(ctx, quickPoll, func() (bool, error) {
		for _, i := range partitions {
			if r.at[i] > before[i] {
				return true, nil
			}
		}
		return len(partitions) == 0 && r.at.total() > before.total(), nil
	})
	if r.at.total() > before.total() && (err == nil || errors.Is(err, errDrained)) {
		r.life().Recovered = r.seconds(time.Now())
	}
	return err
}

// settleAndAudit audits once the output has come to rest. That can be well after the
// position reached the end, in a product that shuffles.
func (r *pass) settleAndAudit(ctx context.Context) error {
	finished := r.moved
	if r.IsBank() {
		if err := r.awaitShuffles(ctx, &finished); err != nil {
			return err
		}
	}
	due := r.resultsDue()
	for range mostAudits {
		end, err := r.awaitRest(ctx, due, &finished)
		if err != nil {
			return err
		}
		if err := r.audit(ctx); err != nil {
			return err
		}
		if r.findings.Missing == 0 || end < due {
			break
		}
		due = end + r.findings.Missing
	}
	r.endLife("drained")
	r.drain, r.life().End = r.seconds(finished), max(r.seconds(finished), r.life().Recovered)
	return nil
}

func (r *pass) resultsDue() int64 {
	if r.IsBank() {
		return r.BankResults(r.product.Cuts)
	}
	return r.Results()
}

// awaitRest waits until the output has had no open transaction and no new record for a while,
// and for much longer if it is short of the offset due. It returns the output's end, and
// moves finished to when output last became readable.
func (r *pass) awaitRest(ctx context.Context, due int64, finished *time.Time) (int64, error) {
	last, err := r.Frontier(ctx)
	for changed := time.Now(); err == nil; err = wait.For(ctx, slowPoll) {
		now, err := r.Frontier(ctx)
		if err != nil {
			return 0, err
		}
		// Markers alone are no output: some products commit empty transactions when idle.
		if grown := now.Stable - last.Stable; grown > int64(r.Partitions) || grown > 0 && last.Open() > 0 {
			*finished = time.Now()
			changed = time.Now()
		} else if now.High-last.High > int64(r.Partitions) {
			changed = time.Now()
		}
		last = now
		quiet := time.Second
		if now.Stable < due {
			quiet = max(quiet, r.patience/2)
		}
		if rest := time.Since(changed); now.Open() == 0 && rest >= quiet {
			return now.Stable, nil
		} else if rest > max(r.patience, quiet) {
			return 0, stallError{
				fmt.Errorf("a transaction on its output stayed open for %s%s", r.patience, r.lastWords()),
			}
		}
	}
	return 0, err
}

func (r *pass) audit(ctx context.Context) error {
	if r.IsBank() {
		findings, totals, err := r.JudgeBank(ctx, r.product.Cuts)
		if err == nil {
			r.findings, r.totals, r.lastOnly = *findings, &totals, !r.product.Cuts
		}
		return err
	}
	findings, err := r.Judge(ctx, r.product.Panes)
	if err == nil {
		r.findings = *findings
	}
	return err
}
