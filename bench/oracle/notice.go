package oracle

import "weir/internal/row"

// reason is a row's outcome, spelled as the late and dead topics spell it.
type reason string

const (
	accepted reason = ""
	filtered reason = "filtered"

	reasonLate       reason = "late"
	reasonMalformed  reason = "malformed"
	reasonBadTime    reason = "bad_time"
	reasonFuture     reason = "future"
	reasonExpression reason = "expression"
	reasonTooLarge   reason = "too_large"
)

// verdict is the outcome that a condition gives a row.
func verdict(held bool, err error) reason {
	switch {
	case err != nil:
		return reasonExpression
	case !held:
		return filtered
	}
	return accepted
}

// A notice is a record of the late or the dead topic, cut down to the members that are judged.
var (
	noticeColumns  = []string{"stream", "topic", "partition", "offset", "reason"}
	noticeIdentity = noticeColumns[:4]
)

// addNotice expects a late or dead record. The stream is empty for one that died at its source.
func (e *Expected) addNotice(why reason, stream string, it *item) {
	name, topic, partition, offset := row.Null, row.Null, row.Null, row.Null
	if stream != "" {
		name = row.Text(stream)
	}
	if it.Record != nil {
		topic, partition, offset = row.Text(it.Topic), row.Int(int64(it.Partition)), row.Int(it.Record.Offset)
	}
	m := message{topic: deadTopic, value: noticeJSON(name, topic, partition, offset, row.Text(string(why)))}
	if why == reasonLate {
		m.topic = lateTopic
	}
	e.add(m, it.standing())
}

// trimNotice cuts an engine's late or dead record down to a notice. It leaves alone what is no JSON object.
func trimNotice(value []byte) []byte {
	if !isObject(value) {
		return value
	}
	members := splitObject(nil, row.View(value))
	values := make([]row.Value, len(noticeColumns))
	for i, name := range noticeColumns {
		values[i] = jsonValue(members.get(name))
	}
	return noticeJSON(values...)
}

func noticeJSON(values ...row.Value) []byte {
	notice := item{Row: row.Row{Values: values}, names: noticeColumns}
	return notice.appendJSON(make([]byte, 0, 128))
}
