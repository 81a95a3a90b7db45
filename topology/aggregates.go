package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/changelog"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/watermark"
)

// An edit may change a step's aggregates. The history then keeps each layout that they have had, by which old blocks
// and shuffle records are translated as they are read (translate.go). It also keeps how far the input had been read
// without each new aggregate, which says where that is null (lacks.go).

const (
	// firstLayout stands for a fingerprint, in the history. Shuffle records of version 1 have the step's first layout.
	firstLayout = ""
	// mostGuesses bounds the search for the aggregates that version 1 stored.
	mostGuesses = 4096
)

// layoutOf returns the layout of the aggregates that were stored under a form.
// It reports false if the step cannot go on from that form.
func (p *Plan) layoutOf(step *Step, stored changelog.Form, h changelog.History) (aggregate.Layout, bool) {
	if p.fits(step, stored) {
		return step.layout, true
	}
	aggregator, is := step.Node.Operator.(operator.Aggregator)
	if !is || stored.Frame != "" && stored.Frame != p.Shape.Steps[step.Name].Frame {
		return aggregate.Layout{}, false
	}
	text := cmp.Or(stored.Aggregates, h.Layouts[step.Name][stored.Fingerprint])
	if text == "" && stored.Traits == "" {
		text = p.guessVersion1(step, aggregator, stored)
	}
	layout, err := aggregate.ParseLayout(text)
	return layout, err == nil && step.layout.Follows(layout)
}

// canUse is fits, but for the aggregates.
func (p *Plan) canUse(step *Step, stored changelog.Form, h changelog.History) bool {
	_, ok := p.layoutOf(step, stored, h)
	return ok
}

// guessVersion1 returns the layout of a form of version 1, or "". That has only a hash of its aggregates,
// so they are found only if the step still has them all. The lists that lack the fewest are tried first.
func (p *Plan) guessVersion1(step *Step, aggregator operator.Aggregator, stored changelog.Form) string {
	type guess struct {
		aggregates []*expr.Node
		settled    int // those before this stay, so that no list comes twice
	}
	guesses := []guess{{aggregates: step.Node.State.Values}}
	for at := 0; at < len(guesses); at++ {
		g := guesses[at]
		earlier := newStep(aggregator.WithAggregates(step.Node, g.aggregates))
		if p.inVersion1(earlier, stored) {
			return aggregator.Layout(earlier.Node).String()
		}
		for i := g.settled; i < len(g.aggregates) && len(guesses) < mostGuesses; i++ {
			guesses = append(guesses, guess{slices.Delete(slices.Clone(g.aggregates), i, i+1), i})
		}
	}
	return ""
}

func mergeLayouts(into, from map[string]map[string]string) {
	for step, layouts := range from {
		if into[step] == nil {
			into[step] = map[string]string{}
		}
		maps.Copy(into[step], layouts)
	}
}

// gainKey names an aggregate in History.Gained.
func gainKey(step string, a aggregate.Identity) string {
	return strings.Join([]string{step, a.Spelling, a.Inputs}, "\t")
}

// regrouping is how a step's aggregates differ from those that its tasks last committed with.
type regrouping struct {
	// gained has, for each aggregate that some commit lacks, the highest count of edits of such a commit.
	gained map[aggregate.Identity]int
	lost   []aggregate.Identity
	// hadDead says that a task has set rows aside while it had a lost aggregate.
	hadDead bool
	// droppedTopic is one that the step read without a gained aggregate, and that the plan lacks.
	droppedTopic string
}

// compareAggregates also adds the layouts to the history, if there is more than one.
func (p *Plan) compareAggregates(h changelog.History, step *Step, stored []Stored) regrouping {
	r := regrouping{gained: map[aggregate.Identity]int{}}
	form := p.Shape.Steps[step.Name]
	layouts := map[string]string{form.Fingerprint: form.Aggregates}
	for _, s := range stored {
		shape, had, _ := s.Commit.ShapeWith(step.Name)
		old := shape.Steps[step.Name]
		if !had || p.fits(step, old) {
			continue
		}
		layout, _ := p.layoutOf(step, old, h)
		layouts[old.Fingerprint] = layout.String()
		layouts[firstLayout] = cmp.Or(h.Layouts[step.Name][firstLayout], layout.String())
		mergeLayouts(h.Layouts, map[string]map[string]string{step.Name: layouts})
		for _, a := range step.layout.NotIn(layout) {
			r.gained[a] = max(r.gained[a], s.Commit.History.Edits)
			r.droppedTopic = cmp.Or(r.droppedTopic, p.droppedTopicOf(step, s.Commit))
		}
		for _, a := range layout.NotIn(step.layout) {
			r.lost = append(r.lost, a)
			r.hadDead = r.hadDead || s.Commit.Counts[step.Stream.Name].Dead > 0
		}
	}
	return r
}

func (p *Plan) droppedTopicOf(step *Step, c changelog.Commit) string {
	dropped := p.topicsDroppedSince(c)
	for _, source := range p.SourcesOf(step) {
		if source.Several() && source.Table == nil && len(dropped) > 0 {
			return slices.Min(dropped)
		}
	}
	return ""
}

// editAggregates takes a step that has no other obstacle. It returns the fate that the aggregates give it.
func (p *Plan) editAggregates(e *Edit, step *Step, stored []Stored) Change {
	r := p.compareAggregates(e.History, step, stored)
	if cause, fix := r.obstacle(step, stored); cause != "" {
		at := p.App.Position(step.Stream.Name, "select")
		return Change{Stream: step.Stream.Name, Fate: Refused, Detail: at + ": " + cause, Fix: fix}
	}
	for a, edits := range r.gained {
		// A task that has not committed since an earlier file may well have the aggregate. It counts all the same,
		// as another task has dropped what it sent.
		for _, s := range stored {
			for _, source := range p.SourcesOf(step) {
				reading, read := s.Commit.Sources[source.Name]
				if read && source.Table == nil && s.Commit.History.Edits <= edits {
					raise(e.History.Gained, gainKey(step.Name, a), reading.Reached())
				}
			}
		}
		if since, known := e.History.Gained[gainKey(step.Name, a)]; known {
			e.gained[gainKey(step.Name, a)] = since
		}
	}
	change := Change{Stream: step.Stream.Name, Fate: Kept}
	if len(r.lost) > 0 {
		change.Detail = "it drops " + spellAggregates(r.lost) + ", and keeps its other aggregates"
	}
	return change
}

func (r regrouping) obstacle(step *Step, stored []Stored) (cause, fix string) {
	var late []aggregate.Identity // that come after some input
	for a, edits := range r.gained {
		missed := func(s Stored) bool { return s.Commit.Next > 0 && s.Commit.History.Edits <= edits }
		if step.Node.State.Retracts || slices.ContainsFunc(stored, missed) {
			late = append(late, a)
		}
	}
	gained := spellAggregates(late)
	const apart = "undo that, and compute it in a new stream with `backfill: earliest`"
	switch retracts := step.Node.State.Retracts; {
	case retracts && r.hadDead:
		const cause = "%s would lose %s, and could then no longer tell which withdrawals are of its dead rows"
		return fmt.Sprintf(cause, step.Name, spellAggregates(r.lost)), renameFix
	case gained == "":
	case retracts:
		const cause = "%s aggregates changing rows, and %s is new or has changed, so it would lack the rows so far"
		return fmt.Sprintf(cause, step.Name, gained), renameFix
	case step.Stream.Window == nil:
		const cause = "%s is a running aggregate, and %s is new or has changed, so it would lack the rows so far"
		return fmt.Sprintf(cause, step.Name, gained), apart
	case r.droppedTopic != "":
		const cause = "%s would gain %s and lose the topic %s, and it is not known which windows that has begun"
		return fmt.Sprintf(cause, step.Name, gained, r.droppedTopic),
			"first run the app without the new aggregate, until the windows with rows of that topic have closed"
	}
	return "", ""
}

func spellAggregates(aggregates []aggregate.Identity) string {
	var spellings []string
	for _, a := range aggregates {
		spellings = append(spellings, "`"+a.Spelling+"`")
	}
	return strings.Join(sortedSet(spellings), ", ")
}

// judgeLacks says what the aggregates that this edit adds, to a step or upstream, do to that step.
func (p *Plan) judgeLacks(e *Edit, step *Step) Change {
	change, n := Change{Stream: step.Stream.Name, Fate: Kept}, step.Node
	finder := newLackFinder(e.gained)
	finder.strict = true
	if !finder.canBear(n) {
		const cause = "%s: %s depends on a new aggregate, which is null in the windows that had begun"
		change.Fate, change.Detail = Refused, fmt.Sprintf(cause, n.At, step.Name)
		change.Fix = "undo that, or give the stream with that aggregate and those that read it new names"
		return change
	}
	lacks := finder.ofWindows(n)
	if lacks == nil {
		return change
	}
	var effects []string
	if names := slices.Sorted(maps.Keys(lacks.Columns)); len(names) > 0 {
		through := watermark.Format(slices.Max(slices.Collect(maps.Values(lacks.Columns))))
		effects = append(effects, "windows that start up to "+through+" have null for "+strings.Join(names, ", "))
	}
	if lacks.Panes != watermark.None {
		effects = append(effects, "windows that start up to "+watermark.Format(lacks.Panes)+
			" are withheld, as a new aggregate decides on their rows or their `having`")
	}
	change.Detail = strings.Join(effects, "; ")
	return change
}

// withAggregates adds to a step's fate what edits of aggregates, its own or those upstream, mean for it.
func (p *Plan) withAggregates(change Change, e *Edit, step *Step, stored []Stored) Change {
	if change.Fate == Refused {
		return change
	}
	for _, more := range [...]Change{p.editAggregates(e, step, stored), p.judgeLacks(e, step)} {
		switch {
		case more.Fate == Refused:
			return more
		case more.Detail != "":
			change.Detail = strings.TrimPrefix(change.Detail+"; "+more.Detail, "; ")
		}
	}
	return change
}
