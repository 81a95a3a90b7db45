// Package app turns an app file into a validated App, or into every mistake in it.
package app

import (
	"fmt"
	"strings"
	"time"

	"weir/internal/expr"
	"weir/internal/suggest"
	"weir/internal/timestamp"
)

// App is a validated app file.
type App struct {
	Name           string
	Brokers        []string
	CommitInterval time.Duration
	Parallelism    int // 0 if the file leaves it to the sources
	Sources        []*Source
	Streams        []*Stream // each after the streams that it reads
	Warnings       []string
}

// LateTopic is where late records go.
func (a *App) LateTopic() string { return a.Name + ".late" }

// DeadTopic is where dead records go.
func (a *App) DeadTopic() string { return a.Name + ".dead" }

// ShuffleTopic carries a stream's rows to the tasks that hold their groups.
func (a *App) ShuffleTopic(stream string) string { return a.Name + ".shuffle." + stream }

// ChangelogTopic holds the state of a stage, which is named after its stream, or "topic." and its input.
func (a *App) ChangelogTopic(stage string) string { return a.Name + ".changelog." + stage }

// HoldsStateIn reports whether a topic has the name of one of the app's shuffles or changelogs.
func (a *App) HoldsStateIn(topic string) bool {
	shuffled, isShuffle := strings.CutPrefix(topic, a.ShuffleTopic(""))
	stage, isChangelog := strings.CutPrefix(topic, a.ChangelogTopic(""))
	return isShuffle && streamName.MatchString(shuffled) || isChangelog && (streamName.MatchString(stage) || strings.HasPrefix(stage, "topic."))
}

// Source is an input topic of JSON records.
type Source struct {
	Name, Topic   string
	PartitionedBy []*expr.Node
	TimeFrom      *expr.Node // nil for the Kafka timestamp
	TimeFormat    timestamp.Format
	Delay         time.Duration
	MaxAhead      time.Duration
}

// Stream is one SELECT.
type Stream struct {
	Name    string
	From    []string
	Where   *expr.Node
	Window  *Window
	GroupBy []Column
	// Select is empty if rows go on whole. In a windowed stream it is written over the group
	// columns, the window's bounds and Aggregates.
	Select []Column
	// Having is written over the stream's own columns, and in a windowed stream also over what Select is.
	Having     *expr.Node
	Aggregates []*expr.Node // those in Select and Having, each once
	DropLate   bool
	To         *Sink
}

// The columns that a pane has between its group's and its select's.
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
)

// Columns names the stream's output columns in order. It is empty if rows go on whole.
func (s *Stream) Columns() []string {
	var names []string
	for _, c := range s.GroupBy {
		names = append(names, c.Name)
	}
	if s.Window != nil {
		names = append(names, WindowStart, WindowEnd)
	}
	for _, c := range s.Select {
		names = append(names, c.Name)
	}
	return names
}

// Column is a named expression.
type Column struct {
	Name string
	Expr *expr.Node
}

// Window describes windows of one size that start at Offset and at every multiple of Every
// from there. A tumbling window has Every equal to Size.
type Window struct {
	Size, Every, Offset time.Duration
}

// Sink is an output topic.
type Sink struct {
	Topic      string
	Key        []string // columns; empty for the default key
	Partitions int      // for creating the topic; 0 for the default
}

// Source returns the source with this name.
func (a *App) Source(name string) (*Source, error) {
	var names []string
	for _, s := range a.Sources {
		if names = append(names, s.Name); s.Name == name {
			return s, nil
		}
	}
	return nil, fmt.Errorf("the app has no source %q; %s", name, suggest.Fix(name, names))
}
