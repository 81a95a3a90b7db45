package upsert

import (
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/layout"
)

// Find implements operator.Finder. It gives the current rows of a Kafka key, of which the first is written.
func (Operator) Find(search operator.Search, n *graph.Node, values []row.Value) error {
	h := search.Host(n)
	shown := h.NewArrivals(func(in *layout.Layout) operator.Inlet { return operator.Showing{Search: search, In: in} })
	return operator.TryKeys(search, values, func(key []byte) error {
		place := change.PlaceOf(key)
		placed, by := n, place
		if rows, identity := tableRow(n, key); rows != nil {
			placed, by = rows, identity
		}
		return search.Beside(placed, by, n, func(state operator.State) (bool, error) {
			err := state.(*step).show(search, place, shown)
			if err == nil && change.KeyIn(place) != nil {
				err = state.(*step).show(search, appendQuoted(nil, place), shown)
			}
			return search.Found(), err
		})
	})
}

// tableRow returns the step with a table's current rows if the node's state lies beside that, and the row of a key.
func tableRow(n *graph.Node, key []byte) (rows *graph.Node, identity []byte) {
	if n.State.Placement != graph.InPlace {
		return nil, nil
	}
	rows = n.RowOrigins()[0]
	table := rows.AllInputs()[0].Source
	if table == nil || table.Table == nil {
		return nil, nil
	}
	return rows, operator.AppendIdentity(nil, change.AppendValues(nil, key)[:len(table.Table.Key)])
}

func (s *step) show(search operator.Search, place []byte, shown operator.Arrivals) error {
	if err := s.FinishCut(s.store.Space); err != nil {
		return err
	}
	entry := s.keys.Find(place)
	for i := 0; entry >= 0 && i < s.count(entry) && search.More(); i++ {
		if err := shown.Deliver(s.rowAt(entry, i)); err != nil {
			return err
		}
		s.store.Space.Unpin()
	}
	return nil
}
