// Package status says where an app stands, and why a window is still open, from its commit records alone.
package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"weir/app"
	"weir/changelog"
	"weir/eos"
	"weir/internal/join"
	"weir/topology"
	"weir/watermark"
)

// Report is an app's committed state.
type Report struct {
	App     string                      `json:"app"`
	Sources []Source                    `json:"sources"`
	Tables  []Table                     `json:"tables,omitempty"`
	Steps   []Step                      `json:"steps"`
	Views   []View                      `json:"views,omitempty"`
	Counts  map[string]changelog.Counts `json:"counts"`
	// Conflict says why the app file cannot use the stored state.
	Conflict string `json:"conflict,omitempty"`
	// Started is false if no task has committed.
	Started bool `json:"started"`
	// Flushed is true once every task has seen the end of the input.
	Flushed    bool `json:"flushed"`
	StateBytes int  `json:"state_bytes"`

	app *app.App
}

// Source is where one source stands.
type Source struct {
	Name       string      `json:"name"`
	Topic      string      `json:"topic"`
	Partitions []Partition `json:"partitions"`
	Disorder   Disorder    `json:"disorder"`
}

// Partition is where a source stands in one partition. Lag counts offsets, so also transaction markers.
type Partition struct {
	Index     int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Lag       int64  `json:"lag"`
	Watermark string `json:"watermark"`
	Idle      bool   `json:"idle"`    // its watermark has followed others since its last record
	Highest   string `json:"highest"` // event time

	mark, highest int64
	stable        bool // all that can be read has been
}

// Step is a step that waits for watermarks, and what holds it back.
type Step struct {
	Name       string  `json:"name"`
	Watermark  string  `json:"watermark"`
	ShuffleLag int64   `json:"shuffle_lag"`
	HeldBy     *Holder `json:"held_by"` // nil after a flush, or behind another step's run
	// HeldByRun names the count window, this or one that it reads, whose unfinished run holds the watermark.
	HeldByRun string `json:"held_by_run,omitempty"`
	// Awaits is set while rows wait for a table, here or in a join that this step reads.
	Awaits *Wait `json:"awaits,omitempty"`

	hold time.Duration // how far a join of two streams keeps its watermark behind theirs

	windowed      *app.Stream // whose windows it closes
	mark, highest int64
}

// Holder is the source partition with the lowest watermark among those that feed a step.
type Holder struct {
	Source    string `json:"source"`
	Partition int32  `json:"partition"`
	Why       string `json:"why"`
}

// New describes an app, given its tasks' last commits and the extents and ends of what they read.
func New(plan *topology.Plan, commits map[eos.Partition]changelog.Commit, extents map[eos.Partition]eos.Extent, ends map[eos.Partition]eos.End) (*Report, error) {
	r := &Report{App: plan.App.Name, Steps: []Step{}, Counts: eos.TotalCounts(commits), Started: len(commits) > 0, app: plan.App}
	for _, c := range commits {
		r.StateBytes += c.StateBytes
	}
	r.Conflict = eos.EditOf(plan, commits).Conflict()
	sources := map[*app.Source]Source{}
	for _, s := range plan.App.Sources {
		described, err := describeSource(s, plan.StageOf(s.Topic), commits, extents, ends)
		if err != nil {
			return nil, err
		}
		if sources[s] = described; s.Table == nil {
			r.Sources = append(r.Sources, described)
		} else {
			r.Tables = append(r.Tables, describeTable(described))
		}
	}
	r.Views = describeViews(plan, commits, ends)
	r.Flushed = r.Started
	runs, waits := unfinishedRuns(plan, commits), map[string]*Wait{}
	for _, stage := range plan.Stages {
		for _, p := range eos.PartitionsOf(stage.Input, stage.Tasks) {
			r.Flushed = r.Flushed && (commits[p].Flushed || stage.Shuffled != nil)
		}
		for _, step := range stage.Steps {
			if step.Kind == topology.AsOf {
				waits[step.Name] = describeWait(step, stage, commits, sources[step.Stream.Join.Table])
			}
			for _, input := range step.Inputs {
				waits[step.Name] = cmp.Or(waits[step.Name], waits[input])
			}
			if step.Timed() {
				described := describeStep(step, stage, commits, ends)
				described.Awaits, described.highest = waits[step.Name], highestOf(plan.SourcesOf(step), sources)
				if described.HeldByRun = runs[step.Name]; described.HeldByRun == "" || described.HeldByRun == step.Name {
					described.HeldBy = holder(plan.SourcesOf(step), sources)
				}
				r.Flushed = r.Flushed && described.Watermark == watermark.Format(watermark.End)
				r.Steps = append(r.Steps, described)
			}
		}
	}
	return r, nil
}

// unfinishedRuns maps each step that an unfinished run holds back to the count window that has the run.
func unfinishedRuns(plan *topology.Plan, commits map[eos.Partition]changelog.Commit) map[string]string {
	runs := map[string]string{}
	for grew := true; grew; {
		before := len(runs)
		for _, stage := range plan.Stages {
			for _, step := range stage.Steps {
				for _, input := range step.Inputs {
					if run := runs[input]; run != "" {
						runs[step.Name] = run
					}
				}
				if runs[step.Name] == "" && trailsItsInput(step, stage, commits) {
					runs[step.Name] = step.Name
				}
			}
		}
		grew = len(runs) > before
	}
	return runs
}

// trailsItsInput compares within one commit, as a running app's tasks commit at different times.
func trailsItsInput(step *topology.Step, stage *topology.Stage, commits map[eos.Partition]changelog.Commit) bool {
	if step.Kind != topology.Group || step.Stream.Window == nil || step.Stream.Window.Kind != app.Count {
		return false
	}
	return slices.ContainsFunc(eos.PartitionsOf(stage.Input, stage.Tasks), func(p eos.Partition) bool {
		c := commits[p]
		marks := slices.Concat(slices.Collect(maps.Values(c.Senders))...)
		for _, reading := range c.Sources {
			marks = append(marks, reading.Watermark)
		}
		closing, committed := c.Steps[step.Name]
		return committed && len(marks) > 0 && closing.Settled < slices.Min(marks)
	})
}

func describeSource(s *app.Source, stage *topology.Stage, commits map[eos.Partition]changelog.Commit, extents map[eos.Partition]eos.Extent, ends map[eos.Partition]eos.End) (Source, error) {
	described := Source{Name: s.Name, Topic: s.Topic}
	var disorder watermark.Disorder
	for _, p := range eos.PartitionsOf(stage.Input, stage.Tasks) {
		c, committed := commits[p]
		if !committed {
			c.Next = extents[p].Start // what retention has removed is no lag
		}
		reading, read := c.Sources[s.Name]
		if !read {
			reading.Watermark, reading.Highest = watermark.None, watermark.None
		} else if err := disorder.Merge(reading.Disorder); err != nil {
			return Source{}, fmt.Errorf("the commit record of %s: %w", p, err)
		}
		described.Partitions = append(described.Partitions, Partition{
			Index: p.Index, Offset: c.Next, Lag: max(ends[p].High-c.Next, 0), Watermark: watermark.Format(reading.Watermark), Idle: reading.Risen,
			Highest: watermark.Format(reading.Highest), mark: reading.Watermark, highest: reading.Highest, stable: c.Next >= ends[p].Stable,
		})
	}
	described.Disorder = DescribeDisorder(s, &disorder)
	return described, nil
}

func describeStep(step *topology.Step, stage *topology.Stage, commits map[eos.Partition]changelog.Commit, ends map[eos.Partition]eos.End) Step {
	described, lowest := Step{Name: step.Name}, watermark.End
	for _, p := range eos.PartitionsOf(stage.Input, stage.Tasks) {
		closing, committed := commits[p].Steps[step.Name]
		if lowest = min(lowest, closing.Settled); !committed {
			lowest = watermark.None
		}
	}
	if stage.Shuffled == step {
		described.ShuffleLag = lagOf(stage, commits, ends)
	}
	if step.Kind == topology.Interval {
		described.hold = time.Duration(join.Hold(step.Stream.Join)) * time.Millisecond
	}
	if step.Kind == topology.Group {
		described.windowed = step.Stream
	}
	described.Watermark, described.mark = watermark.Format(lowest), lowest
	return described
}

func lagOf(stage *topology.Stage, commits map[eos.Partition]changelog.Commit, ends map[eos.Partition]eos.End) (lag int64) {
	for _, p := range eos.PartitionsOf(stage.Input, stage.Tasks) {
		lag += max(ends[p].High-commits[p].Next, 0)
	}
	return lag
}

func holder(feeding []*app.Source, sources map[*app.Source]Source) (found *Holder) {
	slowest, active := Partition{mark: watermark.End}, 0
	for _, s := range feeding {
		for _, p := range sources[s].Partitions {
			if p.mark != watermark.None || p.Lag > 0 {
				active++
			}
		}
	}
	for _, s := range feeding {
		for _, p := range sources[s].Partitions {
			// An idle partition only follows, so the one that it follows is to blame.
			following := p.Idle && p.Lag == 0
			if p.mark != watermark.End && (found == nil || cmp.Or(compareBools(following, slowest.Idle), cmp.Compare(p.mark, slowest.mark)) < 0) {
				slowest, slowest.Idle = p, following
				alone := active == 0 || active == 1 && p.mark != watermark.None
				found = &Holder{Source: s.Name, Partition: p.Index, Why: why(s, p, alone)}
			}
		}
	}
	return found
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// why says what a partition waits for. It is alone if no other has a watermark that it could follow.
func why(s *app.Source, p Partition, alone bool) string {
	const advance = "`time.when_quiet: advance` would close windows by the wall clock when no record comes"
	state := "it is read to its end"
	if p.mark == watermark.None {
		state = "it has had no record"
	}
	switch {
	case p.Lag > 0:
		return whyUnread(p)
	case p.mark == watermark.None && alone:
		return "no partition has had a record"
	case s.Idle == app.NeverIdle:
		return state + ", and is never idle; give `time.idle` a duration"
	case s.Advance:
		return fmt.Sprintf("%s; while the app runs, it goes on by itself once nothing has come for `time.idle` (%s)", state, app.FormatDuration(s.Idle))
	case alone || p.Idle:
		return fmt.Sprintf("%s, and waits for a later record, less `time.delay` (%s); %s", state, app.FormatDuration(s.Delay), advance)
	}
	return fmt.Sprintf("%s; while the app runs, it follows any partition that is ahead once nothing has come for `time.idle` (%s)",
		state, app.FormatDuration(s.Idle))
}

func whyUnread(p Partition) string {
	if p.stable {
		return "a producer's transaction is open in it, and must end first"
	}
	return "it has " + unread(p.Lag) + "; the app is stopped, or catching up"
}

func unread(offsets int64) string {
	if offsets == 1 {
		return "1 unread offset"
	}
	return fmt.Sprint(offsets, " unread offsets")
}
