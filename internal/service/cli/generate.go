package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"weir/bench/workload"
	"weir/internal/kafka"
	"weir/internal/service/madeup"
)

func generateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate APP",
		Short: "Write a steady stream of made-up events to an app's input",
		Long: `Write made-up events to the topic of an app's source, until Ctrl-C. The topic is created if it is missing.
If the source declares its fields, the events have those, in its format, with now as their time.
Otherwise they are the JSON that configs/user-activity.yaml reads: event_id, user_id, ts (now), value,
country and action.`,
		Example: "  weir generate configs/user-activity.yaml --brokers localhost:9092 --rate 500",
		Args:    oneApp,
	}
	var steady workload.Steady
	brokers := brokersFlag(cmd, overrideBrokers)
	flags := cmd.Flags()
	flags.IntVar(&steady.PerSecond, "rate", 1000, "events per second")
	flags.IntVar(&steady.Keys, "keys", 1000, "how many users there are, or values of any other key")
	sourceName := flags.String("source", "", "the `NAME` of the source or table, if the app has several")
	flags.IntVar(&steady.Partitions, "partitions", 4, "the partitions of the topic, if it has to be created")
	flags.Int64Var(
		&steady.Records,
		"records",
		0,
		"stop after this many events; 0 only creates the topic (default: never stop)",
	)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case steady.PerSecond < 1 || steady.PerSecond > 10_000_000:
			return errors.New("--rate must be from 1 to 10000000")
		case steady.Keys < 1:
			return errors.New("--keys must be at least 1")
		case steady.Partitions < 1 || steady.Partitions > 4096:
			return errors.New("--partitions must be from 1 to 4096")
		case steady.Records < 0:
			return errors.New("--records cannot be negative; leave it out to go on until Ctrl-C")
		case !flags.Changed("records"):
			steady.Records = math.MaxInt64
		}
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		if len(a.Sources) != 1 && *sourceName == "" {
			const words = "%s has %d inputs; choose one, as in --source %s"
			return fmt.Errorf(words, args[0], len(a.Sources), a.Sources[0].Name)
		}
		source, err := a.Source(cmp.Or(*sourceName, a.Sources[0].Name))
		if err != nil {
			return err
		}
		if source.Pattern != nil {
			return fmt.Errorf("%s reads a pattern, which names no topic to write to; use `weir send`", source.Name)
		}
		ctx, topic := cmd.Context(), source.Topic
		cluster, err := kafka.Connect(ctx, brokers.or(a))
		if err != nil {
			return failed(err)
		}
		defer cluster.Close()
		existing, err := cluster.Partitions(ctx, topic)
		if err != nil {
			return failed(err)
		}
		if existing[topic] > 0 {
			steady.Partitions = existing[topic]
		} else if err := cluster.CreateTopic(ctx, topic, steady.Partitions); err != nil {
			return failed(err)
		}
		if steady.Records == 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "The topic %s has %d partitions\n", topic, steady.Partitions)
			return nil
		}
		fmt.Fprintf(
			cmd.ErrOrStderr(),
			"Writing %d events a second to the %d partitions of %s\n",
			steady.PerSecond,
			steady.Partitions,
			topic,
		)
		var written int64
		if len(source.Fields.Of) == 0 {
			written, err = steady.Write(ctx, cluster.Config, topic)
		} else {
			written, err = madeup.Flow(steady).Write(ctx, cluster, a, source)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Wrote %d events\n", written)
		return failed(err)
	}
	return cmd
}
