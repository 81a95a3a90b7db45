package status

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"weir/app"
	"weir/changelog"
	"weir/eos"
	"weir/topology"
	"weir/watermark"
)

// Cut is how far the output of a stream of changing rows has come, under `consistent`.
type Cut struct {
	Stream string   `json:"stream"`
	Topics []string `json:"topics"`
	// Complete is the latest cut that every task has written. It is "none" before the first, and "end" after a flush.
	Complete string  `json:"complete"`
	HeldBy   *Holder `json:"held_by"` // nil after a flush
}

// CutStep names the step that writes a stream's cuts. It is empty if the stream writes none.
func CutStep(s *app.Stream) string {
	switch flow := s.Flow(); {
	case flow.Step == 0 || s.To == nil:
		return ""
	case flow.Upserts:
		return s.Name + ".upsert"
	}
	return s.Name
}

// CutAt returns the last cut of a stream that a watermark has reached.
func CutAt(s *app.Stream, mark int64) int64 {
	if mark == watermark.None || mark == watermark.End {
		return mark
	}
	step := s.Flow().Step.Milliseconds()
	return mark - (mark%step+step)%step // which also rounds down before 1970
}

func describeCuts(
	plan *topology.Plan,
	commits map[eos.Partition]changelog.Commit,
	sources map[*app.Source]Source,
) (cuts []Cut) {
	for _, stage := range plan.Stages {
		for _, step := range stage.Steps {
			s := step.Stream
			if step.Name != CutStep(s) {
				continue
			}
			cut := Cut{
				Stream:   s.Name,
				Complete: watermark.Format(CutAt(s, settled(step, stage, commits))),
				HeldBy:   holderOf(plan, step, sources),
			}
			for _, to := range s.Sinks() {
				if !slices.Contains(cut.Topics, to.Topic) {
					cut.Topics = append(cut.Topics, to.Topic)
				}
			}
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

func (c Cut) writeText(w io.Writer) {
	fmt.Fprintf(w, "\nOutput %s, in %s, ", c.Stream, strings.Join(c.Topics, " and "))
	switch c.Complete {
	case watermark.Format(watermark.None):
		fmt.Fprintln(w, "has no complete cut yet")
	case watermark.Format(watermark.End):
		fmt.Fprintln(w, "has all its cuts")
	default:
		fmt.Fprintln(w, "is complete as of the cut", c.Complete)
	}
}
