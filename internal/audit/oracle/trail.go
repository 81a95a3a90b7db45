package oracle

import (
	"cmp"
	"slices"
	"strings"
)

// trail is the input records behind a row or a pane. A record that reaches it by several ways is in it for each.
type trail struct {
	In Traces
	// Undetermined records are in it only if a dedup passed them or a row met that version, which timing decides.
	Undetermined Traces
	Missed       Traces
}

// Traces counts some records, and lists the earliest of them.
type Traces struct {
	Count   int64
	Records []Trace
}

// Trace is one input record.
type Trace struct {
	Topic        string
	Partition    int32
	Offset, Time int64
	// The rest is for one that missed. At is the source or stream that stopped it. Reason is one of the
	// late and dead topics', or filtered, duplicate, moved, or one of those below.
	At, Reason, Detail string
	// Stamp is that of a late or moved record.
	Stamp *int64
}

// The reasons that only a Trace has.
const (
	// upstreamOpen is for a record whose pane, which would take it further, has not closed.
	upstreamOpen reason = "open"
	unread       reason = "unread"
	beforeStart  reason = "before_start"
	passedOver   reason = "passed_over"
	// unmatched is for a row that an interval join found no match for, and waiting for one that may yet have one.
	unmatched reason = "unmatched"
	waiting   reason = "waiting"
	// outranked is for a record whose pane is beyond the limit of a top.
	outranked reason = "outranked"
)

func (t *trail) lists() [3]*Traces { return [3]*Traces{&t.In, &t.Undetermined, &t.Missed} }

// add keeps at least the earliest `limit` records, and at most twice as many.
func (t *Traces) add(more Traces, limit int) {
	t.Count += more.Count
	t.Records = append(t.Records, more.Records...)
	if len(t.Records) > 2*limit {
		t.trim(limit)
	}
}

func (t *Traces) trim(limit int) {
	slices.SortStableFunc(t.Records, func(a, b Trace) int {
		return cmp.Or(
			cmp.Compare(a.Time, b.Time),
			strings.Compare(a.Topic, b.Topic),
			cmp.Compare(a.Partition, b.Partition),
			cmp.Compare(a.Offset, b.Offset),
		)
	})
	t.Records = t.Records[:min(len(t.Records), limit)]
}

// stopped returns a trail in which all the records have missed.
func (t *trail) stopped(at string, o outcome, stamp int64, limit int) *trail {
	result := &trail{}
	result.Missed.add(t.Missed, limit)
	for _, list := range []Traces{t.In, t.Undetermined} {
		list.Records = slices.Clone(list.Records)
		for i := range list.Records {
			r := &list.Records[i]
			r.At, r.Reason = at, string(o.reason)
			if o.cause != nil {
				r.Detail = shorten(o.cause.Error())
			}
			if o.reason == reasonLate || o.reason == moved {
				r.Stamp = &stamp
			}
		}
		result.Missed.add(list, limit)
	}
	return result
}

// inDoubt returns a trail in which no record is surely in.
func (t *trail) inDoubt(limit int) *trail {
	result := &trail{Missed: t.Missed}
	result.Undetermined.add(t.Undetermined, limit)
	result.Undetermined.add(t.In, limit)
	return result
}

func appendTrail(dst []byte, t *trail) []byte {
	dst = appendFlag(dst, t != nil)
	if t == nil {
		return dst
	}
	for _, list := range t.lists() {
		dst = appendVarints(dst, list.Count, int64(len(list.Records)))
		for _, r := range list.Records {
			dst = appendVarints(appendText(dst, r.Topic), int64(r.Partition), r.Offset, r.Time)
			dst = appendFlag(appendText(appendText(appendText(dst, r.At), r.Reason), r.Detail), r.Stamp != nil)
			if r.Stamp != nil {
				dst = appendVarints(dst, *r.Stamp)
			}
		}
	}
	return dst
}

// trail shares no memory with the decoder.
func (d *decoder) trail() *trail {
	if !d.flag() {
		return nil
	}
	t, text := &trail{}, func() string { return string(d.bytes()) }
	for _, list := range t.lists() {
		list.Count = d.varint()
		for range d.varint() {
			r := Trace{
				Topic:     text(),
				Partition: int32(d.varint()),
				Offset:    d.varint(),
				Time:      d.varint(),
				At:        text(),
				Reason:    text(),
				Detail:    text(),
			}
			if d.flag() {
				r.Stamp = new(d.varint())
			}
			list.Records = append(list.Records, r)
		}
	}
	return t
}
