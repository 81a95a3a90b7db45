package match

import (
	"cmp"
	"encoding/binary"
	"slices"

	"weir/internal/base/pool"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/argument"
	"weir/internal/operator/layout"
	"weir/internal/operator/rowwise"
	"weir/internal/state"
)

// keptRows has each key's rows from its earliest undecided attempt on, under the key's entry and the row's number.
type keptRows struct {
	state.Map
	place, value []byte
}

// The words of a row. Its attempt is over once both are 0.
const (
	classWord  = iota // the node of its attempt plus one, or 0
	ownEndWord        // its own number, if its attempt can end on it
	rowWords
)

// keptRow is the value of an entry. Its bytes are valid for one piece of work.
type keptRow struct {
	time   int64
	holds  uint64 // see machine
	prevs  []byte // the stored value of each prev, or none if all are null
	stored []byte
}

func (k *keptRows) placeOf(key int, number uint64) []byte {
	k.place = binary.AppendUvarint(binary.AppendUvarint(k.place[:0], uint64(key)), number)
	return k.place
}

func (k *keptRows) find(key int, number uint64) int { return k.Find(k.placeOf(key, number)) }

func (k *keptRows) add(key int, number uint64, r keptRow) (entry int) {
	value := binary.AppendUvarint(binary.AppendVarint(k.value[:0], r.time), r.holds)
	value = append(wire.AppendBytes(value, r.prevs), r.stored...)
	k.value = pool.Keep(value)
	entry, _ = k.Upsert(k.placeOf(key, number))
	k.SetValue(entry, value)
	return entry
}

func (k *keptRows) read(entry int) (r keptRow) {
	value := wire.NewReader(k.Value(entry))
	r.time = value.Int()
	r.holds = value.Uint()
	r.prevs = value.Bytes()
	r.stored = value.Rest()
	return r
}

// prevValues is what prev gives for the row at hand.
type prevValues struct {
	spellings []string
	values    []row.Value
}

func (p *prevValues) set(stored []byte) {
	clear(p.values)
	r := wire.NewReader(stored)
	for i := 0; i < len(p.values) && r.More(); i++ {
		p.values[i] = row.ReadStored(&r)
	}
}

func (p *prevValues) bind(n *expr.Node) *expr.Node {
	if !isPrev(n) {
		return nil
	}
	return expr.BindValue(n.String(), &p.values[slices.Index(p.spellings, n.String())])
}

// rowReader is all that is evaluated on the rows of one layout.
type rowReader struct {
	*rowwise.Results
	prevs      expr.Funcs // their arguments
	conditions expr.Funcs // by variable; nil for one that any row is
	terms      expr.Funcs // by reference
	arguments  argument.Reader
	navigated  expr.Funcs // by navigation of the results
}

func (s *step) newRowReader(h *operator.Host, in *layout.Layout) *rowReader {
	compile := func(n *expr.Node) expr.Func { return in.Compile(h.Compiler(), n.Rewrite(s.prevs.bind)) }
	bindResult := func(n *expr.Node) *expr.Node { return cmp.Or(s.measures.bind(n), s.prevs.bind(n)) }
	r := &rowReader{Results: rowwise.NewResults(h, in, bindResult)}
	for _, prev := range prevsOf(h.Node.Stream) {
		r.prevs = append(r.prevs, compile(prev.Args[0]))
	}
	for _, name := range s.machine.variables {
		r.conditions = append(r.conditions, compile(s.spec.Define[name].Rewrite(s.machine.bind)))
	}
	for _, reference := range s.machine.references {
		r.terms = append(r.terms, compile(termOf(reference.Node)))
	}
	var aggregates []*expr.Node
	for _, a := range s.measures.filtered {
		aggregates = append(aggregates, a.Rewrite(s.prevs.bind))
	}
	r.arguments = argument.NewReader(h, s.measures.set, aggregates, in)
	for _, n := range s.measures.navigations {
		r.navigated = append(r.navigated, compile(n.Args[0]))
	}
	return r
}

// open makes a kept row the one that expressions see. Its error is a row.Fault.
func (s *step) open(kept keptRow) (*row.Row, *rowReader, error) {
	s.prevs.set(kept.prevs)
	return s.reader.Open(kept.stored)
}
