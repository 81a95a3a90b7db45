package app

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/clause"
	"weir/internal/lang/yamlfile"
)

// Bounds on how many windows one record is in. Revised windows share nothing, so each costs a write.
const (
	maxWindowsPerRecord        = 100_000
	maxRevisedWindowsPerRecord = 2_000
)

const maxFilledWindows = 100_000

const maxRunLength = 1_000_000_000

// WindowKind is the key that gives a window its kind.
type WindowKind string

// The kinds of window.
const (
	Tumbling WindowKind = "tumbling"
	Hopping  WindowKind = "hopping"
	Cumulate WindowKind = "cumulate"
	Session  WindowKind = "session"
	Sliding  WindowKind = "sliding"
	Count    WindowKind = "count"
)

// Window describes a stream's windows.
type Window struct {
	Kind WindowKind
	// Size is a window's length, a cumulate window's period, or a session's gap.
	Size time.Duration
	// Every is the step from one window's end to the next. A tumbling window's is its Size.
	Every  time.Duration
	Offset time.Duration
	Zone   *time.Location // nil for UTC
	Max    time.Duration  // of a session; 0 for none
	Count  int
	Early  time.Duration // 0 for none
	// Calendar makes a tumbling window a week, month, quarter or year. Size is then the longest that one is in UTC.
	Calendar clause.Calendar
	// Fill is for how long after a pane its group gets one for each empty window.
	Fill time.Duration
}

// OnGrid reports whether the bounds are fixed in advance, rather than set by the rows.
func (w *Window) OnGrid() bool { return w.Kind == Tumbling || w.Kind == Hopping || w.Kind == Cumulate }

// String spells the window for people.
func (w *Window) String() string {
	text := fmt.Sprint(w.Kind, " ", FormatDuration(w.Size))
	if w.Kind == Count {
		text = fmt.Sprint(w.Kind, " ", w.Count)
	}
	if w.Calendar != "" {
		text = "calendar " + string(w.Calendar)
	}
	option := func(name string, d time.Duration) {
		if d > 0 {
			text += " " + name + " " + FormatDuration(d)
		}
	}
	if w.Kind != Tumbling {
		option("every", w.Every)
	}
	option("offset", w.Offset)
	option("max", w.Max)
	option("early", w.Early)
	option("fill", w.Fill)
	if w.Zone != nil {
		text += " in " + w.Zone.String()
	}
	return text
}

var windowOptions = map[WindowKind][]string{
	Tumbling: {"offset", "zone", "early", "fill"},
	Hopping:  {"every", "offset", "zone", "early"},
	Cumulate: {"every", "offset", "zone", "early"},
	Session:  {"max", "early"},
	Sliding:  {"early"},
	Count:    {"early"},
}

func (l *loader) window(body *yaml.Node) *Window {
	w := &Window{}
	if body.Kind != yaml.MappingNode {
		l.Report(body, "window must be a mapping", "write it like {tumbling: 1m} or {hopping: 10m, every: 1m}")
		return w
	}
	keys := yamlfile.Keys{
		"every":    func(n *yaml.Node) { w.Every = l.positiveDuration(n, "every") },
		"offset":   func(n *yaml.Node) { w.Offset = l.duration(n, "offset") },
		"zone":     func(n *yaml.Node) { w.Zone = l.zone(n) },
		"max":      func(n *yaml.Node) { w.Max = l.positiveDuration(n, "max") },
		"early":    func(n *yaml.Node) { w.Early = l.positiveDuration(n, "early") },
		"fill":     func(n *yaml.Node) { w.Fill = l.positiveDuration(n, "fill") },
		"calendar": func(n *yaml.Node) { l.calendar(w, n) },
	}
	for kind := range windowOptions {
		keys[string(kind)] = func(n *yaml.Node) {
			switch {
			case w.Kind != "":
				l.Report(n, "a window has one kind", fmt.Sprintf("remove %s or %s", w.Kind, kind))
			case kind == Count:
				w.Kind = kind
				w.Count = l.count(n, "count", maxRunLength)
			default:
				w.Kind = kind
				w.Size = l.positiveDuration(n, string(kind))
			}
		}
	}
	found := l.Section(body, "window", keys)
	if w.Kind != "" {
		l.checkWindow(w, found)
	} else if len(found) == len(body.Content)/2 {
		l.Report(body, "the window has no kind", "add tumbling, hopping, cumulate, session, sliding, count or calendar")
	}
	return w
}

var calendarDays = map[clause.Calendar]time.Duration{
	clause.Week:    7,
	clause.Month:   31,
	clause.Quarter: 92,
	clause.Year:    366,
}

func (l *loader) calendar(w *Window, n *yaml.Node) {
	if w.Kind != "" {
		l.Report(n, "a window has one kind", fmt.Sprintf("remove %s or calendar", w.Kind))
		return
	}
	w.Kind = Tumbling
	if n.Value == "day" {
		l.Report(n, "a day is no calendar period here", "write `tumbling: 1d`, which takes a zone too")
		return
	}
	w.setCalendar(clause.Calendar(l.choice(n, "calendar", []string{"week", "month", "quarter", "year"})))
}

func (w *Window) setCalendar(period clause.Calendar) {
	w.Calendar = period
	w.Size = calendarDays[period] * 24 * time.Hour
}

func (l *loader) checkWindow(w *Window, found map[string]*yaml.Node) {
	options := windowOptions[w.Kind]
	for name, at := range found {
		if windowOptions[WindowKind(name)] != nil || name == "calendar" || slices.Contains(options, name) {
			continue
		}
		fix := "remove it; this kind takes " + strings.Join(options, ", ")
		if w.Kind == Tumbling && name == "every" {
			fix = "use hopping for windows that overlap"
		}
		l.Report(at, fmt.Sprintf("a %s window has no %s", w.Kind, name), fix)
	}
	const day = 24 * time.Hour
	switch every := found["every"]; {
	case w.Kind == Tumbling:
		w.Every = w.Size
		if w.Size > 0 && w.Fill/w.Size > maxFilledWindows {
			fault := fmt.Sprintf("fill would follow a pane with more than %d empty ones", maxFilledWindows)
			l.Report(found["fill"], fault, "make fill shorter, or the windows longer")
		}
	case w.Kind == Sliding && w.Early > 0:
		l.warn(
			found["early"],
			"early adds no panes to a sliding window, whose panes are final as soon as they exist",
			"remove it",
		)
	case !w.OnGrid():
	case every == nil:
		l.Report(
			found[string(w.Kind)],
			fmt.Sprintf("a %s window needs every", w.Kind),
			fmt.Sprintf("write it like {%s: 10m, every: 1m}", w.Kind),
		)
	case w.overlaps(maxWindowsPerRecord):
		l.Report(
			every,
			fmt.Sprintf("each record would be in more than %d windows", maxWindowsPerRecord),
			"make every longer",
		)
	case w.Kind == Hopping && w.Zone != nil && w.Size > 0 && w.Every > 0 && (w.Size%day != 0 || w.Every%day != 0):
		l.Report(
			found["zone"],
			"a hopping window with a zone must be, and step by, whole days",
			"remove zone, and shift it with offset",
		)
	}
}

func (w *Window) overlaps(most time.Duration) bool {
	return w.OnGrid() && w.Every > 0 && w.Size > 0 && (w.Size-1)/w.Every >= most
}
