package upsert

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/operator"
	"weir/internal/operator/layout"
)

// maxObjectBytes bounds the JSON that is kept for the next change event. No topic takes more.
const maxObjectBytes = 1 << 20

// writer takes the first row of the key that is being published.
type writer struct {
	operator.Outcomes
	step        *step
	in          *layout.Layout
	key         keyReader
	outlet      *operator.Outlet
	keepsObject bool

	row           row.Row
	parts, object []byte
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
	if err := w.describe(r); err != nil {
		return err
	}
	takers, err := w.outlet.Sink.Route(r)
	words := s.keys.Words(s.entry)
	digest := w.outlet.Sink.Digest(w.object, takers, r) ^ xxh3.Hash(w.parts)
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
	words[flagsWord] |= isOut
	if !w.keepsObject || len(w.object) > maxObjectBytes {
		w.object = w.object[:0]
	}
	s.remember(takers, w.parts, w.object)
	return nil
}

// describe sets the parts of the row's key, and its JSON. Its error is a row.Fault.
func (w *writer) describe(r *row.Row) (err error) {
	w.parts = w.parts[:0]
	if w.outlet.Sink.HasKeyFormats() {
		_ = w.key.read(r) // it was read once already
		for _, v := range w.key.values {
			w.parts = v.AppendKey(w.parts)
		}
	}
	w.object, err = w.in.AppendJSON(w.object[:0], r)
	return err
}

func (w *writer) write(r *row.Row) error {
	s := w.step
	w.row = *r
	w.row.Key = s.keyOf(w.parts)
	if w.row.Key == nil {
		w.row.Partition = 0 // where its withdrawal goes
	}
	if former := s.recall(); !bytes.Equal(former, w.row.Key) {
		s.former.OtherKey = former
	}
	w.row.Replaces = s.isOut()
	return w.outlet.Write(&w.row)
}
