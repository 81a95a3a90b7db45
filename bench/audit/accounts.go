package audit

import (
	"fmt"

	"weir/app"
	"weir/bench/oracle"
	"weir/changelog"
)

// Account is what became of the records of one source, or of the rows that entered one stream.
type Account struct {
	Name     string `json:"name"`
	IsSource bool   `json:"is_source"`
	// In is what the source read, or what the stream's inputs passed on, by the committed counts.
	In        int64            `json:"in"`
	Committed changelog.Counts `json:"committed"`
	// Waiting is how many of those rows have no outcome yet.
	Waiting int64 `json:"waiting"`
	// Recomputed is false where input is lost, so that the counts can only be added up.
	Recomputed bool `json:"recomputed"`
	// Faults is empty if the counts add up and are the recomputed ones.
	Faults []string `json:"faults"`
}

// Passed is how many rows went on to the streams that read this source or stream.
func (a Account) Passed() int64 {
	if a.IsSource {
		return a.Committed.Read - a.Committed.Skipped - a.Committed.Dead
	}
	return a.Committed.Emitted
}

// reconcile holds the committed counts against the recomputed ones, and against each other.
func reconcile(a *app.App, expected *oracle.Expected, committed map[string]changelog.Counts) []Account {
	counts := expected.Counts()
	accounts, passed := []Account{}, map[string]int64{}
	open := func(name string) Account {
		return Account{Name: name, Committed: committed[name], Recomputed: !expected.LostInput(name), Faults: []string{}}
	}
	for _, s := range a.Sources {
		account := open(s.Name)
		if account.IsSource, account.In = true, account.Committed.Read; account.Recomputed {
			account.Faults = append(account.Faults, sourceFaults(account.Committed, counts.Sources[s.Name])...)
		}
		accounts, passed[s.Name] = append(accounts, account), account.Passed()
	}
	for _, s := range a.Streams {
		account, got := open(s.Name), committed[s.Name]
		for _, input := range s.From {
			account.In += passed[input]
		}
		if account.Recomputed {
			account.Faults = append(account.Faults, streamFaults(got, counts.Least[s.Name], counts.Streams[s.Name])...)
		}
		// Unless it is on its way to a dedup, a row gets its outcome in the transaction that makes it.
		outcomes := got.Used + got.Filtered + got.Duplicate + got.Late + got.Dead
		if account.Waiting = max(account.In-outcomes, 0); outcomes > account.In || account.Waiting > counts.Waiting[s.Name] {
			account.Faults = append(account.Faults, fmt.Sprintf("%d rows came in, and %d have an outcome", account.In, outcomes))
		}
		accounts, passed[s.Name] = append(accounts, account), account.Passed()
	}
	return accounts
}
