// Package report writes the crash benchmark's report for a terminal, and as Markdown and HTML.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"weir/bench/crash"
)

// table is what all three forms show of one backlog. Its first textColumns are words, and the rest figures.
type table struct {
	Caption string
	Head    []string
	Rows    []tableRow
}

type tableRow struct {
	Scenario string
	Verdict  crash.Verdict
	Cells    []string
}

const textColumns = 3

const none = "-"

func seconds(s float64) string {
	switch {
	case s == 0:
		return none
	case s > -10 && s < 10:
		return fmt.Sprintf("%.2f s", s)
	}
	return fmt.Sprintf("%.1f s", s)
}

func scenarioLabel(r crash.Result) string {
	if r.Scenario == crash.Committing {
		return string(r.Scenario) + " (embedded)"
	}
	return string(r.Scenario)
}

func backlogTitle(b crash.Backlog) string {
	title := humanize.Comma(int64(b.Records)) + " records"
	if b.FloorSeconds > 0 {
		title += "; the floor drains them in " + seconds(b.FloorSeconds) + ", doing only Kafka's work"
	}
	return title
}

func tables(b crash.Backlog) []table {
	correctness := table{
		Caption: "Correctness",
		Head: []string{
			"product",
			"scenario",
			"verdict",
			"kills",
			"exact",
			"duplicated",
			"wrong",
			"missing",
			"extra",
			"aborted",
			"replays",
		},
	}
	speed := table{
		Caption: "Speed",
		Head: []string{
			"product",
			"scenario",
			"commits every",
			"recovery p50",
			"max",
			"records per life",
			"drain",
			"crash-free",
			"cost per kill",
		},
	}
	for _, r := range b.Results {
		replays := none
		if r.Replays != nil {
			replays = strconv.Itoa(*r.Replays)
		}
		cells := []string{
			r.Product,
			scenarioLabel(r),
			string(r.Verdict),
			fmt.Sprintf("%d/%d", r.KillsDone, r.KillsPlanned),
		}
		for _, n := range []int64{r.Exact, r.Duplicated, r.Wrong, r.Missing, r.Extra, r.Aborted} {
			cells = append(cells, humanize.Comma(n))
		}
		correctness.Rows = append(
			correctness.Rows,
			tableRow{Scenario: string(r.Scenario), Verdict: r.Verdict, Cells: append(cells, replays)},
		)
		speed.Rows = append(speed.Rows, tableRow{Cells: []string{
			r.Product, scenarioLabel(r), r.CommitInterval,
			seconds(r.RecoveryP50Seconds), seconds(r.RecoveryMaxSeconds), humanize.Comma(r.RecordsPerLife),
			seconds(r.DrainSeconds), seconds(r.ControlSeconds), seconds(r.CostPerKillSeconds),
		}})
	}
	if totals := totalsTable(b); len(totals.Rows) > 0 {
		return []table{correctness, totals, speed}
	}
	return []table{correctness, speed}
}

// totalsTable has no rows but for the bank.
func totalsTable(b crash.Backlog) table {
	t := table{
		Caption: "Totals",
		Head:    []string{"product", "scenario", "verdict", "totals", "not 0", "null", "furthest", "audit"},
	}
	for _, r := range b.Results {
		if r.Totals == nil {
			continue
		}
		t.Rows = append(t.Rows, tableRow{Scenario: string(r.Scenario), Verdict: r.Verdict, Cells: []string{
			r.Product, scenarioLabel(r), string(r.Verdict),
			humanize.Comma(r.Totals.Published), humanize.Comma(r.Totals.Wrong), humanize.Comma(r.Totals.Null),
			humanize.Comma(r.Totals.Furthest), cmp.Or(string(r.Audit), none),
		}})
	}
	return t
}

func faultTable(r *crash.Report) table {
	t := table{
		Caption: "Faults",
		Head: []string{
			"product",
			"scenario",
			"verdict",
			"landed",
			"exact",
			"duplicated",
			"wrong",
			"missing",
			"extra",
			"aborted",
			"longest pause",
		},
	}
	for _, f := range r.Faults {
		cells := []string{r.Subject, f.Scenario, string(f.Verdict), fmt.Sprintf("%d/%d", f.Landed, f.Tried)}
		for _, n := range []int64{f.Exact, f.Duplicated, f.Wrong, f.Missing, f.Extra, f.Aborted} {
			cells = append(cells, humanize.Comma(n))
		}
		t.Rows = append(
			t.Rows,
			tableRow{Scenario: f.Scenario, Verdict: f.Verdict, Cells: append(cells, seconds(f.LongestPauseSeconds))},
		)
	}
	return t
}

// section is tables under one title.
type section struct {
	Title  string
	Tables []table
}

func sections(r *crash.Report) (list []section) {
	for _, b := range r.Backlogs {
		list = append(list, section{backlogTitle(b), tables(b)})
	}
	if len(r.Faults) > 0 {
		list = append(
			list,
			section{
				fmt.Sprintf("A steady feed, under transaction version %d", r.Config.TransactionVersion),
				[]table{faultTable(r)},
			},
		)
	}
	return list
}

func headline(r *crash.Report) string {
	text := fmt.Sprintf("Verdict on %s: %s", r.Subject, r.Verdict)
	if !r.Complete {
		text += " (the benchmark was cut short)"
	}
	return text
}

// changes says what to do about each inconclusive run. Scenarios that need the same share a line.
func changes(r *crash.Report) (lines []string) {
	if !r.Complete {
		lines = append(lines, "The benchmark was cut short, so it is no pass: run it again, to its end.")
	}
	for _, b := range r.Backlogs {
		lines = append(lines, changesOn(b)...)
	}
	for _, f := range r.Faults {
		if f.Advice != "" {
			lines = append(lines, fmt.Sprintf("For %s: %s.", f.Scenario, f.Advice))
		}
	}
	return lines
}

func changesOn(b crash.Backlog) (lines []string) {
	type change struct{ product, advice string }
	var order []change
	scenarios := map[change][]string{}
	for _, result := range b.Results {
		i := slices.IndexFunc(result.Runs, func(run crash.Run) bool { return run.Advice != "" })
		if i < 0 || result.Verdict != crash.Inconclusive {
			continue
		}
		c := change{result.Product, result.Runs[i].Advice}
		if scenarios[c] == nil {
			order = append(order, c)
		}
		scenarios[c] = append(scenarios[c], string(result.Scenario))
	}
	for _, c := range order {
		lines = append(lines, fmt.Sprintf("For %s on %s records (%s): %s.",
			c.product, humanize.Comma(int64(b.Records)), strings.Join(scenarios[c], ", "), c.advice))
	}
	return lines
}

// remarks says why each run that is not exactly-once is not, what each fault showed, and which peers were left out.
func remarks(r *crash.Report) []string {
	var lines []string
	for _, b := range r.Backlogs {
		for _, result := range b.Results {
			for _, run := range result.Runs {
				if run.Reason != "" {
					lines = append(lines, fmt.Sprintf(
						"%s, %s, %s records, seed %d: %s: %s",
						result.Product,
						result.Scenario,
						humanize.Comma(int64(b.Records)),
						run.Seed,
						run.Verdict,
						run.Reason,
					))
				}
			}
		}
	}
	for _, f := range r.Faults {
		for _, seen := range f.Seen {
			lines = append(lines, f.Scenario+": "+seen)
		}
		if f.Reason != "" {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", f.Scenario, f.Verdict, f.Reason))
		}
		for _, e := range f.Examples {
			lines = append(
				lines,
				fmt.Sprintf("%s: %s %s: expected %s, got %s", f.Scenario, e.Class, e.Identity, e.Expected, e.Got),
			)
		}
	}
	for _, skipped := range r.Skipped {
		lines = append(lines, skipped.Product+" could not be set up: "+skipped.Reason)
	}
	return lines
}

type fact struct{ Name, Value string }

func facts(r *crash.Report) []fact {
	if len(r.Backlogs) == 0 {
		return []fact{{"host", r.Host.String()}}
	}
	c := r.Config
	list := []fact{
		{
			"workload",
			fmt.Sprintf("%s, %s keys, partitions: %d", c.Workload, humanize.Comma(int64(c.Keys)), c.Partitions),
		},
		{"runs", fmt.Sprintf("%d kills each, seeds %v; each figure is the worse seed's", c.Kills, c.Seeds)},
		{
			"timeouts",
			fmt.Sprintf(
				"%s's session %g s; a product has %g s and two commit intervals to move",
				r.Subject,
				c.SessionTimeoutSeconds,
				c.PatienceSeconds,
			),
		},
		{"host", r.Host.String()},
	}
	if c.TakeoverSeconds > 0 {
		list = append(
			list,
			fact{"takeover", fmt.Sprintf("%g s, with a standby, in the scenario of that name", c.TakeoverSeconds)},
		)
	}
	if c.Instances > 0 {
		list = append(list, fact{"instances", fmt.Sprintf("%d of %s", c.Instances, r.Subject)})
	}
	seen := map[string]bool{}
	for _, b := range r.Backlogs {
		for _, result := range b.Results {
			if !seen[result.Product] {
				seen[result.Product] = true
				list = append(list, fact{result.Product, result.Title + "; claims " + result.Guarantee})
			}
		}
	}
	return list
}
