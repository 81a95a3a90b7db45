package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"weir/changelog"
)

// A table must equal a map through removals, new keys and restores from all its blocks.
func TestATableEqualsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	want := map[string]uint64{}
	store, table := NewStore("s"), NewTable(1)
	store.Shelve("", table)
	var log []changelog.Live
	for round := range 60_000 {
		// The number of keys swells and shrinks, so that tables grow, empty and reuse numbers.
		key := fmt.Appendf(nil, "key-%d", random.IntN(1+round%7000/10))
		switch i, choice := table.Find(key), random.IntN(1000); {
		case choice == 0:
			var delta changelog.Delta
			if store.Cut(&delta); len(delta.Dropped) > 0 {
				log = nil
			}
			for _, b := range delta.Blocks {
				log = append(log, changelog.Live{Bucket: b.Bucket, Read: func() ([]byte, error) { return b.Data, nil }})
			}
			numbers := slices.Collect(table.All())
			store, table = NewStore("s"), NewTable(1)
			store.Shelve("", table)
			if err := store.Restore(log, nil); err != nil || !slices.Equal(numbers, slices.Collect(table.All())) {
				t.Fatalf("round %d: the numbers changed, or %v", round, err)
			}
		case choice == 1:
			for i := range table.All() {
				table.Remove(i)
			}
			clear(want)
		case i >= 0 && choice < 400:
			table.Remove(i)
			delete(want, string(key))
		case i >= 0 && choice < 420:
			renamed := fmt.Sprint("renamed-", round)
			table.Rekey(i, []byte(renamed))
			want[renamed] = want[string(key)]
			delete(want, string(key))
		default:
			i, _ = table.Upsert(key)
			table.Words(i)[0]++
			table.MarkDirty(i)
			want[string(key)]++
		}
		if round%100 != 0 {
			continue
		}
		got := map[string]uint64{}
		for i := range table.All() {
			got[string(table.Key(i))] = table.Words(table.Find(table.Key(i)))[0]
		}
		if !maps.Equal(got, want) || table.Len() != len(want) {
			t.Fatalf("round %d: got %v, want %v", round, got, want)
		}
	}
}

func TestATimelineSorts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var line Timeline
	var want []int
	for range 5000 {
		if len(want) > 0 && random.IntN(5) < 2 {
			if first, got := line.First(), line.Pop(); got != want[0] || first != int64(got) {
				t.Fatalf("got %d at %d, want %d", got, first, want[0])
			}
			want = want[1:]
			continue
		}
		time := random.IntN(500)
		line.Push(int64(time), time)
		at, _ := slices.BinarySearch(want, time)
		want = slices.Insert(want, at, time)
	}
}
