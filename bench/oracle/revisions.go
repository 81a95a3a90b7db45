package oracle

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/app"
	"weir/internal/row"
)

// revisionJudge takes the records of revised panes and running aggregates. It sorts them by
// identity, along with the promises, and judges each identity's chain of revisions.
type revisionJudge struct {
	comparer
	check  *Check
	sorter *sorter
	count  int64

	// Reused from record to record.
	members     object
	entry, rest []byte
}

// revision is one output record, less its _revision and _kind.
type revision struct {
	message
	// number is _revision, or for a running aggregate the partition.
	number int64
	kind   revisionKind
	// These are of its identity.
	running, inScope, excused bool
}

type revisionKind string

const (
	kindEarly      revisionKind = "early"
	kindFinal      revisionKind = "final"
	kindCorrection revisionKind = "correction"
)

func isRevisionColumn(name string) bool { return name == app.RevisionColumn || name == app.KindColumn }

func newRevisionJudge(c *Check) *revisionJudge {
	return &revisionJudge{
		comparer: comparer{Expected: c.expected, CheckOptions: c.options}, check: c,
		sorter: newSorter(c.store, c.expected.options.memoryBudget/4),
	}
}

// claims takes a sink's record if it is a revision.
func (j *revisionJudge) claims(m message, r *Record) bool {
	shapes := j.topics[m.topic].panes
	if !slices.ContainsFunc(shapes, func(shape *paneShape) bool { return shape.revised }) || !isObject(m.value) {
		return false
	}
	j.members, j.text = splitObject(j.members, row.View(m.value)), j.text[:0]
	for i, shape := range shapes {
		if !shape.revises(j.members) {
			continue
		}
		id, ok := j.identifyPane(j.members, shape)
		if !ok {
			continue
		}
		running, number := shape.runningColumns != nil, int64(r.Partition)
		if !running {
			number = integer(j.members.get(app.RevisionColumn))
		}
		entry, hash := j.begin(id, m.topic, i, false)
		entry = appendOrdered(appendOrdered(appendOrdered(entry, number), r.Offset), j.count)
		entry = appendText(appendMessage(entry, j.bare(m, shape)), jsonValue(j.members.get(app.KindColumn)).String())
		j.entry, j.count = appendFlags(entry, running, id.inScope, id.excused || j.predatesEdit(r)), j.count+1
		j.sorter.add(hash, j.entry)
		return true
	}
	return false
}

func (d *decoder) revision() revision {
	number := d.ordered()
	d.ordered()
	d.ordered()
	return revision{number: number, message: d.message(), kind: revisionKind(d.text()), running: d.flag(), inScope: d.flag(), excused: d.flag()}
}

// revises reports whether an object has the columns that mark the shape's revisions.
func (p *paneShape) revises(o object) bool {
	if p.runningColumns == nil {
		return p.revised && o.get(app.RevisionColumn) != "" && o.get(app.KindColumn) != ""
	}
	return o.hasExactly(p.runningColumns)
}

// begin starts an entry so that it sorts with its identity, and the promises first.
func (j *revisionJudge) begin(id identity, topic, shape int, isPromise bool) (entry []byte, hash uint64) {
	digest := xxh3.Hash128Seed(id.text, uint64(topic)<<32|uint64(shape))
	return appendText(appendFlag(binary.BigEndian.AppendUint64(j.entry[:0], digest.Lo), isPromise), row.View(id.text)), digest.Hi
}

// bare returns the message of j.members without what may differ between runs. It is valid until the next call.
func (j *revisionJudge) bare(m message, shape *paneShape) message {
	if shape.runningColumns != nil {
		return m
	}
	j.rest = append(j.rest[:0], '{')
	for _, member := range j.members {
		if !isRevisionColumn(member.name) {
			j.rest = append(append(append(row.Text(member.name).AppendJSON(j.rest), ':'), member.raw...), ',')
		}
	}
	if j.rest[len(j.rest)-1], m.value = '}', j.rest; shape.keyVaries {
		m.key = nil
	}
	return m
}

func (j *revisionJudge) filePromises() error {
	promises := j.promises.read()
	for promises.next() {
		d := decoder(promises.entry)
		index, p := int(d.varint()), d.promise()
		if !j.check.selected[p.topic] {
			continue
		}
		shape := j.topics[p.topic].panes[index]
		j.members, j.text = splitObject(j.members, row.View(p.value)), j.text[:0]
		id, _ := j.identifyPane(j.members, shape)
		entry, hash := j.begin(id, p.topic, index, true)
		p.message = j.bare(p.message, shape)
		j.entry = appendPromise(entry, p)
		j.sorter.add(hash, j.entry)
	}
	return promises.err
}

func (j *revisionJudge) run(s *scores) error {
	if err := j.filePromises(); err != nil {
		return err
	}
	j.sorter.seal()
	c := chain{comparer: &j.comparer, scores: s}
	var current xxh3.Uint128
	entries := j.sorter.sorted()
	for entries.next() {
		entry := decoder(entries.entry)
		if digest := (xxh3.Uint128{Hi: entries.hash, Lo: binary.BigEndian.Uint64(entry.take(8))}); digest != current {
			c.settle()
			current = digest
		}
		isPromise := entry.flag()
		if c.name = append(c.name[:0], entry.bytes()...); isPromise {
			c.expect(entry.promise())
		} else {
			c.add(entry.revision())
		}
	}
	c.settle()
	return entries.err
}
