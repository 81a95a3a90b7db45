package topology

import (
	"maps"
	"strings"
	"testing"

	"weir/changelog"
)

const (
	sourceA = "  a: {time: {from: t, delay: 1m}, fields: {k: string, j: number, t: timestamp, v: number}}\n"
	sourceB = "  b: {time: {from: t}}\n"
	tally   = "  tally: {from: [a, b], where: v > 0, window: {tumbling: 1m}, group_by: [k], " +
		"select: {n: count(*), most: max(v)}, to: out}\n"
	once    = "  once: {from: a, dedup: {by: [k, j], within: 1h}, to: once}\n"
	pairs   = "  pairs: {from: a, join: {with: b, using: [k, j], before: 5s, after: 0s}, to: pairs}\n"
	named   = "  named: {from: b, join: {with: users, using: [k]}, to: named}\n"
	ranked  = "  ranked: {from: b, window: {session: 5s}, group_by: [k], select: {n: count(*)}, to: ranked}\n"
	ofShape = "name: t\nsources:\n" + sourceA + sourceB + "tables:\n  users: {key: [k], keep: 1d}\nstreams:\n" +
		tally + once + pairs + named + ranked
)

func planEdited(t *testing.T, old, edited string) *Plan {
	t.Helper()
	if !strings.Contains(ofShape, old) {
		t.Fatalf("the app has no %q", old)
	}
	return plan(t, strings.Replace(ofShape, old, edited, 1), map[string]int{"a": 2, "b": 2})
}

func editFrom(p *Plan, shape changelog.Shape) *Edit {
	return p.Edit([]Stored{{Input: "a", Commit: changelog.Commit{Position: changelog.Position{Shape: shape}}}})
}

func TestOrderAndSpellingAreNoEdit(t *testing.T) {
	want := planEdited(t, "", "").Shape
	for old, edited := range map[string]string{
		sourceA + sourceB:          sourceB + sourceA,
		tally + once:               once + tally,
		"from: [a, b]":             "from: [b, a]",
		"tumbling: 1m":             "tumbling: 60s",
		"delay: 1m":                "delay: 60000ms",
		"keep: 1d":                 "keep: 24h",
		"v > 0":                    `'("v">0)'`,
		"count(*), most":           "COUNT( * ), most",
		"by: [k, j]":               "by: [j, k]",
		"using: [k, j]":            "using: {j: j, k: k}",
		"k: string, j: number":     "j: number, k: string",
		"b: {time: {from: t}}":     "b: {topic: b, start: earliest, time: {from: t}}",
		"to: once":                 "to: {topic: once}",
		"using: [k]}":              "using: k, type: inner}",
		"{n: count(*)}, to: ranke": "[count(*) as n], to: ranke",
	} {
		got := planEdited(t, old, edited).Shape
		if got.Meaning != want.Meaning || !maps.Equal(got.Steps, want.Steps) {
			t.Errorf("%q for %q is an edit", edited, old)
		}
	}
}

func TestEachKeyCountsInTheMeaning(t *testing.T) {
	seen := map[string]string{planEdited(t, "", "").Shape.Meaning: "no edit"}
	for old, edited := range map[string]string{
		"delay: 1m":              "delay: 2m",
		"v: number":              "v: string",
		"v > 0":                  "v > 0.0",
		"n: count(*), most":      "m: count(*), most",
		"count(*), most: max(v)": "max(v), most: count(*)",
		"tumbling: 1m":           "tumbling: 1m, zone: Asia/Tokyo",
		"to: once":               "to: {topic: once, key: [k]}",
		"to: out":                "late: drop, to: out",
		"b: {time: {from: t}}":   "b: {start: '1970-01-01T00:00:00Z', time: {from: t}}",
		"using: [k]}":            "using: [k], type: left}",
		"key: [k],":              "key: [k], format: debezium-json,",
	} {
		meaning := planEdited(t, old, edited).Shape.Meaning
		if other, taken := seen[meaning]; taken {
			t.Errorf("%q means the same as %q", edited, other)
		}
		seen[meaning] = edited
	}
}

func TestARefusalNamesTheOneChange(t *testing.T) {
	stored := planEdited(t, "", "").Shape
	for _, c := range []struct{ old, edited, want string }{
		{"tumbling: 1m", "tumbling: 2m", "app.yaml:8:39: the window of tally has changed from `tumbling 1m` to `tumbling 2m`"},
		{"[k], select: {n: count(*), most: max(v)", "[j], select: {n: count(*), most: min(v)", "the key of tally"},
		{"group_by: [k], select: {n: count(*), most", "group_by: [j], select: {n: count(*), most", "the key of tally"},
		{"from: [a, b]", "from: [a]", "the input of tally has changed from `a, b` to `a`"},
		{"k: string", "k: number", "the declared type of a field of tally"},
		{"to: out", "to: {topic: out, provenance: true}", "the provenance of tally has changed from none to `on`"},
		{"within: 1h", "within: 90m", "the `within` of once.dedup has changed from `1h` to `"},
		{"before: 5s", "before: 6s", "the `before` of pairs.join has changed from `5s` to `6s`"},
		{"keep: 1d", "keep: 2d", "the table's `keep` of named.join"},
	} {
		if got := editFrom(planEdited(t, c.old, c.edited), stored).Conflict(); !strings.Contains(got, c.want) {
			t.Errorf("%q for %q gave %q", c.edited, c.old, got)
		}
	}
}

// The values are stored, so they may change only with the format's version.
func TestFingerprintsStayAsTheyAre(t *testing.T) {
	shape := planEdited(t, "", "").Shape
	got := map[string]string{"": shape.Meaning}
	for name, form := range shape.Steps {
		got[name] = form.Fingerprint
	}
	want := map[string]string{
		"":           "ae32a2b2b7069488",
		"named.join": "6611383b22ea699c",
		"once.dedup": "1742319d250dbb26",
		"pairs.join": "89e150dbab8b082e",
		"ranked":     "87cec52b4b4f2d2e",
		"tally":      "24e11cc49b6f0174",
	}
	if !maps.Equal(got, want) {
		t.Errorf("%#v", got)
	}
}

func TestTheShapeOfVersion1IsRecognisedInAnyOrder(t *testing.T) {
	// As the release worked it out.
	released := changelog.Shape{
		Meaning: "b86ea21a7cb6baac",
		Partitions: map[string]int{
			"a":                    2,
			"b":                    2,
			"t.shuffle.named.join": 2,
			"t.shuffle.once.dedup": 2,
			"t.shuffle.pairs.join": 2,
			"t.shuffle.ranked":     2,
			"t.shuffle.tally":      2,
			"users":                1,
		},
		Steps: map[string]changelog.Form{
			"tally":      {Fingerprint: "effc234a850c56a3"},
			"once.dedup": {Fingerprint: "336d07d4f9d6d8cb"},
			"pairs.join": {Fingerprint: "cc9bba2bc8822009"},
			"named.join": {Fingerprint: "8f10600e21973dd0"},
			"ranked":     {Fingerprint: "973fa03ecae95a4a"},
		},
	}
	for _, p := range []*Plan{planEdited(t, "", ""), planEdited(t, sourceA+sourceB, sourceB+sourceA)} {
		e := editFrom(p, released)
		if !p.Stores(changelog.Commit{Position: changelog.Position{Shape: released}}) || e.Conflict() != "" ||
			e.History.Edits > 0 {
			t.Errorf("%+v", e)
		}
		// Its keys have the file's order, and go on doing so.
		if parts := e.History.KeyParts["once.dedup"]; strings.Join(parts, "") != `"k""j"` {
			t.Errorf("the key's parts are %q", parts)
		}
	}
	if editFrom(planEdited(t, "tumbling: 1m", "tumbling: 2m"), released).Conflict() == "" {
		t.Error("another window is taken for the same")
	}
}

func TestATypeCountsForEachSource(t *testing.T) {
	stored := planEdited(t, "", "").Shape
	typed := planEdited(
		t,
		"b: {time: {from: t}}",
		"b: {fields: {k: string, v: json, t: json, j: json}, time: {from: t}}",
	)
	if got := editFrom(typed, stored).Conflict(); !strings.Contains(got, "the declared type of a field of") {
		t.Errorf("got %q", got)
	}
}
