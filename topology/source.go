package topology

import (
	"errors"
	"fmt"

	"weir/app"
	"weir/changelog"
	"weir/internal/codec"
	"weir/internal/expr"
	"weir/internal/row"
	"weir/internal/timestamp"
	"weir/watermark"
)

const maxRecordBytes = 8 << 20

// source decodes and stamps the records of one source.
type source struct {
	*app.Source
	task      *Task
	counts    *changelog.Counts
	decoder   *codec.Decoder
	time      expr.Func
	maxAhead  int64
	watermark watermark.Source
	row       row.Row
	readers   []inlet
}

func (t *Task) newSource(spec *app.Source) *source {
	fields := &layout{open: true}
	s := &source{
		Source: spec, task: t, counts: t.countsOf(spec.Name),
		time: compile(spec.TimeFrom, fields.slot), maxAhead: spec.MaxAhead.Milliseconds(),
		watermark: watermark.Source{Delay: spec.Delay.Milliseconds(), Current: watermark.None},
		readers:   t.readersOf(spec.Name, fields),
	}
	s.decoder = codec.NewDecoder(fields.names)
	s.row = row.Row{Values: make([]row.Value, len(fields.names)), Topic: spec.Topic, Partition: t.partition}
	return s
}

func (s *source) read(record *row.Record) {
	s.counts.Read++
	if record.Value == nil {
		s.counts.Skipped++
		return
	}
	r := &s.row
	r.Record, r.Key = record, record.Key
	if why, err := s.decode(r); err != nil {
		s.counts.Dead++
		s.task.rejects.record(why, err, s.Name, r)
		return
	}
	r.Stamp = s.watermark.Stamp(r.Time)
	for _, reader := range s.readers {
		reader.push(r)
	}
}

func (s *source) decode(r *row.Row) (why reason, err error) {
	value, written := r.Record.Value, r.Record.Timestamp
	if len(value) > maxRecordBytes {
		return reasonTooLarge, fmt.Errorf("the value has %d bytes, and the limit is %d", len(value), maxRecordBytes)
	}
	if r.Object, err = s.decoder.Decode(value, r.Values); err != nil {
		if errors.Is(err, codec.ErrTooDeep) {
			return reasonTooLarge, err
		}
		return reasonMalformed, err
	}
	switch r.Time, err = s.eventTime(r); {
	case err != nil:
		return reasonBadTime, err
	case written >= 0 && r.Time-s.maxAhead > written:
		return reasonFuture, s.tooFarAhead(r.Time, "its Kafka timestamp", written)
	case r.Time-s.maxAhead > s.task.now:
		return reasonFuture, s.tooFarAhead(r.Time, "the wall clock", s.task.now)
	}
	return "", nil
}

func (s *source) eventTime(r *row.Row) (int64, error) {
	if s.time == nil {
		if r.Record.Timestamp < 0 {
			return 0, errors.New("the record has no Kafka timestamp; name a field in time.from")
		}
		return timestamp.Check(r.Record.Timestamp)
	}
	v, err := s.time(r)
	if err != nil {
		return 0, err
	}
	if v.IsNull() {
		return 0, fmt.Errorf("time.from (%s) is null or missing", s.TimeFrom)
	}
	return s.TimeFormat.Read(v)
}

func (s *source) tooFarAhead(time int64, what string, reference int64) error {
	return fmt.Errorf("its time %s is more than time.max_ahead (%s) after %s, %s", row.Time(time), s.MaxAhead, what, row.Time(reference))
}
