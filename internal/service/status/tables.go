package status

import (
	"fmt"

	"weir/app"
	"weir/changelog"
	"weir/eos"
	"weir/topology"
	"weir/watermark"
)

// Table is where one table stands.
type Table struct {
	Name       string           `json:"name"`
	Topic      string           `json:"topic"`
	Partitions []TablePartition `json:"partitions"`

	read Source
}

// TablePartition is where a table stands in one partition.
type TablePartition struct {
	Topic  string `json:"topic,omitempty"` // if the table has several
	Index  int32  `json:"partition"`
	Offset int64  `json:"offset"`
	Lag    int64  `json:"lag"`
	// Clock is a wall time at which it was read to its end. Only a table that a stream joins has one, until a flush.
	Clock string `json:"clock,omitempty"`
	// These are as in a source's partition, and only there under `consistent`.
	Watermark string `json:"watermark,omitempty"`
	Idle      bool   `json:"idle,omitempty"`
	Highest   string `json:"highest,omitempty"`
	Pace      Pace   `json:"pace,omitempty"`
}

// Wait says that the rows of a join wait for its table's clock to pass Until.
type Wait struct {
	Step  string `json:"step"`
	Table string `json:"table"`
	Until string `json:"until"`
	Why   string `json:"why"`
	// Advice is empty if nothing is needed.
	Advice string `json:"advice,omitempty"`

	pace Pace
}

// View is how far a view, or another stream of changing rows, is behind what has been read for it.
type View struct {
	Name       string `json:"name"`
	ShuffleLag int64  `json:"shuffle_lag"`
}

func describeTable(a *app.App, read Source) Table {
	described := Table{Name: read.Name, Topic: read.Topic}
	if a.Consistent > 0 {
		described.read = read
	}
	for _, p := range read.Partitions {
		partition := TablePartition{Topic: p.Topic, Index: p.Index, Offset: p.Offset, Lag: p.Lag}
		if p.clock != watermark.None && p.clock != watermark.End {
			partition.Clock = watermark.Format(p.clock)
		}
		if a.Consistent > 0 {
			partition.Watermark, partition.Highest = p.Watermark, p.Highest
			partition.Idle, partition.Pace = p.Idle, p.Pace
		}
		described.Partitions = append(described.Partitions, partition)
	}
	return described
}

// describeWait returns nil if no row waits in this join.
func describeWait(
	step *topology.Step,
	stage *topology.Stage,
	commits map[eos.Partition]changelog.Commit,
	table Source,
) *Wait {
	until := watermark.End
	for _, p := range eos.PartitionsOf(stage.Input, stage.Tasks) {
		if awaits := commits[p].Awaits; awaits != 0 {
			until = min(until, awaits)
		}
	}
	if until == watermark.End {
		return nil
	}
	wait := &Wait{Step: step.Name, Table: table.Name, Until: watermark.Format(until)}
	wait.Why = fmt.Sprintf(
		"the first goes on once the running app has read the table to its end after %s (its `time.delay` is %s)",
		wait.Until,
		app.FormatDuration(step.Stream.Join.Table.Delay),
	)
	for _, p := range table.Partitions {
		if p.Lag > 0 && p.clock <= until {
			why, advice := explainUnread(p)
			wait.Why += fmt.Sprintf(". Its partition %s is behind: %s", spellPartition(p.Topic, p.Index), why)
			wait.Advice = advice
			wait.pace = p.Pace
			break
		}
	}
	return wait
}

// describeViews returns the plain views, and the other streams whose changes wait for no watermark.
func describeViews(
	plan *topology.Plan,
	commits map[eos.Partition]changelog.Commit,
	ends map[eos.Partition]eos.End,
) (views, changing []View) {
	for _, s := range plan.App.Streams {
		view := View{Name: s.Name}
		for _, stage := range plan.Stages {
			if stage.Shuffled != nil && stage.Shuffled.Stream == s {
				view.ShuffleLag += lagOf(stage, commits, ends)
			}
		}
		if flow := s.Flow(); s.View != nil {
			views = append(views, view)
		} else if flow.Step == 0 && (flow.InputChanges || flow.Upserts) {
			changing = append(changing, view)
		}
	}
	return views, changing
}
