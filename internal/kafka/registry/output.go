package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"weir/app"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
)

var types = map[schema.Format]sr.SchemaType{
	schema.Avro:     sr.TypeAvro,
	schema.Protobuf: sr.TypeProtobuf,
	schema.JSON:     sr.TypeJSON,
}

// Encoders returns the encoder of each output topic whose values need one, and registers the schemas that are new.
func (c *Client) Encoders(ctx context.Context) (map[string]*schema.Encoder, error) {
	return c.encoders(ctx, valuesOf, true)
}

// KeyEncoders is Encoders for Kafka keys.
func (c *Client) KeyEncoders(ctx context.Context) (map[string]*schema.Encoder, error) {
	return c.encoders(ctx, keysOf, true)
}

// TrialEncoders is Encoders without a change to the registry. What they write may have the wrong id.
func (c *Client) TrialEncoders(ctx context.Context) (map[string]*schema.Encoder, error) {
	return c.encoders(ctx, valuesOf, false)
}

// TrialKeyEncoders is TrialEncoders for Kafka keys.
func (c *Client) TrialKeyEncoders(ctx context.Context) (map[string]*schema.Encoder, error) {
	return c.encoders(ctx, keysOf, false)
}

// part is the keys or the values that one entry of a stream's `to` writes.
type part struct {
	topic    string
	isKey    bool
	isChange bool             // the values are change events
	encoding *schema.Encoding // nil if they need no encoder
	columns  []string
}

func valuesOf(s *app.Stream, to *app.Sink) part {
	columns := s.Columns()
	switch {
	case to.CDC:
		columns = []string{"before", "after", "op"}
	case len(columns) > 0 && s.Flow().Step > 0:
		columns = append(columns, clause.AsOfColumn)
	}
	return part{topic: to.Topic, encoding: to.Encoding, columns: columns, isChange: to.CDC}
}

func keysOf(s *app.Stream, to *app.Sink) part {
	return part{topic: to.Topic, isKey: true, encoding: to.KeyFormat.Encoding, columns: s.KeyColumns(to)}
}

func (c *Client) encoders(
	ctx context.Context, partOf func(*app.Stream, *app.Sink) part, register bool,
) (map[string]*schema.Encoder, error) {
	encoders := map[string]*schema.Encoder{}
	for _, s := range c.app.Streams {
		for _, to := range s.Sinks() {
			p := partOf(s, to)
			err := c.addEncoder(ctx, encoders, p, register)
			if err != nil && p.isKey {
				return nil, fmt.Errorf("the stream %s cannot write the keys of %s: %w", s.Name, to.Topic, err)
			}
			if err != nil {
				return nil, fmt.Errorf("the stream %s cannot write to %s: %w", s.Name, to.Topic, err)
			}
		}
	}
	return encoders, nil
}

func (c *Client) addEncoder(ctx context.Context, byTopic map[string]*schema.Encoder, p part, register bool) error {
	if p.encoding == nil {
		return nil
	}
	if byTopic[p.topic] == nil {
		encoder, err := c.encoder(ctx, p, register)
		if err != nil {
			return err
		}
		byTopic[p.topic] = encoder
	}
	check := byTopic[p.topic].CheckColumns
	if p.isKey {
		check = byTopic[p.topic].CheckKeyColumns
	}
	if err := check(p.columns); err != nil {
		return fmt.Errorf("%w; change the schema or the stream's columns", err)
	}
	return nil
}

// setting names the key of `to` that describes the part's schema.
func (p part) setting() string {
	if p.isKey {
		return "key_schema"
	}
	return "schema"
}

func (c *Client) encoder(ctx context.Context, p part, register bool) (*schema.Encoder, error) {
	e := p.encoding
	switch {
	case e.Local == nil && !e.Registered:
		const words = "it has no schema; add `schema_registry: {url: ...}` to the app, or give it `%s: {file: ...}`"
		return nil, fmt.Errorf(words, p.setting())
	case e.Local == nil:
		return c.latestEncoder(ctx, p, register)
	case !e.Registered || !register:
		return e.Encoder(e.Local, e.ID), nil
	}
	return c.registeredEncoder(ctx, e, e.Local)
}

// generatedEncoder is for a subject that does not exist.
func (c *Client) generatedEncoder(ctx context.Context, p part, register bool) (*schema.Encoder, error) {
	e := p.encoding
	lacks := "the schema registry has no subject " + e.Subject
	orElse := fmt.Sprintf("register one, or give `%s: {file: ...}` for Weir to register", p.setting())
	if e.Format == schema.JSON || e.Message != "" || p.isChange {
		return nil, errors.New(lacks + "; " + orElse)
	}
	generated, err := generate(c.app, p)
	if err != nil {
		return nil, fmt.Errorf("%s, and its schema cannot be written from the columns:\n%w\nOr %s", lacks, err, orElse)
	}
	if !register {
		return e.Encoder(generated, 0), nil
	}
	c.logger.Info("registering a schema that is written from the columns",
		"subject", e.Subject, "schema", generated.Text.Body)
	return c.registeredEncoder(ctx, e, generated)
}

func (c *Client) registeredEncoder(
	ctx context.Context, e *schema.Encoding, own *schema.Schema,
) (*schema.Encoder, error) {
	stored := map[*schema.Text]sr.SubjectSchema{}
	err := own.Text.Walk(func(text *schema.Text) (err error) {
		s, subject := sr.Schema{Schema: text.Body, Type: types[e.Format]}, text.Name
		if text == own.Text {
			subject = e.Subject
		}
		for _, imported := range text.Imports {
			s.References = append(
				s.References,
				sr.SchemaReference{Name: imported.Name, Subject: imported.Name, Version: stored[imported].Version},
			)
		}
		stored[text], err = c.register(ctx, subject, s)
		return err
	})
	return e.Encoder(own, int32(stored[own.Text].ID)), err
}

// register looks first, so that a user who may only read can use a schema that is there.
func (c *Client) register(ctx context.Context, subject string, s sr.Schema) (sr.SubjectSchema, error) {
	stored, err := ask(ctx, c, "the look-up in the subject "+subject, func() (sr.SubjectSchema, error) {
		return c.api.LookupSchema(ctx, subject, s)
	})
	if isAbsent(err) {
		stored, err = ask(ctx, c, "the new version of the subject "+subject, func() (sr.SubjectSchema, error) {
			if _, err := c.api.RegisterSchema(ctx, subject, s, -1, -1); err != nil {
				return sr.SubjectSchema{}, err
			}
			stored, err := c.api.LookupSchema(ctx, subject, s)
			if isAbsent(err) {
				return stored, fmt.Errorf("the subject %s does not show its new version yet", subject)
			}
			return stored, err
		})
	}
	if refusalIn(err).StatusCode != 0 {
		err = fmt.Errorf(
			"the schema registry does not take the schema for the subject %s: %s; make it compatible with that subject, or name another in schema.subject",
			subject,
			describe(err),
		)
	}
	return stored, err
}

func (c *Client) latestEncoder(ctx context.Context, p part, register bool) (*schema.Encoder, error) {
	e := p.encoding
	stored, err := c.latestVersion(ctx, e.Subject)
	switch {
	case isAbsent(err):
		return c.generatedEncoder(ctx, p, register)
	case err != nil:
		return nil, err
	case formats[stored.Type] != e.Format:
		return nil, fmt.Errorf(
			"the subject %s is %s, and the app writes %s; change format or schema.subject",
			e.Subject,
			formats[stored.Type],
			e.Format,
		)
	}
	compiled, err := c.compileOutput(ctx, stored, p.isKey)
	if err == nil && e.Message != "" {
		compiled, err = compiled.WithMessage(e.Message)
	}
	if err != nil {
		return nil, fmt.Errorf("version %d of the subject %s: %w", stored.Version, e.Subject, err)
	}
	return e.Encoder(compiled, int32(stored.ID)), nil
}

func (c *Client) compileOutput(ctx context.Context, stored sr.SubjectSchema, isKey bool) (*schema.Schema, error) {
	id, format := int32(stored.ID), formats[stored.Type]
	replacement := c.app.Registry.Replace[id]
	if replacement != nil && replacement.Format == format {
		return replacement, nil
	}
	compile := c.compile
	if isKey {
		compile = c.compileAny
	}
	compiled, err := compile(ctx, stored.Schema)
	_, noRows := errors.AsType[schema.NoRowsError](err)
	_, isUnusable := errors.AsType[unusable](err)
	switch {
	case !isUnusable:
		return compiled, err
	case noRows || format == schema.JSON:
		return nil, fmt.Errorf("%w; give `schema: {file: ...}` to register, or another schema.subject", err)
	}
	return nil, cannotCompile(id, format, err)
}
