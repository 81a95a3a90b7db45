package layout

import (
	"bytes"
	"cmp"

	"weir/app"
	"weir/internal/base/pool"
	"weir/internal/data/jsonscan"
	"weir/internal/data/lineage"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
	"weir/watermark"
)

// Pairer makes the joined rows of one stream.
//
// A joined row is always packed: its data is its left side's with its length, then its right side's.
// So is its descriptor, after the name of its stream. A side that has no row is empty in both.
type Pairer struct {
	Stream           string
	descriptor, data []byte
}

// Pair returns bytes that are valid until its next call.
func (p *Pairer) Pair(left, right Packed) Packed {
	p.descriptor = wire.AppendBytes(append(p.descriptor[:0], joinedTag), p.Stream)
	p.descriptor = append(wire.AppendBytes(p.descriptor, left.Descriptor), right.Descriptor...)
	data := append(wire.AppendBytes(p.data[:0], left.Data), right.Data...)
	p.data = pool.Keep(data)
	return Packed{Descriptor: p.descriptor, Data: data}
}

// joined reads the joined rows of one descriptor. Expressions over them go to the sides' own rows.
type joined struct {
	spec       *app.Join
	descriptor []byte
	traced     bool
	hasCuts    bool         // it is a join of events in a consistent app
	sides      [2]*Unpacker // nil where there is no row
	lineages   [2][]byte
	lineage    []byte // of both sides

	shared []expr.Func // the right's fields that stand in for a missing left
}

func (c *Catalog) newJoined(descriptor []byte) (*joined, error) {
	r := wire.NewReader(descriptor[1:])
	node := c.Graph.Node(string(r.Bytes()))
	if node == nil || node.Stream == nil || node.Stream.Join == nil {
		return nil, corrupt(wire.ErrCorrupt)
	}
	j := &joined{spec: node.Stream.Join, descriptor: bytes.Clone(descriptor), traced: node.Traced}
	j.hasCuts = c.Graph.App.Consistent > 0 && j.spec.Table == nil && !node.Stream.Flow().InputChanges
	for side, descriptor := range [...][]byte{r.Bytes(), r.Rest()} {
		if len(descriptor) == 0 {
			continue
		}
		var err error
		j.sides[side], err = c.NewUnpacker(descriptor)
		if err != nil {
			return nil, err
		}
	}
	if j.sides == [2]*Unpacker{} {
		return nil, corrupt(wire.ErrCorrupt)
	}
	if j.sides[app.Left] == nil {
		for _, name := range j.spec.Shared() {
			j.shared = append(j.shared, j.on(app.Right, &expr.Node{Kind: expr.Field, Name: name}))
		}
	}
	return j, nil
}

func (p *Packer) packJoined(r *row.Row) (Packed, error) {
	j := p.layout.joined
	if !r.Rekeyed {
		return within(Packed{Descriptor: j.descriptor, Data: row.Bytes(r.Object)})
	}
	if p.whole == nil {
		p.whole = append([]byte{rekeyedTag}, j.descriptor...)
	}
	p.data = append(appendFacts(p.data[:0], r), r.Object...)
	return within(Packed{Descriptor: p.whole, Data: p.data})
}

func (u *Unpacker) unpackRekeyed(data []byte) (*row.Row, error) {
	r := wire.NewReader(data)
	u.readFacts(&r)
	if r.Err() != nil {
		return nil, corrupt(r.Err())
	}
	own := u.row
	err := u.Layout.joined.unpack(r.Rest(), &u.row)
	u.row.Key = own.Key
	u.row.Decoded = own.Decoded
	u.row.Lineage = own.Lineage
	u.row.Stamp = own.Stamp
	u.row.Rekeyed = true
	return &u.row, err
}

func (j *joined) unpack(data []byte, out *row.Row) error {
	r := wire.NewReader(data)
	for side, data := range [...][]byte{r.Bytes(), r.Rest()} {
		if u := j.sides[side]; u != nil {
			if _, err := u.Unpack(data); err != nil {
				return err
			}
		}
	}
	*out = cmp.Or(j.sides[app.Left], j.sides[app.Right]).row
	out.Values = nil
	out.Rekeyed = false // a side that was keeps its own facts
	out.Object = row.View(data)
	if right := j.sides[app.Right]; j.hasCuts && right != nil {
		out.Ahead = max(out.Latest(), right.row.Latest()) - out.Time
	}
	switch right := j.sides[app.Right]; {
	case j.spec.Table != nil:
	case right != nil && (j.spec.BeforeForever || j.spec.AfterForever): // nothing holds the watermark back for it
		out.Stamp = max(out.Stamp, right.row.Stamp)
	default:
		out.Stamp = watermark.None
	}
	if j.traced && j.sides[app.Left] != nil && j.sides[app.Right] != nil {
		for side, u := range j.sides {
			j.lineages[side] = lineage.Append(j.lineages[side][:0], &u.row)
		}
		j.lineage = lineage.Merge(j.lineage[:0], row.View(j.lineages[app.Left]), row.View(j.lineages[app.Right]))
		out.Lineage = row.View(j.lineage)
	}
	return nil
}

// RightTime returns the time of the right side of the current row, which must be a pair.
func (l *Layout) RightTime() int64 { return l.joined.sides[app.Right].row.Time }

func (j *joined) resolve(n *expr.Node) expr.Func {
	side, name, ok := j.spec.Resolve(n)
	switch {
	case !ok:
		return nil
	case side != app.Either:
		return j.on(side, name)
	}
	// The field is found first, and then its members.
	return expr.CompileWith(name, func(n *expr.Node) expr.Func {
		if n.Kind != expr.Field {
			return nil
		}
		left := j.on(app.Left, n)
		right := j.on(app.Right, n)
		return func(r *row.Row) (row.Value, error) {
			if v, err := left(r); err != nil || !v.IsNull() {
				return v, err
			}
			return right(r)
		}
	})
}

func (j *joined) on(side app.Side, name *expr.Node) expr.Func {
	u := j.sides[side]
	if u == nil {
		return func(*row.Row) (row.Value, error) { return row.Null, nil }
	}
	f := u.Layout.Compile(expr.Compiler{}, name)
	return func(*row.Row) (row.Value, error) { return f(&u.row) }
}

// appendJSON appends the left side's object, with the right side's as one more member.
func (j *joined) appendJSON(dst []byte) ([]byte, error) {
	if left := j.sides[app.Left]; left != nil && j.spec.LeftOnly() {
		return left.Layout.AppendJSON(dst, &left.row)
	}
	dst, leftErr := j.appendOpenLeft(dst)
	dst = append(jsonscan.AppendQuoted(dst, j.spec.RightName()), ':')
	right := j.sides[app.Right]
	if right == nil {
		return append(dst, "null}"...), leftErr
	}
	dst, rightErr := right.Layout.AppendJSON(dst, &right.row)
	return append(dst, '}'), gravest(leftErr, rightErr)
}

// appendOpenLeft leaves the object ready for another member.
func (j *joined) appendOpenLeft(dst []byte) ([]byte, error) {
	left := j.sides[app.Left]
	if left == nil {
		dst = append(dst, '{')
		for i, name := range j.spec.Shared() {
			v, _ := j.shared[i](nil) // it was read once already, for the key
			dst = append(jsonscan.AppendQuoted(dst, name), ':')
			dst = append(v.AppendJSON(dst), ',')
		}
		return dst, nil
	}
	dst, err := left.Layout.AppendJSON(dst, &left.row)
	dst = bytes.TrimRight(dst[:len(dst)-1], " \t")
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return dst, err
}
