package status

import (
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/topology"
)

// Join is what one join of a stream keeps waiting.
type Join struct {
	Step   string `json:"step"`
	Stream string `json:"stream"`
	Table  string `json:"table,omitempty"` // empty for a join of two streams
	// Waiting counts the rows that have been read for it and have no outcome yet. It is null if an edit
	// added the join, as the counts of its inputs then began before its own.
	Waiting *int64 `json:"waiting"`
	// Hold is how far it keeps its watermark behind those of its inputs, if at all.
	Hold string `json:"hold,omitempty"`
	// Holds lists the streams whose windows close that much later for it.
	Holds []string `json:"holds,omitempty"`
}

func describeJoins(plan *topology.Plan, counts map[string]changelog.Counts, history changelog.History) (joins []Join) {
	for _, stage := range plan.Stages {
		for _, step := range stage.Steps {
			listed := slices.ContainsFunc(joins, func(j Join) bool { return j.Step == step.Name })
			if listed || step.Kind != topology.Interval && step.Kind != topology.AsOf {
				continue
			}
			described := describeJoin(plan.App, step, counts)
			if _, added := history.Since[step.Name]; added {
				described.Waiting = nil
			}
			joins = append(joins, described)
		}
	}
	return joins
}

func describeJoin(a *app.App, step *topology.Step, counts map[string]changelog.Counts) Join {
	s := step.Stream
	described := Join{Step: step.Name, Stream: s.Name}
	if s.Join.Table != nil {
		described.Table = s.Join.With
		described.Waiting = new(unsettled(counts, s.From, s.Name))
		return described
	}
	described.Waiting = new(unsettled(counts, append(slices.Clone(s.From), s.Join.With), step.Name))
	if hold := step.Node.Time.Hold; hold > 0 {
		described.Hold = app.FormatDuration(hold)
		described.Holds = windowedFrom(a, s)
	}
	return described
}

// unsettled counts the rows that some inputs have given, and for which their reader has counted no outcome.
func unsettled(counts map[string]changelog.Counts, inputs []string, reader string) (rows int64) {
	for _, name := range inputs {
		c := counts[name]
		if c.Read > 0 {
			rows += c.Read - c.Skipped - c.Dead + c.Replayed
		}
		rows += c.Emitted
	}
	c := counts[reader]
	return max(rows+c.Replayed-c.Used-c.Filtered-c.Duplicate-c.Late-c.Dead, 0)
}

// windowedFrom lists the streams with a window among one stream and all that its rows reach.
func windowedFrom(a *app.App, first *app.Stream) (names []string) {
	reached := map[string]bool{first.Name: true}
	for _, s := range a.Streams { // each is after those that it reads
		reads := slices.ContainsFunc(s.From, func(input string) bool { return reached[input] })
		if reads || s.Join != nil && reached[s.Join.With] {
			reached[s.Name] = true
		}
		if reached[s.Name] && s.Window != nil {
			names = append(names, s.Name)
		}
	}
	return names
}
