package operator

import (
	"cmp"
	"encoding/binary"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/operator/layout"
)

// TableReader is an operator that reads a table.
type TableReader interface {
	// NewVersionInlet compiles the step for the table on one side.
	NewVersionInlet(h *Host, side app.Side, in *layout.Layout) VersionInlet
}

// VersionInlet takes a table's changes. Its errors are a row.Fault.
type VersionInlet interface {
	// PushVersion takes a row, or the Withdrawal of one.
	// It returns the row's own failure, which has ended its former version.
	PushVersion(v Version, r *row.Row) (failure, err error)
	// Account gives a record its outcome, once all its changes are pushed.
	Account(failure error, r *row.Row) error
}

// Version is one change of a table.
type Version struct {
	Key  []byte // the row's identity
	Time int64
	// These order the versions of one time. Written never falls within a partition.
	Written   int64
	Partition int32
	Offset    int64
	Topic     string // empty unless the table has several
	// Match is what a row must equal to meet this version. Unlike Key it tells 1 from "1". It is empty if nothing can.
	Match []byte
	Row   []byte // as a step stores it; empty for a delete
	// Seen is the later of its record's time and stamp, in a consistent app. It is not stored.
	Seen int64
}

// Follows reports whether the version takes the place of another of its row.
func (v *Version) Follows(other *Version) bool {
	if v.Partition == other.Partition && v.Offset == other.Offset && v.Time == other.Time && v.Topic == other.Topic {
		return len(v.Row) > 0 // the record has been read again, and its row may have been mended
	}
	return cmp.Or(
		cmp.Compare(v.Time, other.Time),
		cmp.Compare(v.Written, other.Written),
		cmp.Compare(v.Partition, other.Partition),
		cmp.Compare(v.Offset, other.Offset),
		cmp.Compare(v.Topic, other.Topic),
	) > 0
}

// topicFollows is a bit above those of any partition.
const topicFollows = 1 << 31

// Append appends the stored form, which ends with Row.
func (v *Version) Append(dst []byte) []byte {
	dst = wire.AppendBytes(dst, v.Key)
	dst = binary.AppendVarint(dst, v.Time)
	dst = binary.AppendVarint(dst, v.Written-v.Time)
	if v.Topic == "" {
		dst = binary.AppendUvarint(dst, uint64(v.Partition))
	} else {
		dst = binary.AppendUvarint(dst, uint64(v.Partition)|topicFollows)
		dst = wire.AppendBytes(dst, v.Topic)
	}
	dst = binary.AppendVarint(dst, v.Offset)
	dst = wire.AppendBytes(dst, v.Match)
	return append(dst, v.Row...)
}

// ReadVersion reads what Append wrote.
func ReadVersion(r *wire.Reader) Version {
	v := Version{Key: r.Bytes(), Time: r.Int()}
	v.Written = v.Time + r.Int()
	partition := r.Uint()
	v.Partition = int32(partition &^ topicFollows)
	if partition&topicFollows != 0 {
		v.Topic = row.View(r.Bytes())
	}
	v.Offset = r.Int()
	v.Match = r.Bytes()
	v.Row = r.Rest()
	return v
}

// IdentityMark begins the identity of a table's row, which goes on with its Kafka key. So an empty one is a null key.
const IdentityMark = 'k'

// AppendIdentity appends the identity that the values of a table's key give.
func AppendIdentity(dst []byte, key []row.Value) []byte {
	if identity, keyed := codec.AppendKey(append(dst, IdentityMark), key); keyed {
		return identity
	}
	return dst
}
