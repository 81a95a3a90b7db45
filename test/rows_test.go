package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/audit"
)

const rowPartitions = 4

// feedForAnyExample writes records that have the fields of all four. Some are out of order, late or bad.
func feedForAnyExample(w *world) (stop func()) {
	const perTick, keys = 100, 40
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	now := time.Date(2020, 3, 20, 0, 0, 0, 0, time.UTC)
	id := 0
	return w.keepFeeding(func() (records []*kgo.Record) {
		for range perTick {
			id++
			now = now.Add(500 * time.Millisecond)
			at, amount := now.Add(-time.Duration(random.IntN(4))*time.Second), fmt.Sprint(random.IntN(90), ".25")
			if id%97 == 0 {
				at = at.Add(-time.Minute)
			} else if id%101 == 0 {
				amount = `"lots"`
			}
			key := random.IntN(keys)
			const record = `{"id":"%d","user":"u%d","card":"c%[2]d","order":"o%[2]d-%d","at":%q,"amount":%s,` +
				`"result":%q,"kind":%q,"ip":%q,"lat":%d,"lon":%d}`
			records = append(records, w.record(
				"in",
				key%rowPartitions,
				record,
				id,
				key,
				id/perTick,
				at.Format(time.RFC3339),
				amount,
				pick("fail", "fail", "ok"),
				pick("placed", "paid"),
				pick("a", "b", "c"),
				random.IntN(3),
				random.IntN(3),
			))
		}
		return records
	})
}

// exampleOnOwnTopics returns an example that has one source and one stream.
func (w *world) exampleOnOwnTopics(name string) string {
	example, err := os.ReadFile("../configs/" + name + ".yaml")
	w.must(err)
	configs, err := filepath.Abs("../configs")
	w.must(err)
	for _, edit := range [][2]string{
		{`(?m)^name: .*`, "name: @app"},
		{`(?m)^    topic: .*\n`, ""},
		{`(?m)^    fields: `, "    topic: @in\n$0"},
		{`(?m)^    to: .*`, "    to: @out"},
		{`(?m)^  file: `, "${0}" + configs + "/"},
	} {
		example = regexp.MustCompile(edit[0]).ReplaceAll(example, []byte(edit[1]))
	}
	return string(example)
}

func TestRowByRowExamplesThroughSIGKILLs(t *testing.T) {
	onlyOnKafka(t)
	t.Parallel()
	kills := 3
	if os.Getenv("WEIR_TEST_FULL") != "" {
		kills = 20
	}
	for _, name := range []string{"password-guessing", "impossible-travel", "card-velocity", "unpaid-orders"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			template := w.exampleOnOwnTopics(name)
			a := w.setUp(template, rowPartitions)
			c := newChildren(w, template)
			stopFeeding := feedForAnyExample(w)
			works := func() {
				const more = 100
				from := w.ranges(w.prefix + "out").Size()
				w.eventually(
					"more results are written",
					func() bool { return w.ranges(w.prefix+"out").Size() > from+more },
				)
			}

			c.start("a")
			c.start("b")
			c.awaitDealt()
			for i := range kills {
				victim := []string{"b", "a"}[i%2]
				works()
				publishesWithin(w, 500*time.Millisecond, w.prefix+"out", rowPartitions, 0)
				c.kill(victim)
				if i%3 == 1 {
					w.must(os.RemoveAll(filepath.Join(c.dir, victim)))
				}
				c.start(victim)
				c.awaitDealt()
			}
			works()
			stopFeeding()
			c.stop("a")
			c.stop("b")
			// This spares the test the session timeout.
			_, err := w.Cluster.Admin.LeaveGroup(w.ctx, kadm.LeaveGroup(a.Name).InstanceIDs("b"))
			w.must(err)
			c.start("a", "--drain", "--flush")
			c.awaitExit("a")

			r := w.auditGives(a, audit.Options{}, audit.Exact, nil)
			if results := r.Topics[w.prefix+"out"]; results.Exact == 0 || r.Unchecked+r.Undetermined > 0 {
				t.Fatalf("%+v", r.Topics)
			}
			t.Logf("%d records exact, %d aborted", r.Exact, r.Aborted)
		})
	}
}
