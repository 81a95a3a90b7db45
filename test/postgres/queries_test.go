package postgres

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"weir/test/internal/brokerless"
)

var onlyQuery = flag.Int("query", -1, "run only the query with this number, of each seed")

const queriesPerSeed = 300

// queryCase is a query, and all that Weir and DuckDB are given with it.
type queryCase struct {
	number   int
	query    relation
	settings string // of the app file, which are all but its streams
	input    brokerless.Input
	script   string // for DuckDB

	hasConstant bool
}

// TestQueriesOfDuckDB holds the final results of drawn queries against DuckDB's. It goes by docs/sql.md alone.
func TestQueriesOfDuckDB(t *testing.T) {
	if os.Getenv(duckDB.variable) == "" {
		t.Skipf("needs %s; run make %s", duckDB.name, duckDB.target)
	}
	t.Parallel()
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // loading apps leaves much garbage in a small heap
	db := duckDB
	db.command = func(python string, trials []trial) *exec.Cmd { return runPython(python, "query_duckdb.py", trials) }
	weir := queryRunner{appPath: filepath.Join(t.TempDir(), "app.yaml"), forms: map[string]int{}}
	var queries, empty, rows int
	for seed := *firstSeed; seed < *firstSeed+*seeds && !t.Failed(); seed++ {
		var cases []queryCase
		var scripts []trial
		for number := range queriesPerSeed {
			if *onlyQuery < 0 || *onlyQuery == number {
				c := drawQueryCase(seed, number, weir.forms)
				cases = append(cases, c)
				scripts = append(scripts, trial{sql: c.script})
			}
		}
		for i, line := range db.ask(t, scripts) {
			expected, err := rowsOfDuckDB(line)
			if err == nil {
				err = weir.compare(cases[i], expected)
			}
			if err != nil {
				t.Errorf("seed %d, query %d: %v\n%s", seed, cases[i].number, err, cases[i].describe(seed))
			}
			queries++
			rows += len(expected)
			if len(expected) == 0 {
				empty++
			}
		}
	}
	t.Logf("%d queries, %d of them with no result; %d rows", queries, empty, rows)
	if *onlyQuery >= 0 || t.Failed() {
		return
	}
	if empty > queries/4 {
		t.Error("too many results are empty to test much")
	}
	for _, form := range slices.Sorted(maps.Keys(weir.forms)) {
		t.Logf("%7d %s", weir.forms[form], form)
		if weir.forms[form] == 0 {
			t.Errorf("%s was never drawn", form)
		}
	}
}

func drawQueryCase(seed uint64, number int, forms map[string]int) queryCase {
	d := draw{rand.New(rand.NewPCG(seed, uint64(number)))}
	c := queryCase{number: number, settings: "name: queries\n"}
	c.input = brokerless.Input{Partitions: 1 + d.IntN(4), CommitEvery: d.among(1, 2, 3, 7, 20, 1000)}
	q := &queryDraw{draw: d, inputs: d.inputs(c.input.Partitions), forms: forms}
	c.query = q.whole()
	c.hasConstant = q.hasConstant

	read := slices.DeleteFunc(q.inputs, func(in *queryInput) bool { return !in.isRead })
	if q.takes("consistent", 4, true) {
		c.settings += "consistent: " + d.word("1s 5s") + "\n"
	}
	c.settings += declarations(read)
	c.input.Records = d.interleaved(read)
	if q.isAsOf { // a version that comes after the rows it concerns does not change them
		slices.SortStableFunc(c.input.Records, func(a, b brokerless.Record) int { return len(b.Key) - len(a.Key) })
	}
	for _, in := range read {
		c.script += in.inDuckDB(q.isAsOf)
	}
	c.script += c.query.forDuckDB()
	return c
}

func rowsOfDuckDB(line string) ([]string, error) {
	var answer struct {
		Rows  []json.RawMessage
		Error string
	}
	if err := json.Unmarshal([]byte(line), &answer); err != nil {
		return nil, err
	}
	if answer.Error != "" {
		return nil, fmt.Errorf("DuckDB refuses it: %s", answer.Error)
	}
	var rows []string
	for _, object := range answer.Rows {
		rows = append(rows, string(object))
	}
	return rows, nil
}

func (c queryCase) describe(seed uint64) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Again: make test-duckdb FIRST_SEED=%d FLAGS='-run Queries -query %d'\n", seed, c.number)
	text.WriteString(c.appFile(""))
	fmt.Fprintf(&text, "Input, in %d partitions, with a commit every %d:\n", c.input.Partitions, c.input.CommitEvery)
	for _, r := range c.input.Records {
		fmt.Fprintf(&text, "  %s/%d %s %s\n", r.Topic, r.Partition, r.Key, r.JSON)
	}
	return text.String() + "In DuckDB:\n" + c.script
}
