package aggregate

import (
	"errors"
	"slices"

	"weir/internal/paged"
	"weir/internal/row"
	"weir/internal/state"
)

// Slider holds, for each group, parts that leave in the order of their expiry, and gives the
// aggregates of those that remain. The cost of a part does not grow with their number.
//
// A group's parts are a queue of two stacks. Each part at the front holds the scalars of itself
// and of the rest of the front. The group holds those of the back, which becomes the front when
// that runs out. Bags are counted instead: the group holds all items, and a part that leaves takes its own out.
type Slider struct {
	// Groups may be read by the owner.
	Groups  *Table
	parts   *Table
	scratch *Table
	back    []int
}

// The words of a group and of a part. Links are numbers plus one.
const (
	headWord = iota
	frontEndWord
	tailWord
	groupWords
)

const (
	expiryWord = iota
	laterWord
	partWords
)

// NewSlider returns an empty slider.
func (s *Set) NewSlider(space *paged.Space) *Slider {
	sl := &Slider{
		Groups: s.NewTable(space, groupWords), parts: s.tableOn(space, state.NewList(space, s.words+partWords)), scratch: s.tableOn(space, state.NewList(space, s.words)),
	}
	sl.Groups.reversible, sl.parts.reversible = true, true
	sl.scratch.Append(nil)
	return sl
}

// Tables returns what must be shelved.
func (s *Slider) Tables() []*state.Table { return append(s.Groups.Tables(), s.parts.Tables()...) }

// Restored must be called once the tables' blocks have been loaded.
func (s *Slider) Restored() error { return errors.Join(s.Groups.Restored(), s.parts.Restored()) }

func (s *Slider) link(g, word int) int  { return int(s.Groups.Own(g)[word]) - 1 }
func (s *Slider) later(part int) int    { return int(s.parts.Own(part)[laterWord]) - 1 }
func (s *Slider) expiry(part int) int64 { return int64(s.parts.Own(part)[expiryWord]) }

// LastExpiry returns when group g will be empty.
func (s *Slider) LastExpiry(g int) int64 { return s.expiry(s.link(g, tailWord)) }

// Push adds group j of from to the group with the same key, until expiry. A push that is not
// the group's latest costs a walk of its parts.
func (s *Slider) Push(from *Table, j int, expiry int64) (g int) {
	g, _ = s.Groups.Upsert(from.Key(j))
	frontEnd := s.link(g, frontEndWord)
	inFront := frontEnd >= 0 && expiry <= s.expiry(frontEnd)
	part := s.partAt(g, expiry, inFront)

	s.parts.mergeScalars(part, from, j)
	for name, weight := range from.Items(j) {
		s.parts.mergeItem(part, name, weight)
		s.Groups.mergeItem(g, name, weight)
	}
	if inFront {
		for earlier := s.link(g, headWord); earlier != part; earlier = s.later(earlier) {
			s.parts.mergeScalars(earlier, from, j)
			s.parts.MarkDirty(earlier)
		}
	} else {
		s.Groups.mergeScalars(g, from, j)
	}
	s.parts.MarkDirty(part)
	s.Groups.MarkDirty(g)
	return g
}

// partAt finds or inserts group g's part with this expiry.
func (s *Slider) partAt(g int, expiry int64, inFront bool) int {
	before, after := s.link(g, tailWord), -1
	if before >= 0 && s.expiry(before) > expiry {
		for before, after = -1, s.link(g, headWord); s.expiry(after) <= expiry; {
			before, after = after, s.later(after)
		}
	}
	if before >= 0 && s.expiry(before) == expiry {
		return before
	}
	part := s.parts.Append(nil)
	own := s.parts.Own(part)
	own[expiryWord], own[laterWord] = uint64(expiry), uint64(after+1)
	if before >= 0 {
		s.parts.Own(before)[laterWord] = uint64(part + 1)
		s.parts.MarkDirty(before)
	} else {
		s.Groups.Own(g)[headWord] = uint64(part + 1)
	}
	if after < 0 {
		s.Groups.Own(g)[tailWord] = uint64(part + 1)
	} else if inFront {
		s.parts.mergeScalars(part, s.parts, after)
	}
	return part
}

// Expire removes the parts of group g whose expiry is at or before a time, and the group with its last part.
func (s *Slider) Expire(g int, through int64) {
	own := s.Groups.Own(g)
	if s.LastExpiry(g) <= through {
		for part := s.link(g, headWord); part >= 0; {
			later := s.later(part)
			s.parts.Remove(part)
			part = later
		}
		s.Groups.Remove(g)
		return
	}
	for head := s.link(g, headWord); s.expiry(head) <= through; head = s.link(g, headWord) {
		if own[frontEndWord] == 0 {
			s.flip(g)
		}
		if own[headWord] == own[frontEndWord] {
			own[frontEndWord] = 0
		}
		own[headWord] = uint64(s.later(head) + 1)
		s.Groups.subtractItems(g, s.parts, head)
		s.parts.Remove(head)
		s.Groups.MarkDirty(g)
	}
}

// flip makes the back the front.
func (s *Slider) flip(g int) {
	s.back = s.back[:0]
	for part := s.link(g, headWord); part >= 0; part = s.later(part) {
		s.back = append(s.back, part)
	}
	for i, part := range slices.Backward(s.back[:len(s.back)-1]) {
		s.parts.mergeScalars(part, s.parts, s.back[i+1])
		s.parts.MarkDirty(part)
	}
	s.Groups.clearScalars(g)
	s.Groups.Own(g)[frontEndWord] = s.Groups.Own(g)[tailWord]
}

// Results sets the results of group g.
func (s *Slider) Results(results []row.Value, g int) error {
	if s.link(g, frontEndWord) < 0 {
		return s.Groups.Results(results, g)
	}
	s.scratch.clearScalars(0)
	s.scratch.mergeScalars(0, s.parts, s.link(g, headWord))
	s.scratch.mergeScalars(0, s.Groups, g)
	if err := s.scratch.scalarResults(results, 0); err != nil {
		return err
	}
	return s.Groups.bagResults(results, g)
}
