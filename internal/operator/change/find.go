package change

import "weir/internal/state/paged"

// FinishCut applies the rest of the cut that a commit fell in, and gives nothing.
// Otherwise a look-up could see a state that was never true. It is for a step whose Apply gives no rows.
func (g *Gate) FinishCut(space *paged.Space) error {
	for g.InCut() {
		if err := g.step.Apply(); err != nil {
			return err
		}
		space.Unpin()
	}
	return nil
}

// InCut reports whether a change of the cut that is being applied still waits.
func (g *Gate) InCut() bool {
	cut, waits := g.step.Waiting()
	return waits && cut <= g.Cut
}

// PlaceOf returns the place of the values whose stored forms follow each other in key.
func PlaceOf(key []byte) []byte { return AppendPlace(nil, AppendValues(nil, key)) }
