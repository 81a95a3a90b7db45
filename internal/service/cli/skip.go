package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/eos"
	"weir/internal/kafka"
)

func skipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "skip APP",
		Short: "Go on past input that is gone or unwanted, and keep the state",
		Long: `Take a stopped app past input that it cannot read: records that retention has deleted, a topic that
was created again, or what lies before a group offset that was moved by hand. With --to, also pass
over the records before an offset or a time. The state stays, and the results lack those records.
The gap is recorded, for weir status and weir audit.

It shows what is lost, and asks first. If it is interrupted, run it again.`,
		Example: "  weir skip app.yaml --brokers localhost:9092\n" +
			"  weir skip app.yaml --to 2026-03-02T10:00:00Z --yes\n" +
			"  weir skip app.yaml --to 1500 --topic orders --partition 3",
		Args: oneApp,
	}
	flags := newAmendFlags(cmd)
	cmd.Flags().String("to", "", "go on at this `offset`, at this time by Kafka's timestamps, or at latest")
	cmd.Flags().String("topic", "", "apply --to in this `topic` alone; by default in those of all sources")
	cmd.Flags().Int32("partition", 0, "apply --to in this `partition` alone")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		target, err := skipTarget(cmd, a)
		if err != nil {
			return err
		}
		cluster, err := kafka.Connect(cmd.Context(), flags.brokers.or(a))
		if err != nil {
			return failed(err)
		}
		defer cluster.Close()
		skips, err := cluster.PlanSkip(cmd.Context(), a, target)
		if err != nil {
			return failed(err)
		}
		if len(skips) == 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "The app %s has nothing to skip: it can go on where it stands.\n", a.Name)
			return nil
		}
		describeSkips(cmd.OutOrStdout(), a, skips)
		if err := flags.confirm(cmd, "skipped"); err != nil {
			return err
		}
		err = flags.amend(cmd, a, func(e *eos.Engine) error { return e.Skip(cmd.Context(), skips) })
		if err != nil {
			return failed(fmt.Errorf("%w; run `weir skip` again, which shows what is left to do", err))
		}
		fmt.Fprintf(cmd.OutOrStdout(), "The app %s has skipped, and can be started.\n", a.Name)
		return nil
	}
	return cmd
}

func skipTarget(cmd *cobra.Command, a *app.App) (target kafka.SkipTarget, err error) {
	flags := cmd.Flags()
	to, _ := flags.GetString("to")
	target.Topic, _ = flags.GetString("topic")
	if flags.Changed("partition") {
		partition, _ := flags.GetInt32("partition")
		target.Partition = &partition
	}
	offset, notNumber := strconv.ParseInt(to, 10, 64)
	switch {
	case !flags.Changed("to") && (target.Topic != "" || target.Partition != nil):
		return target, errors.New("--topic and --partition say where --to applies; add --to, or leave them out")
	case !flags.Changed("to"):
	case to == "latest":
		target.Latest = true
	case notNumber == nil && offset >= 0:
		target.Offset = &offset
	default:
		target.Time, err = eventTimeFlag(cmd, "to", a)
		if err != nil || notNumber == nil {
			return target, fmt.Errorf(
				"--to: %q is no offset or time; write it like 1500, 2026-03-02T10:00:00Z or latest",
				to,
			)
		}
	}
	return target, nil
}

func describeSkips(w io.Writer, a *app.App, skips []eos.Skip) {
	fmt.Fprintf(w, "A skip of the app %s keeps its state.\n", a.Name)
	loses := false
	for _, s := range skips {
		fmt.Fprintf(w, "  %s goes on at offset %d\n", s.Input, s.To)
		if s.MovedTo != nil {
			fmt.Fprintf(w, "    the group's offset was moved to %d\n", *s.MovedTo)
		}
		for _, gap := range s.Gaps {
			fmt.Fprintf(w, "    lost: %s\n", gap)
			loses = true
		}
	}
	if loses {
		fmt.Fprintln(w, "The results will lack those records for good.")
	} else {
		fmt.Fprintln(w, "No record is lost, and none is read twice.")
	}
}
