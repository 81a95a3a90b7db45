package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"weir/bench/crash"
)

//go:embed report.html
var page string

// span is one coloured piece of a timeline, in percent of its width.
type span struct {
	Kind, Title string
	Left, Width float64
}

// timeline draws a run's lives, each as its recovery and then its processing.
func timeline(run crash.Run) []span {
	if len(run.Lives) == 0 {
		return nil
	}
	whole := run.Lives[len(run.Lives)-1].End
	var spans []span
	add := func(kind string, from, to float64, title string) {
		spans = append(
			spans,
			span{Kind: kind, Title: title, Left: 100 * from / whole, Width: 100 * (to - from) / whole},
		)
	}
	for i, life := range run.Lives {
		if life.Recovered == 0 {
			add("recovery", life.Start, life.End, fmt.Sprintf("life %d: no commit; %s", i+1, life.Ending))
			continue
		}
		add(
			"recovery",
			life.Start,
			life.Recovered,
			fmt.Sprintf("life %d: first commit after %s", i+1, seconds(life.Recovered-life.Start)),
		)
		add(
			"work",
			life.Recovered,
			life.End,
			fmt.Sprintf("life %d: %s records; %s", i+1, humanize.Comma(life.To-life.From), life.Ending),
		)
	}
	return spans
}

// writeHTML writes the report as one page that needs no other file and runs no script.
func writeHTML(w io.Writer, r *crash.Report) error {
	t, err := template.New("report").Funcs(template.FuncMap{
		"headline": headline, "backlogTitle": backlogTitle, "sections": sections, "remarks": remarks, "facts": facts,
		"changes": changes, "legend": legend, "method": func() string { return methodOf(r) },
		"meaning":  func(column string) string { return inTermsOf(r, columnMeanings[column]) },
		"worded":   func(text string) string { return inTermsOf(r, text) },
		"timeline": timeline, "scenarioLabel": scenarioLabel, "seconds": seconds,
		"isFigure": func(column int) bool { return column >= textColumns },
		"class":    func(v crash.Verdict) string { return strings.ReplaceAll(string(v), " ", "-") },
		"length": func(run crash.Run) string {
			if len(run.Lives) == 0 {
				return none
			}
			return seconds(run.Lives[len(run.Lives)-1].End)
		},
	}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, r)
}
