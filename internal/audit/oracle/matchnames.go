package oracle

import (
	"cmp"
	"slices"

	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// anyName stands for all the rows of a match, whatever their names.
const anyName = -1

// patternNames has the conditions of a pattern's names, and works out what expressions see of a match.
type patternNames struct {
	variables []string
	// conditions goes by variables.
	conditions []definition
	// rows has all that is evaluated on one row: the conditions, and the arguments of the lookups and of prev.
	rows  *scope
	prevs []prev
	// inDefine has the lookups of all the conditions.
	inDefine      []*lookup
	plainUsesPrev bool
}

type prev struct {
	*slot
	argument expr.Func
}

// definition is a name's entry in define. It is plain if it has no lookups, and always true if it has no test.
type definition struct {
	test    expr.Func
	lookups []*lookup
}

// lookup is an aggregate, a first or a last over the rows of a match.
type lookup struct {
	*slot
	names    *patternNames
	variable int
	// An aggregate has that, and a first or a last a value.
	aggregate *aggregate
	value     expr.Func

	// These are for one in define. index is its place in a row's arguments.
	index int
	// totals has the aggregate over the first row of its name, over the first two, and so on.
	totals []total
}

// argument is what one row gives a lookup.
type argument struct {
	values []row.Value
	outcome
}

// total is an aggregate so far, unless one of its arguments has failed.
type total struct {
	accumulator
	outcome
}

func newPatternNames(m *clause.Match, results []*expr.Node, rows *scope) (*patternNames, error) {
	p := &patternNames{variables: m.Pattern.Variables(), rows: rows}
	rows.others = otherRows{}
	for _, n := range expr.Parts(slices.Concat(m.Conditions(), results), isPrev) {
		p.prevs = append(p.prevs, prev{slot: rows.others.add(n), argument: rows.compile(n.Args[0])})
	}
	var err error
	p.inDefine, err = p.lookupsIn(m.Conditions(), rows.others)
	if err != nil {
		return nil, err
	}
	for _, name := range p.variables {
		define := []*expr.Node{m.Define[name]}
		c := definition{test: rows.compile(define[0])}
		for _, n := range expr.Parts(define, isLookup) {
			at := slices.IndexFunc(p.inDefine, func(l *lookup) bool { return l.node.String() == n.String() })
			c.lookups = append(c.lookups, p.inDefine[at])
		}
		p.plainUsesPrev = p.plainUsesPrev || len(c.lookups) == 0 && len(expr.Parts(define, isPrev)) > 0
		p.conditions = append(p.conditions, c)
	}
	return p, nil
}

func isLookup(n *expr.Node) bool { return n.LooksAround() && !isPrev(n) }

// lookupsIn returns those of some expressions, and adds their slots and those of prev to others.
func (p *patternNames) lookupsIn(roots []*expr.Node, others otherRows) (lookups []*lookup, err error) {
	for _, prev := range p.prevs {
		others[prev.node.String()] = prev.slot
	}
	for i, n := range expr.Parts(roots, isLookup) {
		l := &lookup{slot: others.add(n), names: p, variable: slices.Index(p.variables, n.Variable), index: i}
		if n.Kind == expr.Aggregate {
			a, err := newAggregate(n, p.rows, 0)
			if err != nil {
				return nil, err
			}
			l.aggregate = &a
		} else {
			l.value = p.rows.compile(n.Args[0])
		}
		lookups = append(lookups, l)
	}
	return lookups, nil
}

func (p *patternNames) bindPrev(r *matchRow) {
	for i, prev := range p.prevs {
		prev.set(row.Null, nil)
		if r.before != nil {
			prev.set(r.before[i], nil)
		}
	}
}

func (p *patternNames) bind(r *matchRow) *row.Row {
	p.bindPrev(r)
	return p.rows.bind(r.rows[0])
}

// describe evaluates what depends only on a row and the one before it, and says whether that makes the row dead.
func (p *patternNames) describe(r *matchRow) outcome {
	bound := p.bind(r)
	for _, prev := range p.prevs {
		v, result := keep(prev.argument, bound)
		if !result.goesOn() {
			return result
		}
		r.own = append(r.own, v)
	}
	for i, c := range p.conditions {
		if len(c.lookups) > 0 {
			continue
		}
		switch result := test(c.test, bound); result.reason {
		case accepted:
			r.passes |= 1 << i
		case filtered:
		default:
			return result
		}
	}
	for _, l := range p.inDefine {
		r.arguments = append(r.arguments, l.argumentOf(bound))
	}
	return outcome{}
}

// test tries a condition on the last row that is taken.
func (p *patternNames) test(variable int, taken *takenRows) outcome {
	c, r := p.conditions[variable], taken.rows[len(taken.names)-1]
	if len(c.lookups) == 0 && r.passes&(1<<variable) == 0 {
		return outcome{reason: filtered}
	}
	if len(c.lookups) == 0 {
		return outcome{}
	}
	for _, l := range c.lookups {
		l.soFar(taken)
	}
	return test(c.test, p.bind(r))
}

func (l *lookup) argumentOf(r *row.Row) (a argument) {
	if l.aggregate != nil {
		a.values, a.outcome = l.aggregate.appendInputs(nil, r)
		return a
	}
	v, result := keep(l.value, r)
	return argument{values: []row.Value{v}, outcome: result}
}

// pick returns which of the rows of its name a first or a last stands for.
func (l *lookup) pick(indexes []int) (index int, found bool) {
	places := l.node.Places()
	switch {
	case places >= len(indexes):
		return 0, false
	case l.node.Name == "first":
		return indexes[places], true
	}
	return indexes[len(indexes)-1-places], true
}

// soFar gives a lookup in define its value.
func (l *lookup) soFar(taken *takenRows) {
	if l.aggregate != nil {
		total := l.totalSoFar(taken)
		l.set(total.result())
		l.err = cmp.Or(total.asError(), l.err)
		return
	}
	l.set(row.Null, nil)
	if index, found := l.pick(taken.of(l.variable)); found {
		a := taken.rows[index].arguments[l.index]
		l.set(a.values[0], a.asError())
	}
}

func (l *lookup) totalSoFar(taken *takenRows) total {
	sofar := total{accumulator: l.aggregate.start()}
	if len(l.totals) > 0 {
		sofar = l.totals[len(l.totals)-1]
	}
	for _, index := range taken.of(l.variable)[len(l.totals):] {
		switch a := taken.rows[index].arguments[l.index]; {
		case !sofar.goesOn():
		case !a.goesOn():
			sofar.outcome = a.outcome
		default:
			sofar.accumulator = sofar.clone()
			l.aggregate.addTo(sofar.accumulator, a.values, place{})
		}
		l.totals = append(l.totals, sofar)
	}
	return sofar
}

// appendState appends all that a lookup in define can still tell of the rows so far.
func (l *lookup) appendState(dst []byte, taken *takenRows) []byte {
	if l.aggregate != nil {
		return l.totalSoFar(taken).appendState(dst)
	}
	indexes := taken.of(l.variable)
	count := min(l.node.Places()+1, len(indexes))
	if l.node.Name == "last" {
		indexes = indexes[len(indexes)-count:]
	}
	dst = appendVarints(dst, int64(count))
	for _, index := range indexes[:count] {
		a := taken.rows[index].arguments[l.index]
		dst = appendValue(appendText(dst, string(a.reason)), a.values[0])
	}
	return dst
}

func (t total) appendState(dst []byte) []byte {
	dst = appendText(dst, string(t.reason))
	if mean, isMean := t.accumulator.(*averager); isMean {
		return appendValue(appendVarints(dst, mean.terms), mean.sum.value())
	}
	v, _ := t.result() // only a mean can fail
	return appendValue(dst, v)
}

// overMatch gives a lookup in select or having its value, and says whether it makes the result dead.
func (l *lookup) overMatch(taken *takenRows) outcome {
	indexes := taken.of(l.variable)
	l.set(row.Null, nil)
	if l.aggregate == nil {
		if index, found := l.pick(indexes); found {
			v, err := l.value(l.names.bind(taken.rows[index]))
			l.set(v.Clone(), err)
		}
		return outcome{}
	}
	total := l.aggregate.start()
	for _, index := range indexes {
		a := l.argumentOf(l.names.bind(taken.rows[index]))
		if !a.goesOn() {
			return a.outcome
		}
		l.aggregate.addTo(total, a.values, place{offset: int64(index)})
	}
	v, err := total.result()
	l.set(v, nil)
	return failure(err)
}
