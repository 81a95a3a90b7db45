package process

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// peakMemory reads the kernel's high-water mark. The one in the exit status will not do:
// it starts from the parent's, which may hold a whole broker.
func peakMemory(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib) // stays 0 for a process that has ended
	return kib << 10
}

func finalPeak(_ *os.ProcessState, sampled int64) int64 { return sampled }
