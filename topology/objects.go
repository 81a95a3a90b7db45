package topology

import (
	"fmt"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/operator/source"
)

// A row that has gone through a shuffle, or was decoded straight from Avro or Protobuf, has only the fields in use.
// Two rare things need the others: the row turns out dead, or an edit begins to use one. Then its record is read again.

// rereadEffort stands for a request to the broker.
const rereadEffort = operator.TurnEffort / 64

// objects has readers that decode no field, by source.
type objects map[*app.Source]*source.Reader

// prunes is false for a compacted topic, which may lose a record at any time, and for a replayed row,
// which may differ from its record.
func (t *Task) prunes(topic string) bool {
	return t.rereads() && !t.replaying && !t.plan.Limits[topic].Compacted
}

func (t *Task) rereads() bool { return t.input.Reread != nil }

// objectOf returns the whole JSON object of a source's row.
func (t *Task) objectOf(s *app.Source, r *row.Row) (object string, err error) {
	record, schemas := r.Record, t.input.Schemas
	if record.Value == nil && t.input.Reread != nil {
		t.shared.Effort += rereadEffort
		record, schemas, err = t.input.Reread(r.Topic, r.Partition, r.Record.Offset)
	}
	if err == nil &&
		(record == nil || record.Value == nil || record.Timestamp != r.Record.Timestamp) { // or of a later topic
		err = layout.ErrGone
	}
	if err == nil {
		t.shared.Meet(len(record.Value))
		object, err = t.bareReader(s).Object(record, schemas)
		if err != nil { // it could be read once, so the source has been edited since
			err = fmt.Errorf("%w, or the source's format has changed: %w", layout.ErrGone, err)
		}
	}
	if err != nil {
		where := fmt.Sprintf("offset %d of %s partition %d", r.Record.Offset, r.Topic, r.Partition)
		return "", row.Fault{Err: fmt.Errorf("reading %s again: %w", where, err)}
	}
	return object, nil
}

func (t *Task) bareReader(s *app.Source) *source.Reader {
	if t.objects[s] == nil {
		t.objects[s] = source.NewReader(t.shared, s, t.plan.readsEncoded(s))
		t.objects[s].Bind(s.Topic, t.partition)
	}
	return t.objects[s]
}
