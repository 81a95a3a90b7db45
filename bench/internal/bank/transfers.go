// Package bank is the crash benchmark's second workload: seeded transfers between accounts, the app that
// keeps their balances, and a judge of its output. The judge shares no code with the engine or the oracle.
package bank

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"weir/bench/workload"
)

//go:embed app.yaml
var appText string

// App returns the app's text with these names.
func App(name, input, balances, totals string) []byte {
	return []byte(strings.NewReplacer(
		"${BENCH_GROUP}", name, "${BENCH_INPUT}", input, "${BENCH_OUTPUT}", balances, "${BENCH_TOTALS}", totals,
	).Replace(appText))
}

// Times are in milliseconds.
const (
	step  = 1000 // the app's consistent
	delay = 2000 // and its delay

	start        = 1767225600000 // 2026-01-01
	perSecond    = 5000          // transfers in a second of event time
	usualLag     = 500
	stragglerLag = 2 * delay // so about half of the stragglers are behind their stamp
	oneStraggler = 100       // in this many
	sentinelGap  = 60_000

	largestAmount = 100_000
)

type transfer struct {
	partition    int32
	at           int64
	payer, payee int
	amount       int64
}

func accountName(account int) string { return "account-" + strconv.Itoa(account) }

// eachTransfer deals the transfers to the partitions in turn. A last one on each partition, a minute later,
// takes the watermark past all other cuts. It moves nothing and opens no account, so it changes no result.
func eachTransfer(b workload.Backlog, each func(transfer) (more bool)) {
	random := rand.New(rand.NewPCG(b.Seed, 2))
	known := 0
	for i := range b.Records + b.Partitions {
		t := transfer{partition: int32(i % b.Partitions), at: start + int64(i)*1000/perSecond}
		if i < b.Records {
			lag := int64(usualLag)
			if random.IntN(oneStraggler) == 0 {
				lag = stragglerLag
			}
			t.at -= random.Int64N(lag)
			t.payer = random.IntN(b.Keys)
			t.payee = random.IntN(b.Keys)
			t.amount = 1 + random.Int64N(largestAmount)
			known = t.payer
		} else {
			t.at += sentinelGap
			t.payer, t.payee = known, known
		}
		if !each(t) {
			return
		}
	}
}

// Records are the transfers of a backlog, whose keys are the accounts, as JSON.
func Records(b workload.Backlog) workload.Records {
	const format = `{"at":%d,"payer":"%s","payee":"%s","amount":%d}`
	return func(each func(partition int32, value []byte) bool) {
		eachTransfer(b, func(t transfer) bool {
			return each(
				t.partition,
				fmt.Appendf(nil, format, t.at, accountName(t.payer), accountName(t.payee), t.amount),
			)
		})
	}
}
