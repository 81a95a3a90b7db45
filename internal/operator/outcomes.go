package operator

import (
	"weir/app"
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/operator/layout"
	"weir/internal/operator/output"
)

// Outcomes accounts for the rows of one layout in one stream. Its methods return only a row.Fault.
type Outcomes struct {
	Counts *changelog.Counts

	host      *Host
	uncounted changelog.Counts
	in        *layout.Layout
	used      bool // see AfterUse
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

// AfterUse is for a row that is set aside although it has had some effect, so that no replay repeats that.
func (o *Outcomes) AfterUse() *Outcomes {
	return &Outcomes{Counts: o.Counts, host: o.host, in: o.in, used: true}
}

// passage says how far in their stream the rows have come.
func (o *Outcomes) passage() output.Passage {
	n := o.host.Node
	if o.used {
		return output.AfterUse
	}
	if inputs := n.Inputs[app.Left]; len(inputs) == 1 && inputs[0].Stream == n.Stream {
		return output.Passage(inputs[0].Key)
	}
	return output.AfterFrom
}

// Late sets a row aside as its stream's policy says.
func (o *Outcomes) Late(r *row.Row) error {
	h := o.host
	if h.OnRefusal != nil && !o.used {
		h.OnRefusal(output.Lateness(r))
		return nil
	}
	o.Counts.Late++
	if h.Muted || h.Node.Stream.Late.Do == app.Drop {
		return nil
	}
	return h.Rejects.Late(h.Out, h.Node.Stream.Name, o.passage(), r, o.in)
}

// Dead sets a row aside, unless cause is nil or a row.Fault.
func (o *Outcomes) Dead(cause error, r *row.Row) error { return o.reject(&o.Counts.Dead, cause, r) }

// DeadResult is Dead for a row that the stream made, whose input rows have had their outcomes.
func (o *Outcomes) DeadResult(cause error, r *row.Row) error {
	if cause == nil {
		return nil
	}
	return o.AfterUse().reject(&o.Counts.DeadPanes, cause, r)
}

func (o *Outcomes) reject(count *int64, cause error, r *row.Row) error {
	if cause == nil || row.IsFault(cause) {
		return cause
	}
	if r.Withdrawal { // its row failed alike
		return nil
	}
	h := o.host
	if h.OnRefusal != nil && !o.used {
		h.OnRefusal(cause)
		return nil
	}
	*count++
	if h.Muted {
		return nil
	}
	return h.Rejects.Dead(h.Out, h.Node.Stream.Name, o.passage(), cause, r, o.in)
}
