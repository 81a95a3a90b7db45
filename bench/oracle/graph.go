package oracle

import (
	"fmt"
	"math"
	"slices"

	"weir/app"
)

// step is a stream, as its inputs see it.
type step interface {
	// take gives the row its one outcome. The item is valid only during the call.
	take(*item)
}

// outlet is where a source's or a stream's rows leave it.
type outlet struct {
	lineage
	readers []step
}

func (o *outlet) pass(it *item) {
	for _, reader := range o.readers {
		reader.take(it)
	}
}

// lineage is what a step needs to know of everything upstream.
type lineage struct {
	sources []*source
	// readsRecordsOf and readsPanesOf are where the rows began, with no window in between.
	readsRecordsOf []*source
	readsPanesOf   []*stream
	// reshaped is set once a select or a window has replaced the sources' fields.
	reshaped bool
	// settled is the lowest Options.Settled on the way here.
	settled int64
}

func (l *lineage) merge(input lineage) {
	l.sources = union(l.sources, input.sources)
	l.readsRecordsOf = union(l.readsRecordsOf, input.readsRecordsOf)
	l.readsPanesOf = union(l.readsPanesOf, input.readsPanesOf)
	l.reshaped = l.reshaped || input.reshaped
	l.settled = min(l.settled, input.settled)
}

func union[T comparable](list, more []T) []T {
	for _, member := range more {
		if !slices.Contains(list, member) {
			list = append(list, member)
		}
	}
	return list
}

// connect builds a step for each stream, and joins it to its inputs.
func (o *Oracle) connect(a *app.App, options *Options) error {
	outlets := map[string]*outlet{}
	for _, spec := range a.Sources {
		if options.Partitions[spec.Topic] <= 0 {
			return fmt.Errorf("oracle: no partition count for the topic %s", spec.Topic)
		}
		s := newSource(spec, options, o.expected)
		o.sources[spec.Topic] = append(o.sources[spec.Topic], s)
		outlets[spec.Name] = &s.outlet
	}
	sortBudget := options.MemoryBudget / 4 / int64(max(len(a.Streams), 1))
	for _, spec := range a.Streams {
		input := lineage{settled: math.MaxInt64}
		for _, name := range spec.From {
			input.merge(outlets[name].lineage)
		}
		s := newStream(spec, input, options, o.expected)
		var reader step
		if spec.Window == nil {
			reader = newRowStep(s)
		} else {
			w, err := newWindowStep(s, input, newSorter(o.scratch, sortBudget))
			if err != nil {
				return err
			}
			reader, o.windows = w, append(o.windows, w)
		}
		for _, name := range spec.From {
			outlets[name].readers = append(outlets[name].readers, reader)
		}
		outlets[spec.Name] = &s.outlet
	}
	return nil
}
