package store

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"weir/eos"
)

func TestAfterOneDamagedBlockOnlyRewrittenTasksAreRead(t *testing.T) {
	dir, first, second := t.TempDir(), eos.Partition{Topic: "log"}, eos.Partition{Topic: "log", Index: 1}
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(s.Apply(first, update(1, 1)), s.Apply(second, update(1, 1)), s.Close()); err != nil {
		t.Fatal(err)
	}
	tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
	for _, table := range tables {
		data, err := os.ReadFile(table)
		data[8] ^= 1
		if err := errors.Join(err, os.WriteFile(table, data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}

	s = open(t, dir)
	defer s.Close()
	load := func(task eos.Partition) error {
		_, _, _, err := snapshotOf(t, s, task).Load()
		return err
	}
	if err := load(first); err == nil || errors.Is(err, errSuspect) {
		t.Fatalf("the damage gave %v", err)
	}
	if err := load(second); !errors.Is(err, errSuspect) {
		t.Errorf("the next task gave %v", err)
	}
	if err := errors.Join(s.Wipe(second), s.Apply(second, update(2, 2))); err != nil {
		t.Fatal(err)
	}
	if err := load(second); errors.Is(err, errSuspect) {
		t.Errorf("a rewritten task gave %v", err)
	}
}
