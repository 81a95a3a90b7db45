package oracle

import (
	"slices"

	"weir/internal/data/row"
)

// expired is for a record from before its group's last gap, or whose group has been withdrawn.
const expired reason = "expired"

// keyAnswer finds the current rows that have a Question's key, and the stopped ones that would have had it.
type keyAnswer struct {
	*stream
	rows []*held
	// missed has the trails of the stopped rows, and is nil if there is none.
	missed *trail
}

func (a *keyAnswer) take(c choice) {
	it, q := c.rows[0], a.expected.inquiry
	switch {
	case !a.hasKey(it, *q.Key):
	case it.absent:
		a.missed = q.join(a.missed, it.trail)
	default:
		a.rows = append(a.rows, &held{item: a.expected.readItem(appendItem(nil, it))})
		if len(a.rows) > 2*q.MaxPanes {
			a.keepFirst()
		}
	}
}

// hasKey goes by the key as `text` would write it, in which a null key is spelled null.
func (a *keyAnswer) hasKey(it *item, text string) bool {
	columns := it.identity
	if a.spec.To != nil && len(a.spec.To.Key) > 0 && a.spec.View == nil {
		columns, _ = evaluate(nil, a.sinks[0].key, a.sinks[0].scope.bind(it))
	}
	if slices.ContainsFunc(columns, isUnknown) {
		return false
	}
	if key := kafkaKey(columns); key != nil {
		return string(key) == text
	}
	return text == row.Null.String()
}

func (a *keyAnswer) keepFirst() {
	q := a.expected.inquiry
	slices.SortStableFunc(a.rows, compareByColumns)
	q.MorePanes = q.MorePanes || len(a.rows) > q.MaxPanes
	a.rows = a.rows[:min(len(a.rows), q.MaxPanes)]
}

// finish gives the row that is written first.
func (a *keyAnswer) finish() error {
	q := a.expected.inquiry
	a.keepFirst()
	for _, h := range a.rows {
		pane := TracedPane{trail: *q.join(nil, h.trail)}
		pane.conclude(h.item, outcome{})
		q.Panes = append(q.Panes, pane)
	}
	if a.missed != nil && len(q.Panes) == 0 {
		q.Panes = append(q.Panes, TracedPane{Withheld: "no current row has this key"})
	}
	if a.missed != nil {
		q.join(&q.Panes[0].trail, a.missed)
	}
	for i := range q.Panes {
		for _, list := range q.Panes[i].lists() {
			list.trim(q.MaxRecords)
		}
	}
	return nil
}

// traceAlone passes on a left row that the join does not give, to show what it missed.
func (j *changingJoin) traceAlone(left *item, why reason) {
	it := j.traced(j.joinedRow(left, nil), outcome{reason: why})
	j.joined.pass(j.alive(it, always, false))
}

// expiredRun returns empty contents that all the rows so far have missed.
func (f *expiryFolder) expiredRun() *contents {
	p := f.newContents()
	if q := f.expected.inquiry; q != nil && f.run != nil {
		p.trail = f.run.trail.stopped(f.spec.Name, outcome{reason: expired}, 0, q.MaxRecords)
	}
	return p
}
