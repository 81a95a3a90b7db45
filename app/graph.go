package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/internal/base/suggest"
	"weir/internal/lang/sql"
)

// maxPaths bounds the ways by which rows can reach a stream, each of which is compiled.
const maxPaths = 1000

// graph checks how sources and streams are connected.
type graph struct {
	*loader
	byName   map[string]*draft
	shapes   map[string]shape
	natures  map[string]nature
	paths    map[string]int
	read     map[string]bool
	visiting map[string]bool
	broken   map[string]bool                // the queries that have no plan
	times    map[string]map[string]sql.Time // see timesOf

	declared *suggest.Names
	tables   map[string]*Source
	readers  map[string][]*Source // by topic; a pattern never matches an output
	// writers has the streams that checkSink has seen, by topic and then by the partitions that they ask for.
	writers map[string]map[int][]*sinkDraft
}

// connect checks the graph, and lists the streams in the app, each after its inputs.
func (l *loader) connect() {
	g := graph{
		loader: l, byName: map[string]*draft{}, shapes: map[string]shape{}, natures: map[string]nature{},
		paths: map[string]int{}, read: map[string]bool{}, visiting: map[string]bool{},
		broken: map[string]bool{}, times: map[string]map[string]sql.Time{},
		declared: suggest.NewNames(slices.Collect(maps.Keys(l.names))...),
		tables:   map[string]*Source{}, readers: map[string][]*Source{}, writers: map[string]map[int][]*sinkDraft{},
	}
	for _, s := range l.app.Sources {
		g.shapes[s.Name] = shapeOf(s)
		g.natures[s.Name] = natureOf(s)
		g.paths[s.Name] = 1
		for _, topic := range s.TopicsIn(nil) {
			g.readers[topic] = append(g.readers[topic], s)
		}
		if s.Table != nil {
			g.tables[s.Name] = s
		}
	}
	for _, d := range l.drafts {
		g.byName[d.Name] = d
		for _, name := range d.From {
			g.read[name] = true
		}
		if d.Join != nil {
			g.read[d.Join.With] = true
		}
		for _, input := range d.query.inputs() {
			g.read[input.Name] = true
		}
	}
	for _, d := range l.drafts {
		g.visit(d)
	}
	for _, d := range l.drafts {
		for _, to := range d.sinks {
			g.checkSink(to)
		}
		g.checkRoutes(d)
		if d.keys["to"] == nil && !g.read[d.Name] && l.shownText == nil && !l.badQuery {
			l.Report(
				l.names[d.Name],
				"nothing reads the stream "+d.Name,
				"add `to: topic`, or name it in another stream's from",
			)
		}
	}
	if l.app.Consistent > 0 && !slices.ContainsFunc(l.drafts, func(d *draft) bool { return d.flow.Changes }) {
		l.warn(l.consistentAt, "consistent has no effect, as every stream gives events", "remove it")
	}
	for _, s := range l.app.Sources {
		s.NeedsChange = s.CDC && l.usesChange
		if !g.read[s.Name] && l.shownText == nil {
			l.warn(l.names[s.Name], "no stream reads "+s.Name, "name it in a from or a join, or remove it")
		}
	}
}

func (g *graph) visit(d *draft) {
	if _, done := g.shapes[d.Name]; done {
		return
	}
	g.visiting[d.Name] = true
	if d.query != nil && !g.expandQuery(d) {
		g.visiting[d.Name] = false
		g.shapes[d.Name] = openShape()
		g.broken[d.Name] = true
		return
	}
	var inputs []shape
	listed := map[string]bool{}
	paths := 0
	for i, name := range d.From {
		if listed[name] {
			g.Report(d.from[i], name+" is listed twice, so its rows would count twice", "remove one")
		}
		listed[name] = true
		inputs = append(inputs, g.visitInput(d, name, d.from[i]))
		paths += g.paths[name]
	}
	in := unionOf(inputs)
	for _, root := range d.expressions() {
		g.findChange(root, in)
	}
	d.View = g.viewedTable(d)
	if d.Dedup != nil {
		for _, key := range d.Dedup.By {
			g.checkFields(key, key, in)
		}
	}
	if d.Unnest != nil {
		in = g.checkUnnest(d.Unnest, in)
	}
	if d.Join != nil {
		left, right := in, openShape()
		if d.Join.With != "" {
			right = g.visitInput(d, d.Join.With, d.with)
		}
		g.checkJoin(d, left, right)
		in = shape{join: d.Join, left: &left, right: &right, captured: left.captured}
	}
	if paths > maxPaths {
		g.Report(
			d.keys["from"],
			fmt.Sprintf("rows reach this stream by more than %d paths", maxPaths),
			"use fewer unions of unions",
		)
	}
	g.checkFlow(d)
	g.checkColumnNames(d)
	if d.Grouped() || d.RowByRow != nil || paths > maxPaths {
		paths = 1
	}
	g.visiting[d.Name], g.paths[d.Name], g.shapes[d.Name] = false, paths, g.checkNames(d, in)
	g.app.Streams = append(g.app.Streams, d.Stream)
}

// visitInput checks that d can read name, and returns the shape of its rows.
func (g *graph) visitInput(d *draft, name string, at *yaml.Node) shape {
	switch {
	case g.names[name] == nil && strings.Contains(name, ","):
		g.Report(at, fmt.Sprintf("there is no source or stream %q", name), "write a union as a list: ["+name+"]")
	case g.names[name] == nil:
		g.Report(at, fmt.Sprintf("there is no source or stream %q", name), g.declared.FixWithout(name, d.Name))
	case g.visiting[name]:
		g.Report(at, fmt.Sprintf("reading %s makes a loop", name), "a stream cannot read itself, even through others")
	case g.byName[name] != nil:
		g.visit(g.byName[name])
		g.checkReadable(at, g.byName[name])
	}
	if input, known := g.shapes[name]; known {
		return input
	}
	return openShape()
}

// checkReadable warns of a stream that can hold up those that read it.
func (g *graph) checkReadable(at *yaml.Node, input *draft) {
	if input.Window != nil && input.Window.Kind == Count && !input.Revised() {
		g.warn(
			at,
			"an unfinished run of "+input.Name+" holds back the windows that read it, "+
				"until more records or a flush end that run",
			"use a window of time if groups can go quiet",
		)
	}
}

func (g *graph) checkSink(to *sinkDraft) {
	if to.Topic == "" {
		return
	}
	if g.app.owns(to.Topic) {
		g.Report(to.topic, "Weir uses the topic "+to.Topic+" itself", "choose another name")
	}
	for _, s := range g.readers[to.Topic] {
		g.Report(
			to.topic,
			fmt.Sprintf("the source %s reads the topic %s, so the app would feed itself", s.Name, to.Topic),
			"write to another topic; to read this stream, name it in from",
		)
	}
	if to.Partitions != 0 {
		g.checkPartitions(to)
	}
}

// checkPartitions reports each earlier stream that gives the topic another number of partitions.
func (g *graph) checkPartitions(to *sinkDraft) {
	if g.writers[to.Topic] == nil {
		g.writers[to.Topic] = map[int][]*sinkDraft{}
	}
	writers := g.writers[to.Topic]
	for partitions, others := range writers {
		if partitions == to.Partitions {
			continue
		}
		for _, other := range others {
			message := fmt.Sprintf("the stream %s gives this topic %d partitions", other.stream, partitions)
			g.Report(to.topic, message, "make them agree")
		}
	}
	writers[to.Partitions] = append(writers[to.Partitions], to)
}
