package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/eos"
	"weir/internal/kafka"
	"weir/internal/service/replay"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay APP",
		Short: "Run a stream's dead and late records again, as they were or fixed",
		Long: `Run the records that a stream of a stopped app has set aside through that stream alone, or those
that a source has refused through all its streams. Each counts once, however often this is run.
A record takes its partition's current stamp, so it counts only in a window that is open or
correctable. One that is refused again is reported, and can be replayed later.

--input takes records of the dead or late topic as JSON lines, with their row or raw edited.
Only those are then replayed. It also takes bare rows, one for each record that waits.

It shows what it will do, and asks first. If it is interrupted, run it again.`,
		Example: "  weir replay app.yaml --stream sums --brokers localhost:9092\n" +
			"  weir replay app.yaml --source events --input fixed.jsonl --yes",
		Args: oneApp,
	}
	flags := newAmendFlags(cmd)
	flags.journal = true
	stream := cmd.Flags().String("stream", "", "replay the dead and late records of the stream of this `name`")
	source := cmd.Flags().String("source", "", "replay the dead records of the source of this `name`")
	input := cmd.Flags().String("input", "", "a `file` of fixed records, or - for the standard input")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		selection, err := selectReplay(a, *stream, *source)
		if err != nil {
			return err
		}
		var fixes *replay.Fixes
		if cmd.Flags().Changed("input") {
			fixes, err = readFixes(cmd, *input)
			if err != nil {
				return fmt.Errorf("--input %s: %w", *input, err)
			}
		}
		cluster, err := kafka.Connect(cmd.Context(), flags.brokers.or(a))
		if err != nil {
			return failed(err)
		}
		defer cluster.Close()
		plan, err := replay.NewPlan(cmd.Context(), cluster, selection, fixes)
		if err != nil {
			return failed(err)
		}
		plan.WriteText(cmd.OutOrStdout())
		if plan.Waiting.Total == 0 {
			return nil
		}
		if err := flags.confirm(cmd, "replayed"); err != nil {
			return err
		}
		var result *replay.Result
		err = flags.amend(cmd, a, func(e *eos.Engine) (err error) {
			result, err = plan.Run(cmd.Context(), e)
			return err
		})
		if err != nil {
			return failed(fmt.Errorf("%w; then run `weir replay` again, which repeats no record", err))
		}
		result.WriteText(cmd.OutOrStdout())
		return nil
	}
	return cmd
}

func selectReplay(a *app.App, stream, source string) (replay.Selection, error) {
	switch {
	case (stream == "") == (source == ""):
		return replay.Selection{}, errors.New("say whose records to replay with either --stream or --source")
	case source != "":
		return replay.OfSource(a, source)
	}
	return replay.OfStream(a, stream)
}

func readFixes(cmd *cobra.Command, path string) (*replay.Fixes, error) {
	if path == "-" {
		return replay.ReadFixes(cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return replay.ReadFixes(file)
}
