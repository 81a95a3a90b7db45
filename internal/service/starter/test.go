package starter

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/service/local"
	"weir/internal/service/testfile"
	"weir/topology"
)

const (
	testRecords = 5
	// A test leaves out a field that is longer, unless it has the time.
	longestField = 1 << 10
)

// testFile has the latest rows, and the results that the app gives for them.
func (d *draft) testFile(a *app.App) ([]byte, error) {
	records := d.testRecords()
	results, err := resultsOf(a, records)
	if err != nil {
		return nil, err
	}
	root, test := mapping(), mapping()
	root.HeadComment = "The input is from the topic " + d.Topic + ". Take out what is private before you share it."
	if len(d.rows) == 0 {
		root.HeadComment = "The input is made up."
	}
	put(root, "app", word(filepath.Base(d.Path)))
	put(root, "tests", list(test))
	put(test, "name", word("records are counted in their windows"))
	input := put(put(test, "input", mapping()), d.sourceName(), list())
	for _, record := range records {
		input.Content = append(input.Content, fromJSON(record))
	}
	expected := put(test, "expect", mapping())
	for _, topic := range slices.Sorted(maps.Keys(results)) {
		put(expected, topic, list(results[topic]...))
	}
	return encode(root)
}

// testRecords are in the order of their times, so that none is late.
func (d *draft) testRecords() (records []string) {
	now := time.Now().UnixMilli()
	var chosen []int
	for i := len(d.rows) - 1; i >= 0 && len(chosen) < testRecords; i-- {
		if ms, has := d.clock.times[i]; has && ms <= now {
			chosen = append(chosen, i)
		}
	}
	slices.SortFunc(chosen, func(a, b int) int { return cmp.Or(cmp.Compare(d.clock.times[a], d.clock.times[b]), a-b) })
	for _, i := range chosen {
		records = append(records, d.testRecord(d.rows[i].object, d.clock.times[i]))
	}
	if len(records) > 0 {
		return records
	}
	if len(d.rows) > 0 { // whose times are all ahead, or missing
		return []string{d.testRecord(d.rows[0].object, now)}
	}
	return []string{d.testRecord(`{"id":1}`, now)}
}

// testRecord spells a row as a test gives it. A change event needs no schema there, as its row is decoded already.
func (d *draft) testRecord(object string, ms int64) string {
	s := d.source
	if len(s.FixedFields()) == 0 {
		object = d.shortened(object)
	}
	if s.ValueAs != "" {
		object = string(row.FromJSON(object).Member(s.ValueAs).AppendJSON(nil))
	}
	if s.CDC {
		return fmt.Sprintf(`{"op":"c","after":%s,"source":{"ts_ms":%d}}`, object, ms)
	}
	var members []string
	if object[0] != '{' || testfile.HasSpecialName(object) {
		members = append(members, `"_raw":`+string(jsonscan.AppendQuoted(nil, object)))
	} else if inside := strings.TrimSpace(object[1 : len(object)-1]); inside != "" {
		members = append(members, inside)
	}
	if d.clock.field == nil {
		members = append(members, `"_timestamp":`+string(row.Time(ms).AppendJSON(nil)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (d *draft) shortened(object string) string {
	var kept []string
	for name, raw := range jsonscan.Items(object) {
		if len(raw) <= longestField || d.clock.field != nil && name == d.clock.name.Root().Name {
			kept = append(kept, string(jsonscan.AppendQuoted(nil, name))+":"+raw)
		}
	}
	return "{" + strings.Join(kept, ",") + "}"
}

// resultsOf runs the app as `weir test` does, and returns the rows of each topic.
func resultsOf(a *app.App, records []string) (map[string][]*yaml.Node, error) {
	results := map[string][]*yaml.Node{}
	now := time.Now().UnixMilli()
	keep := func(topic topology.Topic, r row.Record) {
		result := fromJSON(string(r.Value))
		if topic.Role != topology.Output { // whose other fields may depend on the time of the run
			reason := get(result, "reason")
			result = flow(mapping())
			put(result, "reason", reason)
		}
		results[topic.Name] = append(results[topic.Name], result)
	}
	runner := local.NewOfRecords(topology.NewPlan(a, nil), func() int64 { return now }, keep)
	for _, record := range records {
		in, err := testfile.ParseRecord(a.Sources[0], record)
		if !in.Stamped {
			in.Timestamp = now
		}
		if err == nil {
			err = runner.Feed(in.Topic, 0, in.Record)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, runner.Flush()
}
