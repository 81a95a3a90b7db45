package oracle

import (
	"bytes"
	"cmp"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
)

// sides is the two rows of a joined row. One that is missing is nil.
type sides struct {
	stream      *app.Stream
	left, right *item
}

// leader is the side whose time, key and record the joined row has.
func (s *sides) leader() *item { return cmp.Or(s.left, s.right) }

// join returns a row of the stream's join.
func (s *stream) join(left, right *item) *item {
	it := cmp.Or(left, right).withColumns(nil, nil)
	it.sides = &sides{stream: s.spec, left: left, right: right}
	it.trail = nil
	if right != nil {
		it.pending, it.uncounted = it.pending || right.pending, it.uncounted || right.uncounted
	}
	if right != nil && s.spec.Join.Table == nil && !s.spec.Flow().InputChanges {
		it.Ahead = max(it.Time+it.Ahead, it.Stamp, right.Time+right.Ahead, right.Stamp) - it.Time
	}
	if q := s.expected.inquiry; q != nil {
		q.traceSides(&it)
	}
	return &it
}

// appendJSON appends the left side's members, and then the right side under its name.
func (s *sides) appendJSON(dst []byte) []byte {
	left := s.left
	if s.stream.Join.LeftOnly() {
		return left.appendJSON(dst)
	}
	if left == nil {
		left = s.sharedFields()
	}
	dst = left.appendJSON(dst)
	dst = bytes.TrimRight(dst[:len(dst)-1], jsonSpace)
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = append(row.Text(s.stream.Join.RightName()).AppendJSON(dst), ':')
	if s.right == nil {
		return append(dst, "null}"...)
	}
	return append(s.right.appendJSON(dst), '}')
}

// sharedFields stands in for a missing left side.
func (s *sides) sharedFields() *item {
	shared := &item{names: s.stream.Join.Shared()}
	for _, field := range shared.names {
		v, _ := newName(&expr.Node{Kind: expr.Field, Name: field}).in(s.right) // a failure would have made the row dead
		shared.Values = append(shared.Values, v)
	}
	return shared
}

func appendSides(dst []byte, s *sides) []byte {
	dst = appendFlag(dst, s != nil)
	if s == nil {
		return dst
	}
	dst = appendText(dst, s.stream.Name)
	for _, side := range []*item{s.left, s.right} {
		dst = appendFlag(dst, side != nil)
		if side != nil {
			dst = appendItem(dst, side)
		}
	}
	return dst
}

func (d *decoder) sides(e *Expected) *sides {
	if !d.flag() {
		return nil
	}
	s := &sides{stream: e.streams[d.text()].spec}
	for _, side := range []**item{&s.left, &s.right} {
		if d.flag() {
			*side = d.item(e)
		}
	}
	return s
}
