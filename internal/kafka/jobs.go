package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A reader's memory is what it has fetched, and the polls that its jobs are making or waiting to deliver.
const (
	// fetchedBytes bounds the fetches, on their way or not yet read, and the decoders of batches that are half read.
	fetchedBytes = 24 << 20
	// pollBytes bounds the records of one poll, but for its last batch or record.
	pollBytes = 8 << 20
	// leastPieceBytes keeps pieces worth a task's turn where many partitions share a poll.
	leastPieceBytes = 256 << 10
	mostExpanding   = 2
)

// line is the work of one route. It fetches only when all that it has brought is polled or held.
type line struct {
	broker   *kgo.Broker
	session  fetchSession
	expected int // bytes: what the last fetch brought

	fetching, expanding bool
	// The cursors that a job could take now.
	ready, empty []*cursor

	lastHeld time.Time // when the latest of its held cursors was held, or zero
	served   time.Time
}

func (r *reader) lineOf(to route) *line {
	if r.lines[to] == nil {
		client := r.client
		if to.slow {
			client = r.slowClient
		}
		r.lines[to] = &line{broker: client.Broker(int(to.node)), expected: fetchBytes}
	}
	return r.lines[to]
}

// startJobs gives each line its next job, the one that has waited longest first. It needs the lock.
func (r *reader) startJobs(ctx context.Context) {
	now := time.Now()
	room := r.makeRoom()
	r.sortOut(now)
	lines := slices.SortedFunc(maps.Values(r.lines), func(a, b *line) int { return a.served.Compare(b.served) })
	expanding := 0
	for _, l := range lines {
		if l.expanding {
			expanding++
		}
	}
	// With no room, no batch is begun while another can be finished, as each may need a decoder with a window of its
	// own.
	finishing := expanding > 0 || slices.ContainsFunc(lines, (*line).inBatch)
	for _, l := range lines {
		switch {
		case l.expanding:
		case len(l.ready) > 0 && expanding < mostExpanding && (room > 0 || !finishing || l.inBatch()):
			finishing = true
			expanding++
			cursors, share := l.ready, room/mostExpanding
			l.served = now
			r.start(&l.expanding, cursors, func() { r.expand(ctx, cursors, share) })
		case len(l.ready) == 0 && len(l.empty) > 0 && !l.fetching && room > 0:
			room -= l.expected
			cursors, f := l.empty, r.newFetch(l, now)
			l.served = now
			r.start(&l.fetching, cursors, func() { r.fetch(ctx, l, f, cursors) })
		}
	}
}

// sortOut gives the cursors that are free to their lines.
func (r *reader) sortOut(now time.Time) {
	for _, l := range r.lines {
		l.ready, l.empty = nil, nil
		l.lastHeld = time.Time{}
	}
	for _, c := range r.cursors {
		switch {
		case c.busy:
		case c.ready():
			l := r.lineOf(c.route)
			l.ready = append(l.ready, c)
		case c.held():
			l := r.lines[c.route]
			if l != nil && c.heldSince.After(l.lastHeld) {
				l.lastHeld = c.heldSince
			}
		case c.leader.node != noLeader:
			c.chooseRoute(now)
			l := r.lineOf(c.route)
			l.empty = append(l.empty, c)
		}
	}
}

func (l *line) inBatch() bool {
	return slices.ContainsFunc(l.ready, func(c *cursor) bool { return c.unread.InBatch() })
}

// makeRoom returns what is left of fetchedBytes. If that is nothing, it drops what held partitions have fetched, first
// where no batch is half read. So all that then takes room is on its way to be polled, and a wait for room always ends.
func (r *reader) makeRoom() int {
	room := fetchedBytes
	for _, l := range r.lines {
		if l.fetching {
			room -= l.expected
		}
	}
	for _, c := range r.cursors {
		room -= c.bytes
	}
	for _, inBatch := range [...]bool{false, true} {
		for _, c := range r.cursors {
			if room > 0 {
				return room
			}
			if !c.busy && !c.ready() && c.unread.InBatch() == inBatch {
				c.unread.Drop()
				room += c.bytes
				c.bytes = 0
			}
		}
	}
	return room
}

// start keeps running true, and the cursors busy, until the job is done.
func (r *reader) start(running *bool, cursors []*cursor, job func()) {
	*running = true
	for _, c := range cursors {
		c.busy = true
	}
	r.jobs.Go(func() {
		job()
		r.change(func() {
			for _, c := range cursors {
				c.busy = false
				c.bytes = c.unread.Bytes()
			}
			*running = false
		})
	})
}

// expand is the job that makes one poll of what cursors have fetched. Their decoders may grow by room, and by one more.
func (r *reader) expand(ctx context.Context, cursors []*cursor, room int) {
	slices.SortFunc(cursors, func(a, b *cursor) int {
		return cmp.Or(cmp.Compare(b.urgency(room), a.urgency(room)), a.served.Compare(b.served))
	})
	var got polled
	left, finishing := pollBytes, false
	for i, c := range cursors {
		if left <= 0 || room <= 0 && finishing && !c.unread.InBatch() {
			break
		}
		from, before := c.unread.Next, c.unread.Bytes()
		piece, err := c.unread.Read(max(left/(len(cursors)-i), leastPieceBytes))
		c.served = time.Now()
		room -= c.unread.Bytes() - before
		left -= piece.Bytes()
		finishing = finishing || c.unread.InBatch()
		if c.unread.Next > from {
			got.runs = append(got.runs, run{Partition: c.Partition, Piece: piece, next: c.unread.Next})
			continue
		}
		piece.Release()
		if err != nil && len(got.runs) == 0 { // or else it is met again, first
			got.err = readError(c.Partition, err)
			break
		}
	}
	if len(got.runs) > 0 || got.err != nil {
		r.deliver(ctx, got)
	}
}

// urgency puts a batch that is half read first where there is no room.
func (c *cursor) urgency(room int) int {
	if room <= 0 && c.unread.InBatch() {
		return 1
	}
	return 0
}
