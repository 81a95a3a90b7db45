// Package output writes what leaves an app: results, and the records of the late and dead topics.
package output

import (
	"math"

	"weir/app"
	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/data/schema"
	"weir/internal/data/wire"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/operator/layout"
)

// Setting is what a Sink needs of its app and its task.
type Setting struct {
	App      *app.App
	Stream   *app.Stream
	Compiler expr.Compiler
	// Warn keeps the first warning about each thing.
	Warn func(about string, warning func() string)
	// Topic describes an output topic.
	Topic func(name string) Topic
	// Values and Keys have encoders by topic. What lacks one is written as JSON, and checked against a local schema.
	Values, Keys map[string]*schema.Encoder
}

// Moment says when a row goes out.
type Moment struct {
	Now       int64 // the wall clock
	Watermark int64 // of the step that gives the row
}

// Sink writes a stream's rows of one layout to the entries of its `to`.
type Sink struct {
	entries []*entry
	routes  bool // some entry has a when
	// byRecords says that a withdrawal is written with its values.
	byRecords bool
	// signed says that each change is a record, whose key tells an added row from a withdrawn one.
	signed bool
	former *Former // nil unless the caller keeps track

	// typed is the first entry that has a key_format, or nil. See AppendKey.
	typed   *entry
	rowKeys bool
	parts   []row.Value
	textKey []byte
	rekeyed row.Row
	trial   row.Output // see Digest
}

// NewSink compiles the entries.
func NewSink(s Setting, in *layout.Layout) *Sink {
	k := &Sink{textKey: []byte{}, signed: s.Stream.Flow().Shown != nil}
	for _, to := range s.Stream.Sinks() {
		e := newEntry(s, to, in)
		k.entries = append(k.entries, e)
		k.routes = k.routes || to.When != nil
		if k.typed == nil && to.KeyFormat.Kind != "" {
			k.typed = e
		}
	}
	return k
}

// UseRowKeys makes each row go under its own Key, as a withdrawal does. That must be in the form of AppendKey.
func (k *Sink) UseRowKeys() { k.rowKeys = true }

// WithdrawByRecords makes a withdrawal a record with the row's values, and not a null value.
func (k *Sink) WithdrawByRecords() { k.byRecords = true }

// Former is what went out last under a key.
type Former struct {
	Entries uint64 // a bit for each that took it
	Object  []byte // its JSON, if some entry writes change events
	// OtherKey is its key in the form of AppendKey, if that had other values with the same text, such as 7 for "7".
	OtherKey []byte
}

// Follow makes each Write replace what the caller has put in former. Routes and change events need that.
func (k *Sink) Follow(former *Former) { k.former = former }

// HasKeyFormats reports whether AppendKey gives what PackKey does.
func (k *Sink) HasKeyFormats() bool { return k.typed != nil }

// AppendKey appends the Key of a withdrawal of the row, and reports false if that is null. It is the Kafka key,
// unless some entry has a key_format. It is then the key's values, from which each entry writes its own.
func (k *Sink) AppendKey(dst []byte, r *row.Row) (key []byte, keyed bool, err error) {
	if k.typed == nil {
		return k.entries[0].appendKey(dst, r)
	}
	if err := k.typed.keyColumns.Evaluate(r, k.typed.keyParts); err != nil {
		return dst, false, err
	}
	return PackKey(dst, k.typed.keyParts), true, nil
}

// PackKey appends a key's values.
func PackKey(dst []byte, parts []row.Value) []byte {
	for _, v := range parts {
		dst = v.AppendStored(dst)
	}
	return dst
}

// TextKey takes what AppendKey gave, and returns the key as `key_format: text` has it, valid until the next call.
func (k *Sink) TextKey(given []byte) []byte {
	if k.typed == nil {
		return given
	}
	k.parts = k.parts[:0]
	r := wire.NewReader(given)
	for range k.typed.keyParts {
		k.parts = append(k.parts, row.ReadStored(&r))
	}
	var keyed bool
	k.textKey, keyed = codec.AppendKey(k.textKey[:0], k.parts)
	if !keyed {
		return nil
	}
	return k.textKey
}

// Write adds a row's messages to out: all of them, or after an error none. A withdrawal has a null value.
func (k *Sink) Write(out *row.Output, r *row.Row, at Moment) error {
	if k.signed {
		return k.entries[0].write(out, &message{Row: k.withSign(r), Moment: at, hasOwnKey: true})
	}
	m := message{Row: r, Moment: at, hasOwnKey: k.rowKeys || r.Withdrawal}
	if m.hasOwnKey && k.typed != nil {
		k.rekeyed = *r
		k.rekeyed.Key = k.TextKey(r.Key)
		m.Row = &k.rekeyed
		m.keyParts = k.parts
	}
	takers, err := k.Route(r)
	if err != nil {
		return err
	}
	var holders uint64
	if k.former != nil {
		holders = k.former.Entries
	} else if r.Withdrawal {
		holders = everyEntry
	}
	before := out.Mark()
	for i, e := range k.entries {
		takes, holds := takers>>i&1 != 0, holders>>i&1 != 0
		if holds && k.former != nil && k.former.OtherKey != nil {
			if holds, err = e.leaveKey(out, m, k.former); err != nil {
				out.Undo(before)
				return err
			}
		}
		if !takes && !holds {
			continue
		}
		m.withdraws = !takes
		m.isGone = !takes && !k.byRecords
		m.before = nil
		if holds && k.former != nil {
			m.before = k.former.Object
		}
		if err := e.write(out, &m); err != nil {
			out.Undo(before)
			return err
		}
	}
	return nil
}

func (k *Sink) withSign(r *row.Row) *row.Row {
	k.rekeyed = *r
	k.rekeyed.Change = row.Change{}
	k.rekeyed.Key = row.Bytes(clause.AddedKey)
	if r.Withdrawal {
		k.rekeyed.Key = row.Bytes(clause.WithdrawnKey)
	}
	return &k.rekeyed
}

const everyEntry = math.MaxUint64

// Route returns a bit for each entry that takes a row. None takes a withdrawal.
func (k *Sink) Route(r *row.Row) (takers uint64, err error) {
	switch {
	case r.Withdrawal:
		return 0, nil
	case !k.routes:
		return everyEntry, nil
	}
	matched := false
	var otherwise uint64
	for i, e := range k.entries {
		passes, err := e.when.Passes(r)
		switch {
		case err != nil:
			return 0, err
		case e.to.Otherwise:
			otherwise = 1 << i
		case passes:
			takers |= 1 << i
			matched = matched || e.when != nil
		}
	}
	if !matched {
		takers |= otherwise
	}
	return takers, nil
}
