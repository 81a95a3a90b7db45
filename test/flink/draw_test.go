package flink

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"weir/test/internal/brokerless"
)

const (
	keysPerPattern = 40
	unbounded      = math.MaxInt
)

// trial is a pattern and its input, as one seed draws them.
type trial struct {
	seed     uint64
	pattern  []element
	within   int64 // milliseconds
	nextRow  bool  // or else past the last row
	measures []term

	input       []event // in the order of time
	commitEvery int
}

// element is a name with its quantifier. Flink takes no groups, no alternatives, and no name twice.
type element struct {
	name        string
	least, most int
	reluctant   bool
	condition   condition
}

// isGreedyInFlink leaves out `a?`, for which Flink has no preference.
func (e element) isGreedyInFlink() bool { return e.least < e.most && e.most > 1 && !e.reluctant }

type draw struct{ *rand.Rand }

func oneOf[T any](d draw, choices ...T) T { return choices[d.IntN(len(choices))] }

func drawTrial(seed uint64) trial {
	d := draw{rand.New(rand.NewPCG(seed, 0))}
	names := []string{"aa", "bb", "cc", "dd"}[:oneOf(d, 1, 2, 2, 3, 3, 3, 3, 4, 4)]
	tr := trial{
		seed:        seed,
		pattern:     d.pattern(names),
		within:      oneOf[int64](d, 2000, 3000, 5000, 8000, 50000),
		nextRow:     d.IntN(2) == 0,
		input:       d.input(),
		commitEvery: oneOf(d, 1, 7, 1000),
	}
	// These say which rows a match has, and under which names.
	tr.measures = []term{{function: "first", field: "id"}}
	for _, name := range names {
		tr.measures = append(tr.measures, term{function: "count", name: name, field: "id"})
	}
	for range 3 {
		tr.measures = append(tr.measures, d.term(names))
	}
	return tr
}

func (d draw) pattern(names []string) []element {
	for {
		var pattern []element
		for i := range names {
			pattern = append(pattern, d.element(names, i))
		}
		if flinkAccepts(pattern) {
			return pattern
		}
	}
}

func flinkAccepts(pattern []element) bool {
	var takesARow, hasDefine, afterGreedy bool
	for _, e := range pattern {
		isOptional := e.least == 0 && (e.most == 1 || e.most == unbounded)
		if isOptional && afterGreedy {
			return false
		}
		takesARow = takesARow || e.least > 0
		hasDefine = hasDefine || !e.condition.isAbsent()
		afterGreedy = e.isGreedyInFlink()
	}
	return takesARow && hasDefine
}

var bounds = [][2]int{
	{1, 1}, {1, 1}, {1, 1}, {1, 1}, {2, 2}, {3, 3}, {0, 1}, {0, 2}, {1, 2}, {1, 3}, {2, 4},
	{0, unbounded}, {1, unbounded}, {1, unbounded}, {2, unbounded},
}

func (d draw) element(names []string, i int) element {
	b := oneOf(d, bounds...)
	e := element{name: names[i], least: b[0], most: b[1], condition: d.condition(names, i)}
	isLast := i == len(names)-1
	switch {
	case e.least == e.most:
	case e.most == 1: // Flink refuses `a??`
	case isLast: // and a greedy quantifier at the end
		e.reluctant = true
	default:
		e.reluctant = d.IntN(2) == 0
	}
	return e
}

func (d draw) condition(names []string, i int) (c condition) {
	if d.IntN(7) == 0 {
		return c
	}
	if d.IntN(4) > 0 {
		c.kinds = d.Perm(3)[:1+d.IntN(2)]
	}
	if c.kinds == nil || d.IntN(3) == 0 {
		c.comparison = &comparison{
			term:     d.term(names[:i+1]),
			operator: oneOf(d, "<", "<=", "=", ">", ">="),
			constant: oneOf(d, null, null, null, 1, 2, 3),
			orNull:   d.IntN(2) == 0,
		}
	}
	return c
}

func (d draw) term(names []string) term {
	t := term{
		function: oneOf(d, "", "first", "first", "last", "last", "count", "sum", "avg", "min", "max"),
		field:    "v",
	}
	if d.IntN(5) > 0 {
		t.name = oneOf(d, names...)
	}
	if t.function == "first" || t.function == "last" {
		t.offset = d.IntN(3)
	}
	return t
}

// input puts most times on whole seconds, so that many rows are at the edge of `within`, or a millisecond from it.
func (d draw) input() (events []event) {
	for key := range keysPerPattern {
		clock := int64(brokerless.Start)
		for id := range 3 + d.IntN(14) {
			clock += oneOf[int64](d, 0, 1000, 1000, 1000, 2000)
			if d.IntN(10) == 0 {
				clock += oneOf[int64](d, 1, 999)
			}
			v := oneOf(d, 0, 1, 1, 2, 2, 3, 4, null)
			events = append(events, event{key: key, id: id, kind: d.IntN(3), time: clock, v: v})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.time, b.time) })
	return events
}
