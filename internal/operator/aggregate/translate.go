package aggregate

import (
	"encoding/binary"
	"slices"

	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/state"
)

// Translation rewrites what one set has stored as another would have. An aggregate that only the first has is dropped,
// and one that only the second has is as if it had had no rows.
type Translation struct {
	from, to *Set
	// These have, for each scalar and argument of to, the place of the same in from, or -1.
	scalars, args []int
	bags          map[byte]byte // from from's to to's

	cells  []cell
	values []row.Value
}

// NewTranslation goes from the first of some layouts to the last. An aggregate is kept only if all of them have it:
// what was stored of it before an edit removed it has not been kept up.
func NewTranslation(layouts ...Layout) *Translation {
	from, to := layouts[0], layouts[len(layouts)-1]
	t := &Translation{from: from.set(), to: to.set(), bags: map[byte]byte{}}
	t.scalars = slices.Repeat([]int{-1}, len(t.to.scalars))
	t.args = slices.Repeat([]int{-1}, t.to.RankAt())
	t.cells = make([]cell, len(t.from.scalars))
	t.values = make([]row.Value, t.from.Args())
	for i, m := range to.Members {
		if !slices.ContainsFunc(layouts, func(l Layout) bool { return l.placeOf(m.Identity) < 0 }) {
			t.keep(from.placeOf(m.Identity), i)
		}
	}
	if from.Traced && to.Traced {
		t.keep(len(from.Members), len(to.Members))
	}
	return t
}

func (t *Translation) keep(from, to int) {
	old, a := t.from.aggregates[from], t.to.aggregates[to]
	for i := range min(t.from.scalarsOf(from), t.to.scalarsOf(to)) {
		t.scalars[a.scalar+i] = old.scalar + i
	}
	if a.inBag && old.inBag {
		t.bags[byte(old.bag)] = byte(a.bag)
		old, a = t.from.aggregates[old.bag], t.to.aggregates[a.bag] // a shared bag takes its owner's arguments
	}
	for i := range a.function.width() {
		t.args[a.arg+i] = old.arg + i
	}
}

// scalarsOf counts those of aggregate i.
func (s *Set) scalarsOf(i int) int {
	if i+1 < len(s.aggregates) {
		return s.aggregates[i+1].scalar - s.aggregates[i].scalar
	}
	return len(s.scalars) - s.aggregates[i].scalar
}

// AppendScalars translates what Table.AppendScalars wrote.
func (t *Translation) AppendScalars(dst []byte, r *wire.Reader) []byte {
	for i, s := range t.from.scalars {
		t.cells[i].read(s.fold, r)
	}
	for i, s := range t.to.scalars {
		var c cell
		if old := t.scalars[i]; old >= 0 && t.cells[old].n > 0 {
			c = t.cells[old].refolded(t.from.scalars[old].fold, s.fold)
		}
		dst = c.append(dst, s.fold)
	}
	return dst
}

// AppendNoScalars appends those of a group with no rows.
func (t *Translation) AppendNoScalars(dst []byte) []byte {
	return append(dst, make([]byte, len(t.to.scalars))...)
}

// refolded is for a first or a last, whose fold depends on whether some other aggregate makes the set Fine.
func (c cell) refolded(from, to fold) cell {
	switch {
	case from == to:
	case to.keepsTuple():
		var tuple []byte
		for _, part := range c.at {
			tuple = row.Int(part).AppendStored(tuple)
		}
		c.v = row.Text(string(c.v.AppendStored(appendEmptyTexts(tuple))))
	default:
		r := wire.NewReader(bytesOf(c.v))
		for i := range c.at {
			c.at[i], _ = row.ReadStored(&r).Int64()
		}
		c.v = valueOfTuple(r.Rest())
	}
	return c
}

// appendEmptyTexts makes a rank fine.
func appendEmptyTexts(dst []byte) []byte {
	for range FineRankArgs - RankArgs {
		dst = row.Text("").AppendStored(dst)
	}
	return dst
}

// AppendItem translates the name of an item. It reports false if no aggregate reads its bag any more.
func (t *Translation) AppendItem(dst, name []byte) (_ []byte, kept bool) {
	r := wire.NewReader(name)
	bag, kept := t.bags[r.Byte()]
	if !kept || r.Err() != nil {
		return dst, false
	}
	dst = append(dst, bag)
	if t.from.Fine != t.to.Fine && t.to.aggregates[bag].function.goesByRowOrder() {
		for range RankArgs {
			dst = binary.AppendVarint(dst, r.Int())
		}
		if t.to.Fine {
			dst = appendEmptyTexts(dst)
		}
		for range t.from.Args() - t.from.RankAt() - RankArgs {
			row.ReadStored(&r)
		}
	}
	return append(dst, r.Rest()...), true
}

// AppendArgs translates the stored arguments of one row.
func (t *Translation) AppendArgs(dst []byte, r *wire.Reader) []byte {
	for i := range t.values {
		t.values[i] = row.ReadStored(r)
	}
	for _, old := range t.args {
		v := row.Null
		if old >= 0 {
			v = t.values[old]
		}
		dst = v.AppendStored(dst)
	}
	rank := t.values[t.from.RankAt():]
	for i := range t.to.Args() - t.to.RankAt() {
		switch {
		case i < len(rank):
			dst = rank[i].AppendStored(dst)
		case i < RankArgs: // only aggregates for which the row has nothing go by it
			dst = row.Int(0).AppendStored(dst)
		default:
			dst = row.Text("").AppendStored(dst)
		}
	}
	return dst
}

// Earlier is the blocks that a task stored under another layout.
type Earlier struct {
	Until       uint64 // the last commit under it
	Translation *Translation
}

// ReadEarlier must come before the restore of the set's tables. It takes the oldest first.
func (s *Set) ReadEarlier(earlier []Earlier) { s.earlier = earlier }

// Translator returns one for a table whose entries depend on the set's layout.
func (s *Set) Translator(entries func(*Translation) state.Translate) state.Translator {
	return func(sequence uint64) state.Translate {
		for _, e := range s.earlier {
			if sequence <= e.Until {
				return entries(e.Translation)
			}
		}
		return nil
	}
}

func (t *Table) translateGroups(by *Translation) state.Translate {
	var words []byte
	return func(key []byte, r *wire.Reader) (_, _ []byte, kept bool) {
		words = by.AppendScalars(words[:0], r)
		words = state.CopyWords(words, r, t.WordCount()-t.set.words)
		return key, words, true
	}
}

func translateItems(by *Translation) state.Translate {
	var newKey, weight []byte
	return func(key []byte, r *wire.Reader) (_, _ []byte, kept bool) {
		weight = state.CopyWords(weight[:0], r, 1)
		if len(key) <= groupBytes {
			r.Fail()
			return nil, nil, false
		}
		newKey, kept = by.AppendItem(append(newKey[:0], key[:groupBytes]...), key[groupBytes:])
		return newKey, weight, kept
	}
}

// cell is the stored form of one scalar, as Table.AppendScalars describes it.
type cell struct {
	n  uint64
	v  row.Value
	at rank
}

func (c *cell) append(dst []byte, f fold) []byte {
	dst = binary.AppendUvarint(dst, c.n)
	if c.n == 0 || f == tally {
		return dst
	}
	dst = c.v.AppendStored(dst)
	if f >= earliest {
		for _, part := range c.at {
			dst = binary.AppendVarint(dst, part)
		}
	}
	return dst
}

func (c *cell) read(f fold, r *wire.Reader) {
	c.n = r.Uint()
	if c.n == 0 || f == tally {
		return
	}
	c.v = row.ReadStored(r)
	if f >= earliest {
		c.at = rank{r.Int(), r.Int(), r.Int()}
	}
}
