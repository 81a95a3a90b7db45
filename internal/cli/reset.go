package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"weir/internal/kafka"
)

func resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset APP",
		Short: "Forget an app's state and position",
		Long: `Delete a stopped app's consumer group, changelog topics and shuffle topics. Its next run
starts from the beginning of the input. Output, late and dead topics stay as they are, so
that run adds its results to them again. State directories need no cleaning.`,
		Example: "  weir reset app.yaml --brokers localhost:9092",
		Args:    oneApp,
	}
	brokers := brokersFlag(cmd, overrideBrokers)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		cluster, err := kafka.Connect(cmd.Context(), brokers.or(a))
		if err != nil {
			return failed(err)
		}
		defer cluster.Close()
		deleted, err := cluster.Reset(cmd.Context(), a)
		if err != nil {
			return failed(err)
		}
		for _, topic := range deleted {
			fmt.Fprintln(cmd.OutOrStdout(), "Deleted", topic)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "The app %s will start from the beginning of its input.\n", a.Name)
		return nil
	}
	return cmd
}
