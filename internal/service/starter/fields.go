package starter

import (
	"regexp"
	"slices"
	"strings"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

const (
	// mostFields bounds the names that are studied, as an object may have ids for names.
	mostFields = 1000
	deepest    = 3
	mostGroups = 1000
)

// field is a name in the rows, at the top or inside an object.
type field struct {
	name   *expr.Node
	values []seen // those that are not null
	kind   string // as in `fields`
}

// seen is a field's value in one row.
type seen struct {
	row.Value
	row int
}

func (f *field) isTop() bool { return f.name.Kind == expr.Field }

func (f *field) all(holds func(row.Value) bool) bool {
	return !slices.ContainsFunc(f.values, func(v seen) bool { return !holds(v.Value) })
}

// survey finds the fields of the rows, in the order in which they first appear.
type survey struct {
	fields []*field
	byName map[place]*field
	isFull bool // some top-level names were left out
}

type place struct {
	outer *field
	name  string
}

func (s *sample) survey() *survey {
	found := &survey{byName: map[place]*field{}}
	for i, r := range s.rows {
		found.add(nil, r.object, i, 1)
	}
	for _, f := range found.fields {
		f.kind = f.typeIn(s.source.CSV != nil)
		if s.source.Text {
			f.kind = "string"
		}
	}
	return found
}

func (s *survey) add(outer *field, object string, number, depth int) {
	for name, raw := range jsonscan.Items(object) {
		f := s.fieldAt(place{outer, name})
		if f == nil {
			continue
		}
		if last := len(f.values) - 1; last >= 0 && f.values[last].row == number { // the last of two equal names wins
			f.values = f.values[:last]
		}
		if raw != "null" {
			f.values = append(f.values, seen{row.FromJSON(raw), number})
		}
		if raw[0] == '{' && depth < deepest {
			s.add(f, raw, number, depth+1)
		}
	}
}

// fieldAt keeps half of its room for top-level names.
func (s *survey) fieldAt(at place) *field {
	if f := s.byName[at]; f != nil || at.name == "" {
		return f
	}
	name, room := &expr.Node{Kind: expr.Field, Name: at.name}, 2*mostFields
	if at.outer != nil {
		name.Kind, name.Args, room = expr.Member, []*expr.Node{at.outer.name}, mostFields
	}
	if len(s.fields) >= room {
		s.isFull = s.isFull || at.outer == nil
		return nil
	}
	s.byName[at] = &field{name: name}
	s.fields = append(s.fields, s.byName[at])
	return s.byName[at]
}

// typeIn gives json where the values disagree, so that none of them fails to convert.
func (f *field) typeIn(areCells bool) string {
	are := func(kind row.Kind) bool { return f.all(func(v row.Value) bool { return v.Kind() == kind }) }
	spell := func(holds func(string) bool) bool {
		return areCells && f.all(func(v row.Value) bool { return holds(v.String()) })
	}
	switch {
	case len(f.values) == 0 && areCells:
		return "string"
	case len(f.values) == 0:
		return "json"
	case are(row.KindNumber) || spell(isNumber):
		return "number"
	case are(row.KindBool) || spell(func(cell string) bool { return cell == "true" || cell == "false" }):
		return "bool"
	case !are(row.KindText):
		return "json"
	case f.all(isTimeText):
		return "timestamp"
	}
	return "string"
}

var wordInName = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// hasWord reports whether the field's own name, such as created_at or eventTime, has one of some words.
func (f *field) hasWord(words string) bool {
	return slices.ContainsFunc(wordInName.FindAllString(f.name.Name, -1), func(word string) bool {
		return slices.Contains(strings.Fields(words), strings.ToLower(word))
	})
}

// expression spells the field, in quotes if its name would be read as something else.
func (f *field) expression() string {
	parsed, mistakes := expr.Parse(f.name.Text())
	if len(mistakes) == 0 && parsed.String() == f.name.String() && !strings.HasPrefix(f.name.Text(), "_") {
		return f.name.Text()
	}
	return f.name.String()
}

// suitsStream is for the fields that the first stream shows, under their own names.
func (f *field) suitsStream(kind string, rows int) bool {
	return f.isTop() && f.kind == kind && nearlyAll(len(f.values), rows) && f.expression() == f.name.Name &&
		!slices.Contains([]string{countColumn, "window_start", "window_end"}, f.name.Name)
}

// group returns the first text that has a few short values, or nil.
func (s *survey) group(rows int) *field {
	const longest = 200
	for _, f := range s.fields {
		if !f.suitsStream("string", rows) || !f.all(func(v row.Value) bool { return v.Size() <= longest }) {
			continue
		}
		distinct := map[string]bool{}
		for _, v := range f.values {
			distinct[v.String()] = true
		}
		if len(distinct) > 1 && len(distinct) <= min(mostGroups, rows/2) {
			return f
		}
	}
	return nil
}

// labelWords name numbers that have no average.
const labelWords = "id ids key seq sequence no nr number code index offset version zip year lat lon lng port status"

// measure returns the first number that is an amount, or nil.
func (s *survey) measure(rows int) *field {
	for _, f := range s.fields {
		if f.suitsStream("number", rows) && !f.hasWord(labelWords) && !f.hasWord(momentWords) {
			return f
		}
	}
	return nil
}
