package test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/bench/process"
	"weir/internal/audit"
)

const settlementPartitions = 6

func TestSettlementThroughSIGKILLsALostDiskAndScaling(t *testing.T) {
	w := newWorld(t)
	example, err := os.ReadFile("../configs/settlement.yaml")
	w.must(err)
	template := edited(
		string(example),
		"name: settlement",
		"name: @app",
		"\n  payments:\n",
		"\n  payments:\n    topic: @payments\n",
		"topic: fee-plans",
		"topic: @fees",
		"to: settlements",
		"to: @out",
	)
	a := w.setUp(template, settlementPartitions)
	c := newChildren(w, template)
	stopFeeding := feedPayments(w)
	works := func() {
		from := w.ranges(w.prefix + "out").Size()
		w.eventually("more results are written", func() bool {
			return w.ranges(w.prefix+"out").Size() > from+2*merchants
		})
	}

	c.start("a")
	works()
	c.start("b")
	c.start("c")
	c.awaitDealt()
	for i, victim := range []string{"b", "a", "c", "a"} {
		works()
		publishesWithin(w, 500*time.Millisecond, a.ShuffleTopic("priced.join"), settlementPartitions, 0)
		c.kill(victim)
		if i == 2 {
			w.must(os.RemoveAll(filepath.Join(c.dir, victim)))
		}
		c.start(victim)
		c.awaitDealt()
	}
	works()
	c.stop("b")
	c.kill("c")
	// This spares the test the session timeout.
	_, err = w.Cluster.Admin.LeaveGroup(w.ctx, kadm.LeaveGroup(a.Name).InstanceIDs("b", "c"))
	w.must(err)
	c.awaitDealt()
	works()
	payments := stopFeeding()
	c.stop("a")
	c.start("a", "--drain", "--flush")
	c.awaitExit("a")

	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	r, err := w.Audit(ctx, a, audit.Options{})
	w.must(err)
	var text strings.Builder
	r.WriteText(&text)
	if days := r.Topics[w.prefix+"out"]; r.Verdict != audit.Exact || r.Unchecked > 0 ||
		days.Exact <= 2*days.Undetermined {
		t.Fatal(text.String())
	}
	t.Logf(
		"%d payments, %d results exact, %d undetermined, %d records aborted\n%s",
		payments,
		r.Exact,
		r.Undetermined,
		r.Aborted,
		&text,
	)
}

const merchants = 40

// feedPayments writes until stop is called. Some payments repeat, come days late or have no
// fee plan, and plans change as it goes.
func feedPayments(w *world) (stop func() (payments int)) {
	const perTick = 20
	random := rand.New(rand.NewPCG(1, 2))
	now := time.Date(2020, 3, 20, 0, 0, 0, 0, time.UTC)
	plan := func(merchant int, from time.Time) *kgo.Record {
		return w.record(
			"fees",
			merchant%settlementPartitions,
			`{"merchant_id":"m%d","rate":0.0%d,"valid_from":%q}`,
			merchant,
			11+random.IntN(29),
			from.Format(time.RFC3339),
		)
	}
	var records []*kgo.Record
	for merchant := range merchants {
		records = append(records, plan(merchant, now.AddDate(-1, 0, 0)))
	}
	w.produce(records...)

	payments := 0
	tick := func() (records []*kgo.Record) {
		now = now.Add(time.Hour)
		for range perTick {
			at, status := now.Add(-time.Duration(random.IntN(240))*time.Second), "captured"
			payments++
			if payments%50 == 0 {
				at = at.AddDate(0, 0, -1-random.IntN(5))
			} else if payments%11 == 0 {
				status = "refused"
			}
			payment := w.record(
				"payments",
				payments%settlementPartitions,
				`{"payment_id":"p%d","merchant_id":"m%d","amount":%d.%02d,"status":%q,"psp_time":%q}`,
				payments,
				random.IntN(merchants+1),
				random.IntN(500),
				random.IntN(100),
				status,
				at.Format(time.RFC3339),
			)
			records = append(records, payment)
			if payments%17 == 0 {
				records = append(
					records,
					&kgo.Record{Topic: payment.Topic, Partition: payment.Partition, Value: payment.Value},
				)
			}
		}
		if now.Hour() == 0 {
			records = append(records, plan(random.IntN(merchants), now.AddDate(0, 0, 5)))
		}
		return records
	}

	stopFeeding := w.keepFeeding(tick)
	return func() int {
		stopFeeding()
		return payments
	}
}

// keepFeeding writes what tick gives every 20 ms, until stop is called.
func (w *world) keepFeeding(tick func() []*kgo.Record) (stop func()) {
	var feeder sync.WaitGroup
	stopping := make(chan struct{})
	feeder.Go(func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(20 * time.Millisecond):
			}
			if err := w.producer.ProduceSync(context.WithoutCancel(w.ctx), tick()...).FirstErr(); err != nil {
				w.Error(err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopping)
		feeder.Wait()
	})
	w.Cleanup(stop)
	return stop
}

// children is the processes of one app, by instance id.
type children struct {
	*world
	weir, dir string
	running   map[string]*process.Process
}

func newChildren(w *world, template string) *children {
	weir, err := buildWeir()
	w.must(err)
	c := &children{world: w, weir: weir, dir: w.TempDir(), running: map[string]*process.Process{}}
	w.must(os.WriteFile(filepath.Join(c.dir, "app.yaml"), w.text(template), 0o600))
	return c
}

func (c *children) start(id string, flags ...string) {
	p, err := process.Start(append([]string{
		c.weir, "run", filepath.Join(c.dir, "app.yaml"), "--brokers", strings.Join(c.Cluster.Brokers, ","),
		"--state-dir", filepath.Join(c.dir, id), "--instance", id, "--http", "off",
	}, flags...))
	c.must(err)
	c.Cleanup(func() {
		p.Kill()
		if c.Failed() {
			c.Logf("the log of instance %s:\n%s", id, p.LastLines())
		}
	})
	c.running[id] = p
}

// awaitDealt waits until each runs in a group of just those that are running.
func (c *children) awaitDealt() {
	c.Helper()
	for id, p := range c.running {
		c.eventually(id+" has its tasks", func() bool {
			log := p.Output()
			return strings.Contains(
				log[max(strings.LastIndex(log, "msg=running"), 0):],
				fmt.Sprint("instances=", len(c.running)),
			)
		})
	}
}

func (c *children) kill(id string) {
	c.Helper()
	if !c.running[id].Running() {
		c.Fatal(id + " ended by itself")
	}
	c.running[id].Kill()
	delete(c.running, id)
}

func (c *children) stop(id string) {
	c.Helper()
	c.running[id].Signal(syscall.SIGTERM)
	c.awaitExit(id)
}

func (c *children) awaitExit(id string) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	c.must(c.running[id].Wait(ctx))
	delete(c.running, id)
}
