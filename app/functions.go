package app

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"weir/internal/lang/code"
	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

const mostSteps = 1_000_000_000

func (l *loader) functions(body *yaml.Node) {
	maxSteps := code.DefaultMaxSteps
	var inline, file *yaml.Node
	found := l.Section(body, "functions", yamlfile.Keys{
		"code": func(n *yaml.Node) { inline = n },
		"file": func(n *yaml.Node) { file = n },
		"max_steps": func(n *yaml.Node) {
			if steps := l.count(n, "max_steps", mostSteps); steps > 0 {
				maxSteps = steps
			}
		},
	})
	switch {
	case inline != nil && file != nil:
		l.Report(file, "functions has both code and file", "remove one")
	case inline != nil:
		l.inlineCode(inline, maxSteps)
	case file != nil:
		l.codeFile(file, maxSteps)
	default:
		l.require(body, found, "functions", "{file: rules.star}, or with `code: |` and the code below", "code")
	}
	l.badCode = l.app.Functions == nil
	l.scope.Functions = map[string]expr.UserFunction{}
	for name, f := range l.app.Functions.Functions() {
		l.scope.Functions[name] = f
	}
}

// inlineCode fills in no variables, as their values would become code.
func (l *loader) inlineCode(n *yaml.Node, maxSteps int) {
	if n.Kind != yaml.ScalarNode || n.Style&yaml.FoldedStyle != 0 {
		l.Report(n, "code must be text whose lines are kept", "write `code: |`, and the code indented below it")
		return
	}
	source := code.Source{Text: n.Value, File: filepath.Base(l.Name), LinesBefore: n.Line - 1}
	isBlock := n.Style&yaml.LiteralStyle != 0
	if isBlock {
		source.LinesBefore++
	}
	for _, m := range l.loadCode(n, source, maxSteps) {
		at := n
		if isBlock { // YAML does not tell the block's indentation, so the column is the code's own
			at = &yaml.Node{Line: source.LinesBefore + m.Line, Column: m.Column}
		}
		l.Report(at, m.Message, m.Fix)
	}
}

func (l *loader) codeFile(n *yaml.Node, maxSteps int) {
	path := l.filePath(n, "file")
	if path == "" {
		return
	}
	text, err := readCode(path)
	if err != nil {
		l.Report(n, "cannot read the code: "+err.Error(), "correct the path, which is relative to the app file")
		return
	}
	for _, m := range l.loadCode(n, code.Source{Text: text, File: filepath.Base(path)}, maxSteps) {
		l.ReportProblem(yamlfile.Problem{File: path, Line: m.Line, Column: m.Column, Message: m.Message, Fix: m.Fix})
	}
}

// readCode stops just past the limit.
func readCode(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, code.MaxSourceBytes+1))
	return string(text), err
}

func (l *loader) loadCode(at *yaml.Node, source code.Source, maxSteps int) (mistakes []code.Mistake) {
	if len(source.Text) > code.MaxSourceBytes {
		l.Report(at, fmt.Sprintf("the code has more than %d bytes", code.MaxSourceBytes), "put its data in a table")
		return nil
	}
	l.app.Functions, mistakes = code.Load(source, maxSteps)
	return mistakes
}

func (l *loader) functionsMeaning() string {
	if l.app.Functions == nil {
		return ""
	}
	return l.app.Functions.Digest()
}
