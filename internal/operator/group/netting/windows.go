package netting

import (
	"weir/app"
	"weir/window"
)

// windows says when the panes of revised windows go out. An entry is one pane, and stays until its window has ended,
// as it counts its revisions.
type windows struct {
	early bool
	grace int64
}

func newWindows(s *app.Stream) *windows {
	rollup := s.Flow().Rollup
	return &windows{early: rollup != nil && rollup.Early, grace: GraceOf(s).Milliseconds()}
}

func (g *Groups) boundsOf(entry int) (start, end int64) {
	rest, end := cutNumber(g.entries.Key(entry))
	_, start = cutNumber(rest)
	return start, end
}

// open takes a new entry. In a consistent app, rows wait for their window's own cut, so it is closed at once.
func (g *Groups) open(entry int) {
	switch _, end := g.boundsOf(entry); {
	case g.Cuts > 0 && g.Cut == g.Cuts.After(end-1):
		g.close(entry, isFinal)
	case g.Cuts > 0 || end <= g.Watermark:
		g.close(entry, 0)
	default:
		g.setAlarm(entry, end)
	}
}

func (g *Groups) close(entry int, flags uint64) {
	_, end := g.boundsOf(entry)
	g.raise(entry, isClosed|flags)
	g.setAlarm(entry, end+g.windows.grace)
}

func (g *Groups) setBounds(entry int) {
	pane := &g.out.Pane
	pane.Start, pane.End = g.boundsOf(entry)
	pane.Time = pane.End - 1
	switch {
	case g.has(entry, isFinal):
		pane.Kind = window.Final
	case g.has(entry, isClosed):
		pane.Kind = window.Correction
	default:
		pane.Kind = window.Early
	}
}
