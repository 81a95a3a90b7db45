package layout

import (
	"slices"

	"weir/internal/base/pool"
	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// object has the members in use of an added value, such as item.sku and item.qty, so that one scan finds them all.
type object struct {
	names   []string
	values  []row.Value
	decoder *codec.Decoder
	decoded bool
}

func (e *Extended) forgetMembers() {
	for i := range e.objects {
		e.objects[i].decoded = false
	}
}

// SetFirst makes the first added value the JSON that s begins with, and returns where that ends.
// The scan that finds the end also finds the members in use.
func (e *Extended) SetFirst(s string) (end int) {
	e.forgetMembers()
	o := &e.objects[0]
	end = jsonscan.Invalid
	if o.decoder != nil && len(s) <= pool.MostKept { // the decoder takes room by the length of s
		end = o.decoder.DecodeFirst(s, o.values)
	}
	o.decoded = end >= 0
	if !o.decoded {
		end = jsonscan.Made(s, 0)
	}
	e.Values[0] = row.FromJSON(s[:end])
	return end
}

// compileMember returns nil unless the node is a member of an added field.
func (e *Extended) compileMember(n *expr.Node) expr.Func {
	if n.Kind != expr.Member {
		return nil
	}
	place, differs := e.placeOf(n.Args[0])
	if !differs || place < 0 {
		return nil
	}
	o, whole := &e.objects[place], &e.Values[place]
	slot := slices.Index(o.names, n.Name)
	if slot < 0 {
		slot = len(o.names)
		*o = object{names: append(o.names, n.Name), values: make([]row.Value, slot+1)}
	}
	return func(*row.Row) (row.Value, error) {
		if !o.decoded {
			o.decode(*whole)
		}
		return o.values[slot], nil
	}
}

func (o *object) decode(whole row.Value) {
	o.decoded = true
	if whole.Kind() != row.KindJSON {
		clear(o.values)
		return
	}
	if o.decoder == nil {
		o.decoder = codec.NewDecoder(o.names)
	}
	if _, err := o.decoder.Decode(row.Bytes(whole.String()), o.values); err == nil {
		return
	}
	for i, name := range o.names { // it is an array, or deeper than a record may be
		o.values[i] = whole.Member(name)
	}
}
