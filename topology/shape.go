package topology

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/changelog"
)

// addToShape records what the state of a keyed step depends on. The text that is hashed is part of the stored format.
func (p *Plan) addToShape(step *Step, feeders []*Stage) {
	home, s := p.homes[step.Name][0], step.Stream
	text := fmt.Sprintf("in %s from %q by %q", home.Name, p.timeOrigins(step), step.keys())
	for _, source := range p.SourcesOf(step) {
		// A field's type decides what is kept of it.
		for _, key := range slices.Concat(step.keys(), s.Aggregates) {
			if typed := source.Fields.Apply(key).String(); typed != key.String() {
				text += " as " + typed
			}
		}
	}
	switch w := s.Window; {
	case step.Kind == Dedup:
		text += fmt.Sprint(" within ", s.Dedup.Within.Milliseconds())
	case w != nil:
		text += fmt.Sprintf(" %s %d %d %d %s %d %d revised %t", w.Kind, w.Size.Milliseconds(), w.Every.Milliseconds(),
			w.Offset.Milliseconds(), w.Zone, w.Max.Milliseconds(), w.Count, s.Revised())
		fallthrough
	default:
		text += fmt.Sprintf(" of %q traced %t", s.Aggregates, step.traced)
	}
	p.Shape.Streams[step.Name] = fmt.Sprintf("%016x", xxh3.HashString(text))
	p.Shape.Partitions[home.Input] = home.Tasks
	for _, stage := range feeders {
		p.Shape.Partitions[stage.Input] = stage.Tasks
	}
}

// Conflict says why state that was stored under another shape cannot be used. It is empty if it can.
func (p *Plan) Conflict(stored changelog.Shape) string {
	for _, topic := range slices.Sorted(maps.Keys(stored.Partitions)) {
		if stage := p.StageOf(topic); stage != nil && stage.Tasks != stored.Partitions[topic] {
			return fmt.Sprintf("the topic %s has %d partitions, and had %d when its state began", topic, stage.Tasks, stored.Partitions[topic])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stored.Streams)) {
		if now, kept := p.Shape.Streams[name]; !kept {
			return "the step " + name + " has state, but is no longer in the app"
		} else if now != stored.Streams[name] {
			return "the window, keys, aggregates, revisions, provenance, inputs or shuffle of " + name + " have changed since its state was stored"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Shape.Streams)) {
		if stored.Streams[name] == "" {
			return "the step " + name + " is new, so its state would miss records that were already read"
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(stored.Partitions)) {
		if p.Shape.Partitions[topic] == 0 {
			return "the topic " + topic + " no longer feeds the state that it fed"
		}
	}
	return ""
}
