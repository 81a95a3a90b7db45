package test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/topology"
)

const changingOrders = `
name: @app
commit_interval: 10ms
sources:
  visits: {topic: @visits, time: {from: t, delay: 0s}}
tables:
  orders: {topic: @orders, key: [id], time: {from: t}}
  shops: {topic: @shops, key: [shop]}
streams:
  open: {from: orders, where: v > 0, select: [id, shop, v, items]}
  sums: {from: open, group_by: [shop], select: {total: sum(v)}, having: total < 100, to: @sums}
  all: {from: sums, select: {total: sum(total)}, to: @all}
  sizes: {from: sums, group_by: [total as size], select: {n: count(*)}, to: {topic: @sizes, key_format: json}}
  lines: {from: open, unnest: items as item, select: [id, item], to: {topic: @lines, key: [id, item]}}
  sold: {from: open, join: {with: shops, using: [shop], type: semi, on: v < shops.most}, select: [id], to: @sold}
  copy: {from: orders, where: v > 1, select: {id: id, twice: v * 2}, to: @copy}
  recent: {from: visits, group_by: [shop], select: {n: count(*)}, expire: 1h, to: @recent}
`

// order is a version of an order, or with a v of 0 its delete.
func (w *world) order(id, second, v int) *kgo.Record {
	r := w.record("orders", id%2, `{"id":%d,"t":%d,"shop":"s%d","v":%d,"items":[1]}`, id, second, id%2, v)
	r.Key = fmt.Append(nil, id)
	if v == 0 {
		r.Value, r.Timestamp = nil, time.Now()
	}
	return r
}

// requireCurrent takes the values that compaction would leave of a topic.
func (w *world) requireCurrent(topic string, want ...string) {
	w.Helper()
	current := map[string]string{}
	for _, m := range w.read(w.prefix + topic)[w.prefix+topic] {
		current[string(m.Key)] = string(m.Value)
		if m.Value == nil {
			delete(current, string(m.Key))
		}
	}
	if got := slices.Sorted(maps.Values(current)); !slices.Equal(got, want) {
		w.Errorf("%s has %s, want %s", topic, got, want)
	}
}

func TestAnEditThatAWithdrawalCouldNotFollowIsRefused(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(changingOrders, 2)
	w.produce(w.order(1, 1, 5), w.order(2, 2, 7), w.record("visits", 0, `{"shop":"s1","t":1}`))
	w.drain(a, how{})

	const refused, kept = true, false
	for _, c := range []struct {
		old, new, stream string
		refused          bool
	}{
		{"where: v > 0", "where: v > 6", "sums", refused},
		{"shop, v, items]", "shop, v + 1 as v, items]", "sums", refused},
		{"v, items]}", "v, items], having: v < 6}", "sums", refused},
		{"items as item", "{from: items, as: item, outer: true}", "lines", refused},
		{"key: [id, item]", "key: [item]", "lines", refused},
		{"v < shops.most", "v <= shops.most", "sold", refused},
		{"v, items]}", "v, items], to: @open}", "open", refused},
		{"  all:", "  more: {from: sums, select: {n: count(*)}, to: @more}\n  all:", "more", refused},
		{"  all:", "  more: {from: sums, where: total > 1, to: @more}\n  all:", "more", refused},
		{"  all:", "  more: {from: recent, select: {n: count(*)}, to: @more}\n  all:", "more", refused},
		{"commit_interval:", "consistent: 1s\ncommit_interval:", "sums", refused},
		{"expire: 1h", "expire: 2h", "recent", refused},
		{"expire: 1h, ", "", "recent", refused},
		{"to: @copy", "to: {topic: @copy, cdc: debezium}", "copy", refused},
		{"to: @copy", "to: {topic: @copy, when: id > 1}", "copy", refused},
		{"to: @copy", "to: {topic: @copy, key: [twice]}", "copy", refused},
		{"  all:", "  more: {from: copy, select: {n: count(*)}, to: @more}\n  all:", "copy", refused},
		{"to: @all", "to: @other", "all", refused},
		{"to: @recent", "to: {topic: @recent, key: [shop, n]}", "recent", refused},
		{"total as size", "total as value", "sizes", refused},
		{"to: @sold", "to: {topic: @sold, provenance: true}", "sold", refused},

		{"  sold:", "  # sold:", "sums", kept},
		{"where: v > 1", "where: v > 6", "copy", kept},
		{"v * 2", "v * 3", "copy", kept},
		{"total < 100", "total < 6", "all", kept},
		{"{total: sum(v)}", "{total: sum(v) * 2}", "all", kept},
		{"10ms", "20ms", "sums", kept},
		{"  all:", "  more: {from: orders, select: {n: count(*)}, to: @more}\n  all:", "sums", kept},
	} {
		fates := w.fates(w.load(edited(changingOrders, c.old, c.new)))
		anyRefused := slices.Contains(slices.Collect(maps.Values(fates)), topology.Refused)
		if anyRefused != c.refused || (fates[c.stream] == topology.Refused) != c.refused {
			t.Errorf("with %q for %q, the fates are %v", c.new, c.old, fates)
		}
	}

	// What the old select gave is what is withdrawn.
	w.produce(w.order(1, 3, 4), w.order(2, 3, 8))
	w.drain(w.load(edited(changingOrders, "{total: sum(v)}", "{total: sum(v) * 2}")), how{})
	w.requireCurrent("all", `{"total":24}`)

	stricter := edited(changingOrders, "where: v > 0", "where: v > 6")
	w.start(w.load(stricter), how{drain: true}).refuses("new names")
	renamed := edited(
		stricter,
		"open",
		"open2",
		"sums",
		"sums2",
		"all",
		"all2",
		"lines",
		"lines2",
		"sold",
		"sold2",
		"sizes",
		"sizes2",
	)
	w.produce(w.order(3, 3, 9), w.order(2, 4, 0))
	w.drain(w.load(renamed), how{})
	w.requireCurrent("sums2", `{"shop":"s1","total":9}`)
	w.requireCurrent("all2", `{"total":9}`)
}

const readersOfReaders = `
name: @app
commit_interval: 10ms
tables:
  orders: {topic: @orders, key: [id], time: {from: t}}
  shops: {topic: @shops, key: [shop]}
streams:
  sums: {from: orders, group_by: [shop], select: {total: sum(v)}}
  both: {from: sums, join: {with: shops, using: [shop], type: full}, select: [shop, total], to: @both}
  all: {from: both, select: {total: sum(total)}, to: @all}
  lines: {from: orders, unnest: items as item, to: {topic: @lines, key: [id, item]}}
  sold: {from: lines, join: {with: shops, using: [shop]}, select: {n: count(*)}, to: @sold}
`

func TestAStreamThatOthersReadCanLoseItsTopic(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(readersOfReaders, 2)
	w.produce(w.order(1, 1, 5))
	w.drain(a, how{})
	w.produce(w.order(1, 2, 7))
	w.drain(w.load(edited(readersOfReaders, ", to: @both", "")), how{})
	w.requireCurrent("all", `{"total":7}`)

	// The rows of a long array are packed otherwise once nothing needs them whole, so sold would not find them.
	leaner := edited(readersOfReaders, ", to: @both", "", ", to: {topic: @lines, key: [id, item]}", "")
	if fate := w.fates(w.load(leaner))["sold"]; fate != topology.Refused {
		t.Errorf("sold is %s", fate)
	}
}

const countedOrders = `
name: @app
commit_interval: 10ms
tables:
  orders: {topic: @orders, key: [id], time: {from: t}}
streams:
  counted: {from: orders, select: {n: count(*)}, to: @counted}
`

const summedOrders = "  summed: {from: orders, group_by: [shop], select: {total: sum(v)}, to: @summed}\n"

func TestANewStreamReadsATableFromItsStart(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(countedOrders, 2)
	w.produce(w.order(1, 1, 5), w.order(2, 2, 7), w.order(3, 3, 1), w.order(1, 4, 6))
	w.drain(a, how{})
	w.produce(w.order(3, 5, 0), w.order(4, 6, 10))
	w.drain(w.load(countedOrders+summedOrders), how{})
	w.requireCurrent("counted", `{"n":3}`)
	w.requireCurrent("summed", `{"shop":"s0","total":17}`, `{"shop":"s1","total":6}`)
}

// Each row of the new stream must be true at its cut, although the table's watermark had passed the first cuts.
func TestANewStreamReadsATableUnderConsistent(t *testing.T) {
	w := newWorld(t)
	before := "consistent: 10s" + countedOrders
	a := w.setUp(before, 2)
	w.produce(w.order(1, 1, 5), w.order(2, 2, 7), w.order(1, 11, 3), w.order(2, 12, 9))
	w.produce(w.order(1, 21, 2), w.order(2, 22, 10))
	w.drain(a, how{})

	after := w.load(before + "  summed: {from: orders, select: {total: sum(v)}, to: @summed}\n")
	w.produce(w.order(3, 31, 1), w.order(4, 32, 1), w.order(3, 45, 1), w.order(4, 45, 1))
	w.drain(after, how{})
	w.requireCurrent("counted", `{"n":4,"_as_of":"1970-01-01T00:00:40Z"}`)
	var totals []string
	for _, m := range w.read(w.prefix + "summed")[w.prefix+"summed"] {
		totals = append(totals, string(m.Value))
	}
	want := []string{`{"total":12,"_as_of":"1970-01-01T00:00:10Z"}`, `{"total":14,"_as_of":"1970-01-01T00:00:40Z"}`}
	if !slices.Equal(totals, want) {
		t.Errorf("the totals are %s, want %s", totals, want)
	}

	for _, other := range []string{edited(before, "10s", "5s"), countedOrders} {
		if fate := w.fates(w.load(other))["counted"]; fate != topology.Refused {
			t.Errorf("with another step or none, counted is %s", fate)
		}
	}
}
