package postgres

import (
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/service/query"
	"weir/test/internal/brokerless"
)

// queryRunner runs a query in both ways that Weir has: as `weir sql` does, and as a stream with a `to`.
type queryRunner struct {
	appPath string
	forms   map[string]int
}

func (w queryRunner) compare(c queryCase, expected []string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	expected = c.spelledAlike(expected)
	if err := w.compareShown(c, expected); err != nil {
		// An equality with a subquery's constant is only a filter, so every row would meet every other.
		if c.hasConstant && strings.Contains(err.Error(), "the join has no equality") {
			w.forms["refused, as joined by a constant"]++
			return nil
		}
		return fmt.Errorf("as weir sql: %w", err)
	}
	if err := w.compareWritten(c, expected); err != nil {
		return fmt.Errorf("as a stream: %w", err)
	}
	return nil
}

func (w queryRunner) compareShown(c queryCase, expected []string) error {
	if err := os.WriteFile(w.appPath, []byte(c.settings), 0o600); err != nil {
		return err
	}
	a, err := query.Catalog{App: w.appPath}.Load(c.query.forWeir())
	if err != nil {
		return err
	}
	result := query.NewResult(a)
	if err := brokerless.Feed(a, c.input, result.Take); err != nil {
		return err
	}
	rows := result.Rows()
	if result.Limit == 0 && result.Len() != len(rows) {
		return fmt.Errorf("%d rows were withdrawn that were not there", len(rows)-result.Len())
	}
	return differenceOf(c.spelledAlike(rows), expected)
}

func (w queryRunner) compareWritten(c queryCase, expected []string) error {
	form := "output by identity"
	a, err := app.Parse("app.yaml", []byte(c.appFile("")))
	if err != nil && strings.Contains(err.Error(), "nothing says which row is which") || err == nil && c.sharesKeys(a) {
		// With all columns as the key, the topic holds each distinct row once.
		form = "output by to.key"
		a, err = app.Parse("app.yaml", []byte(c.appFile(listOf(c.query.columns, nameOf))))
		expected = slices.Compact(slices.Clone(expected))
	}
	if err != nil {
		return err
	}
	changes := resultChanges(a)
	if !changes {
		form = "output of events"
	}
	w.forms[form]++

	var events []string
	current := map[string]string{}
	err = brokerless.Feed(a, c.input, func(record row.Record) {
		switch {
		case !changes:
			events = append(events, string(record.Value))
		case record.Value == nil:
			delete(current, string(record.Key))
		default:
			current[string(record.Key)] = string(record.Value)
		}
	})
	if err != nil {
		return err
	}
	return differenceOf(c.spelledAlike(slices.AppendSeq(events, maps.Values(current))), expected)
}

func resultChanges(a *app.App) bool {
	isResult := func(s *app.Stream) bool { return s.Name == "result" }
	return a.Streams[slices.IndexFunc(a.Streams, isResult)].Flow().Changes
}

// sharesKeys reports whether two rows could have one identity. That of a full join is the values that it joins by,
// and where those are null each side has a row of its own.
func (c queryCase) sharesKeys(a *app.App) bool {
	return resultChanges(a) && strings.Contains(c.query.sql, "FULL JOIN")
}

func (c queryCase) appFile(key string) string {
	to := "result"
	if key != "" {
		to = "{topic: result, key: [" + key + "]}"
	}
	sql := strings.ReplaceAll(c.query.forWeir(), "\n", "\n      ")
	return fmt.Sprintf("%sstreams:\n  result:\n    sql: |\n      %s\n    to: %s\n", c.settings, sql, to)
}

// spelledAlike returns sorted rows in a form that is the same for both engines.
func (c queryCase) spelledAlike(objects []string) (rows []string) {
	for _, object := range objects {
		var cells []string
		for name, value := range jsonscan.Items(object) {
			if at, err := time.Parse(`"`+time.RFC3339+`"`, value); err == nil {
				value = at.Sub(queryEpoch).String()
			}
			// A whole record has no place for a field that it lacks.
			if name != "_as_of" && (value != "null" || !c.query.isOpen) {
				cells = append(cells, name+"="+strings.ReplaceAll(value, " ", ""))
			}
		}
		if c.query.isOpen {
			slices.Sort(cells)
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	slices.Sort(rows)
	return rows
}

func differenceOf(weir, duck []string) error {
	if slices.Equal(weir, duck) {
		return nil
	}
	surplus := map[string]int{}
	for _, r := range weir {
		surplus[r]++
	}
	for _, r := range duck {
		surplus[r]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	var lines strings.Builder
	for _, r := range slices.Sorted(maps.Keys(surplus))[:min(len(surplus), 10)] {
		fmt.Fprintf(&lines, "\n  %+d in Weir: %s", surplus[r], r)
	}
	return fmt.Errorf("Weir has %d rows, and DuckDB %d%s", len(weir), len(duck), lines.String())
}
