package cli

import (
	"github.com/spf13/cobra"

	"weir/bench/demo"
	"weir/internal/progress"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch an app survive a SIGKILL with exact results",
		Long: `Start the embedded broker, run an example app, SIGKILL it while it publishes, restart it,
and compare the committed output with a batch recomputation.`,
		Example: "  weir demo",
		Args:    noArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		story := progress.Reporter{Out: cmd.OutOrStdout()}
		if *asJSON {
			story.Out = cmd.ErrOrStderr()
		}
		r, err := demo.Run(cmd.Context(), story)
		if err != nil {
			return failed(err)
		}
		return printVerdict(cmd, r, *asJSON, r.ExactlyOnce)
	}
	return cmd
}
