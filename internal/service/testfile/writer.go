package testfile

import (
	"slices"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/clause"
)

// writer is an entry of the `to` of a stream of changing rows. The zero writer stands for one of events.
type writer struct {
	stream  *app.Stream
	isCDC   bool
	columns []string // but for those that say which revision a record is
}

// writersOf lists an app's writers by topic.
func writersOf(a *app.App) map[string][]writer {
	writers := map[string][]writer{}
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			if s.Flow().Changes {
				columns := slices.DeleteFunc(s.Columns(), numbersRevisions)
				writers[to.Topic] = append(writers[to.Topic], writer{stream: s, isCDC: to.CDC, columns: columns})
			}
		}
	}
	return writers
}

func numbersRevisions(name string) bool {
	return name == app.RevisionColumn || name == app.KindColumn || name == clause.AsOfColumn
}

// writerOf tells the streams that share a topic apart by their columns.
func writerOf(writers []writer, m Message) writer {
	for _, w := range writers {
		if len(w.columns) == 0 || m.isLine || slices.Equal(plainMembers(w.rowIn(m), false), w.columns) {
			return w
		}
	}
	return writer{}
}

// sharesKeys reports whether several current rows are written under one Kafka key.
func (w writer) sharesKeys() bool {
	s := w.stream
	return s != nil && s.Grouped() && !s.Flow().Upserts && (s.Window != nil || !s.WithdrawsByNull())
}

// rowIn returns the row that a record writes, or that a change event withdraws.
func (w writer) rowIn(m Message) row.Value {
	if m.Value == nil {
		return row.Null
	}
	value := row.FromJSON(row.View(m.Value))
	switch {
	case !w.isCDC:
		return value
	case value.Member("after").IsNull():
		return value.Member("before")
	}
	return value.Member("after")
}

// withdraws is for a record that has a value.
func (w writer) withdraws(m Message) bool { return w.isWithdrawal(row.FromJSON(row.View(m.Value))) }

func (w writer) isWithdrawal(value row.Value) bool {
	if w.isCDC {
		return value.Member("op").String() == "d"
	}
	return w.sharesKeys() && value.Member(app.KindColumn).String() == app.Withdrawn
}
