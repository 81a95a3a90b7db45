package window

import (
	"sort"
	"time"
)

// localClock finds the instants at which a zone's clock shows a reading. A reading is counted
// as if the clock were UTC's. Both are in milliseconds.
type localClock struct {
	zone  *time.Location
	usual int64 // the zone's offset on a fixed day
	known map[int64]int64
}

// maxKnownReadings bounds the memory that spares each row a search of the zone's rules.
const maxKnownReadings = 1024

func newLocalClock(zone *time.Location) *localClock {
	c := &localClock{zone: zone, known: map[int64]int64{}}
	c.usual = c.offsetAt(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	return c
}

func (c *localClock) offsetAt(instant int64) int64 {
	_, seconds := time.UnixMilli(instant).In(c.zone).Zone()
	return int64(seconds) * 1000
}

// instant returns the first at which the clock shows the reading or a later one.
func (c *localClock) instant(reading int64) int64 {
	at, known := c.known[reading]
	if !known {
		if len(c.known) >= maxKnownReadings {
			clear(c.known)
		}
		at = c.search(reading)
		c.known[reading] = at
	}
	return at
}

func (c *localClock) search(reading int64) int64 {
	const beyondAnyOffset = 17 * hour
	before, after := c.offsetAt(reading-beyondAnyOffset), c.offsetAt(reading+beyondAnyOffset)
	for _, offset := range [...]int64{before, after} {
		if c.offsetAt(reading-offset) == offset {
			return reading - offset
		}
	}
	// The clock jumped over the reading.
	earliest := reading - after
	return earliest + int64(sort.Search(int(after-before), func(i int) bool { return c.offsetAt(earliest+int64(i)) == after }))
}
