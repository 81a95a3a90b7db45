package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"runtime/pprof"
	"time"

	"github.com/spf13/cobra"

	"weir/internal/service"
	"weir/internal/service/status"
	"weir/internal/state/store"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run APP...",
		Short: "Run one instance of an app, or of each of several",
		Long: `Run one instance of an app, until SIGTERM or Ctrl-C. Instances with the same app
share its partitions. Each needs a state directory of its own.

Several app files, or a folder of them, run in one process with one console. Test files are
passed over. Each app keeps its state in a folder of its name under --state-dir. One that stops
leaves the others running, and the exit code is then 1.`,
		Example: `  weir run app.yaml --brokers localhost:9092 --state-dir /var/lib/weir
  weir run app.yaml --drain --flush
  weir run apps/ --brokers localhost:9092`,
		Args: takes(1, math.MaxInt, "one or more app files, or a folder of them"),
	}
	var o service.Options
	brokers := brokersFlag(cmd, overrideBrokers)
	flags := cmd.Flags()
	flags.StringVar(
		&o.StateDir,
		"state-dir",
		"",
		"the `directory` for the local copy of the state (default .weir/NAME, or .weir/NAME-INSTANCE)",
	)
	flags.StringVar(
		&o.Instance,
		"instance",
		"",
		"this instance's `id`, the same at every restart (default: one kept in the state directory)",
	)
	flags.StringVar(&o.HTTP, "http", defaultHTTP(), "the `address` of the metrics, health checks and API, or off")
	tokenFile := flags.String(
		"http-token-file",
		"",
		"the `file` with the token that guards record data (default: $WEIR_HTTP_TOKEN)",
	)
	flags.BoolVar(&o.Drain, "drain", false, "exit once all that the input holds now is processed and committed")
	flags.BoolVar(&o.Flush, "flush", false, "with --drain, then close every window; afterwards the app needs a reset")
	flags.BoolVar(
		&o.Revert,
		"revert",
		false,
		"run an earlier version of the app file although that loses or repeats results",
	)
	flags.DurationVar(
		&o.SessionTimeout,
		"session-timeout",
		service.DefaultSessionTimeout,
		"how long a silent instance keeps its tasks",
	)
	transactionTimeout := flags.Duration(
		"transaction-timeout",
		0,
		"how long a transaction may stay open (default 10s and two commit intervals)",
	)
	verbose := flags.BoolP("verbose", "v", false, "log every commit")
	cpuProfile := flags.String("cpu-profile", "", "a `file` for a profile of the whole run, which go tool pprof reads")
	format := textLog
	flags.Var(&format, "log-format", "how the log on standard error is written")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := checkRunFlags(&o); err != nil {
			return err
		}
		o.HTTPToken, err = httpToken(*tokenFile)
		if err != nil {
			return err
		}
		level := slog.LevelInfo
		if *verbose {
			level = slog.LevelDebug
		}
		o.Logger = format.logger(cmd.ErrOrStderr(), level)
		if format == jsonLog {
			cmd.SetErr(warningLog{o.Logger})
		}
		paths, several := args, namesSeveral(args)
		if several {
			paths, err = appFiles(args)
			if err != nil {
				return err
			}
		}
		apps, err := loadApps(cmd, paths)
		if err != nil {
			return err
		}
		instances := make([]service.Options, len(apps))
		for i, a := range apps {
			if flags.Changed("transaction-timeout") {
				err = a.SetTransactionTimeout(*transactionTimeout)
			}
			if err != nil && several {
				return fmt.Errorf("%s: --transaction-timeout %w", paths[i], err)
			} else if err != nil {
				return fmt.Errorf("--transaction-timeout %w", err)
			}
			instances[i] = o
			instances[i].App = a
			instances[i].Kafka = brokers.or(a)
			instances[i].StateDir = stateDir(o, a.Name, several)
		}
		if *cpuProfile != "" {
			stop, err := startProfile(*cpuProfile)
			if err != nil {
				return err
			}
			defer stop()
		}
		if several {
			return runSeveral(cmd, o, instances, format)
		}
		counts, err := service.Run(cmd.Context(), instances[0])
		if format == jsonLog {
			return logEnd(o.Logger, counts, err)
		}
		if counts != nil {
			status.WriteCounts(cmd.ErrOrStderr(), apps[0], counts)
		}
		return failed(err)
	}
	return cmd
}

// stateDir has the same default for an app alone and among several, so that it can move between them.
func stateDir(flags service.Options, name string, several bool) string {
	switch {
	case flags.StateDir != "" && several:
		return filepath.Join(flags.StateDir, name)
	case flags.StateDir != "":
		return flags.StateDir
	case flags.Instance != "":
		return filepath.Join(".weir", name+"-"+flags.Instance)
	}
	return filepath.Join(".weir", name)
}

func startProfile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --cpu-profile", err)
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close()
	}, pprof.StartCPUProfile(file)
}

func checkRunFlags(o *service.Options) error {
	if o.HTTP == "off" {
		o.HTTP = ""
	} else if _, _, err := net.SplitHostPort(o.HTTP); err != nil {
		return fmt.Errorf("--http cannot be %q; write host:port, or off", o.HTTP)
	}
	switch {
	case o.Flush && !o.Drain:
		return errors.New("--flush needs --drain, which says where the input ends")
	case o.SessionTimeout < time.Second || o.SessionTimeout > 24*time.Hour:
		return errors.New("--session-timeout must be from 1s to 24h")
	case o.Instance != "":
		return store.CheckInstance(o.Instance)
	}
	return nil
}
