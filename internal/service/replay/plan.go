// Package replay finds the late and dead records that have yet to be replayed, and runs them again.
package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/changelog"
	"weir/eos"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
	"weir/internal/base/progress"
	"weir/internal/base/suggest"
	"weir/internal/kafka"
	"weir/topology"
)

// Selection is whose records to replay.
type Selection struct {
	App      *app.App
	Name     string
	isSource bool
	names    []string // for a query, of all the streams that it has become
}

// OfSource selects the records that a source has refused.
func OfSource(a *app.App, name string) (Selection, error) {
	s, err := a.Source(name)
	if err != nil {
		return Selection{}, err
	}
	if s.Table != nil {
		return Selection{}, fmt.Errorf("%s is a table, whose versions cannot be replayed; "+
			"write a corrected version to its topic", name)
	}
	return Selection{App: a, Name: name, isSource: true, names: []string{name}}, nil
}

// OfStream selects those that a stream has refused.
func OfStream(a *app.App, name string) (Selection, error) {
	selection := Selection{App: a, Name: name}
	var known []string
	for _, s := range a.Streams {
		known = append(known, s.Name)
		if s.Name == name || s.Flow().Query == name && name != "" {
			selection.names = append(selection.names, s.Name)
		}
	}
	if len(selection.names) == 0 {
		return selection, fmt.Errorf("the app %s has no stream %q; %s", a.Name, name, suggest.Fix(name, known))
	}
	return selection, nil
}

func (s Selection) has(n *notice) bool {
	return slices.Contains(s.names, n.name()) && (n.Stream == "") == s.isSource
}

// Plan is what a replay will do.
type Plan struct {
	Selection
	// Waiting is what it will run, by stream and reason, and Barred what it cannot, by cause.
	Waiting, Barred Tally
	// Done counts the records that an earlier replay has run, and Others the fixes that are not of the selection.
	Done, Others int

	cluster *kafka.Cluster
	stored  kafka.Stored
	notices audit.Ranges
	settled map[changelog.Notice]bool
	fixed   map[origin][]uint64 // the Fix of each settled notice
	created int64               // the wall time of the first run after any reset, or 0 if the state does not say
	since   map[kind]int64      // in that case, the timestamp of the first notice after it
	fixes   map[changelog.Notice]*fix
	routes  map[topology.Refusal]routing
}

// routing is a route, or why there is none.
type routing struct {
	route *topology.Route
	err   error
}

// kind is the notices that one count covers.
type kind struct {
	name string
	late bool
}

// NewPlan changes nothing. With fixes, which may be nil, it takes only the records that those are of.
// It refuses while an instance is live.
func NewPlan(ctx context.Context, cluster *kafka.Cluster, s Selection, fixes *Fixes) (*Plan, error) {
	stored, err := cluster.StoredAtRest(ctx, s.App, "replayed")
	if err != nil {
		return nil, err
	}
	for _, c := range stored.Commits {
		if c.Flushed {
			return nil, errors.New("the app was flushed, so it takes no more records; run `weir reset` to start again")
		}
	}
	p := &Plan{
		Selection: s, cluster: cluster, stored: stored, settled: map[changelog.Notice]bool{},
		fixed: map[origin][]uint64{}, since: map[kind]int64{}, routes: map[topology.Refusal]routing{},
	}
	p.notices, err = audit.Whole(ctx, cluster, s.App.DeadTopic(), s.App.LateTopic())
	if err != nil {
		return nil, err
	}
	counts := eos.TotalCounts(stored.Commits)
	if err := p.readJournal(ctx, counts); err != nil {
		return nil, err
	}
	if err := p.findReset(ctx, counts); err != nil {
		return nil, err
	}
	if fixes == nil {
		p.Done = len(p.settled)
	} else if err := p.takeFixes(ctx, fixes); err != nil {
		return nil, err
	}
	return p, p.eachWaiting(ctx, p.tally)
}

// readJournal finds what earlier replays have run. The counts say whether that is all.
func (p *Plan) readJournal(ctx context.Context, counts map[string]changelog.Counts) error {
	var replayed int64
	for _, name := range p.names {
		replayed += counts[name].Replayed
	}
	if replayed == 0 {
		return nil
	}
	journal, err := audit.Whole(ctx, p.cluster, p.App.JournalTopic())
	if err != nil {
		return err
	}
	err = p.scan(ctx, journal, func(r *oracle.Record) error {
		entry, err := changelog.DecodeEntry(r.Value)
		if e := entry.Replayed; e != nil && slices.Contains(p.names, e.Name) {
			at := origin{topic: e.Topic, partition: e.Partition, offset: e.Offset}
			p.settled[e.Notice] = true
			p.fixed[at] = append(p.fixed[at], e.Fix)
		}
		return err
	})
	if err == nil && int64(len(p.settled)) < replayed {
		return fmt.Errorf("%d records of %s have been replayed, but %s names only %d, so a replay could repeat some; "+
			"send the corrected records to the input instead", replayed, p.Name, p.App.JournalTopic(), len(p.settled))
	}
	return err
}

// findReset leaves out the notices from before a reset, whose records the app has read again or will never read.
// Version 1 did not store when that was. Its counts begin there, so they say how many of the latest are the app's.
func (p *Plan) findReset(ctx context.Context, counts map[string]changelog.Counts) error {
	p.created = math.MaxInt64
	for _, c := range p.stored.Commits {
		p.created = min(p.created, c.Created)
	}
	if p.created > 0 {
		return nil
	}
	times := map[kind][]int64{}
	err := p.eachNotice(ctx, func(n *notice) error {
		k := kind{name: n.name(), late: n.id.Late}
		times[k] = append(times[k], n.id.Timestamp)
		return nil
	})
	for k, all := range times {
		slices.Sort(all)
		all = append(all, math.MaxInt64)
		p.since[k] = all[max(len(all)-1-k.written(counts), 0)]
	}
	return err
}

func (k kind) written(counts map[string]changelog.Counts) (notices int) {
	for _, step := range []string{"", ".join", ".rows", ".with"} {
		c := counts[k.name+step]
		if k.late {
			notices += int(c.Late)
		} else {
			notices += int(c.Dead + c.DeadPanes)
		}
	}
	return notices
}

func (p *Plan) takeFixes(ctx context.Context, fixes *Fixes) error {
	if fixes.list[0].bare {
		return p.takeRows(ctx, fixes.list)
	}
	own := slices.DeleteFunc(slices.Clone(fixes.list), func(f *fix) bool {
		return f.isResult() || f.name() != "" && !p.has(&f.notice)
	})
	p.Others = len(fixes.list) - len(own)
	waiting := map[origin][]*notice{}
	for _, f := range own {
		waiting[f.origin()] = []*notice{}
	}
	err := p.eachWaiting(ctx, func(n *notice) error {
		if n.hasOrigin() && waiting[n.origin()] != nil {
			waiting[n.origin()] = append(waiting[n.origin()], n)
		}
		return nil
	})
	if err != nil {
		return err
	}
	p.fixes = map[changelog.Notice]*fix{}
	return p.match(own, waiting)
}

func (p *Plan) tally(n *notice) error {
	if why := p.bars(n); why != nil {
		p.Barred.add(why.Error(), n, n.Detail)
	} else {
		p.Waiting.add(n.Reason+" in "+n.name(), n, n.Detail)
	}
	return nil
}

var (
	errResult  = errors.New("they are panes or results, which have no input record")
	errUndated = errors.New("an earlier Weir began this state, and with `late: drop` or `next_window` " +
		"its counts do not say whether they are from before a reset; compute a copy of the stream with `backfill`")
)

const caughtUp = "%s has read their input again after an edit, and may have counted them; " +
	"compute a copy of each stream that lacks them with `backfill`, or send those that none has to the input"

// bars says why a notice cannot be replayed, or returns nil.
func (p *Plan) bars(n *notice) error {
	if !n.hasOrigin() {
		return errResult
	}
	r, known := p.routes[n.refusal()]
	if !known {
		r.route, r.err = p.stored.Plan.RouteOf(n.refusal())
		p.routes[n.refusal()] = r
	}
	if r.err != nil {
		return r.err
	}
	if p.created == 0 && n.id.Late && p.countsWithoutNotice(n.Stream) {
		return errUndated
	}
	commit := p.stored.Commits[eos.Partition{Topic: n.Topic, Index: *n.Partition}]
	if stream := r.route.CaughtUp(commit, *n.Offset); stream != "" {
		return fmt.Errorf(caughtUp, stream)
	}
	return nil
}

// countsWithoutNotice reports whether a stream counts rows as late that it does not write to the late topic.
func (p *Plan) countsWithoutNotice(stream string) bool {
	return slices.ContainsFunc(p.App.Streams, func(s *app.Stream) bool {
		return s.Name == stream && (s.Late.Do == app.Drop || s.Late.Do == app.NextWindow)
	})
}

// eachWaiting gives the notices that no replay has settled. Once there are fixes, it gives only those that have one.
func (p *Plan) eachWaiting(ctx context.Context, each func(*notice) error) error {
	return p.eachNotice(ctx, func(n *notice) error {
		beforeReset := n.id.Timestamp < max(p.created, p.since[kind{name: n.name(), late: n.id.Late}])
		if beforeReset || p.settled[n.id] || p.fixes != nil && p.fixes[n.id] == nil {
			return nil
		}
		return each(n)
	})
}

func (p *Plan) eachNotice(ctx context.Context, each func(*notice) error) error {
	return p.scan(ctx, p.notices, func(r *oracle.Record) error {
		if !slices.ContainsFunc(p.names, func(name string) bool { return bytes.Contains(r.Value, []byte(name)) }) {
			return nil
		}
		if n := readNotice(r, r.Topic == p.App.LateTopic()); n != nil && p.has(n) {
			return each(n)
		}
		return nil
	})
}

func (p *Plan) scan(ctx context.Context, ranges audit.Ranges, each func(*oracle.Record) error) error {
	_, err := ranges.Scan(ctx, p.cluster.Config, kgo.ReadCommitted(), &progress.Task{}, each)
	return err
}
