package top

import (
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/layout"
)

// Find implements operator.Finder. It gives the first rows of a contest, by rank.
func (Current) Find(search operator.Search, n *graph.Node, values []row.Value) error {
	return operator.TryKeys(search, values, func(key []byte) error {
		return search.In(n, change.PlaceOf(key), func(state operator.State) (bool, error) {
			err := state.(*standings).show(search, n, append([]byte{contestMark}, key...))
			return search.Found(), err
		})
	})
}

func (s *standings) show(search operator.Search, n *graph.Node, contest []byte) error {
	if err := s.FinishCut(s.store.Space); err != nil {
		return err
	}
	shown := search.Host(n).NewArrivals(func(in *layout.Layout) operator.Inlet {
		ranked := in.Extend(layout.Extension{Added: []string{n.Stream.Top.RankName()}})
		return rankShowing{of: s, search: search, row: ranked}
	})
	for s.rank = 1; s.rank <= min(s.limit, s.members.Of(contest).Len()) && search.More(); s.rank++ {
		stored := s.members.Member(s.members.Of(contest).At(s.rank - 1).Entry).Row
		if err := shown.Deliver(s.rows.Load(stored)); err != nil {
			return err
		}
		s.store.Space.Unpin()
	}
	return nil
}

// rankShowing adds rows to a look-up, with their rank.
type rankShowing struct {
	of     *standings
	search operator.Search
	row    *layout.Extended
}

func (k rankShowing) Push(r *row.Row) error {
	k.row.Begin(false)
	k.row.Values[0] = row.Int(int64(k.of.rank))
	return operator.Showing{Search: k.search, In: k.row.Layout}.Push(r)
}
