package test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The key's schema comes from an identity that is not selected, and the value's ends with the cut.
func TestChangingRowsInAvroAreWithdrawnUnderTheirKey(t *testing.T) {
	w := newWorld(t)
	registry := w.newRegistry()
	a := w.setUp(registry.section()+`
name: @app
consistent: 10s
tables:
  orders: {topic: @orders, key: [id], fields: {id: number, t: number, status: string}, time: {from: t}}
streams:
  open:
    from: orders
    where: status = 'new'
    select: [status]
    to: {topic: @open, format: avro, key_format: avro}
`, 1)
	w.sendJSON("orders", `{"id":7,"t":1,"status":"new"}`, `{"id":8,"t":11,"status":"new"}`)
	w.drain(a, how{id: "before"})
	w.produce(&kgo.Record{Topic: w.prefix + "orders", Value: []byte(`{"id":7,"t":21,"status":"paid"}`)})
	w.drain(a, how{flush: true})

	decode := func(subject string, data []byte) string {
		if data == nil {
			return "null"
		}
		stored, _ := registry.GetSchema(w.prefix+subject, 1)
		var fields map[string]any
		_, err := avro.MustParse(stored.Schema.Schema).Decode(data[len(framed(0, nil)):], &fields)
		w.must(err)
		return fmt.Sprint(fields)
	}
	var got []string
	for _, m := range w.messages("open") {
		got = append(got, decode("open-key", m.Key)+" "+decode("open-value", m.Value))
	}
	want := []string{
		"map[id:7] map[_as_of:1970-01-01 00:00:10 +0000 UTC status:new]",
		"map[id:8] map[_as_of:1970-01-01 00:00:20 +0000 UTC status:new]",
		"map[id:7] null",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q\ndead: %s", got, want, w.values("app.dead"))
	}
}
