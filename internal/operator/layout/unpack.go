package layout

import (
	"cmp"
	"fmt"

	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/wire"
)

// Unpacker reads the rows of one descriptor. What reads them must be compiled before the first.
type Unpacker struct {
	Layout *Layout

	base       *Unpacker // of an extended layout
	tag        byte
	identified bool
	stored     int // how many values a row has
	decoder    *codec.Decoder
	row        row.Row
	record     row.Record
	decoded    row.Decoded
}

// NewUnpacker reads a descriptor.
func (c *Catalog) NewUnpacker(descriptor []byte) (*Unpacker, error) {
	r := wire.NewReader(descriptor)
	u := &Unpacker{tag: r.Byte()}
	if u.tag == identifiedTag {
		inner, err := c.NewUnpacker(r.Rest())
		if err == nil {
			inner.identified = true
		}
		return inner, err
	}
	if u.tag == extendedTag {
		return c.newExtendedUnpacker(&r)
	}
	if u.tag == rekeyedTag {
		descriptor = r.Rest()
		if len(descriptor) == 0 {
			return nil, corrupt(wire.ErrCorrupt)
		}
	}
	if u.tag == joinedTag || u.tag == rekeyedTag {
		j, err := c.newJoined(descriptor)
		u.Layout = &Layout{joined: j}
		return u, err
	}
	u.row.Topic = string(r.Bytes())
	var names []string
	for r.More() {
		names = append(names, string(r.Bytes()))
	}
	switch {
	case r.Err() != nil || len(names) == 0:
		return nil, corrupt(wire.ErrCorrupt)
	case u.tag == columnsTag:
		u.Layout = OfColumns(names)
	case u.tag == objectTag && names[0] == noSource.Name:
		u.Layout = c.OfObjects()
	case u.tag == fieldsTag || u.tag == objectTag && len(names) == 1:
		source, err := c.Graph.App.Source(names[0])
		if err != nil {
			return nil, corrupt(err)
		}
		u.Layout = c.OfSource(source)
		u.Layout.pruned = u.tag == fieldsTag
		for _, field := range names[1:] {
			u.Layout.addSlot(field)
		}
	default:
		return nil, corrupt(wire.ErrCorrupt)
	}
	u.stored = len(u.Layout.names)
	return u, nil
}

// Unpack returns a row that points into data, and is valid until its next call.
func (u *Unpacker) Unpack(data []byte) (*row.Row, error) {
	if !u.identified {
		return u.unpack(data)
	}
	r := wire.NewReader(data)
	identity := r.Bytes()
	unpacked, err := u.unpack(r.Rest())
	u.row.Identity = row.View(identity)
	return unpacked, err
}

func (u *Unpacker) unpack(data []byte) (*row.Row, error) {
	if u.base != nil {
		return u.unpackExtended(data)
	}
	if u.tag == rekeyedTag {
		return u.unpackRekeyed(data)
	}
	if u.Layout.joined != nil {
		return &u.row, u.Layout.joined.unpack(data, &u.row)
	}
	if names := u.Layout.names; len(u.row.Values) != len(names) || u.decoder == nil {
		u.row.Values = make([]row.Value, len(names))
		u.decoder = codec.NewDecoder(names)
	}
	r := wire.NewReader(data)
	u.readFacts(&r)
	u.row.Object = ""
	var err error
	if u.tag == objectTag {
		u.row.Object, err = u.decoder.Decode(r.Rest(), u.row.Values)
	}
	for i := range u.stored {
		u.row.Values[i] = row.ReadStored(&r)
	}
	if u.tag == fieldsTag && u.row.Record == nil {
		r.Fail()
	}
	err = cmp.Or(r.Err(), err)
	if err != nil {
		return nil, corrupt(err)
	}
	if u.tag == fieldsTag && u.stored < len(u.row.Values) {
		return &u.row, u.widen()
	}
	return &u.row, nil
}

// widen is for a row that was packed before an edit began to use more of its fields.
func (u *Unpacker) widen() error {
	err := u.Layout.complete(&u.row)
	if err == nil {
		_, err = u.decoder.Decode(row.Bytes(u.row.Object), u.row.Values)
	}
	if err != nil {
		field := u.Layout.names[u.stored]
		return row.Fault{
			Err: fmt.Errorf("an edit needs the field %q of a row that was kept without it: %w", field, err),
		}
	}
	return nil
}

func (u *Unpacker) readFacts(r *wire.Reader) {
	out := &u.row
	flags := r.Byte()
	out.Partial = flags&isPartial != 0
	out.Ahead = 0
	if flags&isAhead != 0 {
		out.Ahead = r.Int()
	}
	out.Position = ""
	if flags&hasPosition != 0 {
		out.Position = row.View(r.Bytes())
	}
	u.readDecoded(r, flags)
	out.Time = r.Int()
	out.Stamp = out.Time - r.Int()
	out.Key = r.Bytes()
	if flags&hasKey == 0 {
		out.Key = nil
	}
	out.Lineage = row.View(r.Bytes())
	out.Partition = int32(r.Uint())
	out.Record = nil
	if flags&hasRecord == 0 {
		return
	}
	u.record = row.Record{Offset: r.Int(), Timestamp: out.Time + r.Int(), Headers: u.record.Headers[:0]}
	for n := r.Uint(); n > 0 && r.More(); n-- {
		h := row.Header{Name: row.View(r.Bytes())}
		if v := row.ReadStored(r); !v.IsNull() {
			h.Value = append([]byte{}, v.String()...)
		}
		u.record.Headers = append(u.record.Headers, h)
	}
	out.Record = &u.record
}

func (u *Unpacker) readDecoded(r *wire.Reader, flags byte) {
	u.row.Decoded = nil
	if flags&(hasDecodedKey|hasChange) == 0 {
		return
	}
	u.decoded = row.Decoded{HasKey: flags&hasDecodedKey != 0}
	if u.decoded.HasKey {
		u.decoded.Key = row.ReadStored(r)
	}
	if flags&hasChange != 0 {
		u.decoded.Change = row.ReadStored(r)
	}
	u.row.Decoded = &u.decoded
}
