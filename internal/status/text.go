package status

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"weir/app"
	"weir/changelog"
	"weir/watermark"
)

// WriteCounts accounts for every record of every source and stream.
func WriteCounts(w io.Writer, a *app.App, counts map[string]changelog.Counts) {
	for _, s := range a.Sources {
		c := counts[s.Name]
		fmt.Fprintf(w, "source %s: %d read, %d skipped, %d dead\n", s.Name, c.Read, c.Skipped, c.Dead)
	}
	for _, s := range a.Streams {
		c := counts[s.Name]
		fmt.Fprintf(w, "stream %s: %d used, %d filtered, ", s.Name, c.Used, c.Filtered)
		if s.Dedup != nil {
			fmt.Fprintf(w, "%d duplicate, ", c.Duplicate)
		}
		fmt.Fprintf(w, "%d late, %d dead; %d emitted", c.Late, c.Dead, c.Emitted)
		if c.DeadPanes > 0 {
			fmt.Fprintf(w, ", %d dead panes", c.DeadPanes)
		}
		fmt.Fprintln(w)
	}
}

// WriteText writes the report for people.
func (r *Report) WriteText(w io.Writer) {
	switch {
	case !r.Started:
		fmt.Fprintf(w, "The app %s has committed nothing: it has not run, or was reset.\n", r.App)
	case r.Conflict != "":
		fmt.Fprintf(w, "This file cannot use the state of the app %s: %s.\n", r.App, r.Conflict)
	case r.Flushed:
		fmt.Fprintf(w, "The app %s was flushed, so every window is closed. It reads no more until `weir reset`.\n", r.App)
	default:
		fmt.Fprintf(w, "The app %s has about %s of state.\n", r.App, humanize.IBytes(uint64(r.StateBytes)))
	}
	for _, s := range r.Sources {
		fmt.Fprintf(w, "\nSource %s, from the topic %s\n", s.Name, s.Topic)
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "  partition\toffset\tlag\twatermark")
		for _, p := range s.Partitions {
			if p.Idle {
				p.Watermark += " (idle)"
			}
			fmt.Fprintf(table, "  %d\t%d\t%d\t%s\n", p.Index, p.Offset, p.Lag, p.Watermark)
		}
		if _ = table.Flush(); s.Disorder.Records > 0 {
			fmt.Fprintf(w, "  The input is %s.\n", s.Disorder)
		}
	}
	explained := map[Holder]bool{}
	for _, s := range r.Steps {
		switch s.Watermark {
		case watermark.Format(watermark.None):
			fmt.Fprintf(w, "\nStep %s has no watermark yet\n", s.Name)
		case watermark.Format(watermark.End):
			fmt.Fprintf(w, "\nStep %s has finished\n", s.Name)
		default:
			fmt.Fprintf(w, "\nStep %s is at the watermark %s\n", s.Name, s.Watermark)
		}
		if s.ShuffleLag > 0 {
			fmt.Fprintf(w, "  Its shuffle has %s.\n", unread(s.ShuffleLag))
		}
		if s.HeldByRun == s.Name {
			fmt.Fprintln(w, "  That is where its oldest unfinished run stands. Other runs still close.")
		} else if s.HeldByRun != "" {
			fmt.Fprintf(w, "  It waits for an unfinished run of %s, which only more records of that group or a flush can end.\n", s.HeldByRun)
		}
		if h := s.HeldBy; h != nil && explained[*h] {
			fmt.Fprintf(w, "  It also waits for %s partition %d.\n", h.Source, h.Partition)
		} else if h != nil {
			explained[*h] = true
			fmt.Fprintf(w, "  It waits for %s partition %d: %s.\n", h.Source, h.Partition, h.Why)
		}
	}
	fmt.Fprintln(w)
	WriteCounts(w, r.app, r.Counts)
}
