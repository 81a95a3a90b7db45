package test

import (
	"strings"
	"testing"
)

func TestAnUnknownNameIsWarnedOfOnce(t *testing.T) {
	t.Parallel()
	const warning = "has the field"
	for name, c := range map[string]struct {
		records int
		drain   bool
	}{
		"after many records":   {records: 1500},
		"at the end of a run":  {records: 5, drain: true},
		"when the input stops": {records: 5},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(strings.Replace(sums, "sum(v)", "sum(value)", 1), 1)
			w.feed(0, c.records, 1)
			in := w.start(a, how{drain: c.drain})
			in.awaitLog(warning)
			in.stop()
			if log := in.logged(); strings.Count(log, warning) != 1 || !strings.Contains(log, `field \"value\"`) {
				t.Error("want one warning, of the name value")
			}
		})
	}
}
