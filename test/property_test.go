package test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weir/app"
	"weir/bench/audit"
	"weir/bench/oracle"
	"weir/changelog"
	"weir/internal/row"
	"weir/topology"
)

var seeds = flag.Int("seeds", 300, "how many apps the property test draws")

const wallClock = 1_800_000_000_000

// TestTasksEqualTheOracle draws apps and disordered input, and runs the tasks in a random
// order, with random cycles, and with crashes that restore them from their changelogs.
func TestTasksEqualTheOracle(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		d := draw{rand.New(rand.NewPCG(seed, 0))}
		text := d.app()
		a, err := app.Parse("drawn.yaml", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		m := newModel(t, a, map[string]int{"a": 1 + d.IntN(3), "b": 1 + d.IntN(2)})
		flush := d.IntN(2) == 0
		m.fill(d)
		m.run(d, flush)
		if fault := m.judge(flush); fault != "" {
			t.Fatalf("seed %d: %s\n%s", seed, fault, text)
		}
	}
}

type draw struct{ *rand.Rand }

func (d draw) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// app draws streams that all give the columns k and v, so that any can read any.
func (d draw) app() string {
	text := fmt.Sprintf("name: t\n%s\nsources:\n  a: {time: {from: t, delay: %s}}\n  b: {time: {from: t, delay: 1s}}\nstreams:\n",
		d.oneOf("", "", "parallelism: 3"), d.oneOf("0s", "2s", "20s"))
	names := []string{"a", "b"}
	for i := range 1 + d.IntN(4) {
		from := slices.Compact([]string{d.oneOf(names...), d.oneOf(names[len(names)-1], d.oneOf(names...))})
		name := fmt.Sprint("s", i)
		text += fmt.Sprintf("  %s:\n    from: [%s]\n    to: %[1]s\n    %[3]s\n", name, strings.Join(from, ", "), d.oneOf("", "", "where: v != 3", "where: 10 / v > 1"))
		if names = append(names, name); d.IntN(4) == 0 {
			text += "    " + d.oneOf("", "select: {k: k, v: v * 2}", "select: {k: _partition, v: v}") + "\n"
			continue
		}
		text += fmt.Sprintf("    window: %s\n    group_by: [%s]\n    select: {v: '%s', n: count(*), lo: min(k), kinds: count(distinct v)}\n    %s\n    %s\n",
			d.oneOf("{tumbling: 5s}", "{tumbling: 7s, offset: 2s}", "{hopping: 10s, every: 3s}", "{hopping: 12s, every: 4s, offset: 1s}", "{hopping: 2s, every: 5s}"),
			d.oneOf("k", "k", "v % 2 as k", "k, v > 4 as high"),
			d.oneOf("sum(v)", "avg(v)", "max(v)", "count(v) filter (where v > 2)", "6 / (count(*) - 2)"),
			d.oneOf("", "", "having: n > 1"), d.oneOf("", "late: drop"))
	}
	return text
}

func (d draw) record(second int) []byte {
	switch d.IntN(40) {
	case 0:
		return nil
	case 1:
		return []byte(d.oneOf(`{"k":`, `{"k":1}`, `{"t":9e10}`))
	}
	return fmt.Appendf(nil, `{"t":%d.%d,"k":%s,"v":%s}`, second-d.IntN(1+d.IntN(15)), d.IntN(2)*999,
		d.oneOf(`"x"`, `"y"`, `1`, `1.0`, `"1"`, `null`, `true`, `{"a":1}`),
		d.oneOf(`0`, `1`, `3`, `5`, `0.1`, `2.50`, `"7"`, `"lots"`, `null`, `9223372036854775807`, `-4`))
}

// model is Kafka reduced to what a task can tell: lists of committed records.
type model struct {
	*testing.T
	plan       *topology.Plan
	partitions map[string]int
	topics     map[string][][]row.Record
	tasks      []*modelTask
}

type modelTask struct {
	*topology.Task
	stage  *topology.Stage
	index  int32
	ledger *changelog.Ledger
	next   int64
	out    row.Output
}

func newModel(t *testing.T, a *app.App, partitions map[string]int) *model {
	m := &model{T: t, plan: topology.NewPlan(a, partitions), partitions: partitions, topics: map[string][][]row.Record{}}
	for _, topic := range m.plan.Topics {
		m.topics[topic.Name] = make([][]row.Record, topic.Partitions)
	}
	for _, stage := range m.plan.Stages {
		for i := range stage.Tasks {
			task := &modelTask{stage: stage, index: int32(i), ledger: &changelog.Ledger{}}
			m.restore(task)
			m.tasks = append(m.tasks, task)
		}
	}
	return m
}

func (m *model) must(err error) {
	if err != nil {
		m.Fatal(err)
	}
}

func (m *model) write(topic string, partition int32, key, value []byte) int64 {
	log := &m.topics[topic][int(partition)%len(m.topics[topic])]
	*log = append(*log, row.Record{Offset: int64(len(*log)), Timestamp: wallClock, Key: bytes.Clone(key), Value: bytes.Clone(value)})
	return int64(len(*log) - 1)
}

func (m *model) fill(d draw) {
	for _, topic := range []string{"a", "b"} {
		for i := range d.IntN(150) {
			m.write(topic, int32(d.IntN(m.partitions[topic])), []byte(d.oneOf("p", "q")), d.record(i/2))
		}
	}
}

func (m *model) restore(t *modelTask) {
	var replay changelog.Replay
	for _, r := range m.topics[t.stage.Changelog][t.index][t.ledger.Head().Commit.Oldest:] {
		m.must(replay.Apply(r.Offset, r.Value))
	}
	ledger, blocks, _, err := replay.Finish()
	m.must(err)
	t.Task, t.ledger, t.next = m.plan.NewTask(t.stage, t.index), ledger, ledger.Head().Commit.Next
	m.must(t.Restore(ledger.Head().Commit.Progress, blocks, wallClock))
	t.out.Reset()
}

func (m *model) commit(t *modelTask) {
	u := t.Cut(&t.out, t.ledger, changelog.Position{Next: t.next})
	for _, message := range t.out.Messages {
		m.write(m.plan.Topics[message.Topic].Name, message.Partition, t.out.Key(message), t.out.Value(message))
	}
	t.out.Reset()
	for _, block := range u.Put {
		m.write(t.stage.Changelog, t.index, nil, block.Record)
	}
	t.ledger.Committed(m.write(t.stage.Changelog, t.index, nil, u.Head.Record))
}

// step reports whether the task had anything to do.
func (m *model) step(t *modelTask, most int, flush bool) bool {
	unread := m.topics[t.stage.Input][t.index][t.next:]
	if len(unread) == 0 && flush && t.stage.Shuffled == nil && !t.Flushed() {
		t.Flush()
		return true
	}
	busy := len(unread) > 0 || !t.Settled()
	taken, err := t.Step(unread[:min(len(unread), most)], wallClock, &t.out)
	m.must(err)
	t.next += int64(taken)
	return busy
}

func (m *model) run(d draw, flush bool) {
	for range d.IntN(300) {
		switch t := m.tasks[d.IntN(len(m.tasks))]; d.IntN(6) {
		case 0:
			m.restore(t)
		case 1, 2:
			m.commit(t)
		default:
			m.step(t, 1+d.IntN(12), flush)
		}
	}
	for _, t := range m.tasks {
		for m.step(t, 1+d.IntN(50), flush) {
			if d.IntN(3) == 0 {
				m.commit(t)
				m.restore(t)
			}
		}
		m.commit(t)
	}
}

func (m *model) each(topic string, take func(*oracle.Record) error) {
	for partition, records := range m.topics[topic] {
		for _, r := range records {
			m.must(take(&oracle.Record{Topic: topic, Partition: int32(partition), Offset: r.Offset, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}))
		}
	}
}

func (m *model) judge(flushed bool) string {
	o, err := oracle.New(m.plan.App, oracle.Options{Partitions: m.partitions, Flushed: flushed, Now: wallClock})
	m.must(err)
	m.each("a", o.Input)
	m.each("b", o.Input)
	expected, err := o.Finish()
	m.must(err)
	defer expected.Close()
	check := expected.Check(oracle.CheckOptions{})
	for _, topic := range expected.Topics() {
		m.each(topic, check.Output)
	}
	report, err := check.Report()
	if m.must(err); !report.OK() {
		return fmt.Sprintf("%+v\n%+v", report.Tally, report.Examples)
	}

	counts := map[string]changelog.Counts{}
	for _, t := range m.tasks {
		changelog.AddCounts(counts, t.ledger.Head().Commit.Counts)
	}
	return strings.Join(audit.CompareCounts(expected.Counts(), counts), "\n")
}
