// Package change has what the operators over changing rows share: the gate that paces them, and their kinds of state.
//
// A change is a row that is added or withdrawn, and a replaced row is one of each. State counts rows,
// so the order in which changes arrive cannot alter a final result.
package change

import (
	"weir/app"
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/state"
	"weir/watermark"
)

// TimeOf returns that of a node which has a Gate.
func TimeOf(s *app.Stream) graph.Time {
	return graph.Time{Timed: s.Flow().Step > 0, Gated: true}
}

// Cuts is the length of a consistent app's cuts in milliseconds. Otherwise it is 0, and so is every cut.
type Cuts int64

// CutsOf returns those of a step.
func CutsOf(h *operator.Host) Cuts { return Cuts(h.Node.Step().Milliseconds()) }

// After returns the first cut after a time.
func (c Cuts) After(time int64) int64 {
	step := int64(c)
	if step == 0 {
		return 0
	}
	return time - (time%step+step)%step + step
}

// Of returns the cut that a row belongs to.
func (c Cuts) Of(r *row.Row) int64 {
	if r.Changing {
		return r.Cut
	}
	return c.After(r.Latest())
}

// Step is what a Gate paces. Each method that has an error does one piece of work.
type Step interface {
	// Waiting returns the first cut in which the step has something to apply.
	Waiting() (cut int64, ok bool)
	// Apply changes the state by that.
	Apply() error
	// HasNews reports whether rows may have changed since they were last given.
	HasNews() bool
	// Give gives the net change of one.
	Give() error
}

// Gate decides when a step applies changes, and when it gives its own.
//
// In a consistent app they wait until the watermark reaches their cut. All of a cut's are applied, and then the net
// change is given. Otherwise they are applied at once, and the net change is given at the end of each cycle.
type Gate struct {
	Cuts      Cuts
	Cut       int64 // the one that is being applied or given
	Watermark int64

	task    *operator.Task
	store   *state.Store
	pieces  int // of work so far
	dirty   int // the store's changed bytes when they were last counted as effort
	step    Step
	offered bool
	gave    bool  // since it was offered
	settled int64 // the watermark when the step last had nothing to do
}

// NewGate returns one that has had no watermark.
func NewGate(h *operator.Host, store *state.Store, step Step) *Gate {
	g := &Gate{
		Cuts: CutsOf(h), Watermark: watermark.None, task: h.Task, store: store, step: step, settled: watermark.None,
	}
	if g.Cuts > 0 {
		g.Cut = watermark.None
	}
	return g
}

// Admit returns the cut in which a change waits. That is its own, unless an edit has let it come after that.
func (g *Gate) Admit(cut int64) int64 {
	if passed := max(g.Cut, g.Watermark); cut <= passed && passed != watermark.End {
		return g.Cuts.After(passed)
	}
	return cut
}

// Adding returns the change of a row that the step gives now.
func (g *Gate) Adding() row.Change { return row.Change{Changing: true, Cut: g.Cut} }

// Withdrawing returns the change of a row that the step takes back now.
func (g *Gate) Withdrawing() row.Change {
	return row.Change{Changing: true, Withdrawal: true, Cut: g.Cut}
}

// Advance implements operator.State.
func (g *Gate) Advance(to, _ int64) {
	g.Watermark = max(g.Watermark, to)
	if _, waits := g.step.Waiting(); !waits && !g.step.HasNews() {
		g.settled = g.Watermark
		g.offered = false
	}
}

func (g *Gate) gives() bool { return (g.Cuts > 0 || g.offered) && g.step.HasNews() }

// Due implements operator.State.
func (g *Gate) Due() bool {
	cut, waits := g.step.Waiting()
	return waits && cut <= max(g.Cut, g.Watermark) || g.gives()
}

// Work implements operator.State.
func (g *Gate) Work() error {
	g.spendEffort()
	cut, waits := g.step.Waiting()
	if waits && cut <= g.Cut {
		return g.step.Apply()
	}
	if g.gives() {
		err := g.step.Give()
		g.gave = true
		g.offered = g.offered && g.step.HasNews()
		return err
	}
	g.Cut = cut
	return g.step.Apply()
}

// spendEffort bounds a turn by the state that it changes, since a piece that gives no row has no other measure.
func (g *Gate) spendEffort() {
	const piecesPerMeasure = 16
	g.pieces++
	if g.pieces%piecesPerMeasure == 0 {
		dirty := g.store.DirtyBytes()
		g.task.Effort += max(0, dirty-g.dirty)
		g.dirty = dirty
	}
}

// Touch says that a row has changed. If that may be one which this cycle has given, the rest waits for the next,
// as a commit has a row only once.
func (g *Gate) Touch() { g.offered = g.offered && !g.gave }

// EndCycle implements operator.Cyclic.
func (g *Gate) EndCycle() {
	g.offered = g.Owes()
	g.gave = false
}

// Owes implements operator.Cyclic.
func (g *Gate) Owes() bool { return g.Cuts == 0 && g.step.HasNews() }

// Closing implements operator.State.
func (g *Gate) Closing() changelog.Closing {
	at := changelog.Closing{Closed: g.Cut, Settled: g.Watermark}
	cut, waits := g.step.Waiting()
	switch news := g.step.HasNews(); {
	case g.Cuts == 0 && (waits || news):
		at.Settled = g.settled
	case news:
		at.Settled = g.Cut - 1
	case waits:
		at.Settled = min(at.Settled, cut-1)
	}
	return at
}

// Restored must follow the restore of the step.
func (g *Gate) Restored(at changelog.Closing) {
	g.Cut = at.Closed
	g.settled = at.Settled
	g.EndCycle()
}
