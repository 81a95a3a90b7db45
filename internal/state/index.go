package state

import "weir/internal/state/paged"

// Index gives the entries of a list that have a key, in the order of a time and then of their numbers.
// So a restore gets the same order. Each operation costs the logarithm of the key's entries.
type Index struct {
	list     *Table
	describe func(entry int) (key []byte, time int64)
	keys     *Table
	trees    forest
}

// The words of a key.
const (
	rootWord = iota
	lengthWord
	keyWords
)

// NewIndex returns an empty index, in which the owner must keep every entry for which describe gives a key that is not
// empty.
func (t *Table) NewIndex(describe func(entry int) (key []byte, time int64)) *Index {
	x := &Index{list: t, describe: describe, keys: NewTable(t.space, keyWords), trees: forest{cells: t.space.NewHeap()}}
	t.followers = append(t.followers, x)
	return x
}

// Run is entries of one key. It is valid until the next change of that key.
type Run struct {
	trees      *forest
	root       node
	start, end int
}

// Len is the number of entries.
func (r Run) Len() int { return r.end - r.start }

// At returns one of them.
func (r Run) At(i int) Timed { return r.trees.at(r.root, r.start+i) }

// From returns those of the entries whose time is at least this.
func (r Run) From(time int64) Run {
	if r.Len() > 0 {
		r.start = max(r.start, r.trees.rank(r.root, Timed{Time: time}))
	}
	return r
}

// Of returns a key's entries.
func (x *Index) Of(key []byte) Run {
	if k := x.keys.Find(key); k >= 0 {
		words := x.keys.Words(k)
		return Run{trees: &x.trees, root: node(words[rootWord]), end: int(words[lengthWord])}
	}
	return Run{}
}

// Rank is how many of a key's entries come before one that is in the index.
func (x *Index) Rank(key []byte, t Timed) int { return x.trees.rank(x.Of(key).root, t) }

// Insert adds an entry.
func (x *Index) Insert(key []byte, t Timed) {
	k, _ := x.keys.Upsert(key)
	words := x.keys.Words(k)
	words[rootWord] = uint64(x.trees.insert(node(words[rootWord]), t))
	words[lengthWord]++
}

// Remove takes an entry out.
func (x *Index) Remove(key []byte, t Timed) {
	k := x.keys.Find(key)
	words := x.keys.Words(k)
	words[rootWord] = uint64(x.trees.remove(node(words[rootWord]), t))
	words[lengthWord]--
	if words[lengthWord] == 0 {
		x.keys.Remove(k)
	}
}

func (x *Index) forget(entry int) {
	if key, time := x.describe(entry); len(key) > 0 {
		x.Remove(key, Timed{time, entry})
	}
}

func (x *Index) learn() {
	for i := range x.list.Loaded() {
		if key, time := x.describe(i); len(key) > 0 {
			x.Insert(key, Timed{time, i})
		}
	}
}

// Reset is for the table to call.
func (x *Index) Reset() {
	x.keys.Reset()
	x.trees.cells.Reset()
}

// Image implements paged.Imager.
func (x *Index) Image(m *paged.Image) {
	x.keys.Image(m)
	x.trees.cells.Image(m)
}
