package crash

import (
	"fmt"

	"weir/internal/audit"
)

// enoughRecords is a backlog that lasts for many commits, and closes windows all along.
const enoughRecords = 3_000_000

// advise says what to change after an inconclusive run of a product on that many records.
func (b *benchmark) advise(run Run, result *Result, records int) string {
	if run.Verdict != Inconclusive {
		return ""
	}
	isPeer := result.Product != b.Subject.Name
	more := max(3*records, enoughRecords)
	longer := fmt.Sprintf("--records %d", more)
	if isPeer {
		longer = fmt.Sprintf("--peer FILE:%d", more)
	}
	switch {
	case run.Audit == audit.Inconclusive:
		return "what the audit's reason says"
	case !isPeer && records != b.Subject.Records:
		return "nothing, as this backlog is there for a peer, and the run does not count towards the verdict"
	case run.KillsDone > 0 && result.Guarantee != string(ExactlyOnce):
		return "nothing, as a product that uses no transactions has no records to abort"
	case run.KillsDone < run.KillsPlanned:
		return "give it a backlog that lasts for all the kills, with " + longer
	}
	return fmt.Sprintf("give a kill more chances to hit output in a transaction, with %s --kills %d", longer, 2*b.Kills)
}

// adviseOnFault is the same for a fault.
func adviseOnFault(f Fault) string {
	alone := fmt.Sprintf("run --scenario %s by itself, on a machine and a cluster with nothing else to do", f.Scenario)
	switch {
	case f.Verdict != Inconclusive:
		return ""
	case f.Landed > 0 && f.Landed < f.Planned:
		return fmt.Sprintf("%s, or ask for no more than landed, with --kills %d", alone, f.Landed)
	}
	return alone
}
