package code

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"go.starlark.net/syntax"
)

// uses knows which top-level statements a function depends on.
type uses struct {
	// Those that are no def go under "", as they may change any value.
	texts map[string]string
	names map[string][]string
}

func newUses(file *syntax.File, text string) *uses {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	statements := map[string][]string{}
	u := &uses{texts: map[string]string{}, names: map[string][]string{}}
	taken := 0
	for _, statement := range file.Stmts {
		owner := ""
		if def, is := statement.(*syntax.DefStmt); is {
			owner = def.Name.Name
		}
		start, end := statement.Span()
		last := min(int(end.Line), len(lines))
		first := min(max(int(start.Line)-1, taken), last) // several may share a line
		statements[owner] = append(statements[owner], lines[first:last]...)
		taken = last
		syntax.Walk(statement, func(n syntax.Node) bool {
			if name, is := n.(*syntax.Ident); is {
				u.names[owner] = append(u.names[owner], name.Name)
			}
			return true
		})
	}
	for owner, own := range statements {
		u.texts[owner] = strings.Join(own, "\n")
	}
	return u
}

func (u *uses) digest(function string) string {
	var texts []string
	seen := map[string]bool{}
	for queue := []string{function, ""}; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] && u.texts[name] != "" {
			seen[name] = true
			texts = append(texts, u.texts[name])
			queue = append(queue, u.names[name]...)
		}
	}
	slices.Sort(texts)
	return fmt.Sprintf("%016x", xxh3.HashString(strings.Join(texts, "\n")))
}
