package state

import (
	"cmp"
	"math/bits"

	"weir/internal/state/paged"
)

// forest holds B-trees of Timed that count their entries, so that one can be found by its rank. A node's cell is
// sized to its items, as most trees have one or two. So thin nodes waste little, and are not merged.
type forest struct {
	cells paged.Heap
	// tie, if set, orders entries of one time before their numbers do.
	tie func(a, b int) int
}

func (f *forest) before(a, b Timed) bool {
	if f.tie != nil && a.Time == b.Time && a.Entry != b.Entry {
		return cmp.Or(f.tie(a.Entry, b.Entry), a.Entry-b.Entry) < 0
	}
	return a.before(b)
}

// The words of an item. A leaf's have only the first two.
// A branch's have a child, a bound that none of the child's entries is before, and their number.
// The first item's bound is never used, and so not kept up.
const (
	leafWidth   = 2
	childWord   = 2
	countWord   = 3
	branchWidth = 4

	mostNodeWords = paged.WholeCell / 8
)

// node is a cell's offset, and below it a byte each for the cell's words, the words in use, and an item's width.
// The zero node is empty.
type node uint64

func (n node) offset() int  { return int(n >> 24) }
func (n node) room() int    { return int(uint8(n >> 16)) }
func (n node) used() int    { return int(uint8(n >> 8)) }
func (n node) isLeaf() bool { return uint8(n) == leafWidth }
func (n node) width() int   { return int(uint8(n)) }

func (n node) using(words int) node { return n&^0xff00 | node(words)<<8 }

func (f *forest) words(n node) []uint64 { return f.cells.Words(n.offset(), n.used()) }

func (f *forest) create(width int, items []uint64) node {
	room := 1 << bits.Len(uint(len(items)-1))
	n := node(f.cells.Claim(8*room)<<24 | room<<16 | width).using(len(items))
	copy(f.words(n), items)
	return n
}

func (f *forest) release(n node) { f.cells.Release(n.offset(), 8*n.room()) }

// placeInLeaf returns where the first entry that is not before t begins.
func (f *forest) placeInLeaf(words []uint64, t Timed) int {
	low, high := 0, len(words)/leafWidth
	for low < high {
		if middle := (low + high) / 2; f.before(timedAt(words[middle*leafWidth:]), t) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low * leafWidth
}

// placeInBranch returns where the item begins under which t belongs.
func (f *forest) placeInBranch(words []uint64, t Timed) int {
	low, high := 1, len(words)/branchWidth
	for low < high {
		if middle := (low + high) / 2; f.before(t, timedAt(words[middle*branchWidth:])) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return (low - 1) * branchWidth
}

func countUnder(items []uint64) (entries int) {
	for at := countWord; at < len(items); at += branchWidth {
		entries += int(items[at])
	}
	return entries
}

func (f *forest) at(n node, rank int) Timed {
	for !n.isLeaf() {
		items := f.words(n)
		for ; rank >= int(items[countWord]); items = items[branchWidth:] {
			rank -= int(items[countWord])
		}
		n = node(items[childWord])
	}
	return timedAt(f.words(n)[rank*leafWidth:])
}

// rank is the number of entries before t.
func (f *forest) rank(n node, t Timed) (rank int) {
	for !n.isLeaf() {
		words := f.words(n)
		at := f.placeInBranch(words, t)
		rank += countUnder(words[:at])
		n = node(words[at+childWord])
	}
	return rank + f.placeInLeaf(f.words(n), t)/leafWidth
}

// insert returns the new root.
func (f *forest) insert(root node, t Timed) node {
	if root == 0 {
		return f.create(leafWidth, []uint64{uint64(t.Time), uint64(t.Entry)})
	}
	root, sibling := f.insertUnder(root, t)
	if sibling == 0 {
		return root
	}
	return f.create(branchWidth, f.appendItem(f.appendItem(make([]uint64, 0, 2*branchWidth), root), sibling))
}

// insertUnder returns what takes the node's place: itself or a larger one, or two halves.
func (f *forest) insertUnder(n node, t Timed) (first, second node) {
	words := f.words(n)
	if n.isLeaf() {
		return f.add(n, f.placeInLeaf(words, t), []uint64{uint64(t.Time), uint64(t.Entry)})
	}
	at := f.placeInBranch(words, t)
	child, sibling := f.insertUnder(node(words[at+childWord]), t)
	words[at+childWord] = uint64(child)
	words[at+countWord]++
	if sibling == 0 {
		return n, 0
	}
	item := f.appendItem(make([]uint64, 0, branchWidth), sibling)
	words[at+countWord] -= item[countWord]
	return f.add(n, at+branchWidth, item)
}

func (f *forest) appendItem(items []uint64, child node) []uint64 {
	words := f.words(child)
	count := len(words) / leafWidth
	if !child.isLeaf() {
		count = countUnder(words)
	}
	return append(items, words[0], words[1], uint64(child), uint64(count))
}

func (f *forest) add(n node, at int, item []uint64) (first, second node) {
	if n.used() < n.room() {
		n = n.using(n.used() + len(item))
		words := f.words(n)
		copy(words[at+len(item):], words[at:])
		copy(words[at:], item)
		return n, 0
	}
	words := f.words(n)
	all := append(append(append(make([]uint64, 0, mostNodeWords+branchWidth), words[:at]...), item...), words[at:]...)
	f.release(n)
	if len(all) <= mostNodeWords {
		return f.create(n.width(), all), 0
	}
	// The first half fills its cell, so entries that come in order waste nothing.
	return f.create(n.width(), all[:mostNodeWords/2]), f.create(n.width(), all[mostNodeWords/2:])
}

// remove takes out an entry that the tree has, and returns the new root.
func (f *forest) remove(root node, t Timed) node {
	for root = f.removeUnder(root, t); root != 0 && !root.isLeaf() && root.used() == branchWidth; {
		only := node(f.words(root)[childWord])
		f.release(root)
		root = only
	}
	return root
}

func (f *forest) removeUnder(n node, t Timed) node {
	words := f.words(n)
	if n.isLeaf() {
		return f.drop(n, f.placeInLeaf(words, t))
	}
	at := f.placeInBranch(words, t)
	child := f.removeUnder(node(words[at+childWord]), t)
	if child == 0 {
		return f.drop(n, at)
	}
	words[at+childWord] = uint64(child)
	words[at+countWord]--
	if f.tie != nil && timedAt(words[at:]) == t { // tie reads a bound's entry, so that must exist
		f.at(child, 0).put(words[at:])
	}
	return n
}

func (f *forest) drop(n node, at int) (rest node) {
	words := f.words(n)
	left := words[:at+copy(words[at:], words[at+n.width():])]
	if 8*len(left) > n.room() {
		return n.using(len(left))
	}
	if len(left) > 0 {
		rest = f.create(n.width(), left)
	}
	f.release(n)
	return rest
}
