package change

import (
	"bytes"

	"weir/internal/data/row"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/state"
)

// Giver gives stored rows as changes.
type Giver struct {
	Rows *layout.Descriptors
	Out  operator.Arrivals
}

// Replace withdraws one row and adds another, unless they are the same. An empty one is none.
func (g Giver) Replace(former, next []byte, cut int64) error {
	if bytes.Equal(former, next) {
		return nil
	}
	if len(former) > 0 {
		withdrawal := row.Change{Changing: true, Withdrawal: true, Cut: cut}
		if err := g.Out.DeliverChange(g.Rows.Load(former), withdrawal); err != nil {
			return err
		}
	}
	if len(next) == 0 {
		return nil
	}
	return g.Out.DeliverChange(g.Rows.Load(next), row.Change{Changing: true, Cut: cut})
}

// Given remembers the stored row that a step last gave under each key, so that it can withdraw just that.
type Given struct {
	state.Map
	giver Giver
}

// NewGiven adds an empty one to a step's store.
func NewGiven(store *state.Store, giver Giver) Given {
	g := Given{Map: state.NewMap(store.Space, 0), giver: giver}
	store.Shelve("given", g.Table)
	return g
}

// Give makes a row that of a key. An empty one is none. It reports whether the key had one.
func (g Given) Give(key, next []byte, cut int64) (had bool, err error) {
	var former []byte
	i := g.Find(key)
	if i >= 0 {
		former = g.Value(i)
	}
	switch {
	case bytes.Equal(former, next):
	case len(next) == 0:
		g.Remove(i)
	case i < 0:
		added, _ := g.Upsert(key)
		g.SetValue(added, next)
	default:
		g.SetValue(i, next)
	}
	return i >= 0, g.giver.Replace(former, next, cut)
}

// Forget leaves the row of a key standing for good.
func (g Given) Forget(key []byte) {
	if i := g.Find(key); i >= 0 {
		g.Remove(i)
	}
}
