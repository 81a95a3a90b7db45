package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/app"
	"weir/internal/data/row"
	"weir/test/internal/drawn"
	"weir/topology"
)

// editedAggregates has one of each way to be stored, and several that share a bag. The first four are numbers.
var editedAggregates = []string{
	"count(*)", "sum(v)", "max(v)", "coalesce(sum(v) filter (where v > 4), 0)",
	"min(v)", "min(tag)", "round(corr(v, id), 6)", "bit_or(v)", "first(tag)", "last(v)", "collect(v)",
	"min_by(tag, v)", "string_agg(tag)", "count(distinct tag)", "median(v)", "percentile(v, 0.9)",
	"collect_set(tag)", "histogram(tag)", "approx_percentile(v, 0.5)", "approx_count_distinct(id)",
}

// grouping is a kind of grouped stream.
type grouping struct {
	top, keys string
	rolledUp  bool // a second stream sums its numbers
}

var groupings = []grouping{
	{keys: "from: e, window: {tumbling: 10s}, late: next_window", rolledUp: true},
	{keys: "from: e, window: {tumbling: 5s, fill: 10s}", rolledUp: true},
	{keys: "from: e, window: {hopping: 20s, every: 4s}", rolledUp: true},
	{keys: "from: e, window: {cumulate: 20s, every: 5s}"},
	{keys: "from: e, window: {tumbling: 10s, early: 100ms}, late: {do: correct, within: 8s}"},
	{keys: "from: e, window: {hopping: 20s, every: 4s}, late: {do: correct, within: 8s}"},
	{keys: "from: e, window: {session: 2s, max: 9s}", rolledUp: true},
	{keys: "from: e, window: {session: 2s}"},
	{keys: "from: e, window: {sliding: 8s}", rolledUp: true},
	{keys: "from: e, window: {count: 5}"},
	{keys: "from: e, window: {tumbling: 10s}, late: {do: correct, within: 8s}", top: "consistent: 2s"},
	{keys: "from: e"},
	{keys: "from: e, expire: 3s"},
	{keys: "from: e", top: "consistent: 2s"},
	{keys: "from: current"},
}

func (g grouping) windowed() bool { return strings.Contains(g.keys, "window") }

// file has a column c0, c1 and so on for each of the chosen aggregates.
func (g grouping) file(chosen []int, provenance bool) string {
	columns, sums := []string{"one: 1"}, []string{"one: sum(one)"}
	for _, i := range chosen {
		columns = append(columns, fmt.Sprintf("c%d: %q", i, editedAggregates[i]))
		if i < 4 {
			sums = append(sums, fmt.Sprintf("c%d: sum(c%[1]d)", i))
		}
	}
	input := "sources: {e: {time: {from: t, delay: 2s, idle: never}}}"
	if strings.Contains(g.keys, "current") {
		input = "tables: {current: {topic: e, key: [id]}}"
	}
	text := fmt.Sprintf("name: t\n%s\n%s\nstreams:\n", g.top, input) +
		fmt.Sprintf("  s: {%s, group_by: [k], select: {%s}, to: {topic: s, provenance: %t}}\n",
			g.keys, strings.Join(columns, ", "), provenance)
	if g.rolledUp {
		text += "  up: {from: s, window: {tumbling: 7s}, group_by: [k], select: {" + strings.Join(
			sums,
			", ",
		) + "}, to: up}\n"
	}
	return text
}

// choose changes a few of the aggregates. Only windows can gain one.
func (g grouping) choose(d drawn.Draw, from, among []int) []int {
	chosen := slices.DeleteFunc(slices.Clone(from), func(int) bool { return d.IntN(4) == 0 })
	for _, i := range among {
		if g.windowed() && d.IntN(4) == 0 && !slices.Contains(from, i) {
			chosen = append(chosen, i)
		}
	}
	return chosen
}

// regrouped is a run through edits of the aggregates.
type regrouped struct {
	*model
	times map[int32][]int64 // of the input, by partition
	// nullThrough has, for each number of commits at which a file began, the latest start of a window in which each
	// of that file's columns is null.
	nullThrough map[int]map[string]int64
}

func (r *regrouped) feed(d drawn.Draw) {
	r.times = map[int32][]int64{}
	for i := range 240 {
		at := int64(100_000 + 400*(i-d.IntN(4)*d.IntN(6)) + i) // no two are equal
		id := d.IntN(60)
		partition := int32(id % r.partitions["e"])
		value := fmt.Appendf(nil, `{"id":%d,"k":"k%d","t":%q,"v":%d,"tag":"t%d"}`,
			id, d.IntN(3), time.UnixMilli(at).UTC().Format(time.RFC3339Nano), d.IntN(10), d.IntN(30))
		r.add("e", partition, row.Record{Timestamp: wallClock, Key: fmt.Append(nil, id), Value: value})
		r.times[partition] = append(r.times[partition], at)
	}
}

// highestCommitted is the highest time of the input that has been read for good.
func (r *regrouped) highestCommitted() int64 {
	highest := int64(math.MinInt64)
	for _, t := range r.tasks {
		if next := t.ledger.Head().Commit.Next; t.stage.Shuffled == nil && next > 0 {
			highest = max(highest, slices.Max(r.times[t.index][:next]))
		}
	}
	return highest
}

// edit kills all tasks, and starts them with another file.
func (m *model) edit(a *app.App) {
	m.plan = topology.NewPlan(a, m.partitions)
	var stored []topology.Stored
	for _, t := range m.tasks {
		if head := t.ledger.Head(); head.Record != nil {
			stored = append(stored, topology.Stored{Input: t.stage.Input, Commit: head.Commit})
		}
	}
	e := m.plan.Edit(stored)
	if e.Conflict() != "" {
		panic(e.Conflict())
	}
	m.history = e.History
	for _, t := range m.tasks {
		t.stage = m.plan.StageOf(t.stage.Input)
		m.load(t)
	}
}

// stumble is wander with no idleness, which would change what is late. One task may never get a turn.
func (m *model) stumble(d drawn.Draw) {
	absent := d.IntN(2 * len(m.tasks))
	for range []int{3, 20, 60, 120}[d.IntN(4)] {
		i := d.IntN(len(m.tasks))
		switch t, dice := m.tasks[i], d.IntN(40); {
		case i == absent:
		case dice == 0:
			m.edit(m.plan.App) // which must find what the first start with this file did
		case dice < 3:
			m.restore(t)
		case dice < 8:
			m.offer(t, d.IntN(3), 1+d.IntN(4))
			m.commit(t)
		case dice < 16:
			m.endCycle(t)
		default:
			m.step(t, 1+d.IntN(14), false)
		}
	}
}

// lastPane is the last record of a group's window, with no fields if that withdrew it.
type lastPane struct {
	fields map[string]json.RawMessage
	start  int64
	commit int
}

func (m *model) lastPanes(topic string) map[string]lastPane {
	panes := map[string]lastPane{}
	for _, w := range m.written[topic] {
		pane := lastPane{commit: w.Commit}
		if w.Value != nil {
			m.must(json.Unmarshal(w.Value, &pane.fields))
		}
		if text := pane.fields["window_start"]; text != nil {
			var start time.Time
			m.must(json.Unmarshal(text, &start))
			pane.start = start.UnixMilli()
		}
		panes[fmt.Sprintf("%s %s %s", w.Key, pane.fields["window_start"], pane.fields["window_end"])] = pane
	}
	return panes
}

// compare allows a column to be null for a while after it must be. It returns how many new values and nulls it saw.
func (r *regrouped) compare(right *model, topic string, slack int64) (values, nulls int) {
	got, want := r.lastPanes(topic), right.lastPanes(topic)
	if !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		panic(fmt.Sprintf("%s has %d panes, and other ones than the %d of no edit", topic, len(got), len(want)))
	}
	for name, pane := range got {
		began := slices.Max(slices.DeleteFunc(slices.Collect(maps.Keys(r.nullThrough)), func(commits int) bool {
			return commits >= pane.commit
		}))
		if (pane.fields == nil) != (want[name].fields == nil) {
			panic(fmt.Sprintf("%s of %s is %s, want %s", name, topic, pane.fields, want[name].fields))
		}
		for column, value := range pane.fields {
			expected := string(want[name].fields[column])
			switch through, gained := r.nullThrough[began][column]; {
			case column == "_revision" || column == "_kind" || column == "_as_of": // they depend on what had changed
				continue
			case !gained || through == math.MinInt64:
			case pane.start <= through || pane.start <= through+slack && string(value) == "null":
				expected = "null"
				nulls++
			default:
				values++
			}
			if string(value) != expected {
				panic(fmt.Sprintf("%s of %s has %s = %s, want %s", name, topic, column, value, expected))
			}
		}
	}
	return values, nulls
}

// runThroughEdits compares with a run of all the aggregates and no edit, which the oracle judges.
func runThroughEdits(t *testing.T, seed uint64) (values, nulls int) {
	var files []string
	defer func() {
		if failure := recover(); failure != nil {
			t.Errorf("seed %d: %v\n%s", seed, failure, strings.Join(files, "\n"))
		}
	}()
	d := drawn.New(seed)
	g, provenance := groupings[seed%uint64(len(groupings))], d.IntN(4) == 0
	partitions := map[string]int{"e": 1 + d.IntN(3)}
	// No aggregate of changing rows can be the last.
	among := d.Perm(len(editedAggregates) - strings.Count(g.keys, "current"))[:12]
	load := func(chosen []int) *app.App {
		files = append(files, g.file(chosen, provenance))
		a, err := app.Parse("app.yaml", []byte(files[len(files)-1]))
		if err != nil {
			panic(err)
		}
		return a
	}
	right := newModel(t, load(among), partitions, 0)
	(&regrouped{model: right}).feed(drawn.New(seed))
	right.finish(d, true)
	_, err := right.judge(true)
	right.must(err)

	chosen, through := among[:8], map[string]int64{}
	r := &regrouped{model: newModel(t, load(chosen), partitions, seed/2), nullThrough: map[int]map[string]int64{0: nil}}
	r.feed(drawn.New(seed))
	r.stumble(d)
	for edit := range 4 {
		next, nextThrough, began := g.choose(d, chosen, among), maps.Clone(through), r.commits
		for _, i := range next {
			if !slices.Contains(chosen, i) {
				nextThrough[fmt.Sprint("c", i)] = r.highestCommitted()
			}
		}
		r.edit(load(next))
		r.nullThrough[began] = nextThrough
		r.stumble(d)
		if r.commits > began || edit == 3 { // or else the file has left no trace
			chosen, through = next, nextThrough
		}
	}
	r.finish(d, true)
	if g.rolledUp {
		r.compare(right, "up", 35_000)
	}
	return r.compare(right, "s", 0)
}

func TestEditedAggregatesEqualTheOracle(t *testing.T) {
	t.Parallel()
	var values, nulls int
	for seed := *firstSeed; seed < *firstSeed+max(seedCount()/4, 1) && !t.Failed(); seed++ {
		moreValues, moreNulls := runThroughEdits(t, seed)
		values += moreValues
		nulls += moreNulls
	}
	t.Logf("added columns had %d values and %d nulls", values, nulls)
	if *seeds > 100 && (values == 0 || nulls == 0) {
		t.Error("the seeds have not tried both")
	}
}
