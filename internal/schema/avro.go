package schema

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/avro"
)

// avroRecord is an Avro schema whose top is a record, or a union of them.
type avroRecord struct {
	codec *avro.Schema
	root  *avroType
	// resolved has, by reader, how that reads this schema's values.
	resolved sync.Map
}

// avroType is a node of a schema, with its references followed.
type avroType struct {
	*avro.SchemaNode
	tag     string // its name as a union's branch
	logical string // empty if it has none that applies
	// parts are the types of a record's fields, a union's branches, or the one of an array's or map's items.
	parts []*avroType
}

var timeUnits = map[string]time.Duration{
	"time-millis": time.Millisecond, "time-micros": time.Microsecond,
	"timestamp-millis": time.Millisecond, "timestamp-micros": time.Microsecond, "timestamp-nanos": time.Nanosecond,
	"local-timestamp-millis": time.Millisecond, "local-timestamp-micros": time.Microsecond, "local-timestamp-nanos": time.Nanosecond,
}

func compileAvro(text *Text) (*avroRecord, error) {
	// Go's own types for these would lose a decimal's scale, or overflow.
	options := []avro.SchemaOpt{avro.WithLaxNames(nil)}
	for _, logical := range []string{"decimal", "big-decimal", "date", "uuid", "duration"} {
		options = append(options, avro.CustomType{LogicalType: logical})
	}
	for logical := range timeUnits {
		options = append(options, avro.CustomType{LogicalType: logical})
	}
	var cache avro.SchemaCache
	r, named := &avroRecord{}, map[string]*avroType{}
	if err := text.Walk(func(t *Text) (err error) {
		if r.codec, err = cache.Parse(t.Body, options...); err == nil {
			root := r.codec.Root()
			declare(root, named)
			r.root, err = link(root, "", named)
		}
		return err
	}); err != nil {
		return nil, err
	}
	if r.root.Type != "record" && r.root.Type != "union" {
		return nil, fmt.Errorf("it describes %s values, and a row is a record", r.root.Type)
	}
	return r, nil
}

func isNamed(n *avro.SchemaNode) bool {
	return n.Type == "record" || n.Type == "error" || n.Type == "enum" || n.Type == "fixed"
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func partsOf(n *avro.SchemaNode) (parts []*avro.SchemaNode) {
	switch n.Type {
	case "array":
		return []*avro.SchemaNode{n.Items}
	case "map":
		return []*avro.SchemaNode{n.Values}
	case "union":
		for i := range n.Branches {
			parts = append(parts, &n.Branches[i])
		}
	case "record", "error":
		for i := range n.Fields {
			parts = append(parts, &n.Fields[i].Type)
		}
	}
	return parts
}

// declare finds the named types first, as a name may be used before its definition.
func declare(n *avro.SchemaNode, named map[string]*avroType) {
	if isNamed(n) {
		named[fullName(n.Namespace, n.Name)] = &avroType{}
	}
	for _, part := range partsOf(n) {
		declare(part, named)
	}
}

func link(n *avro.SchemaNode, namespace string, named map[string]*avroType) (*avroType, error) {
	t := &avroType{tag: n.Type}
	switch n.Type {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string", "array", "map", "union":
	case "record", "error", "enum", "fixed":
		name := fullName(n.Namespace, n.Name)
		t, namespace = named[name], name[:max(strings.LastIndex(name, "."), 0)]
		if t.tag = name; n.Type == "error" {
			n.Type = "record"
		}
	default:
		for _, name := range []string{fullName(namespace, n.Type), n.Type} {
			if named[name] != nil {
				return named[name], nil
			}
		}
		return nil, fmt.Errorf("the type %s is not defined", n.Type)
	}
	if t.SchemaNode = n; n.OkLogicalType() {
		t.logical = n.LogicalType
	}
	for _, part := range partsOf(n) {
		linked, err := link(part, namespace, named)
		if err != nil {
			return nil, err
		}
		t.parts = append(t.parts, linked)
	}
	return t, nil
}

func (t *avroType) allowsNull() bool {
	for _, branch := range t.parts {
		if t.Type == "union" && branch.Type == "null" {
			return true
		}
	}
	return t.Type == "null"
}

func (r *avroRecord) fields() (fields []field) {
	for i, f := range r.root.Fields {
		fields = append(fields, field{name: f.Name, required: !f.HasDefault && !r.root.parts[i].allowsNull()})
	}
	return fields
}

// readAs returns the type that reads this schema's values as those of reader.
func (r *avroRecord) readAs(reader *avroRecord) (*avroRecord, error) {
	found, ok := r.resolved.Load(reader)
	if !ok {
		codec, err := avro.Resolve(r.codec, reader.codec)
		if found = (&avroRecord{codec: codec, root: reader.root}); err != nil {
			found = fmt.Errorf("its schema cannot be read as the one in the file: %w", err)
		}
		r.resolved.Store(reader, found)
	}
	if err, failed := found.(error); failed {
		return nil, err
	}
	return found.(*avroRecord), nil
}
