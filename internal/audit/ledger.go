package audit

import (
	"slices"
	"strings"

	"weir/app"
)

// ledger sets an account out as a bookkeeper would: each total, and under it the parts that add up to it.
type ledger struct {
	Account
	// Reads and Writes name its inputs and its output topics, where it has any of its own.
	Reads, Writes string
	Lines         []ledgerLine
}

type ledgerLine struct {
	Label  string
	Count  int64
	IsPart bool
}

func (l *ledger) total(label string, count int64) {
	l.Lines = append(l.Lines, ledgerLine{Label: label, Count: count})
}

func (l *ledger) part(label string, count int64) {
	l.Lines = append(l.Lines, ledgerLine{Label: label, Count: count, IsPart: true})
}

// rare adds a line that most apps have no use for, unless its count is 0.
func rare(add func(string, int64), label string, count int64) {
	if count != 0 {
		add(label, count)
	}
}

func (a Account) ledger(of *app.App) ledger {
	l := ledger{Account: a}
	if a.IsSource {
		l.addSource()
		return l
	}
	l.addInput()
	l.addOutput()
	if i := slices.IndexFunc(of.Streams, func(s *app.Stream) bool { return s.Name == a.Name }); i >= 0 {
		l.connect(of.Streams[i])
	}
	return l
}

func (l *ledger) addEntered(label string) {
	l.total(label, l.In-l.Committed.Replayed)
	rare(l.total, "Replayed: refused before, and run again", l.Committed.Replayed)
}

func (l *ledger) addSource() {
	l.addEntered("Records read")
	l.part("passed on", l.passed())
	l.part("skipped: they hold no row", l.Committed.Skipped)
	l.part("dead: they could not be used", l.Committed.Dead)
}

func (l *ledger) addInput() {
	c := l.Committed
	l.addEntered("Rows in")
	if l.Unnests {
		l.total("Rows after their lists were split up", outcomes(c)+l.Waiting)
	}
	l.part("used", c.Used)
	l.part("filtered: left out by the rules", c.Filtered)
	rare(l.part, "duplicate: left out as repeats", c.Duplicate)
	l.part("late: after their period had closed", c.Late)
	l.part("dead: they could not be processed", c.Dead)
	rare(l.part, "waiting: no outcome yet", l.Waiting)
}

func (l *ledger) addOutput() {
	c := l.Committed
	l.total("Results out", c.Emitted)
	if changes := c.Added + c.Replaced + c.Withdrawn; changes > 0 {
		l.part("added", c.Added)
		l.part("replaced", c.Replaced)
		l.part("withdrawn", c.Withdrawn)
		rare(l.part, "from an earlier version of Weir", c.Emitted-changes)
	}
	rare(l.total, "Results that could not be computed or written", c.DeadPanes)
	rare(l.total, "Results withheld, as an edit left them incomplete", c.Withheld)
	rare(l.total, "Times that several rows had one key", c.Conflicts)
}

func (l *ledger) connect(s *app.Stream) {
	inputs := slices.Clone(s.From)
	if s.Join != nil {
		inputs = append(inputs, s.Join.With)
	}
	var topics []string
	for _, to := range s.Sinks() {
		topics = append(topics, to.Topic)
	}
	l.Reads = strings.Join(inputs, ", ")
	l.Writes = strings.Join(topics, ", ")
}
