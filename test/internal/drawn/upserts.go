package drawn

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"weir/app"
	"weir/internal/data/row"
)

// Written is a record of an output, with a number for the commit that holds it.
type Written struct {
	row.Record
	Commit int
}

// CheckUpserts holds outputs to what the oracle cannot see, as it does not know where commits fell: that one has
// at most one record for each key and cut, and none for a row that ends as it was.
// It takes each topic's records, in which those of one key are in order.
func CheckUpserts(a *app.App, topics map[string][]Written) error {
	entries := map[string]int{}
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			entries[to.Topic]++
		}
	}
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			if entries[to.Topic] > 1 || !s.Flow().Upserts {
				continue
			}
			if err := checkTopic(topics[to.Topic], valueIsAll(s)); err != nil {
				return fmt.Errorf("%s: %w", to.Topic, err)
			}
		}
	}
	return nil
}

// valueIsAll is false where two records with one value may differ in what lies beside it in any entry,
// in the type of their key, or in a column that is left out.
func valueIsAll(s *app.Stream) bool {
	return !slices.ContainsFunc(s.Sinks(), func(to *app.Sink) bool {
		return to.KeyFormat.Kind != "" || to.CSV != nil || to.Text || len(to.Headers) > 0 || to.Timestamp != nil ||
			to.KeepHeaders
	})
}

func checkTopic(records []Written, valueIsAll bool) error {
	type key struct {
		text string
		null bool
	}
	latest := map[key]Written{}
	for _, r := range records {
		k := key{text: string(r.Key), null: r.Key == nil}
		before, seen := latest[k]
		latest[k] = r
		switch {
		case seen && before.Commit == r.Commit && cutOf(before.Record) == cutOf(r.Record):
			return fmt.Errorf("one commit has two records for the key %q: %q and %q", r.Key, before.Value, r.Value)
		case valueIsAll && bytes.Equal(withoutCut(before.Value), withoutCut(r.Value)):
			return fmt.Errorf("the key %q was written again, although its row is still %q", r.Key, r.Value)
		}
	}
	return nil
}

func cutOf(r row.Record) string {
	for _, h := range r.Headers {
		if h.Name == "weir-as-of" {
			return string(h.Value)
		}
	}
	return ""
}

var cutColumn = regexp.MustCompile(`"_as_of":"[^"]*"`)

func withoutCut(value []byte) []byte { return cutColumn.ReplaceAll(value, nil) }
