package topology

import (
	"bytes"
	"errors"
	"slices"

	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator/source"
)

// A fixed record stays in its partition. Where partitioned_by places a step's keys, a fix with other values of it
// would give a key state in two tasks.

const placementFix = "; a record that its source refused can be corrected and sent to the input instead"

var (
	errMoved = errors.New("the fix changes a field of partitioned_by, so it may belong in another partition; " +
		"leave that field as it was" + placementFix)
	errUnplaced = errors.New("the fields of partitioned_by cannot be read in the original record, " +
		"so the fix may belong in another partition" + placementFix)
)

// placingFields returns the parts of partitioned_by that a fix could change, if a step after the route relies on them.
func (p *Plan) placingFields(r *Route) []*expr.Node {
	if r.Stage.Shuffled != nil || r.Stage.Tasks == 1 || len(r.columns) > 0 || !p.leadsToKeys(r.start, r.Stage) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Source.PartitionedBy), func(part *expr.Node) bool {
		inValue := r.Source.CDC
		part.Walk(func(n *expr.Node) bool {
			inValue = inValue || n.Kind == expr.Field
			return true
		})
		return !inValue
	})
}

// leadsToKeys reports whether a node needs all rows of a key in one task of a stage, or a later one does.
func (p *Plan) leadsToKeys(n *graph.Node, stage *Stage) bool {
	if n.Keyed() && n.State.Placement != graph.InPlace {
		return slices.Contains(p.homes[n.Name], stage)
	}
	return slices.ContainsFunc(n.Readers, func(e graph.Edge) bool { return p.leadsToKeys(e.To, stage) })
}

// placedRowOf is rowOf, but refuses a fix that may belong in another partition.
func (d *door) placedRowOf(r Replay, entry *changelog.Replayed) (*row.Row, error) {
	if r.Fix == 0 || len(d.placing) == 0 {
		return d.rowOf(r, entry)
	}
	if r.Original == nil {
		return nil, errUnplaced
	}
	original := d.feed.reader.Begin(r.Original)
	original.Topic = r.Topic
	original.Partition = r.Partition
	if d.decode(r.Original, &source.Batch{Schemas: d.feed.task.input.Schemas}) != nil {
		return nil, errUnplaced
	}
	was, ok := d.placeOf(original)
	if !ok {
		return nil, errUnplaced
	}
	event, err := d.rowOf(r, entry)
	if err != nil {
		return nil, err
	}
	if is, ok := d.placeOf(event); !ok || !bytes.Equal(is, was) {
		return nil, errMoved
	}
	return event, nil
}

func (d *door) placeOf(r *row.Row) (key []byte, ok bool) {
	for _, part := range d.placing {
		v, err := part(r)
		if err != nil {
			return nil, false
		}
		key = v.AppendKey(key)
	}
	return key, true
}
