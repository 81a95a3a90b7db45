package crash

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"weir/internal/base/wait"
	"weir/internal/kafka"
)

// Scenario is when and how a product is killed.
type Scenario string

// The scenarios.
const (
	Random     Scenario = "random"     // at a seeded phase of the commit cycle
	Publishing Scenario = "publishing" // while the output has an open transaction
	LostDisk   Scenario = "lost-disk"  // likewise, and the state directory is wiped
	Takeover   Scenario = "takeover"   // likewise, but another instance must take over
	Committing Scenario = "committing" // on a commit request, which only the embedded broker can arrange
)

// Scenarios lists them all.
var Scenarios = []Scenario{Random, Publishing, LostDisk, Takeover, Committing}

// strikes makes kill k of each scenario, and returns when the product has recovered from it.
var strikes = map[Scenario]func(r *pass, ctx context.Context, k int) error{
	Random:     (*pass).strikeAtRandom,
	Publishing: func(r *pass, ctx context.Context, k int) error { return r.strikeWhilePublishing(ctx, k, false) },
	LostDisk:   func(r *pass, ctx context.Context, k int) error { return r.strikeWhilePublishing(ctx, k, true) },
	Takeover:   (*pass).strikeOwner,
	Committing: (*pass).strikeOnRequest,
}

// victim is the instance to strike, and the input partitions that show its recovery. With none, any does.
type victim struct {
	id    string
	owned []int32
}

// choose finds an instance that has unread input, from the given one on. Of several, none is
// found until all are in the group, so a run goes on only with all its instances.
func (r *pass) choose(ctx context.Context, turn int, chosen *victim) (bool, error) {
	if len(r.ids) == 1 {
		*chosen = victim{id: first}
		return true, nil
	}
	owners, err := r.owners(ctx)
	for i := range r.ids {
		id := r.ids[(turn+i)%len(r.ids)]
		if slices.ContainsFunc(owners[id], r.hasUnreadInput) {
			*chosen = victim{id, owners[id]}
			return true, err
		}
	}
	return false, err
}

func (r *pass) hasUnreadInput(partition int32) bool {
	return int(partition) < len(r.at) && r.at[partition] < r.Total()/int64(r.Partitions)
}

// strikeAtRandom counts from the commit that has just been seen.
func (r *pass) strikeAtRandom(ctx context.Context, k int) error {
	var v victim
	if err := r.await(ctx, quickPoll, func() (bool, error) { return r.choose(ctx, k-1, &v) }); err != nil {
		return err
	}
	at := r.moved.Add(time.Duration(r.random.Float64() * float64(r.product.Cycle)))
	if err := r.await(ctx, quickPoll, func() (bool, error) { return !time.Now().Before(at), nil }); err != nil {
		return err
	}
	return r.killAndRestart(ctx, v, "", false)
}

func (r *pass) strikeWhilePublishing(ctx context.Context, k int, wipe bool) error {
	var v victim
	if err := r.awaitPublishing(ctx, func() (bool, error) { return r.choose(ctx, k-1, &v) }); err != nil {
		return err
	}
	if wipe {
		return r.killAndRestart(ctx, v, " while publishing, disk wiped", true)
	}
	return r.killAndRestart(ctx, v, " while publishing", false)
}

// awaitPublishing waits for ready, and for the product to be writing output.
func (r *pass) awaitPublishing(ctx context.Context, ready func() (bool, error)) error {
	watch := outputWatch{partitions: r.Partitions, transactional: r.product.Guarantee == string(ExactlyOnce)}
	return r.await(ctx, quickPoll, func() (bool, error) {
		ok, err := ready()
		if !ok {
			return false, err
		}
		output, err := r.Frontier(ctx)
		return watch.showsPublishing(output), err
	})
}

// outputWatch tells from one look at the output after another when a product is writing it.
type outputWatch struct {
	partitions    int
	transactional bool
	last          *kafka.Frontier
}

// showsPublishing reports whether the output has grown, inside an open transaction if the product uses any.
// One that is merely open may have been committed, with a marker on its way to each partition.
func (w *outputWatch) showsPublishing(output kafka.Frontier) bool {
	grown := w.last != nil && output.High-w.last.High > int64(w.partitions)
	w.last = &output
	return grown && (output.Open() > 0 || !w.transactional)
}

// struck ends a life, and reads the position that the next one must pass.
func (r *pass) struck(ctx context.Context, ending string) error {
	r.kills++
	r.endLife(ending)
	if err := wait.For(ctx, killPause); err != nil {
		return err
	}
	err := r.refresh(ctx)
	r.life().To = r.at.total()
	return err
}

// noteOpenTransaction counts a hit if the victim has left a transaction open.
// Where instances share the work, it is seldom the one that is writing output, so aborted output is too rare a sign.
func (r *pass) noteOpenTransaction(ctx context.Context, instance string) {
	if r.product.Instances > 1 && r.leftOpen(ctx, instance) {
		r.hooked++
		r.life().Ending += ", in a transaction"
	}
}

func (r *pass) killAndRestart(ctx context.Context, v victim, how string, wipe bool) error {
	r.instances[v.id].Kill()
	if len(r.ids) > 1 {
		how = " of " + v.id + how
	}
	err := r.struck(ctx, "SIGKILL"+how)
	if err == nil {
		r.noteOpenTransaction(ctx, v.id)
	}
	if err == nil && wipe {
		err = os.RemoveAll(r.stateDir(v.id))
	}
	if err != nil {
		return err
	}
	return r.restart(ctx, []string{v.id}, v.owned)
}

func (r *pass) restart(ctx context.Context, instances []string, owned []int32) error {
	r.beginLife()
	if err := r.startEach(instances); err != nil {
		return err
	}
	return r.awaitRecovery(ctx, owned)
}

// strikeOwner kills or freezes, in turn, an instance that has unread input.
// It comes back once another has taken over.
func (r *pass) strikeOwner(ctx context.Context, k int) error {
	var v victim
	err := r.awaitPublishing(ctx, func() (bool, error) {
		for id, p := range r.instances {
			if !p.Running() { // a product may exit when it wakes to find itself replaced
				return false, r.start(id)
			}
		}
		return r.choose(ctx, (k+1)/2, &v)
	})
	if err != nil {
		return err
	}

	p, frozen, ending := r.instances[v.id], k%2 == 0, "SIGKILL of "
	if frozen {
		ending = "SIGSTOP of "
		p.Signal(syscall.SIGSTOP)
	} else {
		p.Kill()
	}
	if err := r.struck(ctx, ending+v.id); err != nil {
		return err
	}
	r.noteOpenTransaction(ctx, v.id)
	// No process starts here, so recovery counts from the strike.
	struckAt := r.life().End
	r.beginLife()
	r.life().Start = struckAt
	err = r.awaitRecovery(ctx, v.owned)
	p.Signal(syscall.SIGCONT)
	if err != nil || frozen {
		return err
	}
	return r.start(v.id)
}

// strikeOnRequest kills all instances, as a request does not say in a common way which one sent it.
func (r *pass) strikeOnRequest(ctx context.Context, k int) error {
	r.hooks.arm(hookPoint((k-1)%hookPoints), r.killAll)
	err := r.await(ctx, quickPoll, func() (bool, error) { return r.hooks.struck(), nil })
	point, struck := r.hooks.disarm()
	if !struck {
		return err
	}
	r.hooked++
	if err := r.struck(ctx, "SIGKILL "+point.String()); err != nil {
		return err
	}
	return r.restart(ctx, r.ids, nil)
}
