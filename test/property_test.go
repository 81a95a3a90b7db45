package test

import (
	"flag"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"weir/app"
	"weir/internal/audit/oracle"
	"weir/test/internal/drawn"
)

var (
	seeds        = flag.Uint64("seeds", 400, "how many apps the property test draws")
	firstSeed    = flag.Uint64("first-seed", 0, "the property test's first seed")
	mostFailures = flag.Int("most-failures", 10, "after how many failed seeds it stops")
)

// TestTasksEqualTheOracle draws apps and disordered input, and runs the tasks in a random order,
// with random cycles and idle rises, and with crashes that restore them from their changelogs.
func TestTasksEqualTheOracle(t *testing.T) {
	t.Parallel()
	requireSeedsEqualTheOracle(t, func(seed uint64) (drawn.Draw, string, drawn.Input) {
		d := drawn.New(seed)
		return d, d.App(), d.Input
	})
}

func TestChangingRowsEqualTheOracle(t *testing.T) {
	t.Parallel()
	requireSeedsEqualTheOracle(t, func(seed uint64) (drawn.Draw, string, drawn.Input) {
		c := drawn.NewChanging(seed)
		return c.Draw, c.App(), c.Input
	})
}

func TestRowByRowResultsEqualTheOracle(t *testing.T) {
	t.Parallel()
	requireSeedsEqualTheOracle(t, func(seed uint64) (drawn.Draw, string, drawn.Input) {
		r := drawn.NewRowByRow(seed)
		return r.Draw, r.App(), r.Input
	})
}

// An audit sees an app at any commit, and may lack the start of its input. It must then blame nothing.
func TestRowByRowResultsEqualTheOracleInMidRunAndAfterRetention(t *testing.T) {
	t.Parallel()
	var exact [2]int64
	faults := 0
	for seed := *firstSeed; seed < *firstSeed+(seedCount()+3)/4 && faults < *mostFailures; seed++ {
		r := drawn.NewRowByRow(seed)
		text := r.App()
		a, err := app.Parse("drawn.yaml", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		m := newModel(t, a, r.Partitions(), seed)
		flush := r.IntN(2) == 0
		m.fill(r.Input)
		m.wander(r.Draw, flush)
		running := m.outcome(false)
		running.Running = true
		inMidRun, fault := running.Judge()

		m.finish(r.Draw, flush)
		trimmed := m.outcome(flush)
		trimmed.Removed = 1 + r.IntN(10)
		afterRetention, laterFault := trimmed.Judge()
		if fault != nil || laterFault != nil {
			const report = "seed %d, on %v, flushed %t\nin mid-run: %v\nless %d records: %v\n%s"
			t.Errorf(report, seed, m.partitions, flush, fault, trimmed.Removed, laterFault, text)
			faults++
		}
		exact[0] += inMidRun.Exact
		exact[1] += afterRetention.Exact
	}
	t.Logf("%d results were exact in mid-run, and %d after retention", exact[0], exact[1])
	if seedCount() >= 100 && min(exact[0], exact[1]) < int64(seedCount()) {
		t.Error("too few results were judged for the test to mean much")
	}
}

func requireSeedsEqualTheOracle(t *testing.T, draw func(seed uint64) (d drawn.Draw, app string, input drawn.Input)) {
	var total oracle.Tally
	faults, resumed := 0, 0
	for seed := *firstSeed; seed < *firstSeed+seedCount(); seed++ {
		d, text, input := draw(seed)
		a, err := app.Parse("drawn.yaml", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		partitions := d.Partitions()
		flush := d.IntN(2) == 0
		var m *model
		var tally oracle.Tally
		fault := recovering(func() (err error) {
			m = newModel(t, a, partitions, seed)
			m.fill(input)
			m.run(d, flush)
			resumed += m.resumed
			tally, err = m.judge(flush)
			return err
		})
		if fault != nil {
			t.Errorf("seed %d, on %v, flushed %t: %v\n%s", seed, partitions, flush, fault, text)
			if *seeds == 1 && m != nil {
				t.Log(drawn.Outcome{Plan: m.plan, Topics: m.topics})
				for _, task := range m.tasks {
					t.Logf("%s/%d: %+v", task.stage.Name, task.index, task.ledger.Head().Commit.Steps)
				}
			}
			faults++
			if faults == *mostFailures {
				return
			}
		}
		total.Exact, total.Undetermined = total.Exact+tally.Exact, total.Undetermined+tally.Undetermined
	}
	t.Logf(
		"%d results were exact, and %d undetermined; %d restores began from an image",
		total.Exact,
		total.Undetermined,
		resumed,
	)
	if seedCount() >= 100 && total.Exact < 5*total.Undetermined || seedCount() >= 100 && resumed == 0 {
		t.Error("too few results were fixed, or images used, for the test to mean much")
	}
}

// recovering turns a panic into an error, so that the report can name its seed.
func recovering(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return run()
}

// Drawn apps join by one field, so their tables have no other kind of key.
func TestTablesOfAnyKeyEqualTheOracle(t *testing.T) {
	t.Parallel()
	keys := []string{"k, v", "_key", "_key, k", "k * 1", "k.a", "'coalesce(k, v)'", "k, _partition", "_key.k"}
	exact := 0
	for seed := *firstSeed; seed < *firstSeed+seedCount(); seed++ {
		d := drawn.New(seed)
		text := d.Views(keys[seed%uint64(len(keys))])
		a, err := app.Parse("drawn.yaml", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		m := newModel(t, a, d.Partitions(), seed)
		m.fill(d.Input)
		m.run(d, false)
		tally, fault := m.judge(false)
		if fault != nil {
			t.Fatalf("seed %d, on %v: %v\n%s", seed, m.partitions, fault, text)
		}
		exact += int(tally.Exact)
	}
	if seedCount() >= 100 && exact < 5*int(seedCount()) {
		t.Errorf("only %d results were judged", exact)
	}
}

// Drawn input is too short to fill a block of an automatic delay.
func TestAnAutomaticDelayEqualsTheOracleOverSeveralBlocks(t *testing.T) {
	t.Parallel()
	for seed, share := range []string{"50%", "97%", "99.2%", "100%"} {
		a, err := app.Parse("delay.yaml", []byte(`{name: t,
			sources: {a: {time: {from: t, unit: ms, delay: {auto: `+share+`, min: 3ms, max: 2s}}}},
			streams: {s: {from: a, window: {tumbling: 200ms}, select: {n: count(*)}, to: s}}}`))
		if err != nil {
			t.Fatal(err)
		}
		d := drawn.New(uint64(seed))
		m := newModel(t, a, map[string]int{"a": 1}, 0)
		for i := range 5000 {
			disorder := []int{3000, 20, 20, 20, 20, 20, 700, 90}[i/625]
			m.write("a", 0, fmt.Appendf(nil, `{"t":%d}`, 10*i-d.IntN(disorder)))
		}
		m.run(d, false)
		if tally, fault := m.judge(false); fault != nil || tally.Exact < 200 {
			t.Errorf("at %s, %d results were exact: %v", share, tally.Exact, fault)
		}
	}
}

// A draw passes over what the loader refuses, which could hide that a key is never tried.
func TestDrawnAppsHaveEveryKey(t *testing.T) {
	t.Parallel()
	var apps strings.Builder
	for seed := range uint64(400) {
		apps.WriteString(drawn.New(seed).App())
	}
	for _, key := range []string{
		"topic_pattern", "topic: [d, f]", "format: text", "format: csv", "value_as", "cdc:",
		"key_format: uuid", "auto:",
		"unnest: items", "unnest: long", "from: x, as", "* except", "6 as w", "value: {a", "_key.id", "_change",
		"calendar:", "fill:", "min_by", "string_agg", "corr(",
		"when:", "otherwise", "headers:", "timestamp:", "compact",
	} {
		if !strings.Contains(apps.String(), key) {
			t.Errorf("no app has %q", key)
		}
	}
}

func TestDrawnAppsHaveEveryKeyOfChangingRows(t *testing.T) {
	t.Parallel()
	found := map[string]bool{}
	var apps strings.Builder
	for seed := range uint64(400) {
		text := drawn.NewChanging(seed).App()
		apps.WriteString(text)
		a, err := app.Parse("drawn.yaml", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		for _, s := range a.Streams {
			for trait, holds := range traitsOf(s) {
				found[trait] = found[trait] || holds
				inConsistent := "consistent, with " + trait
				found[inConsistent] = found[inConsistent] || holds && a.Consistent > 0
			}
		}
	}
	for trait, holds := range found {
		if !holds {
			t.Errorf("no app has %s", trait)
		}
	}
	for _, key := range []string{
		"partitioned_by", "fields:", "auto:", "format: text", "as_of: false", "early:", "calendar:", "hopping:", "session:", "topic: [d, f]", "format: debezium-json",
		"when:", "otherwise", "key_format: json", "key_format: int32", "format: csv", "compact", "provenance",
		"count(distinct", "collect(", "first(", "min_by", "median", "string_agg", "corr(", "bit_and", "approx_percentile",
	} {
		if !strings.Contains(apps.String(), key) {
			t.Errorf("no app has %q", key)
		}
	}
}

func TestDrawnAppsHaveEveryKeyOfRowByRowSteps(t *testing.T) {
	t.Parallel()
	var apps strings.Builder
	for seed := range uint64(150) {
		apps.WriteString(drawn.NewRowByRow(seed).App())
	}
	for _, key := range []string{
		"last: ", "rows: ", "expire: ", "wait: false", "lag(", "row_number()", "collect(", "count(distinct", "median",
		"after: next_row", "after: past_last_row", "*?", "+?", "??", "{2,}", "{1,3}", "{,2}", " | ", "prev(", "first(",
		"on_row: total", "on_timer: repeat", "on_timer: juggle", "join:", "unnest:", "dedup:", "window:", "top:",
	} {
		if !strings.Contains(apps.String(), key) {
			t.Errorf("no app has %q", key)
		}
	}
}

// traitsOf says what a stream does, where its text alone does not show that.
func traitsOf(s *app.Stream) map[string]bool {
	flow := s.Flow()
	traits := map[string]bool{
		"an aggregate of a table":  s.Grouped() && len(flow.Tables) > 0,
		"an aggregate of a stream": s.Grouped() && flow.InputChanges && len(flow.Tables) == 0,
		"having":                   s.Having != nil && flow.InputChanges,
		"a union":                  len(s.From) > 1 && flow.LeftChanges,
		"an unnest":                s.Unnest != nil && flow.LeftChanges,
		"a roll-up":                flow.Rollup != nil,
		"expire":                   s.Expire > 0,
		"a top of events":          flow.RanksChanges && !flow.InputChanges && !s.Grouped(),
		"a top of changing rows":   flow.RanksChanges && flow.InputChanges,
		"a top of revised panes":   flow.RanksChanges && s.Window != nil,
		"changing rows with no to": flow.Changes && s.To == nil,
		"to.key":                   flow.Upserts && len(s.To.Key) > 0,
		"to.cdc":                   flow.Upserts && s.To.CDC,
	}
	if j := s.Join; j != nil {
		traits["a join that using identifies"] = flow.UsingIdentifies
		for _, kind := range []string{"inner", "left", "right", "full", "semi", "anti"} {
			traits["a changing join of type "+kind] = j.Type() == kind && (flow.LeftChanges || flow.RightChanges)
			traits["a forever join of type "+kind] = j.Type() == kind && (j.BeforeForever || j.AfterForever)
		}
		asOf := j.Table != nil && s.View == nil
		interval := j.Table == nil && !flow.KeepsBoth
		for name, is := range map[string]bool{"as-of": asOf, "interval": interval, "unbounded": flow.KeepsBoth} {
			traits["on in an "+name+" join"] = is && j.On != nil
			traits["semi or anti in an "+name+" join"] = is && j.LeftOnly()
		}
	}
	return traits
}

// Drawn groups are small, so that their work seldom takes several pieces.
func TestAStandbyTakesOverBetweenAnyTwoPiecesOfALargeGroup(t *testing.T) {
	if testing.Short() {
		t.Skip("make test-invariants runs this")
	}
	t.Parallel()
	const grouped = "group_by: [k], select: {n: count(*), d: count(distinct v), all: collect(v)}, window: "
	for _, keys := range []string{
		grouped + "{session: 5s}",
		grouped + "{session: 5s, max: 2s}",
		grouped + "{session: 5s, early: 20ms}",
		grouped + "{count: 9}",
		grouped + "{sliding: 2s}",
		grouped + "{tumbling: 2s}",
		grouped + "{tumbling: 2s}, top: {limit: 1, order_by: d}",
		grouped + "{hopping: 4s, every: 2s}",
		grouped + "{hopping: 4s, every: 2s}, late: {do: correct, within: 3s}",
		grouped + "{cumulate: 6s, every: 2s}",
		"select: {v: v, w: b.v}, join: {with: b, using: {v: k}, type: full, before: 1s, after: 1s}",
	} {
		t.Run(strings.TrimPrefix(keys, grouped), func(t *testing.T) {
			a, err := app.Parse("large.yaml", []byte(`{name: t, sources: {a: {time: {from: t}}, b: {time: {from: t}}},
				streams: {other: {from: b, to: other}, s: {from: a, to: s, `+keys+`}}}`))
			if err != nil {
				t.Fatal(err)
			}
			m := newModel(t, a, map[string]int{"a": 1, "b": 1}, 1)
			for i := range 64 {
				record := fmt.Appendf(nil, `{"t":%d.%03d,"k":%d,"v":%d}`, i/12+i/48*20, i%12, i%2, i)
				m.write("a", 0, record)
				if i < 24 {
					m.write("b", 0, record)
				}
			}
			for _, task := range m.tasks {
				for m.step(task, 1, true) {
					m.commit(task)
					m.standBy(task)
					m.load(task)
				}
				m.commit(task)
			}
			if tally, fault := m.judge(true); fault != nil || tally.Exact <= 24 || m.resumed == 0 {
				t.Errorf(
					"%d results were exact, and %d restores began from an image: %v",
					tally.Exact,
					m.resumed,
					fault,
				)
			}
		})
	}
}

// A restore drops stale alarms, so a step's watermark can rise with no work. The next stage must still hear of that.
func TestARestoreBetweenAnyTwoPiecesOfARowByRowStepLosesNoWatermark(t *testing.T) {
	t.Parallel()
	const code = `"def on_row(row, state, out):\n  if state: out.cancel(state)\n  if row['v'] < 8:\n` +
		`    out.timer(row['_time'] + 2500)\n  out.emit(row)\n  return row['_time'] + 2500\n` +
		`def on_timer(time, state, out):\n  out.emit({'v': -1})\n"`
	for _, keys := range []string{
		"over: {per: [k], rows: 3, expire: 1s, wait: false}, select: {v: sum(v)}",
		"over: {per: [k], last: 3s, expire: 2s}, select: {v: sum(v)}",
		"match: {per: [k], pattern: p q+, define: {q: v % 3 > 0}, within: 4s}, select: {v: sum(v)}",
		"process: {per: [k], on_row: on_row, on_timer: on_timer}",
	} {
		a, err := app.Parse("pieces.yaml", []byte(`{name: t, functions: {code: `+code+`},
			sources: {a: {time: {from: t, delay: 20s}, partitioned_by: [k]}},
			streams: {s: {from: a, to: s, `+keys+`},
				all: {from: s, window: {sliding: 2s}, select: {v: sum(v)}, to: all}}}`))
		if err != nil {
			t.Fatal(err)
		}
		for _, flush := range []bool{false, true} {
			m := newModel(t, a, map[string]int{"a": 2}, 0)
			for i := range 14 {
				m.write("a", int32(i%2), fmt.Appendf(nil, `{"t":%d,"k":%d,"v":%d}`, i+i/12*30, i%2, i))
			}
			for _, task := range m.tasks {
				m.step(task, 14, false)
				for m.step(task, 1, flush) {
					m.commit(task)
					m.load(task)
					m.commit(task)
				}
				m.commit(task)
			}
			if tally, fault := m.judge(flush); fault != nil || tally.Exact < 4 {
				t.Errorf("%s, flushed %t: %d results were exact: %v", keys, flush, tally.Exact, fault)
			}
		}
	}
}

func seedCount() uint64 {
	if testing.Short() {
		return *seeds / 4
	}
	return *seeds
}
