package audit

import (
	"context"
	"fmt"
	"slices"

	"weir/app"
	"weir/internal/audit/oracle"
	"weir/internal/data/row"
	"weir/internal/operator"
	"weir/topology"
)

// Explanation lists the input records behind the panes of one group that hold one time.
type Explanation struct {
	App    string            `json:"app"`
	Stream string            `json:"stream"`
	Group  map[string]string `json:"group"`
	Time   string            `json:"time,omitempty"` // empty for a running aggregate
	// Key is set if the question is about the current rows with a key. Each is then one of Panes.
	Key   *string         `json:"key,omitempty"`
	Panes []ExplainedPane `json:"panes"`
	// MorePanes says that the limit left some out.
	MorePanes bool     `json:"more_panes"`
	Notes     []string `json:"notes"`

	spec *app.Stream
}

// ExplainedPane is a pane, or a running aggregate's row, which has no bounds and never closes. It is also a result of
// an over, a match or a process, whose bounds are the times of the first row of a match and of the result.
type ExplainedPane struct {
	Start  string `json:"window_start,omitempty"`
	End    string `json:"window_end,omitempty"`
	Closed bool   `json:"closed"`
	// Result is the recomputed JSON, cut short if it is long. If there is none, Withheld says why.
	Result       string     `json:"result,omitempty"`
	Withheld     string     `json:"withheld,omitempty"`
	In           RecordList `json:"in"`
	Undetermined RecordList `json:"undetermined"`
	Missed       RecordList `json:"missed"`
}

// RecordList counts some input records, and lists the earliest.
type RecordList struct {
	Count   int64          `json:"count"`
	Records []ListedRecord `json:"records"`
}

// ListedRecord is an oracle.Trace with its times spelled out.
type ListedRecord struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Time      string `json:"time"`
	Reason    string `json:"reason,omitempty"`
	At        string `json:"at,omitempty"`
	Stamp     string `json:"stamp,omitempty"`
	Detail    string `json:"detail,omitempty"`
}

// Explain answers from the input topics, as of the app's committed position. It changes nothing.
func (au Auditor) Explain(ctx context.Context, a *app.App, q oracle.Question) (*Explanation, error) {
	plan, _, err := au.Cluster.Plan(ctx, a)
	if err != nil {
		return nil, err
	}
	c := &cut{plan: plan}
	c.after, err = au.lastCommits(ctx, plan)
	if err != nil {
		return nil, err
	}
	c.before = c.after
	options, _, err := au.replayOptions(ctx, c)
	if err != nil {
		return nil, err
	}
	options.Question = &q
	var input Ranges
	var expected *oracle.Expected
	err = au.readRetained(ctx, topicsWith(plan, topology.Input), func(present Ranges) (err error) {
		input = present
		expected, err = au.expect(ctx, a, input, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer expected.Close()
	e := newExplanation(a, q, expected.Answer())
	e.Notes = append(e.Notes, c.caveats(input)...)
	return e, nil
}

// caveats says why the input may not show what the app saw.
func (c *cut) caveats(input Ranges) (notes []string) {
	if obstacle := c.obstacle(input); obstacle != "" {
		notes = append(notes, "This may not be what the app did, as "+obstacle+".")
	}
	if edit := c.seam(); edit.clock != 0 {
		notes = append(
			notes,
			"The app was edited at "+row.Time(edit.clock).
				String()+
				". Records that it had read by then are shown as this file would treat them.",
		)
	}
	for p, extent := range input {
		if extent.Start > c.firstStart(p) && c.read(p) > 0 {
			notes = append(
				notes,
				fmt.Sprintf(
					"%s now begins at offset %d. Records before it are not listed, and make none late or a duplicate.",
					p,
					extent.Start,
				),
			)
		}
	}
	slices.Sort(notes)
	return notes
}

// ExplainRecords answers from the records that feed gives to its argument. They are on one
// partition of each topic, and every window is closed after them.
func ExplainRecords(a *app.App, q oracle.Question, feed func(func(*oracle.Record) error) error) (*Explanation, error) {
	options := oracle.Options{Partitions: map[string]int{}, Flushed: true, Question: &q}
	for _, s := range a.Sources {
		for _, topic := range s.TopicsIn(nil) {
			options.Partitions[topic] = 1
		}
	}
	tracing, err := oracle.New(a, options)
	if err != nil {
		return nil, err
	}
	defer tracing.Close()
	if err := feed(tracing.Input); err != nil {
		return nil, err
	}
	expected, err := tracing.Finish()
	if err != nil {
		return nil, err
	}
	defer expected.Close()
	return newExplanation(a, q, expected.Answer()), nil
}

func newExplanation(a *app.App, q oracle.Question, answer oracle.Answer) *Explanation {
	spec := a.Streams[slices.IndexFunc(a.Streams, func(s *app.Stream) bool { return s.Name == q.Stream })]
	e := &Explanation{
		App:       a.Name,
		Stream:    q.Stream,
		Key:       q.Key,
		Group:     map[string]string{},
		Panes:     []ExplainedPane{},
		MorePanes: answer.MorePanes,
		Notes:     []string{},
		spec:      spec,
	}
	for i, value := range q.Group {
		e.Group[GroupNames(spec)[i]] = value
	}
	hasBounds := q.Key == nil && !spec.Running()
	for _, p := range answer.Panes {
		pane := ExplainedPane{
			Closed: p.Closed, Result: p.Result, Withheld: p.Withheld,
			In: listOf(p.In), Undetermined: listOf(p.Undetermined), Missed: listOf(p.Missed),
		}
		if hasBounds {
			pane.Start = spellTime(p.Start)
			pane.End = spellTime(p.End)
		}
		e.Panes = append(e.Panes, pane)
	}
	if hasBounds {
		e.Time = spellTime(q.Time)
	}
	if slices.ContainsFunc(e.Panes, func(p ExplainedPane) bool { return p.Undetermined.Count > 0 }) {
		e.Notes = append(
			e.Notes,
			"Timing decides which undetermined records a dedup passed, or which version a row met. The result shown is that of one order of arrival.",
		)
	}
	if a.Consistent > 0 && spec.Flow().Changes {
		e.Notes = append(
			e.Notes,
			"The result is that of all the input that was read. Its cut may not be published yet.",
		)
	}
	if answer.Timeless > 0 {
		e.Notes = append(
			e.Notes,
			fmt.Sprintf(
				"Records that are dead at their source and have no event time are in no list: %d. See the topic %s.",
				answer.Timeless,
				a.DeadTopic(),
			),
		)
	}
	return e
}

// GroupNames names the columns of a stream's group_by, or the parts of its per.
func GroupNames(s *app.Stream) []string {
	if s.RowByRow == nil {
		return s.PaneColumns()[:len(s.GroupBy)]
	}
	names := operator.PerNames(s)
	for i, name := range names {
		if slices.Contains(names[:i], name) { // as of from.id and to.id
			names[i] = fmt.Sprint("part ", i+1)
		}
	}
	return names
}

func listOf(traces oracle.Traces) RecordList {
	list := RecordList{Count: traces.Count, Records: []ListedRecord{}}
	for _, t := range traces.Records {
		r := ListedRecord{
			Topic:     t.Topic,
			Partition: t.Partition,
			Offset:    t.Offset,
			Time:      spellTime(t.Time),
			Reason:    t.Reason,
			At:        t.At,
			Detail:    t.Detail,
		}
		if t.Stamp != nil {
			r.Stamp = spellTime(*t.Stamp)
		}
		list.Records = append(list.Records, r)
	}
	return list
}

func spellTime(ms int64) string { return row.Time(ms).String() }
