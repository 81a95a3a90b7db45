package code

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"weir/internal/data/row"
	"weir/internal/data/timestamp"
)

// Limits of one call of `process`.
const (
	MaxStateBytes   = 1 << 20
	MaxEmittedRows  = 10_000
	MaxEmittedBytes = 8 << 20
	// MaxTimers is for one key.
	MaxTimers = 10_000
)

// Fields are named values, in order. Of two with one name the later counts, in the place of the earlier.
type Fields struct {
	Names  []string
	Values []row.Value
}

// Key is what a call is told of its key.
type Key struct {
	Columns Fields // of `per`
	State   []byte // JSON; empty for none
	Timers  int    // how many are set
	// HasTimer reports whether one is set for a time.
	HasTimer func(at int64) bool
}

// Effects is what a call has asked for. It is valid until the next call.
type Effects struct {
	State []byte   // JSON; empty to forget it
	Rows  [][]byte // JSON objects, each with the key's columns first
	// Set and Cancelled are the timers that have changed, in no order that matters.
	Set, Cancelled []int64
}

// Handler calls the functions of one `process`, on one goroutine.
type Handler struct {
	run            *run
	onRow, onTimer *Function
	out            out
}

// NewHandler takes the names of functions. onTimer may be empty.
func (p *Program) NewHandler(onRow, onTimer string) *Handler {
	return &Handler{run: p.newRun(), onRow: p.functions[onRow], onTimer: p.functions[onTimer]}
}

// Effort is that of the last call, in the unit of Function.NewCall.
func (h *Handler) Effort() int { return h.run.effort() + h.out.emittedBytes }

// OnRow calls on_row. If that fails, it has no effects.
func (h *Handler) OnRow(key Key, time int64, fields Fields) (*Effects, error) {
	h.run.begin()
	given := starlark.NewDict(len(fields.Names) + 1)
	for i, name := range fields.Names {
		if err := h.run.setMember(given, name, fields.Values[i]); err != nil {
			return nil, h.onRow.failure("the row", err)
		}
	}
	_ = h.run.setMember(given, "_time", row.Time(time))
	return h.call(h.onRow, given, key, time)
}

// OnTimer calls on_timer. The key must no longer have that timer. If the call fails, it has no effects.
func (h *Handler) OnTimer(key Key, time int64) (*Effects, error) {
	h.run.begin()
	if h.onTimer == nil { // an edit has removed it
		return &Effects{State: key.State}, nil
	}
	return h.call(h.onTimer, starlark.MakeInt64(time), key, time+1)
}

func (h *Handler) call(f *Function, first starlark.Value, key Key, earliestTimer int64) (_ *Effects, err error) {
	var state starlark.Value = starlark.None
	if len(key.State) > 0 {
		if state, err = h.run.fromValue(row.FromJSON(row.View(key.State))); err != nil {
			return nil, f.failure("the state", err)
		}
	}
	h.out = out{key: key, earliest: earliestTimer, hasTimers: h.onTimer != nil}
	state, err = h.run.call(f, starlark.Tuple{first, state, &h.out})
	if err != nil {
		return nil, err
	}
	effects := &h.out.effects
	if state != starlark.None {
		if effects.State, err = appendJSON(nil, state, MaxStateBytes, 0); err != nil {
			return nil, f.failure("the state", err)
		}
	}
	h.run.converted += len(effects.State)
	h.out.listTimers()
	return effects, nil
}

// out is the third argument of a handler.
type out struct {
	key       Key
	earliest  int64 // time of a timer
	hasTimers bool

	effects      Effects
	emittedBytes int
	timers       map[int64]bool // those that the call has set or cancelled
	touched      []int64        // their times, in order
}

func (*out) String() string        { return "out" }
func (*out) Type() string          { return "out" }
func (*out) Freeze()               {}
func (*out) Truth() starlark.Bool  { return true }
func (*out) Hash() (uint32, error) { return 0, errors.New("unhashable: out") }
func (*out) AttrNames() []string   { return []string{"cancel", "emit", "timer"} }

func (o *out) Attr(name string) (starlark.Value, error) {
	if method := outMethods[name]; method != nil {
		return method.BindReceiver(o), nil
	}
	return nil, fmt.Errorf("out has no .%s; use emit, timer or cancel", name)
}

var outMethods = map[string]*starlark.Builtin{
	"emit": starlark.NewBuiltin("emit", outMethod((*out).emit)),
	"timer": starlark.NewBuiltin("timer", outMethod(func(o *out, at starlark.Value) error {
		return o.setTimer(at, true)
	})),
	"cancel": starlark.NewBuiltin("cancel", outMethod(func(o *out, at starlark.Value) error {
		return o.setTimer(at, false)
	})),
}

func outMethod(apply func(*out, starlark.Value) error) builtin {
	return func(
		_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
	) (starlark.Value, error) {
		var given starlark.Value
		if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &given); err != nil {
			return nil, err
		}
		if err := apply(b.Receiver().(*out), given); err != nil {
			return nil, fmt.Errorf("out.%s: %w", b.Name(), err)
		}
		return starlark.None, nil
	}
}

func (o *out) emit(given starlark.Value) error {
	columns, isDict := given.(*starlark.Dict)
	if !isDict {
		return fmt.Errorf("got %s, want a dict of columns", given.Type())
	}
	if len(o.effects.Rows) == MaxEmittedRows {
		return fmt.Errorf("the call passed its limit of %d emitted rows", MaxEmittedRows)
	}
	object, err := o.spellRow(columns)
	if err != nil {
		return fmt.Errorf("the row %w", err)
	}
	o.emittedBytes += len(object)
	if o.emittedBytes > MaxEmittedBytes {
		return row.Refusef(row.TooLarge, "the call passed its limit of %d MiB of emitted rows", MaxEmittedBytes>>20)
	}
	o.effects.Rows = append(o.effects.Rows, object)
	return nil
}

// spellRow puts the key's columns first. A member of the same name takes the place of one.
func (o *out) spellRow(columns *starlark.Dict) (object []byte, err error) {
	whole := starlark.NewDict(len(o.key.Columns.Names) + columns.Len())
	for i, name := range o.key.Columns.Names {
		_ = whole.SetKey(starlark.String(name), spelled{o.key.Columns.Values[i]})
	}
	for name, v := range columns.Entries() {
		_ = whole.SetKey(name, v)
	}
	return appendJSON(nil, whole, MaxEmittedBytes, 0)
}

func (o *out) setTimer(given starlark.Value, set bool) error {
	number, isNumber := asNumber(given)
	at, isWhole := number.Int64()
	if !isNumber || !isWhole {
		return fmt.Errorf("got %s, want whole milliseconds of the years 1 to 9999", given.Type())
	}
	_, err := timestamp.Check(at)
	switch {
	case !set:
	case err != nil:
		return err
	case !o.hasTimers:
		return errors.New("the process has no on_timer; name a function for it")
	case at < o.earliest:
		return fmt.Errorf("%d is too early; a timer can be set for %d or later here", at, o.earliest)
	}
	isSet, touched := o.timers[at]
	if !touched {
		isSet = o.key.HasTimer(at)
		o.touched = append(o.touched, at)
	}
	if o.timers == nil {
		o.timers = map[int64]bool{}
	}
	o.timers[at] = set
	if set && !isSet {
		o.key.Timers++
	} else if isSet && !set {
		o.key.Timers--
	}
	if o.key.Timers > MaxTimers {
		return fmt.Errorf("the key passed its limit of %d timers; cancel some", MaxTimers)
	}
	return nil
}

func (o *out) listTimers() {
	for _, at := range o.touched {
		switch set := o.timers[at]; {
		case set == o.key.HasTimer(at):
		case set:
			o.effects.Set = append(o.effects.Set, at)
		default:
			o.effects.Cancelled = append(o.effects.Cancelled, at)
		}
	}
}

// spelled is a value of the key in an emitted row. No code sees it, so a time stays one.
type spelled struct{ value row.Value }

func (s spelled) String() string      { return s.value.String() }
func (spelled) Type() string          { return "column" }
func (spelled) Freeze()               {}
func (spelled) Truth() starlark.Bool  { return true }
func (spelled) Hash() (uint32, error) { return 0, nil }
