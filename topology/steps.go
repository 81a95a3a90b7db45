package topology

import (
	"slices"

	"weir/app"
	"weir/internal/expr"
)

// StepKind is the part of a stream that a step does.
type StepKind uint8

// A stream is a Dedup if it has one, and then a Project or a Group, which has the stream's name.
const (
	Dedup StepKind = iota
	Project
	Group
)

// Step is the part of a stream between two places where it could be shuffled.
type Step struct {
	Name   string
	Kind   StepKind
	Stream *app.Stream
	Inputs []string // sources and steps

	traced bool // its rows lead to an output with provenance
}

// Keyed reports whether the step has state, and so needs all the rows of a key in one task.
func (s *Step) Keyed() bool { return s.Kind != Project }

// Timed reports whether the step acts on watermarks.
func (s *Step) Timed() bool { return s.Keyed() && (s.Kind != Group || s.Stream.Window != nil) }

func (s *Step) keys() []*expr.Node {
	if s.Kind == Dedup {
		return s.Stream.Dedup.By
	}
	var keys []*expr.Node
	for _, g := range s.Stream.GroupBy {
		keys = append(keys, g.Expr)
	}
	return keys
}

func stepsOf(a *app.App) []*Step {
	var steps []*Step
	for _, s := range a.Streams {
		inputs := s.From
		add := func(name string, kind StepKind) {
			steps, inputs = append(steps, &Step{Name: name, Kind: kind, Stream: s, Inputs: inputs}), []string{name}
		}
		if s.Dedup != nil {
			add(s.Name+".dedup", Dedup)
		}
		if s.Grouped() {
			add(s.Name, Group)
		} else {
			add(s.Name, Project)
		}
	}
	for i, step := range slices.Backward(steps) {
		step.traced = step.Stream.To != nil && step.Stream.To.Provenance ||
			slices.ContainsFunc(steps[i:], func(reader *Step) bool { return reader.traced && slices.Contains(reader.Inputs, step.Name) })
	}
	return steps
}

func (p *Plan) step(name string) *Step {
	if i := slices.IndexFunc(p.steps, func(s *Step) bool { return s.Name == name }); i >= 0 {
		return p.steps[i]
	}
	return nil
}

// origins names what a step reads, looking through the steps that through accepts.
func (p *Plan) origins(step *Step, through func(*Step) bool) []string {
	var names []string
	seen := map[string]bool{}
	for unseen := slices.Clone(step.Inputs); len(unseen) > 0; unseen = unseen[1:] {
		name := unseen[0]
		switch between := p.step(name); {
		case seen[name]:
		case between != nil && through(between):
			unseen = append(unseen, between.Inputs...)
		default:
			names = append(names, name)
		}
		seen[name] = true
	}
	slices.Sort(names)
	return names
}

// timeOrigins names the sources and keyed steps whose watermarks a step goes by.
func (p *Plan) timeOrigins(step *Step) []string {
	return p.origins(step, func(between *Step) bool { return !between.Keyed() })
}

// SourcesOf returns the sources whose records lead to a step.
func (p *Plan) SourcesOf(step *Step) []*app.Source {
	names := p.origins(step, func(*Step) bool { return true })
	return slices.DeleteFunc(slices.Clone(p.App.Sources), func(s *app.Source) bool { return !slices.Contains(names, s.Name) })
}

// MergedWith returns the sources whose watermarks meet that of s in some step, with s itself.
// It is empty if no step acts on the watermark of s.
func (p *Plan) MergedWith(s *app.Source) []*app.Source {
	var merged []*app.Source
	for _, step := range p.steps {
		if sources := p.SourcesOf(step); step.Timed() && slices.Contains(sources, s) {
			merged = append(merged, slices.DeleteFunc(sources, func(other *app.Source) bool { return slices.Contains(merged, other) })...)
		}
	}
	return merged
}
