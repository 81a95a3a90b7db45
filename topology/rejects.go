package topology

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"weir/app"
	"weir/changelog"
	"weir/internal/jsonscan"
	"weir/internal/row"
	"weir/internal/schema"
)

// reason is why a record was set aside.
type reason string

const (
	reasonLate       reason = "late"
	reasonMalformed  reason = "malformed"
	reasonBadTime    reason = "bad_time"
	reasonFuture     reason = "future"
	reasonExpression reason = "expression"
	reasonNoMatch    reason = "no_match"
	reasonTooLarge   reason = "too_large"
)

// tooLarge is a failure that is no fault of an expression.
type tooLarge string

func (e tooLarge) Error() string { return string(e) }

// noMatch is the miss of an inner join with a table.
type noMatch string

func (e noMatch) Error() string { return string(e) }

// A reject must fit a message whatever it is about, and escaping can take six bytes for one.
const (
	maxDetailBytes    = 2 << 10
	maxRejectKeyBytes = 8 << 10
	maxExcerptBytes   = 128 << 10
)

// judge gives the rows of one inlet their outcomes.
type judge struct {
	task   *Task
	stream *app.Stream
	counts *changelog.Counts
	in     *layout
}

func (t *Task) newJudge(step *Step, in *layout) judge {
	return judge{task: t, stream: step.Stream, counts: t.countsOf(step.Stream.Name), in: in}
}

func (j *judge) late(r *row.Row) {
	if j.counts.Late++; j.stream.Late.Do != app.Drop {
		j.task.rejects.late(j.stream.Name, r, j.in)
	}
}

func (j *judge) dead(cause error, r *row.Row) {
	j.counts.Dead++
	j.task.rejects.dead(cause, j.stream.Name, r, j.in)
}

// rejects writes the records of the late and dead topics.
type rejects struct {
	task                 *Task
	lateTopic, deadTopic int32
}

// record sets aside a record that its source refused, with its original bytes.
func (x rejects) record(why reason, cause error, source string, r *row.Row) {
	head := jsonscan.AppendQuoted(append(appendReason(why, cause.Error()), `,"stream":null,"source":`...), source)
	x.write(x.deadTopic, head, r, r.Record.Value, false)
}

// dead sets aside a row or pane that a stream failed on.
func (x rejects) dead(cause error, stream string, r *row.Row, in *layout) {
	why := reasonExpression
	if _, ok := errors.AsType[tooLarge](cause); ok {
		why = reasonTooLarge
	} else if _, ok := errors.AsType[noMatch](cause); ok {
		why = reasonNoMatch
	} else if _, ok := errors.AsType[*schema.Misfit](cause); ok {
		why = reasonMalformed
	}
	x.row(x.deadTopic, appendReason(why, cause.Error()), stream, r, in)
}

func (x rejects) late(stream string, r *row.Row, in *layout) {
	detail := fmt.Sprintf("its time is %s, and the watermark stood at %s", row.Time(r.Time), row.Time(r.Stamp))
	x.row(x.lateTopic, appendReason(reasonLate, detail), stream, r, in)
}

func (x rejects) row(topic int32, head []byte, stream string, r *row.Row, in *layout) {
	x.write(topic, jsonscan.AppendQuoted(append(head, `,"stream":`...), stream), r, in.appendJSON(nil, r), true)
}

func appendReason(why reason, detail string) []byte {
	return jsonscan.AppendQuoted([]byte(`{"reason":"`+why+`","detail":`), detail[:min(len(detail), maxDetailBytes)])
}

func (x rejects) write(topic int32, head []byte, r *row.Row, body []byte, isRow bool) {
	if r.Record == nil {
		head = append(head, `,"topic":null,"partition":null,"offset":null`...)
	} else {
		head = jsonscan.AppendQuoted(append(head, `,"topic":`...), r.Topic)
		head = strconv.AppendInt(append(head, `,"partition":`...), int64(r.Partition), 10)
		head = strconv.AppendInt(append(head, `,"offset":`...), r.Record.Offset, 10)
	}
	key := r.Key
	if len(key) > maxRejectKeyBytes {
		key = nil
	}

	var value []byte
	switch {
	case len(body) > maxMessageBytes:
	case isRow:
		value = append(append(head, `,"row":`...), body...)
	default:
		value = appendRaw(head, body)
	}
	if value == nil || len(key)+len(value) >= maxMessageBytes {
		end := min(len(body), maxExcerptBytes)
		for floor := end - utf8.UTFMax; end < len(body) && end > floor && !utf8.RuneStart(body[end]); {
			end--
		}
		value = append(appendRaw(head, body[:end]), `,"truncated":true`...)
	}

	out := x.task.out
	start := len(out.Data)
	out.Data = append(append(append(out.Data, key...), value...), '}')
	out.Add(topic, x.task.partition, start, start+len(key), key != nil)
}

func appendRaw(dst, raw []byte) []byte {
	if utf8.Valid(raw) {
		return jsonscan.AppendQuoted(append(dst, `,"raw":`...), row.View(raw))
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `,"raw_base64":"`...), raw), '"')
}
