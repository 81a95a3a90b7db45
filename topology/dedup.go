package topology

import (
	"weir/changelog"
	"weir/internal/dedup"
	"weir/internal/expr"
	"weir/internal/row"
	"weir/internal/state"
)

// deduping is the first half of a dedup: it finds a row's key, and sets aside the late and the dead.
type deduping struct {
	judge
	by     []expr.Func
	within int64
	key    []byte

	// Rows go to the sender if there is one, and else to the step and its readers.
	sender  *sender
	packer  packer
	step    *dedupStep
	readers inlets
}

func (t *Task) newDeduping(step *Step, in *layout) *deduping {
	d := &deduping{
		judge: t.newJudge(step, in), by: in.compileAll(step.keys()), within: step.Stream.Dedup.Within.Milliseconds(),
		sender: t.senderTo(step), packer: packer{layout: in},
	}
	if d.sender == nil {
		d.step, d.readers = t.machineOf(step).(*dedupStep), t.readersOf(step.Name, in)
	}
	return d
}

func (d *deduping) push(r *row.Row) {
	key, hasNull, err := appendKey(d.key[:0], d.by, r)
	d.key = key
	switch {
	case hasNull:
		err = d.forward(nil, r)
	case dedup.Late(r.Time, d.within, r.Stamp):
		d.late(r)
		return
	case err != nil:
	case len(key) > maxKeptBytes:
		err = errKeptTooLarge
	default:
		err = d.forward(key, r)
	}
	if err != nil {
		d.dead(err, r)
	}
}

// forward takes an empty key for a row that always passes.
func (d *deduping) forward(key []byte, r *row.Row) error {
	if d.sender == nil {
		if d.step.passes(key, r) {
			d.readers.push(r)
		}
		return nil
	}
	form, packed, err := d.packer.pack(r)
	if err == nil {
		d.sender.sendRow(d.sender.receiverOfRow(key), form, key, packed)
	}
	return err
}

// dedupStep is the second half, which remembers.
type dedupStep struct {
	*dedup.Memory
	task   *Task
	name   string
	counts *changelog.Counts
	forms  map[string]*arrivals
}

// arrivals is the rows of one form that come through a shuffle, and what reads them.
type arrivals struct {
	*unpacker
	readers inlets
}

func (t *Task) newDedupStep(step *Step, store *state.Store) *dedupStep {
	return &dedupStep{
		Memory: dedup.New(store, step.Stream.Dedup.Within.Milliseconds()),
		task:   t, name: step.Name, counts: t.countsOf(step.Stream.Name), forms: map[string]*arrivals{},
	}
}

func (d *dedupStep) passes(key []byte, r *row.Row) bool {
	if len(key) > 0 && !d.Pass(key, r.Time) {
		d.counts.Duplicate++
		return false
	}
	return true
}

func (d *dedupStep) Merge(data []byte) error {
	return readRows(data, func(form, key, packed []byte) error {
		in := d.forms[string(form)]
		if in == nil {
			u, err := d.task.plan.newUnpacker(form)
			if err != nil {
				return err
			}
			in = &arrivals{unpacker: u, readers: d.task.readersOf(d.name, u.layout)}
			d.forms[string(form)] = in
		}
		r, err := in.unpack(packed)
		if err == nil && d.passes(key, r) {
			in.readers.push(r)
		}
		return err
	})
}
