package bank

import (
	"maps"
	"slices"

	"weir/bench/workload"
)

// revision is an account's balance over the transfers before a cut.
type revision struct{ cut, balance int64 }

// Ledger is what the transfers must give.
type Ledger struct {
	accounts map[string][]revision // in the order of their cuts
	firstCut int64
}

// NewLedger computes the balances of a backlog from its seed.
func NewLedger(b workload.Backlog) *Ledger {
	book := newBook()
	left := b.Records // the sentinels' cut is never reached
	eachTransfer(b, func(t transfer) bool {
		book.enter(t)
		left--
		return left > 0
	})
	return book.close()
}

// Results is the least number of records that a right output has, with a revision for each cut or without.
func (l *Ledger) Results(cuts bool) int64 {
	results := 1 // the total
	for _, revisions := range l.accounts {
		if cuts {
			results += len(revisions)
		} else {
			results++
		}
	}
	return int64(results)
}

// book sorts transfers into their cuts.
type book struct {
	latest map[int32]int64         // the highest time so far in each partition
	moved  map[int64]map[int]int64 // by cut and account
}

func newBook() *book { return &book{latest: map[int32]int64{}, moved: map[int64]map[int]int64{}} }

// enter puts a transfer into the first cut after both its time and its stamp.
func (b *book) enter(t transfer) {
	stamp := b.latest[t.partition] - delay
	b.latest[t.partition] = max(b.latest[t.partition], t.at)
	cut := (max(t.at, stamp)/step + 1) * step
	if b.moved[cut] == nil {
		b.moved[cut] = map[int]int64{}
	}
	b.moved[cut][t.payer] -= t.amount
	b.moved[cut][t.payee] += t.amount
}

// close gives an account a revision in its first cut, and in each that changes its balance.
func (b *book) close() *Ledger {
	cuts := slices.Sorted(maps.Keys(b.moved))
	l := &Ledger{accounts: map[string][]revision{}, firstCut: cuts[0]}
	balances := map[int]int64{}
	for _, cut := range cuts {
		for account, change := range b.moved[cut] {
			if _, isOpen := balances[account]; isOpen && change == 0 {
				continue
			}
			balances[account] += change
			name := accountName(account)
			l.accounts[name] = append(l.accounts[name], revision{cut, balances[account]})
		}
	}
	return l
}
