package eos

import (
	"time"

	"weir/topology"
)

// A name that is in none of this many records is probably misspelt. A slow source is judged by fewer.
const (
	namesRecords  = 1000
	namesPatience = 10 * time.Second
)

type nameCheck struct {
	began  time.Time
	warned map[string]bool
	done   bool
}

// warnOfNames warns, once, of each name in the app that the records do not have.
func (e *Engine) warnOfNames(tasks []*task, lastChance bool) {
	c := &e.names
	if c.done {
		return
	}
	if c.warned == nil {
		c.began, c.warned = time.Now(), map[string]bool{}
	}
	records := namesRecords
	if lastChance || time.Since(c.began) > namesPatience {
		records = 1
	}
	readers := make([]*topology.Task, len(tasks))
	for i, t := range tasks {
		readers[i] = t.Task
	}
	var warnings []string
	warnings, c.done = e.Plan.UnknownNames(readers, records)
	for _, warning := range warnings {
		if !c.warned[warning] {
			c.warned[warning] = true
			e.Logger.Warn(warning)
		}
	}
}
