package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

// Limits of an app file.
const (
	maxPartitions     = 4096
	maxCommitInterval = 5 * time.Minute // a transaction must fit the broker's 15 minutes
	maxNameLength     = 100             // two names and a word must fit Kafka's 249
	shortestTakeover  = 200 * time.Millisecond
	maxTopicLength    = 249
)

// Load reads an app file. Its error lists every mistake, one to a line.
func Load(path string) (*App, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the app file: %w", err)
	}
	return Parse(path, data)
}

// Parse is Load for a file that has been read. It takes ${VAR} from the environment.
func Parse(name string, data []byte) (*App, error) {
	file := &yamlfile.File{Name: name}
	root := file.Parse(data)
	if root == nil {
		return nil, file.Err()
	}
	a := Read(file, root)
	if err := file.Err(); err != nil {
		return nil, err
	}
	return a, nil
}

// Read reads an app that stands inside another document. It is valid only if file has no mistakes afterwards.
func Read(file *yamlfile.File, root *yaml.Node) *App { return newLoader(file).read(root) }

func newLoader(file *yamlfile.File) *loader {
	return &loader{
		File: file,
		app: &App{
			Brokers:        []string{"localhost:9092"},
			CommitInterval: 100 * time.Millisecond,
			outputs:        map[string]bool{},
		},
		names:   map[string]*yaml.Node{},
		written: map[*expr.Node]*yaml.Node{},
		guessed: map[string]bool{},
		unsure:  map[placeIn]bool{},
	}
}

func (l *loader) read(root *yaml.Node) *App {
	l.top(root)
	l.app.Compression = cmp.Or(l.app.Compression, defaultCompression)
	l.app.ClientID = cmp.Or(l.app.ClientID, "weir-"+l.app.Name)
	l.completeEncodings()
	l.connect()
	l.keepPositions()
	if l.Err() == nil {
		l.app.Meaning = l.meaningOf(root) + l.encodingsMeaning() + l.functionsMeaning()
	}
	return l.app
}

type loader struct {
	*yamlfile.File
	app          *App
	drafts       []*draft
	formats      []*encodingDraft
	names        map[string]*yaml.Node     // where each source and stream is declared
	written      map[*expr.Node]*yaml.Node // where each expression stands
	guessed      map[string]bool           // see isNewGuess
	unsure       map[placeIn]bool          // the names of queries that any of several inputs may have
	shownText    *yaml.Node                // the query whose result a person is shown, or nil
	usesChange   bool
	consistentAt *yaml.Node
	scope        expr.Scope     // of the expression being read
	badQuery     bool           // so it is not known which streams are read
	badCode      bool           // so no name of a function is known to be wrong
	unset        *yamlfile.File // takes the variables that are not set, inside whenConnecting
}

func (l *loader) warn(at *yaml.Node, message, fix string) {
	l.app.Warnings = append(l.app.Warnings, l.Problem(at, message, fix).String())
}

func (l *loader) top(root *yaml.Node) {
	a := l.app
	l.readFirst(root, yamlfile.Keys{"consistent": l.consistent, "functions": l.functions})
	found := l.Section(root, "the app", yamlfile.Keys{
		"consistent": func(*yaml.Node) {},
		"functions":  func(*yaml.Node) {},
		"name":       func(n *yaml.Node) { a.Name = l.kafkaName(n, "name", maxNameLength) },
		"kafka":      l.kafka,
		"sources":    func(n *yaml.Node) { l.declarations(n, "sources", l.source) },
		"streams":    func(n *yaml.Node) { l.declarations(n, "streams", l.stream) },
		"tables":     func(n *yaml.Node) { l.declarations(n, "tables", l.table) },
		"commit_interval": func(n *yaml.Node) {
			a.CommitInterval = l.duration(n, "commit_interval")
			if a.CommitInterval > maxCommitInterval {
				l.Report(n, "commit_interval is longer than a transaction may last", "use at most 5m")
			}
		},
		"schema_registry": l.registry,
		"standby":         func(n *yaml.Node) { a.Standby = l.flag(n, "standby") },
		"takeover":        l.takeover,
		"parallelism":     func(n *yaml.Node) { a.Parallelism = l.count(n, "parallelism", maxPartitions) },
		"memory":          func(n *yaml.Node) { a.Memory = l.size(n, "memory") },
	})
	if root.Kind != yaml.MappingNode {
		return
	}
	for key, example := range map[string]string{
		"name":    "name: my-app",
		"sources": "sources: {events: {}}",
		"streams": "streams: {copy: {from: events, to: out}}",
	} {
		if found[key] == nil && (key != "sources" || found["tables"] == nil) {
			l.Report(root, "the app has no "+key, "add it, as in `"+example+"`")
		}
	}
}

// readFirst reads the keys of a mapping on which the others depend. Its mistakes are left to the Section that follows.
func (l *loader) readFirst(body *yaml.Node, keys yamlfile.Keys) {
	unreported := yamlfile.File{Name: l.Name}
	for _, e := range unreported.Entries(body, "") {
		if read := keys[e.Key.Value]; read != nil {
			read(e.Value)
		}
	}
}

func (l *loader) consistent(n *yaml.Node) {
	l.consistentAt = n
	l.app.Consistent = l.positiveDuration(n, "consistent")
}

func (l *loader) takeover(n *yaml.Node) {
	l.app.Takeover = l.duration(n, "takeover")
	if l.app.Takeover >= 0 && l.app.Takeover < shortestTakeover {
		l.Report(
			n,
			"takeover is so short that any pause would cost a rebalance",
			"use at least 200ms; 1s suits most apps",
		)
	}
}

func (l *loader) brokers(n *yaml.Node) {
	l.app.Brokers = nil
	for _, item := range yamlfile.Items(n) {
		if text, ok := l.text(item, "brokers"); ok {
			brokers, err := SplitBrokers(text)
			if err != nil {
				l.Report(item, err.Error(), "write host:port")
			}
			l.app.Brokers = append(l.app.Brokers, brokers...)
		}
	}
	if len(yamlfile.Items(n)) == 0 {
		l.Report(n, "brokers is empty", "write host:port, or remove it")
	}
}

// SplitBrokers reads comma-separated broker addresses.
func SplitBrokers(text string) ([]string, error) {
	brokers := strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == ' ' || c == '\n' })
	if strings.Contains(text, "@") { // not quoted, as it may hold a password
		return nil, errors.New("a broker's address takes no user or password, which belong in kafka.sasl")
	}
	for _, broker := range brokers {
		if !brokerAddress.MatchString(broker) {
			return nil, fmt.Errorf("%q is not a broker's address", broker)
		}
	}
	if len(brokers) == 0 {
		return nil, fmt.Errorf("%q names no broker", text)
	}
	return brokers, nil
}

// declarations reads a mapping of names that share one name space.
func (l *loader) declarations(n *yaml.Node, what string, read func(name, body *yaml.Node)) {
	entries := l.Entries(n, what)
	if len(entries) == 0 && (n.Kind == yaml.MappingNode || yamlfile.IsNull(n)) {
		l.Report(n, what+" is empty", "add at least one")
	}
	for _, e := range entries {
		name := e.Key.Value
		if first := l.names[name]; first != nil {
			l.Report(
				e.Key,
				fmt.Sprintf("the name %q is already used on line %d", name, first.Line),
				"rename one of them",
			)
			continue
		}
		l.names[name] = e.Key
		read(e.Key, e.Value)
	}
}
