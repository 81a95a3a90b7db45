// Package speed times Weir against the floor on one backlog.
package speed

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"

	"weir/bench/oracle"
	"weir/bench/process"
	"weir/bench/product"
	"weir/bench/rig"
	"weir/bench/workload"
)

// Report is the outcome of the benchmark.
type Report struct {
	Workload string           `json:"workload"`
	Backlog  workload.Backlog `json:"backlog"`
	Panes    int64            `json:"panes"`
	Host     rig.Host         `json:"host"`
	Rounds   []Round          `json:"rounds"`
	// Floor, Weir and Ratio are medians over the rounds, except that memory is the most.
	Floor Figures `json:"floor"`
	Weir  Figures `json:"weir"`
	Ratio float64 `json:"ratio"`
	Exact bool    `json:"exact"`
}

// Round is one run of the floor, and then one of Weir.
type Round struct {
	Floor Figures      `json:"floor"`
	Weir  Figures      `json:"weir"`
	Audit oracle.Tally `json:"audit"`
}

// Figures are those of one process, from its start to its exit.
type Figures struct {
	WallSeconds float64 `json:"wall_seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	PeakMiB     float64 `json:"peak_mib"`
}

// Run fills the backlog, and runs that many rounds on it.
func Run(ctx context.Context, r *rig.Rig, backlog workload.Backlog, rounds int) (*Report, error) {
	r.Show.Say("Writing %d records and recomputing their panes", backlog.Records)
	input, err := r.Fill(ctx, backlog)
	if err != nil {
		return nil, err
	}
	defer input.Remove()
	report := &Report{Workload: workload.Name, Backlog: backlog, Panes: input.Panes(), Host: r.Host(), Exact: true}
	for i := range rounds {
		var round Round
		if round.Floor, err = MeasureFloor(ctx, input); err != nil {
			return nil, err
		}
		if round.Weir, err = measure(ctx, input, (*rig.Job).Drain, &round.Audit); err != nil {
			return nil, err
		}
		r.Show.Say("Round %d: the floor %.2f s, Weir %.2f s", i+1, round.Floor.WallSeconds, round.Weir.WallSeconds)
		report.Rounds, report.Exact = append(report.Rounds, round), report.Exact && round.Audit.OK()
	}
	report.Floor = report.summary(func(r Round) Figures { return r.Floor })
	report.Weir = report.summary(func(r Round) Figures { return r.Weir })
	report.Ratio = report.median(func(r Round) float64 { return r.Weir.WallSeconds / r.Floor.WallSeconds })
	return report, nil
}

// MeasureFloor runs the floor once.
func MeasureFloor(ctx context.Context, input *rig.Input) (Figures, error) {
	return measure(ctx, input, floorCommand, nil)
}

func floorCommand(j *rig.Job) []string {
	return []string{
		j.Rig.Weir, "bench", "floor", "--brokers", j.Rig.Brokers(), "--input", j.Topic, "--output", j.Output,
		"--partitions", strconv.Itoa(j.Partitions), "--keys", strconv.Itoa(j.Keys),
		"--records", strconv.FormatInt(j.Total(), 10), "--panes", strconv.FormatInt(j.Panes(), 10),
	}
}

// measure runs a command on a new job, and audits its output if there is somewhere to put the tally.
func measure(ctx context.Context, input *rig.Input, command func(*rig.Job) []string, tally *oracle.Tally) (Figures, error) {
	job, err := input.NewJob(ctx)
	if err != nil {
		return Figures{}, err
	}
	defer job.Remove()
	child, err := process.Start(command(job))
	if err == nil {
		err = child.Wait(ctx)
	}
	if err != nil {
		return Figures{}, err
	}
	if tally != nil {
		findings, err := job.Judge(ctx, product.Panes{})
		if err != nil {
			return Figures{}, err
		}
		*tally = findings.Tally
	}
	used := child.Usage()
	return Figures{WallSeconds: used.Wall.Seconds(), CPUSeconds: used.CPU.Seconds(), PeakMiB: float64(used.PeakBytes) / (1 << 20)}, nil
}

func (r *Report) median(of func(Round) float64) float64 {
	var values []float64
	for _, round := range r.Rounds {
		values = append(values, of(round))
	}
	return rig.Median(values)
}

func (r *Report) summary(of func(Round) Figures) Figures {
	f := Figures{
		WallSeconds: r.median(func(r Round) float64 { return of(r).WallSeconds }),
		CPUSeconds:  r.median(func(r Round) float64 { return of(r).CPUSeconds }),
	}
	for _, round := range r.Rounds {
		f.PeakMiB = max(f.PeakMiB, of(round).PeakMiB)
	}
	return f
}

// WriteText prints the report for a terminal.
func (r *Report) WriteText(w io.Writer) {
	b := r.Backlog
	fmt.Fprintf(w, "%s: %d records, %d keys, %d panes; partitions: %d, rounds: %d\n%s\n\n", r.Workload, b.Records, b.Keys, r.Panes, b.Partitions, len(r.Rounds), r.Host)
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\twall\tCPU\tpeak memory\trecords/s\t")
	for i, f := range []Figures{r.Floor, r.Weir} {
		fmt.Fprintf(table, "%s\t%.2f s\t%.2f s\t%.0f MiB\t%.0f\t\n", []string{"floor", "Weir"}[i], f.WallSeconds, f.CPUSeconds, f.PeakMiB, float64(b.Records)/f.WallSeconds)
	}
	_ = table.Flush()
	fmt.Fprintf(w, "\nWeir took %.2f times the floor.\n", r.Ratio)
	if r.Exact {
		fmt.Fprintln(w, "Every pane of every round is exact.")
	}
	for i, round := range r.Rounds {
		if t := round.Audit; !t.OK() {
			fmt.Fprintf(w, "Round %d is NOT exact: %d duplicated, %d wrong, %d missing, %d extra.\n", i+1, t.Duplicated, t.Wrong, t.Missing, t.Extra)
		}
	}
}
