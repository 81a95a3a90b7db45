package bank

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"weir/internal/audit/oracle"
)

const (
	mostExamples = 5 // of each class
	exampleBytes = 200
	cutHeader    = "weir-as-of"
	theTotal     = "the total" // which no account is called
)

// Totals counts the committed records of the total.
type Totals struct {
	Published int64 `json:"published"`
	// Wrong counts those that say anything but 0. Null counts those of them that withdraw the total.
	Wrong int64 `json:"wrong"`
	Null  int64 `json:"null"`
	// Furthest is the largest distance from 0 among them.
	Furthest int64 `json:"furthest"`
}

// Check holds an output against a ledger. With cuts, each revision of each balance is a result, and so is the
// one total, at the first cut. Without, the results are only the last record of each account, and of the total.
type Check struct {
	cuts   bool
	series map[string]*series // by account, and theTotal
	totals Totals
	report oracle.Report
	shown  map[oracle.Class]int
}

// series is the results of one Kafka key.
type series struct {
	want    []revision
	seen    []sighting // for each of want
	lastCut int64
}

// sighting is what was written of one result.
type sighting struct {
	copies int
	wrong  string // a record that differs, if there is one
}

// NewCheck begins a check. cuts says whether the product claims to publish at each cut, with _as_of.
func (l *Ledger) NewCheck(cuts bool) *Check {
	c := &Check{cuts: cuts, series: map[string]*series{}, shown: map[oracle.Class]int{}}
	expect := func(name string, want []revision) {
		if !cuts {
			want = want[len(want)-1:]
		}
		c.series[name] = &series{want: want, seen: make([]sighting, len(want))}
	}
	expect(theTotal, []revision{{cut: l.firstCut}})
	for name, revisions := range l.accounts {
		expect(name, revisions)
	}
	return c
}

// written is a record of either output. A field is nil or empty if the record lacks it.
type written struct {
	Account string    `json:"account"`
	Balance *int64    `json:"balance"`
	Total   *int64    `json:"total"`
	AsOf    time.Time `json:"_as_of"`
}

func parse(r *oracle.Record) written {
	var w written
	if json.Unmarshal(r.Value, &w) != nil {
		return written{}
	}
	return w
}

// Balance takes the next record of a partition of the balances.
func (c *Check) Balance(r *oracle.Record) {
	w := parse(r)
	name := string(r.Key)
	if name == theTotal || c.series[name] == nil {
		c.count(oracle.Extra, name, "", shown(r))
		return
	}
	if w.Account != name {
		w.Balance = nil
	}
	c.take(name, w.Balance, w.AsOf, r)
}

// Total takes the next record of the total.
func (c *Check) Total(r *oracle.Record) {
	w := parse(r)
	c.totals.Published++
	if w.Total == nil || *w.Total != 0 {
		c.totals.Wrong++
	}
	if r.Value == nil {
		c.totals.Null++
	}
	if w.Total != nil {
		c.totals.Furthest = max(c.totals.Furthest, *w.Total, -*w.Total)
	}
	c.take(theTotal, w.Total, w.AsOf, r)
}

func (c *Check) take(name string, amount *int64, asOf time.Time, r *oracle.Record) {
	s := c.series[name]
	if !c.cuts {
		s.seen[0] = sighting{copies: 1}
		if amount == nil || *amount != s.want[0].balance {
			s.seen[0].wrong = shown(r)
		}
		return
	}
	cut := asOf.UnixMilli()
	i, found := slices.BinarySearchFunc(s.want, cut, func(r revision, cut int64) int { return cmp.Compare(r.cut, cut) })
	if !found {
		c.count(oracle.Extra, name, "", shown(r))
		return
	}
	seen := &s.seen[i]
	seen.copies++
	// A reader takes the last record of a key for its current row.
	overtaken := seen.copies == 1 && cut < s.lastCut
	s.lastCut = max(s.lastCut, cut)
	switch {
	case amount == nil || *amount != s.want[i].balance:
		seen.wrong = shown(r)
	case !hasHeader(r, asOf):
		seen.wrong = shown(r) + ", without its cut in the header " + cutHeader
	case overtaken:
		seen.wrong = shown(r) + ", after a later revision"
	}
}

func hasHeader(r *oracle.Record, cut time.Time) bool {
	for _, h := range r.Headers {
		if h.Name == cutHeader {
			at, err := time.Parse(time.RFC3339, string(h.Value))
			return err == nil && at.Equal(cut)
		}
	}
	return false
}

// Stray takes a record that should not be there at all, such as a dead one.
func (c *Check) Stray(r *oracle.Record) { c.count(oracle.Extra, r.Topic, "", shown(r)) }

// Finish ends the check.
func (c *Check) Finish() (oracle.Report, Totals) {
	for _, name := range slices.Sorted(maps.Keys(c.series)) {
		s := c.series[name]
		for i, seen := range s.seen {
			c.report.Expected++
			switch {
			case seen.copies == 0:
				c.count(oracle.Missing, name, c.describe(s.want[i]), "")
			case seen.wrong != "":
				c.count(oracle.Wrong, name, c.describe(s.want[i]), seen.wrong)
			case seen.copies > 1:
				c.count(oracle.Duplicated, name, c.describe(s.want[i]), fmt.Sprintf("%d copies", seen.copies))
			default:
				c.report.Exact++
			}
		}
	}
	return c.report, c.totals
}

func (c *Check) describe(r revision) string {
	if !c.cuts {
		return fmt.Sprintf("%d in the end", r.balance)
	}
	return fmt.Sprintf("%d as of %s", r.balance, time.UnixMilli(r.cut).UTC().Format(time.RFC3339))
}

func (c *Check) count(class oracle.Class, name, expected, got string) {
	switch class {
	case oracle.Duplicated:
		c.report.Duplicated++
	case oracle.Wrong:
		c.report.Wrong++
	case oracle.Missing:
		c.report.Missing++
	case oracle.Extra:
		c.report.Extra++
	}
	if c.shown[class] < mostExamples {
		c.shown[class]++
		example := oracle.Example{Class: class, Identity: shorten(name), Expected: expected, Got: got}
		c.report.Examples = append(c.report.Examples, example)
	}
}

func shown(r *oracle.Record) string {
	if r.Value == nil {
		return "null"
	}
	return shorten(string(r.Value))
}

func shorten(text string) string { return text[:min(len(text), exampleBytes)] }
