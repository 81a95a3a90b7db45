package audit

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"weir/app"
)

// WriteText prints each pane with its records.
func (e *Explanation) WriteText(w io.Writer) {
	subject := e.subject()
	switch {
	case len(e.Panes) > 0:
	case e.Key != nil:
		fmt.Fprintf(w, "%s: no current row has this key, and no input record missed it.\n", subject)
	case e.spec.RowByRow != nil:
		fmt.Fprintf(w, "%s: there is no result at %s, and no input record of that time missed one.\n", subject, e.Time)
	case e.spec.Running():
		fmt.Fprintf(w, "%s: no input record is in this group, or missed it.\n", subject)
	default:
		fmt.Fprintf(w, "%s: no input record is in a pane that holds %s, or missed one.\n", subject, e.Time)
	}
	for i, p := range e.Panes {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s: %s\n", subject, e.describe(p, i))
		if p.Withheld != "" {
			fmt.Fprintln(w, "no result:", printable(p.Withheld))
		} else {
			fmt.Fprintln(w, "result:", printable(p.Result))
		}
		p.In.writeText(w, "in it")
		if p.Undetermined.Count > 0 {
			p.Undetermined.writeText(w, "undetermined")
		}
		p.Missed.writeText(w, "missed it")
	}
	switch {
	case !e.MorePanes:
	case e.Key != nil:
		fmt.Fprintln(w, "\nMore rows have this key; raise --panes to see them.")
	case e.spec.RowByRow != nil:
		fmt.Fprintln(w, "\nMore results hold this time; raise --panes to see them.")
	default:
		fmt.Fprintln(w, "\nMore panes hold this time; raise --panes to see them.")
	}
	for _, note := range e.Notes {
		fmt.Fprintf(w, "\n%s\n", printable(note))
	}
}

func (e *Explanation) subject() string {
	if e.Key != nil {
		return e.Stream + " key " + printable(*e.Key)
	}
	subject := e.Stream
	for _, name := range GroupNames(e.spec) {
		subject += " " + printable(name+"="+e.Group[name])
	}
	return subject
}

func (e *Explanation) describe(p ExplainedPane, index int) string {
	switch {
	case e.Key != nil && index == 0:
		return "a changing row, as it is now"
	case e.Key != nil:
		return "another current row with this key"
	case e.spec.Running():
		return "a running aggregate, which never closes"
	case hasMatch(e.spec) && p.In.Count+p.Undetermined.Count > 0:
		return fmt.Sprintf("a match from %s to %s", p.Start, p.End)
	case e.spec.RowByRow != nil:
		return "at " + p.End
	}
	bracket, state := ")", "open"
	if kind := e.spec.Window.Kind; kind == app.Sliding || kind == app.Count {
		bracket = "]"
	}
	if p.Closed {
		state = "closed"
	}
	return fmt.Sprintf("[%s, %s%s is %s", p.Start, p.End, bracket, state)
}

func (l RecordList) writeText(w io.Writer, title string) {
	fmt.Fprintf(w, "\n%s: %d\n", title, l.Count)
	if l.Count == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	header := "  topic\tpartition\toffset\tevent time"
	if l.Records[0].Reason != "" {
		header += "\twhy"
	}
	fmt.Fprintln(table, header)
	for _, r := range l.Records {
		fmt.Fprintln(
			table,
			strings.TrimSuffix(
				fmt.Sprintf("  %s\t%d\t%d\t%s\t%s", r.Topic, r.Partition, r.Offset, r.Time, printable(r.why())),
				"\t",
			),
		)
	}
	_ = table.Flush()
	if more := l.Count - int64(len(l.Records)); more > 0 {
		fmt.Fprintf(w, "  and %d more; raise --limit to see them\n", more)
	}
}

func (r ListedRecord) why() string {
	switch r.Reason {
	case "":
		return ""
	case "late":
		return fmt.Sprintf("late in %s: its stamp is %s", r.At, r.Stamp)
	case "moved":
		return fmt.Sprintf("late in %s: it counts in the window of its stamp, %s", r.At, r.Stamp)
	case "filtered", "duplicate":
		return r.Reason + " in " + r.At
	case "unmatched":
		return "it had no match in " + r.At
	case "waiting":
		return "it may still find a match in " + r.At
	case "held":
		return "it waits for the watermark in " + r.At
	case "outranked":
		return fmt.Sprintf("top left its pane out of %s: %s", r.At, r.Detail)
	case "expired":
		return "its group expired in " + r.At
	case "open":
		return fmt.Sprintf("its pane in %s is still open", r.At)
	case "unread":
		return "not yet read by the app"
	case "passed_over":
		return "passed over by `weir skip`"
	case "before_start":
		return "before the start of " + r.At
	}
	return strings.TrimSuffix(fmt.Sprintf("dead in %s (%s): %s", r.At, r.Reason, r.Detail), ": ")
}
