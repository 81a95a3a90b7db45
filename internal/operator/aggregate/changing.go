package aggregate

import (
	"encoding/binary"
	"math"
	"slices"

	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
)

// In a Changing set a withdrawal subtracts. Counts and weights are then signed, and a sum has a count of its rows
// beside it. What cannot subtract, such as a maximum, becomes a bag of all its values. That is sorted if its result is
// at one end, so taking out a maximum costs a logarithm.
//
// An item of a sorted bag is named by its ordered form, its stored value, and that value's length in two bytes.

// NewChangingSet is NewFineSet for rows that can be withdrawn.
func NewChangingSet(nodes []*expr.Node, traced bool) *Set {
	return newSet(&Set{Traced: traced, Fine: true, Changing: true}, nodes)
}

// opposites has the functions whose results are at the two ends of one bag, the least first.
var opposites = [][2]function{{minimum, maximum}, {boolAnd, boolOr}, {first, last}, {minBy, maxBy}}

func (f function) joinsBits() bool { return f == bitAnd || f == bitOr || f == bitXor }

// keepForWithdrawals takes the aggregate of nodes[i].
func (a *aggregate) keepForWithdrawals(nodes []*expr.Node, i int) {
	a.inBag = a.inBag || a.function.joinsBits()
	for _, pair := range opposites {
		if !slices.Contains(pair[:], a.function) {
			continue
		}
		a.inBag, a.sorted = true, true
		a.bag = slices.IndexFunc(nodes, func(n *expr.Node) bool {
			return slices.Contains(pair[:], functionOf(n)) && inputOf(n) == inputOf(nodes[i])
		})
	}
}

func (s *Set) appendSorted(name []byte, a *aggregate, args []row.Value) []byte {
	v := args[a.arg]
	if a.function.isPaired() {
		name = args[a.arg+1].AppendOrdered(name, row.Direction{})
	}
	if a.function.goesByRowOrder() {
		for _, part := range args[s.RankAt():s.Args()] {
			name = part.AppendOrdered(name, row.Direction{})
		}
	} else {
		v = v.Canonical()
	}
	name = v.AppendOrdered(name, row.Direction{})
	start := len(name)
	name = v.AppendStored(name)
	return binary.LittleEndian.AppendUint16(name, uint16(len(name)-start))
}

// KeepOrder must be called on an empty table of a Changing set that is to give results.
func (t *Table) KeepOrder() {
	const bagEnd = groupBytes + 1
	t.order = new(t.items.NewSorted(func(m int) (bag, order []byte) {
		key := t.items.Key(m)
		if len(key) < bagEnd || !t.set.hasBag(key[groupBytes:]) || !t.set.aggregates[key[groupBytes]].sorted {
			return nil, nil
		}
		return key[:bagEnd], key[bagEnd:]
	}))
}

// isOwed reports whether an item's withdrawal has come before its row.
func (t *Table) isOwed(weight uint64) bool { return t.set.Changing && int64(weight) < 0 }

func (t *Table) sortedResult(a *aggregate, i int) row.Value {
	items := t.order.Of(t.keyOf(i, []byte{byte(a.bag)}))
	isGreatest := slices.ContainsFunc(opposites, func(pair [2]function) bool { return pair[1] == a.function })
	for place := range items.Len() {
		if isGreatest {
			place = items.Len() - 1 - place
		}
		if name, weight := t.item(items.At(place).Entry); !t.isOwed(weight) {
			return valueOfSorted(name)
		}
	}
	return row.Null
}

func valueOfSorted(name []byte) row.Value {
	end := max(len(name)-2, 0)
	size := wire.NewReader(name[end:])
	start := end - int(size.Byte()) - int(size.Byte())<<8
	r := wire.NewReader(name[max(start, 0):end])
	return row.ReadStored(&r)
}

func joinedBits(a *aggregate, items []item) row.Value {
	how := parts[a.function][0].fold
	result := row.Int(0)
	if how == commonBits {
		result = row.Int(-1)
	}
	for _, it := range items {
		r := wire.NewReader(it.name)
		if v := row.ReadStored(&r); how != oddBits || it.weight%2 == 1 {
			result = how.joinBits(result, v)
		}
	}
	return result
}

// Subtract takes one row's prepared arguments out of group i. Its lineage stays.
func (t *Table) Subtract(i int, args []row.Value) {
	words := t.Words(i)
	for _, s := range t.set.scalars {
		switch {
		case args[s.arg].IsNull():
		case s.fold == tally:
			words[s.word]--
		case s.fold.adds():
			if term := row.Negate(t.termOf(s, args)); !addInPlace(words[s.word:], term) {
				t.merge(s, words, 1, term, &rank{})
			}
		}
	}
	for _, bag := range t.set.bags {
		t.addToBag(i, bag, args, math.MaxUint64)
	}
	t.MarkDirty(i)
}

// IsEmpty reports whether the withdrawals of group i have undone all its rows.
func (t *Table) IsEmpty(i int) bool {
	words := t.Words(i)
	return t.firstItem(i) < 0 && !slices.ContainsFunc(t.set.scalars, func(s scalar) bool {
		n, v := t.load(s, words)
		return s.fold == tally && n != 0 || s.fold.adds() && n != 0 && v.Sign() != 0
	})
}

// Scalar returns what one aggregate keeps of group i. It must be a count, or in a set of events a min or a max.
func (t *Table) Scalar(i, aggregate int) (count int64, v row.Value) {
	n, v := t.load(t.set.scalars[t.set.aggregates[aggregate].scalar], t.Words(i))
	return int64(n), v
}

// Move takes a piece of group j of from into group i, and reports whether that was the last. Group j is then left empty
// of items, for the caller to remove. The tables may be the same.
func (t *Table) Move(i int, from *Table, j int) (done bool) {
	t.MarkDirty(i)
	for range pieceEntries {
		m := from.firstItem(j)
		if m < 0 {
			t.mergeScalars(i, from, j)
			return true
		}
		name, weight := from.item(m)
		t.mergeItem(i, name, weight)
		from.removeItem(m)
	}
	return false
}
