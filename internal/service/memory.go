package service

import (
	"cmp"
	"sync/atomic"
	"time"

	"weir/internal/service/limits"
	"weir/internal/state/paged"
)

// share says among how many apps a process's memory is divided.
type share struct {
	apps       int
	unbudgeted int // those that name no memory
}

func (o Options) share() share {
	if o.member == nil {
		return share{apps: 1, unbudgeted: 1}
	}
	return o.member.share
}

// budget is for an app that names no memory.
func (s share) budget() int64 { return limits.DefaultBudget() / int64(max(s.unbudgeted, 1)) }

func newMemory(o Options, disk paged.Disk) *paged.Pool {
	var warned atomic.Int64
	return paged.NewPool(paged.Options{
		Budget: cmp.Or(o.App.Memory, o.share().budget()), Disk: disk, Allocate: limits.Allocate,
		Warn: func(err error) {
			if minute := time.Now().Unix() / 60; warned.Swap(minute) != minute {
				o.Logger.Warn(
					"cannot write state to the local disk, so it stays in memory, over the budget; free some space in "+o.StateDir,
					"cause",
					err,
				)
			}
		},
	})
}
