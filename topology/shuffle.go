package topology

import (
	"encoding/binary"
	"errors"
	"fmt"

	"weir/app"
	"weir/changelog"
	"weir/internal/aggregate"
	"weir/internal/wire"
	"weir/watermark"
	"weir/window"
)

// A shuffle record is the format's version, its kind, and then
//
//	partials:  the stream's fingerprint, which names their layout, and window.Combiner's data
//	watermark: the sending stage and task, and a watermark that covers all that it sent before
const (
	shuffleVersion = 1
	kindPartials   = 'P'
	kindWatermark  = 'W'
)

// combinerBytes keeps a combiner's table near the size of a processor's cache.
const combinerBytes = 512 << 10

// sender is a task's end of the shuffle of one stream.
type sender struct {
	*window.Combiner
	task        *Task
	topic       int32
	receivers   int
	fingerprint string
	input       func() int64
	sent        int64
}

func (t *Task) newSender(s *app.Stream) *sender {
	home := t.plan.homes[s.Name][0]
	return &sender{
		Combiner: window.NewCombiner(aggregate.NewSet(s.Aggregates), home.Tasks),
		task:     t, topic: t.plan.TopicIndex(home.Input), receivers: home.Tasks,
		fingerprint: t.plan.Shape.Streams[s.Name], input: t.inputWatermark(s), sent: watermark.None,
	}
}

func (s *sender) drainIfFull() {
	if s.DirtyBytes() >= combinerBytes {
		s.Drain(s.sendPartials)
	}
}

func (s *sender) sendPartials(receiver int, partials []byte) {
	out := s.task.out
	start := len(out.Data)
	out.Data = append(wire.AppendBytes(append(out.Data, shuffleVersion, kindPartials), s.fingerprint), partials...)
	out.Add(s.topic, int32(receiver), start, start, false)
}

// cut sends all rows, then the watermark if it rose. So an idle stage sends nothing.
func (s *sender) cut() {
	s.Drain(s.sendPartials)
	if now := s.input(); now > s.sent {
		s.sent = now
		record := wire.AppendBytes([]byte{shuffleVersion, kindWatermark}, s.task.stage.Name)
		record = binary.AppendVarint(binary.AppendUvarint(record, uint64(s.task.partition)), now)
		for receiver := range s.receivers {
			s.task.out.AddValue(s.topic, int32(receiver), record)
		}
	}
}

// receiver feeds a shuffle's records to the windows of its stream.
type receiver struct {
	into        *windowStep
	fingerprint string
	heard       watermark.Senders
}

func (t *Task) newReceiver(into *windowStep) *receiver {
	r := &receiver{into: into, fingerprint: t.plan.Shape.Streams[into.name], heard: watermark.Senders{}}
	for _, stage := range t.stage.Senders {
		r.heard.Expect(stage.Name, stage.Tasks)
	}
	into.input = func() int64 { return r.heard.Lowest() }
	return r
}

func (r *receiver) read(record []byte) error {
	in := wire.NewReader(record)
	switch version, kind := in.Byte(), in.Byte(); {
	case kind != kindPartials && kind != kindWatermark || version == 0:
		return errors.New("the record is not one of Weir's")
	case version > shuffleVersion:
		return changelog.ErrNewer
	case kind == kindPartials:
		if string(in.Bytes()) != r.fingerprint {
			return fmt.Errorf("the record was written for another definition of the stream %s", r.into.name)
		}
		return r.into.Merge(in.Rest())
	}
	stage, task, mark := string(in.Bytes()), in.Uint(), in.Int()
	if in.Err() == nil && !r.heard.Hear(stage, task, mark) {
		return fmt.Errorf("the record is from task %d of the stage %s, which is not in the plan", task, stage)
	}
	return in.Err()
}
