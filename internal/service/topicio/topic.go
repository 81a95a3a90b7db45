// Package topicio turns a topic's records into JSON lines and back, for `weir peek` and `weir send`.
// A line has the syntax of a record in a test file.
package topicio

import (
	"context"
	"log/slog"
	"time"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/kafka/registry"
	"weir/internal/lang/clause"
	"weir/internal/operator/output"
)

const (
	registryPatience = 10 * time.Second
	mostKnownSchemas = 4096
)

// Topic is a topic, and what is known of its format.
type Topic struct {
	// Source describes the records as a source would. Its Topic is this one.
	Source app.Source
	// Declared says that the app reads or writes the topic. Otherwise only a registry can name a format.
	Declared bool

	registry    *registry.Client
	hasRegistry bool
	known       schema.Known
}

// Open takes the format from the app's first source of the topic, or else from its first output there.
func Open(a *app.App, name string) (*Topic, error) {
	for _, s := range a.Sources {
		if s.Reads(name) {
			return OpenSource(a, *s, name)
		}
	}
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			if to.Topic == name {
				return OpenSource(a, readerOf(s, to), name)
			}
		}
	}
	t, err := OpenSource(a, app.Source{}, name)
	t.Declared = false
	return t, err
}

// OpenSource is Open for a topic of a given source.
func OpenSource(a *app.App, s app.Source, name string) (_ *Topic, err error) {
	s.Topic = name
	t := &Topic{Source: s, Declared: true, hasRegistry: a.Registry != nil, known: schema.Known{}}
	t.registry, err = registry.Open(&app.App{Registry: a.Registry, Sources: []*app.Source{&s}}, slog.Default())
	if err == nil {
		t.registry.Patience = registryPatience
	}
	return t, err
}

// readerOf returns the source that would read an output.
func readerOf(s *app.Stream, to *app.Sink) app.Source {
	reader := app.Source{Name: to.Topic, Encoding: to.Encoding, KeyFormat: to.KeyFormat, Text: to.Text}
	if to.CSV != nil {
		reader.CSV = &clause.CSV{Columns: output.CellNames(s, to), Delimiter: to.CSV.Delimiter}
	}
	return reader
}

// Registered returns the encoding of a registry's frames, or nil for the format "".
func Registered(format schema.Format) *schema.Encoding {
	if format == "" {
		return nil
	}
	return &schema.Encoding{Format: format, Framed: true, Registered: true}
}

// IsFramed reports whether a message names a schema, by its first bytes or by a header.
func IsFramed(m schema.Message) bool {
	_, isFramed := Registered(schema.JSON).NeededID(m)
	return isFramed
}

// FormatOf returns the format of the schema that a message names, or "" if no registry knows it.
func (t *Topic) FormatOf(ctx context.Context, m schema.Message) (schema.Format, error) {
	id, isFramed := Registered(schema.JSON).NeededID(m)
	if !isFramed || !t.hasRegistry {
		return "", nil
	}
	answer, err := t.find(ctx, id)
	if answer.Schema == nil {
		return "", err
	}
	return answer.Schema.Format, err
}

// SubjectFormat returns the format of the registry's subject for the topic's "key" or "value", or "" if it has none.
func (t *Topic) SubjectFormat(ctx context.Context, part string) (schema.Format, error) {
	return t.registry.SubjectFormat(ctx, t.Source.Topic+"-"+part)
}

// Schemas returns what a source needs to know to read one part of a record. It is valid until the next call.
func (t *Topic) Schemas(
	ctx context.Context, e *schema.Encoding, part func(*row.Record) schema.Message, r *row.Record,
) (_ schema.Known, err error) {
	if e == nil {
		return nil, nil
	}
	if id, needed := e.NeededID(part(r)); needed {
		_, err = t.find(ctx, id)
	}
	return t.known, err
}

func (t *Topic) find(ctx context.Context, id schema.ID) (schema.Answer, error) {
	if answer, asked := t.known[id]; asked {
		return answer, nil
	}
	answer, err := t.registry.Find(ctx, id)
	if len(t.known) >= mostKnownSchemas {
		clear(t.known)
	}
	if err == nil {
		t.known[id] = answer
	}
	return answer, err
}

// withFormats returns the source of a topic whose formats a registry has named. Either may be "".
func (t *Topic) withFormats(key, value schema.Format) app.Source {
	s := t.Source
	s.Encoding = Registered(value)
	s.KeyFormat = clause.KeyFormat{Kind: clause.KeyKind(key), Encoding: Registered(key)}
	return s
}
