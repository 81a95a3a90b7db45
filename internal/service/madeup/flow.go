// Package madeup writes events that have the fields of a source, for `weir generate`.
package madeup

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"weir/app"
	"weir/internal/base/wait"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/kafka"
	"weir/internal/lang/expr"
	"weir/internal/service/topicio"
)

const pause = 20 * time.Millisecond

// Flow is a steady stream of events, with the wall clock as their time.
type Flow struct {
	PerSecond  int
	Keys       int
	Partitions int
	Records    int64
}

// Write goes on until all are written or ctx ends, and returns how many Kafka has confirmed. The topic must exist.
func (f Flow) Write(ctx context.Context, cluster *kafka.Cluster, a *app.App, source *app.Source) (int64, error) {
	topic, err := topicio.OpenSource(a, *source, source.Topic)
	if err != nil {
		return 0, err
	}
	m := &maker{shape: shapeOf(a, source)}
	if m.encoder, err = topic.NewEncoder(ctx); err != nil {
		return 0, err
	}
	m.producer, err = cluster.NewProducer(source.Topic, f.Partitions, cluster.IntakeOf(ctx, source.Topic))
	if err != nil {
		return 0, err
	}
	for _, part := range keyOf(source) {
		m.key = append(m.key, expr.CompileWith(source.Fields.Apply(part), fieldOfObject))
	}
	began := time.Now()
	for e := (event{source: source, keys: f.Keys}); e.number < f.Records && err == nil && ctx.Err() == nil; {
		e.now = time.Now()
		if due := e.now.Sub(began).Seconds() * float64(f.PerSecond); float64(e.number+1) > due {
			err = wait.For(ctx, pause)
			continue
		}
		err = m.write(ctx, e)
		e.number++
	}
	if ctx.Err() != nil {
		err = nil
	}
	written, refusal := m.producer.Finish()
	return written, cmp.Or(refusal, err)
}

func fieldOfObject(n *expr.Node) expr.Func {
	if n.Kind != expr.Field {
		return nil
	}
	return func(r *row.Row) (row.Value, error) { return row.FromJSON(r.Object).Member(n.Name), nil }
}

type maker struct {
	shape    *part
	key      []expr.Func
	encoder  *topicio.Encoder
	producer *kafka.Producer
}

func (m *maker) write(ctx context.Context, e event) error {
	object := string(e.append(nil, m.shape))
	in, err := m.encoder.Encode(ctx, e.lineOf(row.FromJSON(object)))
	if err != nil {
		return fmt.Errorf("the made-up event %s: %w (`weir send` writes events of your own)", object, err)
	}
	in.Timestamp = e.now.UnixMilli()
	key := m.keyOf(e, object)
	if e.source.KeyFormat.Kind == "" {
		in.Key = key
	}
	return m.producer.Write(m.producer.Place(key), in.Record)
}

// keyOf keeps the promise of partitioned_by, and keeps the versions of a table's row in one partition.
func (m *maker) keyOf(e event, object string) []byte {
	if len(m.key) == 0 {
		return nil
	}
	record := &row.Record{Key: fmt.Append(nil, "key-", rand.IntN(e.keys))} // for a key that is _key itself
	r := &row.Row{Object: object, Record: record, Key: record.Key}
	values := make([]row.Value, len(m.key))
	for i, part := range m.key {
		values[i], _ = part(r) // the app will say why it fails
	}
	key, _ := codec.AppendKey([]byte{}, values)
	return key
}
