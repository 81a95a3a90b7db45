package window

import (
	"weir/changelog"
	"weir/internal/aggregate"
	"weir/internal/row"
	"weir/internal/state"
	"weir/watermark"
)

// running is aggregates with no window. The groups that changed are published with each commit.
type running struct {
	base
	groups *aggregate.Table // its own word is 1 while a group is in owed
	owed   *state.Queue
}

func newRunning(b base) *running {
	r := &running{base: b, groups: b.aggregates.NewTable(b.store.Space, 1)}
	r.owed = r.groups.NewQueue()
	b.store.Shelve("", r.groups.Tables()...)
	return r
}

func (r *running) Add(_ Span, key []byte, args []row.Value) {
	i, _ := r.groups.Upsert(key)
	r.groups.Add(i, args)
	r.owe(i)
}

func (r *running) Merge(data []byte) error {
	return r.readPartials(data, watermark.None, func(_ Span, p *partial) { r.owe(p.mergeInto(r.groups)) })
}

func (r *running) owe(i int) {
	if word := &r.groups.Own(i)[0]; *word == 0 {
		*word = 1
		r.owed.Push(i)
	}
}

func (r *running) EndCycle() {
	for ; r.owed.Len() > 0; r.store.Space.Relax() {
		i := r.owed.Pop()
		r.groups.Own(i)[0] = 0
		r.publish(r.groups, i)
	}
}

func (r *running) Advance(to, _ int64)        { r.watermark = max(r.watermark, to) }
func (r *running) Due() bool                  { return false }
func (r *running) Work()                      {}
func (r *running) Closing() changelog.Closing { return changelog.Closing{Settled: r.watermark} }

func (r *running) Restore(blocks []changelog.Live, _ changelog.Closing) error {
	if err := r.store.Restore(blocks, nil); err != nil {
		return err
	}
	return r.groups.Restored()
}
