package status

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"weir/app"
	"weir/changelog"
)

// InputSteps names the steps under which a stream counts rows on their way to its `where`, in their order.
func InputSteps(s *app.Stream) (names []string) {
	flow := s.Flow()
	if len(flow.Tables) > 0 {
		names = append(names, s.Name+".rows")
	}
	if flow.RightTable {
		names = append(names, s.Name+".with")
	}
	if s.Join != nil && s.Join.Table == nil {
		names = append(names, s.Name+".join")
	}
	return names
}

// WriteCounts accounts for every record of every source, table and stream.
func WriteCounts(w io.Writer, a *app.App, counts map[string]changelog.Counts) {
	for _, s := range a.Sources {
		c, kind := counts[s.Name], "source"
		if s.Table != nil {
			kind = "table"
		}
		fmt.Fprintf(w, "%s %s: %d read, %d skipped, %d dead%s\n", kind, s.Name, c.Read, c.Skipped, c.Dead, replayed(c))
	}
	for _, s := range a.Streams {
		for _, name := range InputSteps(s) {
			writeInputCounts(w, name, counts[name])
		}
		if s.View != nil {
			writeViewCounts(w, s, counts[s.Name])
		} else {
			writeStreamCounts(w, s, counts[s.Name])
		}
		if s.Flow().Changes {
			writeChanges(w, counts[s.Name])
		}
	}
}

func writeInputCounts(w io.Writer, name string, c changelog.Counts) {
	if !strings.HasSuffix(name, ".join") {
		fmt.Fprintf(w, "versions %s: %d used, %d dead\n", name, c.Used, c.Dead)
		return
	}
	const words = "join %s: %d used, %d filtered, %d late, %d dead; %d emitted%s\n"
	fmt.Fprintf(w, words, name, c.Used, c.Filtered, c.Late, c.Dead, c.Emitted, withheld(c))
}

func writeStreamCounts(w io.Writer, s *app.Stream, c changelog.Counts) {
	fmt.Fprintf(w, "stream %s: %d used, %d filtered, ", s.Name, c.Used, c.Filtered)
	if s.Dedup != nil {
		fmt.Fprintf(w, "%d duplicate, ", c.Duplicate)
	}
	fmt.Fprintf(w, "%d late, %d dead%s; %d emitted", c.Late, c.Dead, replayed(c), c.Emitted)
	switch {
	case c.DeadPanes == 0:
	case s.Flow().Changes && !s.Grouped(), s.RowByRow != nil:
		fmt.Fprintf(w, ", %d dead rows", c.DeadPanes)
	default:
		fmt.Fprintf(w, ", %d dead panes", c.DeadPanes)
	}
	fmt.Fprintln(w, withheld(c))
}

// replayed follows the late and the dead, which it is a part of.
func replayed(c changelog.Counts) string {
	if c.Replayed == 0 {
		return ""
	}
	return fmt.Sprintf(" (%d replayed)", c.Replayed)
}

func withheld(c changelog.Counts) string {
	if c.Withheld == 0 {
		return ""
	}
	return fmt.Sprintf(", %d withheld", c.Withheld)
}

// A view's input is never late or filtered: `where` judges its rows, and not the versions that make them.
func writeViewCounts(w io.Writer, s *app.Stream, c changelog.Counts) {
	fmt.Fprintf(w, "view %s: %d used, %d dead; %d emitted", s.Name, c.Used, c.Dead, c.Emitted)
	if c.DeadPanes > 0 {
		fmt.Fprintf(w, ", %d dead rows", c.DeadPanes)
	}
	fmt.Fprintln(w)
}

// writeChanges splits up what a stream of changing rows has emitted.
func writeChanges(w io.Writer, c changelog.Counts) {
	fmt.Fprintf(w, "  emitted: %d added, %d replaced, %d withdrawn", c.Added, c.Replaced, c.Withdrawn)
	// The rows now are not known if some were written before these were counted.
	if uncounted := c.Emitted - c.Added - c.Replaced - c.Withdrawn; uncounted > 0 {
		fmt.Fprintf(w, ", %d by an earlier Weir", uncounted)
	} else {
		fmt.Fprintf(w, "; %s now", english.Plural(int(c.Added-c.Withdrawn), "row", ""))
	}
	if c.Conflicts > 0 {
		fmt.Fprintf(w, "; %s, where rows shared a key", english.Plural(int(c.Conflicts), "conflict", ""))
	}
	fmt.Fprintln(w)
}
