package status

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"weir/app"
	"weir/changelog"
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
	for _, s := range r.Steps {
		fmt.Fprintf(w, "\nStep %s is at the watermark %s\n", s.Name, s.Watermark)
		if s.ShuffleLag > 0 {
			fmt.Fprintf(w, "  Its shuffle has %d unread offsets.\n", s.ShuffleLag)
		}
		if h := s.HeldBy; h != nil {
			fmt.Fprintf(w, "  It waits for %s partition %d: %s.\n", h.Source, h.Partition, h.Why)
		}
	}
	fmt.Fprintln(w)
	WriteCounts(w, r.app, r.Counts)
}
