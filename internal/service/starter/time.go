package starter

import (
	"slices"
	"time"

	"weir/internal/data/row"
	"weir/internal/data/timestamp"
	"weir/watermark"
)

// Words in the names of fields.
const (
	momentWords = "t ts time timestamp datetime date at on when epoch stamp created updated"
	unitWords   = "s sec secs seconds ms millis us micros ns nanos"
	ownWords    = "event occurred happened created placed"
	// These are times of what came after the event, or of something else.
	otherWords = "received updated modified ingested ingestion processed arrived arrival server " +
		"end ended expires expiry due birth born deleted last next"
)

// layouts are tried on a text that is no RFC 3339 time. One counts only if no other reads as much: 01/02 is no date.
var layouts = []string{
	"%d/%b/%Y:%H:%M:%S %z", "%a, %d %b %Y %H:%M:%S %z", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %z %Y",
	"%Y/%m/%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S",
	"%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%Y%m%d%H%M%S",
}

var (
	firstLikely = time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	lastLikely  = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
)

// maxAhead is the default of time.max_ahead, past which a record is dead.
const maxAhead = time.Hour

func likelyTime(v row.Value, layout string) (ms int64, is bool) {
	ms, err := (&timestamp.Format{Layout: layout}).Read(v)
	return ms, err == nil && ms >= firstLikely && ms < lastLikely
}

func isTimeText(v row.Value) bool {
	_, err := (&timestamp.Format{}).Read(v)
	return err == nil && !v.IsNumericText()
}

// clock is a way to give the rows their event time.
type clock struct {
	*field // nil for the source's default
	layout string
	times  map[int]int64 // by row, for those that have one
}

func (s *sample) defaultClock() clock {
	c := clock{times: map[int]int64{}}
	for i, r := range s.rows {
		if r.time >= 0 {
			c.times[i] = r.time
		}
	}
	return c
}

// clocks lists the fields that could have the event time, the likeliest first.
func (s *sample) clocks(fields []*field) (clocks []clock) {
	for _, f := range fields {
		if c, found := s.clockOf(f); found {
			clocks = append(clocks, c)
		}
	}
	slices.SortStableFunc(clocks, func(a, b clock) int { return b.merit() - a.merit() })
	return clocks
}

func (s *sample) clockOf(f *field) (_ clock, found bool) {
	if !nearlyAll(len(f.values), len(s.rows)) {
		return clock{}, false
	}
	if c, fits := s.read(f, ""); fits {
		return c, s.isMeant(c)
	}
	var fitting []clock
	for _, layout := range layouts {
		if c, fits := s.read(f, layout); fits {
			fitting = append(fitting, c)
		}
	}
	slices.SortFunc(fitting, func(a, b clock) int { return len(b.times) - len(a.times) })
	if len(fitting) == 0 || len(fitting) > 1 && len(fitting[1].times) == len(fitting[0].times) {
		return clock{}, false
	}
	return fitting[0], s.isMeant(fitting[0])
}

func (s *sample) read(f *field, layout string) (_ clock, fits bool) {
	c := clock{field: f, layout: layout, times: map[int]int64{}}
	now := time.Now().UnixMilli()
	for tried, v := range f.values {
		ms, isTime := likelyTime(v.Value, layout)
		latest := now
		if written := s.rows[v.row].Timestamp; written >= 0 {
			latest = min(written, now)
		}
		if isTime && ms <= latest+maxAhead.Milliseconds() {
			c.times[v.row] = ms
		}
		if misses := tried + 1 - len(c.times); !nearlyAll(len(s.rows)-misses, len(s.rows)) {
			break
		}
	}
	return c, nearlyAll(len(c.times), len(s.rows))
}

// isMeant tells a time from an id or an amount of the same size: by its name, or as it is near Kafka's timestamp.
func (s *sample) isMeant(c clock) bool {
	first := c.values[0]
	if first.Kind() == row.KindText && !first.IsNumericText() || c.hasWord(momentWords) || c.hasWord(unitWords) {
		return true
	}
	near := 0
	for i, ms := range c.times {
		if s.rows[i].Timestamp-ms < (24 * time.Hour).Milliseconds() {
			near++
		}
	}
	return nearlyAll(near, len(s.rows))
}

func (c clock) merit() (merit int) {
	isDate := c.all(func(v row.Value) bool { return isTimeText(v) && v.Size() == len(time.DateOnly) })
	for weight, holds := range map[int]bool{
		-16: isDate, -8: c.hasWord(otherWords), 4: c.isTop(), 2: c.hasWord(ownWords), 1: c.hasWord(momentWords),
	} {
		if holds {
			merit += weight
		}
	}
	return merit
}

// disorder measures each partition by itself, as a running app does.
func (s *sample) disorder(c clock) *watermark.Disorder {
	partitions := map[int32]*watermark.Source{}
	for i, r := range s.rows {
		if partitions[r.partition] == nil {
			partitions[r.partition] = new(watermark.NewSource(0))
		}
		if ms, has := c.times[i]; has {
			partitions[r.partition].Stamp(ms)
		}
	}
	all := &watermark.Disorder{}
	for _, p := range partitions {
		_ = all.Merge(p.Disorder.Append(nil)) // it fails only on bytes that Append did not give
	}
	return all
}

// fittingDelay covers all of the disorder, unless a few records lie far beyond the rest. It is round, and at least 1s.
func fittingDelay(d *watermark.Disorder) (ms int64) {
	const second, minute, hour, day = 1000, 60_000, 3_600_000, 86_400_000
	const farBeyond = 4
	needed := d.Within(1000)
	if usual := d.Within(999); needed > farBeyond*max(usual, second) {
		needed = usual
	}
	for _, unit := range []int64{day, hour, minute, second} {
		if needed > 2*unit || unit == second {
			ms = max((needed+unit-1)/unit, 1) * unit
			break
		}
	}
	return min(ms, 36_500*day) // the longest duration of an app file
}
