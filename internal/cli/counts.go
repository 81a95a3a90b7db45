package cli

import (
	"fmt"
	"io"

	"weir/app"
	"weir/changelog"
)

// writeCounts accounts for every record of every source and stream.
func writeCounts(w io.Writer, a *app.App, counts map[string]changelog.Counts) {
	for _, s := range a.Sources {
		c := counts[s.Name]
		fmt.Fprintf(w, "source %s: %d read, %d skipped, %d dead\n", s.Name, c.Read, c.Skipped, c.Dead)
	}
	for _, s := range a.Streams {
		c := counts[s.Name]
		fmt.Fprintf(w, "stream %s: %d used, %d filtered, %d late, %d dead; %d emitted", s.Name, c.Used, c.Filtered, c.Late, c.Dead, c.Emitted)
		if c.DeadPanes > 0 {
			fmt.Fprintf(w, ", %d dead panes", c.DeadPanes)
		}
		fmt.Fprintln(w)
	}
}
