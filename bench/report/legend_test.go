package report

import (
	"html"
	"strings"
	"testing"

	"weir/bench/crash"
	"weir/bench/fault"
	"weir/bench/internal/bank"
)

func forms(t *testing.T, r *crash.Report) map[string]string {
	var text, markdown, page strings.Builder
	Text(&text, r)
	writeMarkdown(&markdown, r)
	if err := writeHTML(&page, r); err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"text": text.String(), "markdown": markdown.String(), "html": html.UnescapeString(page.String()),
	}
}

func TestEachFormExplainsEveryScenarioAndColumn(t *testing.T) {
	r := &crash.Report{Backlogs: []crash.Backlog{{FloorSeconds: 1}}}
	meanings := map[string]string{"the floor": floorMeaning, "inconclusive": verdictMeanings["inconclusive"]}
	for _, s := range crash.Scenarios {
		r.Backlogs[0].Results = append(r.Backlogs[0].Results, crash.Result{
			Scenario: s, Figures: crash.Figures{Totals: &bank.Totals{}},
		})
		meanings[string(s)] = scenarioMeanings[string(s)]
	}
	for _, s := range fault.Scenarios {
		r.Faults = append(r.Faults, crash.Fault{Scenario: s.Name, Verdict: crash.Inconclusive})
		meanings[s.Name] = scenarioMeanings[s.Name]
	}
	for _, table := range append(tables(r.Backlogs[0]), faultTable(r)) {
		for _, head := range table.Head {
			meanings[head] = columnMeanings[head]
		}
	}
	for _, plain := range []string{"product", "scenario", "verdict"} {
		delete(meanings, plain)
	}
	for form, got := range forms(t, r) {
		for name, meaning := range meanings {
			if meaning == "" || !strings.Contains(got, meaning) {
				t.Errorf("the %s does not explain %s", form, name)
			}
		}
	}
}

func TestEachFormSaysWhatToChange(t *testing.T) {
	unsure := crash.Result{
		Product: "weir", Figures: crash.Figures{Verdict: crash.Inconclusive},
		Runs: []crash.Run{{}, {Advice: "add records"}},
	}
	random, takeover := unsure, unsure
	random.Scenario = crash.Random
	takeover.Scenario = crash.Takeover
	r := &crash.Report{
		Backlogs: []crash.Backlog{{Records: 5000, Results: []crash.Result{random, takeover}}},
		Faults:   []crash.Fault{{Scenario: "freeze", Advice: "run it alone"}},
	}
	for form, got := range forms(t, r) {
		_, changes, _ := strings.Cut(got, "What to change")
		for _, want := range []string{"run it again", "(random, takeover): add records.", "For freeze: run it alone."} {
			if !strings.Contains(changes, want) {
				t.Errorf("the %s lacks %q:\n%s", form, want, got)
			}
		}
	}
	for form, got := range forms(t, sample()) {
		if strings.Contains(got, "What to change") {
			t.Errorf("the %s has advice for a run that was conclusive", form)
		}
	}
}
