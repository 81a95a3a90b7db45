package query

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize/english"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/service/trial"
	"weir/topology"
)

// Screen is where an answer goes.
type Screen struct {
	Out, Err io.Writer
	// Table says to write a table, and not JSON lines.
	Table bool
	// Lines is the height of a terminal on which a changing table can be drawn again and again; 0 if Out is none.
	Lines int
}

const (
	// mostTableRows bounds a table, which no one reads to its end.
	mostTableRows = 1000
	mostRejects   = 5
	redrawEvery   = 500 * time.Millisecond
)

// answer shows one result.
type answer struct {
	Screen
	*Result
	out    *bufio.Writer
	follow bool

	// Events that are not sorted go out as they come. Any other result is kept whole.
	passes  bool
	passed  int
	pending []string // of those, for the table
	table   *table
	hasHead bool

	drawnAt    time.Time
	drawnAfter int64 // that many changes
	rejects    int
}

// Answer runs what Catalog.Load gave. It returns the names of the columns that it has shown in a table.
func Answer(ctx context.Context, a *app.App, in trial.Input, screen Screen) (columns []string, err error) {
	w := &answer{Screen: screen, Result: NewResult(a), out: bufio.NewWriter(screen.Out), follow: in.Follow}
	w.passes = !w.Changing && len(w.SortBy) == 0
	w.table = newTable(w.Columns)
	defer a.Functions.PrintTo(func(line string) { fmt.Fprintln(screen.Err, line) })()
	run, err := trial.Run(ctx, a, in, trial.Output{Emit: w.emit, Show: w.show})
	if err != nil {
		return nil, errors.Join(err, w.out.Flush())
	}
	w.finish()
	err = w.out.Flush()
	for _, warning := range run.Doubts() {
		fmt.Fprintln(screen.Err, "warning:", warning)
	}
	if w.rejects > 0 {
		fmt.Fprintf(screen.Err, "warning: the result lacks %s\n", english.Plural(w.rejects, "late or dead record", ""))
	}
	return w.table.columns, err
}

func (w *answer) emit(topic topology.Topic, record row.Record) {
	switch {
	case topic.Role != topology.Output:
		w.rejects++
		if w.rejects <= mostRejects {
			fmt.Fprintf(w.Err, "%s\n", record.Value)
		}
	case !w.passes:
		w.Take(record)
	case w.hasEnough():
	case !w.Table:
		w.passed++
		fmt.Fprintf(w.out, "%s\n", record.Value)
	default:
		w.passed++
		if w.follow || len(w.pending) < w.mostRows() {
			w.pending = append(w.pending, string(record.Value))
		}
	}
}

func (w *answer) hasEnough() bool { return w.passes && w.Limit > 0 && w.passed >= w.Limit }

func (w *answer) mostRows() int { return max(mostTableRows, w.Limit) }

func (w *answer) show() error {
	switch {
	case w.hasEnough():
		return trial.ErrEnough
	case !w.follow:
	case len(w.pending) > 0:
		w.writePending()
	case !w.passes && w.taken != w.drawnAfter && time.Since(w.drawnAt) >= redrawEvery:
		w.draw()
	}
	return w.out.Flush()
}

func (w *answer) writePending() {
	w.table.write(w.out, w.pending, w.hasHead)
	w.pending = nil
	w.hasHead = true
}

// draw writes the current rows. An empty line parts them from those before, unless they can take their place.
func (w *answer) draw() {
	const clearScreen = "\x1b[H\x1b[2J"
	most := w.mostRows()
	if w.follow && w.Table && w.Lines > 0 {
		fmt.Fprint(w.out, clearScreen)
		most = max(w.Lines-4, 1)
	} else if !w.drawnAt.IsZero() {
		fmt.Fprintln(w.out)
	}
	rows := w.Rows()
	w.drawnAt, w.drawnAfter = time.Now(), w.taken
	if !w.Table {
		for _, object := range rows {
			fmt.Fprintln(w.out, object)
		}
		return
	}
	shown := rows[:min(len(rows), most)]
	w.table.write(w.out, shown, false)
	w.writeCount(len(shown), len(rows))
}

func (w *answer) finish() {
	switch {
	case !w.passes && (w.drawnAt.IsZero() || w.taken != w.drawnAfter):
		w.draw()
	case w.passes && w.Table:
		w.writePending()
		if w.follow {
			w.writeCount(w.passed, w.passed)
		} else {
			w.writeCount(min(w.passed, w.mostRows()), w.passed)
		}
	}
}

func (w *answer) writeCount(shown, all int) {
	count := english.Plural(all, "row", "")
	if shown < all {
		count = fmt.Sprint("the first ", shown, " of ", count)
	}
	if shown < all || w.table.isCut {
		count += "; --json shows everything"
	}
	fmt.Fprintf(w.out, "(%s)\n", count)
}
