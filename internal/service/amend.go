package service

import (
	"cmp"
	"context"
	"os"

	"weir/eos"
	"weir/internal/kafka"
	"weir/internal/state/store"
)

// Amend gives work an engine that is alone in a stopped app's group, for eos.Engine.Skip and its like.
// With no StateDir, it restores into a temporary one.
func Amend(ctx context.Context, o Options, needsJournal bool, work func(*eos.Engine) error) error {
	if o.StateDir == "" {
		temporary, err := os.MkdirTemp("", "weir-state-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(temporary)
		o.StateDir = temporary
	}
	dir, err := store.Lock(o.StateDir)
	if err != nil {
		return err
	}
	defer dir.Unlock()
	local, err := store.Open(dir.StorePath(), o.Logger)
	if err != nil {
		return err
	}
	defer closeStore(local, o.Logger)
	o.Kafka.Logger = o.Logger
	cluster, err := kafka.Connect(ctx, o.Kafka)
	if err != nil {
		return err
	}
	defer cluster.Close()
	plan, err := cluster.Prepare(ctx, o.App)
	if err != nil {
		return err
	}
	if needsJournal {
		if err := cluster.PrepareJournal(ctx, plan); err != nil {
			return err
		}
	}
	formats, err := openFormats(ctx, o)
	if err != nil {
		return err
	}
	memory := newMemory(o, dir.Pages())
	defer memory.Close()
	log := cluster.NewLogAlone(plan, cmp.Or(o.SessionTimeout, DefaultSessionTimeout))
	defer log.Leave()
	engine := &eos.Engine{Plan: plan, Log: log, Store: local, Memory: memory, Logger: o.Logger}
	formats.equip(engine)
	return work(engine)
}
