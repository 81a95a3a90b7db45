package match

import "weir/internal/state"

// classes is a forest. A root is a class of attempts; any other node was one, until it was merged into its parent.
// Rows go by their numbers within their key, from 1.
//
// The last row on which an attempt can end is the last that a node above it has noted since the two were joined.
// So a merge and an ending each change one node, however many attempts there are.
type classes struct{ *state.Table }

// The words of a node.
const (
	parentWord = iota // its entry plus one, or 0
	usersWord         // how many rows and nodes lead here
	rankWord          // bounds the depth below it
	endWord           // the last row on which its attempts could end, or 0
	joinedWord        // the row at which it was merged
	firstWord         // of a root: the row that began its earliest attempt
	openWord          // of a root: 1 while it has threads
	classWords
)

const noClass = -1

func (c classes) set(node, word int, value uint64) {
	c.Words(node)[word] = value
	c.MarkDirty(node)
}

func (c classes) add(first uint64) (node int) {
	node = c.Append(nil)
	c.set(node, firstWord, first)
	c.set(node, openWord, 1)
	return node
}

func (c classes) use(node int) { c.set(node, usersWord, c.Words(node)[usersWord]+1) }

func (c classes) isUsed(node int) bool { return c.Words(node)[usersWord] > 0 }

// merge takes two roots, and returns the one that stays so.
func (c classes) merge(a, b int, at uint64) (root int) {
	if c.Words(a)[rankWord] < c.Words(b)[rankWord] {
		a, b = b, a
	}
	own, other := c.Words(a), c.Words(b)
	own[rankWord] = max(own[rankWord], other[rankWord]+1)
	own[firstWord] = min(own[firstWord], other[firstWord])
	c.use(a)
	other[joinedWord] = at
	other[openWord] = 0
	c.set(b, parentWord, uint64(a+1))
	return a
}

// close takes a root that has no threads left.
func (c classes) close(root int) {
	if c.isUsed(root) {
		c.set(root, openWord, 0)
	} else {
		c.Remove(root)
	}
}

// release undoes a use. An open class stays until its key's list of them is next written.
func (c classes) release(node int) {
	for node != noClass {
		words := c.Words(node)
		c.set(node, usersWord, words[usersWord]-1)
		if words[usersWord] > 0 || words[openWord] != 0 {
			return
		}
		parent := int(words[parentWord]) - 1
		c.Remove(node)
		node = parent
	}
}

// resolve takes an attempt that joined a node at a row, on which it could end or not.
func (c classes) resolve(node int, joined, end uint64) (lastEnd uint64, isOpen bool) {
	for node != noClass {
		words := c.Words(node)
		if words[endWord] > joined {
			end = words[endWord]
		}
		joined = words[joinedWord]
		isOpen = words[openWord] != 0
		node = int(words[parentWord]) - 1
	}
	return end, isOpen
}
