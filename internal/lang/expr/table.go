package expr

import (
	"math"
	"regexp"
	"strings"

	"weir/internal/data/row"
)

// kinds is the table of functions. It gives the compiler, the checks at load, the static types,
// "did you mean" and docs/functions.md. To add a function, add an entry to the list of its kind.
var kinds = []kind{
	{title: "Maths", about: aboutMaths, functions: mathsFunctions},
	{title: "Text", about: aboutText, functions: textFunctions},
	{title: "Regular expressions", about: aboutRegexps, functions: regexpFunctions},
	{title: "Hashes, encodings and URLs", about: aboutBytes, functions: bytesFunctions},
	{title: "Arrays", about: aboutArrays, functions: arrayFunctions},
	{title: "Objects and JSON", about: aboutObjects, functions: objectFunctions},
	{title: "Time", about: aboutTime, functions: timeFunctions},
	{title: "Nulls, choices and failures", about: aboutChoices, functions: choiceFunctions},
	{title: "Aggregates", about: aboutAggregates, functions: aggregateFunctions},
}

// kind is a section of the table, and of its page.
type kind struct {
	title, about string
	functions    []function
}

type function struct {
	// usage gives the name and the count of arguments: those in [ ] may be left out, and ... is any more.
	usage   string
	about   string
	example string   // the page shows it with the value that it has
	aliases []string // other names, which parse as this one
	// foreign is what other dialects call it or something like it. Those are refused, with this one as the fix.
	foreign []string

	// One of these gives the type, if it is known.
	gives    typeRule
	givesFor func(call *Node) Type

	// A scalar function has one of these. An aggregate has neither, as internal/operator/aggregate computes it.
	build builder
	sited siteBuilder

	// check finds the mistakes in a call that has a right count of arguments.
	check func(call *Node) (message string)
	// probe holds harmless arguments for the trial call at load. The one at subject is
	// always used, the others where the expression has no literal.
	probe   []row.Value
	subject int
}

func (f *function) name() string {
	name, _, _ := strings.Cut(f.usage, "(")
	return name
}

func (f *function) isAggregate() bool { return f.build == nil && f.sited == nil }

// takes reports whether a call may have that many arguments.
func (f *function) takes(count int) bool {
	_, all, _ := strings.Cut(strings.TrimSuffix(f.usage, ")"), "(")
	required := optionalArguments.ReplaceAllString(all, "")
	most := countArguments(all)
	if strings.Contains(all, ", ...") {
		most = math.MaxInt
	}
	return count >= countArguments(strings.TrimSuffix(required, ", ...")) && count <= most
}

var optionalArguments = regexp.MustCompile(`\[.*\]`)

func (f *function) takesLambda() bool { return strings.Contains(f.usage, "->") }

func countArguments(list string) int {
	if list == "" {
		return 0
	}
	return 1 + strings.Count(list, ",")
}

func (f *function) buildAt(at *site, args []Func) Func {
	if f.sited != nil {
		return f.sited(at, args)
	}
	return f.build(args)
}

// functions has the table's entries by their names and aliases.
var functions = func() map[string]*function {
	byName := map[string]*function{}
	for _, k := range kinds {
		for i := range k.functions {
			f := &k.functions[i]
			byName[f.name()] = f
			for _, alias := range f.aliases {
				byName[alias] = f
			}
		}
	}
	return byName
}()

// lookup finds a function or an operator, or gives nil.
func lookup(name string) *function {
	if f := operators[name]; f != nil {
		return f
	}
	return functions[name]
}

// function returns the entry of a call, an aggregate or a navigation, or nil.
func (n *Node) function() *function {
	if n.Kind == Navigation {
		return navigationNamed(n.Name)
	}
	return lookup(n.Name)
}

func words(list string) []string { return strings.Fields(list) }

// Arguments for probes.
var (
	zero      = row.Int(0)
	one       = row.Int(1)
	emptyText = row.Text("")
	epoch     = row.Time(0)
	day       = row.Text("day")
	utc       = row.Text("UTC")
)
