package topicio

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
	"weir/internal/operator/source"
	"weir/internal/service/testfile"
)

// Printer turns a topic's records into lines. What does not decode is given as its bytes.
type Printer struct {
	*Topic
	// Full adds the record's facts, and makes each line one from which an Encoder gives the same record.
	Full bool
	// Warn is told why the first key or value that should decode does not.
	Warn func(string)

	warned   bool
	decoders map[[2]schema.Format]*decoder // by the formats that a record's key and value name
}

type decoder struct {
	spec *app.Source
	source.Unpacker
}

// Append appends a record's line, with no line end. Its error is the registry's, or that of a record beyond all limits.
func (p *Printer) Append(ctx context.Context, dst []byte, partition int32, r *row.Record) ([]byte, error) {
	if r.Oversize != nil {
		return dst, fmt.Errorf("offset %d of partition %d is too large to be read", r.Offset, partition)
	}
	d, err := p.decoderOf(ctx, r)
	if err != nil {
		return dst, err
	}
	value, err := p.valueOf(ctx, d, partition, r)
	if err != nil {
		return dst, err
	}
	if value != "" && !p.Full {
		return jsonscan.AppendOneLine(dst, value), nil
	}
	line := object{text: append(dst, '{')}
	if p.Full {
		line.add("_partition", strconv.Itoa(int(partition)))
		line.add("_offset", strconv.FormatInt(r.Offset, 10))
		if r.Timestamp >= 0 {
			line.addText("_timestamp", row.Time(r.Timestamp).String())
		}
	}
	if p.Full || r.Value == nil {
		if err := p.addKey(ctx, &line, d, partition, r); err != nil {
			return dst, err
		}
	}
	if p.Full {
		line.addHeaders(r.Headers)
	}
	line.addValue(value, r.Value)
	return append(line.text, '}'), nil
}

func (p *Printer) decoderOf(ctx context.Context, r *row.Record) (_ *decoder, err error) {
	var key, value schema.Format
	if !p.Declared {
		value, err = p.FormatOf(ctx, schema.ValueOf(r))
	}
	if !p.Declared && err == nil && (p.Full || r.Value == nil) {
		key, err = p.FormatOf(ctx, schema.KeyOf(r))
	}
	formats := [2]schema.Format{key, value}
	if p.decoders[formats] == nil {
		spec := p.Source
		if !p.Declared {
			spec = p.withFormats(key, value)
		}
		spec.Debezium, spec.CDC = false, false // a change event is shown whole, as a test gives it
		if p.decoders == nil {
			p.decoders = map[[2]schema.Format]*decoder{}
		}
		p.decoders[formats] = &decoder{spec: &spec, Unpacker: source.NewUnpacker(&spec)}
	}
	return p.decoders[formats], err
}

// valueOf returns JSON, or "" if there is no value or it does not decode.
func (p *Printer) valueOf(ctx context.Context, d *decoder, partition int32, r *row.Record) (string, error) {
	known, err := p.Schemas(ctx, d.spec.Encoding, schema.ValueOf, r)
	if err != nil || r.Value == nil {
		return "", err
	}
	var value string
	var fault error
	if d.spec.Encoding == nil && !d.spec.Text && d.spec.CSV == nil {
		value, fault = codec.ValidJSON(r.Value) // of any size
	} else if value, fault = d.Row(r, known); fault == nil && d.spec.ValueAs != "" {
		value = string(row.FromJSON(value).Member(d.spec.ValueAs).AppendJSON(nil))
	}
	switch {
	case fault == nil:
	case d.spec.Encoding == nil && IsFramed(schema.ValueOf(r)) && !p.Declared:
		p.warn("value", partition, r, p.unknownSchema())
	case d.spec.Encoding != nil || p.Declared:
		p.warn("value", partition, r, fault)
	}
	return value, nil
}

func (p *Printer) unknownSchema() error {
	if p.hasRegistry {
		return errors.New("it seems to name a schema that the registry lacks; check that it is the right registry")
	}
	return errors.New("it seems to name a registry's schema; add --schema-registry URL, or --app")
}

func (p *Printer) warn(part string, partition int32, r *row.Record, cause error) {
	if !p.warned {
		const words = "the %s at offset %d of partition %d, and any other that does not decode, is shown as it is: %v"
		p.Warn(fmt.Sprintf(words, part, r.Offset, partition, cause))
	}
	p.warned = true
}

func (p *Printer) addKey(ctx context.Context, line *object, d *decoder, partition int32, r *row.Record) error {
	format := d.spec.KeyFormat
	switch {
	case r.Key == nil:
		line.add("_key", "null")
		return nil
	case format.Kind == "":
		line.addBytes("_key", r.Key)
		return nil
	}
	known, err := p.Schemas(ctx, format.Encoding, schema.KeyOf, r)
	if err != nil {
		return err
	}
	key, fault := d.Key(r, known)
	if fault != nil {
		p.warn("key", partition, r, fault)
	}
	switch spelled := string(key.AppendJSON(nil)); {
	case key.IsNull():
		line.addBase64("_key_base64", r.Key)
	case isTakenForJSON(format.Kind, key):
		line.addText("_key", spelled)
	default:
		line.add("_key", spelled)
	}
	return nil
}

// isTakenForJSON reports whether a line's _key with this text would stand for the JSON that the text spells.
func isTakenForJSON(kind clause.KeyKind, key row.Value) bool {
	return key.Kind() == row.KindText && (kind == clause.JSONKey || strings.IndexAny(key.String(), `{["`) == 0)
}

// object is a JSON object that is not closed yet.
type object struct {
	text       []byte
	hasMembers bool
}

func (o *object) add(name, json string) {
	if o.hasMembers {
		o.text = append(o.text, ',')
	}
	o.hasMembers = true
	o.text = append(jsonscan.AppendQuoted(o.text, name), ':')
	o.text = jsonscan.AppendOneLine(o.text, json)
}

func (o *object) addText(name, text string) { o.add(name, string(jsonscan.AppendQuoted(nil, text))) }

func (o *object) addBase64(name string, data []byte) {
	o.addText(name, base64.StdEncoding.EncodeToString(data))
}

func (o *object) addBytes(name string, data []byte) {
	if isText(data) {
		o.addText(name, string(data))
	} else {
		o.addBase64(name+"_base64", data)
	}
}

func isText(data []byte) bool { return utf8.Valid(data) && !slices.Contains(data, 0) }

// addHeaders keeps those of one name together, and so in their order.
func (o *object) addHeaders(headers []row.Header) {
	isBinary := map[string]bool{}
	for _, h := range headers {
		isBinary[h.Name] = isBinary[h.Name] || !isText(h.Value)
	}
	var texts, binaries object
	for _, h := range headers {
		to, spell := &texts, row.View
		if isBinary[h.Name] {
			to, spell = &binaries, base64.StdEncoding.EncodeToString
		}
		if h.Value == nil {
			to.add(h.Name, "null")
		} else {
			to.addText(h.Name, spell(h.Value))
		}
	}
	o.add("_headers", "{"+string(texts.text)+"}")
	if binaries.hasMembers {
		o.add("_headers_base64", "{"+string(binaries.text)+"}")
	}
}

// addValue gives the bytes of a value whose JSON cannot stand among the record's facts.
func (o *object) addValue(json string, data []byte) {
	switch {
	case data == nil:
		o.add("_null", "true")
	case !strings.HasPrefix(json, "{") || testfile.HasSpecialName(json):
		o.addBytes("_raw", data)
	default:
		for name, raw := range jsonscan.Items(json) {
			o.add(name, raw)
		}
	}
}
