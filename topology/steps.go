package topology

import (
	"slices"

	"weir/app"
	"weir/internal/lang/graph"
	"weir/internal/operator/aggregate"
)

// Step is a node of the app's graph, as a plan places it: the part of a stream between two possible shuffles.
type Step struct {
	Name   string
	Kind   StepKind
	Stream *app.Stream
	Inputs []string // sources, tables and steps
	Node   *graph.Node

	traits []graph.Trait    // of a keyed step
	layout aggregate.Layout // of an operator.Aggregator
}

func newStep(n *graph.Node) *Step {
	return &Step{Name: n.Name, Kind: releasedKind(n), Stream: n.Stream, Inputs: graph.Names(n.AllInputs()), Node: n}
}

// Keyed reports whether the step has state, and so needs all the rows of a key in one task.
func (s *Step) Keyed() bool { return s.Node.Keyed() }

// Timed reports whether the step acts on watermarks.
func (s *Step) Timed() bool { return s.Node.Time.Timed }

// SourcesOf returns the sources whose watermarks lead to a step, in the order of the file.
func (p *Plan) SourcesOf(step *Step) (sources []*app.Source) {
	for _, n := range step.Node.Sources() {
		sources = append(sources, n.Source)
	}
	slices.SortFunc(sources, func(a, b *app.Source) int {
		return slices.Index(p.App.Sources, a) - slices.Index(p.App.Sources, b)
	})
	return sources
}

// MergedWith returns the sources whose watermarks meet that of s in some step, with s itself.
// It is empty if no step acts on the watermark of s.
func (p *Plan) MergedWith(s *app.Source) (merged []*app.Source) {
	for _, step := range p.steps {
		sources := p.SourcesOf(step)
		if !step.Timed() || !slices.Contains(sources, s) {
			continue
		}
		for _, other := range sources {
			if !slices.Contains(merged, other) {
				merged = append(merged, other)
			}
		}
	}
	return merged
}
