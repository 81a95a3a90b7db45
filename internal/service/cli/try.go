package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/kafka"
	"weir/internal/lang/clause"
	"weir/internal/operator/output"
	"weir/internal/service/local"
	"weir/internal/service/status"
	"weir/internal/service/trial"
	"weir/topology"
)

func tryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try APP [--input SOURCE=FILE...] [--brokers BROKERS]",
		Short: "Run an app on files or topics, and write nothing to Kafka",
		Long: `Run an app on files of JSON, CSV or text, or on its topics, close every window, and print the results, one to a line.
If the app has several output topics, each line is JSON that starts with its _topic.
A row that is withdrawn by a null value is printed as {"_key":...,"_null":true}.
Counts, late and dead records, and how far out of order the input is, go to standard error.`,
		Example: `  weir try app.yaml --input events=events.jsonl
  cat events.jsonl | weir try app.yaml --input events=-
  weir try app.yaml --brokers localhost:9092 --last 1000`,
		Args: takes(1, 1<<10, "one app file"),
	}
	flags := addInputFlags(cmd, "SOURCE", "read the topics of the sources that have no file from this Kafka")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		in := trial.Input{Last: flags.last, Follow: flags.follow}
		if len(*flags.brokers) > 0 {
			in.Kafka = new(flags.brokers.or(a))
		}
		if err := flags.check(in.Kafka != nil); err != nil {
			return err
		}
		in.Files, err = openInputs(a, slices.Concat(flags.files, args[1:]), cmd.InOrStdin())
		if err != nil {
			return err
		}
		if len(in.Files) == 0 && in.Kafka == nil {
			return fmt.Errorf("there is no input; add --input %s=FILE, or --brokers", a.Sources[0].Name)
		}
		warnOfInputs(cmd.ErrOrStderr(), a, in)
		ctx, stop := interruptible(cmd.Context(), in)
		defer stop()
		return try(ctx, a, in, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

// inputFlags are those of the commands that run a trial.
type inputFlags struct {
	brokers *brokerList
	files   []string
	last    int
	follow  bool
	cmd     *cobra.Command
}

func addInputFlags(cmd *cobra.Command, what, aboutBrokers string) *inputFlags {
	f := &inputFlags{brokers: brokersFlag(cmd, aboutBrokers), cmd: cmd}
	cmd.Flags().
		StringArrayVar(&f.files, "input", nil, "`"+what+"=FILE`, where - is standard input; give it once for each file")
	cmd.Flags().IntVar(&f.last, "last", 0, "read only the latest `N` records of each source; tables are read whole")
	cmd.Flags().BoolVar(&f.follow, "follow", false, "go on with new records until Ctrl-C")
	return f
}

func (f *inputFlags) check(readsKafka bool) error {
	hasLast := f.cmd.Flags().Changed("last")
	switch {
	case hasLast && (f.last < 1 || f.last > kafka.MostLast):
		return fmt.Errorf("--last cannot be %d; use a number from 1 to %d", f.last, kafka.MostLast)
	case (hasLast || f.follow) && !readsKafka:
		return errors.New("--last and --follow are for topics; add --brokers, or remove them")
	}
	return nil
}

// interruptible lets a signal end the process if the trial reads standard input, as that cannot be cancelled.
func interruptible(ctx context.Context, in trial.Input) (context.Context, context.CancelFunc) {
	signal.Reset(os.Interrupt, syscall.SIGTERM) // there is nothing to commit
	if slices.ContainsFunc(in.Files, func(f trial.File) bool { return f.Name == "-" }) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func warnOfInputs(w io.Writer, a *app.App, in trial.Input) {
	for _, s := range a.Sources {
		hasFile := slices.ContainsFunc(in.Files, func(f trial.File) bool { return f.Source.Topic == s.Topic })
		if s.Table != nil && !hasFile && in.Kafka == nil {
			fmt.Fprintf(w, "warning: the table %s is empty; add --input %[1]s=FILE\n", s.Name)
		}
	}
	for _, f := range in.Files {
		if f.Source.KeyFormat.Kind != "" {
			const fix = "a test file can give them, for `weir test`"
			fmt.Fprintf(w, "warning: %s has no Kafka keys, so _key is null; %s\n", f.Name, fix)
		}
	}
}

// openInputs leaves its files open for as long as the process lasts.
func openInputs(a *app.App, inputs []string, stdin io.Reader) ([]trial.File, error) {
	var files []trial.File
	for _, input := range inputs {
		name, path, named := strings.Cut(input, "=")
		if !named {
			return nil, fmt.Errorf("%q names no source; write --input %s=%s", input, a.Sources[0].Name, input)
		}
		source, err := a.Source(name)
		if err != nil {
			return nil, err
		}
		file := trial.File{Reader: stdin, Name: path, Source: source}
		if path != "-" {
			file.Reader, err = os.Open(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read the input of %s: %w", name, err)
			}
		} else if slices.ContainsFunc(files, func(f trial.File) bool { return f.Name == "-" }) {
			return nil, errors.New("standard input can be read only once; name a file for the other input")
		}
		files = append(files, file)
	}
	return files, nil
}

// trialError tells a wrong file from a failure.
func trialError(err error) error {
	if _, isWrong := errors.AsType[trial.BadFile](err); isWrong {
		return err
	}
	return failed(err)
}

func try(ctx context.Context, a *app.App, in trial.Input, stdout, stderr io.Writer) error {
	isLines := lineTopics(a)
	several := len(isLines) > 1
	results := bufio.NewWriter(stdout)
	rejects := bufio.NewWriter(stderr)
	defer a.Functions.PrintTo(func(line string) { fmt.Fprintln(rejects, line) })()
	keyKinds := local.KeyKinds(a)
	emit := func(topic topology.Topic, record row.Record) {
		value := record.Value
		if value == nil {
			value = spellWithdrawal(output.ReadableKey(keyKinds[topic.Name], record.Key), local.CutOf(record.Headers))
		} else if several && isLines[topic.Name] {
			value = append(jsonscan.AppendQuoted([]byte(`{"_raw":`), row.View(value)), '}')
		}
		switch {
		case topic.Role != topology.Output:
			fmt.Fprintf(rejects, "%s\n", value)
		case several && value[jsonscan.Space(row.View(value), 1)] == '}':
			fmt.Fprintf(results, "{\"_topic\":%q}\n", topic.Name)
		case several:
			fmt.Fprintf(results, "{\"_topic\":%q,%s\n", topic.Name, value[1:])
		default:
			fmt.Fprintf(results, "%s\n", value)
		}
	}
	show := func() error { return errors.Join(results.Flush(), rejects.Flush()) }
	run, err := trial.Run(ctx, a, in, trial.Output{Emit: emit, Show: show})
	if run != nil {
		writeSummary(rejects, run)
	}
	return trialError(errors.Join(err, show()))
}

func writeSummary(w io.Writer, run *trial.Trial) {
	a := run.Plan.App
	for _, warning := range run.Doubts() {
		fmt.Fprintln(w, "warning:", warning)
	}
	status.WriteCounts(w, a, run.Counts())
	for _, s := range a.Sources {
		if disorder := status.DescribeDisorder(
			s,
			run.DisorderOf(s),
		); disorder.Records > 0 &&
			len(run.Plan.MergedWith(s)) > 0 {
			fmt.Fprintf(w, "source %s is %s\n", s.Name, disorder)
		}
	}
}

// spellWithdrawal gives the line that stands for a null value.
func spellWithdrawal(key []byte, cut string) []byte {
	line := []byte(`{"_key":`)
	if key == nil {
		line = append(line, "null"...)
	} else {
		line = jsonscan.AppendQuoted(line, row.View(key))
	}
	line = append(line, `,"_null":true`...)
	if cut != "" {
		line = jsonscan.AppendQuoted(append(line, `,"`+clause.AsOfColumn+`":`...), cut)
	}
	return append(line, '}')
}

// lineTopics has the outputs whose values are text or CSV.
func lineTopics(a *app.App) map[string]bool {
	topics := map[string]bool{}
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			topics[to.Topic] = to.Text || to.CSV != nil
		}
	}
	return topics
}
