// Package testfile loads test files, runs them with no broker, and judges what an app wrote.
package testfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"gopkg.in/yaml.v3"

	"weir/app"
	"weir/internal/base/suggest"
	"weir/internal/data/jsonlines"
	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/lang/yamlfile"
	"weir/internal/service/local"
	"weir/topology"
)

const maxPartitions = 1024

// Suite is a test file.
type Suite struct {
	App   *app.App
	Cases []*Case
}

// Case is one test.
type Case struct {
	Name       string
	Partitions map[string]int // by input topic
	Inputs     []Input
	Flush      bool

	expect   map[string][]row.Value // by topic
	latestBy map[string][]string
	writers  map[string][]writer
	// Print, if set, is given each line that the app's code prints in a Run.
	Print func(line string)
}

// Input is a record, and where it goes.
type Input struct {
	Topic     string
	Partition int32
	row.Record
	Stamped bool // Timestamp is set; otherwise it is the time of the run
	Placed  bool // the record has named its Partition
	// These say that the record has given its bytes, which no schema is to encode.
	RawKey, RawValue bool

	keyFormat clause.KeyFormat
	forKafka  bool // it is sent, and not run in a test
}

type loader struct {
	*yamlfile.File
	app     *app.App
	sources map[string]*app.Source
	writers map[string][]writer
	outputs *suggest.Names // the topics that a test can expect rows in
}

// Load reads a test file. Its error lists every mistake, one to a line.
func Load(path string) (*Suite, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the test file: %w", err)
	}
	l := &loader{File: &yamlfile.File{Name: path}}
	root := l.Parse(data)
	if root == nil {
		return nil, l.Err()
	}
	var appNode, tests *yaml.Node
	l.Section(root, "a test file", yamlfile.Keys{
		"app":   func(n *yaml.Node) { appNode = n },
		"tests": func(n *yaml.Node) { tests = n },
	})
	if appNode == nil || tests == nil || len(yamlfile.Items(tests)) == 0 {
		l.Report(root, "a test file needs app and at least one of tests", "`weir test --help` has an example")
		return nil, l.Err()
	}
	if appNode.Kind != yaml.ScalarNode {
		l.app = app.Read(l.File, appNode)
	} else if l.app, err = app.Load(l.beside(appNode.Value)); err != nil {
		return nil, err
	}
	if err := l.Err(); err != nil {
		return nil, err
	}

	l.indexApp()
	suite := &Suite{App: l.app}
	for i, n := range yamlfile.Items(tests) {
		suite.Cases = append(suite.Cases, l.test(n, i+1))
	}
	return suite, l.Err()
}

func (l *loader) indexApp() {
	l.sources = map[string]*app.Source{}
	for _, s := range l.app.Sources {
		l.sources[s.Name] = s
	}
	l.writers = writersOf(l.app)
	var topics []string
	for _, t := range topology.NewPlan(l.app, nil).Topics {
		if t.Role != topology.Input && !t.HoldsState() {
			topics = append(topics, t.Name)
		}
	}
	l.outputs = suggest.NewNames(topics...)
}

func (l *loader) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(l.Name), path)
}

func (l *loader) test(body *yaml.Node, number int) *Case {
	c := &Case{
		Name: "test " + strconv.Itoa(number), Flush: true, Partitions: map[string]int{}, writers: l.writers,
		expect: map[string][]row.Value{l.app.LateTopic(): nil, l.app.DeadTopic(): nil}, latestBy: map[string][]string{},
	}
	var input *yaml.Node
	found := l.Section(body, "a test", yamlfile.Keys{
		"name":  func(n *yaml.Node) { c.Name = n.Value },
		"input": func(n *yaml.Node) { input = n },
		"flush": func(n *yaml.Node) {
			if flag := l.value(n); flag.Kind() == row.KindBool {
				c.Flush = flag.IsTrue()
			} else {
				l.Report(n, "flush cannot be "+n.Value, "use true or false")
			}
		},
		"partitions": func(n *yaml.Node) {
			l.bySource(n, "partitions", func(source *app.Source, count *yaml.Node) {
				topic := source.Topic
				c.Partitions[topic], _ = strconv.Atoi(count.Value)
				if c.Partitions[topic] < 1 || c.Partitions[topic] > maxPartitions {
					l.Report(
						count,
						"partitions cannot be "+count.Value,
						fmt.Sprintf("use a whole number from 1 to %d", maxPartitions),
					)
					delete(c.Partitions, topic)
				}
			})
		},
		"latest_by": func(n *yaml.Node) {
			l.byOutput(n, "latest_by", func(topic string, fields *yaml.Node) {
				for _, field := range yamlfile.Items(fields) {
					c.latestBy[topic] = append(c.latestBy[topic], field.Value)
				}
			})
		},
		"expect": func(n *yaml.Node) {
			l.byOutput(n, "expect", func(topic string, rows *yaml.Node) { c.expect[topic] = l.expectedRows(rows) })
		},
	})
	if found["expect"] == nil {
		l.Report(body, "the test expects nothing", "add expect, with [] for a topic that must stay empty")
	}
	if input != nil {
		l.bySource(input, "input", func(source *app.Source, records *yaml.Node) { l.input(c, source, records) })
	}
	c.Inputs = local.TablesFirst(l.app, c.Inputs, func(in Input) string { return in.Topic })
	for _, s := range l.app.Sources {
		for _, topic := range s.TopicsIn(c.Partitions) {
			c.Partitions[topic] = max(c.Partitions[topic], 1)
		}
	}
	return c
}

func (l *loader) bySource(n *yaml.Node, what string, read func(source *app.Source, value *yaml.Node)) {
	for _, e := range l.Entries(n, what) {
		if source := l.sources[e.Key.Value]; source != nil {
			read(source, e.Value)
			continue
		}
		_, err := l.app.Source(e.Key.Value)
		l.Report(e.Key, "bad "+what, err.Error())
	}
}

func (l *loader) byOutput(n *yaml.Node, what string, read func(topic string, value *yaml.Node)) {
	for _, e := range l.Entries(n, what) {
		if l.outputs.Has(e.Key.Value) {
			read(e.Key.Value, e.Value)
		} else {
			l.Report(e.Key, fmt.Sprintf("the app writes no topic %q", e.Key.Value), l.outputs.Fix(e.Key.Value))
		}
	}
}

func namesFile(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && !yamlfile.IsNull(n) }

// fileReader calls each with every record of a file.
type fileReader func(file io.Reader, each func(record []byte) error) error

// records gives each the JSON of every item of a list, or every record of the file that n names.
func (l *loader) records(n *yaml.Node, read fileReader, anyItem bool, each func(at *yaml.Node, text []byte)) {
	if !namesFile(n) {
		for _, item := range yamlfile.Items(n) {
			if item.Kind != yaml.MappingNode && !anyItem {
				l.Report(
					item,
					"a record or row must be a mapping",
					"write it like {id: 1}, or {_raw: 'text'} for other input",
				)
			} else {
				each(item, l.json(item))
			}
		}
		return
	}
	file, err := os.Open(l.beside(n.Value))
	if err != nil {
		l.Report(n, "cannot read "+n.Value+": "+err.Error(), "a path is relative to the test file")
		return
	}
	defer file.Close()
	err = read(file, func(text []byte) error {
		each(n, append([]byte{}, text...))
		return nil
	})
	if err != nil {
		l.Report(n, "cannot read "+n.Value, err.Error())
	}
}

func (l *loader) expectedRows(n *yaml.Node) []row.Value {
	var rows []row.Value
	l.records(n, jsonlines.Read, false, func(at *yaml.Node, text []byte) {
		if object, ok := asObject(text); ok {
			rows = append(rows, row.FromJSON(object))
		} else {
			l.Report(
				at,
				"an expected row is not a JSON object: "+row.Text(string(text)).Quote(),
				"write one object to a line",
			)
		}
	})
	return rows
}
