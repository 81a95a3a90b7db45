package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"weir/bench/crash"
)

// oneLine keeps a product's words from moving the cursor or starting a block.
func oneLine(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text)
}

// Text writes the report for a terminal.
func Text(w io.Writer, r *crash.Report) {
	fmt.Fprintln(w, headline(r))
	fmt.Fprintf(w, "\n%s\n", methodOf(r))
	for _, s := range sections(r) {
		fmt.Fprintf(w, "\n%s\n", s.Title)
		for _, t := range s.Tables {
			aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
			fmt.Fprintf(aligned, "\n%s\n", strings.Join(t.Head, "\t"))
			for _, row := range t.Rows {
				fmt.Fprintln(aligned, strings.Join(row.Cells, "\t"))
			}
			_ = aligned.Flush()
		}
	}
	fmt.Fprintln(w)
	for _, remark := range remarks(r) {
		fmt.Fprintln(w, oneLine(remark))
	}
	for _, f := range facts(r) {
		fmt.Fprintf(w, "%s: %s\n", f.Name, oneLine(f.Value))
	}
	for _, part := range legend(r) {
		aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintf(aligned, "\n%s\n", part.Title)
		for _, term := range part.Terms {
			fmt.Fprintf(aligned, "  %s\t%s\n", term.Name, term.Value)
		}
		_ = aligned.Flush()
	}
	// A terminal shows the end.
	if lines := changes(r); len(lines) > 0 {
		fmt.Fprintln(w, "\nWhat to change")
		for _, line := range lines {
			fmt.Fprintf(w, "  %s\n", oneLine(line))
		}
	}
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&#~!]")

func escape(text string) string { return markup.ReplaceAllString(oneLine(text), `\$0`) }

// writeMarkdown writes the report as Markdown.
func writeMarkdown(w io.Writer, r *crash.Report) {
	line := func(cells []string) {
		for _, cell := range cells {
			fmt.Fprintf(w, "| %s ", escape(cell))
		}
		fmt.Fprintln(w, "|")
	}
	fmt.Fprintf(w, "# %s\n", escape(headline(r)))
	fmt.Fprintf(w, "\n%s\n", methodOf(r))
	if lines := changes(r); len(lines) > 0 {
		fmt.Fprint(w, "\n## What to change\n\n")
		for _, change := range lines {
			fmt.Fprintln(w, "-", escape(change))
		}
	}
	for _, s := range sections(r) {
		fmt.Fprintf(w, "\n## %s\n", s.Title)
		for _, t := range s.Tables {
			fmt.Fprintln(w)
			line(t.Head)
			fmt.Fprintln(w, strings.Repeat("|---", textColumns)+strings.Repeat("|--:", len(t.Head)-textColumns)+"|")
			for _, row := range t.Rows {
				line(row.Cells)
			}
		}
	}
	fmt.Fprint(w, "\n## Notes\n\n")
	for _, remark := range remarks(r) {
		fmt.Fprintln(w, "-", escape(remark))
	}
	for _, f := range facts(r) {
		fmt.Fprintf(w, "- %s: %s\n", escape(f.Name), escape(f.Value))
	}
	for _, part := range legend(r) {
		fmt.Fprintf(w, "\n## %s\n\n", part.Title)
		for _, term := range part.Terms {
			fmt.Fprintf(w, "- **%s**: %s\n", escape(term.Name), escape(term.Value))
		}
	}
}
