package starter

import (
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/yamlfile"
)

// addConnection copies the model's as it is written, so that a variable or a file still stands for each secret.
func (r Request) addConnection(root *yaml.Node) error {
	if r.Model != "" {
		data, err := os.ReadFile(r.Model)
		if err != nil {
			return err
		}
		file := &yamlfile.File{Name: r.Model}
		model := file.Parse(data)
		if model == nil {
			return file.Err()
		}
		for _, e := range file.Entries(model, "") {
			if key := e.Key.Value; key == "kafka" || key == "schema_registry" {
				put(root, key, r.copyOf(file, e.Value, false))
			}
		}
	}
	if len(r.Brokers) > 0 {
		if get(root, "kafka") == nil {
			put(root, "kafka", mapping())
		}
		put(get(root, "kafka"), "brokers", setting(strings.Join(r.Brokers, ",")))
	}
	if r.Registry != "" {
		put(put(root, "schema_registry", mapping()), "url", word(r.Registry))
	}
	return nil
}

// copyOf writes aliases out, and lets a path lead from the new file to the same place.
func (r Request) copyOf(file *yamlfile.File, n *yaml.Node, isPath bool) *yaml.Node {
	switch n.Kind {
	case yaml.MappingNode:
		copied := mapping()
		for _, e := range file.Entries(n, "") {
			key := e.Key.Value
			put(copied, key, r.copyOf(file, e.Value, isPath || key == "replace" || strings.HasSuffix(key, "_file")))
		}
		return copied
	case yaml.SequenceNode:
		copied := flow(list())
		for _, item := range yamlfile.Items(n) {
			copied.Content = append(copied.Content, r.copyOf(file, item, isPath))
		}
		return copied
	}
	if isPath && n.Value != "dead" && !filepath.IsAbs(n.Value) && !strings.HasPrefix(n.Value, "${") {
		return word(r.pathTo(filepath.Join(filepath.Dir(r.Model), n.Value)))
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: n.Tag, Value: n.Value, Style: n.Style}
}

func (r Request) pathTo(target string) string {
	// These fail only with no working directory, from which the model could not have been read.
	from, _ := filepath.Abs(filepath.Dir(r.Path))
	target, _ = filepath.Abs(target)
	path, _ := filepath.Rel(from, target)
	return path
}
