package aggregate

import (
	"encoding/json"
	"slices"

	"weir/internal/data/wire"
)

// Layout is the stored description of a Set. It is enough to read what the set wrote, once its app file is gone.
type Layout struct {
	Members  []Member `json:"members"`
	Traced   bool     `json:"traced,omitempty"`
	Ranked   bool     `json:"ranked,omitempty"`
	Fine     bool     `json:"fine,omitempty"`
	Changing bool     `json:"changing,omitempty"`
	// Texts says that the texts of a fine rank may be other than empty, so a rank cannot do without them.
	Texts bool `json:"texts,omitempty"`
}

// Member is one aggregate of a Layout.
type Member struct {
	Identity
	Function string `json:"function"`
	Distinct bool   `json:"distinct,omitempty"`
	// Bag is the member whose items it reads, plus one. It is 0 for a scalar.
	Bag int `json:"bag,omitempty"`
}

// Identity is the same for two aggregates if one can go on from the state of the other.
type Identity struct {
	Spelling string `json:"spelling"`
	// Inputs spells what else decides the values that it takes, such as the declared types of their fields.
	Inputs string `json:"inputs,omitempty"`
}

// Layout describes the set. It takes the identities of the nodes that the set was made of.
func (s *Set) Layout(identities []Identity) Layout {
	l := Layout{Traced: s.Traced, Ranked: s.Ranked, Fine: s.Fine, Changing: s.Changing}
	for i, identity := range identities {
		a := s.aggregates[i]
		m := Member{Identity: identity, Function: a.name, Distinct: a.function == distinct}
		if a.inBag {
			m.Bag = a.bag + 1
		}
		l.Members = append(l.Members, m)
	}
	return l
}

// String returns the stored form.
func (l Layout) String() string {
	text, _ := json.Marshal(l) // has no type that can fail
	return string(text)
}

// ParseLayout reads what Layout.String gave.
func ParseLayout(text string) (l Layout, err error) {
	if json.Unmarshal([]byte(text), &l) != nil {
		return l, wire.ErrCorrupt
	}
	for i, m := range l.Members {
		if _, known := functions[m.Function]; !known || m.Bag < 0 || m.Bag > i+1 || m.Bag == 0 && m.function().isBag() {
			return l, wire.ErrCorrupt
		}
	}
	return l, nil
}

func (m Member) function() function {
	if m.Distinct {
		return distinct
	}
	return functions[m.Function]
}

// placeOf returns -1 if the layout lacks the aggregate.
func (l Layout) placeOf(identity Identity) int {
	return slices.IndexFunc(l.Members, func(m Member) bool { return m.Identity == identity })
}

// NotIn lists the aggregates that another layout lacks.
func (l Layout) NotIn(other Layout) (only []Identity) {
	for _, m := range l.Members {
		if other.placeOf(m.Identity) < 0 {
			only = append(only, m.Identity)
		}
	}
	return only
}

// Follows reports whether the aggregates that it shares with an earlier layout can be translated from that.
func (l Layout) Follows(earlier Layout) bool {
	return l.Texts == earlier.Texts || !slices.ContainsFunc(l.Members, func(m Member) bool {
		return m.function().goesByRowOrder() && earlier.placeOf(m.Identity) >= 0
	})
}

// set returns one that knows where its accumulators are stored, and cannot give results.
func (l Layout) set() *Set {
	s := &Set{Traced: l.Traced, Ranked: l.Ranked, Fine: l.Fine, Changing: l.Changing}
	for _, m := range l.Members {
		s.add(aggregate{function: m.function(), bag: m.Bag - 1, inBag: m.Bag > 0})
	}
	if s.Traced {
		s.add(aggregate{function: origins})
	}
	return s
}
