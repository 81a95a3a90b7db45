package unnest

import (
	"bytes"
	"encoding/binary"

	"weir/changelog"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/state"
	"weir/watermark"
)

// buffer keeps the rows whose arrays are not done, so that one array can span transactions.
type buffer struct {
	host  *operator.Host
	store *state.Store
	// A row and what is left of its array lie apart, as both at once may be too long for an entry.
	rows, arrays *state.Inbox
	arrivals     operator.Arrivals

	given   int   // how many elements of the first entry have gone on
	settled int64 // the watermark when the buffer was last empty

	// current works on a copy of the first entry, as pages may leave between two pieces of work.
	current *expander
	loading elements
}

// NewState implements operator.Keyed.
func (Operator) NewState(h *operator.Host, store *state.Store) operator.State {
	b := &buffer{
		host: h, store: store, settled: watermark.None,
		rows: state.NewInbox(store, "rows"), arrays: state.NewInbox(store, "arrays"),
	}
	b.arrays.Require(func(entry []byte) bool {
		_, _, sound := readElements(entry)
		return sound
	})
	b.arrivals = h.NewArrivals(func(in *layout.Layout) operator.Inlet {
		return loader{buffer: b, expander: newExpander(h, in)}
	})
	return b
}

// The flags that begin an entry of arrays. The cut of a changing row follows them.
const (
	isLean = 2 << iota
	isChanging
	isWithdrawal
)

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func (b *buffer) add(packed layout.Packed, change row.Change, left elements) {
	b.rows.Push(append(wire.AppendBytes(nil, packed.Descriptor), packed.Data...))
	entry := []byte{
		flagIf(left.lean, isLean) | flagIf(change.Changing, isChanging) | flagIf(change.Withdrawal, isWithdrawal),
	}
	if change.Changing {
		entry = binary.AppendVarint(entry, change.Cut)
	}
	entry = binary.AppendUvarint(entry, left.index)
	entry = append(append(entry, '['), left.rest...)
	b.arrays.Push(entry)
	b.host.Effort += operator.TurnEffort // so that the task takes no further record
}

func readElements(entry []byte) (left elements, change row.Change, sound bool) {
	r := wire.NewReader(entry)
	flags := r.Byte()
	left.lean = flags&isLean != 0
	if flags&isChanging != 0 {
		change = row.Change{Changing: true, Withdrawal: flags&isWithdrawal != 0, Cut: r.Int()}
	}
	left.index = r.Uint()
	array := row.View(r.Rest())
	if r.Err() != nil || array == "" || array[0] != '[' || jsonscan.Made(array, 0) != len(array) {
		return left, change, false
	}
	left.rest = array[jsonscan.Space(array, 1):]
	return left, change, true
}

// loader takes the row of the first entry, which stays valid until the next is unpacked.
type loader struct {
	buffer   *buffer
	expander *expander
}

func (l loader) Push(r *row.Row) error {
	l.expander.begin(r, l.buffer.loading)
	l.buffer.current = l.expander
	l.buffer.loading = elements{}
	return nil
}

func (b *buffer) load() error {
	stored := wire.NewReader(bytes.Clone(b.rows.Head()))
	packed := layout.Packed{Descriptor: stored.Bytes(), Data: stored.Rest()}
	left, change, _ := readElements(bytes.Clone(b.arrays.Head()))
	b.host.Meet(len(left.rest))
	for i := 0; i < b.given && left.more(); i++ {
		left.pass(jsonscan.Made(left.rest, 0))
	}
	b.loading = left
	return b.arrivals.DeliverChange(packed, change)
}

func (b *buffer) Due() bool { return !b.rows.Empty() }

func (b *buffer) Work() (err error) {
	if b.current == nil {
		return b.load()
	}
	if b.current.more() {
		b.given++
		err = b.current.giveNext()
	}
	if !b.current.more() {
		b.host.Meet(len(b.rows.Head()) + len(b.arrays.Head())) // so that nothing goes on pointing into a large copy
		b.rows.Pop()
		b.arrays.Pop()
		b.given = 0
		b.current = nil
	}
	return err
}

func (b *buffer) Advance(to, _ int64) {
	if !b.Due() {
		b.settled = max(b.settled, to)
	}
}

// Held implements operator.Buffer.
func (b *buffer) Held() int64 {
	if b.Due() {
		return b.settled
	}
	return watermark.End
}

func (b *buffer) Closing() changelog.Closing {
	return changelog.Closing{Cursor: b.given, Settled: b.settled}
}

func (b *buffer) Restore(blocks []changelog.Live, at changelog.Closing) error {
	b.given = at.Cursor
	b.settled = at.Settled
	err := b.store.Restore(blocks, nil)
	b.rows.Restored()
	b.arrays.Restored()
	if err == nil && b.rows.Len() != b.arrays.Len() {
		return wire.ErrCorrupt
	}
	return err
}
