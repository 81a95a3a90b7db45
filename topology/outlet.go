package topology

import (
	"fmt"

	"weir/app"
	"weir/changelog"
	"weir/internal/codec"
	"weir/internal/expr"
	"weir/internal/jsonscan"
	"weir/internal/row"
)

// maxMessageBytes is the most key and value that fit a broker's default limit. One larger
// message would fail its transaction on every try.
const maxMessageBytes = 1_000_000

// outlet is the end of a stream: its topic, and the streams that read it.
type outlet struct {
	task    *Task
	name    string
	counts  *changelog.Counts
	layout  *layout
	readers []inlet

	topic     int32 // -1 if there is none
	key       []expr.Func
	keyValues []row.Value
}

func (t *Task) newOutlet(s *app.Stream, out *layout) *outlet {
	o := &outlet{task: t, name: s.Name, counts: t.countsOf(s.Name), layout: out, readers: t.readersOf(s.Name, out), topic: -1}
	if s.To != nil {
		o.topic, o.keyValues = t.plan.TopicIndex(s.To.Topic), make([]row.Value, len(s.To.Key))
		for _, column := range s.To.Key {
			o.key = append(o.key, expr.Compile(&expr.Node{Kind: expr.Field, Name: column}, out.slot))
		}
	}
	return o
}

func (o *outlet) emit(r *row.Row) error {
	if o.topic >= 0 {
		if err := o.write(r); err != nil {
			return err
		}
	}
	o.counts.Emitted++
	for _, reader := range o.readers {
		reader.push(r)
	}
	return nil
}

func (o *outlet) write(r *row.Row) error {
	out := o.task.out
	data, start, keyed := out.Data, len(out.Data), r.Key != nil
	if o.key == nil {
		data = append(data, r.Key...)
	} else if err := evaluate(o.key, r, o.keyValues); err != nil {
		return err
	} else {
		data, keyed = codec.AppendKey(data, o.keyValues)
	}
	keyEnd := len(data)
	if data = o.layout.appendRow(data, r); len(data)-start > maxMessageBytes {
		return tooLarge(fmt.Sprintf("the output would have %d bytes, and the limit is %d", len(data)-start, maxMessageBytes))
	}
	// A row with a null key follows its input's partition, which keeps the order. A pane's is 0.
	out.Data = data
	out.Add(o.topic, r.Partition, start, keyEnd, keyed)
	return nil
}

func (l *layout) appendRow(dst []byte, r *row.Row) []byte {
	if l.open {
		return jsonscan.AppendOneLine(dst, r.Object)
	}
	return l.encoder.Append(dst, r.Values)
}
