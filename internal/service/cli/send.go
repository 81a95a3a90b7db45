package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"weir/internal/kafka"
	"weir/internal/service/testfile"
	"weir/internal/service/topicio"
)

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send TOPIC [FILE]",
		Short: "Write JSON lines to a topic",
		Long: `Write a record for each JSON line of a file, or of standard input. As in a test file, a line may have
_key, _headers, _partition, _timestamp, _raw and _null. With --app, it is encoded in the topic's format.
A file is checked whole before any of it is written.`,
		Example: `  weir send orders orders.jsonl --brokers localhost:9092 --create
  echo '{"_key":"ada","amount":5}' | weir send orders --app app.yaml
  weir peek orders --full | weir send copy --create`,
		Args: takes(1, 2, "a topic, and at most one file"),
	}
	connection := connectionFlags(cmd, "the connection and the topic's format")
	sending := &topicio.Sending{Tell: teller(cmd, "")}
	flags := cmd.Flags()
	flags.BoolVar(&sending.Create, "create", false, "create the topic if it is missing")
	flags.IntVar(&sending.Partitions, "partitions", 0, "create it with `N` partitions (default: as _partition needs)")
	flags.BoolVar(&sending.Raw, "raw", false, "send each line as it is, such as a line of a log or of CSV")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch n := sending.Partitions; {
		case !flags.Changed("partitions"):
		case n < 1 || n > testfile.MostPartitions:
			return fmt.Errorf("--partitions must be from 1 to %d", testfile.MostPartitions)
		case !sending.Create:
			return errors.New("--partitions is for a new topic; add --create, or remove it")
		}
		a, err := connection.load()
		if err := cmp.Or(checkTopicName(args[0]), err); err != nil {
			return err
		}
		if a.HoldsStateIn(args[0]) {
			return fmt.Errorf("%s holds the app's state, which a record would damage; send to an input", args[0])
		}
		sending.Replicas = a.ReplicationFactor
		if sending.Topic, err = topicio.Open(a, args[0]); err != nil {
			return err
		}
		if connection.appFile != "" && !sending.Declared {
			sending.Tell("warning: the app does not name the topic " + args[0] + ", so it gives only the connection")
		}
		return send(cmd, connection.brokers.or(a), sending, append(args, "-")[1])
	}
	return cmd
}

func send(cmd *cobra.Command, config kafka.Config, sending *topicio.Sending, path string) (err error) {
	input, name := cmd.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("cannot read the records: %w", err)
		}
		defer file.Close()
		input, name = file, path
	}
	sending.Cluster, err = kafka.Connect(cmd.Context(), config)
	if err != nil {
		return failed(err)
	}
	defer sending.Cluster.Close()
	written, err := sending.Send(cmd.Context(), input)
	outcome := fmt.Sprintf("Wrote %s to %s", topicio.Count(written, "record"), sending.Source.Topic)
	_, isBad := errors.AsType[topicio.BadInput](err)
	switch {
	case err == nil:
		fmt.Fprintln(cmd.OutOrStdout(), outcome)
		return nil
	case isBad:
		return fmt.Errorf("%s: %w\n%s", name, err, outcome)
	case errors.Is(err, cmd.Context().Err()):
		err = errors.New("stopped before the end of " + name)
	}
	return failed(fmt.Errorf("%w\n%s", err, outcome))
}
