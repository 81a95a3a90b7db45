package registry

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"weir/internal/data/schema"
)

// SubjectFormat returns the format of a subject's latest version, or "" if there is no such subject or no registry.
func (c *Client) SubjectFormat(ctx context.Context, subject string) (schema.Format, error) {
	if c.api == nil {
		return "", nil
	}
	stored, err := c.latestVersion(ctx, subject)
	if isAbsent(err) {
		return "", nil
	}
	return formats[stored.Type], err
}

func (c *Client) latestVersion(ctx context.Context, subject string) (sr.SubjectSchema, error) {
	const latest = -1
	return ask(ctx, c, "the request for the subject "+subject, func() (sr.SubjectSchema, error) {
		return c.api.SchemaByVersion(ctx, subject, latest)
	})
}

// ProducerEncoder returns the encoder of a producer beside the app, for the subject that e names or else this one.
// A source's file may be only a reader's view of the records, so it is registered only where there is no subject.
func (c *Client) ProducerEncoder(ctx context.Context, e schema.Encoding, subject string) (*schema.Encoder, error) {
	e.Subject = cmp.Or(e.Subject, subject)
	if !e.Registered && e.Local == nil {
		return nil, fmt.Errorf("a frame needs the id of %s; add `schema_registry: {url: ...}` to the app", e.Subject)
	}
	if !e.Registered {
		return e.Encoder(e.Local, e.ID), nil
	}
	format, err := c.SubjectFormat(ctx, e.Subject)
	switch {
	case err != nil:
		return nil, err
	case format != "":
		return c.latestEncoder(ctx, part{encoding: &e, isKey: true}, false) // as for a key, any value will do
	case e.Local == nil:
		const fix = "register one, or name a schema's file in the app"
		return nil, fmt.Errorf("the schema registry has no subject %s; %s", e.Subject, fix)
	}
	return c.registeredEncoder(ctx, &e, e.Local)
}
