package crash

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"weir/bench/process"
	"weir/bench/product"
	"weir/bench/rig"
	"weir/eos"
	"weir/internal/kafka"
)

// first is the id of the instance that every run has.
const first = "a"

// instanceIDs names the instances of a product in a scenario: a, b, and so on.
func instanceIDs(p *product.Product, scenario Scenario) (ids []string) {
	count := max(p.Instances, 1)
	if scenario == Takeover {
		count = max(count, 2)
	}
	for i := range count {
		ids = append(ids, string(rune('a'+i)))
	}
	return ids
}

// fleet is the instances of one product on one job.
type fleet struct {
	*rig.Job
	product   *product.Product
	ids       []string
	instances map[string]*process.Process
	logged    map[*process.Process]int // how much of its output has been looked at
}

func (f *fleet) stateDir(instance string) string { return filepath.Join(f.Dir, "state-"+instance) }

func (f *fleet) variables(instance string) product.Variables {
	return product.Variables{
		"BENCH_BROKERS":    f.Rig.Brokers(),
		"BENCH_INPUT":      f.Topic,
		"BENCH_OUTPUT":     f.Output,
		"BENCH_TOTALS":     f.Totals,
		"BENCH_WEIR":       f.Rig.Weir,
		"BENCH_GROUP":      f.Name,
		"BENCH_PARTITIONS": strconv.Itoa(f.Partitions),
		"BENCH_INSTANCE":   instance,
		"BENCH_APP_FILE":   f.AppFile,
		"BENCH_STATE_DIR":  f.stateDir(instance),
		"BENCH_SHARED_DIR": filepath.Join(f.Dir, "shared"),
		"BENCH_CACHE":      f.product.Cache(),
	}
}

func (f *fleet) start(instance string) error {
	v := f.variables(instance)
	if err := errors.Join(
		os.MkdirAll(v["BENCH_STATE_DIR"], 0o750),
		os.MkdirAll(v["BENCH_SHARED_DIR"], 0o750),
	); err != nil {
		return err
	}
	p, err := process.StartIn(f.product.Dir, v.Expand(f.product.Start...), f.product.Environment(v))
	if err != nil {
		return stallError{err}
	}
	f.instances[instance] = p
	return nil
}

func (f *fleet) startEach(instances []string) error {
	for _, instance := range instances {
		if err := f.start(instance); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) killAll() {
	// All get the signal before any is waited for, so that they die together.
	for _, p := range f.instances {
		p.Signal(syscall.SIGKILL)
	}
	for _, p := range f.instances {
		p.Kill()
	}
}

// replayed reports whether an instance has logged a replay since it was last asked.
func (f *fleet) replayed() (found bool) {
	for _, p := range f.instances {
		log := p.Output()
		found = found || f.product.Replayed != nil && f.product.Replayed.MatchString(log[min(f.logged[p], len(log)):])
		f.logged[p] = len(log)
	}
	return found
}

func (f *fleet) group() string { return f.variables(first).Expand(f.product.Group)[0] }

// position is how many records of each partition are committed. From a command it has one element.
type position []int64

func (p position) total() (sum int64) {
	for _, n := range p {
		sum += n
	}
	return sum
}

func (f *fleet) position(ctx context.Context) (position, error) {
	if command := f.product.PositionCommand; command != nil {
		v := f.variables(first)
		printed, err := process.Run(ctx, f.product.Dir, v.Expand(command...), f.product.Environment(v))
		if err != nil {
			return nil, stallError{err}
		}
		n, err := strconv.ParseInt(strings.TrimSpace(printed), 10, 64)
		if err != nil {
			return nil, stallError{fmt.Errorf("its position command printed %.100q, not a number", printed)}
		}
		return position{n}, nil
	}
	partitions := eos.PartitionsOf(f.Topic, f.Partitions)
	offsets, err := f.Rig.Cluster.GroupOffsets(ctx, f.group(), partitions, false)
	at := make(position, len(partitions))
	for p, offset := range offsets {
		at[p.Index] = offset.At
	}
	return at, err
}

// leftOpen reports whether an instance that is dead has a transaction open, under the id that Weir would use.
// A broker that cannot tell shows no hit, so an error is only a no.
func (f *fleet) leftOpen(ctx context.Context, instance string) bool {
	id := kafka.TransactionalID(f.group(), instance)
	described, err := f.Rig.Cluster.Admin.DescribeTransactions(ctx, id)
	return err == nil && described[id].State == "Ongoing"
}

// owners returns the input partitions of each instance, once all are in a stable group.
func (f *fleet) owners(ctx context.Context) (map[string][]int32, error) {
	groups, err := f.Rig.Cluster.Admin.DescribeGroups(ctx, f.group())
	group := groups[f.group()]
	if err != nil || group.State != "Stable" || len(group.Members) < len(f.ids) {
		return nil, err
	}
	owners := map[string][]int32{}
	for _, m := range group.Members {
		assigned, ok := m.Assigned.AsConsumer()
		if !ok || m.InstanceID == nil {
			continue
		}
		// Some clients add a thread's number to the instance id.
		instance, _, _ := strings.Cut(strings.TrimPrefix(*m.InstanceID, f.Name+"-"), "-")
		for _, t := range assigned.Topics {
			if t.Topic == f.Topic {
				owners[instance] = append(owners[instance], t.Partitions...)
			}
		}
	}
	return owners, nil
}
