package topicio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/kafka"
	"weir/internal/service/local"
	"weir/internal/service/testfile"
)

// Sending is a run of `weir send`.
type Sending struct {
	*Topic
	Cluster *kafka.Cluster
	// Raw takes each line for a value as it is.
	Raw bool
	// Create allows the topic to be missing. With 0 Partitions it gets as many as the records name.
	Create               bool
	Partitions, Replicas int
	// Tell is given what the user should know.
	Tell func(string)

	encoder *Encoder
	intake  kafka.Intake
}

// Send returns how many records Kafka has confirmed.
// It writes nothing of a file, or of a pipe that ends soon, unless all of it is sound.
func (s *Sending) Send(ctx context.Context, input io.Reader) (written int64, err error) {
	name := s.Source.Topic
	existing, err := s.Cluster.TopicPartitions(ctx, name, "Write")
	if err != nil {
		return 0, err
	}
	if existing == 0 && !s.Create {
		return 0, s.Cluster.NoTopic(ctx, name, "add --create, or check its name")
	}
	if existing > 0 && s.Partitions > 0 && s.Partitions != existing {
		s.Tell(fmt.Sprintf("warning: %s exists with %d partitions, so --partitions has no effect", name, existing))
	}
	s.Partitions = cmp.Or(existing, s.Partitions)
	s.intake = s.Cluster.IntakeOf(ctx, name)
	if s.encoder, err = s.NewEncoder(ctx); err != nil {
		return 0, err
	}

	ahead, err := lookAhead(ctx, input)
	if err != nil {
		return 0, err
	}
	needed := 1
	err = s.read(ctx, ahead.seen, func(in testfile.Input) error {
		needed = max(needed, int(in.Partition)+1)
		return nil
	})
	if err != nil && ahead.isAll { // otherwise its last record may just be cut short
		return 0, err
	}
	if existing == 0 {
		s.Partitions, err = s.Cluster.CreateInput(ctx, name, cmp.Or(s.Partitions, needed), s.Replicas)
		if err != nil {
			return 0, err
		}
		s.Tell(fmt.Sprintf("Created the topic %s with %s", name, Count(int64(s.Partitions), "partition")))
	}
	return s.write(ctx, ahead.all)
}

// Count puts a number before a noun.
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (s *Sending) write(ctx context.Context, input io.Reader) (written int64, err error) {
	producer, err := s.Cluster.NewProducer(s.Source.Topic, s.Partitions, s.intake)
	if err != nil {
		return 0, err
	}
	retention := s.intake.RetentionMillis
	err = s.read(ctx, input, func(in testfile.Input) error {
		if retention > 0 && in.Timestamp < time.Now().UnixMilli()-retention {
			s.Tell("warning: a _timestamp is older than the topic's retention, so Kafka may soon delete its record")
			retention = 0
		}
		if !in.Placed {
			in.Partition = producer.Place(in.Key)
		}
		return producer.Write(in.Partition, in.Record)
	})
	written, refusal := producer.Finish()
	return written, cmp.Or(refusal, err)
}

// read gives each the records that the topic would take, and stops at the first that it would not.
func (s *Sending) read(ctx context.Context, input io.Reader, each func(testfile.Input) error) error {
	layout := &app.Source{ValueAs: s.Source.ValueAs}
	if s.Raw {
		layout = &app.Source{Text: true, CSV: s.Source.CSV}
	}
	number := 0
	var stopped error // and not by a fault of the file as a whole
	err := local.ReadFile(layout, input, func(line []byte) error {
		number++
		in, err := s.recordOf(ctx, line)
		if _, isBad := errors.AsType[BadInput](err); isBad {
			err = fmt.Errorf("record %d: %w", number, err)
		}
		stopped = cmp.Or(ctx.Err(), err)
		if stopped == nil {
			stopped = each(in)
		}
		return stopped
	})
	if err != nil && stopped == nil && ctx.Err() == nil {
		return BadInput{err}
	}
	return err
}

func (s *Sending) recordOf(ctx context.Context, line []byte) (in testfile.Input, err error) {
	if s.Raw {
		in.Record = row.Record{Value: bytes.Clone(line)}
	} else if in, err = s.encoder.Encode(ctx, line); err != nil {
		return in, err
	}
	now := time.Now().UnixMilli()
	if !in.Stamped {
		in.Timestamp = now
	}
	if s.Partitions > 0 && int(in.Partition) >= s.Partitions {
		const words = "_partition is %d, and the topic has only %d, counted from 0; remove it, or use a topic with more"
		return in, BadInput{fmt.Errorf(words, in.Partition, s.Partitions)}
	}
	if err := s.intake.Check(in.Record, now); err != nil {
		return in, BadInput{err}
	}
	return in, nil
}
