package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"

	"weir/changelog"
	"weir/internal/audit/oracle"
	"weir/internal/data/row"
	"weir/internal/operator/output"
	"weir/topology"
)

// notice is a record of the late or the dead topic, or a line of the operator's that is made from one.
type notice struct {
	Reason, Detail     string
	Stream, Source     string
	Topic              string
	Partition          *int32
	Offset             *int64
	Row                json.RawMessage
	Raw                *string
	RawBase64          []byte `json:"raw_base64"`
	Truncated, Partial bool

	id      changelog.Notice
	size    int // of its record, which bounds what it holds
	key     []byte
	headers row.Record // has nothing else
}

// origin is the input record that a notice is about.
type origin struct {
	topic     string
	partition int32
	offset    int64
}

// readNotice returns nil for a record that is none.
func readNotice(r *oracle.Record, late bool) *notice {
	n := &notice{}
	if json.Unmarshal(r.Value, n) != nil {
		return nil
	}
	n.id = changelog.Notice{Late: late, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp}
	n.size = len(r.Key) + len(r.Value)
	n.key = bytes.Clone(r.Key)
	n.headers = row.Record{Headers: r.Headers}.Clone()
	return n
}

func (n *notice) name() string { return cmp.Or(n.Stream, n.Source) }

func (n *notice) hasOrigin() bool { return n.Topic != "" && n.Partition != nil && n.Offset != nil }

func (n *notice) origin() origin {
	return origin{topic: n.Topic, partition: *n.Partition, offset: *n.Offset}
}

func inInputOrder(a, b *notice) int {
	return cmp.Or(
		cmp.Compare(a.Topic, b.Topic),
		cmp.Compare(*a.Partition, *b.Partition),
		cmp.Compare(*a.Offset, *b.Offset),
	)
}

func (n *notice) refusal() topology.Refusal {
	after := output.Passage(n.headers.Header(output.AfterHeader))
	return topology.Refusal{Name: n.name(), Topic: n.Topic, After: after, Late: n.id.Late}
}

// body returns a row or a record's bytes, or neither if the notice does not have them whole.
func (n *notice) body() (object string, value []byte) {
	switch {
	case n.Truncated || n.Partial:
		return "", nil
	case bytes.HasPrefix(n.Row, []byte("{")):
		return string(n.Row), nil
	case n.Raw != nil:
		return "", append([]byte{}, *n.Raw...)
	}
	return "", n.RawBase64
}

// refused returns the record as it was, or with a fix, which may be nil.
func (n *notice) refused(with *fix) *topology.Reject {
	r := &topology.Reject{Refusal: n.refusal(), Notice: n.id, Partition: *n.Partition, Offset: *n.Offset, Key: n.key}
	if time, err := strconv.ParseInt(string(n.headers.Header(output.TimeHeader)), 10, 64); err == nil {
		r.Time = &time
	}
	switch {
	case with != nil:
		r.Row, r.Value = with.body()
		r.Fix = with.hash
	case n.Stream != "" || n.Reason != string(row.TooLarge): // a value past the limit was never held
		r.Row, r.Value = n.body()
	}
	return r
}
