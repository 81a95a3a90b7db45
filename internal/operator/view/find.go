package view

import (
	"bytes"
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/operator/project"
)

// Find implements operator.Finder. It works the row out again, as the last step keeps only which rows are in the view.
func (Newest) Find(search operator.Search, n *graph.Node, key []row.Value) error {
	s := n.Stream
	identity := operator.AppendIdentity(nil, key)
	first := n.Inputs[app.Left][0]
	if s.Join != nil {
		first = first.Inputs[app.Left][0]
	}
	v, err := findLatest(search, first, identity)
	switch {
	case err != nil || len(v.Row) == 0:
		return err
	case len(v.Match) > 0:
		return search.In(first.Next(), v.Match, func(state operator.State) (bool, error) {
			packed, held := state.(*lookupStep).find(identity)
			return held, showSelected(search, n, packed)
		})
	case s.Join != nil && !s.Join.KeepsLeft: // its foreign key is null
		return nil
	}
	packed, err := search.Reread(s.View, v)
	if err != nil {
		return err
	}
	if s.Join != nil {
		pairer := layout.Pairer{Stream: s.Name}
		packed = pairer.Pair(packed, layout.Packed{})
	}
	return showSelected(search, n, packed)
}

// FindRow implements operator.TableKeeper.
func (Latest) FindRow(search operator.Search, n *graph.Node, identity []byte, _ int64) error {
	v, err := findLatest(search, n, identity)
	if err != nil || len(v.Row) == 0 {
		return err
	}
	packed, err := search.Reread(n.Stream.View, v)
	if err != nil {
		return err
	}
	return operator.Show(search, n, packed)
}

// FindRow implements operator.TableKeeper.
func (Lookup) FindRow(search operator.Search, n *graph.Node, identity []byte, _ int64) error {
	return search.In(n, identity, func(state operator.State) (bool, error) {
		s := state.(*lookupStep)
		s.settle()
		packed := s.rows.Load(s.versions.Current(identity).Row)
		if !packed.Exists() {
			return false, nil
		}
		return true, operator.Show(search, n, packed)
	})
}

func findLatest(search operator.Search, n *graph.Node, identity []byte) (v operator.Version, err error) {
	err = search.In(n, identity, func(state operator.State) (bool, error) {
		v = state.(*latestStep).versions.Current(identity)
		// So that the task can be freed.
		v.Key = identity
		v.Match = bytes.Clone(v.Match)
		v.Row = bytes.Clone(v.Row)
		v.Topic = strings.Clone(v.Topic)
		return len(v.Row) > 0, nil
	})
	return v, err
}

// settle takes in what waits in the inbox, and gives no results.
func (s *lookupStep) settle() {
	s.next = nil
	for !s.inbox.Empty() {
		_ = s.Work() // only giving can fail
		s.store.Space.Unpin()
	}
}

func (s *lookupStep) find(key []byte) (_ layout.Packed, held bool) {
	s.settle()
	lefts := s.byKey.Of(key)
	if lefts.Len() == 0 {
		return layout.Packed{}, false
	}
	c := s.left(lefts.At(0).Entry)
	v := s.versions.Current(c.Foreign)
	return s.pair(&c, &v), len(c.Row) > 0
}

func showSelected(search operator.Search, n *graph.Node, packed layout.Packed) error {
	if !packed.Exists() {
		return nil
	}
	return project.Showing(search, n).Deliver(packed)
}
