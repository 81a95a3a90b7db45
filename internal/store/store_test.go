package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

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
		u.Put = append(u.Put, changelog.Stored{ID: changelog.BlockID{Sequence: n}, Label: fmt.Append(nil, n), Record: fmt.Append(nil, "block ", n)})
	}
	return u
}

func TestTasksKeepTheirOwnBlocksInOrder(t *testing.T) {
	dir := t.TempDir()
	s, first, second := open(t, dir), eos.Partition{Topic: "c"}, eos.Partition{Topic: "c", Index: 1}
	later := update(9, 300)
	later.Delete = []changelog.BlockID{{Sequence: 1}}
	for _, err := range []error{s.Apply(first, update(5, 1, 2)), s.Apply(second, update(1, 7)), s.Apply(first, later), s.Wipe(second), s.Apply(second, update(3, 8)), s.Close()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	s = open(t, dir)
	defer s.Close()
	for task, want := range map[eos.Partition]string{first: "9 head [2 300]", second: "3 head [8]", {Topic: "cc"}: "0  []"} {
		if got := describe(snapshotOf(t, s, task)); got != want {
			t.Errorf("%s has %s; want %s", task, got, want)
		}
	}
	if tasks, err := s.Tasks(); !slices.Equal(tasks, []eos.Partition{first, second}) {
		t.Errorf("the tasks are %v, %v", tasks, err)
	}
}

func snapshotOf(t *testing.T, s *Store, task eos.Partition) eos.Snapshot {
	t.Helper()
	taken, err := s.Snapshot(task)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(taken.Close)
	return taken
}

func describe(s eos.Snapshot) string {
	offset, commit, labels, err := s.Load()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s %s", offset, commit, labels)
}

func TestASnapshotOutlastsAWipe(t *testing.T) {
	s, task := open(t, t.TempDir()), eos.Partition{Topic: "c"}
	err := s.Apply(task, update(5, 1))
	before := snapshotOf(t, s, task)
	err = errors.Join(err, s.Wipe(task), s.db.Flush())
	if block, unread := before.Block(changelog.BlockID{Sequence: 1}); string(block) != "block 1" || describe(before) != "5 head [1]" || err != nil {
		t.Errorf("%s, %s, %v, %v", describe(before), block, unread, err)
	}
	_ = s.Close()
	if _, err := before.Block(changelog.BlockID{Sequence: 1}); !errors.Is(err, eos.ErrNoStore) {
		t.Errorf("after the store has closed: %v", err)
	}
}

func TestALaterFormatIsNamedAndDropped(t *testing.T) {
	dir, later := t.TempDir(), append([]byte{version + 1}, key(eos.Partition{Topic: "c"}, headTag)[1:]...)
	s := open(t, dir)
	if err := errors.Join(s.db.Set(later, []byte("\x02head"), pebble.NoSync), s.Close()); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	s, err := Open(dir, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, _, err := s.db.Get(later); !errors.Is(err, pebble.ErrNotFound) || !strings.Contains(log.String(), "format=2") {
		t.Errorf("%v; the log has %q", err, log.String())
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
		if err := s.Apply(task, u); err != nil && !errors.Is(err, eos.ErrNoStore) {
			t.Fatal(err)
		}
	}
	if _, err := s.Snapshot(task); !errors.Is(err, eos.ErrNoStore) {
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
