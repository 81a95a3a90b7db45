package schema

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"weir/internal/suggest"
)

// maxImports bounds the files behind one schema.
const maxImports = 1000

// impliedFiles are imports that a registry has built in, so that schemas use them without a reference.
var impliedFiles = map[string]string{
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"google/type/date.proto":       `syntax = "proto3"; package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto":  `syntax = "proto3"; package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"google/type/money.proto":      `syntax = "proto3"; package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/latlng.proto":     `syntax = "proto3"; package google.type; message LatLng { double latitude = 1; double longitude = 2; }`,
}

func isStandard(path string) bool { return strings.HasPrefix(path, "google/protobuf/") }

// readImports gives a file's text those that it imports, and so on.
func readImports(text *Text, read func(path string) ([]byte, error), seen map[string]*Text) error {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(text.Name, strings.NewReader(text.Body), handler)
	if err != nil {
		return err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return err
	}
	for _, path := range parsed.FileDescriptorProto().GetDependency() {
		if isStandard(path) || impliedFiles[path] != "" {
			continue
		}
		if seen[path] == nil {
			if len(seen) >= maxImports {
				return fmt.Errorf("it imports more than %d files", maxImports)
			}
			body, err := read(path)
			if err != nil {
				return fmt.Errorf("%s imports %s: %w", text.Name, path, err)
			}
			seen[path] = &Text{Name: path, Body: string(body)}
			if err := readImports(seen[path], read, seen); err != nil {
				return err
			}
		}
		text.Imports = append(text.Imports, seen[path])
	}
	return nil
}

func compileProtobuf(text *Text, name string) (protoMessage, error) {
	bodies := map[string]string{}
	_ = text.Walk(func(t *Text) error {
		if !isStandard(t.Name) || t == text {
			bodies[t.Name] = t.Body
		}
		return nil
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		body, found := bodies[path]
		if !found {
			if body, found = impliedFiles[path]; !found {
				return protocompile.SearchResult{}, fmt.Errorf("the import %s: %w", path, fs.ErrNotExist)
			}
		}
		// Some clients register a file's descriptor instead of its text.
		var file descriptorpb.FileDescriptorProto
		if data, err := base64.StdEncoding.DecodeString(body); err == nil && proto.Unmarshal(data, &file) == nil {
			file.Name = &path
			return protocompile.SearchResult{Proto: &file}, nil
		}
		return protocompile.SearchResult{Source: strings.NewReader(body)}, nil
	}))}
	files, err := compiler.Compile(context.Background(), text.Name)
	if err != nil {
		return protoMessage{}, err
	}
	return findMessage(files[0], name)
}

func findMessage(file protoreflect.FileDescriptor, name string) (protoMessage, error) {
	var names []string
	for lists := []protoreflect.MessageDescriptors{file.Messages()}; len(lists) > 0; lists = lists[1:] {
		for i := range lists[0].Len() {
			m := lists[0].Get(i)
			short := strings.TrimPrefix(string(m.FullName()), string(file.Package())+".")
			if m.IsMapEntry() {
				continue
			}
			if name == "" || name == short || name == string(m.FullName()) {
				return protoMessage{m}, nil
			}
			names, lists = append(names, short), append(lists, m.Messages())
		}
	}
	if len(names) == 0 {
		return protoMessage{}, errors.New("it has no message")
	}
	return protoMessage{}, fmt.Errorf("it has no message %q (%s)", name, suggest.Fix(name, names))
}

type protoMessage struct{ protoreflect.MessageDescriptor }

// path returns the indexes that lead to the message in its file, and none for the first.
func (m protoMessage) path() (path []int64) {
	for d := protoreflect.Descriptor(m.MessageDescriptor); d.Parent() != nil; d = d.Parent() {
		path = append(path, int64(d.Index()))
	}
	if slices.Reverse(path); len(path) == 1 && path[0] == 0 {
		return nil
	}
	return path
}

// at returns the message of the same file to which a path leads.
func (m protoMessage) at(path []int64) (protoMessage, error) {
	list := m.ParentFile().Messages()
	found := list.Get(0)
	for _, index := range path {
		if index < 0 || index >= int64(list.Len()) {
			return m, fmt.Errorf("the frame names the message %v, which its schema does not have", path)
		}
		found = list.Get(int(index))
		list = found.Messages()
	}
	return protoMessage{found}, nil
}

func (m protoMessage) fields() (fields []field) {
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		fields = append(fields, field{name: string(f.Name()), required: f.Cardinality() == protoreflect.Required})
	}
	return fields
}

// The messages that stand for a plain value.
const (
	protoTimestamp = "google.protobuf.Timestamp"
	protoValue     = "google.protobuf.Value"
	protoDecimal   = "confluent.type.Decimal"
	protoDate      = "google.type.Date"
)

// wrapsOneField reports whether a message stands for its only field.
func wrapsOneField(m protoreflect.MessageDescriptor) bool {
	name := m.FullName()
	return m.Fields().Len() == 1 &&
		(name == "google.protobuf.Struct" || name == "google.protobuf.ListValue" || m.ParentFile().Path() == "google/protobuf/wrappers.proto")
}

func numbered(m protoreflect.Message, number protoreflect.FieldNumber) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByNumber(number)
}

// plainKinds has the kinds of each such message's fields, which a schema of the same name may not share.
var plainKinds = map[protoreflect.FullName][]protoreflect.Kind{
	protoTimestamp: {protoreflect.Int64Kind, protoreflect.Int32Kind},
	protoDecimal:   {protoreflect.BytesKind, protoreflect.Uint32Kind, protoreflect.Int32Kind},
	protoDate:      {protoreflect.Int32Kind, protoreflect.Int32Kind, protoreflect.Int32Kind},
	protoValue: {
		protoreflect.EnumKind, protoreflect.DoubleKind, protoreflect.StringKind, protoreflect.BoolKind, protoreflect.MessageKind, protoreflect.MessageKind,
	},
}

// plainName returns the name of a message that stands for a plain value, and else nothing.
func plainName(m protoreflect.Message) protoreflect.FullName {
	name := m.Descriptor().FullName()
	for i, kind := range plainKinds[name] {
		if f := numbered(m, protoreflect.FieldNumber(i+1)); f == nil || f.Kind() != kind || f.IsList() {
			return ""
		}
	}
	return name
}
