package test

import (
	"flag"
	"testing"

	"weir/app"
	"weir/bench/oracle"
	"weir/test/internal/drawn"
)

var (
	seeds     = flag.Uint64("seeds", 400, "how many apps the property test draws")
	firstSeed = flag.Uint64("first-seed", 0, "the property test's first seed")
)

// TestTasksEqualTheOracle draws apps and disordered input, and runs the tasks in a random order,
// with random cycles and idle rises, and with crashes that restore them from their changelogs.
func TestTasksEqualTheOracle(t *testing.T) {
	t.Parallel()
	var total oracle.Tally
	faults, resumed := 0, 0
	// In these, a looser undetermined result could take the record that a closer one needs.
	chosen := []uint64{22169, 33630}
	for i := range *seeds {
		chosen = append(chosen, *firstSeed+i)
	}
	for _, seed := range chosen {
		d := drawn.New(seed)
		text := d.App()
		a, err := app.Parse("drawn.yaml", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		m := newModel(t, a, d.Partitions(), seed)
		flush := d.IntN(2) == 0
		m.fill(d)
		m.run(d, flush)
		resumed += m.resumed
		tally, fault := m.judge(flush)
		if fault != nil {
			t.Errorf("seed %d, on %v, flushed %t: %v\n%s", seed, m.partitions, flush, fault, text)
			if faults++; faults == 10 {
				return
			}
		}
		total.Exact, total.Undetermined = total.Exact+tally.Exact, total.Undetermined+tally.Undetermined
	}
	t.Logf("%d results were exact, and %d undetermined; %d restores began from an image", total.Exact, total.Undetermined, resumed)
	if *seeds >= 100 && total.Exact < 5*total.Undetermined || *seeds >= 100 && resumed == 0 {
		t.Error("too few results were fixed, or images used, for the test to mean much")
	}
}
