package status

import (
	"cmp"
	"fmt"
	"slices"

	"weir/app"
	"weir/topology"
	"weir/watermark"
)

// Holder is the source partition whose watermark a step goes by.
type Holder struct {
	Source    string `json:"source"`
	Topic     string `json:"topic,omitempty"` // if the source has several
	Partition int32  `json:"partition"`
	Why       string `json:"why"`
	// Advice is what an operator can do about it, and at what price. It is empty if nothing is needed.
	Advice string `json:"advice,omitempty"`
	// Quiet says that no partition is to blame: all are read to their end, and this one has the newest record.
	Quiet bool `json:"quiet,omitempty"`

	pace Pace
}

// stakes puts into words what a watermark ends, and what it costs to go on without a partition.
type stakes struct {
	without  string // a partition
	byClock  string // the aim of `when_quiet: advance`
	ofRecord string // the fate of one that comes too late
	orSooner string
}

var (
	windowsAtStake = stakes{
		without:  "the windows close without it, and what it then delivers for them is late",
		byClock:  "To close windows by the wall clock",
		ofRecord: "a record that then comes for a closed window is late",
		orSooner: "close sooner",
	}
	cutsAtStake = stakes{
		without:  "the cuts pass without it, and what it then delivers for them goes into a later cut",
		byClock:  "To publish cuts by the wall clock",
		ofRecord: "a record that then comes for a published cut goes into a later one",
		orSooner: "publish sooner",
	}
	rowsAtStake = stakes{
		without:  "rows are answered without it, and what it then delivers from before the watermark is late",
		byClock:  "To answer rows and fire timers by the wall clock",
		ofRecord: "a record that then comes from before the watermark is late",
		orSooner: "answer sooner",
	}
	expiryAtStake = stakes{
		without:  "groups expire without it, and what it then delivers from before the watermark is late",
		byClock:  "To expire groups by the wall clock",
		ofRecord: "a record that then comes from before the watermark is late",
		orSooner: "expire sooner",
	}
)

func stakesOf(step *topology.Step) stakes {
	switch s := step.Stream; {
	case s.RowByRow != nil:
		return rowsAtStake
	case step.Node.Time.Expires:
		return expiryAtStake
	case s.Flow().Step > 0 && s.Window == nil:
		return cutsAtStake
	}
	return windowsAtStake
}

// member is a partition with its source.
type member struct {
	Partition
	source *app.Source
}

// follows is true while the partition's watermark goes by those of others.
func (m member) follows() bool { return m.Idle && m.Lag == 0 }

func membersOf(list []*app.Source, sources map[*app.Source]Source) (members []member) {
	for _, s := range list {
		for _, p := range sources[s].Partitions {
			if p.mark != watermark.End {
				members = append(members, member{p, s})
			}
		}
	}
	return members
}

// slowest passes over partitions that only follow, if it can, as the one that they follow is to blame.
func slowest(members []member) member {
	leaders := slices.DeleteFunc(slices.Clone(members), member.follows)
	if len(leaders) == 0 {
		leaders = members
	}
	return slices.MinFunc(leaders, func(a, b member) int { return cmp.Compare(a.mark, b.mark) })
}

// holderOf returns nil after a flush.
func holderOf(plan *topology.Plan, step *topology.Step, sources map[*app.Source]Source) *Holder {
	feeding := membersOf(plan.SourcesOf(step), sources)
	if len(feeding) == 0 {
		return nil
	}
	held := slowest(feeding)
	// An idle partition follows all that it meets in any step, and not only in this one.
	met := membersOf(plan.MergedWith(held.source), sources)
	if held.follows() {
		held = slowest(met)
	}
	h := &Holder{Source: held.source.Name, Topic: held.Topic, Partition: held.Index, pace: held.Pace}
	othersLead := slices.ContainsFunc(met, func(m member) bool {
		return !m.follows() && m.mark > held.mark || m.Lag > 0
	})
	switch {
	case held.Lag > 0:
		h.Why, h.Advice = explainUnread(held.Partition)
	case othersLead:
		h.Why, h.Advice = explainBehind(held, stakesOf(step))
	case held.mark == watermark.None:
		h.Why, h.Advice = explainEmpty(met)
	default:
		h.Quiet = slices.ContainsFunc(met, member.follows)
		h.Why, h.Advice = explainNewest(held, met, h.Quiet, stakesOf(step))
	}
	return h
}

// explainBehind is for a partition that has nothing to read while others are ahead.
func explainBehind(held member, at stakes) (why, advice string) {
	const check = "If it should have records, check its producer. "
	state := "it is read to its end"
	if held.mark == watermark.None && held.read > 0 {
		state = "none of its records has had a usable time"
	} else if held.mark == watermark.None {
		state = "it has had no record"
	}
	if held.source.Idle == app.NeverIdle {
		return state + ", and is never idle; give `time.idle` a duration",
			check + "With `time.idle`, " + at.without
	}
	why = fmt.Sprintf("%s; while the app runs, it follows any partition that is ahead once nothing has come for "+
		"`time.idle` (%s)", state, app.FormatDuration(held.source.Idle))
	return why, check + "After `time.idle` " + at.without +
		". Raise `time.idle` to wait longer, or lower it to " + at.orSooner
}

func explainEmpty(met []member) (why, advice string) {
	if slices.ContainsFunc(met, func(m member) bool { return m.read > 0 }) {
		return "no record has had a usable time", "The dead records say why; check the source's `time.from`"
	}
	return "no partition has had a record", "Check the producer, and the source's `topic` and `start`"
}

// explainNewest is for a partition that none is ahead of, so that to follow the others would gain it nothing.
func explainNewest(held member, met []member, quiet bool, at stakes) (why, advice string) {
	state := "it is read to its end"
	if quiet {
		state = "every partition is read to its end"
	}
	why = fmt.Sprintf("%s, and the watermark is the newest record's time, less `time.delay` (%s)",
		state, app.FormatDuration(held.source.Delay))
	if held.Delay != "" {
		why = fmt.Sprintf("%s, and the watermark follows the newest record's time by the automatic delay (now %s)",
			state, held.Delay)
	}
	neverIdle := slices.IndexFunc(met, func(m member) bool { return m.source.Idle == app.NeverIdle })
	advancing := slices.IndexFunc(met, func(m member) bool { return m.source.Advance })
	switch {
	case neverIdle >= 0:
		return why, fmt.Sprintf("%s while no record comes, give %s "+
			"`time.when_quiet: advance` and a duration for `time.idle`; %s",
			at.byClock, met[neverIdle].source.Name, at.ofRecord)
	case advancing >= 0:
		why = fmt.Sprintf("%s; while the app runs, it goes on by itself once nothing has come for `time.idle` (%s)",
			state, app.FormatDuration(met[advancing].source.Idle))
		return why, "It then follows the wall clock, and " + at.ofRecord
	}
	return why, at.byClock + " while no record comes, set `time.when_quiet: advance`; " + at.ofRecord
}
