package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/internal/service/testfile"
)

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run test files, with no broker",
		Long: `Run test files, with no broker. A test file names an app, its input, and the rows it must give:

  app: app.yaml
  tests:
    - name: two clicks make one pane
      input:
        clicks: [{page: a, ts: 1}, {page: a, ts: 2}]
      expect:
        counts: [{page: a, n: 2}]`,
		Example: "  weir test configs/*.test.yaml",
		Args:    takes(1, math.MaxInt, "one or more test files"),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		suites := make([]*testfile.Suite, len(paths))
		mistakes := make([]error, len(paths))
		for i, path := range paths {
			suites[i], mistakes[i] = testfile.Load(path)
		}
		if err := errors.Join(mistakes...); err != nil {
			return err
		}
		var r testReport
		for i, suite := range suites {
			for _, c := range suite.Cases {
				var printed []string
				c.Print = func(line string) { printed = keepPrinted(printed, line) }
				differences, warnings, err := c.Run(suite.App, time.Now())
				if err != nil {
					return failed(err)
				}
				r.add(
					testResult{
						File:        paths[i],
						Name:        c.Name,
						Passed:      len(differences) == 0,
						Differences: differences,
						Warnings:    warnings,
						Printed:     printed,
					},
				)
			}
		}
		return printVerdict(cmd, r, *asJSON, r.Failed == 0)
	}
	return cmd
}

// keepPrinted bounds what one test keeps of the lines that its code prints.
func keepPrinted(lines []string, line string) []string {
	const mostLines, mostBytes = 1000, 4 << 10
	switch {
	case len(lines) > mostLines:
		return lines
	case len(lines) == mostLines:
		return append(lines, "more lines are left out")
	case len(line) > mostBytes:
		return append(lines, strings.ToValidUTF8(line[:mostBytes], "")+"…")
	}
	return append(lines, line)
}

type testReport struct {
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Tests  []testResult `json:"tests"`
}

type testResult struct {
	File        string                `json:"file"`
	Name        string                `json:"name"`
	Passed      bool                  `json:"passed"`
	Differences []testfile.Difference `json:"differences,omitempty"`
	Warnings    []string              `json:"warnings,omitempty"`
	Printed     []string              `json:"printed,omitempty"`
}

func (r *testReport) add(result testResult) {
	r.Tests = append(r.Tests, result)
	if result.Passed {
		r.Passed++
	} else {
		r.Failed++
	}
}

func (r testReport) WriteText(w io.Writer) {
	for _, t := range r.Tests {
		verdict := "FAIL"
		if t.Passed {
			verdict = "ok  "
		}
		fmt.Fprintf(w, "%s %s: %s\n", verdict, t.File, t.Name)
		for _, line := range t.Printed {
			fmt.Fprintln(w, "      ", line)
		}
		if len(t.Differences) > 0 && t.Differences[0].ManyCommits {
			fmt.Fprintln(
				w,
				"       it passes with one commit, but not with a commit after every record, so the result depends on timing",
			)
		}
		for _, d := range t.Differences {
			writeRows(w, d.Topic, "missing   ", d.Missing)
			writeRows(w, d.Topic, "unexpected", d.Unexpected)
		}
		for _, warning := range t.Warnings {
			fmt.Fprintln(w, "       warning:", warning)
		}
	}
	fmt.Fprintf(w, "%d passed, %d failed\n", r.Passed, r.Failed)
}

func writeRows(w io.Writer, topic, fault string, rows []string) {
	const most = 20
	for _, text := range rows[:min(len(rows), most)] {
		fmt.Fprintf(w, "       %s: %s %s\n", topic, fault, text)
	}
	if len(rows) > most {
		fmt.Fprintf(w, "       %s: and %d more; --json lists all\n", topic, len(rows)-most)
	}
}
