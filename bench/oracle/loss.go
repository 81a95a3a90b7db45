package oracle

import (
	"math"
	"slices"
)

// endOfTime is after every time and every offset.
const endOfTime = math.MaxInt64

// Loss describes records that the engine read from a partition, and that are gone from it.
type Loss struct {
	// Before is an offset after all the lost records.
	Before int64
	// Scattered says that records were lost between those that are left, as by compaction.
	Scattered bool
	// Late is how many of the partition's rows each stream has ever counted as late.
	Late map[string]int64
}

// lostWatermark bounds the watermark that a partition's lost records left, and so their times.
//
// A row that was not late proves that this watermark was before the end of the row's first
// window. Which rows were late is not known, but if the stream has had n late rows,
// one of any n+1 was not.
type lostWatermark struct {
	rowsNeeded int64
	before     int64 // holds once no more rows are needed
}

// doubts reports whether lost records may have made a row late that those left do not make late.
func (w *windowStep) doubts(it *item, firstEnd int64) bool {
	p := it.origin
	if p == nil || p.Loss == nil {
		return false
	}
	bound := w.lostWatermarks[p]
	if bound == nil {
		bound = &lostWatermark{rowsNeeded: p.Loss.Late[w.spec.Name] + 1, before: noWatermark}
		w.lostWatermarks[p] = bound
	}
	if bound.rowsNeeded > 0 && !p.Loss.Scattered {
		bound.rowsNeeded, bound.before = bound.rowsNeeded-1, max(bound.before, firstEnd)
	}
	if bound.rowsNeeded == 0 && firstEnd >= bound.before {
		return false
	}
	p.doubtedBefore = max(p.doubtedBefore, it.Record.Offset+1)
	return true
}

// firstWholeStart returns the time from which a window can hold neither a lost record nor a pane
// that one cut into. The windows upstream must have finished.
func (w *windowStep) firstWholeStart() int64 {
	start := int64(math.MinInt64)
	for _, s := range w.upstream.readsRecordsOf {
		for i := range s.partitions {
			if p := &s.partitions[i]; p.Loss != nil {
				bound := w.lostWatermarks[p]
				if bound == nil || bound.rowsNeeded > 0 {
					return endOfTime
				}
				start = max(start, bound.before+s.spec.Delay.Milliseconds())
			}
		}
	}
	for _, upstream := range w.upstream.readsPanesOf {
		if upstream.wholeFrom == endOfTime {
			return endOfTime
		} else if upstream.wholeFrom > math.MinInt64 {
			start = max(start, upstream.wholeFrom+upstream.spec.Window.Size.Milliseconds())
		}
	}
	return start
}

// lostInput reports whether any partition upstream has lost records.
func (l *lineage) lostInput() bool {
	return slices.ContainsFunc(l.sources, func(s *source) bool {
		return slices.ContainsFunc(s.partitions, func(p partition) bool { return p.Loss != nil })
	})
}

// mayBeOfLostInput reports whether lost records could explain a late or dead record.
func (e *Expected) mayBeOfLostInput(notice object) bool {
	if notice.get("offset") == "null" {
		s := e.streams[jsonValue(notice.get("stream")).String()]
		return s != nil && s.lostInput()
	}
	topic, index, offset := jsonValue(notice.get("topic")).String(), integer(notice.get("partition")), integer(notice.get("offset"))
	for _, s := range e.sources {
		if s.spec.Topic == topic && index >= 0 && index < int64(len(s.partitions)) && offset >= 0 && offset < s.partitions[index].doubtedBefore {
			return true
		}
	}
	return false
}
