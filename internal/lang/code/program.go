// Package code runs the Starlark functions of an app file. A call depends on its arguments alone.
//
// The library has binary floats, compares only like types, and counts no work inside its built-ins.
// So a program's operators are rewritten as calls of this package's own; see rewrite.go.
package code

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Limits of a program.
const (
	DefaultMaxSteps = 1_000_000
	MaxSourceBytes  = 1 << 20
)

// Source is some code, and where it stands.
type Source struct {
	Text string
	// File is the name that a failure gives. LinesBefore is how many of its lines are not the code's.
	File        string
	LinesBefore int
}

// Mistake is one that is found at load. Its line and column are the code's own.
type Mistake struct {
	Line, Column int
	Message, Fix string
}

// Program is loaded code. It never changes, so any goroutine may use it.
type Program struct {
	source    Source
	maxSteps  uint64
	functions map[string]*Function
	printer   atomic.Pointer[func(line string)]
}

// fileName is what the library calls the code.
const fileName = "code"

var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, Recursion: true}

// Load runs the code's top level, and freezes what that has made.
func Load(source Source, maxSteps int) (*Program, []Mistake) {
	file, err := dialect.Parse(fileName, source.Text, 0)
	if err != nil {
		return nil, mistakesIn(err)
	}
	uses := newUses(file, source.Text)
	r := rewriter{predeclared: maps.Clone(predeclared)}
	file.Stmts = r.statements(file.Stmts)
	if len(r.mistakes) > 0 {
		return nil, r.mistakes
	}
	compiled, err := starlark.FileProgram(file, r.predeclared.Has)
	if err != nil {
		return nil, mistakesIn(err)
	}
	p := &Program{source: source, maxSteps: uint64(maxSteps), functions: map[string]*Function{}}
	run := p.newRun()
	run.begin()
	globals, err := compiled.Init(&run.thread, r.predeclared)
	if err != nil {
		return nil, mistakesIn(err)
	}
	if !canFreeze(starlark.Tuple(slices.Collect(maps.Values(globals)))) {
		const fault = "a top-level value is too deeply nested, or holds a nested function that calls itself"
		return nil, []Mistake{{Line: 1, Column: 1, Message: fault, Fix: "define that function at the top level"}}
	}
	globals.Freeze()
	for name, value := range globals {
		if f, is := value.(*starlark.Function); is {
			p.functions[name] = &Function{program: p, name: name, callable: f, uses: uses}
		}
	}
	return p, nil
}

func mistakesIn(err error) (mistakes []Mistake) {
	at := func(p syntax.Position, message string) Mistake {
		return Mistake{Line: int(p.Line), Column: int(p.Col), Message: message, Fix: fixFor(message)}
	}
	if e, is := errors.AsType[syntax.Error](err); is {
		return []Mistake{at(e.Pos, e.Msg)}
	}
	if list, is := errors.AsType[resolve.ErrorList](err); is {
		for _, e := range list {
			mistakes = append(mistakes, at(e.Pos, e.Msg))
		}
		return mistakes
	}
	frame, message := describe(err)
	return []Mistake{{Line: int(frame.Pos.Line), Column: int(frame.Pos.Col), Message: message, Fix: "correct the code"}}
}

// fixes has advice for what people bring from Python, by a part of the library's message.
var fixes = [][2]string{
	{"undefined", "define it, or correct the name"},
	{"cannot reassign", "give the value another name; a top-level name is set once"},
	{"got import", "remove it; the code has no modules"},
	{"got from", "remove it; the code has no modules"},
	{"got try", "check the value first, or write try(...) around the call in the expression"},
	{"got raise", "write fail(message)"},
	{"got global", "remove it; only the state of `process` lasts from one call to the next"},
	{"got is", "write == None or != None"},
	{"got '**'", "multiply, or write power(x, y) in the expression"},
	{"got for", "put the comprehension in [ ]"},
	{"indent", "indent each block alike, with spaces, and begin inline code with `code: |`"},
}

func fixFor(message string) string {
	for _, fix := range fixes {
		if strings.Contains(message, fix[0]) {
			return fix[1]
		}
	}
	return "correct the code, which is Starlark and lacks some of Python; see docs/code.md"
}

// describe returns the innermost frame of the user's own in a failure.
func describe(err error) (_ starlark.CallFrame, message string) {
	failure, is := errors.AsType[*starlark.EvalError](err)
	if !is {
		return starlark.CallFrame{}, err.Error()
	}
	message = strings.TrimPrefix(failure.Msg, "Starlark computation cancelled: ")
	if strings.Contains(message, "string") && strings.Contains(message, "iterable") {
		message += "; write text.elems() for its bytes, or text.codepoints() for its characters"
	}
	for _, frame := range slices.Backward(failure.CallStack) {
		if frame.Pos.Filename() == fileName {
			return frame, message
		}
	}
	return starlark.CallFrame{}, message
}

// place spells a line of the code.
func (p *Program) place(line int32) string {
	if p.source.LinesBefore == 0 {
		return fmt.Sprintf("%s:%d", p.source.File, line)
	}
	return fmt.Sprintf("%s:%d (line %d of the code)", p.source.File, p.source.LinesBefore+int(line), line)
}

// Functions has the top-level functions by name. A nil Program has none.
func (p *Program) Functions() map[string]*Function {
	if p == nil {
		return nil
	}
	return p.functions
}

// Digest changes with any edit of the code or of its limit.
func (p *Program) Digest() string {
	return fmt.Sprintf("%016x", xxh3.HashStringSeed(p.source.Text, p.maxSteps))
}

// PrintTo gives each line that the code prints to show, until stop is called. Otherwise they are dropped.
func (p *Program) PrintTo(show func(line string)) (stop func()) {
	if p == nil || show == nil {
		return func() {}
	}
	p.printer.Store(&show)
	return func() { p.printer.Store(nil) }
}
