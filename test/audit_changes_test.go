package test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
	"weir/internal/data/row"
)

// ledgerOfOrders has most steps over changing rows. Its table limits is written once, and then goes idle.
const ledgerOfOrders = `
name: @app
commit_interval: 20ms
sources:
  transfers: {topic: @transfers, time: {from: t, delay: 0s}}
tables:
  orders: {topic: @orders, key: [id], time: {from: t}}
  limits: {topic: @limits, key: [status], time: {from: t, idle: 100ms}}
streams:
  credits: {from: transfers, group_by: [payee as account], select: {received: sum(v)}}
  debits: {from: transfers, group_by: [payer as account], select: {paid: sum(v)}, expire: 1h}
  balances:
    from: credits
    join: {with: debits, using: [account], type: full}
    select: {balance: "coalesce(received, 0) - coalesce(debits.paid, 0)"}
    to: @balances
  total: {from: balances, select: {total: sum(balance)}, to: @total}
  by_status:
    from: orders
    group_by: [status]
    select: {n: count(*), high: max(v)}
    to: {topic: @by_status, cdc: debezium}
  largest:
    from: orders
    join: {with: limits, using: [status]}
    select: [id, v]
    top: {limit: 2, order_by: v desc}
    to: @largest
`

// keepTransferring writes transfers and versions of orders. Event time goes on by a second with each round.
func (w *world) keepTransferring(partitions int) (stop func()) {
	w.produce(w.recordOf("limits", `{"status":0,"t":0}`), w.recordOf("limits", `{"status":1,"t":0}`))
	flowing, cancel := context.WithCancel(w.ctx)
	fed := make(chan error, 1)
	go func() {
		var err error
		random := rand.New(rand.NewPCG(3, 4))
		for t := 1; err == nil && flowing.Err() == nil; t++ {
			var records []*kgo.Record
			for p := range partitions {
				transfer := fmt.Sprintf(`{"t":%d,"payer":%d,"payee":%d,"v":%d}`, t, random.IntN(4), random.IntN(4), t)
				id := p + partitions*random.IntN(3)
				order := fmt.Sprintf(`{"t":%d,"id":%d,"status":%d,"v":%d}`, t, id, random.IntN(3), random.IntN(99))
				for _, r := range []*kgo.Record{w.recordOf("transfers", transfer), w.recordOf("orders", order)} {
					r.Partition = int32(p)
					records = append(records, r)
				}
			}
			err = w.producer.ProduceSync(w.ctx, records...).FirstErr()
			time.Sleep(20 * time.Millisecond)
		}
		fed <- err
	}()
	w.Cleanup(cancel)
	return func() {
		cancel()
		w.must(<-fed)
	}
}

func TestAuditProvesEachRevisionUnderTraffic(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, partitions int) {
		a := w.setUp("consistent: 2s"+ledgerOfOrders, partitions)
		in := w.start(a, how{})
		in.awaitLog("running")
		stop := w.keepTransferring(partitions)
		w.auditUntilExact(a, 2, "balances", "total", "by_status", "largest")
		stop()
		in.stop()
		w.drain(a, how{})
		w.auditGives(a, audit.Options{}, audit.Exact, tallies{"total": {Exact: 1}})

		asOf := row.Time(4000).String()
		untrue := w.recordOf("total", fmt.Sprintf(`{"total":-5,"_as_of":%q}`, asOf))
		untrue.Headers = []kgo.RecordHeader{{Key: "weir-as-of", Value: []byte(asOf)}}
		w.produce(untrue)
		w.auditGives(a, audit.Options{}, audit.NotExact, tallies{"total": {Exact: 1, Extra: 1}},
			"nothing changed it as of "+asOf)
	})
}

func TestAuditJudgesTheLastRowsOfAChain(t *testing.T) {
	withAndWithoutShuffle(t, func(w *world, partitions int) {
		a := w.setUp(edited(ledgerOfOrders, ", idle: 100ms", ""), partitions)
		in := w.start(a, how{})
		in.awaitLog("running")
		w.produce(w.recordOf("transfers", `{"t":0,"payer":8,"payee":9,"v":1}`))
		stop := w.keepTransferring(partitions)
		audits := 0
		w.eventually("the two quiet accounts have been judged under traffic", func() bool {
			r, text := w.auditReport(a, audit.Options{})
			if r.Verdict == audit.NotExact {
				w.Fatalf("a false alarm:\n%s", text)
			}
			audits++
			return audits >= 2 && r.Topics[w.prefix+"balances"].Exact >= 2
		})
		stop()
		in.stop()
		w.drain(a, how{})
		if r := w.auditGives(a, audit.Options{}, audit.Exact, nil, " withdrawn)", "by_status.rows"); r.Unchecked > 0 {
			w.Errorf("after the drain: %+v", r.Topics)
		}

		question := oracle.Question{Stream: "balances", Key: new("9"), MaxPanes: 1, MaxRecords: 1}
		explained, err := w.Explain(w.ctx, a, question)
		w.must(err)
		var text strings.Builder
		explained.WriteText(&text)
		if !strings.Contains(text.String(), "result: {\"balance\":1}\n\nin it: 1\n") {
			w.Errorf("the quiet account is explained as\n%s", &text)
		}

		w.produce(w.recordOf("total", `{"total":-5}`))
		w.auditGives(a, audit.Options{}, audit.NotExact, tallies{"total": {Wrong: 1}})
	})
}

// No record follows the rise, so the journal lacks it, and the flush then overwrites the watermark.
func TestTheOracleKnowsOfARiseJustBeforeAFlush(t *testing.T) {
	t.Parallel()
	a, err := app.Parse("app.yaml", []byte(`
name: t
sources: {hits: {time: {from: t, delay: 0s}}}
streams: {recent: {from: hits, group_by: [k], select: {n: count(*)}, expire: 10s, to: out}}`))
	if err != nil {
		t.Fatal(err)
	}
	m := newModel(t, a, map[string]int{"hits": 1}, 0)
	m.write("hits", 0, []byte(`{"k":"a","t":1}`))
	task := m.tasks[0]
	m.step(task, 1, false)
	m.endCycle(task)
	task.Raise(a.Sources[0], 60_000)
	for m.step(task, 1, true) {
		m.endCycle(task)
		m.restore(task)
	}
	m.endCycle(task)
	if tally, err := m.judge(true); err != nil || tally.Exact != 1 {
		t.Errorf("%+v: %v", tally, err)
	}
}
