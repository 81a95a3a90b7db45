package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"weir/internal/kafka"
	"weir/internal/status"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status APP",
		Short: "Show an app's lag, watermarks and record counts",
		Long: `Show an app's lag, watermarks and record counts, how far out of order its input is, and the
partition that holds each window open. It reads only Kafka, so the app may be stopped.`,
		Example: "  weir status app.yaml --brokers localhost:9092",
		Args:    oneApp,
	}
	brokers, asJSON := brokersFlag(cmd, overrideBrokers), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
		defer cancel()
		cluster, err := kafka.Connect(ctx, brokers.or(a))
		if err != nil {
			return failed(err)
		}
		defer cluster.Close()
		stored, err := cluster.Stored(ctx, a)
		if err != nil {
			return failed(err)
		}
		r, err := status.Read(ctx, cluster, stored)
		if err != nil {
			return failed(err)
		}
		return printReport(cmd, r, *asJSON)
	}
	return cmd
}
