package group

import (
	"cmp"

	"weir/changelog"
	"weir/internal/operator"
	"weir/internal/operator/group/netting"
	"weir/internal/state"
	"weir/window"
)

// NewState implements operator.Keyed.
func (Operator) NewState(h *operator.Host, store *state.Store) operator.State {
	p := newPublisher(h, store)
	if netting.Serves(h.Node.Stream) {
		s := &nettingStep{Groups: netting.New(h, p.aggregates, store, &p.from), publisher: p}
		p.cut = &s.Cut
		return s
	}
	return &step{Windows: window.New(h.Node.Stream, h.Past.Windows, p.aggregates, store, &p.from), publisher: p}
}

// step holds the windows of events.
type step struct {
	window.Windows
	*publisher
}

// Advance implements operator.State.
func (s *step) Advance(watermark, now int64) {
	s.Windows.Advance(watermark, now)
	s.readers.watermark = max(s.readers.watermark, watermark)
}

// Due implements operator.State.
func (s *step) Due() bool { return s.Windows.Due() || s.readers.canForget() }

// Work implements operator.State. The windows give a pane through a call that cannot fail, so its fault is kept until
// here.
func (s *step) Work() error {
	if s.readers.canForget() && !s.Windows.Due() {
		s.readers.forgetOne()
		return nil
	}
	s.Windows.Work()
	return s.fault
}

// Owes implements operator.Cyclic.
func (s *step) Owes() bool {
	running, is := s.Windows.(operator.Cyclic)
	return is && running.Owes()
}

// Restore implements operator.State.
func (s *step) Restore(blocks []changelog.Live, at changelog.Closing) error {
	err := s.Windows.Restore(blocks, at)
	s.readers.restored()
	return err
}

// RestoreUnrevised implements operator.Revisable.
func (s *step) RestoreUnrevised(scratch *state.Store, blocks []changelog.Live, at changelog.Closing) error {
	return window.RestoreUnrevised(s.Windows, scratch, blocks, at)
}

// nettingStep holds the groups that package netting serves.
type nettingStep struct {
	*netting.Groups
	*publisher
}

// Due implements operator.State.
func (s *nettingStep) Due() bool { return s.Groups.Due() || s.readers.canForget() }

// Work implements operator.State.
func (s *nettingStep) Work() error {
	if s.Groups.Due() {
		return cmp.Or(s.Groups.Work(), s.fault)
	}
	s.readers.forgetOne()
	return nil
}

// Advance implements operator.State.
func (s *nettingStep) Advance(watermark, now int64) {
	s.Groups.Advance(watermark, now)
	s.readers.watermark = s.Forgotten()
}

// Restore implements operator.State.
func (s *nettingStep) Restore(blocks []changelog.Live, at changelog.Closing) error {
	err := s.Groups.Restore(blocks, at)
	s.readers.restored()
	return err
}
