package row

import (
	"bytes"
	"cmp"
	"testing"
)

func TestOrderedFormsCompareAsTheirValues(t *testing.T) {
	values := []Value{
		Time(-1),
		Time(0),
		Time(5),
		Text(""),
		Text("\x00"),
		Text("\x00a"),
		Text("a"),
		Text("a\x00"),
		Text("ab"),
	}
	for _, raw := range []string{
		"true", "false", "0", "0.00", "1", "1.0", "10", "9.99", "0.1", "0.09", "0.101", "100", "101", "110", "-1", "-10",
		"-9.99", "-0.1", "-0.101", "1e40", "-1e40", "1e-70", "123456789012345678901234567890.5", "[1]", "[1.0]", "{}",
	} {
		values = append(values, FromJSON(raw))
	}
	for _, a := range values {
		for _, how := range []Direction{{}, {Descending: true}, {NullsFirst: true}, {true, true}} {
			form := a.AppendOrdered(nil, how)
			if before := bytes.Compare(Null.AppendOrdered(nil, how), form) < 0; before != how.NullsFirst {
				t.Errorf("with %+v, null is on the wrong side of %s", how, a.Quote())
			}
			for _, b := range values {
				want := cmp.Compare(Order(a, b), 0)
				if how.Descending {
					want = -want
				}
				other := b.AppendOrdered(nil, how)
				if got := bytes.Compare(form, other); got != want || want != 0 && bytes.HasPrefix(form, other) {
					t.Errorf("with %+v, %s and %s compare as %d, and not %d", how, a.Quote(), b.Quote(), got, want)
				}
			}
		}
	}
}
