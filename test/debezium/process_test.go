//go:build unix

package debezium

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

const patience = 3 * time.Minute

// The servers' ports, by their distance from the broker's.
const (
	postgresPort     = 2
	connectPort      = 3
	sinkPostgresPort = 4
	sinkConnectPort  = 5
)

func brokers() string { return os.Getenv("WEIR_TEST_BROKERS") }

// freePort fails if a server is there already, which the test would take for its own.
func freePort(t *testing.T, distance int) string {
	_, text, err := net.SplitHostPort(brokers())
	must(t, err)
	first, err := strconv.Atoi(text)
	must(t, err)
	port := strconv.Itoa(first + distance)
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		t.Fatalf("%v; choose other ports with KAFKA_PORT", err)
	}
	must(t, listener.Close())
	return port
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func writeFile(t *testing.T, name, text string) (path string) {
	path = filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// process is a program that runs beside the test.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}
}

// start ends the program with the test, by this signal. If the test has failed, it shows the end of the output.
func start(t *testing.T, cmd *exec.Cmd, ending os.Signal) *process {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	must(t, cmd.Start())
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // a signal ends it
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.stop(ending)
		printed, err := os.ReadFile(log.Name())
		if t.Failed() && err == nil && len(printed) > 0 {
			t.Logf("%s printed:\n%s", filepath.Base(cmd.Path), printed[max(len(printed)-3000, 0):])
		}
	})
	return p
}

func (p *process) stop(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have exited
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Errorf("%s did not stop, and is killed: %v", p.cmd.Path, p.cmd.Process.Kill())
	}
}

func (p *process) requireRunning() {
	p.t.Helper()
	select {
	case <-p.exited:
		p.t.Fatalf("%s has ended: %s", p.cmd.Path, p.cmd.ProcessState)
	default:
	}
}
