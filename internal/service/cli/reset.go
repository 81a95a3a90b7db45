package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"weir/eos"
	"weir/internal/data/row"
	"weir/internal/kafka"
)

func resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset APP",
		Short: "Forget an app's state and position, or start again from a time",
		Long: `Delete a stopped app's consumer group, changelogs, shuffles and journal. Its next run starts as
a first run does, or with --from at that time. Output, late and dead topics stay as they are, so
that run adds its results to them again. State directories need no cleaning.

It shows what it will do, and asks first.`,
		Example: "  weir reset app.yaml --brokers localhost:9092\n  weir reset app.yaml --from 2026-03-02T10:00:00Z --yes",
		Args:    oneApp,
	}
	brokers := brokersFlag(cmd, overrideBrokers)
	cmd.Flags().String("from", "", "start the sources at the first records with a Kafka timestamp from this `time` on")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		from, err := eventTimeFlag(cmd, "from", a)
		if err != nil {
			return err
		}
		cluster, err := kafka.Connect(cmd.Context(), brokers.or(a))
		if err != nil {
			return failed(err)
		}
		defer cluster.Close()
		reset, err := cluster.PlanReset(cmd.Context(), a, from)
		if err != nil {
			return failed(err)
		}
		describeReset(cmd.OutOrStdout(), reset, from)
		if !*yes {
			if err := confirm(cmd, "reset"); err != nil {
				return err
			}
		}
		if err := cluster.ApplyReset(cmd.Context(), reset); err != nil {
			return failed(err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "The app %s was reset.\n", a.Name)
		return nil
	}
	return cmd
}

func describeReset(w io.Writer, r *kafka.Reset, from *int64) {
	fmt.Fprintf(w, "A reset of the app %s deletes\n  the consumer group %[1]s\n", r.App.Name)
	for _, topic := range r.Topics {
		fmt.Fprintln(w, "  the topic", topic)
	}
	if from == nil {
		fmt.Fprintln(w, "Its next run begins at each source's `start`, by default the earliest record.")
	} else {
		fmt.Fprintf(
			w,
			"Its next run reads tables whole, and begins the sources at the Kafka timestamp %s\n",
			row.Time(*from),
		)
	}
	for _, p := range slices.SortedFunc(maps.Keys(r.Starts), func(a, b eos.Partition) int {
		if a.Topic != b.Topic {
			return strings.Compare(a.Topic, b.Topic)
		}
		return int(a.Index - b.Index)
	}) {
		fmt.Fprintf(w, "  %s at offset %d\n", p, r.Starts[p])
	}
	fmt.Fprintln(w, "Output, late and dead topics stay, and get the results of that input again.")
}

// confirm asks on the terminal. undone says what a no leaves undone.
func confirm(cmd *cobra.Command, undone string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("nothing was %s: there is no terminal to ask on; add --yes to go ahead", undone)
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return failed(errors.New("nothing was " + undone))
}
