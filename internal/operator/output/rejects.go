package output

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/operator/layout"
)

// A reject must fit a message whatever it is about. In a topic with a low limit, it gets less than these.
const (
	maxDetailBytes    = 2 << 10
	maxRejectKeyBytes = 8 << 10
	maxExcerptBytes   = 128 << 10
)

// Rejects writes the records of the late and dead topics, for one task. Its errors are a row.Fault.
type Rejects struct {
	LateTopic, DeadTopic Topic
	Partition            int32
}

// reject is a record of the late or the dead topic.
type reject struct {
	why       row.Reason
	detail    string
	members   []byte // JSON, of those between the detail and the body
	body      []byte
	isRow     bool // the body is a row's JSON, and not a record's bytes
	truncated bool
	after     Passage // empty for a source's
}

// Record sets aside a record that its source refused, with its original bytes.
func (x *Rejects) Record(out *row.Output, source string, cause error, r *row.Row) {
	members := jsonscan.AppendQuoted([]byte(`,"stream":null,"source":`), source)
	dead := reject{why: row.ReasonOf(cause), detail: cause.Error(), members: members, body: r.Record.Value}
	x.write(out, &x.DeadTopic, r, dead)
}

// Dead sets aside a row or pane that a stream failed on.
func (x *Rejects) Dead(
	out *row.Output, stream string, after Passage, cause error, r *row.Row, in *layout.Layout,
) error {
	dead := reject{why: row.ReasonOf(cause), detail: cause.Error(), after: after}
	if refused, is := errors.AsType[*unfit](cause); is {
		dead.members = refused.appendMembers(nil)
	}
	if _, is := errors.AsType[*schema.Misfit](cause); is {
		dead.why = row.Malformed
	}
	if err := dead.setRow(stream, r, in); err != nil {
		return err
	}
	x.write(out, &x.DeadTopic, r, dead)
	return nil
}

// Late sets aside a row that came too late for a stream.
func (x *Rejects) Late(out *row.Output, stream string, after Passage, r *row.Row, in *layout.Layout) error {
	late := reject{why: row.Late, detail: Lateness(r).Error(), after: after}
	if err := late.setRow(stream, r, in); err != nil {
		return err
	}
	x.write(out, &x.LateTopic, r, late)
	return nil
}

// Lateness says why a row is late.
func Lateness(r *row.Row) error {
	return row.Refusef(row.Late, "its time is %s, and the watermark stood at %s", row.Time(r.Time), row.Time(r.Stamp))
}

func (j *reject) setRow(stream string, r *row.Row, in *layout.Layout) (err error) {
	j.members = jsonscan.AppendQuoted(append(j.members, `,"stream":`...), stream)
	j.isRow = true
	j.body, err = in.AppendJSON(nil, r)
	if errors.Is(err, layout.ErrGone) || err == nil && r.Partial {
		j.members = append(j.members, `,"partial":true`...)
		return nil
	}
	return err
}

func (x *Rejects) write(out *row.Output, topic *Topic, r *row.Row, j reject) {
	j.members = appendOrigin(j.members, r)
	key := r.Key
	if len(key) > min(maxRejectKeyBytes, topic.room/8) {
		key = nil
	}
	if key == nil && topic.limits.Compacted { // one of its own, so that compaction keeps it
		key = fmt.Appendf(nil, "%016x%016x", xxh3.Hash(j.members), xxh3.Hash(j.body))
	}
	room := topic.room - len(key)
	hasPassage := j.after != "" && r.Record != nil
	if hasPassage {
		room -= passageBytes
	}
	start := len(out.Data)
	out.Data = append(out.Data, key...)
	out.Data = append(out.Data, j.encodeWithin(room)...)
	out.Add(topic.Index, x.Partition, start, start+len(key), key != nil)
	if hasPassage {
		j.after.addHeaders(out, r)
	}
}

func appendOrigin(dst []byte, r *row.Row) []byte {
	if r.Record == nil {
		return append(dst, `,"topic":null,"partition":null,"offset":null`...)
	}
	dst = jsonscan.AppendQuoted(append(dst, `,"topic":`...), r.Topic)
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(r.Partition), 10)
	return strconv.AppendInt(append(dst, `,"offset":`...), r.Record.Offset, 10)
}

// encodeWithin halves the longer of the body and the detail until the reject fits, or neither is left.
func (j reject) encodeWithin(size int) []byte {
	j.detail = j.detail[:min(len(j.detail), maxDetailBytes)]
	if len(j.body) > max(size, 0) {
		j.truncate(min(size, maxExcerptBytes))
	}
	for {
		value := j.encode()
		switch {
		case len(value) <= size || len(j.body)+len(j.detail) == 0:
			return value
		case len(j.body) > len(j.detail):
			j.truncate(min(len(j.body)/2, maxExcerptBytes))
		default:
			j.detail = string(prefix([]byte(j.detail), len(j.detail)/2))
		}
	}
}

func (j *reject) truncate(size int) {
	j.body = prefix(j.body, size)
	j.truncated = true
}

// prefix returns at most size bytes of a longer text, and cuts no character in two.
func prefix(text []byte, size int) []byte {
	end := max(size, 0)
	for floor := max(end-utf8.UTFMax, 0); end > floor && !utf8.RuneStart(text[end]); {
		end--
	}
	return text[:end]
}

func (j reject) encode() []byte {
	dst := jsonscan.AppendQuoted([]byte(`{"reason":"`+j.why+`","detail":`), j.detail)
	dst = append(dst, j.members...)
	switch {
	case j.truncated:
		dst = append(appendRaw(dst, j.body), `,"truncated":true`...)
	case j.isRow:
		dst = append(append(dst, `,"row":`...), j.body...)
	default:
		dst = appendRaw(dst, j.body)
	}
	return append(dst, '}')
}

func appendRaw(dst, raw []byte) []byte {
	if utf8.Valid(raw) {
		return jsonscan.AppendQuoted(append(dst, `,"raw":`...), row.View(raw))
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `,"raw_base64":"`...), raw), '"')
}
