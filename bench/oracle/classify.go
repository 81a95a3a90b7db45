package oracle

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// suspectBits is the size of the filter that spares most results the closer look.
const suspectBits = 1 << 27

// classifier takes the closer look at what pairing left over. It sorts those messages by
// identity, along with the expected ones that they may be copies of, and judges each identity.
type classifier struct {
	comparer
	check  *Check
	scores *scores
	sorter *sorter
	// suspects has a bit set for the identity of each unpaired output record.
	suspects    bitset
	suspectBits uint64
	entry       []byte
}

// filing is one message in the classifier's sort.
type filing struct {
	message
	expected                bool
	owed                    standing // of an expected message
	paired                  bool     // likewise
	named, inScope, excused bool     // of its identity
	valid                   bool
}

func newClassifier(c *Check, s *scores) *classifier {
	bits := min(suspectBits, 64*c.got.count+1)
	return &classifier{
		comparer: comparer{Expected: c.expected, CheckOptions: c.options}, check: c, scores: s,
		sorter:   newSorter(c.store, c.expected.options.MemoryBudget/4),
		suspects: newBitset(bits), suspectBits: uint64(bits),
	}
}

func (c *classifier) run(p *pairing) error {
	if err := c.fileOutput(p); err != nil {
		return err
	}
	if err := c.fileExpected(p); err != nil {
		return err
	}
	c.sorter.seal()

	group := group{comparer: &c.comparer, scores: c.scores}
	var current xxh3.Uint128
	entries := c.sorter.sorted()
	for entries.next() {
		entry := decoder(entries.entry)
		if digest := (xxh3.Uint128{Hi: entries.hash, Lo: binary.BigEndian.Uint64(entry.take(8))}); digest != current {
			group.settle()
			current = digest
		}
		group.add(entry.filing())
	}
	group.settle()
	return entries.err
}

func (c *classifier) fileOutput(p *pairing) error {
	if p.pairs == c.check.got.count {
		return nil
	}
	return c.check.got.each(func(position int64, m message, _ standing) {
		if !p.got.has(position) {
			f := filing{message: m, valid: isObject(m.value)}
			digest := c.digest(&f)
			c.suspects.set(int64(digest.Hi % c.suspectBits))
			c.file(digest, f)
		}
	})
}

func (c *classifier) fileExpected(p *pairing) error {
	anySuspects := p.pairs < c.check.got.count
	return c.results.each(func(position int64, m message, owed standing) {
		if !c.check.selected[m.topic] {
			return
		}
		f := filing{message: m, expected: true, owed: owed, paired: p.expected.has(position), valid: true}
		if !f.paired || anySuspects {
			if digest := c.digest(&f); !f.paired || c.suspects.has(int64(digest.Hi%c.suspectBits)) {
				c.file(digest, f)
				return
			}
		}
		switch owed {
		case due:
			c.scores.tallies[m.topic].Exact++
		case pending:
			c.scores.tallies[m.topic].add(Tally{Expected: 1, Exact: 1, Unchecked: -1})
		}
	})
}

// digest hashes the message's identity, and notes in f what else the identity says.
func (c *classifier) digest(f *filing) xxh3.Uint128 {
	id := c.identify(f.message, f.valid)
	f.named, f.inScope, f.excused = id.named, id.inScope, id.excused
	seed := uint64(f.topic) << 1
	if !f.valid {
		seed++ // so that stray bytes cannot spell a result's identity
	}
	return xxh3.Hash128Seed(id.text, seed)
}

// file sorts an identity's expected messages first, those that are due before the others, and equal ones together.
func (c *classifier) file(digest xxh3.Uint128, f filing) {
	entry := binary.BigEndian.AppendUint64(c.entry[:0], digest.Lo)
	entry = appendMessage(append(appendFlag(entry, f.expected), byte(f.owed)), f.message)
	entry = appendFlag(entry, f.excused)
	c.entry = appendFlag(appendFlag(appendFlag(appendFlag(entry, f.paired), f.named), f.inScope), f.valid)
	c.sorter.add(digest.Hi, c.entry)
}

func (d *decoder) filing() filing {
	return filing{
		expected: d.flag(), owed: d.standing(), message: d.message(), excused: d.flag(),
		paired: d.flag(), named: d.flag(), inScope: d.flag(), valid: d.flag(),
	}
}

func (m message) clone() message {
	return message{topic: m.topic, key: bytes.Clone(m.key), value: bytes.Clone(m.value)}
}

func (m message) equal(other message) bool {
	return (m.key == nil) == (other.key == nil) && bytes.Equal(m.key, other.key) && bytes.Equal(m.value, other.value)
}
