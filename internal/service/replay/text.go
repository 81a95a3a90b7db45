package replay

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"weir/changelog"
)

// shownOfEach bounds the examples under a heading.
const shownOfEach = 5

// Tally counts records under headings, and keeps the first of each as examples.
type Tally struct {
	Total    int
	counts   map[string]int
	examples map[string][]string
}

func (t *Tally) add(heading string, n *notice, detail string) {
	if t.counts == nil {
		t.counts, t.examples = map[string]int{}, map[string][]string{}
	}
	t.Total++
	t.counts[heading]++
	if t.counts[heading] > shownOfEach {
		return
	}
	if n.hasOrigin() {
		detail = n.origin().String() + ": " + detail
	}
	quoted := strconv.Quote(detail) // a record's text must not steer the terminal
	t.examples[heading] = append(t.examples[heading], strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`))
}

func (t *Tally) write(w io.Writer) {
	for _, heading := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(w, "  %s: %d\n", heading, t.counts[heading])
		for _, example := range t.examples[heading] {
			fmt.Fprintln(w, "   ", example)
		}
		if more := t.counts[heading] - shownOfEach; more > 0 {
			fmt.Fprintf(w, "    and %d more\n", more)
		}
	}
}

func records(count int) string { return english.Plural(count, "record", "") }

// WriteText says what the replay will do.
func (p *Plan) WriteText(w io.Writer) {
	through, how := "only the stream "+p.Name, "as they were"
	if p.isSource {
		through = "all the streams of " + p.Name
	}
	if p.fixes != nil {
		how = "as fixed"
	}
	if p.Waiting.Total == 0 {
		fmt.Fprintf(w, "%s has nothing to replay.\n", p.Name)
	} else {
		fmt.Fprintf(w, "A replay runs %s through %s, %s.\n", records(p.Waiting.Total), through, how)
		p.Waiting.write(w)
		fmt.Fprintln(w, "Each takes its partition's current stamp, so it counts only in a window that is open "+
			"or correctable.")
	}
	if p.Barred.Total > 0 {
		fmt.Fprintf(w, "It cannot run %s.\n", records(p.Barred.Total))
		p.Barred.write(w)
	}
	if p.Done > 0 {
		fmt.Fprintf(w, "Already replayed, and left out: %s.\n", records(p.Done))
	}
	if p.Others > 0 {
		fmt.Fprintf(w, "In the input, but no records of %s: %d.\n", p.Name, p.Others)
	}
}

// WriteText says what became of the records.
func (r *Result) WriteText(w io.Writer) {
	fmt.Fprintf(w, "Replayed %s.\n", records(r.Replayed))
	for _, s := range r.App.Streams {
		before, c := r.before[s.Name], r.after[s.Name]
		gained := changelog.Counts{
			Used: c.Used - before.Used, Filtered: c.Filtered - before.Filtered,
			Duplicate: c.Duplicate - before.Duplicate, Late: c.Late - before.Late, Dead: c.Dead - before.Dead,
		}
		if gained != (changelog.Counts{}) {
			fmt.Fprintf(w, "  stream %s: %d used, %d filtered, %d duplicate, %d late, %d dead\n",
				s.Name, gained.Used, gained.Filtered, gained.Duplicate, gained.Late, gained.Dead)
		}
	}
	if r.Replayed > 0 {
		fmt.Fprintln(w, "Start the app: the results that are not out yet follow then.")
	}
	if r.Refused.Total > 0 {
		fmt.Fprintf(w, "Refused again, with no effect: %s. Fix them with --input, or edit the app.\n",
			records(r.Refused.Total))
		r.Refused.write(w)
	}
}
