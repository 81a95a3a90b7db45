//go:build unix

package debezium

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// database is a PostgreSQL server of the test's own.
type database struct {
	t    *testing.T
	port string
}

func startDatabase(t *testing.T, portDistance int) database {
	// The server's user may not be able to reach t.TempDir.
	dir, err := os.MkdirTemp("", "weir-postgres-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	owner := serverUser(t)
	if owner != nil {
		must(t, os.Chown(dir, int(owner.Uid), int(owner.Gid)))
	}
	asOwner := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir = dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	printed, err := asOwner(
		"initdb",
		"-D",
		dir,
		"-U",
		"postgres",
		"-A",
		"trust",
		"-E",
		"UTF8",
		"--no-locale",
		"--no-sync",
	).
		CombinedOutput()
	if err != nil {
		t.Fatalf("initdb, of Debian's package postgresql: %v\n%s", err, printed)
	}
	db := database{t: t, port: freePort(t, portDistance)}
	server := start(t, asOwner("postgres", "-D", dir, "-h", "127.0.0.1", "-p", db.port, "-k", "",
		"-c", "wal_level=logical", "-c", "fsync=off"), syscall.SIGQUIT)
	eventually(t, "PostgreSQL has started", func() bool {
		server.requireRunning()
		return db.psql("select 1").Run() == nil
	})
	return db
}

// serverUser returns nil unless the test runs as root, whom PostgreSQL refuses.
func serverUser(t *testing.T) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	postgres, err := user.Lookup("postgres")
	must(t, err)
	uid, err := strconv.ParseUint(postgres.Uid, 10, 32)
	must(t, err)
	gid, err := strconv.ParseUint(postgres.Gid, 10, 32)
	must(t, err)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func (db database) psql(script string) *exec.Cmd {
	cmd := exec.CommandContext(db.t.Context(), "psql", "-XqAt", "-v", "ON_ERROR_STOP=1",
		"host=127.0.0.1 user=postgres client_encoding=UTF8 port="+db.port)
	cmd.Stdin = strings.NewReader(script)
	return cmd
}

// run returns the rows of the script's queries, one on each line.
func (db database) run(script string) string {
	db.t.Helper()
	var complaint strings.Builder
	cmd := db.psql(script)
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		db.t.Fatalf("psql: %v\n%s", err, &complaint)
	}
	return string(printed)
}
