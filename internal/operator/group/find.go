package group

import (
	"slices"

	"weir/internal/data/codec"
	"weir/internal/data/row"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/change"
	"weir/internal/operator/group/netting"
	"weir/window"
)

// Find implements operator.Finder. It gives a group's open windows, or its running row.
func (Operator) Find(search operator.Search, n *graph.Node, values []row.Value) error {
	return operator.TryKeys(search, values, func(key []byte) error {
		place := key
		if netting.Serves(n.Stream) {
			place = change.PlaceOf(key)
		}
		return search.In(n, place, func(state operator.State) (_ bool, err error) {
			switch s := state.(type) {
			case *step:
				window.Peek(s.Windows, key, s.peeker(key, search.Add))
			case *nettingStep:
				err = s.Peek(key, s.peeker(key, search.Add))
			}
			return search.Found(), err
		})
	})
}

// peeker returns a function that adds the pane which the state has given.
// It leaves out having and top, and the columns that only a published pane has.
func (p *publisher) peeker(key []byte, add func(object []byte) (more bool)) func() (more bool) {
	names := p.host.Node.Columns[:p.bare+len(p.columns)]
	encoder := codec.NewEncoder(names)
	failed := codec.NewEncoder(append(slices.Clone(names[:p.bare]), "_error"))
	return func() bool {
		if p.from.Pane.Start < p.from.FirstStart {
			return true
		}
		p.setBare(key)
		values, err := p.pane.Values, p.from.Pane.Err
		if err == nil {
			err = p.columns.Evaluate(&p.pane, values[p.bare:])
		}
		if err != nil {
			return add(failed.Append(nil, append(slices.Clone(values[:p.bare]), row.Text(err.Error()))))
		}
		return add(encoder.Append(nil, values))
	}
}
