package status

import (
	"fmt"
	"slices"
	"time"

	"weir/eos"
)

// Pace is how an app gets on with the unread offsets of a partition.
type Pace string

// The paces. A partition that is read to its end has none.
const (
	Stopped    Pace = "stopped"     // no instance runs
	Blocked    Pace = "blocked"     // a producer's transaction is open
	KeepingUp  Pace = "keeping_up"  // it has committed all that there was a moment ago
	CatchingUp Pace = "catching_up" // it commits, and is further behind than that
	Standing   Pace = "standing"    // it runs, and has committed none of them
	Unknown    Pace = "unknown"     // it is too soon to say
)

// moment is how long a healthy app may take to commit a record.
func (l look) moment() time.Duration { return 2*time.Second + 2*l.stored.Plan.App.CommitInterval }

// stillTelling keeps the looks of the last moment and the one before them, unless that is long past.
func stillTelling(earlier []look, now look) []look {
	for len(earlier) > 1 && now.at.Sub(earlier[1].at) >= now.moment() {
		earlier = earlier[1:]
	}
	return slices.DeleteFunc(earlier, func(old look) bool { return now.at.Sub(old.at) > 3*now.moment() })
}

// next is the first offset that the app has yet to commit. What retention removed before its first run is no lag.
func (l look) next(p eos.Partition) int64 {
	if c, committed := l.stored.Commits[p]; committed {
		return c.ReadFrom()
	}
	return l.extents[p].Start
}

func paceOf(p eos.Partition, now look, earlier []look) Pace {
	next := now.next(p)
	// Having been read to its end a moment ago counts, as the lag is then no older than that.
	reached := func(old look) bool {
		return next >= old.ends[p].High || next > old.next(p) && next >= old.ends[p].Stable
	}
	switch {
	case next >= now.ends[p].High:
		return ""
	case now.instances > 0 && slices.ContainsFunc(earlier, reached):
		return KeepingUp
	case next >= now.ends[p].Stable:
		return Blocked
	case now.instances == 0:
		return Stopped
	case len(earlier) == 0 || now.at.Sub(earlier[0].at) < now.moment():
		return Unknown
	case next > earlier[0].next(p):
		return CatchingUp
	}
	return Standing
}

// explainUnread says why a partition has unread offsets, and what to do if anything.
func explainUnread(p Partition) (why, advice string) {
	has := "it has " + unread(p.Lag)
	switch p.Pace {
	case Stopped:
		return has + "; the app is stopped", "Start it with `weir run`"
	case Blocked:
		return "a producer's transaction is open in it, and must end first",
			"If that lasts, check the producer, or look for the transaction with `kafka-transactions.sh find-hanging`"
	case KeepingUp:
		return has + ", and the app is keeping up", ""
	case CatchingUp:
		return has + ", and the app is catching up", "If the lag does not shrink, add instances or cores"
	case Standing:
		return has + ", and the app's instances have committed none of them for some seconds",
			"If that lasts, `weir health --ready` on each says why"
	}
	return has + ", which the running app has yet to commit", ""
}

func unread(offsets int64) string {
	if offsets == 1 {
		return "1 unread offset"
	}
	return fmt.Sprint(offsets, " unread offsets")
}

// TooSoon reports whether a later look would tell more of the partitions that hold something back.
func (r *Report) TooSoon() bool {
	unsure := func(p Pace) bool { return p == Unknown || p == Blocked && r.Instances > 0 }
	holdsCut := func(c Cut) bool { return c.HeldBy != nil && unsure(c.HeldBy.pace) }
	return slices.ContainsFunc(r.Cuts, holdsCut) || slices.ContainsFunc(r.Steps, func(s Step) bool {
		return s.HeldBy != nil && unsure(s.HeldBy.pace) || s.Awaits != nil && unsure(s.Awaits.pace)
	})
}
