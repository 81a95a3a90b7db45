package testfile

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/timestamp"
)

// MostPartitions is how many partitions a record that is sent can choose from, as many as an app can have.
const MostPartitions = 4096

var specialNames = []string{
	"_topic", "_partition", "_offset", "_timestamp", "_key", "_key_base64",
	"_headers", "_headers_base64", "_raw", "_raw_base64", "_null",
}

// HasSpecialName reports whether ParseRecord could take a member of a JSON object for a fact of its record.
func HasSpecialName(object string) bool {
	for name := range jsonscan.Items(object) {
		if slices.Contains(specialNames, name) {
			return true
		}
	}
	return false
}

// ParseRecord reads valid JSON as a test's list reads a record of a source's Topic, but passes over _offset.
// JSON stands in for a key or value that has a schema.
func ParseRecord(source *app.Source, json string) (Input, error) {
	in := Input{Topic: source.Topic, Record: row.Record{Value: []byte(json)}, forKafka: true}
	if json[0] != '{' && (source.Text || source.CSV != nil) {
		in.Value = row.FromJSON(json).AppendText([]byte{})
		return in, nil
	}
	err := in.takeSpecialNames(source)
	return in, err
}

// takeSpecialNames moves them from the value to the record. It writes the rest in the source's format.
func (in *Input) takeSpecialNames(source *app.Source) (err error) {
	object, ok := asObject(in.Value)
	if !ok {
		return nil
	}
	var kept []string
	special := false
	for name, raw := range jsonscan.Items(object) {
		if !in.isSpecial(name, source) {
			kept = append(kept, string(jsonscan.AppendQuoted(nil, name))+":"+raw)
			continue
		}
		special = true
		if err := in.take(name, raw, source); err != nil {
			return err
		}
	}
	if special && !in.RawValue {
		in.Value = []byte("{" + strings.Join(kept, ",") + "}")
	}
	if !in.RawValue && (source.Text || source.CSV != nil) {
		in.Value, err = valueOf(source, in.Value)
	}
	return err
}

func (in *Input) isSpecial(name string, source *app.Source) bool {
	switch name {
	case "_topic": // otherwise it is a field like any other, as `weir try` writes it
		return source.Several()
	case "_offset":
		return in.forKafka
	}
	return slices.Contains(specialNames, name)
}

func (in *Input) take(name, raw string, source *app.Source) (err error) {
	switch v := row.FromJSON(raw); name {
	case "_partition":
		partitions := maxPartitions
		if in.forKafka {
			partitions = MostPartitions
		}
		in.Partition, in.Placed = asPartition(v, partitions)
		if !in.Placed {
			return fmt.Errorf("_partition is %s, not a whole number below %d", raw, partitions)
		}
	case "_topic":
		if !source.Reads(v.String()) {
			return fmt.Errorf("_topic is %s, which %s does not read", raw, source.Name)
		}
		in.Topic = v.String()
	case "_key":
		if !v.IsNull() {
			in.Key, err = keyOf(source.KeyFormat.Kind, v, in.forKafka)
		}
	case "_key_base64":
		in.Key, err = fromBase64(name, v)
		in.RawKey = true
	case "_headers", "_headers_base64":
		err = in.addHeaders(name, raw)
	case "_timestamp":
		in.Timestamp, err = (&timestamp.Format{}).Read(v)
		if err != nil {
			return fmt.Errorf("_timestamp is %s, not an RFC 3339 time", raw)
		}
		in.Stamped = true
	case "_raw":
		in.Value, in.RawValue = v.AppendText([]byte{}), true
	case "_raw_base64":
		in.Value, err = fromBase64(name, v)
		in.RawValue = true
	case "_null":
		if v.IsTrue() {
			in.Value, in.RawValue = nil, true
		}
	}
	return err
}

func (in *Input) addHeaders(name, raw string) error {
	headers, err := headersOf(raw)
	if err != nil {
		return err
	}
	for _, h := range headers {
		if name == "_headers_base64" && h.Value != nil {
			h.Value, err = fromBase64(name, row.Text(string(h.Value)))
		}
		if err != nil {
			return err
		}
		in.Headers = append(in.Headers, h)
	}
	return nil
}

func fromBase64(name string, v row.Value) ([]byte, error) {
	data, err := base64.StdEncoding.AppendDecode([]byte{}, v.AppendText(nil))
	if err != nil || v.Kind() != row.KindText {
		return nil, fmt.Errorf("%s has %s, which is not text in base64", name, v.Quote())
	}
	return data, nil
}

func asPartition(v row.Value, partitions int) (partition int32, ok bool) {
	if v.Kind() != row.KindNumber {
		return 0, false
	}
	n, whole := v.Int64()
	return int32(n), whole && n >= 0 && n < int64(partitions)
}
