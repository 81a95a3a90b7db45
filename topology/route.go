package topology

import (
	"errors"
	"slices"

	"weir/app"
	"weir/internal/lang/graph"
	"weir/internal/operator/output"
)

// Refusal is the kind of a late or dead record, as far as that decides where a replay lets it in.
type Refusal struct {
	Name  string // of the stream or source that refused it
	Topic string // of its record
	// After is empty for a source's, and for one that Weir wrote before it had replays.
	After output.Passage
	Late  bool
}

// Route says where a replay lets in the records of one Refusal.
type Route struct {
	Source *app.Source
	// Stage is where the rows that the step reads come out.
	Stage *Stage

	entry *graph.Node // nil for the readers of the source
	start *graph.Node // the entry, or else the source
	// The rows there are their records' own, unless they have columns, or are extended by an unnest or a `*`.
	columns  []string
	extended bool
	// joined says that the refused row has a right side, which the join will look up again.
	joined bool
}

// TakesRecords reports whether a record's bytes can stand for a row of the route.
func (r *Route) TakesRecords() bool { return len(r.columns) == 0 && !r.extended }

// Why a refusal has no route.
var (
	errUsed     = errors.New("they have counted in part, or are results, so a replay would count them twice")
	errChanging = errors.New("they are changing rows or a table's; write a corrected version to the topic")
	errPaired   = errors.New("they belong to a join of two streams, whose pairs a replay would repeat")
	errUntraced = errors.New("the app does not lead their topic to the stream in exactly one way")
	errUnshaped = errors.New("an earlier join or process made their rows, with no select after it")
	errUnmarked = errors.New("an earlier Weir wrote them, and did not say whether they have counted in part")
)

// RouteOf returns an error that says why such records cannot be replayed.
func (p *Plan) RouteOf(r Refusal) (*Route, error) {
	stage := p.StageOf(r.Topic)
	if stage == nil {
		return nil, errUntraced
	}
	if n := p.graph.Node(r.Name); n != nil && n.Source != nil {
		if n.Source.Table != nil {
			return nil, errChanging
		}
		if !slices.Contains(stage.Sources, n.Source) {
			return nil, errUntraced
		}
		return &Route{Source: n.Source, Stage: stage, start: n}, nil
	}
	entry, err := p.entryOf(r)
	if err != nil {
		return nil, err
	}
	sources := slices.DeleteFunc(entry.Sources(), func(n *graph.Node) bool {
		return !slices.Contains(stage.Sources, n.Source)
	})
	if len(sources) != 1 {
		return nil, errUntraced
	}
	route := &Route{Source: sources[0].Source, Stage: stage, entry: entry, start: entry}
	route.joined = r.After == output.AfterJoin && entry.Join != nil && !entry.Join.LeftOnly()
	return route, p.traceBack(route, sources[0])
}

// entryOf returns the first step that the row had not passed. A join with a table is passed again: it keeps
// nothing of a row, and the steps after it need the two sides apart.
func (p *Plan) entryOf(r Refusal) (*graph.Node, error) {
	steps := slices.DeleteFunc(slices.Clone(p.graph.Steps), func(n *graph.Node) bool { return n.Stream.Name != r.Name })
	if len(steps) == 0 {
		return nil, errUntraced
	}
	s := steps[0].Stream
	switch {
	case r.After == output.AfterUse:
		return nil, errUsed
	case s.Join != nil && s.Join.Table == nil && s.View == nil:
		return nil, errPaired
	case s.View != nil || s.Flow().InputChanges:
		return nil, errChanging
	case r.After == "" && r.Late && s.Window != nil && s.Window.OnGrid() && s.Window.Kind != app.Tumbling:
		return nil, errUnmarked
	}
	passed := map[string]bool{
		"dedup":  r.After != "" && r.After != output.AfterFrom,
		"unnest": r.After == output.AfterUnnest || r.After == output.AfterJoin,
	}
	return steps[slices.IndexFunc(steps, func(n *graph.Node) bool { return !passed[n.Key] })], nil
}

// traceBack follows a route's rows from its entry to their source, to find their shape and their stage.
func (p *Plan) traceBack(route *Route, source *graph.Node) error {
	placed := false
	var extensions []*graph.Node
	for n := route.entry; n != source; {
		inputs := slices.DeleteFunc(slices.Clone(n.Inputs[app.Left]), func(in *graph.Node) bool {
			return in != source && !slices.Contains(in.Sources(), source)
		})
		shaped := len(route.columns) > 0
		if len(inputs) == 0 || len(inputs) > 1 && !shaped {
			return errUntraced
		}
		n = inputs[0]
		switch {
		case n.Join != nil && n.Time.Clock == nil:
			return errPaired
		case shaped:
		case len(n.Columns) > 0:
			route.columns = extend(n.Columns, extensions)
		case n.Join != nil || n.Remade:
			return errUnshaped
		case len(n.Adds)+len(n.Drops) > 0:
			route.extended = true
			extensions = append(extensions, n)
		}
		if n.Keyed() && !placed {
			route.Stage, placed = p.homes[n.Name][0], true
		}
	}
	return nil
}

// extend returns the columns that some steps, the last first, make of others.
func extend(columns []string, steps []*graph.Node) []string {
	for _, n := range slices.Backward(steps) {
		columns = slices.DeleteFunc(
			slices.Clone(columns),
			func(name string) bool { return slices.Contains(n.Drops, name) },
		)
		for _, name := range n.Adds {
			if !slices.Contains(columns, name) {
				columns = append(columns, name)
			}
		}
	}
	return columns
}

// AddJournal gives the plan a journal, if none of its steps needs one. It must come before the first task is made.
func (p *Plan) AddJournal() Topic {
	name := p.App.JournalTopic()
	if p.TopicIndex(name) < 0 {
		p.addTopic(Topic{Name: name, Role: Journal, Partitions: 1})
	}
	return p.Topics[p.TopicIndex(name)]
}
