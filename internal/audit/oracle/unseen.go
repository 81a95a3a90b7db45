package oracle

import (
	"bytes"
	"slices"

	"weir/app"
	"weir/internal/data/row"
)

// An over, a match or a process works with the rows that are sure. The others are unseen: those that timing decides,
// those whose key is unknown, and those that are lost. A result is given up if an unseen row could have changed it.

// isDoubtful reports whether it is open what a choice does to the results of other rows.
func (o *orderedStep) isDoubtful(c choice) bool {
	if c.maybe || o.wasRefused(c) {
		return true
	}
	if len(c.rows) == 1 && !c.rows[0].isVague() && !c.rows[0].unknownFacts {
		return false
	}
	first, known := o.spellShared(c.rows[0])
	return !known || slices.ContainsFunc(c.rows[1:], func(it *item) bool {
		other, known := o.spellShared(it)
		return !known || !bytes.Equal(first, other)
	})
}

// spellShared is the same for two rows if no other row's result can tell them apart.
func (o *orderedStep) spellShared(it *item) (spelled []byte, known bool) {
	if o.clause.Process != nil {
		return it.appendJSON(nil), !it.hasUnknownValue()
	}
	o.shared.bind(it)
	for _, slot := range o.shared.slots {
		if isUnknown(slot.value) {
			return nil, false
		}
		spelled = appendFlag(appendValue(spelled, slot.value), slot.err == nil)
	}
	if it.Record != nil && o.shared.readsHeaders {
		for _, h := range it.Record.Headers {
			spelled = appendBytes(appendText(spelled, h.Name), h.Value)
		}
	}
	return spelled, true
}

// wasRefused reports whether the engine may have refused a row for the limits on open matches. Those depend on how it
// keeps them, so the oracle takes its word.
func (o *orderedStep) wasRefused(c choice) bool {
	cut := o.options.Cut
	if cut == nil || len(cut.Crowded) == 0 {
		return false
	}
	refused := slices.ContainsFunc(c.rows, func(it *item) bool {
		name := RowName{Stream: o.spec.Name}
		if it.Record != nil {
			name.Topic, name.Partition, name.Offset = it.Topic, it.Partition, it.Record.Offset
		}
		return cut.Crowded[name]
	})
	if refused {
		o.unmatchable.Refused++
	}
	return refused
}

// hasUnseen reports whether the current key may have an unseen row with a time in [from, to].
func (o *orderedStep) hasUnseen(from, to int64) bool {
	if !o.clause.Waits() { // a row of any time may have been read just before
		return from < o.doubtedUpstream || !o.current.doubts.isEmpty() || !o.strangers.isEmpty()
	}
	return from < o.doubtedUpstream || o.current.doubts.anyIn(from, to) || o.strangers.anyIn(from, to)
}

// giveUp is for rows whose results are not known. Each may be dead for any reason.
func (o *orderedStep) giveUp(c choice) {
	if !o.lostInput() {
		o.metUnknown = true
		o.expected.spares[o.spareNotices].undetermined++
		return
	}
	for _, it := range c.rows {
		it.spoil()
		o.openBefore = max(o.openBefore, it.Time+1)
	}
}

// allowResult gives a result that may be there, and of which only the time is known.
func (o *orderedStep) allowResult(last choice) {
	c := o.leaving(last)
	c.maybe = true
	o.giveUp(c)
	for _, it := range c.rows {
		*it = it.withColumns(nil, nil)
		it.opaque = true
	}
	o.allowDeadPane()
	o.results.others.forget()
	o.results.take(c)
}

// allowLateRecord is for a late row that where may have filtered.
func (s *stream) allowLateRecord(it *item) {
	s.mostCounts.Late++
	if s.spec.Late.Do != app.Drop {
		s.expected.addOneOf([]message{noticeOf(reasonLate, s.spec.Name, it)}, true, it.standing())
	}
}

// loseTrack is for a step that may have given any rows, at any times.
func (k *keyed) loseTrack() {
	k.countless = true
	for _, step := range k.downstream {
		step.strangers.all = true
	}
}

// forget makes all the values unknown.
func (others otherRows) forget() {
	for _, slot := range others {
		slot.value, slot.err = unknown, nil
	}
}

func (s *slot) set(v row.Value, err error) { s.value, s.err = v, err }
