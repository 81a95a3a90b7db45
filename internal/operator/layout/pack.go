package layout

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/graph"
)

// Packed is a row as shuffles and state hold it. Its Descriptor is empty if there is no row.
//
// Data has the row's facts (its time, stamp, key and lineage; the partition, offset, timestamp and headers of its
// record), and then its values or its object. Descriptor, which many rows share, says how to read that.
type Packed struct{ Descriptor, Data []byte }

// Exists reports whether there is a row.
func (p Packed) Exists() bool { return len(p.Descriptor) > 0 }

// A descriptor begins with a tag. Those of the first three go on with the topic.
const (
	objectTag     = 'S' // then the source. The row is its record's JSON object
	fieldsTag     = 'F' // then the source and some of its fields. The row is their values
	columnsTag    = 'C' // then the columns. The row is their values
	joinedTag     = 'J' // see joined.go
	rekeyedTag    = 'K' // then that of a joined row. The row begins with facts, which replace those of its sides
	extendedTag   = 'X' // see extended.go
	identifiedTag = 'I' // then another descriptor. The row begins with its identity
)

// MaxPackedBytes keeps a row within one record of a shuffle or changelog.
const MaxPackedBytes = 12 << 20

var errTooLarge = row.Refusef(row.TooLarge, "the row has more than %d bytes", MaxPackedBytes)

// The flags in a row's first byte.
const (
	hasKey = 1 << iota
	hasRecord
	hasPosition
	hasDecodedKey
	hasChange
	isPartial
	isAhead
)

// Packer packs the rows of one layout.
type Packer struct {
	layout       *Layout
	base         *Packer // of an extended layout
	prunes       bool    // it may
	prefersWhole bool
	fields       []string // in use
	slots        []int    // of those

	topic         string
	whole, pruned []byte // the descriptors for that topic
	data          []byte

	keepsIdentity bool
	identified    Packed
}

// NewPacker returns a packer that keeps at least the fields in use.
func (l *Layout) NewPacker(use graph.Use) *Packer {
	if e := l.extended; e != nil {
		return &Packer{
			layout:        l,
			keepsIdentity: use.Identity,
			fields:        use.Fields(),
			base:          e.base.NewPacker(use.Without(e.Added)),
		}
	}
	p := &Packer{
		layout:        l,
		prunes:        l.source != nil && l.source != noSource && !use.All,
		prefersWhole:  use.Rejected,
		keepsIdentity: use.Identity,
	}
	if p.prunes {
		p.fields = use.Fields()
	}
	for _, field := range p.fields {
		slot, _ := l.slotOf(field)
		p.slots = append(p.slots, slot)
	}
	return p
}

// Pack returns data that is valid until its next call. A descriptor is never changed.
func (p *Packer) Pack(r *row.Row) (Packed, error) { return p.packIdentified(r, false) }

// PackLean is Pack for a row that must not be kept whole; see Extended.Begin.
func (p *Packer) PackLean(r *row.Row) (Packed, error) { return p.packIdentified(r, true) }

func (p *Packer) packIdentified(r *row.Row, lean bool) (Packed, error) {
	packed, err := p.pack(r, lean)
	if err != nil || !p.keepsIdentity || r.Identity == "" {
		return packed, err
	}
	out := &p.identified
	if !out.Exists() || !bytes.Equal(out.Descriptor[1:], packed.Descriptor) {
		out.Descriptor = append([]byte{identifiedTag}, packed.Descriptor...)
	}
	out.Data = append(wire.AppendBytes(out.Data[:0], r.Identity), packed.Data...)
	return within(*out)
}

func (p *Packer) pack(r *row.Row, lean bool) (Packed, error) {
	if p.base != nil {
		return p.packExtended(r, lean)
	}
	if p.layout.joined != nil {
		return p.packJoined(r)
	}
	if p.whole == nil || p.topic != r.Topic {
		p.describe(r.Topic)
	}
	descriptor := p.whole
	data := appendFacts(p.data[:0], r)
	switch {
	case p.layout.source == nil:
		for _, v := range r.Values {
			data = v.AppendStored(data)
		}
	case p.prunes && (lean || p.seldomNeedsRecord(r)):
		descriptor = p.pruned
		for _, slot := range p.slots {
			data = r.Values[slot].AppendStored(data)
		}
	default:
		if err := p.layout.complete(r); err != nil {
			return Packed{}, err
		}
		data = append(data, r.Object...)
	}
	p.data = data
	return within(Packed{Descriptor: descriptor, Data: data})
}

// seldomNeedsRecord is false for a row that is behind its stamp, as that may well be late further on.
func (p *Packer) seldomNeedsRecord(r *row.Row) bool {
	if r.Changing { // its withdrawal must be packed alike, whenever that comes
		return p.layout.pruned
	}
	return !p.prefersWhole && r.Time >= r.Stamp && p.layout.catalog.Prunes(r.Topic)
}

func within(p Packed) (Packed, error) {
	if len(p.Data) > MaxPackedBytes {
		return Packed{}, errTooLarge
	}
	return p, nil
}

func (p *Packer) describe(topic string) {
	p.topic = topic
	if source := p.layout.source; source != nil {
		p.whole = descriptorOf(objectTag, topic, source.Name)
		p.pruned = descriptorOf(fieldsTag, topic, append([]string{source.Name}, p.fields...)...)
	} else {
		p.whole = descriptorOf(columnsTag, topic, p.layout.names...)
	}
}

func descriptorOf(tag byte, topic string, names ...string) []byte {
	dst := wire.AppendBytes([]byte{tag}, topic)
	for _, name := range names {
		dst = wire.AppendBytes(dst, name)
	}
	return dst
}

func appendFacts(dst []byte, r *row.Row) []byte {
	var flags byte
	if r.Key != nil {
		flags |= hasKey
	}
	if r.Record != nil {
		flags |= hasRecord
	}
	if r.Position != "" {
		flags |= hasPosition
	}
	if r.Decoded != nil && r.Decoded.HasKey {
		flags |= hasDecodedKey
	}
	if r.Decoded != nil && !r.Decoded.Change.IsNull() {
		flags |= hasChange
	}
	if r.Partial {
		flags |= isPartial
	}
	if r.Ahead != 0 {
		flags |= isAhead
	}
	dst = append(dst, flags)
	if flags&isAhead != 0 {
		dst = binary.AppendVarint(dst, r.Ahead)
	}
	if flags&hasPosition != 0 {
		dst = wire.AppendBytes(dst, r.Position)
	}
	if flags&hasDecodedKey != 0 {
		dst = r.Decoded.Key.AppendStored(dst)
	}
	if flags&hasChange != 0 {
		dst = r.Decoded.Change.AppendStored(dst)
	}
	dst = binary.AppendVarint(dst, r.Time)
	dst = binary.AppendVarint(dst, r.Time-r.Stamp)
	dst = wire.AppendBytes(dst, r.Key)
	dst = wire.AppendBytes(dst, r.Lineage)
	dst = binary.AppendUvarint(dst, uint64(r.Partition))
	if r.Record == nil {
		return dst
	}
	dst = binary.AppendVarint(dst, r.Record.Offset)
	dst = binary.AppendVarint(dst, r.Record.Timestamp-r.Time)
	dst = binary.AppendUvarint(dst, uint64(len(r.Record.Headers)))
	for _, h := range r.Record.Headers {
		value := row.Null
		if h.Value != nil {
			value = row.Text(row.View(h.Value))
		}
		dst = wire.AppendBytes(dst, h.Name)
		dst = value.AppendStored(dst)
	}
	return dst
}

// corrupt is the error for stored bytes that no Weir wrote.
func corrupt(err error) error { return row.Fault{Err: fmt.Errorf("a stored row: %w", err)} }
