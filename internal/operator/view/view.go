// Package view keeps one current row for each key of a table, joined by a foreign key if the stream says so.
//
// A view has up to three steps, each of which may be in another task:
//
//	Latest, by the left key, finds each row's current version, and numbers the changes
//	Lookup, by the foreign key, holds those rows beside the right table's
//	Newest, by the left key, lets only a row's latest change through
//
// When a foreign key changes, results for the old and the new one race from two tasks. The numbers decide.
package view

import (
	"encoding/binary"

	"weir/app"
	"weir/internal/data/wire"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/join"
	"weir/internal/operator/layout"
	"weir/internal/operator/project"
)

// Nodes implements graph.Lowering.
func Nodes(s *app.Stream) []*graph.Node {
	if s.View == nil {
		return nil
	}
	key := s.View.Table.Key
	rows := graph.Rows{Identity: key}
	latest := &graph.Node{
		Name: s.Name + ".rows", Key: "from", Operator: Latest{}, Rows: rows,
		State: graph.State{Placement: graph.ByKey, Keys: key},
	}
	newest := &graph.Node{
		Name: s.Name, Operator: Newest{}, Rows: rows,
		State: graph.State{Placement: graph.ByKey, Keys: key},
	}
	newest.Columns = s.Columns()
	newest.Adds = project.Adds(s)
	newest.Reads[app.Left] = project.Reads(s)
	if s.Join == nil {
		newest.State.Placement = graph.InPlace
		return []*graph.Node{latest, newest}
	}
	lookup := join.NewNode(s, Lookup{}, graph.ByKey)
	lookup.Rows = rows
	latest.State.KeyParts = lookup.State.KeyParts // it evaluates the left side of `using`
	return []*graph.Node{latest, lookup, newest}
}

// change is a left row's new state.
type change struct {
	Key     []byte
	Number  uint64
	Foreign []byte // the right row's identity; empty if there is none to look for
	Match   []byte
	Row     []byte // empty if the row is gone
	// Quiet only ends an old foreign key's interest in the row. The result comes from the new one.
	Quiet bool
}

// append appends the stored form, which ends with Row.
func (c *change) append(dst []byte) []byte {
	number := c.Number << 1
	if c.Quiet {
		number++
	}
	dst = wire.AppendBytes(dst, c.Key)
	dst = binary.AppendUvarint(dst, number)
	dst = wire.AppendBytes(dst, c.Foreign)
	dst = wire.AppendBytes(dst, c.Match)
	return append(dst, c.Row...)
}

func readChange(r *wire.Reader) change {
	key := r.Bytes()
	number := r.Uint()
	return change{
		Key:     key,
		Number:  number >> 1,
		Quiet:   number&1 == 1,
		Foreign: r.Bytes(),
		Match:   r.Bytes(),
		Row:     r.Rest(),
	}
}

// changeSender sends to a view's next step. A head is the left side and a change.
type changeSender struct {
	router operator.Router
	head   []byte
}

func newChangeSender(h *operator.Host) *changeSender {
	return &changeSender{router: h.Next().NewRouter()}
}

func (s *changeSender) send(key []byte, c *change, packed layout.Packed) error {
	s.head = c.append(append(s.head[:0], byte(app.Left)))
	return s.router.Send(key, s.head, packed)
}
