package upsert

import (
	"bytes"
	"cmp"
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/layout"
	"weir/internal/operator/output"
	"weir/internal/state"
)

// step holds the current rows of each Kafka key, and what the topics have under it. Its keys are places.
type step struct {
	*change.Gate
	*change.Receiver
	store  *state.Store
	rows   *layout.Descriptors
	counts *changelog.Counts

	members *change.Multiset
	touched *state.Table
	// The value of a written key is its parts if some entry has a key_format, and its JSON if one writes change events.
	written state.Map

	out         operator.Arrivals
	withdrawals *operator.Outlet
	former      output.Former
	entry       int // in written, of the key that is being published
}

// The words of a written key.
const (
	digestWord  = iota // of the last row, also if that was dead
	entriesWord        // see output.Former
	isOutWord
	writtenWords
)

// NewState implements operator.Keyed.
func (Operator) NewState(h *operator.Host, store *state.Store) operator.State {
	s := &step{
		store: store, rows: layout.NewDescriptors(store), counts: h.CountsOf(h.Node.Stream.Name),
		members: change.NewMultiset(store), touched: state.NewTable(store.Space, 0),
		written: state.NewMap(store.Space, writtenWords), withdrawals: h.NewTopicsOutlet(layout.OfColumns(nil)),
	}
	s.Gate = change.NewGate(h, store, s)
	s.Receiver = change.NewReceiver(change.NewQueue(store, s.Gate, 0), s.rows, s.apply)
	s.out = h.NewArrivals(func(in *layout.Layout) operator.Inlet { return newWriter(h, s, in) })
	s.withdrawals.Sink.Follow(&s.former)
	s.touched.Require(func(i int) bool { return len(s.touched.Key(i)) > 0 })
	store.Shelve("touched", s.touched)
	store.Shelve("written", s.written.Table)
	return s
}

func (s *step) apply(h change.Head) {
	if h.Withdrawal {
		s.members.Remove(h.Member, func(int) {})
	} else {
		s.members.Add(h.Member)
	}
	if i, added := s.touched.Upsert(h.Key); added {
		s.Touch()
		s.touched.MarkDirty(i)
	}
}

func (s *step) HasNews() bool { return s.touched.Len() > 0 }

// Give publishes one key.
func (s *step) Give() error {
	i := s.touched.Any()
	place := s.touched.Key(i)
	s.touched.Remove(i)
	s.entry, _ = s.written.Upsert(place)
	current := s.members.Of(place)
	if current.Len() == 0 {
		err := s.withdraw()
		s.written.Remove(s.entry)
		return err
	}
	if current.Len() > 1 {
		s.counts.Conflicts++
	}
	s.written.MarkDirty(s.entry)
	first := s.members.Member(current.At(0).Entry)
	return s.out.DeliverChange(s.rows.Load(first.Row), s.Adding())
}

// recall sets former, and returns the key under which that went out, in the form of Sink.AppendKey.
func (s *step) recall() (key []byte) {
	r := wire.NewReader(s.written.Value(s.entry))
	parts := r.Bytes()
	s.former = output.Former{Entries: s.written.Words(s.entry)[entriesWord], Object: r.Rest()}
	return s.keyOf(parts)
}

func (s *step) keyOf(parts []byte) []byte {
	if s.withdrawals.Sink.HasKeyFormats() {
		return parts
	}
	return change.KeyIn(s.written.Key(s.entry))
}

func (s *step) withdraw() error {
	words := s.written.Words(s.entry)
	if words[isOutWord] == 0 {
		return nil
	}
	err := s.withdrawals.Withdraw(s.recall(), s.Cut)
	words[isOutWord] = 0
	words[entriesWord] = 0
	s.written.SetValue(s.entry, nil)
	return err
}

func (s *step) Restore(blocks []changelog.Live, at changelog.Closing) error {
	if err := s.store.Restore(blocks, nil); err != nil {
		return err
	}
	s.Queue.Restored()
	s.Gate.Restored(at)
	return nil
}

// writer takes the first row of the key that is being published.
type writer struct {
	operator.Outcomes
	step        *step
	in          *layout.Layout
	key         keyReader
	outlet      *operator.Outlet
	keepsObject bool

	row          row.Row
	parts, value []byte
}

func newWriter(h *operator.Host, s *step, in *layout.Layout) *writer {
	w := &writer{
		Outcomes: h.NewOutcomes(in), step: s, in: in, key: newKeyReader(h, in), outlet: h.NewTopicsOutlet(in),
		keepsObject: slices.ContainsFunc(h.Node.Stream.Sinks(), func(to *app.Sink) bool { return to.CDC }),
	}
	w.outlet.Sink.UseRowKeys()
	w.outlet.Sink.Follow(&s.former)
	return w
}

func (w *writer) Push(r *row.Row) error {
	s := w.step
	objectAt, err := w.describe(r)
	if err != nil {
		return err // the inlet has done the same, so it is a fault
	}
	takers, err := w.outlet.Sink.Route(r)
	words := s.written.Words(s.entry)
	digest := w.outlet.Sink.Digest(w.value, takers, r)
	if digest == words[digestWord] {
		return nil
	}
	words[digestWord] = digest
	if err == nil {
		err = w.write(r)
	}
	if err != nil {
		return cmp.Or(w.DeadResult(err, r), s.withdraw())
	}
	words[entriesWord] = takers
	words[isOutWord] = 1
	if !w.keepsObject {
		w.value = w.value[:objectAt]
	}
	s.written.SetValue(s.entry, w.value)
	return nil
}

// describe sets value to the parts of the row's key, and then its JSON.
func (w *writer) describe(r *row.Row) (objectAt int, err error) {
	w.parts = w.parts[:0]
	if w.outlet.Sink.HasKeyFormats() {
		_ = w.key.read(r) // it was read once already
		for _, v := range w.key.values {
			w.parts = v.AppendKey(w.parts)
		}
	}
	w.value = wire.AppendBytes(w.value[:0], w.parts)
	objectAt = len(w.value)
	w.value, err = w.in.AppendJSON(w.value, r)
	return objectAt, err
}

func (w *writer) write(r *row.Row) error {
	s := w.step
	w.row = *r
	w.row.Key = s.keyOf(w.parts)
	if w.row.Key == nil {
		w.row.Partition = 0 // where its withdrawal goes
	}
	// A key_format tells 7 from "7".
	if !bytes.Equal(s.recall(), w.row.Key) {
		if err := s.withdraw(); err != nil {
			return err
		}
		s.recall()
	}
	w.row.Replaces = s.written.Words(s.entry)[isOutWord] != 0
	return w.outlet.Write(&w.row)
}
