package reference

import (
	"encoding/json"
	"regexp"
)

// schema is the part of JSON Schema, draft 7, that the app file needs.
type schema struct {
	Schema      string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Maximum     *int               `json:"maximum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Others      json.RawMessage    `json:"additionalProperties,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

const variable = `\$\{`

var scalars = map[scalar]*schema{
	text:       {Type: []string{"string", "number", "boolean"}},
	expression: {Type: []string{"string", "number", "boolean", "null"}},
	duration: {
		Type:    []string{"string", "integer"},
		Pattern: `^(0|(\d+(\.\d+)?(ms|s|m|h|d) ?)+)$|` + variable,
		Minimum: new(0),
		Maximum: new(0),
	},
	count:   {Type: []string{"integer", "string"}, Pattern: `^\d+$|` + variable, Minimum: new(1)},
	boolean: {Type: []string{"boolean", "string"}, Pattern: `^(true|false)$|` + variable},
}

var markdownLink = regexp.MustCompile(`\[([^]]+)\]\([^)]+\)`)

// Schema returns the app file's JSON Schema, for editors. `weir check` finds more than it can.
func Schema() []byte {
	definitions := map[string]*schema{}
	for _, s := range sections {
		object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: []byte("false")}
		for _, f := range s.fields {
			description := markdownLink.ReplaceAllString(f.meaning, "$1")
			if f.fallback != "" {
				description += ". Default: " + f.fallback
			}
			object.Properties[f.name] = (&schema{Description: description, AnyOf: f.value.shapes()})
			if f.required {
				object.Required = append(object.Required, f.name)
			}
		}
		for _, name := range s.oneOf {
			object.AnyOf = append(object.AnyOf, &schema{Required: []string{name}})
		}
		if len(object.Required)+len(s.oneOf) == 0 {
			object.Type = append(object.Type, "null")
		}
		definitions[s.name] = object
	}
	root := definitions[sections[0].name]
	delete(definitions, sections[0].name)
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Description = "A Weir app"
	root.Definitions = definitions
	encoded, _ := json.MarshalIndent(root, "", "  ") // has no type that can fail
	return append(encoded, '\n')
}

func (v value) shapes() []*schema {
	var singles, shapes []*schema
	if v.scalar != "" {
		singles = append(singles, scalars[v.scalar])
	}
	if v.choices != nil {
		singles = append(singles, &schema{Enum: v.choices}, &schema{Type: []string{"string"}, Pattern: variable})
	}
	if !v.pairs || v.list {
		shapes = append(shapes, singles...)
	}
	if v.nests {
		singles = append(singles, &schema{Type: []string{"object"}})
	}
	if v.pairs {
		shapes = append(shapes, mappingOf(&schema{AnyOf: singles}))
	}
	if v.list {
		shapes = append(shapes, &schema{Type: []string{"array"}, Items: &schema{AnyOf: shapes}})
	}
	if v.section != "" {
		shapes = append(shapes, &schema{Ref: "#/definitions/" + v.section})
	}
	if v.several {
		shapes = append(shapes, &schema{Type: []string{"array"}, Items: &schema{AnyOf: shapes}})
	}
	if v.named != "" {
		shapes = append(shapes, mappingOf(&schema{Ref: "#/definitions/" + v.named}))
	}
	return shapes
}

func mappingOf(values *schema) *schema {
	encoded, _ := json.Marshal(values) // has no type that can fail
	return &schema{Type: []string{"object"}, Others: encoded}
}
