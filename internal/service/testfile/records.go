package testfile

import (
	"fmt"
	"io"
	"math/big"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/yamlfile"
	"weir/internal/service/local"
)

// maxRecordBytes stops aliases that multiply.
const maxRecordBytes = 16 << 20

func asObject(text []byte) (string, bool) {
	object, err := codec.NewDecoder(nil).Decode(text, nil)
	return object, err == nil
}

func (l *loader) input(c *Case, source *app.Source, n *yaml.Node) {
	declared, lines := c.Partitions[source.Topic], 0
	isLine := source.Text || source.CSV != nil
	read := func(file io.Reader, each func([]byte) error) error { return local.ReadFile(source, file, each) }
	l.records(n, read, len(source.FixedFields()) > 0, func(at *yaml.Node, text []byte) {
		in := Input{Topic: source.Topic, Record: row.Record{Value: text}, keyFormat: source.KeyFormat}
		if namesFile(n) {
			in.Partition = int32(lines % max(declared, 1))
			lines++
		}
		if !isLine || at.Kind == yaml.MappingNode {
			if err := in.takeSpecialNames(source); err != nil {
				l.Report(at, err.Error(), "correct it, or give the whole value as _raw")
			}
		} else if !namesFile(n) {
			in.Value = row.FromJSON(string(text)).AppendText([]byte{})
		}
		if declared > 0 && int(in.Partition) >= declared {
			l.Report(
				at,
				fmt.Sprintf("_partition is %d, but there are only %d, counted from 0", in.Partition, declared),
				"raise partitions",
			)
		}
		c.Inputs = append(c.Inputs, in)
		c.Partitions[in.Topic] = max(c.Partitions[in.Topic], declared, int(in.Partition)+1)
	})
}

func (l *loader) value(n *yaml.Node) row.Value { return row.FromJSON(string(l.json(n))) }

// json converts YAML 1.2 to JSON. It works on the text, so that numbers keep their digits.
func (l *loader) json(n *yaml.Node) []byte {
	text, ok := l.appendJSON(nil, n, 0)
	if !ok {
		l.Report(n, "the value is too large or too deep", "look for an alias that includes itself")
		return []byte("{}")
	}
	return text
}

func (l *loader) appendJSON(dst []byte, n *yaml.Node, depth int) (_ []byte, ok bool) {
	if depth > jsonscan.MaxDepth || len(dst) > maxRecordBytes {
		return nil, false
	}
	var brackets string
	var entries []yamlfile.Entry
	switch n.Kind {
	case yaml.MappingNode:
		brackets = "{}"
		entries = l.Entries(n, "a record")
	case yaml.SequenceNode:
		brackets = "[]"
		for _, item := range yamlfile.Items(n) {
			entries = append(entries, yamlfile.Entry{Value: item})
		}
	default:
		return appendScalar(dst, n), true
	}
	dst = append(dst, brackets[0])
	for i, e := range entries {
		if i > 0 {
			dst = append(dst, ',')
		}
		if e.Key != nil {
			dst = append(jsonscan.AppendQuoted(dst, e.Key.Value), ':')
		}
		dst, ok = l.appendJSON(dst, e.Value, depth+1)
		if !ok {
			return nil, false
		}
	}
	return append(dst, brackets[1]), true
}

var otherBase = regexp.MustCompile(`^0(x[0-9a-fA-F]+|o[0-7]+)$`)

func appendScalar(dst []byte, n *yaml.Node) []byte {
	text := n.Value
	if n.Style != 0 && n.ShortTag() == "!!str" { // quoted, a block, or tagged as text
		return jsonscan.AppendQuoted(dst, text)
	}
	switch number, isNumber := row.ParseNumber(text); {
	case yamlfile.IsNull(n):
		return append(dst, "null"...)
	case n.ShortTag() == "!!bool":
		return append(dst, strings.ToLower(text)...)
	case jsonscan.Number(text, 0) == len(text):
		return append(dst, text...)
	case isNumber:
		return number.AppendJSON(dst)
	case otherBase.MatchString(text):
		integer, _ := new(big.Int).SetString(text, 0)
		return integer.Append(dst, 10)
	}
	return jsonscan.AppendQuoted(dst, text)
}
