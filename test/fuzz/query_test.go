package fuzz

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/service/local"
	"weir/topology"
)

// queriesIn returns the value of each key sql below a node.
func queriesIn(n *yaml.Node) (queries []string) {
	for i, child := range n.Content {
		if i%2 == 1 && n.Content[i-1].Value == "sql" {
			queries = append(queries, child.Value)
		}
		queries = append(queries, queriesIn(child)...)
	}
	return queries
}

// FuzzQuery requires a mistake at a place in the file, or else an app that runs.
func FuzzQuery(f *testing.F) {
	paths, err := filepath.Glob("../cases/sql-*.yaml")
	must(f, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(f, err)
		var document yaml.Node
		must(f, yaml.Unmarshal(text, &document))
		for _, query := range queriesIn(&document) {
			f.Add(query)
		}
	}
	const head = `name: a
sources: {auctions: &timed {time: {from: at}}, bids: *timed, buys: *timed, clicks: *timed, logins: *timed, orders: {time: {from: ts}}}
tables: {people: {key: [name]}, rates: {key: [currency]}}
streams:
  counted: {from: s, select: {n: count(*)}, to: out}
  s:
    sql: |
      `
	records := []string{
		`{"id":1,"at":1,"ts":1,"name":"a","currency":"a","auction":1,"amount":2,"price":2,"ok":false,"items":[{"sku":1}]}`,
		`{"id":1,"at":2,"ts":2,"name":"a","currency":"a","auction":1,"amount":"x","ok":true}`,
	}
	f.Fuzz(func(t *testing.T, query string) {
		limitMemory(t)
		a, err := app.Parse("app.yaml", []byte(head+strings.ReplaceAll(query, "\n", "\n      ")))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "app.yaml:") || strings.HasPrefix(err.Error(), "app.yaml:0") {
				t.Fatal(err)
			}
			return
		}
		plan := topology.NewPlan(a, nil)
		runner := local.New(plan, func() int64 { return now }, func(topic topology.Topic, _, value []byte) {
			if value != nil && topic.Role != topology.Journal && !json.Valid(value) {
				t.Fatalf("%s got %q", topic.Name, value)
			}
		})
		for _, s := range local.TablesFirst(a, a.Sources, func(s *app.Source) string { return s.Topic }) {
			for _, value := range records {
				if plan.StageOf(s.Topic) != nil {
					must(t, runner.Feed(s.Topic, 0, row.Record{Timestamp: now, Value: []byte(value)}))
				}
			}
		}
		must(t, runner.Flush())
	})
}
