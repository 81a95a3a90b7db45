package bank

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"weir/app"
	"weir/bench/workload"
	"weir/internal/audit/oracle"
	"weir/internal/data/row"
)

// smallLedger has a transfer that is exactly at a cut, two that cancel out, and one that is behind its stamp.
func smallLedger() *Ledger {
	b := newBook()
	for _, t := range []transfer{
		{at: 100, payer: 0, payee: 1, amount: 5},
		{at: 1000, payer: 1, payee: 0, amount: 2},
		{at: 5500, payer: 0, payee: 2, amount: 3},
		{at: 5600, payer: 2, payee: 0, amount: 3, partition: 1},
		{at: 200, payer: 1, payee: 0, amount: 1},
	} {
		b.enter(t)
	}
	return b.close()
}

func TestTheLedgerGoesByTimeAndStamp(t *testing.T) {
	want := map[string][]revision{
		"account-0": {{1000, -5}, {2000, -3}, {4000, -2}},
		"account-1": {{1000, 5}, {2000, 3}, {4000, 2}},
		"account-2": {{6000, 0}},
	}
	if got := smallLedger(); !maps.EqualFunc(got.accounts, want, slices.Equal) || got.firstCut != 1000 {
		t.Errorf("%+v", got)
	}
}

func TestTheBacklogFitsTheApp(t *testing.T) {
	a, err := app.Parse("bank", App("bank", "in", "balances", "totals"))
	if err != nil || a.Consistent != step*time.Millisecond {
		t.Fatalf("%+v, %v", a, err)
	}
	backlog := workload.Backlog{Records: 30_000, Keys: 10, Partitions: 3, Seed: 1}
	latest, behind := map[int32]int64{}, 0
	eachTransfer(backlog, func(t transfer) bool {
		if t.at < latest[t.partition]-delay {
			behind++
		}
		latest[t.partition] = max(latest[t.partition], t.at)
		return true
	})
	if behind == 0 || len(latest) != 3 {
		t.Errorf("%d transfers are behind their stamp, on %d partitions", behind, len(latest))
	}
}

func record(key, columns string, cut int64) *oracle.Record {
	asOf := time.UnixMilli(cut).UTC().Format(time.RFC3339)
	return &oracle.Record{
		Key:     []byte(key),
		Value:   fmt.Appendf(nil, `{%s,"_as_of":%q}`, columns, asOf),
		Headers: []row.Header{{Name: cutHeader, Value: []byte(asOf)}},
	}
}

func balance(account int, amount, cut int64) *oracle.Record {
	name := accountName(account)
	return record(name, fmt.Sprintf(`"account":%q,"balance":%d`, name, amount), cut)
}

func total(amount, cut int64) *oracle.Record {
	return record("", fmt.Sprintf(`"total":%d`, amount), cut)
}

type output struct{ balances, totals []*oracle.Record }

func rightOutput() *output {
	return &output{totals: []*oracle.Record{total(0, 1000)}, balances: []*oracle.Record{
		balance(0, -5, 1000), balance(0, -3, 2000), balance(0, -2, 4000),
		balance(1, 5, 1000), balance(1, 3, 2000), balance(1, 2, 4000), balance(2, 0, 6000),
	}}
}

func TestTheCheckFindsEachFault(t *testing.T) {
	type faults struct{ duplicated, wrong, missing, extra, wrongTotals int64 }
	for name, c := range map[string]struct {
		spoil            func(*output)
		withCuts, lastly faults
	}{
		"nothing": {
			func(*output) {},
			faults{}, faults{},
		},
		"no total": {
			func(o *output) { o.totals = nil },
			faults{missing: 1}, faults{missing: 1},
		},
		"an earlier balance": {
			func(o *output) { o.balances[1] = balance(0, -4, 2000) },
			faults{wrong: 1}, faults{},
		},
		"the last balance": {
			func(o *output) { o.balances[2] = balance(0, 9, 4000) },
			faults{wrong: 1}, faults{wrong: 1},
		},
		"a lost revision": {
			func(o *output) { o.balances = o.balances[1:] },
			faults{missing: 1}, faults{},
		},
		"a repeated revision": {
			func(o *output) { o.balances = append(o.balances, o.balances[6]) },
			faults{duplicated: 1}, faults{},
		},
		"a revision of no change": {
			func(o *output) { o.balances = append(o.balances, balance(2, 0, 7000)) },
			faults{extra: 1}, faults{},
		},
		"an unknown account": {
			func(o *output) { o.balances = append(o.balances, balance(7, 0, 1000)) },
			faults{extra: 1}, faults{extra: 1},
		},
		"no header": {
			func(o *output) { o.balances[0].Headers = nil },
			faults{wrong: 1}, faults{},
		},
		"revisions out of order": {
			func(o *output) { slices.Reverse(o.balances[1:3]) },
			faults{wrong: 1}, faults{wrong: 1},
		},
		"a withdrawn balance": {
			func(o *output) { o.balances[6].Value = nil },
			faults{missing: 1, extra: 1}, faults{wrong: 1},
		},
		"a total that passes": {
			func(o *output) { o.totals = append(o.totals, total(-5, 2000), total(0, 4000)) },
			faults{extra: 2, wrongTotals: 1}, faults{wrongTotals: 1},
		},
		"a total that stays wrong": {
			func(o *output) { o.totals[0] = total(5, 1000) },
			faults{wrong: 1, wrongTotals: 1}, faults{wrong: 1, wrongTotals: 1},
		},
	} {
		o := rightOutput()
		c.spoil(o)
		for cuts, want := range map[bool]faults{true: c.withCuts, false: c.lastly} {
			check := smallLedger().NewCheck(cuts)
			for _, r := range o.balances {
				check.Balance(r)
			}
			for _, r := range o.totals {
				check.Total(r)
			}
			r, totals := check.Finish()
			got := faults{r.Duplicated, r.Wrong, r.Missing, r.Extra, totals.Wrong}
			if got != want || r.Expected != smallLedger().Results(cuts) || r.OK() != (len(r.Examples) == 0) {
				t.Errorf("%s, cuts %t: got %+v of %+v, want %+v", name, cuts, got, r, want)
			}
		}
	}
}
