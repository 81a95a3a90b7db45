package starter

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"weir/app"
	"weir/internal/data/schema"
	"weir/internal/data/timestamp"
	"weir/internal/service/topicio"
	"weir/watermark"
)

const (
	countColumn  = "records"
	defaultDelay = 5 * time.Second
)

// draft is all that has been decided of the app.
type draft struct {
	Request
	*sample
	*survey
	clock          clock
	otherClocks    []clock
	disorder       *watermark.Disorder
	delay          time.Duration
	group, measure *field // either may be nil
}

func newDraft(r Request, s *sample) *draft {
	d := &draft{Request: r, sample: s, survey: s.survey(), clock: s.defaultClock(), delay: defaultDelay}
	if !s.source.Text {
		d.otherClocks = s.clocks(d.fields)
	}
	for _, c := range d.otherClocks {
		if c.layout == "" && c.kind == "number" {
			c.kind = "timestamp"
		}
	}
	// A changed row's own times are mostly old. The time of its change is the event's.
	if len(d.otherClocks) > 0 && !s.source.CDC {
		d.clock, d.otherClocks = d.otherClocks[0], d.otherClocks[1:]
		d.clock.kind = "timestamp"
	}
	d.disorder = s.disorder(d.clock)
	if len(s.rows) > 0 {
		d.delay = time.Duration(fittingDelay(d.disorder)) * time.Millisecond
	}
	if !s.source.Text {
		d.group, d.measure = d.survey.group(len(s.rows)), d.survey.measure(len(s.rows))
	}
	return d
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// appName is also that of the output topic. It has no dot, so that no other topic looks like one of the app's own.
func (d *draft) appName() string {
	const longest = 80
	return strings.ReplaceAll(d.Topic[:min(len(d.Topic), longest)], ".", "-") + "-summary"
}

func (d *draft) sourceName() string {
	const longest = 80
	return notInName.ReplaceAllString(d.Topic[:min(len(d.Topic), longest)], "_")
}

func (d *draft) appFile() ([]byte, error) {
	root := mapping()
	root.HeadComment = "A first app for the topic " + d.Topic + ". " + d.origin()
	put(root, "name", setting(d.appName()))
	if err := d.addConnection(root); err != nil {
		return nil, err
	}
	put(put(root, "sources", mapping()), d.sourceName(), d.sourceSection())
	name, stream := d.stream()
	put(put(root, "streams", mapping()), name, stream)
	return encode(root)
}

func (d *draft) origin() string {
	if len(d.rows) == 0 {
		return "That had no rows to go by, so add its fields and time."
	}
	return "It goes by a sample of " + topicio.Count(int64(len(d.rows)), "record") + "."
}

func (d *draft) sourceSection() *yaml.Node {
	s, section := d.source, mapping()
	put(section, "topic", setting(d.Topic))
	put(section, "format", setting(d.format()))
	if s.Encoding != nil && s.Encoding.Format == schema.JSON {
		put(put(section, "schema", flow(mapping())), "framed", plain("true"))
	}
	if s.CDC {
		put(section, "cdc", setting("debezium"))
	}
	if s.ValueAs != "" {
		put(section, "value_as", setting(s.ValueAs))
	}
	if s.CSV != nil {
		put(section, "delimiter", quoted(string(s.CSV.Delimiter)))
		put(section, "columns", settings(s.CSV.Columns...))
	}
	fields := mapping()
	for _, f := range d.fields {
		if f.isTop() {
			put(fields, f.name.Name, setting(f.kind))
		}
	}
	if len(fields.Content) > 0 && !d.isFull {
		put(section, "fields", fields)
	}
	put(section, "time", d.timeSection())
	return section
}

func (d *draft) format() string {
	switch s := d.source; {
	case s.Text:
		return "text"
	case s.CSV != nil:
		return "csv"
	case s.Encoding != nil:
		return string(s.Encoding.Format)
	}
	return "json"
}

func (d *draft) timeSection() *yaml.Node {
	section := mapping()
	if d.clock.field != nil {
		put(section, "from", setting(d.clock.expression()))
	}
	if d.clock.layout != "" {
		put(section, "layout", quoted(d.clock.layout))
	}
	put(section, "delay", setting(app.FormatDuration(d.delay))).LineComment = d.disorderInWords()
	return section
}

func (d *draft) disorderInWords() string {
	spell := func(ms int64) string {
		return app.FormatDuration(time.Duration(min(ms, lastLikely)) * time.Millisecond)
	}
	switch most := d.disorder.Within(1000); {
	case len(d.rows) == 0:
		return "how far out of order the records may be"
	case most == 0:
		return "the sample was in order"
	case most > d.delay.Milliseconds():
		return "it keeps 99.9% of the sample, which was out of order by up to " + spell(most)
	default:
		return "the sample was out of order by up to " + spell(most)
	}
}

// stream has windows that are not much shorter than the wait for them.
func (d *draft) stream() (name string, section *yaml.Node) {
	name, size := "per_minute", "1m"
	if d.delay > 10*time.Hour {
		name, size = "per_day", "1d"
	} else if d.delay > 10*time.Minute {
		name, size = "per_hour", "1h"
	}
	if name == d.sourceName() {
		name = "summary"
	}
	section = mapping()
	put(section, "from", setting(d.sourceName()))
	put(put(section, "window", flow(mapping())), "tumbling", setting(size))
	if d.group != nil {
		put(section, "group_by", settings(d.group.name.Name))
	}
	columns := put(section, "select", mapping())
	put(columns, countColumn, setting("count(*)"))
	if m := d.measure; m != nil && (d.group == nil || d.group.name.Name != "avg_"+m.name.Name) {
		put(columns, "avg_"+m.name.Name, setting("round(avg("+m.name.Name+"), 2)"))
	}
	put(section, "to", setting(d.appName()))
	return name, section
}

func (d *draft) findings() []string {
	format := d.format()
	if d.source.CDC {
		format += ", with Debezium's change events"
	}
	if len(d.rows) == 0 {
		return []string{fmt.Sprintf("The topic %s has no rows yet, so the app counts records of %s by their default "+
			"time. Run `weir init` again once it has some.", d.Topic, format)}
	}
	lines := []string{
		fmt.Sprintf("Sampled %s of %s", topicio.Count(int64(len(d.records)), "record"), d.Topic),
		"  format  " + format,
		"  time    " + d.clockInWords(),
		"  delay   " + app.FormatDuration(d.delay) + "; " + d.disorderInWords(),
	}
	note := func(holds bool, words string) {
		if holds {
			lines = append(lines, "  note    "+words)
		}
	}
	share := func(count int) string { return fmt.Sprint(count, " of the records") }
	timeless := len(d.rows) - len(d.clock.times)
	note(d.unread > 0, share(d.unread)+" do not fit the format, and will be dead")
	note(timeless > 0, share(timeless)+" have no usable time, and may be dead")
	note(d.hasHeader, "the columns are named after a header line in the topic, which the app takes for a record too")
	note(d.source.CSV != nil && !d.hasHeader, "the topic has no header line, so give the columns their names")
	note(d.isFull, "the records have too many names to list them under fields")
	note(d.clock.field != nil && d.clock.lacksZone(), "the times name no zone; unless they are UTC, add time.zone")
	return lines
}

func (d *draft) clockInWords() string {
	words := "Kafka's timestamp, as no field is surely a time"
	if d.source.CDC {
		words = "when the database made the change"
	} else if d.clock.field != nil {
		words = d.clock.expression()
	}
	var others []string
	for _, c := range d.otherClocks {
		others = append(others, c.expression())
	}
	if len(others) > 0 {
		words += "; time.from could also be " + strings.Join(others, " or ")
	}
	return words
}

func (c clock) lacksZone() bool {
	read := func(zone *time.Location) int64 {
		ms, _ := (&timestamp.Format{Layout: c.layout, Zone: zone}).Read(c.values[0].Value)
		return ms
	}
	return !strings.HasSuffix(c.layout, "GMT") && read(time.UTC) != read(time.FixedZone("", 3600))
}
