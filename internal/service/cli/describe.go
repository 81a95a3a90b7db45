package cli

import (
	"fmt"
	"slices"

	"weir/app"
	"weir/internal/operator"
	"weir/internal/service/status"
	"weir/topology"
)

// How `weir check` puts a plan into words.

func describeSource(a *app.App, s *app.Source) string {
	formats := operator.InBrackets(operator.DescribeFormat(s))
	if s.Table == nil {
		return fmt.Sprintf("source %s: decode%s and stamp, %s", s.Name, formats, describeWatermark(s))
	}
	text := fmt.Sprintf("table %s: decode versions%s, keep %s", s.Name, formats, app.FormatDuration(s.Table.Keep))
	if a.Consistent > 0 {
		text += ", " + describeWatermark(s)
	}
	return text
}

func describeWatermark(s *app.Source) string {
	text := "delay " + status.SpellDelay(s)
	switch {
	case s.Idle == app.NeverIdle:
		return text + ", never idle"
	case s.Advance:
		return text + ", idle after " + app.FormatDuration(s.Idle) + ", then advance"
	}
	return text + ", idle after " + app.FormatDuration(s.Idle)
}

func describeStep(step *topology.Step) string { return step.Node.Operator.Describe(step.Node) }

// waitsForWatermark is false for a source whose rows are all answered as they are read.
func waitsForWatermark(plan *topology.Plan, source *app.Source) bool {
	for _, stage := range plan.Stages {
		for _, step := range stage.Steps {
			atOnce := step.Name == step.Stream.Name && step.Stream.RowByRow != nil && !step.Stream.RowByRow.Waits()
			if step.Timed() && !atOnce && slices.Contains(plan.SourcesOf(step), source) {
				return true
			}
		}
	}
	return false
}

func latencyOf(plan *topology.Plan, stage *topology.Stage) []string {
	waits := []string{"one commit, every " + app.FormatDuration(plan.App.CommitInterval)}
	for _, s := range stage.Sources {
		if s.Delay > 0 && waitsForWatermark(plan, s) {
			delay := app.FormatDuration(s.Delay)
			if s.AutoDelay != nil {
				delay = app.FormatDuration(s.AutoDelay.Min) + " to " + delay
			}
			waits = append(waits, fmt.Sprintf("%s of event time to what the watermark of %s closes", delay, s.Name))
		}
	}
	for _, step := range stage.Steps {
		if hold := step.Node.Time.Hold; hold > 0 {
			waits = append(
				waits,
				fmt.Sprintf("%s of event time to the watermark after %s", app.FormatDuration(hold), step.Name),
			)
		}
		if cut := step.Stream.Flow().Step; cut > 0 && step.Node.Sink() != nil {
			const words = "up to %s of event time to %s, for its cut"
			waits = append(waits, fmt.Sprintf(words, app.FormatDuration(cut), step.Stream.Name))
		}
		if table := step.Node.Time.Clock; table != nil {
			delay := app.FormatDuration(table.Delay)
			waits = append(waits, fmt.Sprintf("for a live row, a commit of %s and its delay of %s", table.Name, delay))
		}
	}
	return waits
}
