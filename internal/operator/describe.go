package operator

import (
	"strconv"
	"strings"

	"weir/app"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
	"weir/internal/lang/graph"
)

// Describe begins the description of a step, and goes on with what it does.
func Describe(n *graph.Node, does ...string) string {
	from := n.Name + ": from " + strings.Join(graph.Names(n.AllInputs()), " and ")
	return strings.Join(append([]string{from}, does...), ", ")
}

// DescribeStream is Describe for the step that has its stream's name, and so its where, late policy and select.
func DescribeStream(n *graph.Node, does ...string) string {
	s := n.Stream
	if s.Where != nil {
		does = append([]string{"filter"}, does...)
	}
	if s.Late.Do != app.Route {
		does = append(does, "late "+s.Late.Do.String())
	}
	return "stream " + Describe(n, append(does, DescribeOutput(n)...)...)
}

// DescribeOutput names the columns and the topic of a stream's last step.
func DescribeOutput(n *graph.Node) (parts []string) {
	columns := n.Columns
	if n.Sink() != nil { // its records may also have a revision and a kind
		columns = n.Stream.Columns()
	}
	if n.Last && len(columns) > 0 {
		parts = append(parts, "columns ("+strings.Join(columns, ", ")+")")
	}
	if n.Sink() != nil {
		for _, to := range n.Stream.Sinks() {
			parts = append(parts, "to "+to.Topic+InBrackets(DescribeSink(to)))
		}
	}
	return parts
}

// InBrackets returns details to follow a name. It is empty if there are none.
func InBrackets(details []string) string {
	if len(details) == 0 {
		return ""
	}
	return " (" + strings.Join(details, ", ") + ")"
}

// DescribeSink says how an entry of `to` differs from plain JSON for every row. It quotes no expression.
func DescribeSink(to *app.Sink) (parts []string) {
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	add(to.When != nil, "when its condition holds")
	add(to.Otherwise, "otherwise")
	parts = append(parts, describeFormats(to.Encoding, to.Text, to.CSV, to.KeyFormat)...)
	add(to.CDC, "change events")
	add(to.Compact, "compacted")
	add(to.KeepHeaders, "keeps headers")
	for _, h := range to.Headers {
		parts = append(parts, "header "+h.Name)
	}
	add(to.Timestamp != nil, "own timestamp")
	return parts
}

// DescribeFormat says how the records of a source or table differ from JSON objects under text keys.
func DescribeFormat(s *app.Source) (parts []string) {
	if s.Debezium {
		parts = append(parts, "Debezium's changes")
	}
	parts = append(parts, describeFormats(s.Encoding, s.Text, s.CSV, s.KeyFormat)...)
	if s.ValueAs != "" {
		parts = append(parts, "value as "+s.ValueAs)
	}
	return parts
}

func describeFormats(e *schema.Encoding, isText bool, csv *clause.CSV, key clause.KeyFormat) (parts []string) {
	switch {
	case isText:
		parts = append(parts, "text")
	case csv != nil:
		parts = append(parts, "csv")
	case e != nil && e.Format != schema.JSON:
		parts = append(parts, string(e.Format))
	}
	if key.Kind != "" {
		parts = append(parts, string(key.Kind)+" keys")
	}
	return parts
}

// DescribeRowByRow puts a stream's over, match or process into words. It quotes no expression.
func DescribeRowByRow(s *app.Stream) (parts []string) {
	switch spec := s.RowByRow; {
	case spec == nil:
	case spec.Match != nil:
		parts = []string{"match " + spec.Match.Pattern.String() + " within " + app.FormatDuration(spec.Match.Within)}
	case spec.Process != nil:
		parts = []string{"process by " + strings.TrimSuffix(spec.Process.OnRow+" and "+spec.Process.OnTimer, " and ")}
	default:
		parts = []string{"over " + DescribeFrame(spec.Over)}
		if spec.Over.AtOnce {
			parts = append(parts, "answered at once")
		}
		if spec.Over.Expire > 0 {
			parts = append(parts, "expire "+app.FormatDuration(spec.Over.Expire))
		}
	}
	return parts
}

// DescribeFrame is part of the stored format.
func DescribeFrame(spec *clause.Over) string {
	switch {
	case spec.Last > 0:
		return "the last " + app.FormatDuration(spec.Last)
	case spec.Forever:
		return "all rows up to its time"
	case spec.Rows > 0:
		return "the last " + strconv.Itoa(spec.Rows) + " rows"
	}
	return "all rows so far"
}
