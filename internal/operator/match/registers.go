package match

import (
	"encoding/binary"
	"errors"
	"slices"

	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
)

// A condition such as `price > a.price` needs something of the rows that its thread has taken. The thread carries
// that in a register for each reference, as bytes, so that equal threads can be told.

// term is the value of an expression on one row, or why it has none.
type term struct {
	value   row.Value
	failure error
}

// register is one reference's part of a thread.
type register struct {
	count uint64 // of the rows that it has taken, as far as that can matter
	terms []term
}

// reference is an aggregate, a first or a last in a condition.
type reference struct {
	*expr.Node
	variable int32 // or anyVariable
	places   int
	register
}

const anyVariable = -1

func variableOf(n *expr.Node, p *program) int32 { return int32(slices.Index(p.variables, n.Variable)) }

// termOf is what a reference takes of each row. It is null for a row that an aggregate skips.
func termOf(n *expr.Node) *expr.Node {
	value := &expr.Node{Value: row.Bool(true)}
	if len(n.Args) > 0 {
		value = n.Args[0]
	}
	if n.Filter == nil {
		return value
	}
	return expr.IfElse(n.Filter, value, &expr.Node{})
}

// take adds a row of the reference's variable.
func (r *reference) take(t term) {
	if t.failure == nil && t.value.Size() > row.MaxKeptBytes {
		t.failure = row.ErrKeptTooLarge
	}
	switch {
	case r.Kind == expr.Aggregate:
		r.fold(t)
	case r.Name == "last":
		r.terms = append(r.terms, t)
		r.terms = slices.Delete(r.terms, 0, max(len(r.terms)-r.places-1, 0))
	case r.count < uint64(r.places):
		r.count++
	case len(r.terms) == 0:
		r.terms = append(r.terms, t)
	}
}

// fold keeps an aggregate's first failure for good.
func (r *reference) fold(t term) {
	if len(r.terms) == 0 {
		r.terms = append(r.terms, term{})
	}
	kept := &r.terms[0]
	adds := r.Name == "sum" || r.Name == "avg"
	if adds && t.failure == nil && !t.value.IsNull() {
		t.value, t.failure = t.value.AsNumber()
	}
	switch {
	case kept.failure != nil || t.failure == nil && t.value.IsNull():
		return
	case t.failure != nil || kept.value.IsNull() && r.Name != "count":
		*kept = t
	case adds:
		kept.value = row.Add(kept.value, t.value)
	case r.Name == "min" && row.Order(t.value, kept.value) < 0, r.Name == "max" && row.Order(t.value, kept.value) > 0:
		*kept = t
	}
	if r.Name == "count" || r.Name == "avg" {
		r.count++
	}
}

func (r *reference) result(*row.Row) (row.Value, error) {
	var kept term
	if len(r.terms) > 0 && (r.Name != "last" || len(r.terms) > r.places) {
		kept = r.terms[0]
	}
	switch {
	case kept.failure != nil:
		return row.Null, kept.failure
	case r.Name == "count":
		return row.Int(int64(r.count)), nil
	case r.Name == "avg" && r.count > 0:
		return row.Divide(kept.value, row.Int(int64(r.count)))
	case r.Name == "min" || r.Name == "max":
		return kept.value.Canonical(), nil
	}
	return kept.value, nil
}

// A stored register is its count, and its terms with their number. Each is the reason of its failure, which is empty
// if it has none, and then its value or the failure's text.

func (r *register) append(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, r.count), uint64(len(r.terms)))
	for _, t := range r.terms {
		if t.failure == nil {
			dst = t.value.AppendStored(wire.AppendBytes(dst, ""))
		} else {
			dst = row.Text(t.failure.Error()).AppendStored(wire.AppendBytes(dst, string(row.ReasonOf(t.failure))))
		}
	}
	return dst
}

// read takes an empty reader for a register that has had no row.
func (r *register) read(from *wire.Reader) {
	*r = register{terms: r.terms[:0]}
	if !from.More() {
		return
	}
	r.count = from.Uint()
	for n := from.Uint(); n > 0 && from.More(); n-- {
		reason := from.Bytes()
		t := term{value: row.ReadStored(from)}
		if len(reason) > 0 {
			t = term{failure: row.Refuse(row.Reason(reason), errors.New(t.value.Clone().String()))}
		}
		r.terms = append(r.terms, t)
	}
}
