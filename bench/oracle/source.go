package oracle

import (
	"fmt"
	"math"

	"weir/app"
	"weir/internal/expr"
	"weir/internal/row"
)

// noWatermark is the watermark of a partition that has had no record. It closes nothing.
const noWatermark = math.MinInt64

// source turns records into stamped rows.
type source struct {
	outlet
	spec       *app.Source
	options    *Options
	expected   *Expected
	counts     *SourceCounts
	partitions []partition
	scope      scope
	timeFrom   expr.Func // nil for the Kafka timestamp
	timeFormat timeFormat

	// Reused from record to record.
	item   item
	record row.Record
	fields fields
}

type partition struct {
	nextOffset, watermark int64
}

func newSource(spec *app.Source, options *Options, e *Expected) *source {
	s := &source{
		spec: spec, options: options, expected: e, counts: &SourceCounts{}, fields: fields{},
		partitions: make([]partition, options.Partitions[spec.Topic]),
		timeFormat: timeFormat{unit: spec.TimeFormat.Unit, zone: spec.TimeFormat.Zone, layout: spec.TimeFormat.Layout},
	}
	for i := range s.partitions {
		s.partitions[i] = partition{nextOffset: math.MinInt64, watermark: noWatermark}
	}
	s.lineage = lineage{sources: []*source{s}, settled: math.MaxInt64}
	s.timeFrom = s.scope.compile(spec.TimeFrom)
	e.sourceCounts[spec.Name] = s.counts
	return s
}

func (s *source) read(r *Record) error {
	if r.Partition < 0 || int(r.Partition) >= len(s.partitions) {
		return fmt.Errorf("oracle: a record of %s is in partition %d of %d", r.Topic, r.Partition, len(s.partitions))
	}
	p := &s.partitions[r.Partition]
	if r.Offset < p.nextOffset {
		return fmt.Errorf("oracle: %s partition %d gave offset %d after %d", r.Topic, r.Partition, r.Offset, p.nextOffset-1)
	}
	p.nextOffset = r.Offset + 1
	s.counts.Read++
	if r.Value == nil {
		s.counts.Skipped++
		return nil
	}
	s.record = row.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers}
	s.item = item{Row: row.Row{Stamp: p.watermark, Key: r.Key, Record: &s.record, Topic: r.Topic, Partition: r.Partition}, fields: s.fields}
	it := &s.item
	if why := s.admit(it); why != accepted {
		s.counts.Dead++
		// Of these, only a record from the future has a time to place it by.
		s.expected.addNotice(why, "", it, !s.options.ranged() || why == reasonFuture && s.options.inRange(it.Time))
		return nil
	}
	it.judged = s.options.inRange(it.Time)
	p.watermark = max(p.watermark, it.Time-s.spec.Delay.Milliseconds())
	s.pass(it)
	return nil
}

// admit gives the item its fields and its time, or says why it is dead.
func (s *source) admit(it *item) reason {
	var why reason
	if it.Object, why = decodeObject(it.Record.Value, it.fields); why != accepted {
		return why
	}
	var ok bool
	if it.Time, ok = s.eventTime(it); !ok || it.Time < earliestTime || it.Time > latestTime {
		return reasonBadTime
	}
	if s.isFuture(it) {
		return reasonFuture
	}
	return accepted
}

func (s *source) eventTime(it *item) (int64, bool) {
	if s.timeFrom == nil {
		return it.Record.Timestamp, it.Record.Timestamp >= 0
	}
	v, err := s.timeFrom(s.scope.bind(it))
	if err != nil {
		return 0, false
	}
	return s.timeFormat.read(v)
}

func (s *source) isFuture(it *item) bool {
	o, earliestClock := s.options, it.Time-s.spec.MaxAhead.Milliseconds()
	return it.Record.Timestamp >= 0 && it.Record.Timestamp < earliestClock ||
		o.Now != 0 && o.Now < earliestClock ||
		o.RefusedByClock != nil && o.RefusedByClock(it.Topic, it.Partition, it.Record.Offset)
}
