package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
)

const anyPort = "127.0.0.1:0"

var servingAt = regexp.MustCompile(`msg=serving url=(\S+)`)

// fetch asks an instance that was started with an HTTP address. host is the Host header, or empty.
func (in *instance) fetch(host, path string) (status int, body string) {
	in.Helper()
	in.awaitLog("msg=serving")
	req, err := http.NewRequestWithContext(
		in.ctx,
		http.MethodGet,
		servingAt.FindStringSubmatch(in.logged())[1]+path,
		nil,
	)
	in.must(err)
	req.Host = host
	resp, err := http.DefaultClient.Do(req)
	in.must(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	in.must(err)
	return resp.StatusCode, string(text)
}

type keyState struct {
	Stream, Table, Error string
	Key, Rows            json.RawMessage
	Partition            *int
}

func (in *instance) lookUp(of, key string) (found keyState) {
	in.Helper()
	_, body := in.fetch("", "/api/v1/"+of+"/state?key="+url.QueryEscape(key))
	in.must(json.Unmarshal([]byte(body), &found))
	return found
}

func (in *instance) awaitRows(of, key, rows string) keyState {
	in.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if found := in.lookUp(of, key); string(found.Rows) == rows {
			return found
		} else if time.Now().After(deadline) {
			in.Fatalf("%s with the key %s:\ngot  %s %s\nwant %s", of, key, found.Rows, found.Error, rows)
		}
	}
}

func openSum(key string, n int, total string) string {
	return fmt.Sprintf(
		`[{"k":%q,"window_start":"1970-01-01T00:00:10Z","window_end":"1970-01-01T00:00:20Z","n":%d,"total":%s}]`,
		key,
		n,
		total,
	)
}

func TestLookUpFromTheInstanceThatDoesNotOwnTheKey(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 2)
	one := w.start(a, how{id: "a", http: anyPort})
	two := w.start(a, how{id: "b", http: anyPort})
	w.eventually("the tasks are shared", func() bool {
		return one.scrape().sum("weir_tasks") == 2 && two.scrape().sum("weir_tasks") == 2
	})
	w.feed(0, 13, 2)

	for key, rows := range map[string]string{"k0": openSum("k0", 2, "24"), "k1": openSum("k1", 2, "23"), "k2": openSum("k2", 2, "22")} {
		rows = strings.Replace(rows, "}]", ".0}]", 1)
		found := one.awaitRows("streams/sums", `"`+key+`"`, rows)
		owner, other := one, two
		if !one.scrape().
			has("weir_state_bytes", "topic", a.ShuffleTopic("sums"), "partition", fmt.Sprint(*found.Partition)) {
			owner, other = two, one
		}
		if !owner.scrape().
			has("weir_state_bytes", "topic", a.ShuffleTopic("sums"), "partition", fmt.Sprint(*found.Partition)) {
			t.Fatalf("no instance holds partition %d", *found.Partition)
		}
		owner.awaitRows("streams/sums", `"`+key+`"`, rows)
		if got := other.awaitRows(
			"streams/sums",
			`"`+key+`"`,
			rows,
		); got.Stream != "sums" || string(got.Key) != `"`+key+`"` ||
			*got.Partition != *found.Partition {
			t.Errorf("the other instance gave %+v", got)
		}
	}
	two.awaitRows("streams/sums", `"nobody"`, `[]`)

	for _, c := range []struct {
		host, path string
		status     int
		says       string
	}{
		{"", "streams/sums/state?key=k0", 400, "text has quotes"},
		{"", "streams/sums/state?key=[1,2]", 400, "the JSON value of k"},
		{"", "streams/sums/state", 400, "the JSON value of k"},
		{"", "streams/sum/state?key=1", 404, "sums"},
		{"", "tables/events/state?key=1", 404, "no tables"},
		{"weir.example", "streams/sums/state?key=1", 403, "localhost"},
		{"weir.example", "tables/events/state?key=1", 403, "localhost"},
	} {
		if status, body := one.fetch(c.host, "/api/v1/"+c.path); status != c.status || !strings.Contains(body, c.says) {
			t.Errorf("%s: got %d %s; want %d with %q", c.path, status, body, c.status, c.says)
		}
	}
}

func TestLookUpAndMetricsShowNothingOfAnOpenTransaction(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 1)
	in := w.start(a, how{http: anyPort})
	w.feed(10, 11, 1)
	in.awaitRows("streams/sums", `"k1"`, openSum("k1", 1, "10.5"))
	in.awaitSum(1, "weir_stream_records_total")

	ending := in.hold(kmsg.EndTxn)
	w.feed(13, 14, 1)
	w.eventually("the transaction has all but ended", ending.hit)
	fetching := in.hold(kmsg.Fetch) // the owner answers from its local copy
	if found := in.lookUp("streams/sums", `"k1"`); string(found.Rows) != openSum("k1", 1, "10.5") {
		t.Errorf("with the transaction open, the rows are %s %s", found.Rows, found.Error)
	}
	if n := in.scrape().sum("weir_stream_records_total"); n != 1 {
		t.Errorf("with the transaction open, %v records are counted", n)
	}
	in.awaitSum(1, "weir_lag_offsets")

	fetching.release()
	ending.release()
	in.awaitRows("streams/sums", `"k1"`, openSum("k1", 2, "24.0"))
	in.awaitSum(2, "weir_stream_records_total")
}

func TestLookUpTablesViewsAndUnshuffledGroups(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
sources:
  sales: {topic: @sales, partitioned_by: [shop]}
tables:
  staff: {topic: @staff, key: [id]}
  teams: {topic: @teams, key: [team]}
  prices: {topic: @prices, key: [shop, sku], time: {from: since}}
streams:
  totals: {from: sales, group_by: [shop], select: {n: count(*)}, to: @totals}
  priced: {from: sales, join: {with: prices, using: [shop, sku], type: left}, to: @priced}
  members: {from: staff, join: {with: teams, using: [team], type: left}, select: {id: id, team: teams.name}, to: @members}
  seniors: {from: staff, where: age > 50, select: {id: id, age: age}, to: @seniors}
`, 2)
	put := func(topic string, partition int32, values ...string) {
		for _, v := range values {
			w.produce(&kgo.Record{Topic: w.prefix + topic, Partition: partition, Value: []byte(v)})
		}
	}
	put("sales", 1, `{"shop":"s","sku":7}`, `{"shop":"s","sku":8}`)
	put(
		"prices",
		0,
		`{"shop":"s","sku":7,"since":1,"eur":1}`,
		`{"shop":"s","sku":7,"since":2,"eur":2}`,
		`{"shop":"s","sku":7,"since":"2200-01-01","eur":3}`,
	)
	put("teams", 1, `{"team":"a","name":"Old"}`, `{"team":"a","name":"<b>A</b>"}`)
	put(
		"staff",
		1,
		`{"id":1,"team":"z","age":59}`,
		`{"id":1,"team":"a","age":60}`,
		`{"id":2,"age":30}`,
		`{"id":3,"team":"z"}`,
		`{"id":4,"team":"a"}`,
	)
	w.produce(&kgo.Record{Topic: w.prefix + "staff", Partition: 1, Key: []byte("4")})
	in := w.start(a, how{http: anyPort})
	w.caughtUp(a, w.prefix+"staff", a.ShuffleTopic("members.rows"), a.ShuffleTopic("seniors.rows"))

	if found := in.awaitRows("streams/totals", `"s"`, `[{"shop":"s","n":2}]`); *found.Partition != 1 {
		t.Errorf("the group is said to be in partition %d", *found.Partition)
	}
	if found := in.awaitRows("streams/totals", `"none"`, `[]`); found.Partition != nil {
		t.Errorf("a group that is nowhere is said to be in partition %d", *found.Partition)
	}
	for _, c := range [][3]string{
		{"tables/prices", `["s", 7]`, `[{"shop":"s","sku":7,"since":2,"eur":2}]`},
		{"tables/prices", `["s", 8]`, `[]`},
		{"tables/teams", `"a"`, `[{"team":"a","name":"\u003cb\u003eA\u003c/b\u003e"}]`},
		{"tables/staff", `1`, `[{"id":1,"team":"a","age":60}]`},
		{"tables/staff", `4`, `[]`},
		{"streams/members", `1`, `[{"id":1,"team":"\u003cb\u003eA\u003c/b\u003e"}]`},
		{"streams/members", `2`, `[{"id":2,"team":null}]`},
		{"streams/members", `3`, `[{"id":3,"team":null}]`},
		{"streams/members", `4`, `[]`},
		{"streams/seniors", `1`, `[{"id":1,"age":60}]`},
		{"streams/seniors", `2`, `[]`},
	} {
		in.awaitRows(c[0], c[1], c[2])
	}
	if found := in.lookUp("streams/priced", `1`); !strings.Contains(found.Error, "keeps no rows by key") {
		t.Errorf("a stream with no groups gave %+v", found)
	}
}

func TestLookUpAViewOfAnAvroTable(t *testing.T) {
	w := newWorld(t)
	registry := w.newRegistry()
	id := registry.add("sales-value", sr.Schema{Schema: oldSale})
	a := w.setUp(registry.section()+`
name: @app
tables: {sales: {topic: @sales, format: avro, key: [k]}}
streams: {last: {from: sales, select: {k: upper(k)}, to: @last}}
`, 1)
	w.send("sales", 0, w.avro(id, oldSale, map[string]any{"k": "a", "t": int64(1000)}))
	in := w.start(a, how{http: anyPort})
	in.awaitRows("streams/last", `"a"`, `[{"k":"A"}]`)
	in.awaitRows("tables/sales", `"a"`, `[{"k":"a","t":"1970-01-01T00:00:01Z"}]`)
}

func TestLookUpChangingRows(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(`
name: @app
tables: {orders: {topic: @orders, key: [id]}}
streams:
  shops: {from: orders, group_by: [shop], select: {most: max(amount)}, to: @shops}
  best: {from: shops, top: {limit: 1, order_by: most desc}, to: @best}
`, 2)
	in := w.start(a, how{http: anyPort})
	w.sendJSON("orders", `{"id":1,"shop":"a","amount":9}`, `{"id":2,"shop":"b","amount":5,"note":"gift"}`)
	in.awaitRows("streams/best", ``, `[{"shop":"a","most":9,"rank":1}]`)
	w.produce(&kgo.Record{Topic: w.prefix + "orders", Key: []byte("1")})
	in.awaitRows("streams/best", ``, `[{"shop":"b","most":5,"rank":1}]`)
	in.awaitRows("streams/shops", `"a"`, `[]`)
	in.awaitRows("streams/shops", `"b"`, `[{"shop":"b","most":5}]`)
	in.awaitRows("tables/orders", `1`, `[]`)
	in.awaitRows("tables/orders", `2`, `[{"id":2,"shop":"b","amount":5,"note":"gift"}]`)
}
