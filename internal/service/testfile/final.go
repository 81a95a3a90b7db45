package testfile

import (
	"maps"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
)

// finalResults returns, sorted, what must not depend on where commits fall among a topic's records.
// That leaves out the earlier revisions of a row, which come once for each commit, and their dead records.
func (c *Case) finalResults(a *app.App, topic string, messages []Message) []string {
	var results []string
	current := map[string]int{} // the place of each changing row's last record, by its identity
	lastNull := map[string]int{}
	for i, m := range messages {
		switch id, changes := identityOf(c.writers[topic], m); {
		case m.Value == nil:
			lastNull[m.kafkaKey()] = i
		case changes:
			current[id] = i
		case topic != a.DeadTopic() || !isDeadRevision(a, m):
			results = append(results, m.String())
		}
	}
	for _, i := range current {
		m, w := messages[i], writerOf(c.writers[topic], messages[i])
		if lastNull[m.kafkaKey()] <= i && !w.withdraws(m) {
			results = append(results, m.kafkaKey()+" "+strings.Join(plainMembers(w.rowIn(m), true), ","))
		}
	}
	slices.Sort(results)
	return results
}

// identityOf returns the identity of the row that a record changes, if it is of a stream of changing rows.
func identityOf(writers []writer, m Message) (id string, changes bool) {
	w := writerOf(writers, m)
	switch s := w.stream; {
	case s == nil:
		return "", false
	case !w.sharesKeys():
		return s.Name + " " + m.kafkaKey(), true
	case s.Window != nil && !s.Window.OnGrid(): // its end moves
		stable := slices.DeleteFunc(s.PaneColumns(), func(name string) bool { return name == app.WindowEnd })
		return s.Name + " " + m.fields().identity(stable), true
	default:
		return s.Name + " " + m.fields().identity(s.PaneColumns()), true
	}
}

// plainMembers lists a row's names, or its names and values, but for those that say which revision it is.
func plainMembers(object row.Value, withValues bool) (members []string) {
	if !isObject(object) {
		return nil
	}
	for name, raw := range jsonscan.Items(object.String()) {
		switch {
		case numbersRevisions(name):
		case withValues:
			members = append(members, name+":"+raw)
		default:
			members = append(members, name)
		}
	}
	return members
}

// isDeadRevision reports whether a dead record is of a row that other commits might have passed over.
func isDeadRevision(a *app.App, m Message) bool {
	dead := m.fields()
	name, _, _ := strings.Cut(dead["stream"].String(), ".")
	return slices.ContainsFunc(a.Streams, func(s *app.Stream) bool {
		flow := s.Flow()
		return s.Name == name && flow.Changes && (flow.InputChanges || flow.Upserts || dead["offset"].IsNull())
	})
}

// changedRecords compares two runs of a consistent app, in which no record may depend on where commits fall.
func (c *Case) changedRecords(once, often map[string][]Message) (differences []Difference) {
	for _, topic := range slices.Sorted(maps.Keys(c.expect)) {
		if len(c.writers[topic]) == 0 {
			continue
		}
		surplus := map[string]int{}
		for _, m := range once[topic] {
			surplus[m.String()]++
		}
		for _, m := range often[topic] {
			surplus[m.String()]--
		}
		d := Difference{Topic: topic, Missing: []string{}, Unexpected: []string{}}
		for _, record := range slices.Sorted(maps.Keys(surplus)) {
			d.Missing = append(d.Missing, slices.Repeat([]string{record}, max(surplus[record], 0))...)
			d.Unexpected = append(d.Unexpected, slices.Repeat([]string{record}, max(-surplus[record], 0))...)
		}
		if len(d.Missing)+len(d.Unexpected) > 0 {
			differences = append(differences, d)
		}
	}
	return differences
}
