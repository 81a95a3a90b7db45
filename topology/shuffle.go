package topology

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"weir/changelog"
	"weir/internal/state"
	"weir/internal/wire"
	"weir/watermark"
	"weir/window"
)

// A shuffle record is the format's version, its kind, and then
//
//	data:      the step's fingerprint, which names their layout, and partial groups or whole rows
//	watermark: the sending stage and task, and a watermark that covers all that it sent before
const (
	shuffleVersion = 1
	kindData       = 'P'
	kindWatermark  = 'W'
)

// senderBytes keeps a combiner's table near the size of a processor's cache, and lets a
// receiver close windows while a long cycle is still sending.
const senderBytes = 512 << 10

// sender is a task's end of the shuffle of one step.
type sender struct {
	groups      window.Sender // nil where whole rows are sent
	task        *Task
	topic       int32
	fingerprint string
	input       func() int64
	sent        int64

	lanes    [][]byte // by receiver: what has yet to go into a record
	forms    [][]byte // by receiver: that of its last row
	unmarked int      // bytes in records since the last drain
}

func (t *Task) newSender(step *Step) *sender {
	home := t.plan.homes[step.Name][0]
	s := &sender{
		task: t, topic: t.plan.TopicIndex(home.Input), fingerprint: t.plan.Shape.Streams[step.Name],
		input: t.inputWatermark(step), sent: watermark.None, lanes: make([][]byte, home.Tasks), forms: make([][]byte, home.Tasks),
	}
	if step.Kind == Group {
		s.groups = window.NewSender(step.Stream, step.aggregates(), home.Tasks, func(key []byte) (*[]byte, int, bool) {
			receiver := s.receiverOf(key)
			data, fresh := s.lane(receiver)
			return data, receiver, fresh
		})
	}
	return s
}

// receiverOf places a key. State lives where this says, so it is part of the stored format.
func (s *sender) receiverOf(key []byte) int {
	receiver, _ := bits.Mul64(xxh3.Hash(key), uint64(len(s.lanes)))
	return int(receiver)
}

// receiverOfRow keeps the rows that have no key in order, without sending them all to one task.
func (s *sender) receiverOfRow(key []byte) int {
	if len(key) == 0 {
		return int(s.task.partition) % len(s.lanes)
	}
	return s.receiverOf(key)
}

// lane returns where to append a piece for a receiver, and whether it will be the first of a record.
func (s *sender) lane(receiver int) (data *[]byte, fresh bool) {
	if len(s.lanes[receiver]) >= state.BlockBytes {
		s.send(receiver)
	}
	return &s.lanes[receiver], len(s.lanes[receiver]) == 0
}

func (s *sender) send(receiver int) {
	out, data := s.task.out, s.lanes[receiver]
	start := len(out.Data)
	out.Data = append(wire.AppendBytes(append(out.Data, shuffleVersion, kindData), s.fingerprint), data...)
	out.Add(s.topic, int32(receiver), start, start, false)
	if s.unmarked, s.lanes[receiver] = s.unmarked+len(data), data[:0]; cap(data) > 4*state.BlockBytes {
		s.lanes[receiver] = nil
	}
}

// held estimates the bytes that a drain would send.
func (s *sender) held() (size int) {
	for _, data := range s.lanes {
		size += len(data)
	}
	if s.groups != nil {
		size += s.groups.Held()
	}
	return size
}

func (s *sender) drainIfFull() {
	if s.held()+s.unmarked >= senderBytes {
		s.drain()
	}
}

// drain sends all rows, then the watermark if it rose. So an idle stage sends nothing.
func (s *sender) drain() {
	if s.groups != nil {
		s.groups.Drain()
	}
	for receiver, data := range s.lanes {
		if len(data) > 0 {
			s.send(receiver)
		}
	}
	s.unmarked = 0
	if now := s.input(); now > s.sent {
		s.sent = now
		record := wire.AppendBytes([]byte{shuffleVersion, kindWatermark}, s.task.stage.Name)
		record = binary.AppendVarint(binary.AppendUvarint(record, uint64(s.task.partition)), now)
		for receiver := range s.lanes {
			s.task.out.AddValue(s.topic, int32(receiver), record)
		}
	}
}

// receiver feeds a shuffle's records to its step.
type receiver struct {
	into        *keyed
	fingerprint string
	heard       watermark.Senders
}

func (t *Task) newReceiver(into *keyed) *receiver {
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
	case kind != kindData && kind != kindWatermark || version == 0:
		return errors.New("the record is not one of Weir's")
	case version > shuffleVersion:
		return changelog.ErrNewer
	case kind == kindData:
		if string(in.Bytes()) != r.fingerprint {
			return fmt.Errorf("the record was written for another definition of %s", r.into.name)
		}
		return r.into.Merge(in.Rest())
	}
	stage, task, mark := string(in.Bytes()), in.Uint(), in.Int()
	if in.Err() == nil && !r.heard.Hear(stage, task, mark) {
		return fmt.Errorf("the record is from task %d of the stage %s, which is not in the plan", task, stage)
	}
	return in.Err()
}
