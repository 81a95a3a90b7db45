package audit

import (
	"fmt"
	"math"

	"weir/app"
	"weir/changelog"
	"weir/internal/audit/oracle"
)

// Account is what became of the records of one source, or of the rows that entered one stream or its interval join.
type Account struct {
	Name     string `json:"name"`
	IsSource bool   `json:"is_source"`
	// In is what the source read, or what the stream's inputs passed on, by the committed counts.
	// A replayed record is in it once more.
	In        int64            `json:"in"`
	Committed changelog.Counts `json:"committed"`
	// Unnests is set if each of those rows may have become several, with an outcome each.
	Unnests bool `json:"unnests,omitempty"`
	// Waiting is how many of those rows have no outcome yet.
	Waiting int64 `json:"waiting"`
	// Recomputed is false where input is lost, so that the counts can only be added up.
	Recomputed bool `json:"recomputed"`
	// Faults is empty if the counts add up and are the recomputed ones.
	Faults []string `json:"faults"`
}

// passed is how many rows went on to the streams that read this source or stream.
func (a Account) passed() int64 {
	if a.IsSource {
		return a.Committed.Read - a.Committed.Skipped - a.Committed.Dead + a.Committed.Replayed
	}
	return a.Committed.Emitted
}

// reconcile holds the committed counts against the recomputed ones, and against each other.
func reconcile(a *app.App, expected *oracle.Expected, committed map[string]changelog.Counts) []Account {
	counts := expected.Counts()
	accounts, passed := []Account{}, map[string]int64{}
	open := func(name string) Account {
		return Account{
			Name:       name,
			Committed:  committed[name],
			Recomputed: !expected.LostInput(name),
			Faults:     []string{},
		}
	}
	for _, s := range a.Sources {
		account := open(s.Name)
		account.IsSource, account.In = true, account.Committed.Read+account.Committed.Replayed
		if account.Recomputed {
			account.Faults = append(account.Faults, sourceFaults(account.Committed, counts.Sources[s.Name])...)
		}
		accounts = append(accounts, account)
		passed[s.Name] = account.passed()
	}
	// A row gets its outcome in the transaction that makes it, unless it is on its way to a step that decides that,
	// or waits in one.
	balance := func(account Account, mayWait int64) {
		got := account.Committed
		if account.Recomputed {
			account.Faults = append(account.Faults, streamFaults(got, counts, account.Name)...)
		}
		account.Waiting = max(account.In-outcomes(got), 0)
		if outcomes(got) > account.In && !account.Unnests || account.Waiting > mayWait {
			account.Faults = append(
				account.Faults,
				fmt.Sprintf("%d rows came in, and %d have an outcome", account.In, outcomes(got)),
			)
		}
		accounts = append(accounts, account)
	}
	for _, s := range a.Streams {
		account, mayWait := open(s.Name), counts.Waiting[s.Name]+counts.Waiting[s.Name+".join"]
		if !account.Recomputed && (s.Join != nil || s.View != nil || s.Unnest != nil || s.RowByRow != nil) {
			mayWait = math.MaxInt64 // lost rows may be among them
		}
		account.In = account.Committed.Replayed
		for _, input := range s.From {
			account.In += passed[input]
		}
		account.Unnests = s.Unnest != nil
		switch flow := s.Flow(); {
		case s.View == nil && (flow.InputChanges || flow.KeepsBoth):
			// Timing decides how many rows came and went, so only a table's records can be added up.
			for _, tables := range tablesOf(s) {
				read := open(s.Name + tables.suffix)
				for _, name := range tables.names {
					read.In += passed[name]
				}
				balance(read, waitingAt(read, counts))
			}
			if join := open(s.Name + ".join"); s.Join != nil {
				join.In = outcomes(join.Committed)
				balance(join, 0)
			}
			account.In, account.Unnests = outcomes(account.Committed), false
			balance(account, 0)
		case account.Unnests && s.Join != nil && s.Join.Table == nil:
			// No count says how many elements went into the join, so only the recomputed ones can check these.
			join := open(s.Name + ".join")
			join.In = outcomes(join.Committed)
			account.In, account.Unnests = outcomes(account.Committed), false
			balance(join, 0)
			balance(account, 0)
		case s.Join != nil && s.Join.Table == nil:
			join, stopped := open(s.Name+".join"), int64(0)
			if got := account.Committed; s.Dedup != nil {
				// The outcomes that are not of joined rows are of those that the dedup stopped.
				stopped = min(max(outcomes(got)-join.Committed.Emitted, got.Duplicate), got.Duplicate+got.Late+got.Dead)
			}
			join.In, account.In = account.In-stopped+passed[s.Join.With], join.Committed.Emitted+stopped
			balance(join, mayWait)
			if s.RowByRow == nil {
				mayWait = 0
			}
			balance(account, mayWait)
		case s.Join != nil && s.View != nil:
			account.In += passed[s.Join.With]
			fallthrough
		default:
			balance(account, mayWait)
		}
		passed[s.Name] = account.passed()
	}
	return accounts
}

// countedTables is the tables whose records a stream counts under one suffix.
type countedTables struct {
	suffix string
	names  []string
}

func tablesOf(s *app.Stream) (list []countedTables) {
	if tables := s.Flow().Tables; len(tables) > 0 {
		list = append(list, countedTables{suffix: ".rows", names: tables})
	}
	if s.Flow().RightTable {
		list = append(list, countedTables{suffix: ".with", names: []string{s.Join.With}})
	}
	return list
}

func waitingAt(account Account, counts oracle.Counts) int64 {
	if !account.Recomputed {
		return math.MaxInt64 // lost records may be among them
	}
	return counts.Waiting[account.Name]
}

func outcomes(c changelog.Counts) int64 { return c.Used + c.Filtered + c.Duplicate + c.Late + c.Dead }
