package topology

import (
	"fmt"
	"slices"

	"weir/app"
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/operator/source"
	"weir/internal/operator/table"
)

// gap is input that the task reads a second time, for steps that have not had it: a table for a new reader, or what
// came while a stream was removed. It has feeds of its own, which stamp the records as they were first stamped.
// The task takes no new record until all its gaps are closed.
type gap struct {
	changelog.Gap
	feeds []*feed
}

// openGaps goes on with the commit's gaps, and opens those that an edit or an upgrade has made.
func (t *Task) openGaps(c changelog.Commit, returned []changelog.Gap) error {
	if c.Flushed {
		return nil
	}
	t.readUpTo = c.Next
	t.skips = c.Skips
	for _, stored := range slices.Concat(c.Gaps, returned, t.tableGaps(c)) {
		g := t.newGap(stored)
		if err := g.resume(stored); err != nil {
			return err
		}
		if len(g.feeds) > 0 {
			t.gaps = append(t.gaps, g)
		}
		if len(g.feeds) > 0 && g.Table == "" {
			t.noteCatchUp(g.Steps, g.Next, c.Next)
		}
	}
	return nil
}

func (g *gap) resume(stored changelog.Gap) error {
	for _, f := range g.feeds {
		reading, known := stored.Sources[f.Name]
		if !known {
			continue
		}
		if err := f.resume(reading); err != nil {
			return err
		}
	}
	return nil
}

// tableGaps has each table read from its start: for its rows if the commit lacks them, and for any new readers.
func (t *Task) tableGaps(c changelog.Commit) (gaps []changelog.Gap) {
	for _, f := range t.feeds {
		if f.Table == nil || c.Next == 0 {
			continue
		}
		name := rowsName(f.Source)
		if !slices.Contains(c.TableRows, name) {
			gaps = append(gaps, changelog.Gap{Table: f.Name, Rows: name})
		}
		for _, edge := range f.node.Readers {
			step := edge.To.Name
			if _, running := c.Shape.Steps[step]; running {
				continue
			}
			// The task's own rows are those of the gap's end, so these readers need others.
			had := parkedAt(c, step)
			rows := fmt.Sprintf("%s:%d:%d", name, c.Sequence, had)
			i := slices.IndexFunc(gaps, func(g changelog.Gap) bool { return g.Rows == rows })
			if i < 0 {
				i = len(gaps)
				gaps = append(gaps, changelog.Gap{Table: f.Name, Rows: rows, Had: had})
			}
			gaps[i].Steps = sortedSet(append(gaps[i].Steps, step))
		}
	}
	return gaps
}

// newGap gives the gap no feeds if the plan has no step for them.
func (t *Task) newGap(stored changelog.Gap) *gap {
	g := &gap{Gap: stored}
	g.Steps = slices.DeleteFunc(slices.Clone(g.Steps), func(name string) bool { return t.plan.step(name) == nil })
	for _, live := range t.feeds {
		f := t.newFeed(live.Source)
		f.again = true
		f.counts = &changelog.Counts{}
		switch {
		case live.table == nil && g.Table == "":
			f.connect(func() { f.readers = t.gapReaders(g, f.node, f.reader.Layout) })
		case live.table == nil || g.Table != f.Name:
		case g.Rows == rowsName(f.Source):
			f.connectTable(live.table.Rows, f.node.Readers, table.Resend{Repairs: true})
		case len(g.Steps) > 0:
			edges := slices.DeleteFunc(slices.Clone(f.node.Readers), func(e graph.Edge) bool { return !g.isFor(e.To) })
			f.connectTable(t.addTableRows(g.Rows, f.Source), edges, table.Resend{From: g.Had})
		}
		if f.table != nil || len(f.readers) > 0 {
			g.feeds = append(g.feeds, f)
		}
	}
	return g
}

func (g *gap) isFor(n *graph.Node) bool { return slices.Contains(g.Steps, n.Name) }

// leadsToSteps reports whether the gap is for a step, or for one that it passes rows to.
func (g *gap) leadsToSteps(n *graph.Node) bool {
	if n.Keyed() || g.isFor(n) {
		return g.isFor(n)
	}
	return slices.ContainsFunc(n.Readers, func(e graph.Edge) bool { return g.leadsToSteps(e.To) })
}

// gapReaders is readersOf for the steps of a gap. The stateless steps before them are muted.
func (t *Task) gapReaders(g *gap, n *graph.Node, out *layout.Layout) (readers operator.Inlets) {
	for _, edge := range n.Readers {
		if !g.leadsToSteps(edge.To) {
			continue
		}
		h := t.host(edge.To)
		if !g.isFor(edge.To) {
			h.Muted = true
			h.Wiring = gapWiring{wiring: wiring{task: t, node: edge.To}, gap: g}
		}
		readers = append(readers, newInlet(h, edge.Side, out))
	}
	return readers
}

type gapWiring struct {
	wiring
	gap *gap
}

func (w gapWiring) Readers(out *layout.Layout) operator.Inlets {
	return w.task.gapReaders(w.gap, w.node, out)
}

// feedFor returns the feed whose watermark a step goes by. That is the live one unless the step has a gap.
func (t *Task) feedFor(n *graph.Node, spec *app.Source) *feed {
	gaps := t.gaps
	if t.backfill != nil {
		gaps = append([]*gap{t.backfill.gap}, gaps...)
	}
	for _, g := range gaps {
		i := slices.IndexFunc(g.feeds, func(f *feed) bool { return f.Source == spec })
		if i >= 0 && (g.Table == "" || g.feeds[i].ownClock != nil) && g.isFor(n) {
			return g.feeds[i]
		}
	}
	return t.feed(spec)
}

// readAgain takes a record that the task has read before.
func (t *Task) readAgain(record *row.Record, gaps ...*gap) error {
	if t.skips.Has(record.Offset) {
		return nil
	}
	batch := source.Batch{Schemas: t.input.Schemas}
	for _, g := range gaps {
		if record.Offset < g.Next {
			continue
		}
		for _, f := range g.feeds {
			err := f.read(record, &batch)
			f.reader.Rest()
			if err != nil {
				return err
			}
		}
		g.Next = record.Offset + 1
	}
	return nil
}

// Rereading returns the offset from which the task must be given its input again, if it is before the task's position.
func (t *Task) Rereading() (from int64, ok bool) {
	from = t.readUpTo
	for _, g := range t.gaps {
		from = min(from, g.Next)
	}
	return from, len(t.gaps) > 0
}

// Reach says that the task has been given every record that there is before an offset.
func (t *Task) Reach(offset int64) {
	var open []*gap
	for _, g := range t.gaps {
		g.Next = max(g.Next, offset)
		if g.Next < t.readUpTo {
			open = append(open, g)
		} else {
			t.closeGap(g)
		}
	}
	if len(open) < len(t.gaps) {
		t.gaps = open
		t.advance()
	}
}

// closeGap hands the gap's steps to the live feeds, whose stamps must not be behind what those have seen.
func (t *Task) closeGap(g *gap) {
	for _, f := range g.feeds {
		live := t.feed(f.Source)
		live.watermark.Highest = max(live.watermark.Highest, f.watermark.Highest)
		live.clock().Highest = max(live.clock().Highest, f.clock().Highest)
		if (f.table == nil || f.ownClock != nil) && f.watermark.Current > live.watermark.Current {
			live.watermark.Current = f.watermark.Current
			live.risen = true
		}
		if f.table != nil && f.table.Rows != live.table.Rows {
			f.table.Rows.Discard()
		}
	}
}

// Lacking returns a step that needs records before an offset again, or "".
// A table's reader makes do with what is left, as a new app would.
func (t *Task) Lacking(offset int64) (step string) {
	for _, g := range t.gaps {
		if g.Table == "" && t.skips.After(g.Next) < min(offset, t.readUpTo) {
			return g.Steps[0]
		}
	}
	return ""
}

func (g *gap) stored() changelog.Gap {
	stored := g.Gap
	stored.Sources = map[string]changelog.Reading{}
	for _, f := range g.feeds {
		stored.Sources[f.Name] = bareReading(f.reading())
	}
	return stored
}

// bareReading leaves out what only the live feed keeps.
func bareReading(r changelog.Reading) changelog.Reading {
	return changelog.Reading{
		Start:     r.Start,
		Watermark: r.Watermark,
		Highest:   r.Highest,
		Recent:    r.Recent,
		Table:     r.Table,
	}
}
