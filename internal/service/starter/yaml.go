package starter

import (
	"bytes"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
)

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func list(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

func flow(n *yaml.Node) *yaml.Node {
	n.Style = yaml.FlowStyle
	return n
}

// plain is a number, a bool or null.
func plain(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
}

var needsNoQuotes = regexp.MustCompile(`^[A-Za-z_][ -~]*$|^[0-9]+[dhms]`)

// word leaves it to the library to quote a text that begins like a name, as that cannot be taken for a number.
func word(text string) *yaml.Node {
	n := quoted(text)
	if needsNoQuotes.MatchString(text) {
		n.Style = 0
	}
	return n
}

// setting is a value in an app file, in which ${ would begin a variable.
func setting(text string) *yaml.Node { return word(strings.ReplaceAll(text, "${", "$${")) }

func settings(texts ...string) *yaml.Node {
	n := flow(list())
	for _, text := range texts {
		n.Content = append(n.Content, setting(text))
	}
	return n
}

// put sets a key of a mapping, and returns the value.
func put(into *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	if old := get(into, key); old != nil {
		*old = *value
		return old
	}
	into.Content = append(into.Content, word(key), value)
	return value
}

func get(from *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(from.Content); i += 2 {
		if from.Content[i].Value == key {
			return from.Content[i+1]
		}
	}
	return nil
}

// fromJSON takes valid JSON, whose escapes are not all YAML's.
func fromJSON(raw string) *yaml.Node {
	n := flow(mapping())
	switch raw[0] {
	case '{':
		members := map[string]*yaml.Node{}
		for name, member := range jsonscan.Items(raw) {
			if members[name] == nil {
				members[name] = &yaml.Node{}
				n.Content = append(n.Content, word(name), members[name])
			}
			*members[name] = *fromJSON(member) // YAML takes a name only once, and the last counts
		}
	case '[':
		n = flow(list())
		for _, element := range jsonscan.Items(raw) {
			n.Content = append(n.Content, fromJSON(element))
		}
	case '"':
		n = word(row.FromJSON(raw).String())
	default:
		n = plain(raw)
	}
	return n
}

func encode(root *yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}
