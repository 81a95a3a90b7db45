package app

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"gopkg.in/yaml.v3"

	"weir/internal/base/suggest"
	"weir/internal/data/timestamp"
	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

// The readers here report a bad value and return a zero one, so that loading goes on.

var (
	variable      = regexp.MustCompile(`\$?\$\{([^}]*)(\}?)`)
	variableName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	topicName     = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]*$`)
	brokerAddress = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$`)
	durationPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?)(ms|s|m|h|d) ?`)
)

// text returns a scalar with its variables filled in.
func (l *loader) text(n *yaml.Node, what string) (string, bool) {
	text, ok := l.expand(n, what)
	text = strings.TrimSpace(text)
	if ok && text == "" {
		l.lacking(n).Report(n, what+" is empty", "give it a value, or remove it")
		return "", false
	}
	return text, ok
}

// lacking returns where to report that the environment gives n no value.
func (l *loader) lacking(n *yaml.Node) *yamlfile.File {
	if l.unset != nil && strings.Contains(n.Value, "${") {
		return l.unset
	}
	return l.File
}

// expand is text with the white space kept.
func (l *loader) expand(n *yaml.Node, what string) (string, bool) {
	if n.Kind != yaml.ScalarNode {
		l.Report(n, what+" must be a single value", "remove the list or mapping, or put the value in quotes")
		return "", false
	}
	if n == l.shownText { // a shell has had its turn at that
		return n.Value, true
	}
	ok := true
	text := variable.ReplaceAllStringFunc(n.Value, func(use string) string {
		if strings.HasPrefix(use, "$$") {
			return use[1:]
		}
		parts := variable.FindStringSubmatch(use)
		name, fallback, hasFallback := strings.Cut(parts[1], ":-")
		value, set := os.LookupEnv(name)
		switch {
		case parts[2] == "" || !variableName.MatchString(name):
			ok = false
			l.Report(
				n,
				use+" is not a variable",
				"write ${NAME} or ${NAME:-default}, or $${ for the characters themselves",
			)
		case value == "" && hasFallback:
			return fallback
		case !set:
			ok = false
			l.lacking(n).
				Report(n, "the environment variable "+name+" is not set", "set it, or write ${"+name+":-default}")
		}
		return value
	})
	return text, ok
}

// choice reads one of the supported words.
func (l *loader) choice(n *yaml.Node, what string, supported []string) string {
	text, ok := l.text(n, what)
	switch {
	case !ok:
	case slices.Contains(supported, text):
		return text
	default:
		l.Report(n, fmt.Sprintf("%s cannot be %q", what, text), suggest.Fix(text, supported))
	}
	return ""
}

func (l *loader) kafkaName(n *yaml.Node, what string, longest int) string {
	text, ok := l.text(n, what)
	if ok && (!topicName.MatchString(text) || len(text) > longest) {
		l.Report(n, fmt.Sprintf("%q cannot be used in a Kafka topic's name", text),
			fmt.Sprintf("use at most %d ASCII letters, digits, dots, dashes and underscores", longest))
	}
	return text
}

func (l *loader) count(n *yaml.Node, what string, most int) int {
	text, ok := l.text(n, what)
	count, err := strconv.Atoi(text)
	if ok && (err != nil || count < 1 || count > most) {
		l.Report(n, fmt.Sprintf("%s cannot be %s", what, text), fmt.Sprintf("use a whole number from 1 to %d", most))
		return 0
	}
	return count
}

func (l *loader) size(n *yaml.Node, what string) int64 {
	text, ok := l.text(n, what)
	size, err := humanize.ParseBytes(text)
	switch {
	case !ok:
	case err != nil || size > math.MaxInt64:
		l.Report(n, fmt.Sprintf("%q is not a size", text), "write it like 256MiB or 2GiB")
	case size < smallestSize:
		l.Report(
			n,
			fmt.Sprintf("%s is %d bytes, which is less than one page", what, size),
			"give it a unit, as in 256MiB or 2GiB",
		)
	}
	return int64(size)
}

const smallestSize = 4 << 10

const longestDuration = 36500 * 24 * time.Hour

// duration returns -1 for a bad value.
func (l *loader) duration(n *yaml.Node, what string) time.Duration {
	text, ok := l.text(n, what)
	if !ok {
		return -1
	}
	d, ok := parseDuration(text)
	if !ok {
		l.Report(
			n,
			fmt.Sprintf("%q is not a duration", text),
			"write whole milliseconds up to 100 years, like 250ms, 30s, 5m, 1h30m or 7d",
		)
		return -1
	}
	return d
}

func (l *loader) positiveDuration(n *yaml.Node, what string) time.Duration {
	d := l.duration(n, what)
	if d == 0 {
		l.Report(n, what+" cannot be 0", "use at least 1ms")
	}
	return d
}

func parseDuration(text string) (total time.Duration, ok bool) {
	for rest := text; rest != "" && text != "0"; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, false
		}
		unit, times := part[2], time.Duration(1)
		if unit == "d" {
			unit, times = "h", 24
		}
		d, err := time.ParseDuration(part[1] + unit)
		if err != nil || d > (longestDuration-total)/times {
			return 0, false
		}
		total, rest = total+d*times, rest[len(part[0]):]
	}
	return total, total%time.Millisecond == 0
}

// FormatDuration spells a duration as an app file does.
func FormatDuration(d time.Duration) string {
	if d < time.Millisecond {
		return "0s"
	}
	var text strings.Builder
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}} {
		if d >= unit.size {
			fmt.Fprint(&text, int64(d/unit.size), unit.name)
			d %= unit.size
		}
	}
	return text.String()
}

// expression returns nil for a bad one.
func (l *loader) expression(n *yaml.Node, what string) *expr.Node {
	text, ok := l.text(n, what)
	if !ok {
		return nil
	}
	parsed, errs := l.scope.Parse(text)
	return l.parsed(n, parsed, errs)
}

// column reads a field, or `expression as name`. Its Expr is nil if it is bad.
func (l *loader) column(n *yaml.Node, what string) Column {
	text, ok := l.text(n, what)
	if !ok {
		return Column{}
	}
	parsed, name, errs := l.scope.ParseNamed(text)
	if l.parsed(n, parsed, errs) == nil {
		return Column{}
	}
	if name == "" {
		if parsed.Kind != expr.Field && parsed.Kind != expr.Member && parsed.Kind != expr.Fact {
			l.Report(n, fmt.Sprintf("`%s` needs a column name", text), fmt.Sprintf("write `%s as name`", text))
			return Column{}
		}
		name = parsed.Name
	}
	return Column{Name: name, Expr: parsed}
}

func (l *loader) parsed(n *yaml.Node, parsed *expr.Node, errs []*expr.Error) *expr.Node {
	for _, e := range errs {
		if !l.badCode || !strings.HasPrefix(e.Message, "unknown function") {
			l.Report(l.within(n, e.Offset), e.Message, e.Fix)
		}
	}
	if parsed != nil {
		l.written[parsed] = n
	}
	return parsed
}

// reportIn records a mistake at a part of the expression root.
func (l *loader) reportIn(root, part *expr.Node, message, fix string) {
	l.Report(l.within(l.written[root], part.Offset), message, fix)
}

// within returns the position of a byte of what text gave for a scalar.
func (l *loader) within(n *yaml.Node, offset int) *yaml.Node {
	offset += len(n.Value) - len(strings.TrimLeftFunc(n.Value, unicode.IsSpace))
	if !strings.Contains(n.Value, "${") || n == l.shownText {
		return l.Within(n, offset)
	}
	unreported := loader{File: &yamlfile.File{}}
	for _, use := range variable.FindAllStringIndex(n.Value, -1) {
		if offset <= use[0] {
			break
		}
		value, _ := unreported.expand(&yaml.Node{Kind: yaml.ScalarNode, Value: n.Value[use[0]:use[1]]}, "")
		if offset < use[0]+len(value) {
			return l.Within(n, use[0])
		}
		offset += use[1] - use[0] - len(value)
	}
	return l.Within(n, offset)
}

// rowExpression reads an expression over single rows.
func (l *loader) rowExpression(n *yaml.Node, what string) *expr.Node {
	root := l.expression(n, what)
	l.forbidAggregates(root, "an aggregate cannot stand in "+what, "move it to select or having")
	return root
}

func (l *loader) forbidAggregates(root *expr.Node, message, fix string) {
	root.Walk(func(n *expr.Node) bool {
		if n.Kind == expr.Aggregate {
			l.reportIn(root, n, message, fix)
		}
		return true
	})
}

// items is yamlfile.Items for a list that must not be empty.
func (l *loader) items(n *yaml.Node, what string) []*yaml.Node {
	items := yamlfile.Items(n)
	if len(items) == 0 {
		l.Report(n, what+" is empty", "give it a value, or remove it")
	}
	return items
}

// require reports each of the keys that a mapping lacks.
func (l *loader) require(body *yaml.Node, found map[string]*yaml.Node, what, example string, keys ...string) {
	if body.Kind != yaml.MappingNode && !yamlfile.IsNull(body) || len(found) < len(body.Content)/2 {
		return // reported already, and likely the same mistake
	}
	for _, key := range keys {
		if found[key] == nil {
			l.Report(body, what+" has no "+key, "write it like "+example)
		}
	}
}

func (l *loader) flag(n *yaml.Node, what string) bool {
	text, ok := l.text(n, what)
	set := strings.EqualFold(text, "true")
	if ok && !set && !strings.EqualFold(text, "false") {
		l.Report(n, fmt.Sprintf("%s cannot be %q", what, text), "use true or false")
	}
	return set
}

func (l *loader) zone(n *yaml.Node) *time.Location {
	text, ok := l.text(n, "zone")
	zone, err := timestamp.LoadZone(text)
	if ok && err != nil {
		l.Report(n, err.Error(), "use a name like Europe/Berlin, or an offset like +05:30")
	}
	return zone
}
