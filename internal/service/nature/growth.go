package nature

import (
	"cmp"
	"slices"

	"weir/app"
	"weir/internal/lang/expr"
)

// Growth is one way in which a stream's state has no bound.
type Growth struct {
	With string `json:"with"`
	// Bound says what would give it one.
	Bound string `json:"bound"`
}

// sizes follows an app's streams in order.
type sizes struct {
	// rows has, for each source, table and stream, what its current rows grow with. All events count as current.
	rows     map[string][]Growth
	changing map[string]bool
}

func newSizes(a *app.App) *sizes {
	z := &sizes{rows: map[string][]Growth{}, changing: map[string]bool{}}
	for _, s := range a.Sources {
		if s.Table != nil {
			z.changing[s.Name] = true
			z.rows[s.Name] = []Growth{{"the rows of the table " + s.Name, "delete those that are no longer needed"}}
		}
	}
	return z
}

// add returns what the state of the next stream grows with.
func (z *sizes) add(s *app.Stream) (state []Growth) {
	flow := s.Flow()
	var rows []Growth
	for _, name := range s.From {
		rows = union(rows, z.rowsOf(name, s))
		if s.View != nil || slices.Contains(flow.Tables, name) {
			state = union(state, z.rows[name])
		}
	}
	switch j := s.Join; {
	case j == nil:
	case flow.KeepsBoth:
		right := z.rowsOf(j.With, s)
		state = union(state, rows, right)
		if !j.LeftOnly() {
			rows = union(rows, right)
		}
	case j.Table != nil:
		state = union(state, z.rows[j.With])
	}
	if s.Grouped() {
		var kept []Growth
		rows, kept = grouped(s, rows)
		state = union(state, kept)
	}
	if s.RowByRow != nil {
		state = union(state, rowByRow(s))
	}
	if flow.RanksChanges {
		var kept []Growth
		rows, kept = ranked(s, rows)
		state = union(state, kept)
	}
	if flow.Upserts {
		state = union(state, rows)
	}
	z.rows[s.Name], z.changing[s.Name] = rows, flow.Changes
	return state
}

// rowsOf words the growth of events for the stream that reads them, as only it could bound what it keeps.
func (z *sizes) rowsOf(input string, reader *app.Stream) []Growth {
	if z.changing[input] {
		return z.rows[input]
	}
	bound := "reduce them first, by a running aggregate with `expire`"
	switch flow := reader.Flow(); {
	case !flow.KeepsBoth || flow.LeftChanges:
	case flow.RightTable:
		bound = "remove `as_of: false`"
	case !flow.RightChanges:
		bound = "give `before` and `after` durations"
	}
	return []Growth{{"every event of " + input, bound}}
}

// grouped takes what the input rows of an aggregate grow with, and returns that of its own rows and of its state.
func grouped(s *app.Stream, input []Growth) (rows, state []Growth) {
	hasGroups := len(s.GroupBy) > 0
	switch {
	case s.Window != nil:
		if s.Window.Kind == app.Count && hasGroups {
			state = []Growth{{"the groups that have an unfinished run", "use a window of time"}}
		}
		// A window forgets a pane that can no longer change, but for its readers the pane stays a current row.
		const bound = "write the panes as they are, or roll them up"
		return []Growth{{"the panes of " + s.Name + ", which are never withdrawn", bound}}, state
	case s.Flow().InputChanges:
		if hasGroups {
			rows = input // a group has at least one row
		}
		if hasGroups || slices.ContainsFunc(s.Aggregates, keepsChangingValues) {
			state = input
		}
		return rows, state
	case hasGroups && s.Expire == 0:
		rows = []Growth{{"the groups of " + s.Name, "let quiet groups go with `expire` there"}}
	}
	state = rows
	for _, call := range s.Aggregates {
		if growth, grows := growthOf(call); grows {
			state = union(state, []Growth{growth})
		}
	}
	return rows, state
}

// rowByRow returns what the state of an over, a match or a process grows with.
func rowByRow(s *app.Stream) (state []Growth) {
	spec := s.RowByRow
	keys := "the values of `per` in " + s.Name
	if spec.Process != nil && len(spec.Per) > 0 {
		return []Growth{{keys + ", if the code keeps their state", "return None when a key is done, as from a timer"}}
	}
	over := spec.Over
	if over == nil {
		return nil
	}
	if len(spec.Per) > 0 && over.Expire == 0 && (over.Last == 0 || over.Reach > 0 || over.Numbers) {
		state = []Growth{{keys, "let quiet keys go with `expire`"}}
	}
	for _, call := range over.Aggregates {
		if growth, grows := growthOf(call); grows && over.Last == 0 && over.Rows == 0 {
			state = union(state, []Growth{{growth.With, "give over a frame, with `last` or `rows`"}})
		}
	}
	return state
}

// growthOf is for an aggregate of events in a group that keeps getting them.
func growthOf(call *expr.Node) (_ Growth, grows bool) {
	const window = "use a window"
	switch {
	case call.Distinct:
		return Growth{"the values of count(distinct)", "use approx_count_distinct, or a window"}, true
	case call.Name == "median" || call.Name == "percentile":
		return Growth{"the distinct values of " + call.Name, "use approx_percentile, or a window"}, true
	case slices.Contains([]string{"collect_set", "histogram", "top_values"}, call.Name):
		return Growth{"the distinct values of " + call.Name, window}, true
	case call.Name == "collect" || call.Name == "string_agg":
		return Growth{"the values of " + call.Name, window}, true
	}
	return Growth{}, false
}

// keepsChangingValues reports whether an aggregate needs its values to take one back.
func keepsChangingValues(call *expr.Node) bool {
	_, grows := growthOf(call)
	return grows || slices.Contains([]string{"min", "max", "first", "last", "min_by", "max_by"}, call.Name)
}

// ranked is grouped for a top that keeps the current first rows.
func ranked(s *app.Stream, input []Growth) (rows, state []Growth) {
	if !s.Grouped() && !s.Flow().InputChanges {
		if len(s.Top.Per) > 0 {
			rows = []Growth{{"the values of `per` in " + s.Name, "rank a running aggregate that has `expire`"}}
		}
		return rows, rows
	}
	// Any row may come to be among the first.
	if len(s.Top.Per) > 0 || s.Window != nil {
		rows = input
	}
	return rows, input
}

// union keeps one growth for each cause, so that a chain of streams cannot multiply them.
func union(lists ...[]Growth) (all []Growth) {
	seen := map[string]bool{}
	for _, g := range slices.Concat(lists...) {
		if !seen[g.With] {
			seen[g.With] = true
			all = append(all, g)
		}
	}
	return all
}

// boundsInQueries has the ways out that differ for a stream which comes from sql.
var boundsInQueries = map[string]string{
	"remove `as_of: false`":                        "join it FOR SYSTEM_TIME AS OF the event's time",
	"give `before` and `after` durations":          "bound the times in ON, as in b._time BETWEEN a._time AND a._time + INTERVAL '1' HOUR",
	"write the panes as they are, or roll them up": "write the window with the keys `window` and `group_by`, and its panes as they are",
}

func forQuery(grows []Growth) []Growth {
	grows = slices.Clone(grows)
	for i, g := range grows {
		grows[i].Bound = cmp.Or(boundsInQueries[g.Bound], g.Bound)
	}
	return grows
}
