package layout

import (
	"bytes"
	"encoding/binary"
	"slices"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
)

// leanValueBytes is the size above which a lean row's JSON leaves a field out.
const leanValueBytes = 1 << 10

// Extension says how rows differ from those that they are made of.
type Extension struct {
	// Added fields take the place of any that have their names.
	Added  []string
	Except []string
	// At is how many of Added stand before the row's own fields.
	At int
}

// Extended gives the rows of another layout some fields more, and some less, and copies nothing.
// The row itself stays that of the other layout: the added values are here.
type Extended struct {
	Layout *Layout
	Values []row.Value // of the added fields, for the current row

	Extension
	base    *Layout
	places  map[string]int // in Added, or -1 for a field that is left out
	lean    bool
	begun   int      // counts the base rows
	objects []object // by place

	// The base row's members are worked out once, as an unnest makes many rows of it.
	known        bool
	own, merged  []member
	ownErr       error
	ownJSON, raw []byte
	placed       []bool
}

// member is a field of a row, as JSON.
type member struct{ name, raw string }

// Extend returns a layout of its own.
func (l *Layout) Extend(x Extension) *Extended {
	e := &Extended{
		Extension: x, base: l, places: map[string]int{},
		Values: make([]row.Value, len(x.Added)), placed: make([]bool, len(x.Added)),
		objects: make([]object, len(x.Added)),
	}
	for _, name := range x.Except {
		e.places[name] = -1
	}
	for i, name := range x.Added {
		e.places[name] = i
	}
	e.Layout = &Layout{extended: e}
	return e
}

// Begin must come before the first use of each base row.
//
// Lean says that very many rows are made of this one, and that no output needs them whole. They are then kept with
// only the fields in use, also if they are late or dead. Otherwise each would cost as much as all of them.
func (e *Extended) Begin(lean bool) {
	e.known = false
	e.begun++
	e.forgetMembers()
	e.lean = lean
}

func (e *Extended) compile(c expr.Compiler, root *expr.Node) expr.Func {
	return c.CompileWith(root, func(n *expr.Node) expr.Func {
		if member := e.compileMember(n); member != nil {
			return member
		}
		place, differs := e.placeOf(n)
		switch {
		case differs && place < 0:
			return func(*row.Row) (row.Value, error) { return row.Null, nil }
		case differs:
			value := &e.Values[place]
			return func(*row.Row) (row.Value, error) { return *value, nil }
		case !e.isOfBase(n):
			return nil
		case n.Kind == expr.Call || n.Kind == expr.Member:
			return e.once(e.base.Compile(c, n))
		}
		return e.base.Compile(c, n)
	})
}

// placeOf reports whether a node is a field that has been added or left out. An added one may have a fact's name.
func (e *Extended) placeOf(n *expr.Node) (place int, differs bool) {
	place, differs = e.places[n.Name]
	return place, differs && (n.Kind == expr.Field || n.Kind == expr.Fact && place >= 0)
}

// isOfBase reports whether an expression's value depends on the base row alone.
func (e *Extended) isOfBase(root *expr.Node) bool {
	alone := root.StandsAlone()
	root.Walk(func(n *expr.Node) bool {
		_, differs := e.placeOf(n)
		alone = alone && !differs && n.Kind != expr.Bound
		return alone
	})
	return alone
}

// once keeps a value for all the rows that are made of one. Each would otherwise scan the array again for its length.
func (e *Extended) once(f expr.Func) expr.Func {
	var v row.Value
	var err error
	evaluatedFor := -1
	return func(r *row.Row) (row.Value, error) {
		if evaluatedFor != e.begun {
			evaluatedFor = e.begun
			v, err = f(r)
		}
		return v, err
	}
}

func (e *Extended) appendJSON(dst []byte, r *row.Row) ([]byte, error) {
	members, err := e.members(r, false)
	dst = append(dst, '{')
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(jsonscan.AppendQuoted(dst, m.name), ':')
		dst = append(dst, m.raw...)
	}
	return append(dst, '}'), err
}

// members are valid until the next call. With lean, they leave out what is large.
func (e *Extended) members(r *row.Row, lean bool) ([]member, error) {
	if !e.known {
		e.readOwn(r, lean || e.lean)
		// Other readers of this layout may need what one has taken out of its own copy of the row.
		e.known = (!lean || e.lean) && !r.Partial
	}
	e.merged = e.merged[:0]
	e.raw = e.raw[:0]
	clear(e.placed)
	place := func(i int) {
		if !e.placed[i] && (!lean || e.Values[i].Size() <= leanValueBytes) {
			start := len(e.raw)
			e.raw = e.Values[i].AppendJSON(e.raw)
			e.merged = append(e.merged, member{name: e.Added[i], raw: row.View(e.raw[start:])})
		}
		e.placed[i] = true
	}
	for i := range e.At {
		place(i)
	}
	for _, m := range e.own {
		if i, differs := e.places[m.name]; !differs {
			e.merged = append(e.merged, m)
		} else if i >= 0 && !slices.Contains(e.Except, m.name) {
			place(i)
		}
	}
	for i := range e.Added {
		place(i)
	}
	return e.merged, e.ownErr
}

func (e *Extended) readOwn(r *row.Row, lean bool) {
	e.own = e.own[:0]
	switch {
	case e.base.extended != nil:
		var members []member
		members, e.ownErr = e.base.extended.members(r, lean)
		e.own = append(e.own, members...)
	case lean:
		e.ownErr = ErrGone
		for slot, name := range e.base.names {
			if v := r.Values[slot]; v.Size() <= leanValueBytes {
				e.own = append(e.own, member{name: name, raw: string(v.AppendJSON(nil))})
			}
		}
	default:
		e.ownJSON, e.ownErr = e.base.AppendJSON(e.ownJSON[:0], r)
		for name, raw := range jsonscan.Items(row.View(e.ownJSON)) {
			e.own = append(e.own, member{name: name, raw: raw})
		}
	}
}

// A packed row is whether it is lean, its position, its added values, and then its base row.
// Its descriptor is the Extension, and then that of the base row.

func (p *Packer) packExtended(r *row.Row, lean bool) (Packed, error) {
	e := p.layout.extended
	lean = lean || e.lean
	base, err := p.base.pack(r, lean)
	if err != nil {
		return Packed{}, err
	}
	if p.whole == nil || !bytes.Equal(p.pruned, base.Descriptor) {
		p.pruned = base.Descriptor
		p.whole = append(e.appendTo([]byte{extendedTag}), base.Descriptor...)
	}
	data := row.Bool(lean).AppendStored(p.data[:0])
	data = wire.AppendBytes(data, r.Position)
	for i, v := range e.Values {
		if lean && v.Size() > leanValueBytes && !slices.Contains(p.fields, e.Added[i]) {
			v = row.Null
		}
		data = v.AppendStored(data)
	}
	data = append(data, base.Data...)
	p.data = data
	return within(Packed{Descriptor: p.whole, Data: p.data})
}

func (x Extension) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(x.At))
	for _, names := range [...][]string{x.Added, x.Except} {
		dst = binary.AppendUvarint(dst, uint64(len(names)))
		for _, name := range names {
			dst = wire.AppendBytes(dst, name)
		}
	}
	return dst
}

func (c *Catalog) newExtendedUnpacker(r *wire.Reader) (*Unpacker, error) {
	at := r.Uint()
	var x Extension
	for _, names := range [...]*[]string{&x.Added, &x.Except} {
		for n := r.Uint(); n > 0 && r.More(); n-- {
			*names = append(*names, string(r.Bytes()))
		}
	}
	if r.Err() != nil || at > uint64(len(x.Added)) {
		return nil, corrupt(wire.ErrCorrupt)
	}
	x.At = int(at)
	base, err := c.NewUnpacker(r.Rest())
	if err != nil {
		return nil, err
	}
	return &Unpacker{Layout: base.Layout.Extend(x).Layout, base: base}, nil
}

func (u *Unpacker) unpackExtended(data []byte) (*row.Row, error) {
	e := u.Layout.extended
	r := wire.NewReader(data)
	e.Begin(row.ReadStored(&r).IsTrue())
	position := r.Bytes()
	for i := range e.Values {
		e.Values[i] = row.ReadStored(&r)
	}
	if r.Err() != nil {
		return nil, corrupt(r.Err())
	}
	base, err := u.base.Unpack(r.Rest())
	if err != nil {
		return nil, err
	}
	u.row = *base
	u.row.Position = row.View(position)
	return &u.row, nil
}
