package store

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/changelog"
	"weir/eos"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func update(offset int64, sequences ...uint64) changelog.Update {
	u := changelog.Update{Head: changelog.Head{Offset: offset, Record: []byte("head")}}
	for _, n := range sequences {
		u.Put = append(u.Put, changelog.Stored{ID: changelog.BlockID{Sequence: n}, Record: fmt.Append(nil, n)})
	}
	return u
}

func TestTasksKeepTheirOwnBlocksInOrder(t *testing.T) {
	dir := t.TempDir()
	s, first, second := open(t, dir), eos.Partition{Topic: "c"}, eos.Partition{Topic: "c", Index: 1}
	later := update(9, 300)
	later.Delete = []changelog.BlockID{{Sequence: 1}}
	for _, err := range []error{s.Apply(first, update(5, 1, 2)), s.Apply(second, update(1, 7)), s.Apply(first, later), s.Replace(second, update(3, 8)), s.Close()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	s = open(t, dir)
	defer s.Close()
	for task, want := range map[eos.Partition]string{first: "9 head [2 300]", second: "3 head [8]", {Topic: "cc"}: "0  []"} {
		offset, commit, blocks, err := s.Load(task)
		if got := fmt.Sprintf("%d %s %s", offset, commit, blocks); got != want || err != nil {
			t.Errorf("%s has %s, %v; want %s", task, got, err, want)
		}
	}
}

func TestAFailedDiskBlocksNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	s, task := open(t, dir), eos.Partition{Topic: "c"}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	for i := range uint64(5 * memTableBytes >> 20) {
		u := update(1, i)
		u.Put[0].Record = make([]byte, 1<<20)
		if err := s.Apply(task, u); err != nil {
			t.Fatal(err)
		}
	}
	if _, commit, _, _ := s.Load(task); commit != nil {
		t.Error("a store that missed updates still offers a head")
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}

func TestADirectoryHasOneUserAndOneInstanceID(t *testing.T) {
	path := t.TempDir()
	var ids []string
	for range 2 {
		dir, err := Lock(path)
		if err != nil {
			t.Fatal(err)
		}
		id, _ := dir.Instance()
		if ids = append(ids, id); len(ids) == 1 {
			if _, err := Lock(path); err == nil || !strings.Contains(err.Error(), "locked by another running Weir") {
				t.Errorf("a second lock gave %v", err)
			}
		}
		dir.Unlock()
	}
	if ids[0] == "" || ids[0] != ids[1] {
		t.Errorf("the ids are %q", ids)
	}
}
