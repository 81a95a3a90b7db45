// Package yamlfile walks a YAML document and collects every mistake with its position.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/internal/base/suggest"
)

// Problem is one mistake in a file.
type Problem struct {
	File         string
	Line, Column int
	Message, Fix string
}

func (p Problem) String() string {
	return fmt.Sprintf("%s:%d:%d: %s; %s", p.File, p.Line, p.Column, p.Message, p.Fix)
}

// Problems is the error for a file with mistakes, one to a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// File is a document being read.
type File struct {
	Name     string
	problems Problems
	source
}

// Report records a mistake at a node.
func (f *File) Report(at *yaml.Node, message, fix string) {
	f.problems = append(f.problems, f.Problem(at, message, fix))
}

// ReportProblem records a mistake that may be in another file.
func (f *File) ReportProblem(p Problem) { f.problems = append(f.problems, p) }

// Include records the mistakes of other too.
func (f *File) Include(other *File) { f.problems = append(f.problems, other.problems...) }

// Problem describes a mistake at a node without recording it.
func (f *File) Problem(at *yaml.Node, message, fix string) Problem {
	name, line := f.origin(at.Line)
	return Problem{File: name, Line: line, Column: at.Column, Message: message, Fix: fix}
}

// Err returns the mistakes in the file's order, or nil.
func (f *File) Err() error {
	if len(f.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(f.problems, func(a, b Problem) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	})
	f.problems = slices.Compact(f.problems) // an anchor's mistakes are met once per alias
	return f.problems
}

// Parse returns the document's root, or nil after reporting why there is none.
func (f *File) Parse(data []byte) *yaml.Node {
	f.lines = splitLines(string(data))
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			f.Report(&yaml.Node{Line: 1, Column: 1}, "the file is empty", "start from an example in configs/")
			return nil
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			f.reportSyntax(data, err)
			return nil
		case IsNull(doc.Content[0]):
		case root != nil:
			f.Report(doc.Content[0], "the file holds a second document", "give it a file of its own")
			return nil
		default:
			root = doc.Content[0]
		}
	}
}

var (
	syntaxMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	// secretValue finds what follows a secret's key on a line, which no message may quote.
	secretValue = regexp.MustCompile(`(?i)((?:password|secret|token)\w*\s*[:= ]).+`)
	bareStar    = regexp.MustCompile(`(^\s*- |select: |\[\s*|, )\*(\s*[,\]]|\s+except|\s*$)`)
	secretAlias = regexp.MustCompile(`(?i)(password|secret|token)\w*["']?:\s*\*`)
)

func (f *File) reportSyntax(data []byte, err error) {
	at, message := &yaml.Node{Line: 1, Column: 1}, err.Error()
	if m := syntaxMessage.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1])
		at.Line = max(line, 1)
		message = m[2]
	}
	// The library names the line where the enclosing block began. The first line at which
	// a prefix of the file fails in the same way is nearer to the mistake.
	lines := bytes.SplitAfter(data, []byte("\n"))
	const mostTries = 200
	for end := at.Line; end <= min(len(lines), at.Line+mostTries); end++ {
		var doc yaml.Node
		if e := yaml.Unmarshal(bytes.Join(lines[:end], nil), &doc); e != nil && e.Error() == err.Error() {
			at.Line = end
			break
		}
	}
	line := string(lines[min(at.Line, len(lines))-1])
	at.Column = len(line) - len(strings.TrimLeft(line, " ")) + 1
	fix := "check the indentation, and quote a value that holds `: ` or starts with a quote or a symbol"
	switch {
	case strings.HasPrefix(message, "unknown anchor") && secretAlias.Match(data):
		message, fix = "unknown anchor", "quote a value that starts with *"
	case bareStar.MatchString(line):
		fix = "put * in quotes, as in ['*'] or ['* except (a, b)']"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		fix = "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		fix = "remove the Markdown fence lines"
	case bytes.Contains(data, []byte("\u00a0")):
		before, _, _ := bytes.Cut(data, []byte("\u00a0"))
		fix = fmt.Sprintf(
			"line %d has a no-break space, as pasting from a web page leaves; use a plain space",
			bytes.Count(before, []byte("\n"))+1,
		)
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		fix = "save the file as UTF-8 text"
	case strings.Contains(message, "expected ','"):
		fix = "close the { } or [ ], and inside it quote a value that holds ${...}, [ ], { }, ? or a comma"
	}
	f.Report(at, "not valid YAML: "+message, fix)
}

// Resolve follows an alias.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether a node is null or was left empty.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Entry is one key of a mapping, and its value.
type Entry struct{ Key, Value *yaml.Node }

// Entries returns a mapping's entries in order, with aliases and `<<` merges resolved.
// An empty value is an empty mapping.
func (f *File) Entries(n *yaml.Node, what string) []Entry {
	return f.entries(n, what, map[*yaml.Node]bool{})
}

func (f *File) entries(n *yaml.Node, what string, visited map[*yaml.Node]bool) []Entry {
	if n.Kind != yaml.MappingNode && !IsNull(n) {
		f.Report(n, what+" must be a mapping", "write it as `key: value` lines, with a space after each colon")
		return nil
	}
	if visited[n] {
		return nil
	}
	visited[n] = true
	var entries []Entry
	seen := map[string]*yaml.Node{}
	for i := 0; i < len(n.Content); i += 2 {
		key := Resolve(n.Content[i])
		if first, repeated := seen[key.Value]; repeated {
			f.Report(
				key,
				fmt.Sprintf("%q is already set on line %d", key.Value, first.Line),
				"remove or rename one of them",
			)
		} else {
			seen[key.Value] = key
		}
	}
	for i := 0; i < len(n.Content); i += 2 {
		key := Resolve(n.Content[i])
		value := Resolve(n.Content[i+1])
		switch {
		case key.Kind != yaml.ScalarNode:
			f.Report(key, "a key must be text", "remove the brackets, or quote it")
		case key.ShortTag() == "!!merge":
			for _, merged := range Items(value) {
				for _, e := range f.entries(merged, "a merged value", visited) {
					if seen[e.Key.Value] == nil {
						seen[e.Key.Value] = e.Key
						entries = append(entries, e)
					}
				}
			}
		case seen[key.Value] == key:
			entries = append(entries, Entry{key, value})
		}
	}
	return entries
}

// Items returns a list's items. A lone value is a list of one, and null is an empty list.
func Items(n *yaml.Node) []*yaml.Node {
	if IsNull(n) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = Resolve(item)
	}
	return items
}

// Keys maps each key of a section to its reader.
type Keys map[string]func(value *yaml.Node)

// Section reads a mapping with fixed keys, and returns the key nodes that it had.
func (f *File) Section(n *yaml.Node, what string, keys Keys) map[string]*yaml.Node {
	found := map[string]*yaml.Node{}
	for _, e := range f.Entries(n, what) {
		name := secretValue.ReplaceAllString(e.Key.Value, "$1...")
		switch read, known := keys[name]; {
		case !known && strings.Contains(name, ":"):
			f.Report(e.Key, fmt.Sprintf("unknown key %q in %s", name, what), "put a space after the colon")
		case !known && strings.Contains(name, ")"):
			f.Report(
				e.Key,
				fmt.Sprintf("unknown key %q in %s", name, what),
				"inside { }, put an expression that holds a comma in quotes",
			)
		case !known:
			f.Report(
				e.Key,
				fmt.Sprintf("unknown key %q in %s", name, what),
				suggest.Fix(name, slices.Collect(maps.Keys(keys))),
			)
		default:
			found[name] = e.Key
			read(e.Value)
		}
	}
	return found
}
