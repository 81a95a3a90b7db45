// Package query answers the queries of `weir sql`.
package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/textfile"
	"weir/internal/lang/sql"
	"weir/internal/lang/yamlfile"
	"weir/topology"
)

// Catalog says what the names in a query stand for.
type Catalog struct {
	// App is the path of a valid app file, whose sources, tables and streams may be read; or empty.
	App string
	// Files has the paths of the files of each input.
	Files map[string][]string
	// Topics says that any other name is a topic of JSON.
	Topics bool

	// These are for the inputs that no app declares. Times has the field with the event time, and under "" that of all.
	Times map[string]string
	Delay string // empty if the input ends, so that no record need be late
}

// never is the longest duration of an app file.
const never = "36500d"

// Load returns an app of a query and all that it reads. Only the query has an output, which is its last stream's.
func (c Catalog) Load(query string) (*app.App, error) {
	file := &yamlfile.File{Name: cmp.Or(c.App, "query")}
	data := []byte("name: query")
	if c.App != "" {
		var err error
		if data, err = os.ReadFile(c.App); err != nil {
			return nil, fmt.Errorf("cannot read the app file: %w", err)
		}
	}
	root := file.Parse(data)
	if root == nil {
		return nil, file.Err()
	}
	text := file.Append("query", query)
	parsed, mistake := sql.Parse(query)
	if mistake != nil {
		file.Report(file.Within(text, mistake.Offset), mistake.Message, mistake.Fix)
		return nil, file.Err()
	}
	d := newDocument(file, root, text)
	for _, input := range parsed.Inputs() {
		if err := c.declare(d, input, parsed); err != nil {
			return nil, err
		}
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	name := "result"
	for d.declares(name) {
		name += "_"
	}
	d.sections["streams"][name] = mapping(entries{"sql": text, "to": scalar("weir.sql.result")})
	d.places[name] = text
	a := app.ReadShown(file, d.root(), text)
	if file.Err() == nil {
		c.checkTimes(d, a)
	}
	return a, file.Err()
}

// checkTimes refuses to take the moment at which a file is read for the time of its events.
func (c Catalog) checkTimes(d *document, a *app.App) {
	plan := topology.NewPlan(a, nil)
	for _, s := range a.Sources {
		if at := d.places[s.Name]; at != nil && len(c.Files[s.Name]) > 0 && s.TimeFrom == nil &&
			len(plan.MergedWith(s)) > 0 {
			d.Report(at, "the query goes by event time, and a file has no timestamps",
				fmt.Sprintf("name the field that has the time: --time %s=FIELD", s.Name))
		}
	}
}

// declare makes a source of a file or a topic.
func (c Catalog) declare(d *document, input sql.Reference, query *sql.Query) error {
	paths := c.Files[input.Name]
	at := d.Within(d.text, input.Offset)
	switch {
	case d.declares(input.Name), c.App != "" && len(paths) == 0:
		return nil
	case len(paths) == 0 && !c.Topics:
		fix := fmt.Sprintf("add --input %s=FILE, or --brokers to read the topic", input.Name)
		d.Report(at, fmt.Sprintf("there is no input %q", input.Name), fix)
		return nil
	}
	time := entries{"delay": scalar(cmp.Or(c.Delay, never)), "max_ahead": scalar(never), "idle": scalar("2s")}
	if c.Delay != "" {
		delete(time, "max_ahead")
	}
	if field := cmp.Or(c.Times[input.Name], c.Times[""], describedTime(query, input.Name)); field != "" {
		time["from"] = scalar(`"` + strings.ReplaceAll(field, `"`, `""`) + `"`)
	}
	keys := entries{"time": mapping(time)}
	if len(paths) > 0 { // whose name need not be one that a topic can have
		keys["topic"] = scalar(fmt.Sprint("file-", len(d.sections["sources"])+1))
		if err := addFormat(keys, paths[0]); err != nil {
			return fmt.Errorf("%s: %w", paths[0], err)
		}
	}
	d.sections["sources"][input.Name] = mapping(keys)
	d.places[input.Name] = at
	return nil
}

// describedTime returns the field by which the query puts an input into windows, or "".
func describedTime(query *sql.Query, name string) string {
	for _, input := range query.Inputs() {
		if input.Name == name && input.Time != "" && input.Time != "_time" {
			return input.Time
		}
	}
	return ""
}

var delimiters = map[string]rune{".csv": ',', ".tsv": '\t'}

// addFormat takes the columns of a CSV file from its header.
func addFormat(keys entries, path string) error {
	delimiter, isCSV := delimiters[strings.ToLower(filepath.Ext(path))]
	if !isCSV {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	header := ""
	errFound := errors.New("found")
	err = textfile.ReadLines(file, func(line []byte) error {
		header = string(line)
		return errFound
	})
	if err != nil && !errors.Is(err, errFound) {
		return err
	}
	const mostColumns = 10_000
	cells, err := codec.SplitCSV(nil, header, delimiter, mostColumns)
	columns := &yaml.Node{Kind: yaml.SequenceNode}
	names := map[string]bool{}
	for _, cell := range cells {
		name := strings.TrimSpace(cell.Text)
		columns.Content = append(columns.Content, scalar(name))
		names[name] = true
	}
	if err != nil || names[""] || len(names) < len(cells) || len(cells) == 1 && strings.ContainsAny(header, ";,\t|") {
		return fmt.Errorf("its first line must name each column once, with %q between them; "+
			"for another layout, declare the source in an app file and give that with --app", delimiter)
	}
	maps.Copy(keys, entries{"format": scalar("csv"), "columns": columns, "delimiter": scalar(string(delimiter))})
	return nil
}

type entries map[string]*yaml.Node

// document is an app file that is being changed into that of one query.
type document struct {
	*yamlfile.File
	text     *yaml.Node
	settings entries
	sections map[string]entries
	places   entries // of the declarations that the query has caused
}

func newDocument(file *yamlfile.File, root, text *yaml.Node) *document {
	d := &document{File: file, text: text, sections: map[string]entries{}, places: entries{}}
	d.settings = d.entriesOf(root)
	delete(d.settings, "consistent") // it changes no final result, and would hold back the others
	for _, section := range []string{"sources", "tables", "streams"} {
		d.sections[section] = d.entriesOf(d.settings[section])
	}
	for name, stream := range d.sections["streams"] {
		keys := d.entriesOf(stream)
		delete(keys, "to")
		d.sections["streams"][name] = mapping(keys)
	}
	return d
}

func (d *document) entriesOf(n *yaml.Node) entries {
	found := entries{}
	if n != nil {
		for _, e := range d.Entries(n, "") {
			found[e.Key.Value] = e.Value
		}
	}
	return found
}

func (d *document) declares(name string) bool {
	return d.sections["sources"][name] != nil || d.sections["tables"][name] != nil || d.sections["streams"][name] != nil
}

func (d *document) root() *yaml.Node {
	for name, declared := range d.sections {
		if len(declared) == 0 {
			continue
		}
		section := mapping(declared)
		for i := 0; i < len(section.Content); i += 2 {
			if at := d.places[section.Content[i].Value]; at != nil {
				placeAt(at, section.Content[i], section.Content[i+1])
			}
		}
		d.settings[name] = section
	}
	return mapping(d.settings)
}

// placeAt makes the mistakes in some nodes point at a place in the query.
func placeAt(at *yaml.Node, nodes ...*yaml.Node) {
	for _, n := range nodes {
		n.Line, n.Column = at.Line, at.Column
		placeAt(at, n.Content...)
	}
}

func mapping(keys entries) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, keys[key])
	}
	return n
}

// scalar keeps a text from being read as a variable.
func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ReplaceAll(text, "${", "$${")}
}
