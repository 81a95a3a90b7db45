// Package topology cuts an app into stages, and runs one partition of a stage as a task:
// a deterministic state machine that does no I/O and reads no clock.
package topology

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/app"
	"weir/changelog"
	"weir/internal/expr"
)

// Role is what an app uses a topic for.
type Role string

// The roles of a topic.
const (
	Input     Role = "input"
	Output    Role = "output"
	Late      Role = "late"
	Dead      Role = "dead"
	Shuffle   Role = "shuffle"
	Changelog Role = "changelog"
)

// Topic is a topic that an app reads or writes.
type Topic struct {
	Name       string
	Role       Role
	Partitions int
}

// HoldsState reports whether the topic holds state, which only Weir may write or trim.
func (t Topic) HoldsState() bool { return t.Role == Shuffle || t.Role == Changelog }

// Plan is an app cut into stages.
type Plan struct {
	App    *app.App
	Topics []Topic
	Stages []*Stage // each after those that send to it
	Shape  changelog.Shape

	homes   map[string][]*Stage // where the rows of each source and stream come out
	streams map[string]*app.Stream
}

// Stage is the work that one topic feeds. It has a task for each of that topic's partitions.
type Stage struct {
	Name             string
	Input, Changelog string
	Tasks            int
	Sources          []*app.Source // that read Input, or else
	Shuffled         *app.Stream   // whose shuffle Input is
	Senders          []*Stage
	Streams          []*app.Stream // whose rows come out here
	Sends            []*app.Stream // whose shuffles it writes to
}

// NewPlan plans an app. partitions has the counts of the topics that exist; a source that
// is not in it counts as having one.
func NewPlan(a *app.App, partitions map[string]int) *Plan {
	p := &Plan{
		App: a, homes: map[string][]*Stage{}, streams: map[string]*app.Stream{},
		Shape: changelog.Shape{Partitions: map[string]int{}, Streams: map[string]string{}},
	}
	widest := 1
	for _, s := range a.Sources {
		stage := p.StageOf(s.Topic)
		if stage == nil {
			stage = p.addStage("topic."+s.Topic, Topic{Name: s.Topic, Role: Input, Partitions: max(partitions[s.Topic], 1)})
		}
		stage.Sources, p.homes[s.Name], widest = append(stage.Sources, s), []*Stage{stage}, max(widest, stage.Tasks)
	}
	// A topic that exists keeps its partitions: parallelism is fixed at the first run.
	created := func(name string, role Role, asked int) Topic {
		return Topic{Name: name, Role: role, Partitions: firstSet(partitions[name], asked, a.Parallelism, widest)}
	}

	for _, s := range a.Streams {
		p.streams[s.Name] = s
		var feeders []*Stage
		for _, stage := range p.Stages {
			if slices.ContainsFunc(s.From, func(name string) bool { return slices.Contains(p.homes[name], stage) }) {
				feeders = append(feeders, stage)
			}
		}
		p.homes[s.Name] = feeders
		if s.Window != nil && !p.groupsAreLocal(s, feeders) {
			stage := p.addStage(s.Name, created(a.ShuffleTopic(s.Name), Shuffle, 0))
			stage.Shuffled, stage.Senders, p.homes[s.Name] = s, feeders, []*Stage{stage}
			for _, feeder := range feeders {
				feeder.Sends = append(feeder.Sends, s)
			}
		}
		for _, stage := range p.homes[s.Name] {
			stage.Streams = append(stage.Streams, s)
		}
		if s.Window != nil {
			p.addToShape(s, feeders)
		}
	}

	sinks := map[string]int{}
	for _, s := range a.Streams {
		if s.To != nil {
			sinks[s.To.Topic] = max(sinks[s.To.Topic], s.To.Partitions)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sinks)) {
		p.Topics = append(p.Topics, created(name, Output, sinks[name]))
	}
	p.Topics = append(p.Topics, created(a.LateTopic(), Late, 0), created(a.DeadTopic(), Dead, 0))
	return p
}

// AllTopics lists every topic that some plan of the app could use, whatever the partition counts.
func AllTopics(a *app.App) []string {
	var names []string
	for _, t := range NewPlan(a, nil).Topics {
		names = append(names, t.Name)
	}
	for _, s := range a.Streams {
		if s.Window != nil {
			names = append(names, a.ShuffleTopic(s.Name), a.ChangelogTopic(s.Name))
		}
	}
	return names
}

func firstSet(counts ...int) int {
	return counts[slices.IndexFunc(counts, func(n int) bool { return n > 0 })]
}

func (p *Plan) addStage(name string, input Topic) *Stage {
	stage := &Stage{Name: name, Input: input.Name, Changelog: p.App.ChangelogTopic(name), Tasks: input.Partitions}
	p.Stages = append(p.Stages, stage)
	p.Topics = append(p.Topics, input, Topic{Name: stage.Changelog, Role: Changelog, Partitions: stage.Tasks})
	return stage
}

// StageOf returns the stage that reads a topic, or nil.
func (p *Plan) StageOf(topic string) *Stage {
	for _, stage := range p.Stages {
		if stage.Input == topic {
			return stage
		}
	}
	return nil
}

// TopicIndex returns a topic's place in Topics, which is how messages name it.
func (p *Plan) TopicIndex(name string) int32 {
	return int32(slices.IndexFunc(p.Topics, func(t Topic) bool { return t.Name == name }))
}

// groupsAreLocal reports whether all rows of each group of s are in one task already.
func (p *Plan) groupsAreLocal(s *app.Stream, feeders []*Stage) bool {
	if len(feeders) > 1 {
		return false
	}
	stage := feeders[0]
	if stage.Tasks == 1 && (p.App.Parallelism == 0 || stage.Shuffled != nil) {
		return true
	}
	// The user's word holds as far as rows go on whole.
	origins := p.origins(s, func(between *app.Stream) bool { return len(between.Columns()) == 0 })
	i := slices.IndexFunc(stage.Sources, func(source *app.Source) bool { return source.Name == origins[0] })
	if len(origins) > 1 || i < 0 || len(stage.Sources[i].PartitionedBy) == 0 {
		return false
	}
	return !slices.ContainsFunc(stage.Sources[i].PartitionedBy, func(field *expr.Node) bool {
		return !slices.ContainsFunc(s.GroupBy, func(g app.Column) bool { return g.Expr.String() == field.String() })
	})
}

// origins names what s reads, looking through the streams that through accepts.
func (p *Plan) origins(s *app.Stream, through func(*app.Stream) bool) []string {
	var names []string
	for _, name := range s.From {
		if between := p.streams[name]; between != nil && through(between) {
			names = append(names, p.origins(between, through)...)
		} else {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// timeOrigins names the sources and windowed streams whose watermarks close s.
func (p *Plan) timeOrigins(s *app.Stream) []string {
	return p.origins(s, func(between *app.Stream) bool { return between.Window == nil })
}

// addToShape records what the state of s depends on. The text that is hashed is part of the stored format.
func (p *Plan) addToShape(s *app.Stream, feeders []*Stage) {
	home, w := p.homes[s.Name][0], s.Window
	text := fmt.Sprintf("%d %d %d in %s from %q", w.Size.Milliseconds(), w.Every.Milliseconds(), w.Offset.Milliseconds(), home.Name, p.timeOrigins(s))
	for _, g := range s.GroupBy {
		text += " by " + g.Expr.String()
	}
	for _, a := range s.Aggregates {
		text += " of " + a.String()
	}
	p.Shape.Streams[s.Name] = fmt.Sprintf("%016x", xxh3.HashString(text))
	p.Shape.Partitions[home.Input] = home.Tasks
	for _, stage := range feeders {
		p.Shape.Partitions[stage.Input] = stage.Tasks
	}
}

// Conflict says why state that was stored under another shape cannot be used. It is empty if it can.
func (p *Plan) Conflict(stored changelog.Shape) string {
	for _, topic := range slices.Sorted(maps.Keys(stored.Partitions)) {
		if stage := p.StageOf(topic); stage != nil && stage.Tasks != stored.Partitions[topic] {
			return fmt.Sprintf("the topic %s has %d partitions, and had %d when its windows began", topic, stage.Tasks, stored.Partitions[topic])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stored.Streams)) {
		if now, kept := p.Shape.Streams[name]; !kept {
			return "the windowed stream " + name + " has state, but is no longer in the app"
		} else if now != stored.Streams[name] {
			return "the window, group_by, aggregates, inputs or shuffle of the stream " + name + " have changed since its state was stored"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Shape.Streams)) {
		if stored.Streams[name] == "" {
			return "the windowed stream " + name + " is new, so its first windows would miss records that were already read"
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(stored.Partitions)) {
		if p.Shape.Partitions[topic] == 0 {
			return "the topic " + topic + " no longer feeds the windows that it fed"
		}
	}
	return ""
}
