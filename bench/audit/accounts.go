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
	least, most := expected.LeastCounts(), expected.Counts()
	accounts, passed := []Account{}, map[string]int64{}
	open := func(name string) Account {
		return Account{Name: name, Committed: committed[name], Recomputed: !expected.LostInput(name), Faults: []string{}}
	}
	for _, s := range a.Sources {
		account, got, want := open(s.Name), committed[s.Name], most.Sources[s.Name]
		account.IsSource, account.In = true, got.Read
		account.compare("read", got.Read, want.Read, want.Read)
		account.compare("skipped", got.Skipped, want.Skipped, want.Skipped)
		account.compare("dead", got.Dead, want.Dead, want.Dead)
		accounts, passed[s.Name] = append(accounts, account), account.Passed()
	}
	for _, s := range a.Streams {
		account, got, low, high := open(s.Name), committed[s.Name], least.Streams[s.Name], most.Streams[s.Name]
		for _, input := range s.From {
			account.In += passed[input]
		}
		account.compare("used", got.Used, low.Used, high.Used)
		account.compare("filtered", got.Filtered, low.Filtered, high.Filtered)
		account.compare("late", got.Late, low.Late, high.Late)
		account.compare("dead", got.Dead, low.Dead, high.Dead)
		account.compare("emitted", got.Emitted, low.Emitted, high.Emitted)
		account.compare("dead panes", got.DeadPanes, low.DeadPanes, high.DeadPanes)
		// This holds even while the app runs, as a row gets its outcome in the transaction that makes it.
		if outcomes := got.Used + got.Filtered + got.Late + got.Dead; outcomes != account.In {
			account.Faults = append(account.Faults, fmt.Sprintf("%d rows came in, and %d have an outcome", account.In, outcomes))
		}
		accounts, passed[s.Name] = append(accounts, account), account.Passed()
	}
	return accounts
}

func (a *Account) compare(count string, got, least, most int64) {
	if !a.Recomputed || got >= least && got <= most {
		return
	}
	want := fmt.Sprint(least)
	if least < most {
		want = fmt.Sprintf("%d to %d", least, most)
	}
	a.Faults = append(a.Faults, fmt.Sprintf("%s: %d committed, %s recomputed", count, got, want))
}
