// Package product describes what the benchmarks run: how to start it, read its position and parse its panes.
package product

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"gopkg.in/yaml.v3"

	"weir/bench/workload"
	"weir/internal/base/suggest"
	"weir/internal/lang/yamlfile"
)

// The guarantees that a product can claim.
const (
	exactlyOnce = "exactly-once"
	atLeastOnce = "at-least-once"
)

// MostInstances is how many instances of a product can run at once, as each has a letter for its id.
const MostInstances = 26

// Product is one stream processor in one configuration.
type Product struct {
	Name, Title, Guarantee string
	// CommitInterval is as the description words it. Cycle is about how long that is.
	CommitInterval string
	Cycle          time.Duration

	Dir          string // where its commands run
	Setup, Start []string
	env          []string

	// Its position is the offsets of Group, unless PositionCommand prints it.
	Group           string
	PositionCommand []string

	// Workload is the one that it computes, and Instances how many of it run at once. 0 stands for 1.
	Workload  string
	Instances int
	// Cuts says that it publishes the bank's rows at each cut, with _as_of, and Audited that `weir audit` applies.
	Cuts, Audited bool
	// Takeover is what Weir's app file gets, with a standby, in the scenario of that name; 0 for neither.
	Takeover time.Duration

	// Queries are the Nexmark queries that it can run.
	Queries []string

	Panes Panes
	// Replayed matches the log of a life that replayed a changelog. It is nil if that cannot be told.
	Replayed *regexp.Regexp
}

// Weir describes the binary at path, with the app's default settings.
func Weir(path string, sessionTimeout time.Duration) *Product {
	return &Product{
		Name:           "weir",
		Title:          "Weir",
		Guarantee:      exactlyOnce,
		CommitInterval: "100ms",
		Cycle:          100 * time.Millisecond,
		Group:          "${BENCH_GROUP}",
		Cuts:           true,
		Audited:        true,
		Start: []string{
			path, "run", "${BENCH_APP_FILE}", "--brokers", "${BENCH_BROKERS}", "--instance", "${BENCH_INSTANCE}",
			"--state-dir", "${BENCH_STATE_DIR}", "--session-timeout", sessionTimeout.String(), "--http", "off",
		},
		Replayed: regexp.MustCompile(`msg=restored .* replayed=[1-9]`),
	}
}

// Variables are the BENCH_ settings of one run, by their full names.
type Variables map[string]string

var variable = regexp.MustCompile(`\$\{BENCH_\w+\}`)

// Expand fills ${BENCH_...} into each word. No shell is involved.
func (v Variables) Expand(words ...string) []string {
	expanded := make([]string, len(words))
	for i, word := range words {
		expanded[i] = variable.ReplaceAllStringFunc(word, func(use string) string { return v[use[2:len(use)-1]] })
	}
	return expanded
}

// Environment returns the variables, and the product's own.
func (p *Product) Environment(v Variables) []string {
	env := v.Expand(p.env...)
	for name, value := range v {
		env = append(env, name+"="+value)
	}
	return env
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	byCount   = regexp.MustCompile(`^\d[\d,]* records$`)
)

// countedCycle stands for the cycle of a product that commits by count, which cannot be known beforehand.
const countedCycle = 100 * time.Millisecond

// Load reads a description. Its error lists every mistake, one to a line.
func Load(path string) (*Product, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the product's description: %w", err)
	}
	l := loader{File: &yamlfile.File{Name: path}, Product: &Product{
		Guarantee: exactlyOnce, Group: "${BENCH_GROUP}", Workload: workload.Name,
	}}
	l.Dir, err = filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if root := l.Parse(data); root != nil {
		l.read(root)
	}
	return l.Product, l.Err()
}

type loader struct {
	*yamlfile.File
	*Product
}

func (l loader) read(root *yaml.Node) {
	p := l.Product
	found := l.Section(root, "a product", yamlfile.Keys{
		"name": func(n *yaml.Node) {
			p.Name = n.Value
			if !plainName.MatchString(p.Name) {
				l.Report(
					n,
					fmt.Sprintf("%q cannot name a product", n.Value),
					"use ASCII letters, digits, dots, dashes and underscores",
				)
			}
		},
		"title": func(n *yaml.Node) { p.Title = n.Value },
		"guarantee": func(n *yaml.Node) {
			p.Guarantee = n.Value
			if n.Value != exactlyOnce && n.Value != atLeastOnce {
				l.Report(n, "guarantee cannot be "+n.Value, suggest.Fix(n.Value, []string{exactlyOnce, atLeastOnce}))
			}
		},
		"commit_interval": func(n *yaml.Node) {
			p.CommitInterval, p.Cycle = n.Value, countedCycle
			if byCount.MatchString(n.Value) {
				return
			}
			p.Cycle, _ = time.ParseDuration(n.Value)
			if p.Cycle <= 0 {
				l.Report(
					n,
					fmt.Sprintf("%q is not a commit interval", n.Value),
					"write it like 100ms, 5s or 1,000 records",
				)
			}
		},
		"workload": func(n *yaml.Node) {
			p.Workload = n.Value
			if !slices.Contains(workload.Names, n.Value) {
				l.Report(n, "workload cannot be "+n.Value, suggest.Fix(n.Value, workload.Names))
			}
		},
		"instances": func(n *yaml.Node) {
			p.Instances, _ = strconv.Atoi(n.Value)
			if p.Instances < 1 || p.Instances > MostInstances {
				l.Report(n, "instances cannot be "+n.Value, fmt.Sprintf("use a number from 1 to %d", MostInstances))
			}
		},
		"cuts": func(n *yaml.Node) {
			if n.Decode(&p.Cuts) != nil {
				l.Report(n, "cuts cannot be "+n.Value, "write true or false")
			}
		},
		"setup": func(n *yaml.Node) { p.Setup = l.command(n) },
		"start": func(n *yaml.Node) { p.Start = l.command(n) },
		"env": func(n *yaml.Node) {
			for _, e := range l.Entries(n, "env") {
				p.env = append(p.env, e.Key.Value+"="+e.Value.Value)
			}
		},
		"position": func(n *yaml.Node) {
			l.Section(n, "position", yamlfile.Keys{
				"group":   func(n *yaml.Node) { p.Group = n.Value },
				"command": func(n *yaml.Node) { p.PositionCommand = l.command(n) },
			})
		},
		"queries": func(n *yaml.Node) {
			for _, query := range yamlfile.Items(n) {
				p.Queries = append(p.Queries, query.Value)
			}
		},
		"panes": l.panes,
		"replayed": func(n *yaml.Node) {
			var err error
			p.Replayed, err = regexp.Compile(n.Value)
			if err != nil {
				l.Report(n, err.Error(), "write a regular expression in RE2 syntax")
			}
		},
	})
	for _, key := range []string{"name", "commit_interval", "start"} {
		if found[key] == nil {
			l.Report(root, "the product has no "+key, "add it; bench/peers has examples")
		}
	}
	if p.Title == "" {
		p.Title = p.Name
	}
}

func (l loader) command(n *yaml.Node) (words []string) {
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		l.Report(n, "a command is a list of words", "write it like [./start.sh, --fast]")
	}
	for _, word := range yamlfile.Items(n) {
		words = append(words, word.Value)
	}
	return words
}

func (l loader) panes(body *yaml.Node) {
	panes := &l.Panes
	panes.Fields = slices.Clone(columns)
	l.Section(body, "panes", yamlfile.Keys{
		"tolerance": func(n *yaml.Node) {
			var err error
			panes.Tolerance, err = strconv.ParseFloat(n.Value, 64)
			if err != nil || !(panes.Tolerance >= 0 && panes.Tolerance <= 1e-3) {
				l.Report(n, "tolerance cannot be "+n.Value, "use a relative difference of at most 1e-3, such as 1e-9")
			}
		},
		"fields": func(n *yaml.Node) {
			keys := yamlfile.Keys{}
			for i, column := range columns {
				keys[column] = func(n *yaml.Node) { panes.Fields[i] = n.Value }
			}
			l.Section(n, "fields", keys)
		},
	})
}
