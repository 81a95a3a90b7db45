package report

import (
	"slices"
	"strings"

	"weir/bench/crash"
	"weir/bench/workload"
)

const (
	method = "Each product worked through its input while it was killed or struck by faults. Every pane that it " +
		"committed, which is one key's result for one window, was then held against a batch recomputation."
	bankMethod = "Each product kept balances from transfers while it was killed. Money only moves, so every total " +
		"that it committed must be 0. Its results were held against the transfers: each revision of a balance if " +
		"it publishes at cuts, as Weir does under consistent, and otherwise only the last."
	floorMeaning = "a program that reads the same backlog and writes as many results in transactions, but computes " +
		"nothing and is never killed. It shows how much of a drain is Kafka's own work"
)

var verdictMeanings = map[string]string{
	string(crash.ExactlyOnce):    "every pane is exact, and the kills or faults are shown to have hit work in flight",
	string(crash.Inconclusive):   "no pane is bad, but too little is shown to have hit work in flight. This is no pass",
	string(crash.NeverRecovered): "the product exited or stood still, and did not do what it should",
	string(crash.Inconsistent):   "the results end right, but a total that was never true was published on the way",
	string(crash.NotExactlyOnce): "a pane is duplicated, wrong, missing or extra",
}

var scenarioMeanings = map[string]string{
	string(crash.Random):     "SIGKILL at a random point of the commit cycle, and a restart",
	string(crash.Publishing): "SIGKILL while output is being written in an open transaction, and a restart",
	string(crash.LostDisk):   "SIGKILL while output is being written, and a restart with the state directory wiped",
	string(crash.Takeover):   "one of the instances is killed or frozen, and another must take over",
	string(crash.Committing): "SIGKILL at each request of a commit in turn. Only the embedded broker can arrange that",

	"leader":                  "the broker that leads one of the app's partitions is killed",
	"transaction-coordinator": "the broker that coordinates the transaction is killed",
	"group-coordinator":       "the broker that coordinates the group is killed",
	"too-few-replicas":        "a changelog has fewer replicas in sync than it needs",
	"rolling-restart":         "each broker is stopped and started in turn",
	"outage":                  "all brokers are killed, and start a minute later",
	"cut":                     "all connections are closed, and refused for a while",
	"black-hole":              "replies or requests vanish until past the timeouts",
	"latency":                 "the network is slow, with jitter",
	"lost-reply":              "a commit applies, and its reply is lost",
	"freeze":                  "SIGSTOP until the broker has aborted the transaction",
	"same-id":                 "a second process starts with the same instance id",
	"restoring":               "SIGKILL during a restore from the changelog",
	"full-disk":               "the state's disk fills",
	"corrupt-disk":            "the state's files get flipped bits, are cut short, or are zeroed",
	"expired-offsets":         "the group's offsets are deleted",
	"moved-offsets":           "a group offset is moved; the app must stop and say so",
	"recreated-input":         "the input topic is deleted and created again; the app must stop and say so",
	"recreated-changelog":     "a changelog is deleted and created again; the app must stop and say so",
	"recreated-shuffle":       "a shuffle topic is deleted and created again; the app must stop and say so",
	"retention":               "unread input is deleted; the app must stop and say so",
	"epoch-rollover":          "so many commits that the broker gives the producer a new id",
}

var columnMeanings = map[string]string{
	"kills":            "the kills that came before the backlog was drained, of those planned",
	"landed":           "the tries that are shown to have hit work in flight, of those made",
	"exact":            "panes written once, and right",
	"duplicated":       "panes written more than once",
	"wrong":            "panes written with another value",
	"missing":          "panes never written",
	"extra":            "output records that belong to no pane",
	"aborted":          "output records rolled back unseen. No fault: they show that a transaction was hit",
	"totals":           "the committed records of the total of all balances. One that stays 0 is published once",
	"not 0":            "those of them that say anything else",
	"null":             "those of the last that are null values, which withdraw the total",
	"furthest":         "the largest distance of a total from 0",
	"audit":            "the verdict of weir audit on the same output",
	"replays":          "restarts that had to replay a part of the changelog",
	"longest pause":    "the longest time for which the committed position stood still",
	"commits every":    "the product's commit interval",
	"recovery p50":     "the median time from a restart (in a takeover, from the kill) to the next commit",
	"max":              "the longest of those times",
	"records per life": "the median number of records committed between two kills",
	"drain":            "the time until the whole backlog is committed, with the kills",
	"crash-free":       "the same in a run with no kill",
	"cost per kill":    "drain less crash-free, for each kill. Noise can make it negative",
}

func isBank(r *crash.Report) bool { return r.Config.Workload == workload.Bank }

func methodOf(r *crash.Report) string {
	if isBank(r) {
		return bankMethod
	}
	return method
}

// inTermsOf words a meaning for the report's workload. The bank has no panes.
func inTermsOf(r *crash.Report, meaning string) string {
	if isBank(r) {
		return strings.ReplaceAll(meaning, "pane", "result")
	}
	return meaning
}

// terms is a part of the legend.
type terms struct {
	Title string
	Terms []fact
}

func (t *terms) explain(name, meaning string) {
	if meaning != "" && !slices.Contains(t.Terms, fact{name, meaning}) {
		t.Terms = append(t.Terms, fact{name, meaning})
	}
}

// legend explains the words that this report uses, and no others.
func legend(r *crash.Report) []terms {
	verdicts := terms{Title: "Verdicts"}
	scenarios := terms{Title: "Scenarios"}
	figures := terms{Title: "Figures"}
	if slices.ContainsFunc(r.Backlogs, func(b crash.Backlog) bool { return b.FloorSeconds > 0 }) {
		figures.explain("the floor", floorMeaning)
	}
	for _, s := range sections(r) {
		for _, t := range s.Tables {
			for _, row := range t.Rows {
				verdicts.explain(string(row.Verdict), inTermsOf(r, verdictMeanings[string(row.Verdict)]))
				scenarios.explain(row.Scenario, scenarioMeanings[row.Scenario])
			}
			for _, head := range t.Head {
				figures.explain(head, inTermsOf(r, columnMeanings[head]))
			}
		}
	}
	if len(figures.Terms) > 0 {
		figures.explain(none, "there is no such figure")
	}
	return slices.DeleteFunc([]terms{verdicts, scenarios, figures}, func(t terms) bool { return len(t.Terms) == 0 })
}
