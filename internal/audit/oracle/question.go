package oracle

import (
	"fmt"
	"slices"

	"weir/app"
	"weir/internal/data/row"
)

// Question asks for the records behind one group's panes. Records from a Cut's Due on count as not yet read.
type Question struct {
	Stream string
	// Group has the text of each column of group_by or per. It matches any value that is spelled so, and for a
	// number, time or object any that is equal to it.
	Group []string
	// Key, if set, asks instead for the current rows of a changing stream that have this key, as `text` writes it.
	Key *string
	// Time is an event time that the panes hold. A running aggregate needs none.
	Time int64
	// MaxPanes and MaxRecords bound the panes, and each of their lists.
	MaxPanes, MaxRecords int
}

// Answer is the panes that a Question asked for, and those that only missed records would have made.
type Answer struct {
	Panes []TracedPane
	// MorePanes says that MaxPanes left some out.
	MorePanes bool
	// Timeless counts the records that died at a source with no event time, and so are in no list.
	Timeless int64
}

// TracedPane is one pane, or a running aggregate's row, with its records.
type TracedPane struct {
	// Start and End mean nothing for a running aggregate.
	Start, End int64
	Closed     bool
	// Result is the JSON that its rows give, cut short if it is long. If there is none, Withheld says why.
	Result, Withheld string
	trail
	// missedFrom is the earliest time at which a stopped row missed the result of an over, a match or a process.
	missedFrom int64
}

// inquiry is a Question that is being answered.
type inquiry struct {
	*Question
	Answer
	// concerns names the stream and all that is upstream of it.
	concerns map[string]bool
	// groups holds the stream's groups that match. Stopped rows whose group cannot be computed wait
	// in ungrouped, as they may have missed any of them.
	groups    []string
	ungrouped tape
}

func newInquiry(a *app.App, q *Question, scratch *store) (*inquiry, error) {
	i := slices.IndexFunc(a.Streams, func(s *app.Stream) bool { return s.Name == q.Stream })
	if q.Key != nil && (i < 0 || !a.Streams[i].Flow().Changes) {
		return nil, fmt.Errorf("oracle: the app has no stream %s of changing rows", q.Stream)
	}
	if q.Key == nil && (i < 0 || !hasGroupsOf(a.Streams[i], len(q.Group))) {
		return nil, fmt.Errorf("oracle: the app has no stream %s that aggregates by %d columns", q.Stream, len(q.Group))
	}
	concerns := map[string]bool{q.Stream: true}
	for _, s := range slices.Backward(a.Streams) {
		for _, name := range s.From {
			concerns[name] = concerns[name] || concerns[s.Name]
		}
		if s.Join != nil && concerns[s.Name] {
			concerns[s.Join.With] = true
		}
	}
	return &inquiry{Question: q, concerns: concerns, ungrouped: tape{store: scratch}}, nil
}

func hasGroupsOf(s *app.Stream, columns int) bool {
	if s.RowByRow != nil {
		return len(s.RowByRow.Per) == columns
	}
	return s.Grouped() && len(s.GroupBy) == columns
}

// Answer returns the answer to Options.Question.
func (e *Expected) Answer() Answer {
	if e.inquiry == nil {
		return Answer{}
	}
	return e.inquiry.Answer
}

// matches reports whether a group is the one asked for, as far as it is known.
func (q *inquiry) matches(group []row.Value) bool {
	return slices.EqualFunc(group, q.Group, func(v row.Value, text string) bool {
		switch v.Kind() {
		case kindUnknown:
			return true
		case row.KindNumber:
			number, ok := row.ParseNumber(text)
			return ok && row.Order(v, number) == 0
		case row.KindTime:
			ms, ok := timeFormat{}.read(row.Text(text))
			return ok && ms == v.Millis()
		case row.KindJSON:
			return v.String() == text || isObject([]byte(text)) && row.Order(v, row.FromJSON(text)) == 0
		default:
			return v.String() == text
		}
	})
}

func (q *inquiry) asksForPanesOf(s *app.Stream) bool { return q.Key == nil && s.Name == q.Stream }

// wants reports whether a stream's window is on the way to the answer.
func (q *inquiry) wants(s *stream, f frame) bool {
	if !q.asksForPanesOf(s.spec) {
		return true
	}
	if !s.spec.Running() && (q.Time < f.start || q.Time > f.time) {
		return false
	}
	return s.spec.Top != nil || q.hasRoom() // any pane may outrank one that is asked for
}

// hasRoom reports whether the answer can take one more pane, and notes it if not.
func (q *inquiry) hasRoom() bool {
	q.MorePanes = len(q.Panes) >= q.MaxPanes
	return !q.MorePanes
}

// join adds a trail to one that the caller owns, which it makes if that is nil.
func (q *inquiry) join(owned, more *trail) *trail {
	if owned == nil {
		owned = &trail{}
	}
	for i, list := range owned.lists() {
		list.add(*more.lists()[i], q.MaxRecords)
	}
	return owned
}
