package testfile

import (
	"maps"
	"slices"
)

// latest returns the last record for each value of a topic's `latest_by`, if that row is still current.
func (c *Case) latest(topic string, messages []Message) (kept []Message) {
	writers := c.writers[topic]
	last := map[string]int{}
	ended := map[string]int{} // by Kafka key, the place before which no record under it is current
	for i, m := range messages {
		w := writerOf(writers, m)
		// An upsert also ends a row with other values, as when another takes its rank.
		if m.Value == nil || len(writers) == 1 && w.stream != nil && w.stream.Flow().Upserts {
			ended[m.kafkaKey()] = i
		}
		if m.Value == nil {
			continue
		}
		named := m.fields()
		if w.isCDC {
			named = fieldsOf(w.rowIn(m))
			maps.Copy(named, m.fields())
		}
		last[named.identity(c.latestBy[topic])] = i
	}
	for _, i := range slices.Sorted(maps.Values(last)) {
		m, w := messages[i], writerOf(writers, messages[i])
		// A test that expects a withdrawal asks for the last records, and not for the current rows.
		isGone := w.withdraws(m) && !slices.ContainsFunc(c.expect[topic], w.isWithdrawal)
		if ended[m.kafkaKey()] <= i && !isGone {
			kept = append(kept, m)
		}
	}
	return kept
}
