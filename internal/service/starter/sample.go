// Package starter writes a first app and its test from a sample of a topic, for `weir init`.
package starter

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/kafka"
	"weir/internal/operator/source"
	"weir/internal/service/topicio"
)

// mostSampleBytes bounds the records of a sample, and also its rows.
const mostSampleBytes = 64 << 20

// sample is a topic's latest records, and the source that reads them.
type sample struct {
	source  app.Source
	records []sampled // with a value; in order within each partition
	rows    []sampled // those that have a row
	// unread is how many records the format does not fit.
	unread    int
	hasHeader bool // a CSV file's first line is among the records
}

type sampled struct {
	row.Record
	partition int32
	object    string
	// time is the one that it has without time.from.
	time int64
}

var errEnough = errors.New("the sample is large enough")

func takeSample(ctx context.Context, cluster *kafka.Cluster, topic *topicio.Topic, count int) (*sample, error) {
	s := &sample{}
	bytes := 0
	keep := func(partition int32, r row.Record) error {
		if r.Value == nil {
			return nil
		}
		s.records = append(s.records, sampled{Record: r, partition: partition, time: r.Timestamp})
		bytes += len(r.Key) + len(r.Value)
		for _, h := range r.Headers {
			bytes += len(h.Name) + len(h.Value)
		}
		if bytes > mostSampleBytes {
			return errEnough
		}
		return nil
	}
	err := cluster.Browse(ctx, kafka.Selection{Topic: topic.Source.Topic, Last: &count}, kafka.Visitor{Record: keep})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return s, s.chooseFormat(ctx, topic)
}

// decode reads the rows by the source as it now stands. It fails if there should be some, and are none.
func (s *sample) decode(ctx context.Context, topic *topicio.Topic) error {
	unpacker := source.NewUnpacker(&s.source)
	s.rows, s.unread = nil, 0
	var fault error
	for i, bytes := 0, 0; i < len(s.records) && bytes <= mostSampleBytes; i++ {
		r := s.records[i]
		known, err := topic.Schemas(ctx, s.source.Encoding, schema.ValueOf, &r.Record)
		if err != nil {
			return err
		}
		object, err := unpacker.Row(&r.Record, known)
		if err == nil && object != "" && s.source.CDC {
			r.time, err = unpacker.ChangeTime(&r.Record)
		}
		switch {
		case err != nil:
			s.unread++
			fault = err
		case object != "":
			r.object = strings.Clone(object)
			s.rows = append(s.rows, r)
			bytes += len(object)
		}
	}
	if len(s.rows) == 0 && fault != nil {
		return fmt.Errorf("no record of %s can be read: %w", topic.Source.Topic, fault)
	}
	return nil
}
