package operator

import (
	"weir/app"
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/operator/layout"
)

// Outcomes accounts for the rows of one layout in one stream. Its methods return only a row.Fault.
type Outcomes struct {
	Counts *changelog.Counts

	host      *Host
	uncounted changelog.Counts
	in        *layout.Layout
}

// NewOutcomes counts under the name of the step's stream.
func (h *Host) NewOutcomes(in *layout.Layout) Outcomes {
	return Outcomes{Counts: h.streamCounts(), host: h, in: in}
}

func (h *Host) streamCounts() *changelog.Counts {
	if h.Muted {
		return &changelog.Counts{}
	}
	return h.CountsOf(h.Node.Stream.Name)
}

// For returns where to count a row's outcome. A withdrawal has none: its row has had one.
func (o *Outcomes) For(r *row.Row) *changelog.Counts {
	if r.Withdrawal {
		return &o.uncounted
	}
	return o.Counts
}

// Late sets a row aside as its stream's policy says.
func (o *Outcomes) Late(r *row.Row) error {
	o.Counts.Late++
	h := o.host
	if h.Muted || h.Node.Stream.Late.Do == app.Drop {
		return nil
	}
	return h.Rejects.Late(h.Out, h.Node.Stream.Name, r, o.in)
}

// Dead sets a row aside, unless cause is nil or a row.Fault.
func (o *Outcomes) Dead(cause error, r *row.Row) error { return o.reject(&o.Counts.Dead, cause, r) }

// DeadResult is Dead for a row that the stream made, whose input rows have had their outcomes.
func (o *Outcomes) DeadResult(cause error, r *row.Row) error {
	return o.reject(&o.Counts.DeadPanes, cause, r)
}

func (o *Outcomes) reject(count *int64, cause error, r *row.Row) error {
	if cause == nil || row.IsFault(cause) {
		return cause
	}
	if r.Withdrawal { // its row failed alike
		return nil
	}
	*count++
	h := o.host
	if h.Muted {
		return nil
	}
	return h.Rejects.Dead(h.Out, h.Node.Stream.Name, cause, r, o.in)
}
