package status

import (
	"weir/app"
	"weir/internal/operator/group/netting"
	"weir/watermark"
	"weir/window"
)

// How many windows are listed on each side of a watermark.
const closedListed, openListed = 6, 24

// Windows is the windows of one stream that lie near its watermark.
type Windows struct {
	Stream string `json:"stream"`
	Window string `json:"window"`
	// Near is empty where the rows set the bounds, and while the stream has no watermark.
	Near []Window `json:"near"`
	// MoreOpen says that the input has reached windows after the last one listed.
	MoreOpen bool `json:"more_open"`
}

// Window is one window, whether or not any row fell in it.
type Window struct {
	Start string `json:"start"`
	End   string `json:"end"`
	State string `json:"state"` // closed, correctable or open
}

// Windows lists the last closed windows of each stream, and the open ones that its input has reached.
func (r *Report) Windows() []Windows {
	all := []Windows{}
	for _, step := range r.Steps {
		if s := step.windowed; s != nil {
			all = append(all, windowsAt(s, step.mark, step.highest))
		}
	}
	return all
}

func windowsAt(s *app.Stream, mark, highest int64) Windows {
	described := Windows{Stream: s.Name, Window: s.Window.String(), Near: []Window{}}
	if !s.Window.OnGrid() || mark == watermark.None || mark == watermark.End {
		return described
	}
	for i, w := range window.Around(s.Window, mark, closedListed, openListed+1) {
		state := "closed"
		switch {
		case w.Start > max(highest, mark):
			return described
		case i == closedListed+openListed:
			described.MoreOpen = true
			return described
		case w.End > mark:
			state = "open"
		case w.End+netting.GraceOf(s).Milliseconds() > mark:
			state = "correctable"
		}
		described.Near = append(
			described.Near,
			Window{Start: watermark.Format(w.Start), End: watermark.Format(w.End), State: state},
		)
	}
	return described
}

// highestOf returns the highest event time that has been read from some sources.
func highestOf(feeding []*app.Source, sources map[*app.Source]Source) int64 {
	highest := watermark.None
	for _, s := range feeding {
		for _, p := range sources[s].Partitions {
			highest = max(highest, p.highest)
		}
	}
	return highest
}
