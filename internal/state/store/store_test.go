package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"weir/changelog"
	"weir/eos"
)

func open(t testing.TB, dir string) *Store {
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
		u.Put = append(
			u.Put,
			changelog.Stored{
				ID:     changelog.BlockID{Sequence: n},
				Label:  fmt.Append(nil, n),
				Record: fmt.Append(nil, "block ", n),
			},
		)
	}
	return u
}

func TestTasksKeepTheirOwnBlocksInOrder(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	first := eos.Partition{Topic: "c"}
	second := eos.Partition{Topic: "c", Index: 1}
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
	if block, unread := before.Block(
		changelog.BlockID{Sequence: 1},
	); string(block) != "block 1" || describe(before) != "5 head [1]" ||
		err != nil {
		t.Errorf("%s, %s, %v, %v", describe(before), block, unread, err)
	}
	_ = s.Close()
	if _, err := before.Block(changelog.BlockID{Sequence: 1}); !errors.Is(err, eos.ErrNoStore) {
		t.Errorf("after the store has closed: %v", err)
	}
}

// fullDisk refuses writes to some files while it is full.
type fullDisk struct {
	vfs.FS
	files string
	full  *atomic.Bool
}

type fullFile struct {
	vfs.File
	full *atomic.Bool
}

func (d fullDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.Create(name, category)
	if err == nil && strings.Contains(d.PathBase(name), d.files) {
		f = fullFile{f, d.full}
	}
	return f, err
}

func (f fullFile) Write(p []byte) (int, error) {
	if f.full.Load() {
		time.Sleep(100 * time.Millisecond) // until the writer waits for it
		return 0, syscall.ENOSPC
	}
	return f.File.Write(p)
}

func TestAFullDiskEndsOnlyTheStore(t *testing.T) {
	for _, c := range []struct {
		files  string
		atOpen bool
	}{{".blob", false}, {".sst", false}, {"MANIFEST", false}, {"", true}} {
		disk := fullDisk{FS: vfs.Default, files: c.files, full: &atomic.Bool{}}
		disk.full.Store(c.atOpen)
		s, err := openOn(disk, filepath.Join(t.TempDir(), "store"), memTableBytes, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		disk.full.Store(true)
		for i := uint64(0); i < 3*memTableBytes>>18 && err == nil; i++ {
			u := update(1, i)
			u.Put[0].Record = make([]byte, 1<<18)
			err = s.Apply(eos.Partition{Topic: "c"}, u)
		}
		if closing := s.Close(); !errors.Is(err, eos.ErrNoStore) || closing != nil {
			t.Errorf("%+v: a write gave %v, and closing %v", c, err, closing)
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

func TestPagesKeepOnlyWhatIsNamed(t *testing.T) {
	pages := Pages(t.TempDir())
	long := strings.Repeat("x.", 120)
	for _, name := range []string{"a.c-1", "a.c-10", long} {
		f, err := pages.Open(name, false)
		if err != nil || errors.Join(f.Close(), pages.SetImage(name, []byte("image"))) != nil {
			t.Fatal(name, err)
		}
	}
	err := pages.Keep([]string{"a.c-1", long})
	if left, _ := os.ReadDir(string(pages)); len(left) != 4 || pages.Image("a.c-10") != nil || err != nil {
		t.Errorf("%v are left, %v", left, err)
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
		ids = append(ids, id)
		if len(ids) == 1 {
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
