// Package rowwise has what over, match and process share. It takes each row to the task that owns its value of `per`,
// and there gives a key's rows to the operator one by one, in row order.
package rowwise

import (
	"encoding/binary"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/expr"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/layout"
	"weir/internal/operator/project"
	"weir/internal/operator/sorter"
	"weir/watermark"
)

// NewNode returns the node of a stream's where, over, match or process, select and having.
func NewNode(s *app.Stream, op graph.Operator) *graph.Node {
	spec := s.RowByRow
	n := &graph.Node{
		Name: s.Name, Key: spec.Key(), Operator: op, Rows: project.RowsOf(s),
		State:      graph.State{Placement: graph.ByKeyOrSource, Keys: spec.Per, OneKey: graph.Constant(spec.Per)},
		Time:       graph.Time{Timed: true},
		NeedsWhole: breaksTies(s),
	}
	n.Reads[app.Left] = append(project.Reads(s), spec.Per...)
	return n
}

// breaksTies reports whether row order may come down to the rows' values.
func breaksTies(s *app.Stream) bool { return s.Flow().Ties && s.RowByRow.Waits() }

// Latecomer implements operator.Latecomer.
type Latecomer struct{}

// DescribeStart implements operator.Latecomer.
func (Latecomer) DescribeStart(_ *graph.Node, since int64) string {
	if since == watermark.None {
		return ""
	}
	return "it starts with the records that have yet to be read, and knows no earlier row of any key"
}

// Prepare appends what an operator works out of a row before the row waits. Its error is the row's own.
type Prepare func(dst []byte, r *row.Row) ([]byte, error)

// inlet settles the outcome of a row that is filtered or late, or has no key. Any other gets its own when it is taken.
type inlet struct {
	operator.Outcomes
	where      expr.Func
	per        expr.Funcs
	prepare    Prepare
	waits      bool
	tiebreaker *change.Tiebreaker // nil unless rows can tie
	packer     *layout.Packer
	router     operator.Router

	key, part, head []byte
}

// NewInlet keeps of each row what later is to evaluate on it, and what the steps after it use. prepare may be nil.
func NewInlet(h *operator.Host, rows *layout.Layout, later []*expr.Node, prepare Prepare) operator.Inlet {
	s := h.Node.Stream
	in := &inlet{
		Outcomes: h.NewOutcomes(rows), prepare: prepare, waits: s.RowByRow.Waits(),
		where: rows.Compile(h.Compiler(), s.Where), per: rows.CompileAll(h.Compiler(), s.RowByRow.Per),
		packer: rows.NewPacker(h.Node.Carries(app.Left).With(later)), router: h.NewRouter(),
	}
	if breaksTies(s) {
		in.tiebreaker = &change.Tiebreaker{In: rows}
	}
	return in
}

func (in *inlet) Push(r *row.Row) error {
	wanted, err := in.where.Passes(r)
	switch {
	case !wanted && err == nil:
		in.Counts.Filtered++
		return nil
	case r.Time < r.Stamp:
		return in.Late(r)
	case err == nil:
		err = in.send(r)
	}
	return in.Dead(err, r)
}

// send makes the head: a sorter's entry, whose body is the row's order and what was prepared, each with its length.
func (in *inlet) send(r *row.Row) (err error) {
	in.key, _, err = in.per.AppendKey(append(in.key[:0], keyTag), r)
	if err != nil {
		return err
	}
	if len(in.key) > row.MaxKeptBytes {
		return row.ErrKeptTooLarge
	}
	if in.part, err = in.appendOrder(in.part[:0], r); err != nil {
		return err
	}
	in.head = wire.AppendBytes(sorter.Append(in.head[:0], r.Time, in.key), in.part)
	in.part = in.part[:0]
	if in.prepare != nil {
		if in.part, err = in.prepare(in.part, r); err != nil {
			return err
		}
	}
	in.head = wire.AppendBytes(in.head, in.part)
	packed, err := in.packer.Pack(r)
	if err != nil {
		return err
	}
	if len(in.head)+len(packed.Data) > MaxRowBytes {
		return row.Refusef(row.TooLarge, "the row, with what orders it, has more than %d bytes", MaxRowBytes)
	}
	return in.router.Send(in.key, in.head, packed)
}

// MaxRowBytes leaves an operator room for values of its own beside a row, in one entry.
const MaxRowBytes = 9 << 20

// appendOrder appends bytes that compare as two rows of one time do.
func (in *inlet) appendOrder(dst []byte, r *row.Row) ([]byte, error) {
	if !in.waits {
		return dst, nil
	}
	partition, offset, topic := int64(-1), int64(-1), ""
	if r.Record != nil {
		partition, offset, topic = int64(r.Partition), r.Record.Offset, r.Topic
	}
	dst = binary.BigEndian.AppendUint32(dst, uint32(partition+1))
	dst = binary.BigEndian.AppendUint64(dst, uint64(offset+1))
	dst = row.Text(r.Position).AppendOrdered(dst, row.Direction{})
	dst = append(append(dst, topic...), 0)
	if in.tiebreaker == nil {
		return dst, nil
	}
	return in.tiebreaker.Append(dst, r)
}
