package changelog

// Gap is input that a task has read and some of its steps have not had. It ends at the task's position.
type Gap struct {
	Steps []string `json:"steps,omitempty"`
	// Next is the first offset that they lack, and Sources is how the sources stood there.
	Next    int64              `json:"next"`
	Sources map[string]Reading `json:"sources,omitempty"`
	// Table is set if the gap is of that table's records, and else it is of all sources that are no tables.
	// Rows then names the state of what the gap has shown of the table.
	Table string `json:"table,omitempty"`
	Rows  string `json:"rows,omitempty"`
	// Had is the first offset of the table that the steps lack. The records before it are read only for Rows.
	Had int64 `json:"had,omitempty"`
}

// CatchUp is input that some steps have been given after the others, by a backfill or after they were parked.
type CatchUp struct {
	Steps []string `json:"steps"`
	From  int64    `json:"from"`
	Until int64    `json:"until"` // the first offset after it
}

// ReadFrom returns the first offset that some step has yet to read. It is behind Next while a gap is open.
func (c Commit) ReadFrom() int64 {
	from := c.Next
	for _, g := range c.Gaps {
		from = min(from, g.Next)
	}
	return from
}

// Parked is steps that one edit removed. Their state is kept for a while, in case another edit brings them back.
type Parked struct {
	// Shape is the app that ran them last, with only these steps.
	Shape    Shape              `json:"shape,omitzero"`
	Closings map[string]Closing `json:"closings,omitempty"`
	// Next and Sources are where their gap begins.
	Next    int64              `json:"next"`
	Sources map[string]Reading `json:"sources,omitempty"`
	// TableNext is the first offset of a table that they have not had.
	TableNext int64 `json:"table_next,omitempty"`
	// Since is the wall time of the edit, and Written what the changelog had taken by then.
	Since   int64 `json:"since"`
	Written int64 `json:"written"`
}

// ShapeWith returns the shape under which a step last ran, if the commit has its state.
// parked says that it has been removed.
func (c Commit) ShapeWith(step string) (shape Shape, had, parked bool) {
	if _, running := c.Shape.Steps[step]; running {
		return c.Shape, true, false
	}
	for _, p := range c.Parked {
		if _, found := p.Shape.Steps[step]; found {
			return p.Shape, true, true
		}
	}
	return Shape{}, false, false
}
