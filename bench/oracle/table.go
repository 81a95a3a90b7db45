package oracle

import (
	"slices"

	"github.com/zeebo/xxh3"

	"weir/internal/row"
)

// version is one record of a table: a row's new value, or its delete.
type version struct {
	*item
	// identity is the row's key as output would write it.
	identity []byte
	// written is the highest Kafka timestamp of its partition up to it.
	written int64
	deletes bool
	// using holds its side of a join's pairs. It is nil if it can match nothing.
	using []row.Value
}

func (s *source) takeVersion(it *item, p *partition) {
	if it.Record.Offset < p.Start {
		return
	}
	p.written = max(p.written, it.Record.Timestamp)
	v := &version{item: it, written: p.written}
	why := s.admitVersion(v)
	if s.expected.inquiry == nil {
		s.account(it, why)
	} else if it.trail = trailOf(it); it.pending {
		return
	}
	if why == accepted {
		it.pending = false // a joined row is due when its left row is
		for _, take := range s.versionReaders {
			take(v)
		}
	}
}

// admitVersion completes the version, or says why the record is none.
func (s *source) admitVersion(v *version) (why reason) {
	if v.deletes, why = s.decode(v.item); why != accepted {
		return why
	}
	if v.Time = v.Record.Timestamp; !v.deletes && !s.giveTime(v.item) {
		return reasonBadTime
	}
	if v.identity = v.Key; v.Record.Value != nil {
		columns, result := evaluate(nil, s.tableKey, s.scope.bind(v.item))
		if !result.goesOn() {
			return result.reason
		}
		v.identity = kafkaKey(columns)
	}
	switch {
	case v.identity == nil:
		return skipped
	case len(v.identity) > maxStateBytes:
		return reasonTooLarge
	case v.deletes && v.Time < 0:
		return reasonBadTime
	}
	return accepted
}

// fileVersion sorts a key's versions in their order, and before its other entries.
func fileVersion(s *sorter, v *version) {
	entry := appendFlag(appendBytes(nil, v.identity), true)
	entry = appendOrdered(appendOrdered(appendOrdered(appendOrdered(entry, v.Time), v.written), int64(v.Partition)), v.Record.Offset)
	s.add(xxh3.Hash(v.identity), appendItem(appendFlag(entry, v.deletes), v.item))
}

// beginLookup starts an entry that sorts after the versions of a row.
func beginLookup(identity []byte) []byte { return appendFlag(appendBytes(nil, identity), false) }

// splitVersions parts one key's entries into its versions and its lookups, and takes the mark off each.
func splitVersions(entries []decoder) (versions, lookups []decoder) {
	count := 0
	for i := range entries {
		if entries[i].flag() {
			count++
		}
	}
	return entries[:count], entries[count:]
}

func (d *decoder) version(e *Expected) *version {
	d.take(4 * 8)
	return &version{deletes: d.flag(), item: d.item(e)}
}

// readVersions decodes the versions of a join's table.
func (u *usingKey) readVersions(entries []decoder, e *Expected) []*version {
	versions := make([]*version, len(entries))
	for i := range entries {
		v := entries[i].version(e)
		if versions[i] = v; v.deletes {
			continue
		}
		if values, result := evaluate(nil, u.parts, u.scope.bind(v.item)); result.goesOn() {
			v.using = cloneValues(values)
		}
	}
	return versions
}

// meeting returns the version's row if it matches these values of the left side, and else nil.
func (v *version) meeting(left []row.Value) *item {
	if !slices.EqualFunc(left, v.using, func(a, b row.Value) bool { return !a.IsNull() && row.Order(a, b) == 0 }) {
		return nil
	}
	return v.item
}
