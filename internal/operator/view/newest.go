package view

import (
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/join"
	"weir/internal/operator/layout"
	"weir/internal/operator/project"
	"weir/internal/state"
	"weir/watermark"
)

// Newest is the last step of a view, with its where and select.
type Newest struct{ join.TableLatecomer }

// Describe implements graph.Operator.
func (Newest) Describe(n *graph.Node) string { return operator.DescribeStream(n) }

// Traits implements graph.Operator.
func (Newest) Traits(n *graph.Node) []graph.Trait {
	return join.TableTraits(n.Stream, n.Stream.View, "from")
}

type newestStep struct {
	host   *operator.Host
	store  *state.Store
	rows   *state.Table
	absent *state.Timeline // its entries may be stale
	// keep is how long a row that is out of the view is remembered.
	keep, now, watermark int64

	// pending has the last change of each row since it was published, as a stored row or none.
	// The word says that the row was new to the view.
	pending state.Map
	stored  *layout.Descriptors
	offered bool
	settled int64 // the watermark when nothing was last pending

	out, passedOver operator.Arrivals
	withdrawals     *operator.Outlet
	// Of the change being published: its key as text, and whether its row is out, and in which form of that key.
	key   []byte
	isOut bool
	form  uint64
	// written says that the change has given a row. digest is that of the row, or else of the one that was out.
	written bool
	digest  uint64

	parts     []row.Value
	packedKey []byte
}

// inViewBit is set in the digest of a row that is in the view. Version 1 has 0 there instead.
const inViewBit = 1 << 63

// absentSince returns 0 for a row that is in the view.
func absentSince(words []uint64) int64 { return max(int64(words[absentWord]), 0) }

// The words of a row: the number of its last change, and the wall time since which it is out of the view, or its digest.
const (
	numberWord = iota
	absentWord
	rowWords
)

// NewState implements operator.Keyed.
func (Newest) NewState(h *operator.Host, store *state.Store) operator.State {
	s := &newestStep{
		host: h, store: store, rows: state.NewTable(store.Space, rowWords),
		keep: h.Node.Stream.View.Table.Keep.Milliseconds(), watermark: watermark.None,
		withdrawals: h.NewOutlet(layout.OfColumns(nil)), key: []byte{},
		pending: state.NewMap(store.Space, 1), stored: layout.NewDescriptors(store), settled: watermark.None,
	}
	s.absent = s.rows.NewTimeline(nil)
	store.Shelve("", s.rows)
	s.pending.Require(func(i int) bool { return len(s.pending.Key(i)) > 0 })
	store.Shelve("pending", s.pending.Table)
	s.passedOver = h.NewArrivals(func(in *layout.Layout) operator.Inlet {
		return &checker{Outcomes: h.NewOutcomes(in), selection: project.NewSelection(h, in)}
	})
	s.out = h.NewArrivals(func(in *layout.Layout) operator.Inlet {
		selection := project.NewSelection(h, in)
		outlet := h.NewOutlet(selection.Out)
		outlet.Sink.UseRowKeys()
		p := &publisher{Outcomes: h.NewOutcomes(in), step: s, selection: selection, outlet: outlet}
		if key := h.Node.Stream.View.Table.Key; len(key) == 1 && outlet.Sink.HasKeyFormats() {
			p.keyPart = in.Compile(h.Compiler(), key[0])
		}
		return p
	})
	return s
}

// Receive keeps a change for the end of the cycle, unless a later one of its row has come.
func (s *newestStep) Receive(head []byte, packed layout.Packed) error {
	r := wire.NewReader(head)
	r.Byte() // the side
	c := readChange(&r)
	if r.Err() != nil || len(c.Key) == 0 {
		return operator.ErrCorrupt
	}
	i, added := s.rows.Upsert(c.Key)
	words := s.rows.Words(i)
	if c.Number < words[numberWord]&^bareKey {
		return nil
	}
	words[numberWord] = c.Number | words[numberWord]&bareKey
	s.rows.MarkDirty(i)
	waiting, _ := s.pending.Upsert(c.Key)
	if added {
		words[absentWord] = uint64(max(s.host.Now, 1))
		s.pending.Words(waiting)[0] = 1
	}
	former := s.stored.Load(s.pending.Value(waiting))
	s.pending.SetValue(waiting, s.stored.Store(packed))
	if former.Exists() {
		return s.passedOver.Deliver(former)
	}
	return nil
}

// publishOne publishes a pending change, unless its row ends as it was.
func (s *newestStep) publishOne() error {
	waiting := s.pending.Any()
	identity, isNew := s.pending.Key(waiting), s.pending.Words(waiting)[0] == 1
	packed := s.stored.Load(s.pending.Value(waiting))
	s.pending.Remove(waiting)
	s.offered = s.Owes()

	i, _ := s.rows.Upsert(identity)
	words := s.rows.Words(i)
	s.rows.MarkDirty(i)
	wasIn := absentSince(words) == 0
	s.isOut, s.form, s.digest = wasIn, words[numberWord]&bareKey, words[absentWord]
	s.key = append(s.key[:0], identity[1:]...)
	s.written = false
	if packed.Exists() {
		if err := s.out.Deliver(packed); err != nil {
			return err
		}
	}
	words[numberWord] &^= bareKey
	if s.written {
		words[numberWord] |= s.form
		words[absentWord] = s.digest
		return nil
	}
	if wasIn || isNew {
		s.absent.Push(s.host.Now+s.keep, i)
	}
	words[absentWord] = uint64(max(s.host.Now, 1))
	return s.withdraw()
}

func (s *newestStep) withdraw() error {
	if !s.isOut {
		return nil
	}
	s.isOut = false
	return s.withdrawals.Withdraw(s.rowKey(s.form), 0)
}

// Advance gives a watermark that only a flush moves.
func (s *newestStep) Advance(to, now int64) {
	s.watermark = max(s.watermark, to)
	s.now = now
	if !s.Owes() {
		s.settled = s.watermark
	}
}

// Owes implements operator.Cyclic.
func (s *newestStep) Owes() bool { return s.pending.Len() > 0 }

// EndCycle implements operator.Cyclic.
func (s *newestStep) EndCycle() { s.offered = s.Owes() }

func (s *newestStep) Due() bool { return s.offered || s.absent.First() <= s.now }

// Work publishes a change, or else forgets a row that is out of the view, unless it has come back or changed since.
func (s *newestStep) Work() error {
	if s.offered {
		return s.publishOne()
	}
	i := s.absent.Pop()
	if !s.rows.Has(i) {
		return nil
	}
	switch since := absentSince(s.rows.Words(i)); {
	case since == 0:
	case s.pending.Find(s.rows.Key(i)) >= 0:
		s.absent.Push(s.now+s.keep, i)
	case since+s.keep <= s.now:
		s.rows.Remove(i)
	default:
		s.absent.Push(since+s.keep, i)
	}
	return nil
}

func (s *newestStep) Closing() changelog.Closing {
	if s.Owes() {
		return changelog.Closing{Settled: s.settled}
	}
	return changelog.Closing{Settled: s.watermark}
}

func (s *newestStep) Restore(blocks []changelog.Live, at changelog.Closing) error {
	err := s.store.Restore(blocks, nil)
	for i := range s.rows.Loaded() {
		if since := absentSince(s.rows.Words(i)); since != 0 {
			s.absent.Push(since+s.keep, i)
		}
	}
	s.settled = at.Settled
	s.EndCycle()
	return err
}
