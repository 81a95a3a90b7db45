package sql

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// windowFunctions has the kind of each, and its arguments after the DESCRIPTOR. An offset may be left out.
var windowFunctions = map[string]struct {
	kind      string
	arguments []string
}{
	"tumble":   {tumbling, []string{"size", "offset"}},
	"hop":      {hopping, []string{"slide", "size", "offset"}},
	"cumulate": {cumulate, []string{"step", "size", "offset"}},
	"session":  {session, []string{"gap"}},
}

var calendars = map[int64]clause.Calendar{1: clause.Month, 3: clause.Quarter, 12: clause.Year}

func (p *planner) bindWindows(f *functionSyntax, with given) relation {
	var r relation
	if f.Query != nil {
		r = p.subquery(f.Query, with)
	} else {
		r = p.named(f.Table, with)
	}
	r.node = p.forEvents(r.node)
	in := scopeOf(r, "")
	n := above(windowsNode, r.node, f.Pos.Offset)
	n.window = p.windowOf(f)
	checkWindowed(&n)
	column := field(f.Time.text, f.Time.offset)
	if column.Name == timeFact && len(surely(in.tables, column, false)) == 0 {
		column.Kind = expr.Fact
	}
	if !p.timingOf(r.node, p.bareName(in, column)).isEventTime() {
		fail(f.Time.offset, "windows go by event time, and "+f.Time.text+" is not that",
			"write _time, or window_time for panes; to go by this field, name it in the source's time.from")
	}
	if len(f.Per) > 0 && n.window.Kind != session {
		fail(f.Per[0].offset, "only SESSION takes PARTITION BY", "remove it, and put these columns in GROUP BY")
	}
	for _, name := range f.Per {
		n.keys = append(n.keys, p.bareName(in, field(name.text, name.offset)))
	}
	r.node = p.make(n)
	r.heading = r.with(p.boundsOf(r.node))
	return r
}

// with adds columns, which take the place of any with their names.
func (h heading) with(added []column) (other heading) {
	isKept := func(c column) bool {
		return !slices.ContainsFunc(added, func(a column) bool { return a.name == c.name })
	}
	other.rests = slices.Clone(h.rests)
	for i, c := range h.columns {
		if isKept(c) {
			other.columns = append(other.columns, c)
			continue
		}
		for j, r := range h.rests {
			if r.at > i {
				other.rests[j].at--
			}
		}
	}
	other.columns = append(other.columns, added...)
	return other
}

func checkWindowed(n *node) {
	switch input := n.inputs[0]; {
	case !input.changing:
	case !input.revised:
		fail(n.offset, "a window takes events, and these rows can change at any time",
			"group by the period instead, as in GROUP BY date_trunc('hour', placed_at)")
	case n.window.Kind != tumbling:
		fail(n.offset, "only TUMBLE can roll up panes that are revised", "use that")
	}
}

func (p *planner) boundOf(n *node, bound role) *expr.Node {
	return p.refer(definition{role: bound, level: n.level}, n.offset)
}

func (p *planner) boundsOf(n *node) []column {
	end := p.boundOf(n, windowEnd)
	return []column{
		{name: "window_start", value: p.boundOf(n, windowStart), anyCase: true},
		{name: "window_end", value: end, anyCase: true},
		{name: "window_time", value: shifted(end, -1), anyCase: true},
	}
}

func (p *planner) windowOf(f *functionSyntax) *Window {
	function := windowFunctions[strings.ToLower(f.Name)]
	usage := fmt.Sprintf("write %s(TABLE t, DESCRIPTOR(_time), %s), each an INTERVAL", strings.ToUpper(f.Name),
		strings.Replace(strings.Join(function.arguments, ", "), ", offset", "[, offset]", 1))
	arguments := map[string]*expr.Node{}
	for i, argument := range f.Arguments {
		name := function.arguments[min(i, len(function.arguments)-1)]
		if argument.Name != nil {
			name = strings.ToLower(argument.Name.text)
		}
		if arguments[name] != nil || !slices.Contains(function.arguments, name) {
			fail(argument.Value.offset, f.Name+" cannot take this argument", usage)
		}
		arguments[name] = p.intervalOf(&argument.Value)
	}
	w := &Window{Kind: function.kind}
	for _, name := range function.arguments {
		switch value := arguments[name]; {
		case name == "offset":
		case value == nil:
			fail(f.Pos.Offset, f.Name+" lacks its "+name, usage)
		case w.Kind == tumbling && calendarOf(value) != "":
			w.Calendar = calendarOf(value)
		case name == "size" || name == "gap":
			w.Size = positiveLength(value)
		default:
			w.Every = positiveLength(value)
		}
	}
	if offset := arguments["offset"]; offset != nil {
		w.setOffset(offset)
	}
	return w
}

func (w *Window) setOffset(value *expr.Node) {
	w.Offset = lengthOf(value)
	switch period := w.period(); {
	case period > 0:
		w.Offset = (w.Offset%period + period) % period
	case w.Offset < 0:
		fail(
			value.Offset,
			"the offset of a month, quarter or year cannot be negative",
			"give it from the period's start",
		)
	}
}

// period is how far apart the starts of windows are.
func (w *Window) period() time.Duration {
	if w.Kind == hopping {
		return w.Every
	}
	return w.Size
}

func (p *planner) intervalOf(e *expression) *expr.Node {
	months, millis, mistake := expr.ConstantInterval(e.syntax)
	if mistake != nil {
		fail(e.offset, mistake.Message, mistake.Fix)
	}
	return at(call("interval", number(months), number(millis)), e.offset)
}

func calendarOf(interval *expr.Node) clause.Calendar {
	months, _ := wholeNumber(interval.Args[0])
	if millis, _ := wholeNumber(interval.Args[1]); millis != 0 {
		return ""
	}
	return calendars[months]
}

func lengthOf(interval *expr.Node) time.Duration {
	months, _ := wholeNumber(interval.Args[0])
	millis, _ := wholeNumber(interval.Args[1])
	if months != 0 {
		fail(interval.Offset, "months have no fixed length", "use days; only TUMBLE takes one month, quarter or year")
	}
	if millis > longest.Milliseconds() || millis < -longest.Milliseconds() {
		fail(interval.Offset, "the interval is longer than 100 years", "use a shorter one")
	}
	return time.Duration(millis) * time.Millisecond
}

func positiveLength(interval *expr.Node) time.Duration {
	length := lengthOf(interval)
	if length <= 0 {
		fail(interval.Offset, "the interval must be longer than 0", "use at least a millisecond")
	}
	return length
}

// length reads a duration of ksqlDB.
func (d *durationSyntax) length() time.Duration {
	months, millis, err := expr.ParseInterval(d.Amount + " " + d.Unit)
	if err != nil {
		fail(d.Pos.Offset, err.Error(), "write it like 30 SECONDS")
	}
	return lengthOf(at(call("interval", number(months), number(millis)), d.Pos.Offset))
}

func (d *durationSyntax) positiveLength() time.Duration {
	return positiveLength(at(call("interval", number(0), number(d.length().Milliseconds())), d.Pos.Offset))
}

// earlyEvery is how often EMIT CHANGES publishes the open panes.
const earlyEvery = time.Second

// bindKsqlWindow returns the bounds, by which such a query is grouped beside its GROUP BY.
func (p *planner) bindKsqlWindow(in *scope, s *selectSyntax, emit *emitSyntax) (keys []*expr.Node) {
	syntax := s.Window
	if syntax == nil {
		return nil
	}
	n := above(windowsNode, p.forEvents(in.node), syntax.Pos.Offset)
	switch {
	case syntax.Size != nil:
		n.window = &Window{Kind: tumbling, Size: syntax.Size.positiveLength()}
	case syntax.Hopping != nil:
		n.window = &Window{Kind: hopping, Size: syntax.Hopping.positiveLength(), Every: syntax.Advance.positiveLength()}
	default:
		n.window = &Window{Kind: session, Size: syntax.Gap.positiveLength()}
		n.perGroup = true
	}
	if emit != nil && emit.Changes {
		n.window.Early = earlyEvery
	}
	checkWindowed(&n)
	in.node = p.make(n)
	bounds := p.boundsOf(in.node)
	for _, bound := range bounds {
		bound.hidden = true
		in.shared = append(in.shared, bound)
		bound.name = strings.ReplaceAll(bound.name, "_", "")
		in.shared = append(in.shared, bound)
	}
	return []*expr.Node{bounds[0].value, bounds[1].value}
}
