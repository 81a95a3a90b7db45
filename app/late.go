package app

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/yamlfile"
)

var latePolicies = []string{Route: "route", Drop: "drop", NextWindow: "next_window", Correct: "correct"}

func (p LatePolicy) String() string { return latePolicies[p] }

func (l *loader) late(body *yaml.Node) (late Late) {
	named := false
	policy := func(n *yaml.Node) {
		if i := slices.Index(latePolicies, l.choice(n, "late", latePolicies)); i >= 0 {
			late.Do = LatePolicy(i)
			named = true
		}
	}
	found := map[string]*yaml.Node{"do": body}
	if body.Kind == yaml.MappingNode {
		found = l.Section(body, "late", yamlfile.Keys{
			"do":     policy,
			"within": func(n *yaml.Node) { late.Within = l.duration(n, "within") },
		})
	} else {
		policy(body)
	}
	const example = "write `late: {do: correct, within: 3d}`"
	switch within := found["within"]; {
	case late.Do == Correct && within == nil:
		l.Report(body, "correct needs within, which is how long a closed window is kept", example)
	case late.Do != Correct && within != nil && (named || found["do"] == nil):
		l.Report(within, "only correct takes within", example)
	}
	return late
}

// checkLate holds a stream's late policy and early panes against the rest of it.
func (l *loader) checkLate(d *draft) {
	at, w := d.keys["late"], d.Window
	switch {
	case w != nil && w.Kind == "":
		return
	case d.Late.Do == NextWindow && (w == nil || w.Kind != Tumbling):
		l.Report(at, "next_window needs a tumbling window", "use route or drop")
		return
	case d.Late.Do == Correct && (w == nil || !w.OnGrid()):
		l.Report(at, "correct needs a tumbling, hopping or cumulate window", "use route or drop")
		return
	case at != nil && w == nil && d.keys["dedup"] == nil && d.keys["join"] == nil && d.keys["expire"] == nil &&
		d.RowByRow == nil:
		l.warn(at, "late has no effect without a window, dedup, join, expire, over, match or process", "remove it")
	}
	if !d.Revised() {
		return
	}
	if w.Fill > 0 {
		fault := "fill cannot go with " + d.revisedBy() + ", as a window that was published empty could get rows"
		l.Report(d.keys["window"], fault, "remove one of them")
	}
	if w.overlaps(maxRevisedWindowsPerRecord) {
		l.Report(
			d.keys["window"],
			fmt.Sprintf("with %s a record may be in at most %d windows", d.revisedBy(), maxRevisedWindowsPerRecord),
			"make every longer",
		)
	}
}

func (s *Stream) revisedBy() string {
	if s.Late.Do == Correct {
		return "`late: correct`"
	}
	return "early"
}
