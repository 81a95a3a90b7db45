// Package netting keeps groups that give their net change: those of changing rows, those of a consistent app, and those
// that expire. Package window keeps all others.
//
// An entry's key is its group's, and then a suffix: a window's bounds, or for expiry which multiple of `expire` its
// first row came in. A partial group, which is some changes added up, ends with their cut too.
package netting

import (
	"encoding/binary"
	"slices"
	"time"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/watermark"
	"weir/window"
)

// Serves reports whether a grouped stream needs this package.
func Serves(s *app.Stream) bool {
	flow := s.Flow()
	return flow.InputChanges || s.Expire > 0 || flow.Step > 0 && (s.Running() || s.Revised())
}

// GraceOf returns how long a closed window can be revised.
func GraceOf(s *app.Stream) time.Duration {
	if rollup := s.Flow().Rollup; rollup != nil {
		return rollup.Grace
	}
	return s.Late.Within
}

var (
	timeFact = &expr.Node{Kind: expr.Fact, Name: "_time"}

	rowCount  = &expr.Node{Kind: expr.Aggregate, Name: "count"}
	firstTime = &expr.Node{Kind: expr.Aggregate, Name: "min", Args: []*expr.Node{timeFact}}
	lastTime  = &expr.Node{Kind: expr.Aggregate, Name: "max", Args: []*expr.Node{timeFact}}
)

// Aggregates returns a stream's, and then any that its groups need for themselves.
func Aggregates(s *app.Stream) []*expr.Node {
	var needed []*expr.Node
	if s.Flow().InputChanges {
		needed = append(needed, rowCount)
	}
	if s.Expire > 0 {
		needed = append(needed, firstTime, lastTime)
	}
	needed = slices.DeleteFunc(needed, func(n *expr.Node) bool { return placeOf(s.Aggregates, n) >= 0 })
	return slices.Concat(s.Aggregates, needed)
}

func placeOf(aggregates []*expr.Node, n *expr.Node) int {
	return slices.Index(expr.Spellings(aggregates), n.String())
}

// NewAssigner adapts that of package window.
func NewAssigner(s *app.Stream, assign window.Assigner) window.Assigner {
	switch {
	case s.Flow().Rollup != nil:
		return func(time, _ int64) (window.Span, bool) { return assign(time, watermark.None) }
	case s.Expire > 0:
		return func(time, stamp int64) (window.Span, bool) {
			if time < stamp {
				return window.Span{First: 1}, true
			}
			return window.Span{}, false
		}
	}
	return assign
}

const numberBytes = 8

func appendNumber(key []byte, n int64) []byte { return binary.BigEndian.AppendUint64(key, uint64(n)) }

// cutNumber takes the last number off a key.
func cutNumber(key []byte) (rest []byte, n int64) {
	end := len(key) - numberBytes
	return key[:end], int64(binary.BigEndian.Uint64(key[end:]))
}

// Taker adds up changes. A key is that of a partial group.
type Taker interface {
	Take(key []byte, args []row.Value, withdrawal bool)
}

// Adder is a window.Accumulator that finds the partial groups of a row.
type Adder struct {
	to     Taker
	cuts   change.Cuts
	window *app.Window
	expire change.Cuts // its multiples serve as cuts do
	// following has, by the end of a window, that window and the next.
	following map[int64][]window.Bounds

	time, cut  int64
	withdrawal bool
	key        []byte
}

// NewAdder returns one for the host's stream.
func NewAdder(h *operator.Host, to Taker) *Adder {
	s := h.Node.Stream
	return &Adder{
		to: to, cuts: change.CutsOf(h), window: s.Window, expire: change.Cuts(s.Expire.Milliseconds()),
		following: map[int64][]window.Bounds{},
	}
}

// Begin must come before the Add of a row.
func (a *Adder) Begin(r *row.Row) {
	a.time = r.Time
	a.cut = a.cuts.Of(r)
	if !r.Changing && (a.window != nil || a.expire > 0) { // those end by a pair's own time
		a.cut = a.cuts.After(max(r.Time, r.Stamp))
	}
	a.withdrawal = r.Withdrawal
}

// Add implements window.Accumulator.
func (a *Adder) Add(span window.Span, key []byte, args []row.Value) {
	a.key = append(a.key[:0], key...)
	if a.expire > 0 {
		a.key = appendNumber(a.key, a.expire.After(a.time))
	}
	if a.window == nil {
		a.take(a.cut, args)
		return
	}
	for end := span.First; end <= span.Last; {
		bounds := a.boundsFrom(end)
		a.key = appendNumber(appendNumber(a.key[:len(key)], bounds[0].Start), end)
		a.take(max(a.cut, a.cuts.After(end-1)), args)
		end = bounds[1].End
	}
}

func (a *Adder) take(cut int64, args []row.Value) {
	if a.cuts > 0 {
		a.key = appendNumber(a.key, cut)
	}
	a.to.Take(a.key, args, a.withdrawal)
}

func (a *Adder) boundsFrom(end int64) []window.Bounds {
	const mostRemembered = 4096
	if a.following[end] == nil {
		if len(a.following) == mostRemembered {
			clear(a.following)
		}
		a.following[end] = window.Around(a.window, end, 1, 1)
	}
	return a.following[end]
}
