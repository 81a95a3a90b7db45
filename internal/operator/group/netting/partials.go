package netting

import (
	"encoding/binary"

	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/change"
	"weir/internal/state/paged"
)

// In a shuffle, partial groups are a run of pieces. Each is a tag, a key, and then the scalars or one item of a bag.
const (
	scalarsTag = iota
	itemTag
)

func takeInto(t *aggregate.Table, i int, args []row.Value, withdrawal bool) {
	if withdrawal {
		t.Subtract(i, args)
	} else {
		t.Add(i, args)
	}
}

// Combiner adds up changes ahead of a shuffle. A row that comes and goes between two drains is never sent.
type Combiner struct {
	to       operator.Shuffle
	space    *paged.Space
	partials *aggregate.Table
	changing bool
	values   []row.Value // of a group
	place    []byte
}

// NewCombiner returns one for the host's stream.
func NewCombiner(h *operator.Host, set *aggregate.Set, to operator.Shuffle) *Combiner {
	space := paged.Unlimited()
	return &Combiner{
		to: to, space: space, partials: set.NewTable(space, 0), changing: set.Changing,
		values: make([]row.Value, len(h.Node.Stream.GroupBy)),
	}
}

// Take implements Taker.
func (c *Combiner) Take(key []byte, args []row.Value, withdrawal bool) {
	i, _ := c.partials.Upsert(key)
	takeInto(c.partials, i, args, withdrawal)
}

// Held implements operator.Combiner.
func (c *Combiner) Held() int {
	c.space.Unpin() // or what has been removed would stay until the drain
	return c.partials.Bytes()
}

// Drain implements operator.Combiner.
func (c *Combiner) Drain() {
	for i := range c.partials.All() {
		if c.changing && c.partials.IsEmpty(i) {
			continue
		}
		key := c.partials.Key(i)
		r := wire.NewReader(key)
		for column := range c.values {
			c.values[column] = row.ReadStored(&r)
		}
		c.place = change.AppendPlace(c.place[:0], c.values)
		lane := c.begin(scalarsTag, key)
		*lane = c.partials.AppendScalars(*lane, i)
		for name, weight := range c.partials.Items(i) {
			lane = c.begin(itemTag, key)
			*lane = binary.AppendVarint(wire.AppendBytes(*lane, name), int64(weight))
		}
	}
	clear(c.values)
	c.partials.Reset()
}

func (c *Combiner) begin(tag byte, key []byte) *[]byte {
	lane, _, _ := c.to.Lane(c.place)
	*lane = wire.AppendBytes(append(*lane, tag), key)
	return lane
}

// Take implements Taker.
func (g *Groups) Take(key []byte, args []row.Value, withdrawal bool) {
	t, i := g.entryFor(key)
	takeInto(t, i, args, withdrawal)
}

// Merge implements operator.Merger.
func (g *Groups) Merge(data []byte) error {
	r := wire.NewReader(data)
	for ; r.More(); g.store.Space.Unpin() {
		tag, key := r.Byte(), r.Bytes()
		if tag > itemTag || len(key) < g.partialSuffix() {
			return wire.ErrCorrupt
		}
		t, i := g.entryFor(key)
		if tag == scalarsTag {
			t.MergeScalars(i, &r)
		} else if !t.MergeItem(i, r.Bytes(), uint64(r.Int())) {
			r.Fail()
		}
	}
	return r.Err()
}

// Translate rewrites what a Combiner sent before an edit of the aggregates, for Merge.
func Translate(data []byte, by *aggregate.Translation) (translated []byte, err error) {
	r := wire.NewReader(data)
	for r.More() {
		switch tag, key := r.Byte(), r.Bytes(); tag {
		case scalarsTag:
			translated = by.AppendScalars(wire.AppendBytes(append(translated, tag), key), &r)
		case itemTag:
			name, kept := by.AppendItem(nil, r.Bytes())
			if weight := r.Int(); kept {
				translated = wire.AppendBytes(append(translated, tag), key)
				translated = binary.AppendVarint(wire.AppendBytes(translated, name), weight)
			}
		default:
			r.Fail()
		}
	}
	return translated, r.Err()
}

func (g *Groups) partialSuffix() int {
	if g.Cuts > 0 {
		return g.suffix + numberBytes
	}
	return g.suffix
}

// entryFor returns what a partial group is added to: its group, or an entry that waits for its cut or its run.
func (g *Groups) entryFor(key []byte) (*aggregate.Table, int) {
	if g.Cuts == 0 && g.expiry == nil {
		return g.entries, g.touch(key)
	}
	if g.Cuts > 0 {
		if rest, cut := cutNumber(key); g.Admit(cut) != cut {
			key = appendNumber(rest[:len(rest):len(rest)], g.Admit(cut))
		}
	}
	i, added := g.partials.Upsert(key)
	if added {
		g.waiting.Push(g.cutOf(i), i)
	}
	return g.partials, i
}

func (g *Groups) cutOf(partial int) (cut int64) {
	if g.Cuts > 0 {
		_, cut = cutNumber(g.partials.Key(partial))
	}
	return cut
}

// applyPartial moves a piece of the first that waits.
func (g *Groups) applyPartial() {
	partial := g.waiting.Peek()
	key := g.partials.Key(partial)
	if g.Cuts > 0 {
		key, _ = cutNumber(key)
	}
	var entry int
	if g.expiry == nil {
		entry = g.touch(key)
	} else if entry = g.runFor(key, partial); entry < 0 {
		return
	}
	if !g.entries.Move(entry, g.partials, partial) {
		return
	}
	g.partials.Remove(g.waiting.Pop())
	if g.expiry != nil && g.entries.Own(entry)[alarmWord] == noAlarm {
		g.setAlarm(entry, g.deadline(entry))
	}
}
