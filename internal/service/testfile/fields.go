package testfile

import (
	"maps"
	"slices"
	"strings"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/service/local"
)

// fields is an object's members by name, so that a wide one is scanned only once. A missing one is null.
type fields map[string]row.Value

// fieldsOf gives no fields for a value that is not an object.
func fieldsOf(v row.Value) fields {
	members := fields{}
	if !isObject(v) {
		return members
	}
	for name, raw := range jsonscan.Items(v.String()) {
		members[name] = row.FromJSON(raw)
	}
	return members
}

// fields has the Kafka key as _key. It has the record's other facts unless the row has columns of their names.
func (m Message) fields() fields {
	members := fields{}
	if m.Value != nil {
		members = fieldsOf(row.FromJSON(row.View(m.Value)))
	}
	delete(members, "_key")
	if m.Key != nil {
		members["_key"] = row.Text(string(m.Key))
	}
	add := func(name string, v row.Value) {
		if _, isColumn := members[name]; !isColumn {
			members[name] = v
		}
	}
	add(headersName, m.headerObject())
	add(timestampName, row.Text(row.Time(m.Timestamp).String()))
	add(nullName, row.Bool(m.Value == nil))
	if cut := local.CutOf(m.Headers); cut != "" {
		add(clause.AsOfColumn, row.Text(cut))
	}
	if m.line != nil {
		add(rawName, row.Text(string(m.line)))
	}
	return members
}

// expectedFields gives _key as the text that Kafka would hold, unless it is an object.
// ofLines says that the topic is CSV or text.
func expectedFields(want row.Value, ofLines bool) fields {
	members := fieldsOf(want)
	for name, v := range members {
		switch {
		case v.IsNull():
		case name == "_key" && isObject(v):
		case name == "_key":
			members[name] = row.Text(v.Canonical().String())
		case name == headersName && isObject(v):
			members[name] = scalarsAsText(v)
		case name == rawName && ofLines:
			members[name] = row.Text(v.String())
		case ofLines:
			members[name] = loosely(v)
		}
	}
	return members
}

func isObject(v row.Value) bool {
	return v.Kind() == row.KindJSON && strings.HasPrefix(v.String(), "{")
}

// scalarsAsText lets `order: 7` stand for the header "7".
func scalarsAsText(object row.Value) row.Value {
	members := fieldsOf(object)
	for name, v := range members {
		if v.Kind() == row.KindNumber || v.Kind() == row.KindBool {
			members[name] = row.Text(v.String())
		}
	}
	return members.object()
}

func (f fields) object() row.Value {
	object := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(f)) {
		if i > 0 {
			object = append(object, ',')
		}
		object = f[name].AppendJSON(append(jsonscan.AppendQuoted(object, name), ':'))
	}
	return row.FromJSON(string(append(object, '}')))
}

// loosely gives text the value that it spells, if that is a number, a bool, an object or an array.
// A cell has no type, so 2.5 must equal the cell 2.50.
func loosely(v row.Value) row.Value {
	text := v.String()
	if v.Kind() != row.KindText || text == "" || text == "null" || text[0] == '"' {
		return v
	}
	if jsonscan.Value(text, 0, 0) != len(text) {
		return v
	}
	return row.FromJSON(text)
}

// identity is the same for two rows exactly when they are equal in the named fields.
func (f fields) identity(names []string) string {
	var key []byte
	for _, name := range names {
		key = instant(f[name]).AppendKey(key)
	}
	return string(key)
}
