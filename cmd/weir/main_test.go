package main

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"weir/internal/kafka/broker"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"weir": main}) }

// TestCommands runs the scripts in testdata. Each has a broker at $BROKERS, with the empty topic events.
func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			b, err := broker.Start(0)
			if err != nil {
				return err
			}
			env.Defer(b.Close)
			env.Setenv("BROKERS", b.Addresses()[0])
			return b.CreateTopic("events", 2)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "produce": produce},
	})
}

// exits CODE COMMAND... requires an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}
