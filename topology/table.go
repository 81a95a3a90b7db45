package topology

import (
	"errors"
	"fmt"

	"weir/app"
	"weir/internal/codec"
	"weir/internal/expr"
	"weir/internal/join"
	"weir/internal/row"
	"weir/internal/timestamp"
	"weir/internal/wire"
	"weir/watermark"
)

// maxVersionBytes lets two versions fit one joined row.
const maxVersionBytes = 4 << 20

// table is what makes a source's records versions. It gives a delete to its readers as a nil row.
type table struct {
	key     []expr.Func
	values  []row.Value
	version join.Version // of the record being read, with no Match or Row
}

func newTable(spec *app.Source, fields *layout) *table {
	return &table{key: fields.compileAll(spec.Table.Key), values: make([]row.Value, len(spec.Table.Key))}
}

func (s *source) readVersion(r *row.Row) (why reason, err error) {
	v, record := &s.table.version, r.Record
	*v = join.Version{Key: v.Key[:0], Written: s.watermark.Highest, Partition: r.Partition, Offset: record.Offset}
	event, why, err := s.decode(r, maxVersionBytes)
	switch {
	case err != nil:
		return why, err
	case event == codec.Truncate:
		return reasonMalformed, errors.New("a truncate cannot be applied to a table; delete its rows instead")
	case event == codec.Delete && r.Object == "":
		return reasonMalformed, errors.New("the delete has no row in before; give the database table a replica identity")
	case record.Value == nil && record.Key != nil && s.debezium == nil:
		event, v.Key = codec.Delete, append(append(v.Key, identityMark), record.Key...)
	}
	switch {
	case event == codec.Upsert:
		r.Time, err = s.eventTime(r)
	case event == codec.Delete && record.Timestamp < 0:
		err = errors.New("the delete has no Kafka timestamp")
	case event == codec.Delete:
		r.Time, err = timestamp.Check(record.Timestamp)
	}
	if err != nil {
		return reasonBadTime, err
	}
	if r.Object != "" {
		if err := evaluate(s.table.key, r, s.table.values); err != nil {
			return reasonExpression, fmt.Errorf("its key: %w", err)
		}
		v.Key = appendIdentity(v.Key, s.table.values)
	}
	switch v.Time, r.Stamp = r.Time, watermark.None; {
	case len(v.Key) > maxKeptBytes:
		return reasonTooLarge, errKeptTooLarge
	case len(v.Key) == 0:
		s.counts.Skipped++
	case event == codec.Delete:
		s.readers.push(nil)
	default:
		s.readers.push(r)
	}
	return "", nil
}

// versionSender takes a table's versions to a step.
type versionSender struct {
	judge
	table   *table
	side    app.Side
	key     *joinKey // nil in a view with no join
	packer  packer
	courier courier
	head    []byte
}

func (t *Task) newVersionSender(step *Step, side app.Side, in *layout) *versionSender {
	v := &versionSender{judge: t.newJudge(step, in), table: t.tables[in.source], side: side, packer: packer{layout: in}, courier: t.newCourier(step)}
	if step.Stream.Join != nil {
		v.key = t.newJoinKey(step.Stream, side, in)
	}
	return v
}

// A parcel's head is its side, on the left the foreign key's identity, and then the version.
func (s *versionSender) push(r *row.Row) {
	var form, packed, foreign []byte
	var err error
	v := s.table.version
	if r != nil && s.key != nil {
		// On the right, a key that fails is one that nothing matches.
		if err = s.key.read(r); s.side == app.Right {
			err = nil
		}
		v.Match, foreign = s.key.match, s.key.identity
	}
	if r != nil && err == nil {
		form, packed, err = s.packer.pack(r)
	}
	if err != nil {
		s.dead(err, r)
		foreign = nil
	} else if s.stream.View != nil {
		s.counts.Used++
	}
	if s.head = append(s.head[:0], byte(s.side)); s.side == app.Left {
		s.head = wire.AppendBytes(s.head, foreign)
	}
	s.head = v.Append(s.head)
	s.courier.send(v.Key, form, s.head, packed)
}
