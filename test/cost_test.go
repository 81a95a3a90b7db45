package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

// These benchmarks compare the CPU time of whole runs. On a real Kafka that leaves the broker's out.

const (
	costPartitions = 4
	costRounds     = 5
)

// fillWith writes count values to a new topic.
func (w *world) fillWith(topic string, count int, value func(i int) []byte) {
	w.fillKeyed(topic, count, func(int) []byte { return nil }, value)
}

func (w *world) fillKeyed(topic string, count int, key, value func(i int) []byte) {
	w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+topic, costPartitions))
	var records []*kgo.Record
	for i := range count {
		records = append(
			records,
			&kgo.Record{Topic: w.prefix + topic, Partition: int32(i % costPartitions), Key: key(i), Value: value(i)},
		)
		if len(records) == 5000 || i == count-1 {
			w.produce(records...)
			records = nil
		}
	}
}

func (w *world) cpuTime() time.Duration {
	var usage syscall.Rusage
	w.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cpuOf drains an app, whose stream s must use that many rows, under a new name.
func (w *world) cpuOf(body string, uses int) float64 {
	a := w.load(fmt.Sprintf("name: @app%d\n%s", rand.Uint32(), body))
	before := w.cpuTime()
	in := w.drain(a, how{})
	used := w.cpuTime() - before
	if got := in.counts["s"].Used; got < int64(uses)*99/100 { // the last cut stays open
		w.Fatalf("%d rows were used, and not %d", got, uses)
	}
	return used.Seconds()
}

// cpuRatio is the median over rounds in which two apps take turns.
func (w *world) cpuRatio(body, baseline string, uses int) float64 {
	var ratios []float64
	for range costRounds {
		ratios = append(ratios, w.cpuOf(body, uses)/w.cpuOf(baseline, uses))
	}
	slices.Sort(ratios)
	w.Logf("ratios %.2f", ratios)
	return ratios[costRounds/2]
}

type purchase struct {
	ID       int64   `avro:"id"       json:"id"`
	Time     int64   `avro:"time"     json:"time"`
	Customer string  `avro:"customer" json:"customer"`
	Session  string  `avro:"session"  json:"session"`
	Page     string  `avro:"page"     json:"page"`
	Agent    string  `avro:"agent"    json:"agent"`
	Quantity int64   `avro:"quantity" json:"quantity"`
	Price    float64 `avro:"price"    json:"price"`
}

const purchaseSchema = `{"type":"record","name":"Purchase","fields":[{"name":"id","type":"long"},
	{"name":"time","type":"long"},{"name":"customer","type":"string"},{"name":"session","type":"string"},
	{"name":"page","type":"string"},{"name":"agent","type":"string"},{"name":"quantity","type":"long"},
	{"name":"price","type":"double"}]}`

// purchaseOf is about 270 bytes as JSON.
func purchaseOf(i int) purchase {
	random := rand.New(rand.NewPCG(uint64(i), 0))
	return purchase{
		ID: int64(i), Time: 1767225600000 + int64(i), Customer: fmt.Sprint("customer-", random.IntN(50_000)),
		Session:  fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()),
		Page:     fmt.Sprint("https://shop.example/products/", random.IntN(100_000)),
		Agent:    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox",
		Quantity: random.Int64N(9), Price: float64(random.IntN(10_000)) / 100,
	}
}

func BenchmarkAvroAgainstJSON(b *testing.B) {
	const records = 1_000_000
	w := newWorldFor(b)
	registry := w.newRegistry()
	id := registry.add("purchases", sr.Schema{Schema: purchaseSchema})
	schema := avro.MustParse(purchaseSchema)
	w.fillWith("json", records, func(i int) []byte {
		value, err := json.Marshal(purchaseOf(i))
		w.must(err)
		return value
	})
	w.fillWith("avro", records, func(i int) []byte {
		value, err := schema.Encode(purchaseOf(i))
		w.must(err)
		return framed(id, value)
	})
	reading := func(format string) string {
		return registry.section() + fmt.Sprintf(`
sources: {purchases: {topic: @%s, format: %[1]s}}
streams: {s: {from: purchases, select: [customer, price], to: @out}}`, format)
	}
	for b.Loop() {
		b.ReportMetric(w.cpuRatio(reading("avro"), reading("json"), records), "x-json-cpu")
	}
}

func BenchmarkUnnestAgainstFlatRecords(b *testing.B) {
	const lines, perOrder = 2_000_000, 10
	order := func(i int) string {
		return fmt.Sprintf(`"id":%d,"customer":"customer-%d"`, i/perOrder, i/perOrder%50_000)
	}
	line := func(i int) string {
		return fmt.Sprintf(`"sku":"sku-%d","qty":%d,"price":%d.99`, i*7919%100_000, i%9, i%97)
	}
	w := newWorldFor(b)
	w.fillWith("flat", lines, func(i int) []byte { return []byte("{" + order(i) + "," + line(i) + "}") })
	w.fillWith("nested", lines/perOrder, func(i int) []byte {
		var items []string
		for j := range perOrder {
			items = append(items, "{"+line(i*perOrder+j)+"}")
		}
		return []byte("{" + order(i*perOrder) + `,"items":[` + strings.Join(items, ",") + "]}")
	})
	const flat = `
sources: {lines: {topic: @flat}}
streams: {s: {from: lines, select: {id: id, sku: sku, total: qty * price}, to: @out}}`
	const nested = `
sources: {orders: {topic: @nested}}
streams: {s: {from: orders, unnest: items as item, select: {id: id, sku: item.sku, total: item.qty * item.price}, to: @out}}`
	for b.Loop() {
		b.ReportMetric(w.cpuRatio(nested, flat, lines), "x-flat-cpu")
	}
}

// fillWithUpdates writes purchases whose ids come again ten times, each time in the same partition, a millisecond apart.
func (w *world) fillWithUpdates(topic string, count int) {
	idOf := func(i int) int64 { return int64(i * 7919 % (count / 10)) }
	key := func(i int) []byte { return fmt.Append(nil, idOf(i)) }
	w.fillKeyed(topic, count, key, func(i int) []byte {
		p := purchaseOf(i)
		p.ID = idOf(i)
		value, err := json.Marshal(p)
		w.must(err)
		return value
	})
}

const (
	purchaseEvents = "sources: {purchases: {topic: @purchases, time: {from: time, delay: 0s}}}\n"
	purchaseTable  = "tables: {purchases: {topic: @purchases, key: [id], time: {from: time}}}\n"
)

func totalsBy(group string) string {
	return "streams: {s: {from: purchases, group_by: [" + group + "], select: {n: count(*), total: sum(price)}, to: @out}}"
}

// There are 9 quantities, and 50,000 customers.
func BenchmarkTableAgainstEvents(b *testing.B) {
	const records = 1_000_000
	w := newWorldFor(b)
	w.fillWithUpdates("purchases", records)
	for b.Loop() {
		for _, group := range []string{"quantity", "customer"} {
			ratio := w.cpuRatio(purchaseTable+totalsBy(group), purchaseEvents+totalsBy(group), records)
			b.ReportMetric(ratio, "x-events-cpu-by-"+group)
		}
	}
}

// A cut of a second has 1,000 records.
func BenchmarkConsistentAgainstAtOnce(b *testing.B) {
	const records = 1_000_000
	w := newWorldFor(b)
	w.fillWithUpdates("purchases", records)
	for b.Loop() {
		for name, input := range map[string]string{"table": purchaseTable, "events": purchaseEvents} {
			body := input + totalsBy("quantity")
			b.ReportMetric(w.cpuRatio("consistent: 1s\n"+body, body, records), "x-cpu-of-"+name)
		}
	}
}
