package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"gopkg.in/yaml.v3"

	"weir/internal/lang/yamlfile"
)

// maxMeaningNodes bounds the walk of a file whose aliases multiply.
const maxMeaningNodes = 1 << 20

// meaningOf fingerprints the sections that decide the results. Comments, layout and the order of
// sources and streams do not count, and the values of variables do.
func (l *loader) meaningOf(root *yaml.Node) string {
	budget := maxMeaningNodes
	var spell func(n *yaml.Node, ordered bool) string
	spell = func(n *yaml.Node, ordered bool) string {
		var parts []string
		budget--
		switch {
		case budget < 0:
		case n.Kind == yaml.MappingNode:
			for _, e := range l.Entries(n, "") {
				parts = append(
					parts,
					fmt.Sprintf(
						"%q:%s",
						e.Key.Value,
						spell(e.Value, e.Key.Value == "select" || e.Key.Value == "using"),
					),
				)
			}
			if !ordered {
				slices.Sort(parts)
			}
		case n.Kind == yaml.SequenceNode:
			for _, item := range yamlfile.Items(n) {
				parts = append(parts, spell(item, true))
			}
		case n.Value != "":
			text, _ := l.text(n, "")
			return fmt.Sprintf("%q", text)
		}
		return "(" + strings.Join(parts, ",") + ")"
	}
	sections := map[string]string{}
	for _, e := range l.Entries(root, "") {
		if name := e.Key.Value; name == "sources" || name == "tables" || name == "streams" || name == "consistent" {
			sections[name] = spell(e.Value, false)
		}
	}
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprint(sections)))
}
