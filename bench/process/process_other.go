//go:build !linux

package process

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func peakMemory(int) int64 { return 0 }

func finalPeak(state *os.ProcessState, _ int64) int64 {
	return state.SysUsage().(*syscall.Rusage).Maxrss // bytes, on macOS
}
