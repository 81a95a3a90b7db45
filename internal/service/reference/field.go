// Package reference describes the keys of the app file once, and makes of that the JSON Schema and the reference page.
// A test holds the description to the keys that the loader takes.
package reference

// section is a mapping with fixed keys.
type section struct {
	name   string   // its heading, and its definition in the schema
	paths  []string // where it stands in a file; a * is a name of the user's
	fields []field
	oneOf  []string // of the fields, at least, must be there
}

type field struct {
	name     string
	value    value
	meaning  string // in Markdown
	fallback string // in words; empty if there is none
	required bool
}

// value is what may stand after a key: any one of the shapes that are set.
type value struct {
	scalar  scalar
	choices []string
	list    bool   // of the scalar
	pairs   bool   // a mapping of the user's names to the scalar or the choices
	section string // a mapping with fixed keys
	nests   bool   // a pair's value may be such a mapping again
	several bool   // a list of the scalar or the section
	named   string // a mapping of the user's names to a section
}

// scalar is a kind of single value, as the page calls it.
type scalar string

const (
	text       scalar = "text"
	expression scalar = "expression"
	duration   scalar = "duration"
	count      scalar = "whole number"
	boolean    scalar = "true or false"
)

func one(s scalar) value          { return value{scalar: s} }
func list(s scalar) value         { return value{scalar: s, list: true} }
func oneOf(words ...string) value { return value{choices: words} }
func mapping(name string) value   { return value{section: name} }
