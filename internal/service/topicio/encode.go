package topicio

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
	"weir/internal/service/testfile"
)

// Encoder turns lines into a topic's records. It asks for a schema once a record needs it.
type Encoder struct {
	spec       app.Source
	key, value partEncoder
}

// partEncoder writes keys or values.
type partEncoder struct {
	topic    *Topic
	encoding *schema.Encoding // nil if they have no schema
	subject  string
	header   string // in which another producer may have named its own schema
	encoder  *schema.Encoder
}

// BadInput is a mistake in what is to be sent, and no failure of Kafka or the registry.
type BadInput struct{ error }

// NewEncoder returns an encoder. The registry's subjects give the formats of a topic that is not Declared.
func (t *Topic) NewEncoder(ctx context.Context) (*Encoder, error) {
	spec := t.Source
	if !t.Declared {
		key, err := t.SubjectFormat(ctx, "key")
		if err != nil {
			return nil, err
		}
		value, err := t.SubjectFormat(ctx, "value")
		if err != nil {
			return nil, err
		}
		spec = t.withFormats(key, value)
	}
	return &Encoder{
		spec: spec,
		key: partEncoder{
			topic: t, encoding: spec.KeyFormat.Encoding, subject: spec.Topic + "-key", header: schema.KeyIDHeader,
		},
		value: partEncoder{
			topic: t, encoding: spec.Encoding, subject: spec.Topic + "-value", header: schema.ValueIDHeader,
		},
	}, nil
}

// Encode returns a line's record, which shares no memory with it.
func (e *Encoder) Encode(ctx context.Context, line []byte) (in testfile.Input, err error) {
	json, err := codec.ValidJSON(line)
	if err != nil {
		return in, BadInput{fmt.Errorf("%w; mend it, or add --raw to send each line as it is", err)}
	}
	in, err = testfile.ParseRecord(&e.spec, json)
	if err == nil {
		err = e.check(in)
	}
	if err != nil {
		return in, BadInput{fmt.Errorf("%w; correct it", err)}
	}
	if in.Key != nil && !in.RawKey {
		in.Key, err = e.key.encode(ctx, in.Key, &in.Record)
	}
	if err == nil && !in.RawValue {
		in.Value, err = e.value.encode(ctx, in.Value, &in.Record)
	}
	return in, err
}

// check refuses the keys that a test may give in order to see them fail. _key_base64 can give any.
func (e *Encoder) check(in testfile.Input) (err error) {
	if in.Topic != e.spec.Topic {
		return fmt.Errorf("_topic is %s, and it is being sent to %s", in.Topic, e.spec.Topic)
	}
	if in.Key == nil || in.RawKey {
		return nil
	}
	kind := e.spec.KeyFormat.Kind
	switch kind {
	case clause.UUIDKey:
		_, err = codec.AppendUUIDKey(nil, in.Key)
	case clause.JSONKey, clause.AvroKey, clause.ProtobufKey:
		_, err = codec.ValidJSON(in.Key)
	}
	if err != nil {
		return fmt.Errorf("_key does not fit `key_format: %s`: %w", kind, err)
	}
	return nil
}

// encode takes valid JSON, if the part has a schema.
func (p *partEncoder) encode(ctx context.Context, data []byte, r *row.Record) (_ []byte, err error) {
	if p.encoding == nil {
		return data, nil
	}
	if p.encoder == nil {
		p.encoder, err = p.topic.registry.ProducerEncoder(ctx, *p.encoding, p.subject)
		if err != nil {
			return nil, err
		}
	}
	json, err := codec.ValidJSON(data)
	if err == nil && json[0] != '{' && !p.encoder.IsBare() {
		err = errors.New("it is no JSON object")
	}
	if err == nil {
		data, err = p.encoder.Append([]byte{}, json)
	}
	if err != nil {
		return nil, BadInput{fmt.Errorf("it cannot be written as %s: %w; correct it or the schema", p.subject, err)}
	}
	r.Headers = slices.DeleteFunc(r.Headers, func(h row.Header) bool { return h.Name == p.header })
	return data, nil
}
