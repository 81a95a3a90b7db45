package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"weir/internal/kafka"
	"weir/internal/service/starter"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init --topic TOPIC [FILE]",
		Short: "Write a first app and its test from a sample of a topic",
		Long: `Sample a topic's latest records, and write an app that reads them: with their format, fields and time,
a delay that fits their disorder, and a stream that counts them. It goes in FILE, by default app.yaml,
and a test of it in app.test.yaml. No file is overwritten, and nothing is written to Kafka.`,
		Example: `  weir init --topic orders --brokers localhost:9092
  weir init --topic payments --schema-registry http://localhost:8081 payments.yaml`,
		Args: takes(0, 1, "at most one file, and the topic as --topic"),
	}
	connection := connectionFlags(cmd, "the connection")
	var request starter.Request
	cmd.Flags().StringVar(&request.Topic, "topic", "", "the `TOPIC` that the app reads")
	cmd.Flags().IntVar(&request.Records, "last", 10_000, "sample the latest `N` records")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if request.Topic == "" {
			return errors.New("there is no topic; add --topic TOPIC")
		}
		if request.Records < 1 || request.Records > kafka.MostLast {
			return fmt.Errorf("--last cannot be %d; use a number from 1 to %d", request.Records, kafka.MostLast)
		}
		request.Path = append(args, "app.yaml")[0]
		request.Brokers, request.Registry, request.Model = *connection.brokers, connection.registry, connection.appFile
		a, err := connection.load()
		if err := cmp.Or(checkTopicName(request.Topic), request.CheckPaths(), err); err != nil {
			return err
		}
		cluster, err := kafka.Connect(cmd.Context(), connection.brokers.or(a))
		if err != nil {
			return failed(err)
		}
		defer cluster.Close()
		findings, err := request.Write(cmd.Context(), cluster, a)
		if err != nil {
			return failed(err)
		}
		for _, line := range findings {
			fmt.Fprintln(cmd.OutOrStdout(), line)
		}
		const next = "Wrote %s and %s. Next:\n  weir test %[2]s\n  weir run %[1]s\n"
		fmt.Fprintf(cmd.OutOrStdout(), next, request.Path, request.TestPath())
		return nil
	}
	return cmd
}
