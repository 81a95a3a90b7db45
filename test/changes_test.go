package test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weir/app"
	"weir/changelog"
	"weir/internal/data/row"
	"weir/internal/state/paged"
	"weir/internal/state/paged/pagedtest"
)

// modelOf runs streams over the source a and the tables c and d, each on that many partitions.
func modelOf(t *testing.T, settings, streams string, partitions int) *model {
	t.Helper()
	a, err := app.Parse("changes.yaml", []byte(`{name: t, `+settings+`
		sources: {a: {time: {from: t, delay: 0s}}},
		tables: {c: {key: [id], time: {from: t}}, d: {key: [id], time: {from: t}}},
		streams: {`+streams+`}}`))
	if err != nil {
		t.Fatal(err)
	}
	return newModel(t, a, map[string]int{"a": partitions, "c": partitions, "d": partitions}, 0)
}

// put writes a row under its id.
func (m *model) put(topic string, partition int32, id, second int, members string) {
	value := fmt.Appendf(nil, `{"id":%d,"t":%d,%s}`, id, second, members)
	m.add(topic, partition, row.Record{Timestamp: wallClock, Key: fmt.Append(nil, id), Value: value})
}

func (m *model) remove(topic string, partition int32, id, second int) {
	m.add(topic, partition, row.Record{Timestamp: int64(second) * 1000, Key: fmt.Append(nil, id)})
}

// cycle is the least that an instance does in one transaction: a turn, one more for what a commit is owed,
// and the commit. It reports whether the task had anything to do.
func (m *model) cycle(t *modelTask) bool {
	busy := m.step(t, wholeTurn, false) || t.Owes()
	m.offer(t, 1, wholeTurn)
	m.commit(t)
	return busy
}

func (m *model) settle() {
	for _, t := range m.tasks {
		for m.cycle(t) {
		}
	}
}

func (m *model) bytesInTopics() (size int) {
	for _, partitions := range m.topics {
		for _, records := range partitions {
			for _, r := range records {
				size += len(r.Key) + len(r.Value)
			}
		}
	}
	return size
}

// currentRows returns what compaction would leave of an output, sorted.
func (m *model) currentRows(topic string) []string {
	current := map[string]string{}
	for _, r := range m.written[topic] {
		current[string(r.Key)] = string(r.Value)
		if r.Value == nil {
			delete(current, string(r.Key))
		}
	}
	return slices.Sorted(maps.Values(current))
}

func TestOneChangeThatReachesVeryManyRowsSpansBoundedCommits(t *testing.T) {
	t.Parallel()
	const (
		rows = 450
		// The rows have more than this between them. A commit has two turns, which may keep each row three times.
		mostBytes = 7 << 20
		joined    = "s: {from: c, join: {with: d, using: {k: id}, type: left}, select: [id, pad, d.v as v], to: out}"
	)
	long := fmt.Sprintf("%020000d", 0)
	newVersion := func(m *model) { m.put("d", 0, 1, 2, `"k":1,"v":2`) }
	laterEvent := func(m *model) { m.put("a", 0, -1, 100, `"k":1,"pad":""`) }
	for name, c := range map[string]struct {
		settings, streams, topic string
		change                   func(m *model)
	}{
		"a join's other side": {
			streams: joined + ", reader: {from: s, select: {n: sum(v)}, to: n}", topic: "c", change: newVersion,
		},
		"a join's last match": {
			streams: edited(joined, "{k: id}", "[k]", "to: out", "to: {topic: out, key: [id]}"), topic: "c",
			change: func(m *model) { m.remove("d", 0, 1, 2) },
		},
		"an anti join's last match": {
			streams: "s: {from: c, join: {with: d, using: [k], type: anti}, to: out}", topic: "c",
			change: func(m *model) { m.remove("d", 0, 1, 2) },
		},
		"a join with no bound": {
			streams: `s: {from: a, where: id >= 0, join: {with: a, using: {-k: id}, before: forever, after: forever},
				select: [id, pad], to: out}`,
			topic: "a", change: laterEvent,
		},
		"a new first row": {
			streams: "s: {from: c, top: {limit: 100000, order_by: id}, to: out}", topic: "c",
			change: func(m *model) { m.put("c", 0, -1, 2, `"k":1`) },
		},
		"a cut": {
			settings: "consistent: 10s,", topic: "a", change: laterEvent,
			streams: "s: {from: a, group_by: [id], select: {pad: max(pad)}, to: out}",
		},
		"an expiry": {
			streams: "s: {from: a, group_by: [id, pad], select: {n: count(*)}, expire: 10s, to: out}",
			topic:   "a", change: laterEvent,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := modelOf(t, c.settings, c.streams, 1)
			if m.plan.StageOf("d") != nil {
				m.put("d", 0, 1, 1, `"k":1,"v":1`)
			}
			for id := range rows {
				m.put(c.topic, 0, id, 1, `"k":1,"pad":"`+long+`"`)
			}
			m.settle()
			before := len(m.written["out"])

			c.change(m)
			for _, task := range m.tasks {
				for cycles, busy := 0, true; busy; cycles++ {
					size, base := m.bytesInTopics(), task.ledger.Head().Commit.Base
					busy = m.cycle(task)
					grown := m.bytesInTopics() - size
					if commit := task.ledger.Head().Commit; commit.Copying != nil || commit.Base != base {
						grown /= 1 + changelog.CopyPace // old state is being written again
					}
					if grown > mostBytes {
						t.Fatalf("one commit of %s has %d bytes", task.stage.Name, grown)
					}
					if busy && cycles == 2 {
						m.restore(task)
					}
				}
			}
			if reached := len(m.written["out"]) - before; reached < rows {
				t.Errorf("the change reached %d rows", reached)
			}
			if tally, err := m.judge(false); err != nil || tally.Undetermined > 0 {
				t.Errorf("%+v: %.2000v", tally, err)
			}
		})
	}
}

// With no page in memory, the bytes that are read from disk show how much of the state a change touches.
func TestDeletingTheGreatestOfManyRowsTouchesFewPages(t *testing.T) {
	t.Parallel()
	const few, many = 400, 25_600
	for name, c := range map[string]struct{ stream, want string }{
		"max":                {"select: {v: max(v), kinds: count(distinct v) > 1}", `{"v":%d,"kinds":true}`},
		"max_by":             {"select: {v: 'max_by(id, v)'}", `{"v":%d}`},
		"beside a small set": {"select: {v: max(v), kinds: collect_set(v % 2)}", `{"v":%d,"kinds":[0,1]}`},
		"last":               {"select: {v: last(v)}", `{"v":%d}`},
		"top":                {"select: [v], top: {limit: 1, order_by: v desc}", `{"v":%d,"rank":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			pagesAmong := func(rows int) int64 {
				m := modelOf(t, "", "s: {from: c, to: out, "+c.stream+"}", 1)
				disk := &pagedtest.Disk{}
				m.memory = paged.NewPool(paged.Options{Seed: 1, Disk: disk, Budget: 1 << 30})
				for _, task := range m.tasks {
					m.load(task)
				}
				for id := range rows {
					m.put("c", 0, id, id, fmt.Sprint(`"v":`, id))
				}
				m.settle()
				m.memory.MakeRoom(1)

				before := m.memory.Usage().Read
				m.remove("c", 0, rows-1, rows)
				m.settle()
				if got, want := m.currentRows("out"), fmt.Sprintf(c.want, rows-2); !slices.Equal(got, []string{want}) {
					t.Errorf("got %q, want %s", got, want)
				}
				return (m.memory.Usage().Read - before) / paged.PageBytes
			}
			if small, large := pagesAmong(few), pagesAmong(many); small == 0 || large > 3*small {
				t.Errorf("a delete read %d pages among %d rows, and %d among %d", small, few, large, many)
			}
		})
	}
}

// A row that moves is withdrawn by one task and given by another, and their commits can come in any order.
func TestAWithdrawalThatOvertakesItsRowChangesNothingElse(t *testing.T) {
	t.Parallel()
	const floors = 8
	const streams = `s: {from: c, join: {with: d, using: {k: id}}, select: [id, d.v as v], to: out},
		total: {from: s, select: {n: count(*), high: max(v)}, to: total},
		best: {from: s, top: {limit: 1, order_by: v desc}, to: best}`
	for seed := range uint64(12) {
		m := modelOf(t, "parallelism: 4,", streams, 2)
		for floor := range floors {
			m.put("d", 0, floor, 0, fmt.Sprint(`"v":`, floor/2))
		}
		for floor := range floors {
			m.put("c", int32(floor%2), 1, floor, fmt.Sprint(`"k":`, floor))
			m.put("c", 0, 2, floor, fmt.Sprint(`"k":`, floors-1-floor))
		}
		m.remove("c", 1, 1, floors) // the other partition has versions from before this
		m.remove("c", 1, 9, floors)

		random := rand.New(rand.NewPCG(seed, 0))
		for range 40 * len(m.tasks) {
			task := m.tasks[random.IntN(len(m.tasks))]
			m.step(task, 1, false)
			m.commit(task)
		}
		m.settle()
		got := slices.Concat(m.currentRows("out"), m.currentRows("total"), m.currentRows("best"))
		if want := `{"id":2,"v":0} {"n":1,"high":0} {"id":2,"v":0,"rank":1}`; strings.Join(got, " ") != want {
			t.Errorf("seed %d gave %s, want %s", seed, got, want)
		}
		for _, r := range m.written["total"] {
			if value := string(r.Value); strings.Contains(value, `"n":-`) || strings.Contains(value, `"n":0`) {
				t.Errorf("seed %d published %s, which no rows could give", seed, value)
			}
		}
	}
}

func TestAFinalPaneTakesThePlaceOfItsEarlyOne(t *testing.T) {
	t.Parallel()
	for _, window := range []string{"session: 5s", "session: 5s, max: 3s", "count: 3", "tumbling: 4s"} {
		m := modelOf(t, "", `s: {from: a, window: {early: 20ms, `+window+`}, group_by: [k], select: {n: count(*)}},
			total: {from: s, select: {n: sum(n)}, to: out}`, 1)
		for _, seconds := range [][]int{{0, 1}, {2, 3, 4, 5}, {6, 7, 8}} {
			for _, second := range seconds {
				m.put("a", 0, second, second, `"k":1`)
			}
			m.settle()
			m.now += 100
			m.settle()
		}
		if len(m.currentRows("out")) == 0 {
			t.Errorf("with %s, no early pane was read", window)
		}
		m.tasks[0].Flush()
		m.settle()
		if got := m.currentRows("out"); !slices.Equal(got, []string{`{"n":9}`}) {
			t.Errorf("with %s, got %s", window, got)
		}
	}
}

// Each row may be kept, but two of them are too long for one entry of the state.
func TestAJoinTakesTwoRowsOfTheGreatestSize(t *testing.T) {
	const streams = `wide: {from: c, select: {id: id, x: pad, y: pad, z: pad}},
		s: {from: wide, join: {with: wide, using: [id]}, select: {n: length(x)}, to: out}`
	for settings, want := range map[string]string{
		"":                 `{"n":3000001}`,
		"consistent: 10s,": `{"n":3000001,"_as_of":"1970-01-01T00:00:10Z"}`,
	} {
		m := modelOf(t, settings, streams, 1)
		for second := range 2 {
			m.put("c", 0, 1, second, `"pad":"`+strings.Repeat("x", 3_000_000+second)+`"`)
		}
		m.put("c", 0, 2, 10, `"pad":"x"`)
		m.settle()
		if got := m.currentRows("out"); !slices.Contains(got, want) {
			t.Errorf("with %q the rows are %s, want %s among them", settings, got, want)
		}
	}
}
