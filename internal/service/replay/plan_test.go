package replay

import (
	"errors"
	"strings"
	"testing"

	"weir/app"
	"weir/internal/audit/oracle"
	"weir/internal/kafka"
	"weir/topology"
)

func TestANoticeThatIsCutShortCountsInFullTowardsABatch(t *testing.T) {
	r := &oracle.Record{}
	r.Key = []byte("key")
	r.Value = []byte(`{"truncated":true,"raw":"` + strings.Repeat("x", 1000) + `"}`)
	if size := readNotice(r, false).size; size != len(r.Key)+len(r.Value) {
		t.Fatalf("its size is %d", size)
	}
}

func TestUndatedStateBarsLateRecordsThatItsCountsCannotPlace(t *testing.T) {
	for policy, want := range map[string]error{"drop": errUndated, "next_window": errUndated, "route": nil} {
		a, err := app.Parse("app.yaml", []byte(`
name: shop
sources: {events: {time: {from: t}}}
streams:
  tally: {from: events, window: {tumbling: 10s}, select: {n: count(*)}, to: out, late: `+policy+"}"))
		if err != nil {
			t.Fatal(err)
		}
		p := &Plan{
			Selection: Selection{App: a},
			stored:    kafka.Stored{Plan: topology.NewPlan(a, map[string]int{"events": 1})},
			routes:    map[topology.Refusal]routing{},
		}
		r := &oracle.Record{}
		r.Value = []byte(`{"stream":"tally","topic":"events","partition":0,"offset":1}`)
		if got := p.bars(readNotice(r, true)); !errors.Is(got, want) {
			t.Errorf("with %s: got %v, want %v", policy, got, want)
		}
	}
}
