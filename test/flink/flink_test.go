package flink

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"weir/test/internal/brokerless"
)

var (
	seeds     = flag.Uint64("seeds", 40, "how many patterns to draw")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first")
)

// worked are differences that were worked out by hand. A result is how many rows aa has, and how many bb.
var worked = []struct {
	trial           trial
	standard, flink []string
}{
	{
		// aa+ prefers both rows, and gives the second back so that bb has one.
		trial: onKindsZeroAndOne(
			element{name: "aa", least: 1, most: unbounded, condition: condition{kinds: []int{0, 1}}},
			element{name: "bb", least: 1, most: 1, condition: condition{kinds: []int{1}}}),
		standard: []string{"1 1"},
	},
	{
		// bb? prefers a row to none.
		trial: onKindsZeroAndOne(
			element{name: "aa", least: 1, most: 1, condition: condition{kinds: []int{0}}},
			element{name: "bb", least: 0, most: 1, condition: condition{kinds: []int{1}}}),
		standard: []string{"1 1"},
		flink:    []string{"1 0"},
	},
}

func onKindsZeroAndOne(pattern ...element) trial {
	tr := trial{pattern: pattern, within: 5000, commitEvery: 1}
	for _, e := range pattern {
		tr.measures = append(tr.measures, term{function: "count", name: e.name, field: "id"})
	}
	for kind := range 2 {
		tr.input = append(tr.input, event{id: kind, kind: kind, time: brokerless.Start + int64(kind)})
	}
	return tr
}

func TestMatchesOfFlink(t *testing.T) {
	jars := os.Getenv("WEIR_TEST_FLINK_JARS")
	if jars == "" {
		t.Skip("needs Flink; run make test-flink")
	}
	var trials []trial
	for _, w := range worked {
		trials = append(trials, w.trial)
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		trials = append(trials, drawTrial(seed))
	}
	answers, err := askFlink(jars, trials)
	if err != nil {
		t.Fatal(err)
	}

	for i, w := range worked {
		weir, err := w.trial.askWeir()
		flink := answers[i].results
		if err != nil || !slices.Equal(weir[0], w.standard) || !slices.Equal(flink[0], w.flink) {
			t.Errorf("%s: Weir gave %q, %v, and Flink %q", w.trial.patternText(), weir[0], err, flink[0])
		}
	}
	counts := map[string]int{}
	for i := len(worked); i < len(trials); i++ {
		tr := trials[i]
		if err := tr.judge(answers[i], counts); err != nil {
			t.Errorf("seed %d: %v\n%s%s", tr.seed, err, tr.app(), tr.sql())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%7d %s", counts[name], name)
	}
}

// judge returns the first key's error, and counts what it has compared.
func (tr trial) judge(flink answer, counts map[string]int) error {
	if flink.refusal != "" {
		return fmt.Errorf("in Flink it is %s", flink.refusal)
	}
	weir, err := tr.askWeir()
	if err != nil {
		return err
	}
	counts["patterns"]++
	counts["rows"] += len(tr.input)
	for key := range keysPerPattern {
		rows := slices.DeleteFunc(slices.Clone(tr.input), func(e event) bool { return e.key != key })
		s := search{trial: tr, rows: rows}
		if err := s.judgeKey(weir[key], flink.results[key], counts); err != nil {
			return fmt.Errorf("%w\nrows:  %+v\nWeir:  %q\nFlink: %q", err, rows, weir[key], flink.results[key])
		}
	}
	return nil
}

// judgeKey lets the engines differ only if Weir has the standard's matches, and known departures give Flink's.
func (s search) judgeKey(weir, flink []string, counts map[string]int) error {
	counts["keys"]++
	counts["matches of Weir"] += len(weir)
	if standard := s.matches(); !sameMatches(weir, standard) {
		return fmt.Errorf("by the standard the matches are %q", standard)
	}
	if sameMatches(weir, flink) {
		counts["keys that are equal"]++
		counts["matches of the keys that are equal"] += len(weir)
		return nil
	}
	departures, err := s.explain(flink)
	if err != nil {
		return fmt.Errorf("an unknown difference: in Flink %w", err)
	}
	counts["keys that differ"]++
	for d := range departures {
		counts["keys that differ, as in Flink "+string(d)]++
	}
	return nil
}

func sameMatches(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
