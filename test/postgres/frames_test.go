package postgres

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"weir/test/internal/brokerless"
)

const frameCasesPerSeed = 100

func TestFramesOfDuckDB(t *testing.T) {
	if os.Getenv(duckDB.variable) == "" {
		t.Skipf("needs %s; run make %s", duckDB.name, duckDB.target)
	}
	t.Parallel()
	var streams, rows, values int
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		d := draw{rand.New(rand.NewPCG(seed, 0))}
		cases := make([]frameCase, frameCasesPerSeed)
		questions := make([]trial, len(cases))
		for i := range cases {
			cases[i] = d.frameCase()
			questions[i].sql = cases[i].sql()
		}
		for i, answer := range duckDB.ask(t, questions) {
			c := cases[i]
			if err := c.compare(answer); err != nil {
				t.Errorf("seed %d, case %d: %v\n%s\n%s", seed, i, err, c.app(), questions[i].sql)
			}
			streams++
			rows += len(c.input)
			values += len(c.input) * len(c.columns)
		}
		if t.Failed() {
			return
		}
	}
	t.Logf("%d streams, %d rows, %d values", streams, rows, values)
}

// compare returns the first difference between Weir's results and DuckDB's, which are in the order of their ids.
func (c frameCase) compare(answer string) error {
	var expected []map[string]any
	// DuckDB's correlation is NaN where a value does not vary. The SQL standard's is null.
	answer = strings.NewReplacer("-NaN", "null", "NaN", "null").Replace(answer)
	if err := json.Unmarshal([]byte(answer), &expected); err != nil {
		return fmt.Errorf("DuckDB gave %.100s: %w", answer, err)
	}
	results, err := c.run()
	if err != nil {
		return err
	}
	if len(expected) != len(c.input) {
		return fmt.Errorf("DuckDB answered %d of %d rows", len(expected), len(c.input))
	}
	for id := range expected {
		if results[id] == nil {
			return fmt.Errorf("row %d has no result", id)
		}
		for i, column := range c.columns {
			name := fmt.Sprint("c", i)
			weir, duck := results[id][name], expected[id][name]
			if !column.agrees(weir, duck) {
				return fmt.Errorf("row %d: %s is %v in Weir, and %v in DuckDB", id, column.weir, weir, duck)
			}
		}
	}
	return nil
}

func (column frameColumn) agrees(weir, duck any) bool {
	a, weirHasNumber := weir.(float64)
	b, duckHasNumber := duck.(float64)
	if column.inexact && weirHasNumber && duckHasNumber {
		return math.Abs(a-b) < 1e-9
	}
	return reflect.DeepEqual(weir, duck)
}

// run returns Weir's results by their ids.
func (c frameCase) run() (map[int]map[string]any, error) {
	input := brokerless.Input{Partitions: c.partitions, CommitEvery: c.commitEvery}
	for id, r := range c.input {
		word := "null"
		if r.word != "" {
			word = `"` + r.word + `"`
		}
		value := fmt.Sprintf(`{"id":%d,"t":%d,"k":%s,"x":%s,"y":%s,"keep":%s,"word":%s}`,
			id, r.time, r.key, r.x, r.y, r.keep, word)
		input.Records = append(input.Records, brokerless.Record{Partition: r.partition, JSON: value})
	}
	lines, err := brokerless.Run(c.app(), input)
	if err != nil {
		return nil, err
	}
	if len(lines) != len(c.input) {
		return nil, fmt.Errorf("%d rows gave %d results", len(c.input), len(lines))
	}

	results := map[int]map[string]any{}
	for _, line := range lines {
		var result map[string]any
		if err := json.Unmarshal([]byte(line), &result); err != nil {
			return nil, err
		}
		id, _ := result["id"].(float64)
		results[int(id)] = result
	}
	return results, nil
}

const framesApp = `name: frames
sources:
  input: {%s}
streams:
  framed:
    from: input
    over: {%s}
    to: output
    select:
      id: id
`

func (c frameCase) app() string {
	source := fmt.Sprintf("time: {from: t, delay: %dms}", frameDelay)
	over := "per: [k]"
	if c.last > 0 {
		over += fmt.Sprintf(", last: %dms", c.last)
	}
	if c.rows > 0 {
		over += fmt.Sprintf(", rows: %d", c.rows)
	}
	if c.expire > 0 {
		over += fmt.Sprintf(", expire: %dms", c.expire)
	}
	if c.atOnce {
		source += ", partitioned_by: [k]"
		over += ", wait: false"
	}
	text := fmt.Sprintf(framesApp, source, over)
	for i, column := range c.columns {
		text += fmt.Sprintf("      c%d: %s\n", i, column.weir)
	}
	return text
}
