package eos

import (
	"context"
	"fmt"

	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/topology"
)

// Schemas is a schema registry. It may be used from several goroutines.
type Schemas interface {
	// Resolve waits out an outage, so that its answer says something of the id and not of the moment.
	Resolve(ctx context.Context, id int32) (schema.Answer, error)
}

// schemaFetcher gets the schemas of records before their task does, as a task cannot wait.
type schemaFetcher struct {
	plan     *topology.Plan
	registry Schemas // nil if the app has none
	watcher  Watcher
}

// resolve gives each batch the schemas that its records name. While it waits, those records
// count as unread, so their partitions are not idle, and the cycle commits what came before.
// A schema that cannot be compiled gives a StopError.
func (f schemaFetcher) resolve(ctx context.Context, batches []Batch) error {
	if f.registry == nil {
		return nil
	}
	defer begin(f.watcher, FetchingSchemas)()
	known := schema.Known{}
	for i := range batches {
		b := &batches[i]
		for _, s := range f.plan.StageOf(b.Partition.Topic).Sources {
			if s.Encoding == nil && s.KeyFormat.Encoding == nil {
				continue
			}
			b.schemas = known
			if err := f.resolveFor(ctx, s.Encoding, schema.ValueOf, b); err != nil {
				return err
			}
			if err := f.resolveFor(ctx, s.KeyFormat.Encoding, schema.KeyOf, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolveFor adds the schemas that one source's values or keys need to those of a batch.
func (f schemaFetcher) resolveFor(
	ctx context.Context, encoding *schema.Encoding, part func(*row.Record) schema.Message, b *Batch,
) error {
	find := func(id schema.ID) (schema.Answer, error) { return f.find(ctx, id) }
	unreadable, err := b.schemas.Gather(encoding, part, b.Records, find)
	if unreadable != nil {
		return fmt.Errorf("cannot read offset %d of %s: %w", unreadable.Offset, b.Partition, err)
	}
	return err
}

// guidFinder is a registry that also knows schemas by GUID.
type guidFinder interface {
	Find(ctx context.Context, id schema.ID) (schema.Answer, error)
}

func (f schemaFetcher) find(ctx context.Context, id schema.ID) (schema.Answer, error) {
	if !id.IsGUID() {
		return f.registry.Resolve(ctx, id.Number)
	}
	if finder, is := f.registry.(guidFinder); is {
		return finder.Find(ctx, id)
	}
	return schema.Answer{Fault: fmt.Errorf("the schema registry cannot find the GUID %s", id)}, nil
}
