package kafka

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"weir/topology"
)

// fleet is instances that remember what they were dealt.
type fleet struct {
	stages     []int // their tasks
	claims     map[string]claim
	generation int32
}

// rebalance returns the holder of each task.
func (f *fleet) rebalance(t *testing.T) map[string]string {
	var candidates []*candidate
	for _, name := range slices.Sorted(maps.Keys(f.claims)) {
		candidates = append(candidates, &candidate{instance: name, claim: f.claims[name]})
	}
	all := 0
	var stages []*topology.Stage
	for stage, tasks := range f.stages {
		stages = append(stages, &topology.Stage{Input: fmt.Sprint(stage), Tasks: tasks})
		all += tasks
	}
	spread(candidates, stages)
	f.generation++
	holders := map[string]string{}
	for _, c := range candidates {
		held, total := map[string][]int32{}, 0
		for stage, given := range c.given {
			held[given.Topic] = given.Partitions
			total += len(given.Partitions)
			if extra := len(given.Partitions) - f.stages[stage]/len(candidates); extra < 0 || extra > 1 {
				t.Fatalf(
					"%s has %d of %d tasks, with %d instances",
					c.instance,
					len(given.Partitions),
					f.stages[stage],
					len(candidates),
				)
			}
			for _, task := range given.Partitions {
				holders[fmt.Sprint(stage, "/", task)] = c.instance
			}
		}
		if extra := total - all/len(candidates); extra < 0 || extra > 1 {
			t.Fatalf("%s has %d of all %d tasks, with %d instances", c.instance, total, all, len(candidates))
		}
		f.claims[c.instance] = claim{Generation: f.generation, Held: held, Copied: c.Copied}
	}
	if len(holders) != all {
		t.Fatalf("%d of %d tasks were dealt", len(holders), all)
	}
	return holders
}

func moved(before, after map[string]string) (count int) {
	for task, holder := range after {
		if before[task] != holder {
			count++
		}
	}
	return count
}

func TestOnlyTheTasksThatMustMoveDo(t *testing.T) {
	f := &fleet{stages: []int{12, 12}, claims: map[string]claim{"a": {}, "b": {}, "c": {}}}
	three := f.rebalance(t)
	f.claims["d"] = claim{}
	four := f.rebalance(t)
	delete(f.claims, "a")
	if up, down := moved(three, four), moved(four, f.rebalance(t)); up != 6 || down != 6 {
		t.Errorf("%d and %d of 24 tasks moved", up, down)
	}
}

func TestATaskGoesToItsCopyAndToTheLaterClaim(t *testing.T) {
	f := &fleet{stages: []int{6}, claims: map[string]claim{
		"a": {Generation: 5, Held: map[string][]int32{"0": {0, 1, 2, 3, 4, 5}}},
		"b": {Copied: map[string][]int32{"0": {5, 2, 99}}},
		"c": {Generation: 4, Held: map[string][]int32{"0": {5}}, Copied: map[string][]int32{"0": {3, 4}}},
	}}
	want := map[string]string{"0/0": "a", "0/1": "a", "0/2": "b", "0/3": "c", "0/4": "c", "0/5": "b"}
	if got := f.rebalance(t); !maps.Equal(got, want) {
		t.Error(got)
	}
}

func TestEveryAssignmentIsEvenAndStays(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := &fleet{claims: map[string]claim{"first": {}}}
		for range 1 + random.IntN(5) {
			f.stages = append(f.stages, 1+random.IntN(13))
		}
		for range 12 {
			name := fmt.Sprint(random.IntN(6))
			if _, isThere := f.claims[name]; isThere {
				delete(f.claims, name)
			} else {
				f.claims[name] = claim{Copied: map[string][]int32{"0": {random.Int32N(13), random.Int32N(13)}}}
			}
			if count := moved(f.rebalance(t), f.rebalance(t)); count > 0 {
				t.Fatalf("seed %d: %d tasks moved among the same instances", seed, count)
			}
		}
	}
}
