package oracle

import (
	"slices"

	"weir/internal/data/row"
)

// extension says that a row has the fields of another beside its own columns, as after an unnest or a `*`.
type extension struct {
	base *item
	// except names the fields of base that are left out.
	except []string
	// leading is how many of the columns come before the fields of base.
	leading int
}

// extended returns a row with the item's fields and facts, and with columns that replace the fields of their names.
func (it *item) extended(except, names []string, values []row.Value) *item {
	wider := it.withColumns(names, values)
	wider.extension = extension{base: it, except: except}
	return &wider
}

// with returns a copy of the row that has some more columns.
func (it *item) with(names []string, values []row.Value) *item {
	if !it.hasOnlyColumns() {
		return it.extended(nil, names, values)
	}
	return new(it.withColumns(slices.Concat(it.names, names), slices.Concat(it.Values[:len(it.names)], values)))
}

func (it *item) hasOnlyColumns() bool {
	return it.fields == nil && it.sides == nil && it.base == nil && !it.opaque
}

// withColumns returns a row with the item's facts, and only these columns.
func (it *item) withColumns(names []string, values []row.Value) item {
	replaced := *it
	replaced.names, replaced.Values = names, values
	replaced.fields, replaced.sides, replaced.Object = nil, nil, ""
	replaced.extension = extension{}
	replaced.opaque = false
	replaced.unknownFacts = it.unknownFacts || it.opaque
	return replaced
}

// inherits reports whether a name is to be looked up in the base.
func (it *item) inherits(name string) bool {
	return it.base != nil && !slices.Contains(it.names, name) && !slices.Contains(it.except, name)
}

// appendExtended appends the base's members, with each column in the place of its namesake or else after them.
func (it *item) appendExtended(dst []byte) []byte {
	members := splitObject(nil, row.View(it.base.appendJSON(nil)))
	members = slices.DeleteFunc(members, func(m member) bool { return slices.Contains(it.except, m.name) })
	for i, name := range it.names {
		named := func(m member) bool { return m.name == name }
		at := slices.IndexFunc(members, named)
		members = slices.DeleteFunc(members, named)
		if i < it.leading {
			at = min(i, len(members))
		} else if at < 0 {
			at = len(members)
		}
		if !isUnknown(it.Values[i]) {
			members = slices.Insert(members, at, member{name: name, raw: string(it.Values[i].AppendJSON(nil))})
		}
	}
	return members.appendJSON(dst)
}

func appendExtension(dst []byte, x extension) []byte {
	dst = appendFlag(dst, x.base != nil)
	if x.base == nil {
		return dst
	}
	dst = appendVarints(appendItem(dst, x.base), int64(x.leading), int64(len(x.except)))
	for _, name := range x.except {
		dst = appendText(dst, name)
	}
	return dst
}

func (d *decoder) extension(e *Expected) (x extension) {
	if !d.flag() {
		return x
	}
	x.base = d.item(e)
	x.leading = int(d.varint())
	for range d.varint() {
		x.except = append(x.except, d.text())
	}
	return x
}
