package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/kafka"
	"weir/internal/service/topicio"
)

func peekCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "peek TOPIC",
		Short: "Print a topic's committed records as JSON lines",
		Long: `Print the committed records of a topic, decoded, one to a line. It joins no group, and writes nothing.
A null value is {"_key":...,"_null":true}, and one that does not decode is in _raw or _raw_base64.
The lines of --full can be piped into weir send.`,
		Example: `  weir peek orders --brokers localhost:9092 --last 10
  weir peek totals --app app.yaml --from 15m --follow --full`,
		Args: takes(1, 1, "one topic"),
	}
	connection := connectionFlags(cmd, "the connection and the topic's format")
	flags := cmd.Flags()
	last := flags.Int("last", 0, "print only the latest `N` records")
	flags.String("from", "", "begin at this Kafka timestamp; a `TIME` such as 15m is that long ago")
	follow := flags.Bool("follow", false, "go on with new records until Ctrl-C")
	full := flags.Bool("full", false, "add _partition, _offset, _timestamp, _key and _headers")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection := kafka.Selection{Topic: args[0], Follow: *follow}
		if flags.Changed("last") {
			selection.Last = last
		}
		if *last < 0 || *last > kafka.MostLast {
			return fmt.Errorf("--last cannot be %d; use a number from 0 to %d", *last, kafka.MostLast)
		}
		a, err := connection.load()
		if err := cmp.Or(checkTopicName(args[0]), err); err != nil {
			return err
		}
		topic, err := topicio.Open(a, args[0])
		if err != nil {
			return err
		}
		if selection.From, err = startFlag(cmd, &topic.Source); err != nil {
			return err
		}
		printer := &topicio.Printer{Topic: topic, Full: *full, Warn: teller(cmd, "warning: ")}
		err = peek(cmd, connection.brokers.or(a), selection, printer)
		if cmd.Context().Err() != nil {
			return nil
		}
		return failed(err)
	}
	return cmd
}

// startFlag reads --from as a time, or as how long ago that was.
func startFlag(cmd *cobra.Command, s *app.Source) (*int64, error) {
	ago, err := time.ParseDuration(cmd.Flag("from").Value.String())
	if err == nil && ago != 0 {
		return new(time.Now().Add(-ago.Abs()).UnixMilli()), nil
	}
	return eventTimeFlag(cmd, "from", &app.App{Sources: []*app.Source{s}})
}

func peek(cmd *cobra.Command, config kafka.Config, selection kafka.Selection, printer *topicio.Printer) error {
	ctx := cmd.Context()
	cluster, err := kafka.Connect(ctx, config)
	if err != nil {
		return err
	}
	defer cluster.Close()
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	show := func(partition int32, record row.Record) error {
		line, err := printer.Append(ctx, out.AvailableBuffer(), partition, &record)
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		return err
	}
	err = cluster.Browse(ctx, selection, kafka.Visitor{Record: show, Pause: out.Flush})
	return cmp.Or(err, out.Flush())
}
